"""The page's data in parts: all of them for a file, or those that the live page asks for."""

from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache
from typing import Literal

from lineferry.queries.nodes import Nodes
from lineferry.report.columns import NodeColumns
from lineferry.report.details import NodeDetails
from lineferry.report.overview import read_overview
from lineferry.report.records import PageOverview
from lineferry.store import Store

Part = Literal["schemas", "code", "links", "details", "explanations"]
"""Each has one record for each node."""

LONGEST_HISTORY = 5000


class PageParts:
    """It reads one snapshot. `length` is the most results or runs of each check or job."""

    def __init__(self, store: Store, now: int, length: int = LONGEST_HISTORY) -> None:
        self._store, self._now = store, now
        self.length = length
        self._nodes = Nodes(store, now)
        self._mutes = store.mutes.in_force(now)
        self._details = NodeDetails(store, self._nodes, self._mutes, length)

    def all_nodes(self) -> list[str]:
        """Their URNs, in the order of the overview."""
        return self._nodes.all()

    def overview(self, datahub_ui: str | None) -> PageOverview:
        return read_overview(self._nodes, self._mutes, datahub_ui, self._now)

    def count_checks(self, tables: Collection[str]) -> int:
        return self._nodes.checks.count(tables)

    def read(self, parts: Sequence[Part], urns: Collection[str]) -> Iterator[Sequence[object]]:
        """For each part, the records of these nodes in their order."""
        columns = cache(lambda: NodeColumns(self._store, self._nodes.graph, urns))
        readers: dict[Part, Callable[[], Sequence[object]]] = {
            "schemas": lambda: columns().schemas(),
            "code": lambda: columns().code(),
            "links": lambda: columns().links(),
            "details": lambda: self._details.details(urns),
            "explanations": lambda: self._details.explanations(urns),
        }
        return (readers[part]() for part in parts)

    def by_urn(self, part: Part, urns: Collection[str] | None) -> dict[str, object]:
        """The records of those nodes that the store has, or of all."""
        has = self._store.entities.has
        known = self.all_nodes() if urns is None else list(filter(has, dict.fromkeys(urns)))
        return dict(zip(known, next(self.read([part], known)), strict=True))
