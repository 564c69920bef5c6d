"""Checks and their results. A check's results are those of its own env."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import msgspec

from lineferry import clock
from lineferry.model import Check, Result
from lineferry.store.batches import Batch, in_pages, select_for
from lineferry.store.destinations import LOCAL_SINCE
from lineferry.store.engines import SqlConnection
from lineferry.store.lists import AMONG, listed, select_among

Moment = tuple[str, str, int]
"""A check, an env and a millisecond."""

_RESULTS_IN_A_RHYTHM = 16
_RANKS = {"fail": 0, "error": 1, "skipped": 2, "warn": 3, "pass": 4}
_SEVERITY = " ".join(f"WHEN '{outcome}' THEN {rank}" for outcome, rank in _RANKS.items())
# Of two results in one millisecond, the worse comes first.
_NEWEST_FIRST = f"ORDER BY at DESC, CASE outcome {_SEVERITY} END, run"
_ENV = "(SELECT env FROM checks WHERE urn = ?1)"
_TROUBLE = "results.outcome, CASE results.outcome WHEN 'warn' THEN results.body END"
_OWN = "{0}.check_urn = urn AND {0}.env = checks.env"
# Most checks are younger than their own last gap, and the times of those need not be read.
_LATEST = f"""
    SELECT urn, table_urn, latest_at, {_TROUBLE},
        CASE WHEN ?1 - latest_at > ?2 OR ?1 - latest_at > latest_at - earlier_at
        THEN (SELECT group_concat(at) FROM (
            SELECT DISTINCT at FROM results AS recent WHERE {_OWN.format("recent")}
            ORDER BY at DESC LIMIT {_RESULTS_IN_A_RHYTHM}) AS times) END
    FROM checks LEFT JOIN result_times ON {_OWN.format("result_times")}
    LEFT JOIN results INDEXED BY troubles
        ON {_OWN.format("results")} AND at = latest_at AND outcome != 'pass'
