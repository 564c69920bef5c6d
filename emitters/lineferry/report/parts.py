"""The page's data in parts: all of them for a file, or those that the live page asks for."""

from collections.abc import Collection, Iterator, Sequence
from typing import Literal

from lineferry import clock
from lineferry.queries.nodes import Nodes
from lineferry.report.columns import NodeColumns
from lineferry.report.details import NodeDetails
from lineferry.report.overview import read_overview
from lineferry.report.records import PageOverview, PageSchema
from lineferry.store import Store

Part = Literal["schemas", "links", "details", "explanations"]
"""Each has one record for each node."""

_LONGEST_HISTORY = 5000
_SHORTEST_HISTORY = 10
_RESULTS_IN_A_FILE = 300_000


class PageParts:
    """It reads one snapshot of the store."""

    def __init__(self, store: Store) -> None:
        self._store, self._now = store, clock.now()
        self._nodes = Nodes(store, self._now)
        self._mutes = [each for each in store.mutes.all() if each.until > self._now]

    def overview(self, datahub_ui: str | None) -> PageOverview:
        return read_overview(self._nodes, self._mutes, datahub_ui, self._now)

    def count_checks(self, tables: Collection[str]) -> int:
        return sum(map(len, self._nodes.checks.states(tables).values()))

    def part(self, part: Part, urns: Collection[str]) -> dict[str, object]:
        """The records of those nodes that the store has."""
        known = [urn for urn in dict.fromkeys(urns) if self._store.entities.has(urn)]
        details = self._details(_LONGEST_HISTORY)
        records: Sequence[object]
        match part:
            case "schemas":
                records = self._columns(known).schemas()
            case "links":
                records = self._columns(known).links()
            case "details":
                records = details.details(known, self._columns(known).sql())
            case "explanations":
                records = details.explanations(known)
        return dict(zip(known, records, strict=True))

    def all_schemas(self) -> dict[str, PageSchema]:
        urns = self._nodes.all()
        return dict(zip(urns, self._columns(urns, are_all=True).schemas(), strict=True))

    def all_parts(self, overview: PageOverview) -> Iterator[tuple[Part, Sequence[object]]]:
        """Each with its records in the order of the overview's nodes, for a file."""
        urns = [node.urn for node in overview.nodes]
        columns = self._columns(urns, are_all=True)
        yield "schemas", columns.schemas()
        yield "links", columns.links()
        sql = columns.sql()
        del columns
        share = _RESULTS_IN_A_FILE // max(self._store.results.count_checks(), 1)
        details = self._details(max(_SHORTEST_HISTORY, min(share, _LONGEST_HISTORY)))
        yield "details", details.details(urns, sql)
        causes = [urns[cause.node] for cause in overview.causes]
        explained = dict(zip(causes, details.explanations(causes), strict=True))
        yield "explanations", [explained.get(urn) for urn in urns]

    def _columns(self, urns: Collection[str], *, are_all: bool = False) -> NodeColumns:
        return NodeColumns(self._store, self._nodes.graph, urns, are_all=are_all)

    def _details(self, length: int) -> NodeDetails:
        return NodeDetails(self._store, self._nodes, self._mutes, length)
