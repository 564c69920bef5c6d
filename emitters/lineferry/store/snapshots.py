"""One snapshot after another, for a process that answers many queries."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING

from lineferry._util.lazy import require_extra
from lineferry.config.home import Home
from lineferry.config.store import StoreUrl, find_store
from lineferry.errors import StoreError
from lineferry.store.database import Store

if TYPE_CHECKING:
    from lineferry.store.engines.postgres import PostgresEngine

# A new connection checks the store's format again.
_SECONDS_TO_KEEP = 60


class Snapshots:
    """It keeps its connection to PostgreSQL, since making one takes longer than most queries."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._open = ExitStack()
        self._engine: PostgresEngine | None = None
        self._expires = 0.0

    @contextmanager
    def take(self) -> Iterator[Store]:
        """The store as it is now. A connection that was lost meanwhile is replaced."""
        location = find_store(self._home)
        if not (isinstance(location, StoreUrl) and (engine := self._begin(location))):
            with Store.at(location, snapshot=True) as store:
                yield store
            return
        try:
            yield Store(engine, location, is_snapshot=True)
        finally:
            with suppress(StoreError):
                engine.db.execute("ROLLBACK")

    def _begin(self, url: StoreUrl) -> "PostgresEngine | None":
        """None while the store does not exist."""
        if self._engine and time.monotonic() < self._expires:
            with suppress(StoreError):
                self._engine.begin_snapshot()
                return self._engine
        require_extra("postgres", "psycopg")
        from lineferry.store.engines.postgres import PostgresEngine

        self._engine = None
        self._open.close()
        self._engine = self._open.enter_context(PostgresEngine.open(url, create=False))
        self._expires = time.monotonic() + _SECONDS_TO_KEEP
        if self._engine:
            self._engine.begin_snapshot()
        return self._engine
