"""When each table was written, measured or retired."""

from collections.abc import Iterator
from contextlib import AbstractContextManager
from operator import itemgetter

import msgspec

from lineferry import clock
from lineferry.model import TableEvent, Update
from lineferry.store.batches import Batch
from lineferry.store.destinations import LOCAL_SINCE
from lineferry.store.engines import SqlConnection

_decode = msgspec.json.Decoder(TableEvent).decode


class TableEvents:
    def __init__(self, db: SqlConnection) -> None:
        self._db = db
        self._batch = Batch(
            db,
            """INSERT INTO table_events VALUES {rows}
               ON CONFLICT (urn, kind, at, run, scope) DO UPDATE
               SET version = excluded.version, body = excluded.body
               WHERE table_events.body != excluded.body""",
            itemgetter(0, 1, 2, 3, 4),
        )

    def in_batches(self) -> AbstractContextManager[None]:
        return self._batch.held()

    def add(self, event: TableEvent, scope: int, version: int) -> None:
        run = event.run if isinstance(event, Update) else ""
        identity = (event.urn, type(event).__name__, event.at, run, scope)
        self._batch.add([(*identity, version, clock.now(), msgspec.json.encode(event))])

    def local_since(self, scope: int, version: int) -> Iterator[TableEvent]:
        self._batch.flush()
        query = f"SELECT body FROM table_events WHERE {LOCAL_SINCE} ORDER BY version, at"
        return (_decode(body) for (body,) in self._db.execute(query, (scope, version)))
