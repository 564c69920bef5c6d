"""Opens the store on its engine, and makes writes all or nothing."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from pathlib import Path

from lineferry._util.lazy import require_extra
from lineferry.config.home import Home
from lineferry.config.store import StoreLocation, StoreUrl, find_store
from lineferry.errors import StoreError
from lineferry.store.changes import KeptChanges
from lineferry.store.channels import Channels
from lineferry.store.damage import DECODING_ERRORS, check_rows, is_damaged_row
from lineferry.store.destinations import Destinations
from lineferry.store.engines import Engine
from lineferry.store.engines.sqlite import SqliteEngine, is_fault_of_the_file
from lineferry.store.entities import StoredEntities
from lineferry.store.index import Index
from lineferry.store.measured import MeasuredFacts
from lineferry.store.memory import StoredMemory
from lineferry.store.monitors import MonitorStore
from lineferry.store.mutes import Mutes
from lineferry.store.origins import Origins
from lineferry.store.proposals import Feed, Proposals
from lineferry.store.recent import RecentFacts
from lineferry.store.reminders import Reminders
from lineferry.store.results import Results
from lineferry.store.runs import Runs
from lineferry.store.spooled import SpooledFiles
from lineferry.store.statements import Statements
from lineferry.store.table_events import TableEvents
from lineferry.store.timeline import Timeline
from lineferry.store.verdicts import Verdicts


class Store:
    """Each attribute holds the SQL of one part. `engine` and `db` are for this package alone."""

    def __init__(self, engine: Engine, location: StoreLocation, *, is_snapshot: bool) -> None:
        self.engine = engine
        self.db = connection = engine.db
        self.location = location
        self.origins = Origins(connection)
        self.statements = Statements(connection)
        self.index = Index(connection)
        self.entities = StoredEntities(connection, is_snapshot=is_snapshot)
        self.results = Results(connection)
        self.verdicts = Verdicts(connection)
        self.runs = Runs(connection)
        self.table_events = TableEvents(connection)
        self.measured = MeasuredFacts(connection)
        self.monitors = MonitorStore(connection)
        self.destinations = Destinations(connection)
        self.channels = Channels(connection)
        self.spooled = SpooledFiles(connection)
        self.changes = KeptChanges(connection)
        self.timeline = Timeline(connection)
        self.recent = RecentFacts(connection)
        self.mutes = Mutes(connection)
        self.reminders = Reminders(connection)

    @staticmethod
    def exists(home: Home) -> bool:
        """Whether there is a store. One in PostgreSQL counts even before its first use."""
        location = find_store(home)
        return isinstance(location, StoreUrl) or location.exists()

    @staticmethod
    def is_own_fault(error: BaseException) -> bool:
        """Whether an error is about the store itself, and not about what was written."""
        return is_fault_of_the_file(error) or is_damaged_row(error)

    @classmethod
    def open(cls, home: Home, *, create: bool = True) -> AbstractContextManager["Store"]:
        """Without `create`, a store that does not exist yet is an empty one in memory."""
        return cls.at(find_store(home), create=create)

    @classmethod
    def snapshot(cls, home: Home) -> AbstractContextManager["Store"]:
        """The store as of its first read. It neither waits for a writer nor holds one up."""
        return cls.at(find_store(home), snapshot=True)

    @classmethod
    @contextmanager
    def at(
        cls, location: StoreLocation, *, create: bool = True, snapshot: bool = False
    ) -> Iterator["Store"]:
        engine: AbstractContextManager[Engine]
        if isinstance(location, Path):
            opening = (
                SqliteEngine.snapshot if snapshot else partial(SqliteEngine.open, create=create)
            )
            engine = opening(location)
        else:
            engine = _postgres(location, create=create and not snapshot, snapshot=snapshot)
        try:
            with engine as opened:
                yield cls(opened, location, is_snapshot=snapshot)
        except DECODING_ERRORS as error:
            raise StoreError(
                f"{location}: a row is damaged ({error}). "
                "Restore it from a backup, or move it away and ingest again."
            ) from error

    @property
    def is_remote(self) -> bool:
        """Whether it is in PostgreSQL, where a live process may lose its connection and turns."""
        return isinstance(self.location, StoreUrl)

    def expect_scattered_reads(self) -> None:
        """Speeds up a snapshot's reading of many histories. The file then counts as its memory."""
        self.engine.expect_scattered_reads()

    def check(self) -> None:
        """Read the whole store, and raise if a page or a row is damaged."""
        self.engine.check_pages()
        check_rows(self.engine)

    def transaction(
        self,
        *,
        keep: bool = True,
        durable: bool = True,
        meanwhile: Callable[[], None] | None = None,
    ) -> AbstractContextManager[None]:
        """Without `durable`, a power cut may undo the commit, though never a part of it.

        `meanwhile` runs while the commit waits for the disk, and must not use the store.
        """
        return self.engine.transaction(keep=keep, durable=durable, meanwhile=meanwhile)

    @contextmanager
    def in_batches(self) -> Iterator[None]:
        """Facts are recorded within this, and are sure to be written only once it ends."""
        parts = (self.index, self.statements, self.results, self.runs, self.table_events)
        with ExitStack() as stack:
            for part in parts:
                stack.enter_context(part.in_batches())
            yield

    def turn(self, work: str, seconds: float) -> AbstractContextManager[bool]:
        """Wait until no other process does this work. Gives whether the turn came in time."""
        return self.engine.turn(work, seconds)

    def memory(self) -> StoredMemory:
        return StoredMemory(self.db)

    def proposals(self, destination: int | None) -> Proposals:
        return Proposals(self.db, destination)

    def feed(self, destination: int, origin: str, *, resend: bool = False) -> Feed:
        return Feed(self.db, destination, origin, resend=resend)

    def destination(self, address: str) -> int | None:
        return self.destinations.find(address)


@contextmanager
def _postgres(url: StoreUrl, *, create: bool, snapshot: bool) -> Iterator[Engine]:
    require_extra("postgres", "psycopg")
    from lineferry.store.engines.postgres import PostgresEngine

    with PostgresEngine.open(url, create=create) as engine, ExitStack() as stack:
        if engine and snapshot:
            engine.begin_snapshot()
        yield engine or stack.enter_context(SqliteEngine.empty())
