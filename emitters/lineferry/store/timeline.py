"""Reads results and runs by their time, and finds the runs that failed."""

from collections.abc import Collection

import msgspec

from lineferry.model import Result, Run
from lineferry.store.engines import SqlConnection
from lineferry.store.lists import AMONG, listed, select_among

# Word for word the condition of the index `failed_runs`.
_FAILED = "outcome IN ('failure', 'up_for_retry')"
_decode_result = msgspec.json.Decoder(Result).decode
_decode_run = msgspec.json.Decoder(Run).decode


class Timeline:
    """Each list has the oldest first."""

    def __init__(self, db: SqlConnection) -> None:
        self._db = db

    def results(self, checks: Collection[str], env: str, since: int) -> list[Result]:
        rows = self._db.execute(
            f"""SELECT body FROM results WHERE check_urn {AMONG} AND env = ? AND at >= ?
                ORDER BY at, id""",
            (listed(checks), env, since),
        )
        return [_decode_result(body) for (body,) in rows]

    def runs(self, of: Collection[str], since: int) -> list[Run]:
        return self._runs(f"of_urn {AMONG} AND at >= ?", listed(of), since)

    def failed_runs(self, of: Collection[str], since: int, until: int) -> list[Run]:
        """With the tries that were to be repeated."""
        condition = f"{_FAILED} AND of_urn {AMONG} AND at >= ? AND at <= ?"
        return self._runs(condition, listed(of), since, until)

    def failures_recorded_since(self, moment: int) -> list[Run]:
        condition = f"{_FAILED} AND outcome = 'failure' AND recorded_at >= ?"
        return self._runs(f"{condition} AND urn NOT IN (SELECT urn FROM quiet_runs)", moment)

    def ever_failed(self, of: Collection[str] | None) -> list[str]:
        """The models and jobs, among these or all, with a failed run or try at any time."""
        query = f"SELECT DISTINCT of_urn FROM runs INDEXED BY failed_runs WHERE {_FAILED}"
        return [urn for (urn,) in select_among(self._db, query, "of_urn", of)]

    def may_be_failing(self) -> list[str]:
        """The models and jobs with a failed run that no later success is sure to have mended."""
        rows = self._db.execute(
            f"""SELECT DISTINCT of_urn FROM runs WHERE {_FAILED} AND (
                    mapped_in IS NOT NULL OR NOT EXISTS (
                        SELECT 1 FROM runs AS later
                        WHERE later.of_urn = runs.of_urn AND later.env = runs.env
                          AND later.at > runs.at AND later.outcome = 'success'))"""
        )
        return [urn for (urn,) in rows]

    def quiet_runs(self) -> set[str]:
        """The runs that had failed before an upgrade, and so alert nobody."""
        return {urn for (urn,) in self._db.execute("SELECT urn FROM quiet_runs")}

    def _runs(self, condition: str, *values: object) -> list[Run]:
        rows = self._db.execute(f"SELECT body FROM runs WHERE {condition} ORDER BY at, urn", values)
        return [_decode_run(body) for (body,) in rows]
