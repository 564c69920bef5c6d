"""SQLite inserts large batches on a thread. Nothing outside may be able to tell."""

import sqlite3
import threading

import pytest

from lineferry.store import Store
from lineferry.store.batches import Batch

pytestmark = pytest.mark.sqlite
MANY = [(f"counter {n}", n) for n in range(5000)]


def count(store):
    return store.db.execute("SELECT count(*) FROM counters").fetchone()[0]


def add(store, rows):
    Batch(store.db, "INSERT INTO counters VALUES {rows}").add(rows)


def test_a_read_sees_all_earlier_writes_and_no_thread_outlasts_the_transaction():
    threads = threading.active_count()
    with Store.open(None) as store:
        with store.transaction():
            add(store, MANY)
            assert threading.active_count() == threads + 1
            assert count(store) == len(MANY)
        assert threading.active_count() == threads


def test_a_write_that_fails_undoes_its_transaction_though_nothing_reads_after_it():
    with Store.open(None) as store:
        with pytest.raises(sqlite3.IntegrityError), store.transaction():
            add(store, [*MANY[:2048], *MANY])
        assert count(store) == 0


def test_no_later_write_is_kept_when_sqlite_itself_has_ended_the_transaction():
    with Store.open(None) as store:
        ending = Batch(store.db, "INSERT OR ROLLBACK INTO counters VALUES {rows}")
        with pytest.raises(sqlite3.IntegrityError), store.transaction():
            ending.add([MANY[0], *MANY])
        assert count(store) == 0
