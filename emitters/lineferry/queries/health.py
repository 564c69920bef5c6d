"""Judges checks by their results."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

from msgspec import Struct

from lineferry import clock
from lineferry.model import Check, Outcome, Result
from lineferry.queries.advice import LONG_SILENCE, retirement_advice
from lineferry.queries.answers import CheckStatus, Health
from lineferry.queries.evidence import evidence
from lineferry.queries.graph import Graph
from lineferry.store import Store

RANK = {health: rank for rank, health in enumerate(Health)}

_BY_RANK = list(Health)
_HEALTH = {health.value: health for health in Health}
_PASS = Health.PASS
_RESULTS_FOR_A_RHYTHM = 3
_SHORTEST_SILENCE = clock.DAY // 24
_LONGEST_PLANNED_PAUSE = 4 * clock.DAY
_SLACK = 1.25


class CheckState(Struct, frozen=True, gc=False):
    """Enough of a check to judge it, and cheap to get for thousands."""

    check: str
    table: str
    health: Health
    evaluated: Health = Health.UNRUN
    """What it found when it last really ran."""
    evaluated_at: int | None = None
    skipped: bool = False
    silent: bool = False
    usual_interval: int | None = None
    long_silent_for: int | None = None


class Streak(NamedTuple):
    """An unbroken spell of failures."""

    since: int
    well_at: int | None = None
    """The time of the last good result or run before it."""


class CheckJudge:
    def __init__(self, store: Store, graph: Graph, now: int) -> None:
        self._results, self._recent, self._verdicts = store.results, store.recent, store.verdicts
        self._graph = graph
        self._now = now
        self._known: dict[str, list[CheckState]] = {}
        self._streaks: dict[str, Streak] = {}

    def states(self, tables: Collection[str]) -> dict[str, list[CheckState]]:
        if unknown := [table for table in tables if table not in self._known]:
            self._load(unknown)
        return {table: self._known[table] for table in tables}

    def failing(self, table: str) -> list[CheckState]:
        return [each for each in self.states([table])[table] if each.evaluated.failing]

    def count(self, tables: Collection[str]) -> int:
        return sum(map(len, self.states(tables).values()))

    def worst(self, tables: Collection[str]) -> dict[str, Health]:
        unchecked = RANK[Health.UNCHECKED]
        return {
            table: _BY_RANK[min([RANK[each.health] for each in checks], default=unchecked)]
            for table, checks in self.states(tables).items()
        }

    def statuses(self, states: Collection[CheckState], history: int) -> list[CheckStatus]:
        """The worst first, each with its last `history` results."""
        among = self._graph.narrowed({state.table for state in states})
        checks = {check.urn: check for check in self._results.checks_on(among)}
        results = self._recent.histories([e.check for e in states], history) if history > 0 else {}
        statuses = [self._status(e, checks[e.check], results.get(e.check, ())) for e in states]
        return sorted(statuses, key=lambda each: (RANK[each.health], each.tool, each.name))

    def statuses_on(self, tables: Collection[str], history: int) -> dict[str, list[CheckStatus]]:
        states = [state for own in self.states(tables).values() for state in own]
        found: dict[str, list[CheckStatus]] = {table: [] for table in tables}
        for status in self.statuses(states, history):
            found[status.table].append(status)
        return found

    def streak(self, check: str) -> Streak:
        """The latest spell in which the check failed or could not run."""
        if check not in self._streaks:
            self._streaks[check] = self._read_streak(check)
        return self._streaks[check]

    def _read_streak(self, check: str) -> Streak:
        since = None
        for at, verdict in self._verdicts.newest_first(check):
            if _HEALTH[verdict].failing:
                since = at
            elif since is not None:
                return Streak(since, at)
        return Streak(since or 0)

    def _load(self, tables: Sequence[str]) -> None:
        found: dict[str, CheckState] = {}
        wanted = set(tables)
        among = self._graph.narrowed(tables)
        for row in self._verdicts.latest(among, self._now, _LONGEST_PLANNED_PAUSE, _SLACK):
            check, table = row.check, self._graph.node(row.table)
            if table not in wanted:
                continue
            if row.at is None:
                state = CheckState(check, table, Health.UNRUN)
            elif (latest := _HEALTH[row.verdict]) is _PASS and not row.recent_times:
                state = CheckState(check, table, latest, latest, row.at)
            else:
                state = self._judged(check, table, row.at, latest, row.recent_times)
            if check not in found or _severity(state) < _severity(found[check]):
                found[check] = state
        self._known.update({table: [] for table in tables})
        for state in found.values():
            self._known[state.table].append(state)

    def _judged(
        self, check: str, table: str, at: int, latest: Health, times: Sequence[int]
    ) -> CheckState:
        interval, tolerance = _rhythm(times)
        age = self._now - at
        silent = tolerance is not None and age > tolerance
        skipped = latest is Health.SKIPPED
        evaluated, evaluated_at = self._last_evaluation(check) if skipped else (latest, at)
        if evaluated.failing:
            health = evaluated  # Neither a skip nor silence mends a failure.
        else:
            health = Health.SILENT if silent and not skipped else latest
        # With too few results for a rhythm, only a check that stands in the way is worth a word.
        may_be_gone = age > LONG_SILENCE and (silent or (tolerance is None and health.failing))
        return CheckState(
            *(check, table, health, evaluated, evaluated_at, skipped, silent),
            usual_interval=interval if silent else None,
            long_silent_for=age if may_be_gone else None,
        )

    def _last_evaluation(self, check: str) -> tuple[Health, int | None]:
        last = next(self._verdicts.newest_first(check), None)
        return (_HEALTH[last[1]], last[0]) if last else (Health.UNRUN, None)

    def _status(self, state: CheckState, check: Check, results: tuple[Result, ...]) -> CheckStatus:
        silence = state.long_silent_for
        evaluated = next((each for each in results if each.outcome is not Outcome.SKIPPED), None)
        return CheckStatus(
            urn=check.urn,
            table=state.table,
            name=check.name,
            tool=check.tool,
            health=state.health,
            column=check.column,
            pipeline=check.pipeline,
            logic=check.logic,
            silent=state.silent,
            usual_interval=state.usual_interval,
            history=results,
            advice=retirement_advice(check.urn, silence) if silence else None,
            failing_since=self.streak(check.urn).since if state.evaluated.failing else None,
            description=check.description,
            evidence=evidence(evaluated) if evaluated else "",
        )


def _severity(state: CheckState) -> tuple[int, int]:
    return RANK[state.health], RANK[state.evaluated]


def _rhythm(times: Sequence[int]) -> tuple[int | None, float | None]:
    """The usual gap between results, and the longest gap that is no cause for worry."""
    if len(times) < _RESULTS_FOR_A_RHYTHM:
        return None, None
    gaps = sorted([later - earlier for earlier, later in pairwise(sorted(times))])
    usual = gaps[len(gaps) // 2]
    # A night or a weekend that it has paused for before is part of the rhythm. An outage is not.
    pause = min(gaps[-1], _LONGEST_PLANNED_PAUSE)
    return usual, max(2 * usual, _SLACK * pause, _SHORTEST_SILENCE)
