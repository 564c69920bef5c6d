"""The page's data in parts: all of them for a file, or those that the live page asks for."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from typing import Literal

from lineferry import clock
from lineferry.queries.nodes import Nodes
from lineferry.report.columns import NodeColumns
from lineferry.report.details import NodeDetails
from lineferry.report.overview import read_overview
from lineferry.report.records import Overview, PageSchema
from lineferry.store import Store

Part = Literal["schemas", "links", "details", "explanations"]
"""Each has one record for each node."""

NODES_IN_A_BATCH = 200

_LONGEST_HISTORY = 5000
_SHORTEST_HISTORY = 10
_RESULTS_IN_A_FILE = 300_000


class PageParts:
    """It reads one snapshot of the store."""

    def __init__(self, store: Store) -> None:
        self._store, self._now = store, clock.now()
        self._nodes = Nodes(store, self._now)
        self._mutes = [each for each in store.mutes.all() if each.until > self._now]

    def overview(self, datahub_ui: str | None) -> Overview:
        return read_overview(self._nodes, self._mutes, datahub_ui, self._now)

    def count_checks(self, tables: Collection[str]) -> int:
        return sum(map(len, self._nodes.checks.states(tables).values()))

    def part(self, part: Part, urns: Collection[str]) -> dict[str, object]:
        """The records of those nodes that the store has."""
        known = [urn for urn in dict.fromkeys(urns) if self._store.entities.has(urn)]
        has_columns = part in ("schemas", "links")
        columns = NodeColumns(self._store, self._nodes, known if has_columns else ())
        return dict(zip(known, self._readers(columns, _LONGEST_HISTORY)[part](known), strict=True))

    def all_schemas(self) -> dict[str, PageSchema]:
        urns = self._nodes.all()
        columns = NodeColumns(self._store, self._nodes, urns, are_all=True)
        return dict(zip(urns, columns.schemas(urns), strict=True))

    def batches(self, overview: Overview) -> Iterator[tuple[str, Sequence[object]]]:
        """Every record, in batches that are named for their part and their first node."""
        urns = [node.urn for node in overview.nodes]
        share = _RESULTS_IN_A_FILE // max(self._store.results.count_checks(), 1)
        length = max(_SHORTEST_HISTORY, min(share, _LONGEST_HISTORY))
        columns = NodeColumns(self._store, self._nodes, urns, are_all=True)
        readers = self._readers(columns, length)
        causes = {urns[n] for cause in overview.causes for n in (cause.node, *cause.tables)}
        readers["explanations"] = partial(_only_of, causes, readers["explanations"])
        for first in range(0, len(urns), NODES_IN_A_BATCH):
            for part, read in readers.items():
                yield f"{part}-{first}", read(urns[first : first + NODES_IN_A_BATCH])

    def _readers(self, columns: NodeColumns, length: int) -> dict[Part, "_Reader"]:
        details = NodeDetails(self._store, self._nodes, self._mutes, length)
        return {
            "schemas": columns.schemas,
            "links": columns.links,
            "details": details.details,
            "explanations": details.explanations,
        }


_Reader = Callable[[Collection[str]], Sequence[object]]


def _only_of(wanted: Collection[str], read: _Reader, urns: Collection[str]) -> list[object]:
    asked = [urn for urn in urns if urn in wanted]
    found: Mapping[str, object] = dict(zip(asked, read(asked), strict=True))
    return [found.get(urn) for urn in urns]
