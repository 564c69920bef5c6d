"""Keeps the store bounded, and lets a DataHub that lost data heal."""

from lineferry import clock
from lineferry.store.database import Store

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
        "SELECT id FROM feeds WHERE destination = ? AND refreshed_at <= ? AND id = ifnull(?, id)",
        (destination, now - days * clock.DAY, feed),
    ).fetchall()
    for (each,) in due:
        store.db.execute(
            f"""UPDATE proposals SET mode = mode
                WHERE feed = ? AND (recorded_at IS NULL OR {_IS_LATEST_RESULT})
                  AND NOT {_REVIVES} AND id NOT IN (SELECT proposal FROM outbox)""",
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
    db, now, retention = store.db, clock.now(), days * clock.DAY
    # These deletions read whole tables, which a hook that runs every minute should not pay for.
    row = db.execute("SELECT value FROM counters WHERE name = 'expired at'").fetchone()
    if row and 0 <= now - row[0] < min(retention, clock.DAY):
        return
    db.execute("INSERT OR REPLACE INTO counters VALUES ('expired at', ?)", [now])
    cutoff = {"cutoff": now - retention}
    db.execute(
        """DELETE FROM runs WHERE recorded_at < :cutoff AND (
               ifnull(outcome, '') NOT IN ('success', 'failure')
               OR of_urn NOT IN (SELECT urn FROM entities)
               OR EXISTS (
                   SELECT 1 FROM runs AS later
                   WHERE later.of_urn = runs.of_urn AND runs.env IN (later.env, '')
                     AND later.at > runs.at AND later.outcome IN ('success', runs.outcome)
                     AND (runs.mapped_in IS NULL OR later.mapped_in IS NOT runs.mapped_in)))""",
        cutoff,
    )
    db.execute("DELETE FROM table_events WHERE recorded_at < :cutoff", cutoff)
    db.execute("DELETE FROM memory WHERE recorded_at < :cutoff", cutoff)
    db.execute(
        """DELETE FROM results WHERE recorded_at < :cutoff AND (
               check_urn NOT IN (SELECT urn FROM checks)
               OR EXISTS (
                   SELECT 1 FROM results AS later
                   WHERE later.check_urn = results.check_urn AND later.env = results.env
                     AND later.at > results.at
                     AND (later.outcome != 'skipped' OR results.outcome = 'skipped')))""",
        cutoff,
    )
    db.execute(
        f"""DELETE FROM proposals WHERE recorded_at < :cutoff AND NOT {_IS_LATEST_RESULT}
            AND id NOT IN (SELECT proposal FROM outbox WHERE state != 'dropped')""",
        cutoff,
    )
    db.execute("DELETE FROM outbox WHERE proposal NOT IN (SELECT id FROM proposals)")
