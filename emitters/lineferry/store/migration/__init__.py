"""Brings a store of format 1 to format 2, within the caller's transaction.

Format 1 kept statements and the sources' memory for each destination apart. Proposals, the outbox
and the alert channels keep their rows and ids, so all that waited still does.
"""

import re
import sqlite3
from collections.abc import Iterator

from lineferry.store.migration.history import migrate_history
from lineferry.store.migration.memory import OldMemory
from lineferry.store.migration.statements import migrate_statements
from lineferry.store.migration.times import correct_future_results

_REBUILT = (
    *("subjects", "statements", "checks", "results", "runs", "chores", "memory"),
    *("destinations", "feeds"),
)
_CREATED_NAME = re.compile(r"^CREATE (?:TABLE|INDEX|TRIGGER) (\w+)", re.MULTILINE)
_COPIES = (
    """INSERT INTO destinations (id, address, problem, problem_at)
       SELECT id, address, problem, problem_at FROM old_destinations WHERE address != 'local'""",
    """INSERT INTO feeds SELECT id, destination, origin, refreshed_at FROM old_feeds
       WHERE destination IN (SELECT id FROM destinations)""",
    "INSERT INTO counters SELECT 'expired at', done_at FROM old_chores WHERE name = 'expire'",
    "INSERT INTO counters VALUES ('version', 1)",
)


def migrate_from_1(db: sqlite3.Connection, schema: str) -> None:
    """What was recorded without a destination gets version 1, and so goes to the next server."""
    _make_room(db)
    existing = {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
    for name, statement in _statements_in(schema):
        if name not in existing:
            db.execute(statement)
    for statement in _COPIES:
        db.execute(statement)
    corrected = correct_future_results(db)
    memory = OldMemory(db, corrected)
    migrate_statements(db, memory, corrected)
    migrate_history(db, corrected)
    memory.save()
    for table in _REBUILT:
        db.execute(f"DROP TABLE old_{table}")


def _make_room(db: sqlite3.Connection) -> None:
    for table in _REBUILT:
        query = (
            "SELECT name FROM sqlite_master WHERE type = 'index' AND sql NOTNULL AND tbl_name = ?"
        )
        for (index,) in db.execute(query, [table]).fetchall():
            db.execute(f"DROP INDEX {index}")
        db.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    # Format 2 needs the names of the old indexes, and this one is read for every subject.
    db.execute("CREATE INDEX old_checks_by_subject ON old_checks (subject)")


def _statements_in(schema: str) -> Iterator[tuple[str, str]]:
    """What each statement creates, and its text. `executescript` would end the transaction."""
    statement = ""
    for line in schema.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield _CREATED_NAME.findall(statement)[0], statement
            statement = ""
