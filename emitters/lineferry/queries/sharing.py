"""Lets a spare core take a share of a large answer, from the same state of the store."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec

from lineferry import clock
from lineferry._util.parallel import Workers, spare_cores
from lineferry.config.home import Home
from lineferry.store import Store

_ENTITIES_WORTH_A_WORKER = 3000


class StoreState(msgspec.Struct, frozen=True):
    """All that another process needs to read the same."""

    home: bytes | None
    version: int
    now: int

    @contextmanager
    def reopened(self) -> Iterator[Store | None]:
        """None if something was recorded since. The first process must then do the work."""
        with Store.snapshot(None if self.home is None else os.fsdecode(self.home)) as store:
            yield store if store.statements.version() == self.version else None


@contextmanager
def shared_snapshot(home: Home) -> Iterator[tuple[Store, StoreState, Workers | None]]:
    """There are workers only for a large store, and on a machine with a core to spare."""
    # The fork comes between the two, because it must not inherit a connection to SQLite.
    with Store.snapshot(home) as store:
        is_large = store.entities.count() > _ENTITIES_WORTH_A_WORKER
    with spare_cores(wanted=is_large, preload=__name__) as workers, Store.snapshot(home) as store:
        place = None if home is None else os.fsencode(home)
        yield store, StoreState(place, store.statements.version(), clock.now()), workers
