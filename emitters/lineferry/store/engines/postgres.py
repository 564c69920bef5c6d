"""The store in a schema of PostgreSQL.

Writers take turns by an advisory lock, as they do in SQLite, so ids give the order of commits and
no logic differs. Within a transaction, only a statement whose rows are read waits for the server.
"""

import hashlib
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import chain
from typing import Any

import psycopg

from lineferry import clock
from lineferry.config.store import STORE_VARIABLE, StoreUrl
from lineferry.errors import StoreError
from lineferry.store.engines.base import WRITERS_WAIT_SECONDS, refuse_newer
from lineferry.store.engines.postgres_connection import PostgresConnection
from lineferry.store.engines.postgres_sql import SERVER_TIME, postgres_schema, translated

_OLDEST_RELEASE = 14
_POLL_SECONDS = 0.05
_SETTINGS = {
    "lock_timeout": f"{WRITERS_WAIT_SECONDS}s",
    # A role may have short ones for other programs' sake, and a transaction here can be long.
    "statement_timeout": "0",
    "idle_in_transaction_session_timeout": "0",
    "idle_session_timeout": "0",
    # The server frees the locks of a machine that has vanished.
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
    # Statistics lag behind tables that fill and empty within seconds. Every statement is written
    # for look-ups in an index, which is all that SQLite does.
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    "enable_material": "off",
    "jit": "off",
    "default_transaction_isolation": "read committed",
}

# When a connection is lost, the driver logs what it could not clean up, beside the error itself.
logging.getLogger("psycopg").addHandler(logging.NullHandler())


class PostgresEngine:
    def __init__(self, db: PostgresConnection, url: StoreUrl) -> None:
        self.db = db
        self._url = url
        self._driver = db.driver

    @classmethod
    @contextmanager
    def open(cls, url: StoreUrl, *, create: bool) -> Iterator["PostgresEngine | None"]:
        """None if the store does not exist, and is not to be created."""
        with closing(PostgresConnection(url)) as db:
            engine = cls(db, url)
            engine._configure()
            version = engine._version()
            if version is None and create:
                version = engine._create()
            refuse_newer(version or 0, url, STORE_VARIABLE)
            yield engine if version else None

    def begin_snapshot(self) -> None:
        self.db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY")

    @contextmanager
    def transaction(
        self, *, keep: bool, durable: bool, meanwhile: Callable[[], None] | None
    ) -> Iterator[None]:
        try:
            with self.db.explained, self._driver.pipeline():
                self.db.execute("BEGIN")
                if not durable:
                    self.db.execute("SET LOCAL synchronous_commit = off")
                self.db.execute("SELECT pg_advisory_xact_lock(?)", [self._lock("write")])
                yield
                self.db.execute("COMMIT" if keep else "ROLLBACK")
                if keep and meanwhile:
                    meanwhile()
        except BaseException:
            with suppress(psycopg.Error):
                self._driver.rollback()
            raise

    @contextmanager
    def turn(self, work: str, seconds: float) -> Iterator[bool]:
        lock, deadline = [self._lock(work)], time.monotonic() + seconds
        while not self.db.execute("SELECT pg_try_advisory_lock(?)", lock).fetchone()[0]:
            if time.monotonic() >= deadline:
                yield False
                return
            time.sleep(_POLL_SECONDS)
        try:
            yield True
        finally:
            with suppress(StoreError):  # A connection that is lost holds no lock.
                self.db.execute("SELECT pg_advisory_unlock(?)", lock)

    def expect_scattered_reads(self) -> None:
        """The server has a cache of its own."""

    def check_pages(self) -> None:
        """The server's own checksums see to that."""

    def shrink(self) -> bool:
        """Autovacuum reuses the room."""
        return True

    def continue_ids(self, table: str) -> None:
        sequence = f"pg_get_serial_sequence('{table}', 'id')"
        self.db.execute(f"SELECT setval({sequence}, max(id)) FROM {table}")

    def dump(self, table: str, columns: Sequence[str]) -> Iterator[Sequence[Any]]:
        with self.db.explained, self._driver.cursor(table, binary=True) as cursor:
            cursor.itersize = 1000
            query, _ = translated(f"SELECT {','.join(columns)} FROM {table}")
            yield from cursor.execute(query.encode())

    def _lock(self, work: str) -> int:
        """Advisory locks are shared by all that use the database."""
        digest = hashlib.sha256(f"lineferry {self._url.schema} {work}".encode()).digest()
        return int.from_bytes(digest[:8], "big", signed=True)

    def _configure(self) -> None:
        if (release := self._driver.info.server_version // 10_000) < _OLDEST_RELEASE:
            raise StoreError(
                f"{self._url} is PostgreSQL {release}. The store needs {_OLDEST_RELEASE} or newer."
            )
        settings = _SETTINGS | {"search_path": f'"{self._url.schema}"'}
        calls = ", ".join(["set_config(?, ?, false)"] * len(settings))
        offset = f"set_config('lineferry.clock_offset', CAST(? - {SERVER_TIME} AS text), false)"
        self.db.execute(
            f"SELECT {calls}, {offset}",
            [*chain.from_iterable(settings.items()), clock.now()],
        )

    def _version(self) -> int | None:
        # The catalog's own tables show what another process has just made; its caches may not.
        query = "SELECT 1 FROM pg_tables WHERE schemaname = ? AND tablename = 'format'"
        if not self.db.execute(query, [self._url.schema]).fetchone():
            return None
        table = f'"{self._url.schema}".format'
        return int(self.db.execute(f"SELECT version FROM {table}").fetchone()[0])

    def _create(self) -> int | None:
        with self.db.explained, self._driver.transaction():
            self.db.execute("SELECT pg_advisory_xact_lock(?)", [self._lock("write")])
            if self._version() is None:
                # IF NOT EXISTS would need a right that the owner of a ready schema may lack.
                query = "SELECT 1 FROM pg_namespace WHERE nspname = ?"
                if not self.db.execute(query, [self._url.schema]).fetchone():
                    self.db.execute(f'CREATE SCHEMA "{self._url.schema}"')
                self._driver.execute(postgres_schema().encode())
            return self._version()
