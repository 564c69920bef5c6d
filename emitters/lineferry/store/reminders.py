"""The failures of which a channel is to hear later, if they last."""

from collections.abc import Mapping
from typing import NamedTuple

from lineferry.store.batches import Batch
from lineferry.store.engines import SqlConnection


class Reminder(NamedTuple):
    cause: str | None = None
    """The table upstream that must be mended first. Without one, the reminder is due."""
    since: int = 0
    """When the cause began to fail."""


class Reminders:
    def __init__(self, db: SqlConnection) -> None:
        self._db = db

    def of(self, channel: int) -> dict[str, Reminder]:
        """By the key that the failure has among what the channel was told."""
        query = "SELECT failure, cause, since FROM reminders WHERE channel = ?"
        rows = self._db.execute(query, [channel])
        return {failure: Reminder(cause, since) for failure, cause, since in rows}

    def told_with_prefix(self, prefix: str) -> set[str]:
        """The keys that start with it, among all that any channel was told."""
        query = "SELECT check_urn FROM alerted WHERE check_urn LIKE ?"
        return {key for (key,) in self._db.execute(query, [f"{prefix}%"])}

    def replace(self, channel: int, reminders: Mapping[str, Reminder]) -> None:
        self._db.execute(
            "DELETE FROM reminders WHERE channel = ? OR channel NOT IN (SELECT id FROM channels)",
            [channel],
        )
        rows = [(channel, failure, *reminder) for failure, reminder in reminders.items()]
        Batch(self._db, "INSERT INTO reminders VALUES {rows}").add(rows)
