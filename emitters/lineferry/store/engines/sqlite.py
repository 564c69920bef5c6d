"""The store in one SQLite file."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

from lineferry.config.home import make_private_folder
from lineferry.errors import StoreError
from lineferry.store.engines import sqlite_files
from lineferry.store.engines.base import (
    FORMAT_VERSION,
    WRITERS_WAIT_SECONDS,
    refuse_newer,
    schema_text,
)
from lineferry.store.engines.sqlite_connection import SqliteConnection

_FOREVER = -1
_MOST_BYTES_MAPPED = 2**40
_SHARE_WORTH_SHRINKING = 0.25
_REMEDIES = {
    "full": "Free some disk space and run again; nothing that was recorded is lost",
    "disk I/O": "Check that the disk has room and run again; nothing that was recorded is lost",
    "locked": "Another process has been writing for minutes; run again when it is done",
    "not a database": "Move the file away, or choose another folder with --home",
    "malformed": "Restore it from a backup, or move it away and ingest again",
}
_CHECK_THE_FOLDER = "Check that the folder is writable and has room, or choose another with --home"


class SqliteEngine:
    def __init__(self, db: SqliteConnection, path: Path) -> None:
        self.db = db
        self._path = path

    @classmethod
    @contextmanager
    def open(cls, path: Path, *, create: bool) -> Iterator["SqliteEngine"]:
        """Without `create`, a store that does not exist yet is an empty one in memory."""
        try:
            on_disk = create or path.exists()
            if create:
                make_private_folder(path.parent)
        except OSError as error:
            raise StoreError(f"{path.parent}: {error.strerror}. {_CHECK_THE_FOLDER}.") from error
        with _explained(path), closing(sqlite_files.connect(path if on_disk else ":memory:")) as db:
            yield cls(db, path)._prepared(on_disk=on_disk)

    @classmethod
    @contextmanager
    def empty(cls) -> Iterator["SqliteEngine"]:
        with closing(sqlite_files.connect(":memory:")) as db:
            yield cls(db, Path())._prepared(on_disk=False)

    @classmethod
    @contextmanager
    def snapshot(cls, path: Path) -> Iterator["SqliteEngine"]:
        """It is read even in a folder that is read-only, or on a disk that is full."""
        with ExitStack() as stack:
            try:
                engine = stack.enter_context(cls.open(path, create=False))
            except StoreError as error:
                if not sqlite_files.is_failure_to_write(error.__cause__):
                    raise
                engine = stack.enter_context(cls._open_without_writing(path))
            engine.db.execute("PRAGMA query_only = ON")
            engine.db.execute("BEGIN")
            yield engine

    @classmethod
    @contextmanager
    def _open_without_writing(cls, path: Path) -> Iterator["SqliteEngine"]:
        with (
            _explained(path),
            sqlite_files.without_writing(path) as db,
            closing(sqlite_files.connect(":memory:")) as copy,
        ):
            engine = cls(db, path)
            if engine._version() < FORMAT_VERSION:
                db.backup(copy)  # An older format is migrated in memory.
                engine = cls(copy, path)
            yield engine._prepared(on_disk=False)

    @contextmanager
    def transaction(
        self, *, keep: bool, durable: bool, meanwhile: Callable[[], None] | None
    ) -> Iterator[None]:
        self.db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        self.db.execute("BEGIN IMMEDIATE")
        try:
            yield
            if keep and meanwhile:
                self._commit_during(meanwhile)
            elif keep:
                self.db.execute("COMMIT")
        finally:
            self.db.rollback()

    @contextmanager
    def turn(self, work: str, seconds: float) -> Iterator[bool]:
        from filelock import FileLock, Timeout

        lock = FileLock(self._path.with_name(f"{work}.lock"))
        try:
            lock.acquire(timeout=seconds)
        except Timeout:
            pass
        except OSError as error:
            raise StoreError(f"{lock.lock_file}: {error.strerror}. {_CHECK_THE_FOLDER}.") from error
        try:
            yield lock.is_locked
        finally:
            lock.release()

    def expect_scattered_reads(self) -> None:
        # Otherwise each row costs the copy of a whole page. Without locks, a writer could cut
        # the file short beneath the map, which would kill this process.
        if self.db.execute("PRAGMA locking_mode").fetchone()[0] == "normal":
            self.db.execute(f"PRAGMA mmap_size = {_MOST_BYTES_MAPPED}")

    def check_pages(self) -> None:
        (verdict,) = self.db.execute("PRAGMA quick_check(1)").fetchone()
        if verdict != "ok":
            raise sqlite3.DatabaseError(f"the file is malformed ({verdict.splitlines()[-1]})")

    def shrink(self) -> bool:
        db = self.db
        free, pages = (
            db.execute(f"PRAGMA {name}").fetchone()[0] for name in ("freelist_count", "page_count")
        )
        if free <= pages * _SHARE_WORTH_SHRINKING:
            return True
        db.execute("PRAGMA busy_timeout = 1000")
        db.execute("PRAGMA temp_store = FILE")  # The copy may be larger than memory.
        try:
            db.execute("VACUUM")
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        except sqlite3.OperationalError:  # The store is busy, or the disk is full.
            return False
        finally:
            db.execute("PRAGMA temp_store = MEMORY")
            db.execute(f"PRAGMA busy_timeout = {WRITERS_WAIT_SECONDS * 1000}")
        return True

    def continue_ids(self, table: str) -> None:
        """SQLite does so by itself."""

    def dump(self, table: str, columns: Sequence[str]) -> Iterable[Sequence[Any]]:
        return self.db.execute(f"SELECT {','.join(columns)} FROM {table}")

    def _commit_during(self, work: Callable[[], None]) -> None:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as pool:
            commit = pool.submit(self.db.execute, "COMMIT")
            work()
            commit.result()

    def _prepared(self, *, on_disk: bool) -> "SqliteEngine":
        if self._version() == 0:
            self._create(on_disk)
        elif self._version() < FORMAT_VERSION:
            self._migrate()
        refuse_newer(self._version(), self._path, "--home")
        self.db.execute("PRAGMA cache_size = -4000")
        # A trigger makes each insert keep an undo log, which on disk doubles its cost.
        self.db.execute("PRAGMA temp_store = MEMORY")
        self.db.execute("PRAGMA journal_size_limit = 8000000")
        return self

    def _version(self) -> int:
        return int(self.db.execute("PRAGMA user_version").fetchone()[0])

    def _migrate(self) -> None:
        """One transaction, so a process that is killed leaves the old format whole."""
        from lineferry.store.migration import migrate_from_1

        with self.transaction(keep=True, durable=True, meanwhile=None):
            if self._version() == 1:
                migrate_from_1(self.db, schema_text())
                self.db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def _create(self, on_disk: bool) -> None:
        script = f"BEGIN IMMEDIATE; {schema_text()}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT"
        if not on_disk:
            self.db.executescript(script)
            return
        # SQLite does not wait for its turn when it switches the journal.
        with self.turn("create", _FOREVER):
            if self._version() == 0:
                self.db.execute("PRAGMA page_size = 16384")
                self.db.execute("PRAGMA journal_mode = WAL")
                self.db.executescript(script)


@contextmanager
def kept_in_its_format(path: Path) -> Iterator[Path]:
    """The file itself or, if opening it would migrate it, a temporary copy."""
    from tempfile import TemporaryDirectory

    if not _has_older_format(path):
        yield path
        return
    with TemporaryDirectory() as folder:
        copy = Path(folder, path.name)
        with (
            _explained(copy),
            closing(sqlite_files.connect(path)) as source,
            closing(sqlite_files.connect(copy)) as target,
        ):
            source.backup(target)
        yield copy


def _has_older_format(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with closing(sqlite_files.connect(path)) as db:
            return 0 < SqliteEngine(db, path)._version() < FORMAT_VERSION
    except sqlite3.DatabaseError:  # Opening it explains the fault, or reads it without writing.
        return False


def is_fault_of_the_file(error: BaseException) -> bool:
    return type(error) in (sqlite3.OperationalError, sqlite3.DatabaseError)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if not is_fault_of_the_file(error):
            raise
        remedies = (remedy for sign, remedy in _REMEDIES.items() if sign in str(error))
        raise StoreError(f"{path}: {error}. {next(remedies, _CHECK_THE_FOLDER)}.") from error
