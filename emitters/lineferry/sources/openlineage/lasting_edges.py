"""Takes lineage through what does not last, and through renames and drops."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator

from lineferry.model import MemoryRecord
from lineferry.sources.openlineage.records import ColumnEdge, JobEdges
from lineferry.sources.openlineage.transient import is_key


class TransientLineage(MemoryRecord):
    """How a transient dataset was last made, and which jobs have read it."""

    stored_as = "openlineage passage"
    lasting = False

    at: int = 0
    inputs: set[str] = set()
    columns: set[ColumnEdge] = set()
    readers: set[str] = set()

    def add(self, at: int, edges: JobEdges, key: str) -> None:
        """`edges` are those of a round that wrote it and was last heard of `at` that time."""
        if at > self.at:
            self.at, self.inputs, self.columns = at, set(), set()
        if at == self.at:
            self.inputs |= edges.inputs - {key}
            self.columns |= {edge for edge in edges.columns if is_key(edge[2])}


def after_renames_and_drops(edges: JobEdges) -> JobEdges:
    """The edges as they stand after the renames and drops among them."""
    if not (edges.renames or edges.dropped):
        return edges
    targets = {new for _, new in edges.renames}
    # A table that the job builds and then renames is one table, under its last name.
    moved = {old: new for old, new in sorted(edges.renames) if old in edges.outputs - targets}
    inputs = edges.inputs | {old for old, _ in edges.renames if old not in targets}
    gone = edges.gone()
    columns = {
        (moved.get(source, source), read, moved.get(target, target), written)
        for source, read, target, written in edges.columns
        if not (source in moved and moved[source] == target)
    }
    scratch = gone & edges.outputs
    return JobEdges(
        inputs=inputs - moved.keys() - scratch,
        outputs={*edges.outputs, *moved.values()} - moved.keys() - gone,
        after=edges.after,
        columns=_joined(columns, scratch),
        spelt={(moved.get(table, table), column) for table, column in edges.spelt},
    )


def without_transients(edges: JobEdges, lineage_of: Callable[[str], TransientLineage]) -> JobEdges:
    """The edges with each transient dataset replaced by what it was made from."""
    inputs, columns = set(edges.inputs), set(edges.columns)
    pending = [key for key in inputs - edges.outputs if is_key(key)]
    for key in pending:
        transient = lineage_of(key)
        pending += filter(is_key, transient.inputs - inputs)
        inputs |= transient.inputs
        columns |= transient.columns
    keys = {urn for edge in columns for urn in (edge[0], edge[2]) if is_key(urn)}
    return JobEdges(
        inputs=lasting(inputs),
        outputs=lasting(edges.outputs),
        after=edges.after,
        columns=_joined(columns, keys),
        spelt=edges.spelt,
    )


def lasting(datasets: Collection[str]) -> set[str]:
    return {each for each in datasets if not is_key(each)}


def _joined(columns: set[ColumnEdge], hidden: Collection[str]) -> set[ColumnEdge]:
    """The column edges with every path through the `hidden` datasets made one edge."""
    if not hidden:
        return columns
    into = defaultdict(list)
    for source, read, target, written in columns:
        into[target, written.lower()].append((source, read))

    def origins(table: str, column: str) -> Iterator[tuple[str, str]]:
        pending, seen = [(table, column)], set()
        for each in pending:
            if each[0] not in hidden:
                yield each
            elif (key := (each[0], each[1].lower())) not in seen:
                seen.add(key)
                pending += into.get(key, ())

    return {
        (*origin, target, written)
        for source, read, target, written in columns
        if target not in hidden
        for origin in origins(source, read)
    }
