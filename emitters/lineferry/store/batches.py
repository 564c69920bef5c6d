"""Reads and writes many rows at a time.

Row by row, SQLite and Python evict each other from the CPU's cache, and PostgreSQL is a round
trip away.
"""

import math
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain
from typing import Any

from lineferry.store.engines import SqlConnection

Row = Sequence[Any]

_ROWS_HELD = 1024
_FEW_LOOKUPS = 64
_ROWS_FOR_A_LOOKUP = 16
_KEYS_FOR_A_LOOKUP = 4


class Batch:
    """Inserts at once, except within `held`, where whoever uses the table must `flush` first."""

    def __init__(
        self,
        db: SqlConnection,
        insert: str,
        key: Callable[[Row], Hashable] | None = None,
        *,
        before_writing: Callable[[], None] = lambda: None,
    ) -> None:
        """`insert` has `{rows}` where the values go.

        An upsert needs the `key` of its conflicts, since one statement may not change a row
        twice. Of the rows with one key, the last is written in the place of the first.
        """
        self._db = db
        self._insert = insert
        self._key = key
        self._before_writing = before_writing
        self._rows: list[Row] = []
        self._size = 1

    @contextmanager
    def held(self) -> Iterator[None]:
        self._size = _ROWS_HELD
        try:
            yield
            self.flush()
        finally:
            # After a fault the transaction is undone, and its rows must not reach the next one.
            self._size, self._rows = 1, []

    def add(self, rows: Iterable[Row]) -> None:
        self._rows += rows
        if len(self._rows) >= self._size:
            self.flush()

    def flush(self) -> None:
        self._before_writing()
        rows, self._rows = self._rows, []
        if self._key and len(rows) > 1:
            rows = list(dict(zip(map(self._key, rows), rows, strict=True)).values())
        for sql, parameters in _statements(self._insert, rows, self._db.most_parameters):
            self._db.write(sql, parameters)


class Lookups:
    """Finds values by key, one at a time, until it is cheaper to read them all.

    So make a new one whenever they may have changed, or do not let it `read_ahead`.
    """

    def __init__(
        self,
        db: SqlConnection,
        query: str,
        key: str,
        parameters: Row = (),
        *,
        read_ahead: bool = True,
    ) -> None:
        """`query` selects the column `key` and a value, and ends with a condition."""
        self._db = db
        self._query = query
        self._key = key
        self._parameters = parameters
        self._read_ahead = read_ahead
        self._asked = 0
        self._all: dict[str, Any] | None = None

    def get(self, key: str) -> Any:
        self._asked += 1
        if self._read_ahead and self._asked >= _FEW_LOOKUPS and self._asked.bit_count() == 1:
            most = self._asked * _ROWS_FOR_A_LOOKUP
            if _has_fewer(self._db, self._query, self._parameters, most):
                self._all = dict(self._db.execute(self._query, self._parameters))
                self._read_ahead = False
        if self._all is not None:
            return self._all.get(key)
        query = f"{self._query} AND {self._key} = ?"
        row = self._db.execute(query, [*self._parameters, key]).fetchone()
        return row[1] if row else None


class KeyFilter:
    """Rules out keys that a table lacks. Asking the table would wait for all writes before.

    It reads all the keys once a job has grown large beside the table, and rules out none till then.
    """

    def __init__(self, db: SqlConnection, query: str, batch: Batch) -> None:
        """`query` selects the keys, and `batch` writes the table."""
        self._db = db
        self._query = query
        self._batch = batch
        self._asked = 0
        self._next_look = math.inf
        self._all: set[str] | None = None

    @contextmanager
    def active(self) -> Iterator[None]:
        """Only within a transaction, where `add` hears of every key that is written."""
        self._asked, self._next_look = 0, _FEW_LOOKUPS
        try:
            yield
        finally:
            self._next_look, self._all = math.inf, None

    def add(self, key: str) -> None:
        if self._all is not None:
            self._all.add(key)

    def possible(self, keys: Collection[str]) -> Collection[str]:
        self._asked += len(keys)
        if self._all is None and self._asked >= self._next_look:
            self._next_look = self._asked * 2
            self._batch.flush()
            if _has_fewer(self._db, self._query, (), self._asked * _KEYS_FOR_A_LOOKUP):
                self._all = {key for (key,) in self._db.execute(self._query)}
        return keys if self._all is None else self._all.intersection(keys)


def select_for(db: SqlConnection, query: str, rows: Sequence[Row]) -> Iterator[Any]:
    """The rows of a query that has `VALUES {rows}` in it."""
    for sql, parameters in _statements(query, rows, db.most_parameters):
        yield from db.execute(sql, parameters)


def in_pages(db: SqlConnection, query: str, parameters: Row) -> Iterator[Any]:
    """The rows of a sorted query, for a reader who mostly stops after the first few."""
    offset, limit = 0, 8
    while True:
        rows = db.execute(f"{query} LIMIT {limit} OFFSET {offset}", parameters).fetchall()
        yield from rows
        if len(rows) < limit:
            return
        offset, limit = offset + limit, limit * 8


def _has_fewer(db: SqlConnection, query: str, parameters: Row, rows: int) -> bool:
    count = f"SELECT count(*) FROM ({query} LIMIT ?) AS first"
    return bool(db.execute(count, [*parameters, rows]).fetchone()[0] < rows)


def _statements(
    template: str, rows: Sequence[Row], most_parameters: int
) -> Iterator[tuple[str, list[Any]]]:
    """Their numbers of rows are powers of two, so that few statements need to be prepared."""
    start = 0
    while start < len(rows):
        width = len(rows[0])
        size = 1 << (min(len(rows) - start, most_parameters // width).bit_length() - 1)
        parameters = list(chain.from_iterable(rows[start : start + size]))
        yield _with_rows(template, width, size), parameters
        start += size


@lru_cache(maxsize=256)
def _with_rows(template: str, width: int, size: int) -> str:
    return template.format(rows=",".join([f"({','.join('?' * width)})"] * size))
