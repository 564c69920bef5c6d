"""Checks and their results. A check's results are those of its own env."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import itemgetter
from typing import NamedTuple

import msgspec

from lineferry import clock
from lineferry.model import Check, Result
from lineferry.store.batches import Batch, KeyFilter, in_pages, select_for
from lineferry.store.destinations import LOCAL_SINCE
from lineferry.store.engines import SqlConnection
from lineferry.store.lists import AMONG, listed, select_among

Moment = tuple[str, str, int]
"""A check, an env and a millisecond."""

WORST_FIRST = {"fail": 0, "error": 1, "skipped": 2, "warn": 3, "pass": 4}
_SEVERITY = " ".join(f"WHEN '{outcome}' THEN {rank}" for outcome, rank in WORST_FIRST.items())
# Of two results in one millisecond, the worse comes first.
_NEWEST_FIRST = f"ORDER BY at DESC, CASE outcome {_SEVERITY} END, run"
ENV_OF_THE_CHECK = "(SELECT env FROM checks WHERE urn = ?1)"
OF_THE_CHECK = "{0}.check_urn = checks.urn AND {0}.env = checks.env"
"""Joins the table of that name to `checks`."""
_encode = msgspec.json.Encoder().encode
_decode_check = msgspec.json.Decoder(Check).decode
_decode_result = msgspec.json.Decoder(Result).decode


def env_of(table: str) -> str:
    return table.rpartition(",")[2][:-1]


def moment_of(result: Result) -> Moment:
    return result.check, env_of(result.table), result.at


def newest_first(result: Result) -> tuple[int, int, str]:
    """A key that sorts as the store does."""
    return -result.at, WORST_FIRST[result.outcome], result.run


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
        self._checks = KeyFilter(db, "SELECT check_urn FROM results", self._batch)

    @contextmanager
    def in_batches(self) -> Iterator[None]:
        with self._batch.held(), self._checks.active():
            yield

    def add(self, result: Result, scope: int, version: int) -> None:
        content = (result.outcome.value, scope, version, clock.now(), _encode(result))
        self._batch.add([(*moment_of(result), result.run, *content)])
        self._checks.add(result.check)

    def flush(self) -> None:
        self._batch.flush()

    def has(self, check: str, run: str) -> bool:
        self._batch.flush()
        query = "SELECT 1 FROM results WHERE check_urn = ? AND run = ? LIMIT 1"
        return self._db.execute(query, (check, run)).fetchone() is not None

    def first_runs(self, results: Sequence[Result]) -> dict[Moment, str]:
        """For each one's check and millisecond, the run whose result is, or will be, the first."""
        runs = {moment_of(each): each.run for each in reversed(results)}
        if not self._checks.possible([each.check for each in results]):
            return runs
        self._batch.flush()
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
                    SELECT outcome FROM results WHERE {OF_THE_CHECK.format("results")}
                    AND outcome != 'skipped' {_NEWEST_FIRST} LIMIT 1) != 'pass'"""
        )
        return {urn for (urn,) in rows}

    def alerted_checks(self) -> list[Check]:
        query = "SELECT body FROM checks WHERE urn IN (SELECT check_urn FROM alerted)"
        return [_decode_check(body) for (body,) in self._db.execute(query)]

    def evaluations(self, check: str) -> Iterator[StoredResult]:
        """The results that are no skips, the newest first."""
        query = f"""SELECT id, quiet, body FROM results
                    WHERE check_urn = ?1 AND env = {ENV_OF_THE_CHECK} AND outcome != 'skipped'
                    {_NEWEST_FIRST}"""
        for number, quiet, body in in_pages(self._db, query, [check]):
            yield StoredResult(number, bool(quiet), _decode_result(body))

    def last_id(self) -> int:
        return self._db.execute("SELECT max(id) FROM results").fetchone()[0] or 0

    def troubles_after(self, number: int) -> list[Result]:
        """The warnings, failures and errors with a later id."""
        query = "SELECT body FROM results WHERE id > ? AND outcome NOT IN ('pass', 'skipped')"
        rows = self._db.execute(f"{query} ORDER BY id", [number])
        return [_decode_result(body) for (body,) in rows]
