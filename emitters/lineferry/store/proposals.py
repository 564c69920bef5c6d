"""The latest value of every aspect that one destination should hold. Writing one queues it."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from operator import itemgetter
from typing import NamedTuple

import msgspec

from lineferry import clock
from lineferry.store.batches import Batch
from lineferry.store.engines import SqlConnection
from lineferry.store.lists import AMONG_NUMBERS, listed
from lineferry.store.modes import Mode
from lineferry.store.packing import pack, unpack

# Setting `mode` fires the trigger that queues a proposal.
_PROPOSE = """
    INSERT INTO proposals (destination, feed, urn, aspect, key, mode, subject, recorded_at, value)
    VALUES {rows}
    ON CONFLICT (destination, urn, aspect, key) DO UPDATE
    SET mode = excluded.mode, feed = excluded.feed, value = excluded.value,
        recorded_at = CASE WHEN excluded.recorded_at IS NOT NULL
                      THEN coalesce(proposals.recorded_at, excluded.recorded_at) END
"""
_IF_CHANGED = "WHERE proposals.value != excluded.value OR proposals.mode != excluded.mode"
_FEW_SUBJECTS = 8
_PLACE = "destination = ? AND urn = ? AND aspect = ?"

NewProposal = tuple[str, str, str, int, int | None, int | None, bytes]
"""The URN, aspect, key and mode; the subject whose items these are in a shared aspect; the time
from which it expires; and the JSON."""


class SharedItems(NamedTuple):
    """What one statement has put into one aspect that others write too."""

    urn: str
    aspect: str
    key: str
    json: bytes


class Proposals:
    """Reads what was proposed to one destination."""

    def __init__(self, db: SqlConnection, destination: int | None) -> None:
        self._db = db
        self._destination = destination

    def value(self, urn: str, aspect: str) -> bytes | None:
        query = f"SELECT value FROM proposals WHERE {_PLACE}"
        row = self._db.execute(query, (self._destination, urn, aspect)).fetchone()
        return unpack(row[0]) if row else None

    def has_any_for(self, urn: str) -> bool:
        query = "SELECT 1 FROM proposals WHERE destination = ? AND urn = ?"
        return self._db.execute(query, (self._destination, urn)).fetchone() is not None

    def has_items_of(self, subject: int) -> bool:
        query = "SELECT 1 FROM proposals WHERE subject = ? AND +destination = ?"
        return self._db.execute(query, (subject, self._destination)).fetchone() is not None

    def urns(self) -> list[str]:
        query = "SELECT DISTINCT urn FROM proposals WHERE destination = ?"
        return [urn for (urn,) in self._db.execute(query, [self._destination])]

    def removed_tables(self) -> set[str]:
        query = f"SELECT urn FROM proposals WHERE mode = {Mode.REMOVE:d} AND +destination = ?"
        return {urn for (urn,) in self._db.execute(query, [self._destination])}


class Feed:
    """Writes one origin's proposals to one destination. It belongs in a transaction."""

    def __init__(
        self, db: SqlConnection, destination: int, origin: str, *, resend: bool = False
    ) -> None:
        """With `resend`, a proposal is queued even if it has not changed."""
        self._db = db
        insert = _PROPOSE if resend else _PROPOSE + _IF_CHANGED
        self._usual = Batch(db, insert, itemgetter(2, 3, 4))
        self._apart = Batch(db, insert, itemgetter(2, 3, 4), before_writing=self._usual.flush)
        self._expected: set[int] = set()
        self._fetched: dict[int, list[SharedItems]] = {}
        self._asked = 0
        self.destination = destination
        db.execute(
            """INSERT INTO feeds (destination, origin, refreshed_at) VALUES (?,?,?)
               ON CONFLICT DO NOTHING""",
            (destination, origin, clock.now()),
        )
        query = "SELECT id FROM feeds WHERE destination = ? AND origin = ?"
        self.id = int(db.execute(query, (destination, origin)).fetchone()[0])

    @contextmanager
    def in_batches(self) -> Iterator[None]:
        with self._usual.held(), self._apart.held():
            yield

    def propose(self, proposals: Sequence[NewProposal], *, apart: bool = False) -> None:
        """Those that are set `apart` are queued beside each other, after the others so far."""
        destination, feed = self.destination, self.id
        rows = [
            (destination, feed, urn, aspect, key, mode, subject, expires_from, pack(json))
            for urn, aspect, key, mode, subject, expires_from, json in proposals
        ]
        (self._apart if apart else self._usual).add(rows)

    def expect(self, subjects: Iterable[int]) -> None:
        """The shared items of these may be asked for next. If many are, all are read at once."""
        self._expected, self._asked = set(subjects), 0
        self._fetched = {}

    def shared_items_of(self, subject: int) -> list[SharedItems]:
        if subject not in self._fetched:
            self._asked += 1
            wanted = {subject, *(self._expected if self._asked == _FEW_SUBJECTS else ())}
            self._expected -= wanted
            self._fetch(wanted)
        return self._fetched.pop(subject)

    def take_back(self, items: SharedItems, paths: set[str]) -> None:
        """Have the proposal that has replaced `items` also remove these paths."""
        self._apart.flush()
        proposal, pending = self._db.execute(
            """SELECT id, removals FROM proposals JOIN outbox ON proposal = id
               WHERE proposals.destination = ? AND urn = ? AND aspect = ? AND key = ?""",
            (self.destination, items.urn, items.aspect, items.key),
        ).fetchone()
        removals = sorted(paths.union(msgspec.json.decode(pending or b"[]")))
        query = "UPDATE outbox SET removals = ? WHERE proposal = ?"
        self._db.execute(query, (msgspec.json.encode(removals), proposal))

    def _fetch(self, subjects: Collection[int]) -> None:
        self._apart.flush()
        self._fetched |= {subject: [] for subject in subjects}
        for subject, urn, aspect, key, value in self._db.execute(
            f"""SELECT subject, urn, aspect, key, value FROM proposals INDEXED BY claims_by_subject
                WHERE subject {AMONG_NUMBERS} AND subject IS NOT NULL AND +destination = ?""",
            (listed(subjects), self.destination),
        ):
            self._fetched[subject].append(SharedItems(urn, aspect, key, unpack(value)))
