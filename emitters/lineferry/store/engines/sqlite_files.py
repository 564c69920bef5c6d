"""Connects to the store's file, for a reader even where nothing can be written."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from lineferry.errors import StoreError
from lineferry.store.engines.base import WRITERS_WAIT_SECONDS
from lineferry.store.engines.sqlite_connection import SqliteConnection

_CANNOT_WRITE = ("readonly", "unable to open", "disk I/O", "full")


def connect(target: Path | str, *, uri: bool = False) -> SqliteConnection:
    return sqlite3.connect(
        target,
        WRITERS_WAIT_SECONDS,
        isolation_level=None,
        check_same_thread=False,
        factory=SqliteConnection,
        uri=uri,
    )


def is_failure_to_write(error: BaseException | None) -> bool:
    is_operational = isinstance(error, sqlite3.OperationalError)
    return is_operational and any(sign in str(error) for sign in _CANNOT_WRITE)


@contextmanager
def without_writing(path: Path) -> Iterator[SqliteConnection]:
    """Read without the index file that SQLite's readers share, and so without its locks.

    No writer knows of this reader. If one changes the store meanwhile, the answer is refused.
    """
    log = path.with_name(f"{path.name}-wal")
    before = _states(path, log)
    # `immutable` would ignore the commits that are still in the log.
    how = "mode=ro&vfs=unix-none" if before[1] else "immutable=1"
    try:
        with closing(connect(f"{path.absolute().as_uri()}?{how}", uri=True)) as connection:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # The index is then in memory.
            yield connection
    finally:
        if _states(path, log) != before:
            raise StoreError(f"{path} changed while it was read without locks. Run again.")


def _states(*paths: Path) -> list[tuple[int, int] | None]:
    found = (path.stat() if path.exists() else None for path in paths)
    return [(each.st_size, each.st_mtime_ns) if each and each.st_size else None for each in found]
