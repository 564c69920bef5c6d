"""A connection to SQLite that inserts large batches on another core while Python goes on."""

from __future__ import annotations

import sqlite3
from collections import deque
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from lineferry.store.modes import Mode

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

_PARAMETERS_WORTH_A_THREAD = 1000
_MOST_WAITING = 8

# These change no value. Without one, Python before 3.12 searches anew for each parameter of the
# type, which takes longer than to write it.
sqlite3.register_adapter(bytes, bytes)
sqlite3.register_adapter(type(None), lambda _: None)
sqlite3.register_adapter(Mode, int)


class SqliteConnection(sqlite3.Connection):
    """Statements take effect in the order of the calls. Any other waits for those of `write`."""

    most_parameters = 999 if sqlite3.sqlite_version_info < (3, 32) else 5000

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._thread: ThreadPoolExecutor | None = None
        self._begun: deque[Future[Any]] = deque()

    def write(self, sql: str, parameters: Sequence[Any], /) -> None:
        # A fault undoes the whole transaction, so SQLite need not copy pages to undo one insert.
        sql = sql.replace("INSERT INTO", "INSERT OR FAIL INTO", 1)
        is_large = len(parameters) >= _PARAMETERS_WORTH_A_THREAD
        if not (self._begun or (is_large and self.in_transaction)):
            self.execute(sql, parameters)
            return
        if self._thread is None:
            from concurrent.futures import ThreadPoolExecutor

            self._thread = ThreadPoolExecutor(1, "lineferry-store")
        self._wait(for_all_but=_MOST_WAITING)
        self._begun.append(self._thread.submit(self._write_now, sql, parameters))

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        self._wait()
        return super().execute(sql, parameters)

    def executemany(self, sql: str, rows: Iterable[Any], /) -> sqlite3.Cursor:
        self._wait()
        return super().executemany(sql, rows)

    def rollback(self) -> None:
        """Every transaction ends with this, even after its commit."""
        if self._thread:
            self._thread.shutdown(cancel_futures=True)
            self._thread = None
            self._begun.clear()
        super().rollback()

    def _write_now(self, sql: str, parameters: Sequence[Any]) -> None:
        # After some faults, such as a full disk, SQLite has undone the transaction by itself.
        if self.in_transaction:
            super().execute(sql, parameters)

    def _wait(self, for_all_but: int = 0) -> None:
        while len(self._begun) > for_all_but:
            self._begun.popleft().result()
