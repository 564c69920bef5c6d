"""What each alert channel has been told, and the messages that it has yet to accept.

A message is queued in the transaction that notes it as told, and stays until its channel accepts
it, a person drops it, or the retention period ends.
"""

import msgspec

from lineferry import clock
from lineferry.store import counters
from lineferry.store.engines import SqlConnection
from lineferry.store.packing import pack, unpack


class ChannelBacklog(msgspec.Struct, frozen=True):
    """What one channel has not accepted."""

    id: int
    name: str
    waiting: int
    waiting_since: int | None
    problem: str | None
    rejected: list[str]
    """The reason for each."""


class ChannelQueue:
    """One channel's part of the store. Whatever writes belongs in a transaction."""

    def __init__(self, db: SqlConnection, channel: int) -> None:
        self.channel = channel
        self._db = db

    def told(self) -> dict[str, tuple[str, int]]:
        """For each check that it believes to be in trouble, the state and since when."""
        query = "SELECT check_urn, state, since FROM alerted WHERE channel = ?"
        rows = self._db.execute(query, [self.channel])
        return {urn: (state, since) for urn, state, since in rows}

    def tell(self, check: str, state: str, since: int) -> None:
        row = (self.channel, check, state, since)
        self._db.execute(
            """INSERT INTO alerted VALUES (?,?,?,?) ON CONFLICT (channel, check_urn) DO UPDATE
               SET state = excluded.state, since = excluded.since""",
            row,
        )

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

    def add(self, at: int, json: bytes) -> None:
        row = (self.channel, at, pack(json))
        self._db.execute("INSERT INTO messages (channel, queued_at, body) VALUES (?,?,?)", row)

    def count_waiting(self) -> int:
        query = "SELECT count(*) FROM messages WHERE channel = ? AND rejection IS NULL"
        return int(self._db.execute(query, [self.channel]).fetchone()[0])

    def oldest(self) -> tuple[int, bytes] | None:
        """The id and JSON of the message to send next."""
        row = self._db.execute(
            """SELECT id, body FROM messages WHERE channel = ? AND rejection IS NULL
               ORDER BY id LIMIT 1""",
            [self.channel],
        ).fetchone()
        return (row[0], unpack(row[1])) if row else None

    def note_in_flight(self, message: int | None) -> None:
        """Say which message is being sent now, if any. This needs no transaction."""
        counters.write(self._db, {f"in flight {self.channel}": message or 0})

    def is_in_flight(self) -> bool:
        """Whether a sender has begun with the next message, and has not said how that ended."""
        oldest = self.oldest()
        return bool(oldest and oldest[0] == counters.read(self._db, f"in flight {self.channel}"))

    def rejected_before(self, message: int) -> list[tuple[int, bytes]]:
        query = "SELECT id, body FROM messages WHERE channel = ? AND rejection NOTNULL AND id < ?"
        rows = self._db.execute(f"{query} ORDER BY id", (self.channel, message))
        return [(number, unpack(body)) for number, body in rows]

    def rewrite(self, message: int, json: bytes) -> None:
        self._db.execute("UPDATE messages SET body = ? WHERE id = ?", (pack(json), message))

    def delete(self, message: int) -> None:
        self._db.execute("DELETE FROM messages WHERE id = ?", [message])

    def reject(self, message: int, reason: str) -> None:
        self._db.execute("UPDATE messages SET rejection = ? WHERE id = ?", (reason, message))

    def note_problem(self, problem: str | None) -> None:
        self._db.execute("UPDATE channels SET problem = ? WHERE id = ?", (problem, self.channel))


class Channels:
    def __init__(self, db: SqlConnection) -> None:
        self._db = db

    def find(self, key: str) -> ChannelQueue | None:
        row = self._db.execute("SELECT id FROM channels WHERE key = ?", [key]).fetchone()
        return ChannelQueue(self._db, row[0]) if row else None

    def open(self, key: str, name: str, last_result: int) -> ChannelQueue:
        """The channel's queue. A new one starts after `last_result`."""
        now = clock.now()
        if not (queue := self.find(key)):
            query = "INSERT INTO channels (key, name, seen_at, last_result) VALUES (?,?,?,?)"
            self._db.execute(query, (key, name, now, last_result))
            return self.open(key, name, last_result)
        # Once a day is enough for the retention, and spares an idle flush a write to the disk.
        self._db.execute(
            "UPDATE channels SET name = ?, seen_at = ? WHERE id = ? AND (name != ? OR seen_at < ?)",
            (name, now, queue.channel, name, now - clock.DAY),
        )
        return queue

    def backlogs(self) -> list[ChannelBacklog]:
        found = []
        for number, name, problem, waiting, since in self._db.execute(
            """SELECT channel, name, problem, count(*) - count(rejection),
                      min(CASE WHEN rejection IS NULL THEN queued_at END)
               FROM messages JOIN channels ON channels.id = channel
               GROUP BY channel, name, problem ORDER BY channel"""
        ).fetchall():
            query = (
                "SELECT rejection FROM messages WHERE channel = ? AND rejection NOTNULL ORDER BY id"
            )
            rejected = [reason for (reason,) in self._db.execute(query, [number])]
            cause = problem if waiting else None
            found.append(ChannelBacklog(number, name, waiting, since, cause, rejected))
        return found

    def retry_rejected(self) -> None:
        self._db.execute("UPDATE messages SET rejection = NULL WHERE rejection NOTNULL")

    def drop(self, channel: int | None) -> int:
        """Give up on all of one channel's messages or, with none, on every rejected message."""
        chosen = "rejection NOTNULL" if channel is None else f"channel = {channel:d}"
        (number,) = self._db.execute(f"SELECT count(*) FROM messages WHERE {chosen}").fetchone()
        self._db.execute(f"DELETE FROM messages WHERE {chosen}")
        return int(number)

    def expire(self, days: float) -> list[tuple[str, int]]:
        """Delete old messages, and forget the channels that left the settings as long ago.

        Return the name of each channel that lost messages, and their number.
        """
        db, cutoff = self._db, clock.now() - days * clock.DAY
        lost = db.execute(
            """SELECT name, count(*) FROM messages JOIN channels ON channels.id = channel
               WHERE queued_at < ? GROUP BY channel, name ORDER BY channel""",
            [cutoff],
        ).fetchall()
        db.execute("DELETE FROM messages WHERE queued_at < ?", [cutoff])
        idle = (
            "SELECT id FROM channels WHERE seen_at < ? AND id NOT IN (SELECT channel FROM messages)"
        )
        for (channel,) in db.execute(idle, [cutoff - clock.DAY]).fetchall():
            db.execute("DELETE FROM alerted WHERE channel = ?", [channel])
            db.execute("DELETE FROM channels WHERE id = ?", [channel])
        return lost
