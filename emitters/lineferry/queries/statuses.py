"""The status of one table or of all: its checks, failed runs and mutes, and what fails above it."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from lineferry.naming import urns
from lineferry.queries.answers import Health, Overview, TableStatus
from lineferry.queries.graph import is_table
from lineferry.queries.health import RANK
from lineferry.queries.mutes import bearing_on
from lineferry.queries.nodes import Nodes
from lineferry.queries.reachability import first_failures
from lineferry.store import Store

_WELL = RANK[Health.PASS]


class Ranking(NamedTuple):
    health: dict[str, Health]
    """Of each table, the most urgent first."""
    blamed: dict[str, str]
    """For each node below a failing table, the table at which the failures begin."""


class Statuses:
    def __init__(self, store: Store, nodes: Nodes, now: int) -> None:
        self._nodes, self._graph = nodes, nodes.graph
        self._mutes = store.mutes.in_force(now)

    def one(self, urn: str, history: int) -> TableStatus:
        above, downstream = self._graph.reach(urn, "upstream")
        failing = _failing(self._nodes.health(list(filter(is_table, above))))
        return self.many([urn], first_failures(failing, downstream), history)[0]

    def many(
        self, tables: Collection[str], blamed: Mapping[str, str], history: int
    ) -> list[TableStatus]:
        nodes = self._nodes
        culprits = {e.urn: e for e in nodes.get({blamed[urn] for urn in tables if urn in blamed})}
        checks, failures = nodes.checks.statuses_on(tables, history), nodes.runs.failures(tables)
        found = []
        for urn, fields in nodes.fields(tables).items():
            runs = nodes.runs.described(failures[urn]) if urn in failures else ()
            starts = [e.failing_since for e in checks[urn]] + [e.failing_since for e in runs]
            status = TableStatus(
                **fields,
                checks=tuple(checks[urn]),
                failing_upstream=culprits[blamed[urn]] if urn in blamed else None,
                failed_runs=runs,
                failing_since=min(filter(None, starts), default=None),
                mutes=bearing_on(self._mutes, urn, checks[urn], self._graph.writers.get(urn, ())),
            )
            found.append(status)
        return found

    def ranking(self, admits: Callable[[str], bool]) -> Ranking:
        health = self._nodes.health(list(filter(is_table, self._graph.all_nodes())))
        failing = _failing(health)
        blamed = first_failures(failing, self._graph.below(failing))

        def urgency(urn: str) -> tuple[bool, int, bool, str, str]:
            rank, safe = RANK[health[urn]], urn not in blamed
            return safe and rank >= _WELL, rank, safe, urns.readable_name(urn), urn

        ordered = sorted(filter(admits, health), key=urgency)
        return Ranking({urn: health[urn] for urn in ordered}, blamed)

    def overview(self, ranking: Ranking, limit: int | None, history: int) -> Overview:
        (health, blamed), writers = ranking, self._graph.writers
        listed: list[str] = []
        unchecked: list[str] = []
        for urn, state in health.items():
            is_bare = state is Health.UNCHECKED and urn not in blamed
            if is_bare and not bearing_on(self._mutes, urn, (), writers.get(urn, ())):
                unchecked.append(urn)
            else:
                listed.append(urn)
        worst = self.many(listed[:limit], blamed, history)
        return Overview(
            worst=tuple(worst),
            more=len(listed) - len(worst),
            unchecked=tuple(unchecked),
            health=dict(Counter(health.values())),
            at_risk=len(health.keys() & blamed),
            checks=self._nodes.checks.count(health),
        )


def _failing(health: Mapping[str, Health]) -> list[str]:
    return [urn for urn, each in health.items() if each.failing]
