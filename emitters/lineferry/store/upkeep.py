"""Keeps the store bounded, and lets a DataHub that lost data heal."""

import sqlite3
from contextlib import suppress

from lineferry import clock
from lineferry.store.connections import BUSY_TIMEOUT_SECONDS
from lineferry.store.database import Store

_SHARE_WORTH_SHRINKING = 0.25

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
    counters = dict(db.execute("SELECT name, value FROM counters"))
    is_lowered = retention < counters.get("retention", retention)
    if not is_lowered and 0 <= now - counters.get("expired at", 0) < min(retention, clock.DAY):
        return
    news = {"expired at": now, "retention": retention}
    db.executemany("INSERT OR REPLACE INTO counters VALUES (?,?)", news.items())
    cutoff, changes_before = {"cutoff": now - retention}, db.total_changes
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
    if db.total_changes > changes_before:
        db.execute("INSERT OR REPLACE INTO counters VALUES ('may shrink', 1)")


def shrink(store: Store) -> None:
    """Give the disk the room back, if `expire` has left much of the file empty.

    This runs outside any transaction. If the store is busy or the disk full, a later run does it.
    """
    db = store.db
    if not db.execute("SELECT 1 FROM counters WHERE name = 'may shrink'").fetchone():
        return
    free, pages = (
        db.execute(f"PRAGMA {n}").fetchone()[0] for n in ("freelist_count", "page_count")
    )
    db.execute("PRAGMA busy_timeout = 1000")
    db.execute("PRAGMA temp_store = FILE")  # The copy may be larger than memory.
    with suppress(sqlite3.OperationalError):
        if free > pages * _SHARE_WORTH_SHRINKING:
            db.execute("VACUUM")
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        db.execute("DELETE FROM counters WHERE name = 'may shrink'")
    db.execute("PRAGMA temp_store = MEMORY")
    db.execute(f"PRAGMA busy_timeout = {BUSY_TIMEOUT_SECONDS * 1000}")
