"""Finds where a table's trouble began, since when it lasts, and what happened just before."""

from collections.abc import Collection, Iterable
from functools import cache
from typing import NamedTuple, get_args

from msgspec import structs

from lineferry import clock
from lineferry.model import Outcome, RunOutcome
from lineferry.queries.answers import Answer, CheckStatus, FailedRun, Node, TableStatus
from lineferry.queries.graph import is_table
from lineferry.queries.health import Streak
from lineferry.queries.history import ChangeEntry, RunEntry, change_entry, run_entry
from lineferry.queries.nodes import Nodes
from lineferry.queries.reachability import reachable, topmost
from lineferry.store import Store
from lineferry.store.changes import ChangeKind
from lineferry.store.results import env_of

# A change is dated by its report. dbt's manifest may be a day older than the build that it
# breaks, and a catalog is made only after the build.
_LONG_BEFORE = clock.DAY
_SOON_AFTER = clock.DAY // 24
_RESULTS_SHOWN = 5


class FirstFailure(Node, frozen=True, kw_only=True):
    """A failing table with no failure upstream of it."""

    since: int
    last_good: int | None = None
    """When what began to fail at `since` had last been well."""
    checks: tuple[CheckStatus, ...] = ()
    """Those that fail, each with its last results."""
    failed_runs: tuple[FailedRun, ...] = ()
    changes: tuple[ChangeEntry, ...] = ()
    """Those just before, here or upstream. The likeliest to be at fault comes first."""
    runs_before: tuple[RunEntry, ...] = ()
    """Other runs that failed just before, here or upstream, even if a retry has succeeded."""
    at_risk: tuple[Node, ...] = ()
    """The tables, tasks and dashboards downstream, the nearest first."""


class Explanation(Answer, frozen=True, kw_only=True):
    table: TableStatus
    causes: tuple[FirstFailure, ...]
    """The earliest first. The table itself is one if it fails and nothing upstream does."""


class Recovery(NamedTuple):
    at: int = 0
    run: str | None = None


class Causes:
    """Finds the causes of failures in one snapshot, and remembers what it has read."""

    def __init__(self, store: Store, nodes: Nodes) -> None:
        self._store = store
        self._nodes = nodes
        self._graph = nodes.graph
        self._fails: dict[str, bool] = {}
        self._above = cache(lambda node: nodes.graph.reach(node, "upstream"))
        self._streaks = cache(self._read_streaks)

    def failing(self, nodes: Collection[str]) -> list[str]:
        tables = list(filter(is_table, nodes))
        if unknown := [table for table in tables if table not in self._fails]:
            self._fails |= {urn: own.failing for urn, own in self._nodes.health(unknown).items()}
        return [table for table in tables if self._fails[table]]

    def failing_above(self, node: str) -> list[str]:
        """The failing tables upstream, the furthest first. One in a circle with it is not above."""
        distances, downstream = self._above(node)
        in_circle = reachable([node], downstream)
        return self.failing([urn for urn in reversed(distances) if urn not in in_circle])

    def first(self, node: str) -> list[str]:
        """The failing tables at or above the node with no failure above them, by their start."""
        distances, downstream = self._above(node)
        found = topmost(self.failing(distances), downstream)
        return sorted(found, key=lambda table: (self.streak(table).since, table))

    def streak(self, table: str) -> Streak:
        """The streak of the table's check or run that has failed for longest."""
        return self._streaks(table)[0]

    def recovery(self, table: str, since: int) -> Recovery:
        """When and in which run the last of the table's failures from `since` on was mended."""
        timeline = self._store.timeline
        checks = [each.check for each in self._nodes.checks.states([table])[table]]
        bad = (Outcome.FAIL, Outcome.ERROR)
        verdicts: list[tuple[str, bool, Recovery]] = [
            (result.check, result.verdict in bad, Recovery(result.at, result.run))
            for result in timeline.results(checks, env_of(table), since)
            if result.outcome is not Outcome.SKIPPED
        ]
        verdicts += [
            (run.of, run.outcome is RunOutcome.FAILURE, Recovery(run.at))
            for run in timeline.runs(self._nodes.runs.makers(table), since)
            if run.outcome in (RunOutcome.FAILURE, RunOutcome.SUCCESS)
        ]
        failed, recoveries = set(), [Recovery()]
        for urn, fails, moment in verdicts:
            if fails:
                failed.add(urn)
            elif urn in failed:
                failed.remove(urn)
                recoveries.append(moment)
        return max(recoveries, key=lambda each: each.at)

    def changes_before(self, table: str, streaks: Iterable[Streak]) -> list[ChangeEntry]:
        """The changes at or above the table just before any streak, the likeliest first."""
        found = dict.fromkeys(
            e for each in sorted(set(streaks), key=_start) for e in self._changes(table, each)
        )
        kinds = get_args(ChangeKind)
        return sorted(found, key=lambda e: (kinds.index(e.change), self._above(table)[0][e.urn]))

    def described(self, table: str, *, with_risk: bool = True) -> FirstFailure:
        nodes, streak = self._nodes, self.streak(table)
        standing = nodes.runs.failures([table]).get(table, [])
        above = self._graph.spellings(self._above(table)[0])
        start = streak.well_at or streak.since - _LONG_BEFORE
        earlier = self._store.timeline.failed_runs(above, start, streak.since)
        below = list(self._graph.reach(table, "downstream")[0])[1:] if with_risk else []
        return FirstFailure(
            **structs.asdict(nodes.get([table])[0]),
            since=streak.since,
            last_good=streak.well_at,
            checks=tuple(nodes.checks.statuses(nodes.checks.failing(table), _RESULTS_SHOWN)),
            failed_runs=nodes.runs.described(standing),
            changes=tuple(self.changes_before(table, self._streaks(table))),
            runs_before=tuple(run_entry(run) for run in earlier if run not in standing),
            at_risk=tuple(nodes.get(below)),
        )

    def _read_streaks(self, table: str) -> list[Streak]:
        checks, runs = self._nodes.checks, self._nodes.runs
        streaks = [checks.streak(each.check) for each in checks.failing(table)]
        streaks += map(runs.streak, runs.failures([table]).get(table, ()))
        return sorted(set(streaks), key=_start)

    def _changes(self, table: str, streak: Streak) -> list[ChangeEntry]:
        """The changes since it was last well or, failing that, those near in time."""
        since, well_at = streak
        earliest, latest = min(well_at or since, since - _LONG_BEFORE), since + _SOON_AFTER
        if not self._store.changes.any_between(earliest, latest):
            return []
        distances = self._above(table)[0]
        near = [
            change_entry(each, self._graph)
            for each in self._store.changes.of(self._graph.spellings(distances), earliest, latest)
            if not each.change.startswith("owner")
            and not (each.change.startswith("check") and self._graph.node(each.urn) != table)
        ]
        return [each for each in near if (well_at or 0) < each.at <= since] or near


def _start(streak: Streak) -> tuple[int, int]:
    return streak.since, streak.well_at or 0
