"""The columns of some nodes, and their lineage."""

from collections import defaultdict
from collections.abc import Collection, Iterable

import msgspec

from lineferry.model import Column
from lineferry.queries.nodes import Nodes, label_names
from lineferry.report.records import ColumnLinks, PageColumn, PageSchema
from lineferry.store import Store

_encode = msgspec.json.Encoder().encode


class _Described(msgspec.Struct, gc=False):
    description: str = ""
    columns: tuple[Column, ...] = ()


_decode = msgspec.json.Decoder(_Described).decode


class NodeColumns:
    """With `are_all`, each edge ends at one of `urns`, and so is read only once."""

    def __init__(
        self, store: Store, nodes: Nodes, urns: Collection[str], *, are_all: bool = False
    ) -> None:
        self._store, self._nodes = store, nodes
        self._sources: dict[str, list[tuple[str, str | None, msgspec.Raw]]] = defaultdict(list)
        self._targets: dict[str, set[str]] = defaultdict(set)
        self._in_lineage: dict[str, set[str]] = defaultdict(set)
        for target, source, pairs, job in nodes.graph.column_edges(urns, "upstream"):
            if changing := self._note(target, source, pairs):
                self._sources[target].append((source, job, msgspec.Raw(_encode(changing))))
        for source, target, pairs, _ in nodes.graph.column_edges(
            () if are_all else urns, "downstream"
        ):
            self._note(target, source, [(there, here) for here, there in pairs])

    def schemas(self, urns: Collection[str]) -> list[PageSchema]:
        described = defaultdict(list)
        for urn, body in self._store.entities.bodies(urns):
            described[urn].append(_decode(body))
        return [
            PageSchema(
                next((each.description for each in described[urn] if each.description), ""),
                _merged(described[urn], self._in_lineage.get(urn, ())),
            )
            for urn in urns
        ]

    def links(self, urns: Collection[str]) -> list[ColumnLinks]:
        decides = defaultdict(list)
        for table, reader, pairs, _ in self._nodes.graph.indirect_uses(urns):
            decides[table].append((reader, pairs))
        untraced = self._nodes.untraced_columns(urns)
        return [
            ColumnLinks(
                self._sources.get(urn, []),
                sorted(self._targets.get(urn, ())),
                decides.get(urn, []),
                sorted(untraced.get(urn, ())),
            )
            for urn in urns
        ]

    def _note(
        self, target: str, source: str, pairs: list[tuple[str, str]]
    ) -> list[tuple[str, str]]:
        """Return the pairs that lead somewhere, as those between a model and its table do not."""
        made, read = zip(*pairs, strict=True) if pairs else ((), ())
        self._in_lineage[target].update(made)
        self._in_lineage[source].update(read)
        if target == source:
            pairs = [] if made == read else [(a, b) for a, b in pairs if a.lower() != b.lower()]
        if pairs:
            self._targets[source].add(target)
        return pairs


def _merged(described: Iterable[_Described], in_lineage: Iterable[str]) -> list[PageColumn]:
    """One column for each name, whatever its letter case, with the first word on each point."""
    columns: dict[str, PageColumn] = {}
    for each in described:
        for column in each.columns:
            key, tags = column.name.lower(), column.labels.tags and label_names(column.labels.tags)
            if key in columns:
                name, kind, text, known = columns[key]
                both = tuple(dict.fromkeys(known + tags))
                columns[key] = (name, kind or column.type, text or column.description, both)
            else:
                columns[key] = (column.name, column.type, column.description, tags)
    for name in sorted(set(in_lineage).difference(columns)):
        columns.setdefault(name.lower(), (name, "", "", ()))
    return list(columns.values())
