"""The runs of jobs, flows and dbt models."""

import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from lineferry import clock
from lineferry.model import Run, RunOutcome
from lineferry.store.destinations import LOCAL_SINCE
from lineferry.store.lists import AMONG, listed

# Of two runs that end in one millisecond, the failed one comes first.
_NEWEST_FIRST = "ORDER BY at DESC, outcome IS NOT 'failure', urn"
_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Run).decode


class LatestRun(NamedTuple):
    of: str
    at: int
    outcome: RunOutcome | None


class Runs:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, run: Run, scope: int, version: int) -> bool:
        """Return whether it is new or differs from what was recorded."""
        if run.env:
            self._db.execute("DELETE FROM runs WHERE urn = ? AND env = ''", [run.urn])
        outcome = run.outcome.value if run.outcome else None
        written = self._db.execute(
            """INSERT INTO runs VALUES (?,?,?,?,?,?,?,?,?,?) ON CONFLICT (urn, env) DO UPDATE
               SET of_urn = excluded.of_urn, at = excluded.at, outcome = excluded.outcome,
                   mapped_in = excluded.mapped_in, scope = excluded.scope,
                   version = excluded.version, body = excluded.body
               WHERE body != excluded.body OR scope != excluded.scope""",
            (
                *(run.urn, run.env, run.of, run.at, outcome, run.mapped_in),
                *(scope, version, clock.now(), _encode(run)),
            ),
        )
        return written.rowcount > 0

    def delete_env(self, env: str) -> None:
        self._db.execute("DELETE FROM runs WHERE env = ?", [env])

    def local_since(self, scope: int, version: int) -> Iterator[Run]:
        query = f"SELECT body FROM runs WHERE {LOCAL_SINCE} ORDER BY version, at"
        return (_decode(body) for (body,) in self._db.execute(query, (scope, version)))

    def latest_of_models(self, models: Iterable[str]) -> list[LatestRun]:
        rows = self._db.execute(
            f"""SELECT of_urn, at, outcome FROM json_each(?) JOIN runs ON runs.rowid = (
                    SELECT rowid FROM runs WHERE of_urn = value AND env = ''
                    {_NEWEST_FIRST} LIMIT 1)""",
            [listed(models)],
        )
        return [LatestRun(of, at, outcome and RunOutcome(outcome)) for of, at, outcome in rows]

    def envs_of(self, jobs: Iterable[str]) -> list[tuple[str, str]]:
        """Pairs of a job and an env in which it has run."""
        query = f"SELECT DISTINCT of_urn, env FROM runs WHERE of_urn {AMONG}"
        return self._db.execute(query, [listed(jobs)]).fetchall()

    def newest_first(self, of: str, env: str) -> Iterator[Run]:
        query = f"SELECT body FROM runs WHERE of_urn = ? AND env = ? {_NEWEST_FIRST}"
        return (_decode(body) for (body,) in self._db.execute(query, (of, env)))

    def instances_beside(self, run: Run) -> list[Run]:
        """All tries of all instances of a mapped task in one DAG run."""
        query = "SELECT body FROM runs WHERE of_urn = ? AND env IN (?, '') AND mapped_in = ?"
        rows = self._db.execute(query, (run.of, run.env, run.mapped_in))
        return [_decode(body) for (body,) in rows]

    def recent(self, of: str, most: int) -> list[Run]:
        """In any env, the newest first."""
        query = "SELECT body FROM runs WHERE of_urn = ? ORDER BY at DESC LIMIT ?"
        return [_decode(body) for (body,) in self._db.execute(query, (of, most))]

    def ended_at(self, urn: str, env: str) -> int | None:
        query = "SELECT max(at) FROM runs WHERE urn = ? AND env IN (?, '') AND outcome IS NOT NULL"
        ended: int | None = self._db.execute(query, (urn, env)).fetchone()[0]
        return ended
