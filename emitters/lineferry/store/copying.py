"""Copies a whole store, row by row and with its ids, whatever the two engines are."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from lineferry.config.store import StoreLocation
from lineferry.store.batches import Batch
from lineferry.store.database import Store
from lineferry.store.engines.sqlite import SqliteEngine, kept_in_its_format


@contextmanager
def original_at(location: StoreLocation) -> Iterator[Store]:
    """A snapshot that migrates nothing in place, so an older release can still open the store."""
    with ExitStack() as stack:
        if isinstance(location, Path):
            location = stack.enter_context(kept_in_its_format(location))
        yield stack.enter_context(Store.at(location, snapshot=True))


def holds_anything(store: Store) -> bool:
    tables = ("scopes", "proposals", "messages", "spool")
    return any(store.db.execute(f"SELECT 1 FROM {name} LIMIT 1").fetchone() for name in tables)


def copy_rows(source: Store, target: Store) -> int:
    """Return the number of rows. `source` is a snapshot, and `target` is in a transaction."""
    copied = 0
    for table, columns in table_columns().items():
        target.db.execute(f"DELETE FROM {table}")  # A trigger may have filled it.
        batch = Batch(target.db, f"INSERT INTO {table} ({','.join(columns)}) VALUES {{rows}}")
        with batch.held():
            for row in source.engine.dump(table, columns):
                batch.add([row])
                copied += 1
        if "id" in columns:
            target.engine.continue_ids(table)
    # The ids of deleted results may be given again here, and a SQL log must not skip those.
    last = target.results.last_id()
    target.db.execute("UPDATE channels SET last_result = ?1 WHERE last_result > ?1", [last])
    return copied


def table_columns() -> dict[str, list[str]]:
    """The columns of each table, in the order of schema.sql."""
    with SqliteEngine.empty() as engine:
        query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
        names = [name for (name,) in engine.db.execute(query)]
        return {
            name: [column[1] for column in engine.db.execute(f"PRAGMA table_info({name})")]
            for name in names
        }
