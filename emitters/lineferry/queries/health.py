"""Judges checks by their results, and tables by their checks."""

import sqlite3
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import msgspec

from lineferry import clock
from lineferry.model import Check, Result
from lineferry.queries.answers import CheckStatus, Health
from lineferry.queries.graph import AMONG, Graph, Neighbours, listed

RANK = {health: rank for rank, health in enumerate(Health)}

_HEALTH = {health.value: health for health in Health}
_RESULTS_FOR_A_RHYTHM = 3
_SHORTEST_SILENCE = clock.DAY // 24
_LONGEST_PLANNED_PAUSE = 4 * clock.DAY

# Of two results in one millisecond, the worse comes first.
NEWEST_FIRST = "at DESC, instr('fail error skipped warn pass', outcome)"
# Most checks are younger than their own last gap, and the rhythm of those need not be read.
_LATEST = f"""
    SELECT urn, table_urn, at, outcome, CASE outcome WHEN 'warn' THEN results.body END,
        CASE WHEN ? - at > min({_LONGEST_PLANNED_PAUSE}, at - (
            SELECT max(at) FROM results AS earlier WHERE check_urn = urn AND at < results.at))
        THEN (SELECT group_concat(at) FROM (
            SELECT DISTINCT at FROM results WHERE check_urn = urn ORDER BY at DESC LIMIT 16))
        ELSE '' END
    FROM checks LEFT JOIN results
        ON check_urn = urn AND at = (SELECT max(at) FROM results WHERE check_urn = urn)
    WHERE table_urn {AMONG}
"""
_decode_check = msgspec.json.Decoder(Check).decode
_decode_result = msgspec.json.Decoder(Result).decode


class CheckState(NamedTuple):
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


class CheckJudge:
    def __init__(self, db: sqlite3.Connection, graph: Graph, now: int) -> None:
        self._db = db
        self._graph = graph
        self._now = now
        self._known: dict[str, list[CheckState]] = {}

    def standings(self, tables: Collection[str]) -> dict[str, list[CheckState]]:
        if unknown := [table for table in tables if table not in self._known]:
            self._load(unknown)
        return {table: self._known[table] for table in tables}

    def health(self, tables: Collection[str]) -> dict[str, Health]:
        return {
            table: min((each.health for each in checks), key=RANK.__getitem__)
            if checks
            else Health.UNCHECKED
            for table, checks in self.standings(tables).items()
        }

    def statuses(self, standings: Iterable[CheckState], history: int) -> list[CheckStatus]:
        statuses = [self._status(standing, history) for standing in standings]
        return sorted(statuses, key=lambda each: (RANK[each.health], each.tool, each.name))

    def _load(self, tables: Sequence[str]) -> None:
        found: dict[str, CheckState] = {}
        rows = self._db.execute(_LATEST, [self._now, *listed(self._graph.spellings(tables))])
        for check, table_urn, at, outcome, warning, times in rows:
            table = self._graph.node(table_urn)
            if at is None:
                found[check] = CheckState(check, table, Health.UNRUN)
                continue
            standing = self._judged(check, table, at, _meaning(outcome, warning), times)
            if check not in found or _severity(standing) < _severity(found[check]):
                found[check] = standing
        self._known.update({table: [] for table in tables})
        for standing in found.values():
            self._known[standing.table].append(standing)

    def _judged(self, check: str, table: str, at: int, latest: Health, times: str) -> CheckState:
        interval, tolerance = _rhythm(times)
        silent = tolerance is not None and self._now - at > tolerance
        interval = interval if silent else None
        skipped = latest is Health.SKIPPED
        evaluated, evaluated_at = self._last_evaluation(check) if skipped else (latest, at)
        if evaluated.failing:
            health = evaluated  # Neither a skip nor silence mends a failure.
        else:
            health = Health.SILENT if silent and not skipped else latest
        return CheckState(check, table, health, evaluated, evaluated_at, skipped, silent, interval)

    def _last_evaluation(self, check: str) -> tuple[Health, int | None]:
        row = self._db.execute(
            f"""SELECT outcome, body, at FROM results WHERE check_urn = ? AND outcome != 'skipped'
                ORDER BY {NEWEST_FIRST} LIMIT 1""",
            [check],
        ).fetchone()
        return (_meaning(row[0], row[1]), row[2]) if row else (Health.UNRUN, None)

    def _status(self, standing: CheckState, history: int) -> CheckStatus:
        row = self._db.execute("SELECT body FROM checks WHERE urn = ?", [standing.check]).fetchone()
        check = _decode_check(row[0])
        return CheckStatus(
            urn=check.urn,
            table=standing.table,
            name=check.name,
            tool=check.tool,
            health=standing.health,
            column=check.column,
            pipeline=check.pipeline,
            logic=check.logic,
            silent=standing.silent,
            usual_interval=standing.usual_interval,
            history=self._history(check.urn, history) if history > 0 else (),
        )

    def _history(self, check: str, length: int) -> tuple[Result, ...]:
        rows = self._db.execute(
            f"SELECT body FROM results WHERE check_urn = ? ORDER BY {NEWEST_FIRST} LIMIT ?",
            (check, min(length, 2**31)),
        )
        return tuple([_decode_result(body) for (body,) in rows])


def first_failures(failing: Iterable[str], downstream: Neighbours) -> dict[str, str]:
    """For each node below a failing table, the nearest such table with no failure above it."""
    failing = sorted(failing)
    nearest = _nearest_other(failing, downstream)
    # Tables that fail in a circle all have a failure above them, so the nearest must do.
    return nearest | _nearest_other([each for each in failing if each not in nearest], downstream)


def _nearest_other(sources: Sequence[str], downstream: Neighbours) -> dict[str, str]:
    # Each node keeps two sources, because in a cycle the first to arrive may be itself.
    arrived: dict[str, list[str]] = defaultdict(list)
    waiting = deque((source, source) for source in sources)
    nearest: dict[str, str] = {}
    while waiting:
        node, source = waiting.popleft()
        for child in downstream.get(node, ()):
            if source != child and source not in arrived[child] and len(arrived[child]) < 2:
                arrived[child].append(source)
                nearest.setdefault(child, source)
                waiting.append((child, source))
    return nearest


def _meaning(outcome: str, body: bytes) -> Health:
    return _HEALTH[_decode_result(body).verdict if outcome == "warn" else outcome]


def _severity(standing: CheckState) -> tuple[int, int]:
    return RANK[standing.health], RANK[standing.evaluated]


def _rhythm(times: str) -> tuple[int | None, float | None]:
    """The usual gap between results, and the longest gap that is no cause for worry."""
    if times.count(",") + 1 < _RESULTS_FOR_A_RHYTHM:
        return None, None
    moments = sorted(map(int, times.split(",")))
    gaps = sorted([later - earlier for earlier, later in pairwise(moments)])
    usual = gaps[len(gaps) // 2]
    # A night or a weekend that it has paused for before is part of the rhythm. An outage is not.
    pause = min(gaps[-1], _LONGEST_PLANNED_PAUSE)
    return usual, max(2 * usual, 1.25 * pause, _SHORTEST_SILENCE)
