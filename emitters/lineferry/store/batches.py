"""Inserts in batches. Row by row, SQLite and Python evict each other from the CPU's cache."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain

_ROWS = 1000
# Keeps a statement under the 999 parameters that SQLite allowed before 3.32.
_ROWS_IN_A_STATEMENT = 100


class Batch:
    """Inserts at once, except within `held`, where whoever uses the table must `flush` first."""

    def __init__(self, db: sqlite3.Connection, insert: str) -> None:
        """`insert` has `{rows}` where the values go."""
        self._db = db
        self._insert = insert
        self._rows: list[Sequence[object]] = []
        self._size = 1

    @contextmanager
    def held(self) -> Iterator[None]:
        self._size = _ROWS
        try:
            yield
            self.flush()
        finally:
            # After a fault the transaction is undone, and its rows must not reach the next one.
            self._size, self._rows = 1, []

    def add(self, rows: Sequence[Sequence[object]]) -> None:
        self._rows += rows
        if len(self._rows) >= self._size:
            self.flush()

    def flush(self) -> None:
        rows, self._rows = self._rows, []
        if not rows:
            return
        one = f"({','.join('?' * len(rows[0]))})"
        in_groups = len(rows) - len(rows) % _ROWS_IN_A_STATEMENT
        many = self._insert.format(rows=",".join([one] * _ROWS_IN_A_STATEMENT))
        for start in range(0, in_groups, _ROWS_IN_A_STATEMENT):
            self._db.execute(many, list(chain(*rows[start : start + _ROWS_IN_A_STATEMENT])))
        self._db.executemany(self._insert.format(rows=one), rows[in_groups:])
