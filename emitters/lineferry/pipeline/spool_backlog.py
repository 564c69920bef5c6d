"""Shows and mends what lies in the spools: this machine's, the server's, and that in the store."""

from msgspec import Struct

from lineferry.client.operations import served
from lineferry.config.home import Home
from lineferry.config.remote import is_remote
from lineferry.errors import LineferryError
from lineferry.spool import Spool, open_spool
from lineferry.spool.stored import StoredSpool
from lineferry.store import Store


class EntrySetAside(Struct, frozen=True):
    name: str
    reason: str
    location: str
    """That of its spool."""


class SpoolBacklog(Struct, kw_only=True):
    location: str = ""
    waiting: int = 0
    set_aside: list[EntrySetAside] = []
    problem: str | None = None
    """Why the spool could not be read."""

    @property
    def needs_attention(self) -> bool:
        return bool(self.waiting or self.set_aside or self.problem)


def own_backlog(home: Home) -> SpoolBacklog:
    """That of this machine's spool. It raises nothing, and needs neither store nor server."""
    try:
        return _backlog(open_spool(home=home))
    except LineferryError as error:
        return SpoolBacklog(problem=str(error))


@served("/outbox/spools", writes=False)
def store_backlogs(home: Home) -> list[SpoolBacklog]:
    """What lies in the spool of the store's machine, and in the spool within the store."""
    with Store.snapshot(home) as store:
        in_store = _backlog(StoredSpool(store))
    return [own_backlog(home), in_store]


def spool_backlogs(home: Home) -> list[SpoolBacklog]:
    """Those of all spools, each once. This machine and the server may share one."""
    found = store_backlogs(home)
    if is_remote() and (own := own_backlog(home)) not in found:
        found.append(own)
    return found


def in_total(backlogs: list[SpoolBacklog]) -> SpoolBacklog:
    """Their sum, under the location of the first that holds something."""
    return SpoolBacklog(
        location=next((each for each in backlogs if each.needs_attention), backlogs[0]).location,
        waiting=sum(each.waiting for each in backlogs),
        set_aside=[entry for each in backlogs for entry in each.set_aside],
        problem=next((each.problem for each in backlogs if each.problem), None),
    )


def clear_set_aside(home: Home, *, retry: bool) -> int:
    """Queue again, or else delete, the entries that all spools have set aside. Returns how many."""
    cleared = clear_store_set_aside(home, retry=retry)
    return cleared + (_clear(open_spool(home=home), retry) if is_remote() else 0)


@served("/outbox/set_aside", writes=True)
def clear_store_set_aside(home: Home, *, retry: bool) -> int:
    """Queue again, or else delete, the entries set aside on the store's machine or in the store."""
    with Store.open(home, create=False) as store:
        return _clear(open_spool(home=home), retry) + _clear(StoredSpool(store), retry)


def _backlog(spool: Spool) -> SpoolBacklog:
    aside = [
        EntrySetAside(name, spool.reason_aside(name), spool.location)
        for name in spool.names_aside()
    ]
    return SpoolBacklog(location=spool.location, waiting=len(spool.names()), set_aside=aside)


def _clear(spool: Spool, retry: bool) -> int:
    names = spool.names_aside()
    for name in names:
        if retry:
            spool.retry_aside(name)
        else:
            spool.drop_aside(name)
    return len(names)
