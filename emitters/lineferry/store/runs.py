"""The runs of jobs, flows and dbt models."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from operator import itemgetter
from typing import NamedTuple

import msgspec

from lineferry import clock
from lineferry.model import Run, RunOutcome
from lineferry.store.batches import Batch, in_pages
from lineferry.store.destinations import LOCAL_SINCE
from lineferry.store.engines import SqlConnection
from lineferry.store.lists import AMONG, listed

# Of two runs that end in one millisecond, the failed one comes first.
_NEWEST_FIRST = "ORDER BY at DESC, coalesce(outcome, '') != 'failure', urn"
_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Run).decode


class LatestRun(NamedTuple):
    of: str
    at: int
    outcome: RunOutcome | None


class Runs:
    def __init__(self, db: SqlConnection) -> None:
        self._db = db
        self._batch = Batch(
            db,
            """INSERT INTO runs VALUES {rows} ON CONFLICT (urn, env) DO UPDATE
               SET of_urn = excluded.of_urn, at = excluded.at, outcome = excluded.outcome,
                   mapped_in = excluded.mapped_in, scope = excluded.scope,
                   version = excluded.version, body = excluded.body
               WHERE runs.body != excluded.body OR runs.scope != excluded.scope""",
            itemgetter(0, 1),
        )
        self._with_env: list[str] = []

    @contextmanager
    def in_batches(self) -> Iterator[None]:
        """Runs are added only within this."""
        self._with_env = []
        with self._batch.held():
            yield
        if self._with_env:  # Format 1 had the same runs without one.
            query = f"DELETE FROM runs WHERE env = '' AND urn {AMONG}"
            self._db.execute(query, [listed(self._with_env)])

    def add(self, run: Run, scope: int, version: int) -> None:
        if run.env:
            self._with_env.append(run.urn)
        outcome = run.outcome.value if run.outcome else None
        place = (run.urn, run.env, run.of, run.at, outcome, run.mapped_in)
        self._batch.add([(*place, scope, version, clock.now(), _encode(run))])

    def delete_env(self, env: str) -> None:
        self._db.execute("DELETE FROM runs WHERE env = ?", [env])

    def local_since(self, scope: int, version: int) -> Iterator[Run]:
        self._batch.flush()
        query = f"SELECT body FROM runs WHERE {LOCAL_SINCE} ORDER BY version, at"
        return (_decode(body) for (body,) in self._db.execute(query, (scope, version)))

    def latest_of_models(self, models: Iterable[str]) -> list[LatestRun]:
        rows = self._db.execute(
            f"""SELECT of_urn, at, outcome FROM json_each(?) JOIN runs ON env = '' AND urn = (
                    SELECT urn FROM runs WHERE of_urn = value AND env = ''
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
        return (_decode(body) for (body,) in in_pages(self._db, query, (of, env)))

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
