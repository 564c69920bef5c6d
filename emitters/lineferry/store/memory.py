"""The typed records that sources keep between runs."""

from typing import TypeVar

import msgspec

from lineferry import clock
from lineferry.model import MemoryRecord
from lineferry.store.batches import Batch, Lookups
from lineferry.store.engines import SqlConnection
from lineferry.store.packing import pack, unpack

R = TypeVar("R", bound=MemoryRecord)


class StoredMemory:
    """Holds what is remembered until `save`, which belongs in the facts' transaction."""

    def __init__(self, db: SqlConnection) -> None:
        self._db = db
        self._unsaved: dict[tuple[str, str], tuple[bytes, bool]] = {}
        self._saved: dict[str, Lookups] = {}

    def recall(self, kind: type[R], key: str) -> R | None:
        name = kind.stored_as
        if name not in self._saved:
            query = "SELECT key, value FROM memory WHERE kind = ?"
            self._saved[name] = Lookups(self._db, query, "key", [name])
        unsaved = self._unsaved.get((name, key))
        value = unsaved[0] if unsaved else self._saved[name].get(key)
        return msgspec.json.decode(unpack(value), type=kind) if value else None

    def recall_all(self, kind: type[R]) -> dict[str, R]:
        """The saved records, by key."""
        query = "SELECT key, value FROM memory WHERE kind = ? ORDER BY key"
        rows = self._db.execute(query, [kind.stored_as])
        return {key: msgspec.json.decode(unpack(value), type=kind) for key, value in rows}

    def forget_all(self, kind: type[MemoryRecord]) -> None:
        """Delete the saved records at once. This belongs in a transaction."""
        self._db.execute("DELETE FROM memory WHERE kind = ?", [kind.stored_as])
        self.read_anew()

    def read_anew(self) -> None:
        """Forget what was read ahead, which another process may have changed."""
        self._saved.clear()

    def remember(self, key: str, record: MemoryRecord) -> None:
        self._unsaved[record.stored_as, key] = (pack(msgspec.json.encode(record)), record.lasting)

    def save(self) -> None:
        now = clock.now()
        batch = Batch(
            self._db,
            """INSERT INTO memory VALUES {rows} ON CONFLICT (kind, key) DO UPDATE
               SET recorded_at = excluded.recorded_at, value = excluded.value
               WHERE memory.value != excluded.value OR excluded.recorded_at IS NOT NULL""",
        )
        records = self._unsaved.items()
        batch.add((*place, None if lasting else now, value) for place, (value, lasting) in records)
        self._unsaved.clear()
        self.read_anew()
