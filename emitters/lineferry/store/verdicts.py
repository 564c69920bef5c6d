"""Tells how checks have ended, mostly from `result_times` and the index `troubles` alone."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter

import msgspec

from lineferry.model import Result
from lineferry.store.batches import in_pages
from lineferry.store.engines import SqlConnection
from lineferry.store.lists import AMONG, listed
from lineferry.store.results import ENV_OF_THE_CHECK, OF_THE_CHECK, WORST_FIRST

_RESULTS_IN_A_RHYTHM = 16
# Only a warning's row is read, since it may count as a failure.
_TROUBLE = "results.outcome, CASE results.outcome WHEN 'warn' THEN results.body END"
# Most checks are not yet overdue, and the earlier times of those need not be read.
_LATEST = f"""
    SELECT urn, table_urn, latest_at, {_TROUBLE},
        CASE WHEN ?1 - latest_at > ?2 OR ?1 - latest_at > ?3 * (latest_at - earlier_at)
        THEN (SELECT group_concat(at) FROM (
            SELECT DISTINCT at FROM results AS recent WHERE {OF_THE_CHECK.format("recent")}
            ORDER BY at DESC LIMIT {_RESULTS_IN_A_RHYTHM}) AS times) END
    FROM checks LEFT JOIN result_times ON {OF_THE_CHECK.format("result_times")}
    LEFT JOIN results INDEXED BY troubles
        ON {OF_THE_CHECK.format("results")} AND at = latest_at AND outcome != 'pass'
"""
_VERDICTS = f"""
    SELECT own.at, {_TROUBLE} FROM results AS own LEFT JOIN results INDEXED BY troubles
        ON (results.check_urn, results.env, results.at, results.id)
            = (own.check_urn, own.env, own.at, own.id) AND results.outcome != 'pass'
    WHERE own.check_urn = ?1 AND own.env = {ENV_OF_THE_CHECK}
        AND coalesce(results.outcome, '') != 'skipped'
    ORDER BY own.at DESC, own.run DESC"""
_decode_result = msgspec.json.Decoder(Result).decode


class LatestResult(msgspec.Struct, gc=False):
    check: str
    table: str
    at: int | None
    """None if it has no result."""
    verdict: str
    """The value of an `Outcome`."""
    recent_times: Sequence[int]
    """Empty unless the result is older than `longest_pause`, or `slack` times the gap before."""


class Verdicts:
    def __init__(self, db: SqlConnection) -> None:
        self._db = db

    def latest(
        self, tables: Iterable[str] | None, now: int, longest_pause: int, slack: float
    ) -> Iterator[LatestResult]:
        """One for each check on the tables, or on any; several if troubles share a millisecond."""
        if tables is None:
            rows = self._db.execute(_LATEST, (now, longest_pause, slack))
        else:
            query = f"{_LATEST} WHERE table_urn {AMONG.replace('?', '?4')}"
            rows = self._db.execute(query, (now, longest_pause, slack, listed(tables)))
        for check, table, at, outcome, warning, times in rows:
            recent = list(map(int, times.split(","))) if times else ()
            yield LatestResult(check, table, at, _verdict(outcome, warning), recent)

    def newest_first(self, check: str) -> Iterator[tuple[int, str]]:
        """Each time at which it ran, the latest first, with the value of the worst verdict then."""
        for at, rows in groupby(in_pages(self._db, _VERDICTS, [check]), itemgetter(0)):
            yield at, min([_verdict(*row[1:]) for row in rows], key=WORST_FIRST.__getitem__)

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


def _verdict(trouble: str | None, warning: bytes | None) -> str:
    """Of the columns in `_TROUBLE`, which are empty for a pass."""
    return _decode_result(warning).verdict.value if warning else trouble or "pass"
