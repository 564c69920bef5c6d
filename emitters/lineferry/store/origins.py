"""The inputs of each origin's last run, by which an unchanged run is recognised."""

from collections.abc import Iterable

import msgspec

from lineferry.store.engines import SqlConnection
from lineferry.summary import Summary


class Origins:
    def __init__(self, db: SqlConnection) -> None:
        self._db = db

    def last_run_with(self, fingerprint: str) -> tuple[str, Summary] | None:
        """The origin whose last run had these very inputs, and that run's summary."""
        query = "SELECT name, summary FROM origins WHERE fingerprint = ?"
        row = self._db.execute(query, [fingerprint]).fetchone()
        return (row[0], msgspec.json.decode(row[1], type=Summary)) if row else None

    def fingerprint_of(self, origin: str) -> str | None:
        query = "SELECT fingerprint FROM origins WHERE name = ?"
        row = self._db.execute(query, [origin]).fetchone()
        return row[0] if row else None

    def note_run(self, origin: str, fingerprint: str, summary: Summary) -> None:
        self._db.execute(
            """INSERT INTO origins VALUES (?,?,?) ON CONFLICT (name) DO UPDATE
               SET fingerprint = excluded.fingerprint, summary = excluded.summary""",
            (origin, fingerprint, msgspec.json.encode(summary)),
        )

    def forget_runs(self, origins: Iterable[str]) -> None:
        self._db.executemany("DELETE FROM origins WHERE name = ?", [[name] for name in origins])
