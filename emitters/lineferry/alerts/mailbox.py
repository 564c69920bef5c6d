"""What each channel has been told, and the messages that it has yet to accept.

A message is queued in the transaction that notes it as told, and stays until its channel accepts
it, a person drops it, or the retention period ends.
"""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from lineferry import clock
from lineferry.alerts import wording
from lineferry.alerts.message import CheckChange, Message, State
from lineferry.store import Store
from lineferry.store.packing import pack, unpack
from lineferry.summary import Notice


class Told(NamedTuple):
    state: State
    since: int


class ChannelBacklog(msgspec.Struct, frozen=True):
    """What one channel has not accepted."""

    id: int
    name: str
    waiting: int
    waiting_since: int | None
    problem: str | None
    rejected: list[str]
    """The reason for each."""


class Mailbox:
    """One channel's part of the store. Whatever writes belongs in a transaction."""

    def __init__(self, store: Store, channel: int) -> None:
        self.channel = channel
        self._db = store.db

    @classmethod
    def find(cls, store: Store, key: str) -> "Mailbox | None":
        row = store.db.execute("SELECT id FROM channels WHERE key = ?", [key]).fetchone()
        return cls(store, row[0]) if row else None

    @classmethod
    def open(cls, store: Store, key: str, name: str, last_result: int) -> "Mailbox":
        """A new channel starts after `last_result`."""
        now = clock.now()
        if not (mailbox := cls.find(store, key)):
            query = "INSERT INTO channels (key, name, seen_at, last_result) VALUES (?,?,?,?)"
            return cls(store, store.db.execute(query, (key, name, now, last_result)).lastrowid or 0)
        # Once a day is enough for the retention, and spares an idle flush a write to the disk.
        store.db.execute(
            "UPDATE channels SET name = ?, seen_at = ? WHERE id = ? AND (name != ? OR seen_at < ?)",
            (name, now, mailbox.channel, name, now - clock.DAY),
        )
        return mailbox

    def told(self) -> dict[str, Told]:
        query = "SELECT check_urn, state, since FROM alerted WHERE channel = ?"
        return {urn: Told(*told) for urn, *told in self._db.execute(query, [self.channel])}

    def tell(self, check: str, told: Told) -> None:
        row = (self.channel, check, *told)
        self._db.execute("INSERT OR REPLACE INTO alerted VALUES (?,?,?,?)", row)

    def forget(self, check: str) -> None:
        query = "DELETE FROM alerted WHERE channel = ? AND check_urn = ?"
        self._db.execute(query, (self.channel, check))

    def advance(self, last_result: int) -> int:
        """Note how far a log has followed the results, and return how far it had."""
        query = "SELECT last_result FROM channels WHERE id = ?"
        earlier: int = self._db.execute(query, [self.channel]).fetchone()[0]
        if last_result > earlier:
            update = "UPDATE channels SET last_result = ? WHERE id = ?"
            self._db.execute(update, (last_result, self.channel))
        return earlier

    def add(self, message: Message) -> None:
        row = (self.channel, message.at, pack(msgspec.json.encode(message)))
        self._db.execute("INSERT INTO messages (channel, queued_at, body) VALUES (?,?,?)", row)

    def count_waiting(self) -> int:
        query = "SELECT count(*) FROM messages WHERE channel = ? AND rejection IS NULL"
        return int(self._db.execute(query, [self.channel]).fetchone()[0])

    def oldest(self) -> tuple[int, Message] | None:
        row = self._db.execute(
            """SELECT id, body FROM messages WHERE channel = ? AND rejection IS NULL
               ORDER BY id LIMIT 1""",
            [self.channel],
        ).fetchone()
        return (row[0], msgspec.json.decode(unpack(row[1]), type=Message)) if row else None

    def acknowledge(self, message: int) -> None:
        self._db.execute("DELETE FROM messages WHERE id = ?", [message])
        self.note_problem(None)

    def reject(self, message: int, reason: str) -> None:
        self._db.execute("UPDATE messages SET rejection = ? WHERE id = ?", (reason, message))

    def cut_overtaken(self, by: Message, its_number: int) -> int:
        """Take its checks out of earlier rejected messages, which a retry would send after it."""
        newer, cut = {change.urn for table in by.tables for change in table.checks}, 0

        def stands(change: CheckChange) -> bool:
            return change.urn not in newer

        query = "SELECT id, body FROM messages WHERE channel = ? AND rejection NOTNULL AND id < ?"
        for number, body in self._db.execute(query, (self.channel, its_number)).fetchall():
            message = msgspec.json.decode(unpack(body), type=Message)
            kept = [replace(e, checks=tuple(filter(stands, e.checks))) for e in message.tables]
            cut += sum(len(e.checks) for e in message.tables) - sum(len(e.checks) for e in kept)
            if tables := tuple(each for each in kept if each.checks):
                rest = replace(message, title=wording.title(tables), tables=tables)
                row = (pack(msgspec.json.encode(rest)), number)
                self._db.execute("UPDATE messages SET body = ? WHERE id = ?", row)
            else:
                self._db.execute("DELETE FROM messages WHERE id = ?", [number])
        return cut

    def note_problem(self, problem: str | None) -> None:
        self._db.execute("UPDATE channels SET problem = ? WHERE id = ?", (problem, self.channel))


def backlogs(store: Store) -> Iterator[ChannelBacklog]:
    for number, name, problem, waiting, since in store.db.execute(
        """SELECT channel, name, problem, sum(rejection IS NULL),
                  min(CASE WHEN rejection IS NULL THEN queued_at END)
           FROM messages JOIN channels ON channels.id = channel GROUP BY channel"""
    ).fetchall():
        query = "SELECT rejection FROM messages WHERE channel = ? AND rejection IS NOT NULL"
        rejected = [reason for (reason,) in store.db.execute(query, [number])]
        yield ChannelBacklog(number, name, waiting, since, problem if waiting else None, rejected)


def retry_rejected(store: Store) -> int:
    return store.db.execute("UPDATE messages SET rejection = NULL WHERE rejection NOTNULL").rowcount


def drop(store: Store, channel: int | None) -> int:
    """Give up on all of one channel's messages or, with none, on every rejected message."""
    if channel is None:
        return store.db.execute("DELETE FROM messages WHERE rejection NOTNULL").rowcount
    return store.db.execute("DELETE FROM messages WHERE channel = ?", [channel]).rowcount


def expire(store: Store, days: float) -> list[Notice]:
    """Delete old messages, and the memory of channels that left the settings as long ago."""
    db, cutoff = store.db, clock.now() - days * clock.DAY
    lost = db.execute(
        """SELECT name, count(*) FROM messages JOIN channels ON channels.id = channel
           WHERE queued_at < ? GROUP BY channel""",
        [cutoff],
    ).fetchall()
    db.execute("DELETE FROM messages WHERE queued_at < ?", [cutoff])
    query = "SELECT id FROM channels WHERE seen_at < ? AND id NOT IN (SELECT channel FROM messages)"
    for (channel,) in db.execute(query, [cutoff - clock.DAY]).fetchall():
        db.execute("DELETE FROM alerted WHERE channel = ?", [channel])
        db.execute("DELETE FROM channels WHERE id = ?", [channel])
    reason = f"alerts deleted after waiting {days:g} days"
    return [Notice("warning", name, f"{reason}: {count:,}") for name, count in lost]
