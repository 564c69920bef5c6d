"""The changes to tables, tasks and dashboards that were noticed between two statements."""

from collections.abc import Collection, Iterable
from typing import Literal

import msgspec

from lineferry import clock
from lineferry.store.batches import Batch
from lineferry.store.engines import SqlConnection
from lineferry.store.lists import AMONG, listed
from lineferry.store.packing import pack, unpack

ChangeKind = Literal[
    "sql_changed",
    "column_removed",
    "column_retyped",
    "column_added",
    "edge_removed",
    "edge_added",
    "check_added",
    "check_removed",
    "owner_added",
    "owner_removed",
]
"""In the order in which they are likely to explain a failure."""


class KeptChange(msgspec.Struct, frozen=True, kw_only=True):
    at: int
    """The time of the first report that showed it."""
    urn: str
    """The table, task or dashboard that changed."""
    change: ChangeKind
    name: str = ""
    """The column, check or owner; for an edge, what lies at its upstream end."""
    other: str | None = None
    """The URN of what `name` names, if it has one."""
    before: str | None = None
    """The column's type until then."""
    after: str | None = None
    diff: str | None = None
    """A unified diff of the SQL."""

    @property
    def item(self) -> str:
        return self.other or self.name.lower()


_decode = msgspec.json.Decoder(KeptChange).decode


class KeptChanges:
    def __init__(self, db: SqlConnection) -> None:
        self._db = db

    def add(self, changes: Iterable[KeptChange]) -> None:
        batch = Batch(
            self._db,
            """INSERT INTO changes VALUES {rows}
               ON CONFLICT (urn, at, kind, item) DO UPDATE SET body = excluded.body""",
        )
        now, distinct = clock.now(), {_key(each): each for each in changes}
        batch.add([(*key, now, pack(msgspec.json.encode(e))) for key, e in distinct.items()])

    def delete(self, changes: Iterable[KeptChange]) -> None:
        query = "DELETE FROM changes WHERE urn = ? AND at = ? AND kind = ? AND item = ?"
        self._db.executemany(query, list(map(_key, changes)))

    def of(self, urns: Collection[str], since: int, until: int = 2**62) -> list[KeptChange]:
        """The oldest first."""
        rows = self._db.execute(
            f"""SELECT body FROM changes WHERE urn {AMONG} AND at >= ? AND at <= ?
                ORDER BY at, urn, kind, item""",
            (listed(urns), since, until),
        )
        return [_decode(unpack(body)) for (body,) in rows]

    def any_between(self, since: int, until: int) -> bool:
        query = "SELECT 1 FROM changes WHERE at >= ? AND at <= ? LIMIT 1"
        return self._db.execute(query, (since, until)).fetchone() is not None

    def has_reported_twice(self, scope: int, before: int) -> bool:
        """Whether a check of the scope had two results by then."""
        row = self._db.execute(
            """SELECT 1 FROM subjects JOIN results ON check_urn = subjects.name
               WHERE subjects.scope = ? AND results.at < ?
               GROUP BY check_urn HAVING count(*) > 1 LIMIT 1""",
            (scope, before),
        ).fetchone()
        return row is not None

    def expire(self, cutoff: int) -> None:
        self._db.execute("DELETE FROM changes WHERE recorded_at < ?", [cutoff])


def _key(change: KeptChange) -> tuple[str, int, str, str]:
    # PostgreSQL's text cannot hold NUL.
    return change.urn, change.at, change.change, change.item.replace("\0", "\ufffd")
