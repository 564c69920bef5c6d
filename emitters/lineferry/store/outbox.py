"""The proposals that one destination has yet to accept.

A proposal is queued in the transaction that records its facts, and stays until the destination
accepts the very revision that is queued. It carries no value of its own: the sender reads the
latest one, so an old aspect can never follow a newer one.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, Literal

import msgspec

from lineferry import clock
from lineferry.store import counters
from lineferry.store.batches import select_for
from lineferry.store.database import Store
from lineferry.store.lists import AMONG_NUMBERS, listed
from lineferry.store.modes import Mode
from lineferry.store.packing import unpack, unpacked_size
from lineferry.summary import Rejection

State = Literal["waiting", "rejected", "dropped"]

HELD_FOR_DEFINITION = "held back, because the check's definition was rejected"
LAST_DELIVERY = "last delivery"

_MODES = list(Mode)
_COLUMNS = "id, urn, aspect, mode, value"
_QUEUED = "outbox JOIN proposals ON id = proposal WHERE outbox.destination = :destination"
_REJECTED_DEFINITIONS = (
    f"SELECT urn FROM {_QUEUED} AND state = 'rejected' AND aspect = 'assertionInfo'"
)


class Proposal(msgspec.Struct, array_like=True, gc=False):
    id: int
    urn: str
    aspect: str
    mode: Mode
    value: bytes
    """Its JSON, which may still be packed."""
    revision: int = 0
    timeouts: int = 0
    removals: frozenset[str] = frozenset()

    @property
    def json(self) -> bytes:
        self.value = unpack(self.value)
        return self.value

    def operations(self) -> list[dict[str, Any]]:
        return msgspec.json.decode(self.json, type=list[dict[str, Any]])


class Outbox:
    def __init__(self, store: Store, destination: int) -> None:
        self.destination = destination
        self._store = store
        self._db = store.db
        self._here = {"destination": destination}

    def count(self, state: State, *, up_to: int | None = None) -> int:
        row = self._db.execute(
            """SELECT count(*) FROM outbox
               WHERE destination = ? AND state = ? AND proposal <= coalesce(?, proposal)""",
            (self.destination, state, up_to),
        ).fetchone()
        return int(row[0])

    def count_delivered(self) -> int:
        row = self._db.execute(
            """SELECT count(*) FROM proposals
               WHERE destination = ? AND NOT EXISTS (SELECT 1 FROM outbox WHERE proposal = id)""",
            [self.destination],
        ).fetchone()
        return int(row[0])

    def last_waiting(self) -> int:
        query = "SELECT max(proposal) FROM outbox WHERE destination = ? AND state = 'waiting'"
        return self._db.execute(query, [self.destination]).fetchone()[0] or 0

    def waiting(self, *, up_to: int, limit: int, max_bytes: int, after: int = 0) -> list[Proposal]:
        """The next batch, which holds at least one proposal unless none waits."""
        rows = self._db.execute(
            f"""SELECT {_COLUMNS}, revision, timeouts, removals FROM {_QUEUED}
                AND state = 'waiting' AND proposal > :after AND proposal <= :up_to
                ORDER BY proposal LIMIT :limit""",
            {**self._here, "after": after, "up_to": up_to, "limit": limit},
        ).fetchall()
        return _as_batch(rows, max_bytes)

    def entities_waiting(self, *, up_to: int, limit: int) -> dict[int, str]:
        """The URNs of the first proposals that wait, by id."""
        rows = self._db.execute(
            f"""SELECT id, urn FROM {_QUEUED} AND state = 'waiting' AND proposal <= :up_to
                ORDER BY proposal LIMIT :limit""",
            {**self._here, "up_to": up_to, "limit": limit},
        )
        return dict(rows)

    def begins_with(self, batch: Sequence[Proposal], *, after: int) -> bool:
        """Whether this batch, as it was read, is still the first that waits past that id."""
        row = self._db.execute(
            """SELECT count(*), sum(proposal), sum(revision) FROM outbox
               WHERE destination = ? AND state = 'waiting' AND proposal > ? AND proposal <= ?""",
            (self.destination, after, batch[-1].id),
        ).fetchone()
        ids, revisions = [each.id for each in batch], [each.revision for each in batch]
        return tuple(row) == (len(batch), sum(ids), sum(revisions))

    def queued_after(self, moment: int, *, limit: int, max_bytes: int) -> list[Proposal]:
        """A batch of what was queued after `moment`, and of what waits ahead for its entities."""
        rows = self._db.execute(
            f"""SELECT {_COLUMNS}, revision, timeouts, removals
                FROM proposals CROSS JOIN outbox ON id = proposal
                WHERE proposals.destination = :destination AND state = 'waiting' AND urn IN (
                    SELECT urn FROM {_QUEUED} AND state = 'waiting' AND changed_at > :moment
                    ORDER BY proposal LIMIT :limit)
                ORDER BY proposal LIMIT :limit""",
            {**self._here, "moment": moment, "limit": limit},
        ).fetchall()
        return _as_batch(rows, max_bytes)

    def count_queued_between(self, start: int, end: int) -> int:
        row = self._db.execute(
            """SELECT count(*) FROM outbox
               WHERE destination = ? AND state = 'waiting' AND changed_at BETWEEN ? AND ?""",
            (self.destination, start, end),
        ).fetchone()
        return int(row[0])

    def delivered(self, *, page_size: int) -> Iterator[list[Proposal]]:
        """All that the destination has accepted and the store still holds."""
        after = 0
        while rows := self._db.execute(
            f"""SELECT {_COLUMNS} FROM proposals WHERE +destination = ? AND id > ?
                AND NOT EXISTS (SELECT 1 FROM outbox WHERE proposal = id) ORDER BY id LIMIT ?""",
            (self.destination, after, page_size),
        ).fetchall():
            yield [_stored(row) for row in rows]
            after = rows[-1][0]

    def harmless(self, limit: int) -> list[Proposal]:
        """Keys and the like, which may be sent at any time; first those known to be accepted."""
        rows = self._db.execute(
            f"""SELECT {_COLUMNS} FROM proposals LEFT JOIN outbox ON proposal = id
                WHERE proposals.destination = ? AND mode = ?
                  AND coalesce(state, 'waiting') = 'waiting'
                  AND aspect IN ('datasetKey', 'dataPlatformInstance', 'dataFlowInfo')
                ORDER BY state IS NOT NULL, id LIMIT ?""",
            (self.destination, Mode.REPLACE, limit),
        )
        return [_stored(row) for row in rows]

    def acknowledge(self, batch: Sequence[Proposal]) -> None:
        for revision in {proposal.revision for proposal in batch}:
            self._db.execute(
                f"DELETE FROM outbox WHERE revision = ? AND proposal {AMONG_NUMBERS}",
                (revision, listed(each.id for each in batch if each.revision == revision)),
            )
        self._db.execute(
            "UPDATE destinations SET problem = NULL WHERE id = ? AND problem IS NOT NULL",
            [self.destination],
        )
        counters.write(self._db, {LAST_DELIVERY: clock.now()})

    def note_failure(self, problem: str, timed_out: Sequence[Proposal] = ()) -> None:
        self._db.executemany(
            "UPDATE outbox SET timeouts = timeouts + 1 WHERE proposal = ?",
            [(proposal.id,) for proposal in timed_out],
        )
        self._db.execute(
            "UPDATE destinations SET problem = ?, problem_at = ? WHERE id = ?",
            (problem, clock.now(), self.destination),
        )

    def problem_since(self, moment: int) -> str | None:
        """Why any process's latest request failed, if it did so after `moment`."""
        row = self._db.execute(
            "SELECT problem FROM destinations WHERE id = ? AND problem_at >= ?",
            (self.destination, moment),
        ).fetchone()
        return row[0] if row else None

    def reject(self, proposal: Proposal, reason: str) -> None:
        self._db.execute(
            """UPDATE outbox SET state = 'rejected', reason = ?, changed_at = ?
               WHERE proposal = ? AND revision = ?""",
            (reason, clock.now(), proposal.id, proposal.revision),
        )

    def rejected_since(self, moment: int) -> list[Rejection]:
        rows = self._db.execute(
            f"""SELECT id, urn, aspect, reason FROM {_QUEUED}
                AND state = 'rejected' AND changed_at >= :moment ORDER BY proposal""",
            {**self._here, "moment": moment},
        )
        return [Rejection(*row) for row in rows]

    def undefined_checks(self) -> set[str]:
        return {urn for (urn,) in self._db.execute(_REJECTED_DEFINITIONS, self._here)}

    def release_held_results(self) -> None:
        """Queue the results whose definition has since been mended, retried or dropped."""
        held = self._db.execute(
            f"""SELECT id FROM {_QUEUED} AND state = 'rejected' AND reason = :held
                AND urn NOT IN ({_REJECTED_DEFINITIONS})""",
            {**self._here, "held": HELD_FOR_DEFINITION},
        ).fetchall()
        if held:
            with self._store.transaction():
                self.requeue(number for (number,) in held)

    def requeue(self, ids: Iterable[int]) -> None:
        # Setting `mode` fires the trigger that queues a proposal.
        query = f"UPDATE proposals SET mode = mode WHERE id {AMONG_NUMBERS}"
        self._db.execute(query, [listed(ids)])

    def values_of(self, proposals: Iterable[Proposal]) -> dict[tuple[str, str], dict[int, bytes]]:
        """For each one's URN and aspect, the JSON of every proposal by id, waiting or not."""
        places = {(self.destination, each.urn, each.aspect) for each in proposals}
        query = """
            WITH wanted (destination, urn, aspect) AS (VALUES {rows})
            SELECT urn, aspect, id, value
            FROM wanted JOIN proposals USING (destination, urn, aspect)"""
        found: dict[tuple[str, str], dict[int, bytes]] = defaultdict(dict)
        for urn, aspect, number, value in select_for(self._db, query, list(places)):
            found[urn, aspect][number] = unpack(value)
        return found


def _as_batch(rows: Iterable[tuple[Any, ...]], max_bytes: int) -> list[Proposal]:
    batch: list[Proposal] = []
    for number, urn, aspect, mode, value, revision, timeouts, removals in rows:
        proposal = Proposal(number, urn, aspect, _MODES[mode], value, revision, timeouts)
        max_bytes -= unpacked_size(value)
        if batch and max_bytes < 0:
            break
        if removals:
            proposal.removals = frozenset(msgspec.json.decode(removals))
        batch.append(proposal)
    return batch


def _stored(row: tuple[int, str, str, int, bytes]) -> Proposal:
    number, urn, aspect, mode, value = row
    return Proposal(number, urn, aspect, _MODES[mode], value)
