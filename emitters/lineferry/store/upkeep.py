"""Keeps the store bounded, and lets a DataHub that lost data heal."""

from lineferry import clock
from lineferry.store import counters
from lineferry.store.database import Store

_MAY_SHRINK = "may shrink"

# An event's key starts with its time, so the greatest key is the latest event.
_IS_LATEST_RESULT = """(
    aspect = 'assertionRunEvent' AND key = (
        SELECT max(key) FROM proposals AS other
        WHERE (other.destination, other.urn, other.aspect)
            = (proposals.destination, proposals.urn, proposals.aspect)))
"""
# A model that has left its project may since have been deleted by a person, and must stay so.
_REVIVES = """(aspect = 'status' AND value = CAST('{"removed":false}' AS BLOB))"""


def resend_all(store: Store, feed: int) -> None:
    """Queue all that the store holds from one source, even what was set aside."""
    store.db.execute(f"UPDATE proposals SET mode = mode WHERE feed = ? AND NOT {_REVIVES}", [feed])
    store.db.execute("UPDATE feeds SET refreshed_at = ? WHERE id = ?", (clock.now(), feed))


def refresh(store: Store, destination: int, days: float, feed: int | None = None) -> bool:
    """Queue the present state of each source that has not been sent whole for `days`.

    Of the history, only each check's latest result goes: the rest could be millions of events.
    """
    now = clock.now()
    due = store.db.execute(
        "SELECT id FROM feeds WHERE destination = ? AND refreshed_at <= ? AND id = coalesce(?, id)",
        (destination, now - days * clock.DAY, feed),
    ).fetchall()
    for (each,) in due:
        store.db.execute(
            f"""UPDATE proposals SET mode = mode
                WHERE feed = ? AND (recorded_at IS NULL OR {_IS_LATEST_RESULT})
                  AND NOT {_REVIVES} AND NOT EXISTS (SELECT 1 FROM outbox WHERE proposal = id)""",
            [each],
        )
        store.db.execute("UPDATE feeds SET refreshed_at = ? WHERE id = ?", (now, each))
    return bool(due)


def expire(store: Store, days: float) -> None:
    """Delete history that was recorded over `days` ago.

    The age counts from recording, so that loading an old archive twice still sends it once.
    Whatever is undelivered stays. So do each check's latest result, and the runs that decide
    whether a model or task has failed.
    """
    db, now, retention = store.db, clock.now(), min(int(days * clock.DAY), 2**62)
    # These deletions read whole tables, which a hook that runs every minute should not pay for.
    is_lowered = retention < counters.read(db, "retention")
    if not is_lowered and 0 <= now - counters.read(db, "expired at") < min(retention, clock.DAY):
        return
    counters.write(db, {"expired at": now, "retention": retention, _MAY_SHRINK: 1})
    cutoff = {"cutoff": now - retention}
    db.execute(
        """DELETE FROM runs WHERE recorded_at < :cutoff AND (
               coalesce(outcome, '') NOT IN ('success', 'failure')
               OR NOT EXISTS (SELECT 1 FROM entities WHERE entities.urn = of_urn)
               OR EXISTS (
                   SELECT 1 FROM runs AS later
                   WHERE later.of_urn = runs.of_urn AND runs.env IN (later.env, '')
                     AND later.at > runs.at AND later.outcome IN ('success', runs.outcome)
                     AND coalesce(later.mapped_in != runs.mapped_in, 1 = 1)))""",
        cutoff,
    )
    db.execute("DELETE FROM table_events WHERE recorded_at < :cutoff", cutoff)
    store.changes.expire(now - retention)
    store.mutes.expire(now - retention)
    db.execute("DELETE FROM memory WHERE recorded_at < :cutoff", cutoff)
    db.execute(
        """DELETE FROM results WHERE recorded_at < :cutoff AND (
               NOT EXISTS (SELECT 1 FROM checks WHERE urn = check_urn)
               OR EXISTS (
                   SELECT 1 FROM results AS later
                   WHERE later.check_urn = results.check_urn AND later.env = results.env
                     AND later.at > results.at
                     AND (later.outcome != 'skipped' OR results.outcome = 'skipped')))""",
        cutoff,
    )
    store.verdicts.correct_times_of_retired_checks()
    db.execute(
        f"""DELETE FROM proposals WHERE recorded_at < :cutoff AND NOT {_IS_LATEST_RESULT}
            AND NOT EXISTS (SELECT 1 FROM outbox WHERE proposal = id AND state != 'dropped')""",
        cutoff,
    )
    db.execute("""DELETE FROM outbox
           WHERE state = 'dropped' AND NOT EXISTS (SELECT 1 FROM proposals WHERE id = proposal)""")


def shrink(store: Store) -> None:
    """Give the disk the room back, if `expire` has left much of the file empty.

    This runs outside any transaction. If the store is busy or the disk full, a later run does it.
    """
    if counters.read(store.db, _MAY_SHRINK) and store.engine.shrink():
        with store.transaction(durable=False):
            counters.write(store.db, {_MAY_SHRINK: 0})
