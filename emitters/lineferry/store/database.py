"""Opens the store, guards its format, and makes writes all or nothing."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from lineferry.config.home import make_private_folder
from lineferry.errors import StoreError
from lineferry.store import connections, locks
from lineferry.store.channels import Channels
from lineferry.store.damage import DECODING_ERRORS, check_store, is_damaged_row
from lineferry.store.destinations import Destinations
from lineferry.store.entities import StoredEntities
from lineferry.store.index import Index
from lineferry.store.measured import MeasuredFacts
from lineferry.store.memory import StoredMemory
from lineferry.store.origins import Origins
from lineferry.store.proposals import Feed, Proposals
from lineferry.store.results import Results
from lineferry.store.runs import Runs
from lineferry.store.statements import Statements
from lineferry.store.table_events import TableEvents

FORMAT_VERSION = 2
FILE_NAME = "store.sqlite"

_RESTORE = "Restore it from a backup, or move it away and ingest again"
_REMEDIES = {
    "full": "Free some disk space and run again; nothing that was recorded is lost",
    "disk I/O": "Check that the disk has room and run again; nothing that was recorded is lost",
    "locked": "Another process has been writing for minutes; run again when it is done",
    "not a database": "Move the file away, or choose another folder with --home",
    "malformed": _RESTORE,
}
_CHECK_THE_FOLDER = "Check that the folder is writable and has room, or choose another with --home"


class Store:
    """Each attribute holds the SQL of one part. `db` is for this package alone."""

    def __init__(self, connection: sqlite3.Connection, home: Path) -> None:
        self.db = connection
        self.home = home
        self.origins = Origins(connection)
        self.statements = Statements(connection)
        self.index = Index(connection)
        self.entities = StoredEntities(connection)
        self.results = Results(connection)
        self.runs = Runs(connection)
        self.table_events = TableEvents(connection)
        self.measured = MeasuredFacts(connection)
        self.destinations = Destinations(connection)
        self.channels = Channels(connection)

    @staticmethod
    def exists_in(home: Path) -> bool:
        return (home / FILE_NAME).exists()

    @staticmethod
    def delete_from(home: Path) -> None:
        for file in home.glob(f"{FILE_NAME}*"):
            file.unlink()

    @staticmethod
    def is_own_fault(error: BaseException) -> bool:
        """Whether an error is about the store's file or disk, and not about what was written."""
        return type(error) in (sqlite3.OperationalError, sqlite3.DatabaseError) or is_damaged_row(
            error
        )

    @classmethod
    @contextmanager
    def open(cls, home: Path, *, create: bool = True) -> Iterator["Store"]:
        """Without `create`, a store that does not exist yet is an empty one in memory."""
        path = home / FILE_NAME
        try:
            on_disk = create or path.exists()
            if create:
                make_private_folder(home)
        except OSError as error:
            raise StoreError(f"{home}: {error.strerror}. {_CHECK_THE_FOLDER}.") from error
        with _explained(path), closing(connections.connect(path if on_disk else ":memory:")) as db:
            store = cls(db, home)
            store._prepare(on_disk)
            yield store

    @classmethod
    @contextmanager
    def snapshot(cls, home: Path) -> Iterator["Store"]:
        """The store as of its first read. It neither waits for a writer nor holds one up.

        It is read even in a folder that is read-only, or on a disk that is full.
        """
        with ExitStack() as stack:
            try:
                store = stack.enter_context(cls.open(home, create=False))
            except StoreError as error:
                if not connections.is_failure_to_write(error.__cause__):
                    raise
                store = stack.enter_context(cls._open_without_writing(home))
            store.db.execute("PRAGMA query_only = ON")
            # A query reads most pages once, and a large cache only costs it fresh memory.
            store.db.execute("PRAGMA cache_size = -2000")
            store.db.execute("BEGIN")
            yield store

    @classmethod
    @contextmanager
    def _open_without_writing(cls, home: Path) -> Iterator["Store"]:
        path = home / FILE_NAME
        with (
            _explained(path),
            connections.without_writing(path) as db,
            closing(connections.connect(":memory:")) as copy,
        ):
            store = cls(db, home)
            if store._version() < FORMAT_VERSION:
                db.backup(copy)  # An older format is migrated in memory.
                store = cls(copy, home)
            store._prepare(on_disk=False)
            yield store

    def check(self) -> None:
        """Read the whole file, and raise if a page or a row is damaged."""
        check_store(self.db)

    @contextmanager
    def transaction(
        self,
        *,
        keep: bool = True,
        durable: bool = True,
        meanwhile: Callable[[], None] | None = None,
    ) -> Iterator[None]:
        """Without `durable`, a power cut may undo the commit, though never a part of it.

        `meanwhile` runs while the commit waits for the disk, and must not use the store.
        """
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

    def memory(self) -> StoredMemory:
        return StoredMemory(self.db)

    def proposals(self, destination: int | None) -> Proposals:
        return Proposals(self.db, destination)

    def feed(self, destination: int, origin: str, *, resend: bool = False) -> Feed:
        return Feed(self.db, destination, origin, resend=resend)

    def destination(self, address: str) -> int | None:
        return self.destinations.find(address)

    def _commit_during(self, work: Callable[[], None]) -> None:
        from concurrent.futures import ThreadPoolExecutor

        with ThreadPoolExecutor(1) as pool:
            commit = pool.submit(self.db.execute, "COMMIT")
            work()
            commit.result()

    def _prepare(self, on_disk: bool) -> None:
        if self._version() == 0:
            self._create(on_disk)
        elif self._version() < FORMAT_VERSION:
            self._migrate()
        if (version := self._version()) > FORMAT_VERSION:
            raise StoreError(
                f"{self.home / FILE_NAME} has format {version}, from a newer lineferry; this one "
                f"reads format {FORMAT_VERSION}. Upgrade lineferry, or choose another --home."
            )
        self.db.execute("PRAGMA cache_size = -16000")
        # A trigger makes each insert keep an undo log, which on disk doubles its cost.
        self.db.execute("PRAGMA temp_store = MEMORY")
        self.db.execute("PRAGMA journal_size_limit = 8000000")

    def _version(self) -> int:
        return int(self.db.execute("PRAGMA user_version").fetchone()[0])

    def _migrate(self) -> None:
        """One transaction, so a process that is killed leaves the old format whole."""
        from lineferry.store.migration import migrate_from_1

        with self.transaction():
            if self._version() == 1:
                migrate_from_1(self.db, _schema())
                self.db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def _create(self, on_disk: bool) -> None:
        script = f"BEGIN IMMEDIATE; {_schema()}; PRAGMA user_version = {FORMAT_VERSION}; COMMIT;"
        if not on_disk:
            self.db.executescript(script)
            return
        # SQLite does not wait for its turn when it switches the journal.
        with locks.turn(self.home, "create", locks.FOREVER):
            if self._version() == 0:
                self.db.execute("PRAGMA page_size = 8192")
                self.db.execute("PRAGMA journal_mode = WAL")
                self.db.executescript(script)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        if not Store.is_own_fault(error):
            raise
        remedies = (remedy for sign, remedy in _REMEDIES.items() if sign in str(error))
        raise StoreError(f"{path}: {error}. {next(remedies, _CHECK_THE_FOLDER)}.") from error
    except DECODING_ERRORS as error:
        raise StoreError(f"{path}: a row is damaged ({error}). {_RESTORE}.") from error


def _schema() -> str:
    return Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
