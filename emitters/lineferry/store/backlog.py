"""The outboxes of all destinations, for a person to see and mend."""

from collections.abc import Collection

from msgspec import Struct

from lineferry import clock
from lineferry.store import counters
from lineferry.store.database import Store
from lineferry.store.lists import AMONG_NUMBERS, listed
from lineferry.store.outbox import LAST_DELIVERY
from lineferry.summary import Rejection


class Backlog(Struct, frozen=True):
    """What one server has not accepted."""

    server: str
    waiting: int
    waiting_since: int | None
    problem: str | None
    rejected: list[Rejection]


def backlogs(store: Store) -> list[Backlog]:
    found = []
    for number, address, problem in store.db.execute(
        "SELECT id, address, problem FROM destinations ORDER BY address"
    ).fetchall():
        waiting, since = store.db.execute(
            """SELECT count(*), min(changed_at) FROM outbox
               WHERE destination = ? AND state = 'waiting'""",
            [number],
        ).fetchone()
        rows = store.db.execute(
            """SELECT id, urn, aspect, reason FROM outbox JOIN proposals ON id = proposal
               WHERE outbox.destination = ? AND state = 'rejected' ORDER BY proposal""",
            [number],
        )
        rejected = [Rejection(*row) for row in rows]
        if waiting or rejected:
            found.append(Backlog(address, waiting, since, problem if waiting else None, rejected))
    return found


def last_delivery(store: Store) -> int:
    """When a destination last accepted something. Zero if none ever has."""
    return counters.read(store.db, LAST_DELIVERY)


def select(store: Store, states: Collection[str], server: str | None) -> set[int]:
    rows = store.db.execute(
        """SELECT proposal, state FROM outbox JOIN destinations ON id = destination
           WHERE address = coalesce(?, address)""",
        [server],
    )
    return {proposal for proposal, state in rows if state in states}


def move(store: Store, ids: Collection[int], state: str) -> None:
    """Put the proposals in that state. A dropped one keeps its row, so no refresh revives it."""
    store.db.execute(
        f"""UPDATE outbox SET state = ?, reason = NULL, changed_at = ?, revision = revision + 1
           WHERE proposal {AMONG_NUMBERS}""",
        (state, clock.now(), listed(ids)),
    )
