"""When each table was written, measured or retired."""

import sqlite3
from collections.abc import Iterator

import msgspec

from lineferry import clock
from lineferry.model import TableEvent, Update
from lineferry.store.destinations import LOCAL_SINCE

_decode = msgspec.json.Decoder(TableEvent).decode


class TableEvents:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, event: TableEvent, scope: int, version: int) -> bool:
        """Return whether it is new or differs from what was recorded."""
        run = event.run if isinstance(event, Update) else ""
        identity = (event.urn, type(event).__name__, event.at, run, scope)
        written = self._db.execute(
            """INSERT INTO table_events VALUES (?,?,?,?,?,?,?,?)
               ON CONFLICT (urn, kind, at, run, scope) DO UPDATE
               SET version = excluded.version, body = excluded.body WHERE body != excluded.body""",
            (*identity, version, clock.now(), msgspec.json.encode(event)),
        )
        return written.rowcount > 0

    def local_since(self, scope: int, version: int) -> Iterator[TableEvent]:
        query = f"SELECT body FROM table_events WHERE {LOCAL_SINCE} ORDER BY version, at"
        return (_decode(body) for (body,) in self._db.execute(query, (scope, version)))