"""
# Only a warning's row is read. The indexes tell the rest, so a long spell takes little time.
_VERDICTS = f"""
    SELECT own.at, {_TROUBLE} FROM results AS own LEFT JOIN results INDEXED BY troubles
        ON (results.check_urn, results.env, results.at, results.id)
            = (own.check_urn, own.env, own.at, own.id) AND results.outcome != 'pass'
    WHERE own.check_urn = ?1 AND own.env = {_ENV} AND coalesce(results.outcome, '') != 'skipped'
    ORDER BY own.at DESC, own.run DESC"""
_encode = msgspec.json.Encoder().encode
_decode_check = msgspec.json.Decoder(Check).decode
_decode_result = msgspec.json.Decoder(Result).decode


def env_of(table: str) -> str:
    return table.rpartition(",")[2][:-1]


def moment_of(result: Result) -> Moment:
    return result.check, env_of(result.table), result.at


def newest_first(result: Result) -> tuple[int, int, str]:
    """A key that sorts as the store does."""
    return -result.at, _RANKS[result.outcome], result.run


def _verdict(trouble: str | None, warning: bytes | None) -> str:
    """Of the columns in `_TROUBLE`, which are empty for a pass."""
    return _decode_result(warning).verdict.value if warning else trouble or "pass"


class LatestResult(msgspec.Struct, gc=False):
    check: str
    table: str
    at: int | None
    """None if it has no result."""
    verdict: str
    """The value of an `Outcome`."""
    recent_times: Sequence[int]
    """Empty unless the result is older than the gap before it, or than the longest pause."""


class StoredResult(NamedTuple):
    id: int
    quiet: bool
    """An upgrade brought it to light, so it alerts nobody."""
    result: Result


class Results:
    def __init__(self, db: SqlConnection) -> None:
        self._db = db
        self._batch = Batch(
            db,
            """INSERT INTO results (check_urn, env, at, run, outcome, scope, version, recorded_at,
                                    body) VALUES {rows}
               ON CONFLICT (check_urn, env, at, run) DO UPDATE
               SET outcome = excluded.outcome, scope = excluded.scope, version = excluded.version,
                   body = excluded.body
               WHERE results.body != excluded.body OR results.scope != excluded.scope""",
            itemgetter(0, 1, 2, 3),
        )

    def in_batches(self) -> AbstractContextManager[None]:
        return self._batch.held()

    def add(self, result: Result, scope: int, version: int) -> None:
        content = (result.outcome.value, scope, version, clock.now(), _encode(result))
        self._batch.add([(*moment_of(result), result.run, *content)])

    def flush(self) -> None:
        self._batch.flush()

    def has(self, check: str, run: str) -> bool:
        self._batch.flush()
        query = "SELECT 1 FROM results WHERE check_urn = ? AND run = ? LIMIT 1"
        return self._db.execute(query, (check, run)).fetchone() is not None

    def first_runs(self, results: Sequence[Result]) -> dict[Moment, str]:
        """For each one's check and millisecond, the run whose result is, or will be, the first."""
        self._batch.flush()
        runs = {moment_of(each): each.run for each in reversed(results)}
        query = """
            WITH wanted (check_urn, env, at) AS (VALUES {rows})
            SELECT check_urn, env, at, run FROM wanted JOIN results USING (check_urn, env, at)
            ORDER BY id DESC"""
        return runs | {row[:3]: row[3] for row in select_for(self._db, query, list(runs))}

    def local_since(self, scope: int, version: int) -> Iterator[Result]:
        self._batch.flush()
        query = f"SELECT body FROM results WHERE {LOCAL_SINCE} ORDER BY version, id"
        return (_decode_result(body) for (body,) in self._db.execute(query, (scope, version)))

    def count_checks(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM checks").fetchone()[0])

    def check(self, urn: str) -> Check | None:
        row = self._db.execute("SELECT body FROM checks WHERE urn = ?", [urn]).fetchone()
        return _decode_check(row[0]) if row else None

    def checks(self, urns: Iterable[str]) -> list[Check]:
        query = f"SELECT body FROM checks WHERE urn {AMONG}"
        return [_decode_check(body) for (body,) in self._db.execute(query, [listed(urns)])]

    def checks_on(self, tables: Iterable[str] | None) -> list[Check]:
        """On these tables, or on any."""
        rows = select_among(self._db, "SELECT body FROM checks WHERE 1 = 1", "table_urn", tables)
        return [_decode_check(body) for (body,) in rows]

    def checked_tables(self) -> set[str]:
        return {urn for (urn,) in self._db.execute("SELECT DISTINCT table_urn FROM checks")}

    def tables_to_review(self) -> set[str]:
        """Those with a check that did not pass when it last ran, or that a channel was told of."""
        rows = self._db.execute(
            f"""SELECT table_urn FROM checks WHERE urn IN (SELECT check_urn FROM alerted) OR (
                    SELECT outcome FROM results WHERE {_OWN.format("results")}
                    AND outcome != 'skipped' {_NEWEST_FIRST} LIMIT 1) != 'pass'"""
        )
        return {urn for (urn,) in rows}

    def alerted_checks(self) -> list[Check]:
        query = "SELECT body FROM checks WHERE urn IN (SELECT check_urn FROM alerted)"
        return [_decode_check(body) for (body,) in self._db.execute(query)]

    def latest(
        self, tables: Iterable[str] | None, now: int, longest_pause: int
    ) -> Iterator[LatestResult]:
        """One for each check on the tables, or on any; several if troubles share a millisecond."""
        if tables is None:
            rows = self._db.execute(_LATEST, (now, longest_pause))
        else:
            query = f"{_LATEST} WHERE table_urn {AMONG.replace('?', '?3')}"
            rows = self._db.execute(query, (now, longest_pause, listed(tables)))
        for check, table, at, outcome, warning, times in rows:
            recent = list(map(int, times.split(","))) if times else ()
            yield LatestResult(check, table, at, _verdict(outcome, warning), recent)

    def verdicts(self, check: str) -> Iterator[tuple[int, str]]:
        """Each time at which it ran, the latest first, with the value of the worst verdict then."""
        for at, rows in groupby(in_pages(self._db, _VERDICTS, [check]), itemgetter(0)):
            yield at, min([_verdict(*row[1:]) for row in rows], key=_RANKS.__getitem__)

    def evaluations(self, check: str) -> Iterator[StoredResult]:
        """The results that are no skips, the newest first."""
        query = f"""SELECT id, quiet, body FROM results WHERE check_urn = ?1 AND env = {_ENV}
                    AND outcome != 'skipped' {_NEWEST_FIRST}"""
        for number, quiet, body in in_pages(self._db, query, [check]):
            yield StoredResult(number, bool(quiet), _decode_result(body))

    def correct_times_of_retired_checks(self) -> None:
        """Call this after deleting results. Only a retired check may lose its latest one."""
        is_retired = "NOT EXISTS (SELECT 1 FROM checks WHERE urn = check_urn)"
        own = """FROM results WHERE results.check_urn = result_times.check_urn
                 AND results.env = result_times.env"""
        self._db.execute(
            f"DELETE FROM result_times WHERE {is_retired} AND NOT EXISTS (SELECT 1 {own})"
        )
        self._db.execute(
            f"UPDATE result_times SET latest_at = (SELECT max(at) {own}) WHERE {is_retired}"
        )

    def last_id(self) -> int:
        return self._db.execute("SELECT max(id) FROM results").fetchone()[0] or 0

    def troubles_after(self, number: int) -> list[Result]:
        """The warnings, failures and errors with a later id."""
        query = "SELECT body FROM results WHERE id > ? AND outcome NOT IN ('pass', 'skipped')"
        rows = self._db.execute(f"{query} ORDER BY id", [number])
        return [_decode_result(body) for (body,) in rows]
