"""A connection to SQLite that inserts large batches on another core while Python goes on."""

from __future__ import annotations

import math
import sqlite3
from collections import deque
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

_PARAMETERS_WORTH_A_THREAD = 1000
_MOST_WAITING = 4


class SqliteConnection(sqlite3.Connection):
    """Statements take effect in the order of the calls. Any other waits for those of `write`."""

    most_parameters = 999 if sqlite3.sqlite_version_info < (3, 32) else 5000

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._thread: ThreadPoolExecutor | None = None
        self._begun: deque[Future[Any]] = deque()

    def write(self, sql: str, parameters: Sequence[Any], /) -> None:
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
            super().execute(sql, _quick_to_bind(parameters))

    def _wait(self, for_all_but: int = 0) -> None:
        while len(self._begun) > for_all_but:
            self._begun.popleft().result()


def _quick_to_bind(parameters: Sequence[Any]) -> list[Any]:
    """The same values to SQLite, which stores NaN as NULL.

    For any type but str, int, float and bytearray, Python's driver first looks for an adapter.
    That takes ten times as long as binding, and holds up the other threads.
    """
    plain = list(parameters)
    for place, value in enumerate(parameters):
        kind = type(value)
        if kind is str or kind is int:
            continue
        if value is None:
            plain[place] = math.nan
        elif kind is bytes:
            plain[place] = bytearray(value)
        elif isinstance(value, int):
            plain[place] = int(value)
    return plain
