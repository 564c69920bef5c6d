"""Connects to the store's file, for a reader even where nothing can be written."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from lineferry.errors import StoreError
from lineferry.store.engines.base import WRITERS_WAIT_SECONDS
from lineferry.store.modes import Mode

_CANNOT_WRITE = ("readonly", "unable to open", "disk I/O", "full")

# These change no value. Without one, Python before 3.12 searches anew for each parameter of the
# type, which takes longer than to write it.
sqlite3.register_adapter(bytes, bytes)
sqlite3.register_adapter(type(None), lambda _: None)
sqlite3.register_adapter(Mode, int)


class SqliteConnection(sqlite3.Connection):
    most_parameters = 999 if sqlite3.sqlite_version_info < (3, 32) else 5000

    def write(self, sql: str, parameters: Sequence[Any], /) -> None:
        # A fault undoes the whole transaction, so SQLite need not copy pages to undo one insert.
        self.execute(sql.replace("INSERT INTO", "INSERT OR FAIL INTO", 1), parameters)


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
