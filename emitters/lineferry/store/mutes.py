"""What people have asked not to be alerted about, and until when."""

from collections.abc import Iterable
from typing import Literal

import msgspec

from lineferry.store.engines import SqlConnection

MuteKind = Literal["table", "task", "dag", "check"]


class Mute(msgspec.Struct, frozen=True, kw_only=True):
    urn: str
    kind: MuteKind
    name: str
    table: str | None = None
    """For a check, the URN of its table."""
    reason: str
    at: int
    until: int


_decode = msgspec.json.Decoder(Mute).decode


class Mutes:
    """A mute that has ended stays until the alerts have caught up, or the retention period ends."""

    def __init__(self, db: SqlConnection) -> None:
        self._db = db

    def save(self, mutes: Iterable[Mute]) -> None:
        self._db.executemany(
            """INSERT INTO mutes VALUES (?,?,?)
               ON CONFLICT (urn) DO UPDATE SET ends_at = excluded.ends_at, body = excluded.body""",
            [(each.urn, each.until, msgspec.json.encode(each)) for each in mutes],
        )

    def all(self) -> list[Mute]:
        rows = self._db.execute("SELECT body FROM mutes ORDER BY ends_at, urn")
        return [_decode(body) for (body,) in rows]

    def in_force(self, now: int) -> list[Mute]:
        return [each for each in self.all() if each.until > now]

    def expire(self, cutoff: int) -> None:
        """Delete those that had ended by then."""
        self._db.execute("DELETE FROM mutes WHERE ends_at <= ?", [cutoff])
