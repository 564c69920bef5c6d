"""The failures of which a channel is to hear later, if they last."""

import sqlite3
from collections.abc import Mapping
from typing import NamedTuple


class Reminder(NamedTuple):
    cause: str | None = None
    """The table upstream that must be mended first. Without one, the reminder is due."""
    since: int = 0
    """When the cause began to fail."""


class Reminders:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def of(self, channel: int) -> dict[str, Reminder]:
        """By the key that the failure has among what the channel was told."""
        query = "SELECT failure, cause, since FROM reminders WHERE channel = ?"
        rows = self._db.execute(query, [channel])
        return {failure: Reminder(cause, since) for failure, cause, since in rows}

    def replace(self, channel: int, reminders: Mapping[str, Reminder]) -> None:
        self._db.execute(
            "DELETE FROM reminders WHERE channel = ? OR channel NOT IN (SELECT id FROM channels)",
            [channel],
        )
        rows = [(channel, failure, *reminder) for failure, reminder in reminders.items()]
        self._db.executemany("INSERT INTO reminders VALUES (?,?,?,?)", rows)
