"""The status of every table as JSON, a few tables at a time: the whole may have over 100 MB."""

from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

import msgspec

from lineferry.config.home import Home
from lineferry.config.remote import is_remote
from lineferry.queries.answers import TableStatus
from lineferry.queries.catalog import checked_env_option, open_catalog
from lineferry.queries.lookup import Lookup
from lineferry.queries.nodes import Nodes
from lineferry.queries.sharing import StoreState, shared_snapshot
from lineferry.queries.statuses import Statuses
from lineferry.store import Store
from lineferry.store.packing import pack, unpack

_TABLES_AT_A_TIME = 100


class _Request(msgspec.Struct, frozen=True):
    state: StoreState
    env: str | None
    history: int


class _SecondHalf(msgspec.Struct, frozen=True):
    tables: list[str] = []
    packed: list[bytes] = []


def statuses_as_json(home: Home, *, env: str | None, history: int) -> Iterator[bytes]:
    """The pieces of `Catalog.statuses` as indented JSON."""
    is_empty = True
    for items in filter(None, _all_items(home, env, history)):
        yield b"[\n" if is_empty else b",\n"
        yield items
        is_empty = False
    yield b"[]" if is_empty else b"\n]"


def _all_items(home: Home, env: str | None, history: int) -> Iterator[bytes]:
    if is_remote():
        with open_catalog(home, env=env) as catalog:
            yield _items(catalog.statuses(history=history))
        return
    with shared_snapshot(home) as (store, state, workers):
        request = _Request(state, checked_env_option(env), history)
        done: Iterable[_SecondHalf] = [_SecondHalf()]
        if workers:
            done = workers.map_ahead(_second_half, [request], _Request, _SecondHalf)
        listing = _Listing(store, request)
        first, second = listing.halves()
        yield from listing.items(first)
        (other,) = done
        yield from map(unpack, other.packed) if other.tables == second else listing.items(second)


def _second_half(request: _Request) -> _SecondHalf:
    with request.state.reopened() as store:
        if store is None:
            return _SecondHalf()
        listing = _Listing(store, request)
        _, tables = listing.halves()
        return _SecondHalf(tables, list(map(pack, listing.items(tables))))


class _Listing:
    def __init__(self, store: Store, request: _Request) -> None:
        store.expect_scattered_reads()
        self._history = request.history
        self._nodes = Nodes(store, request.state.now)
        self._statuses = Statuses(store, self._nodes, request.state.now)
        self._ranking = self._statuses.ranking(Lookup(store, self._nodes.graph, request.env).admits)

    def halves(self) -> tuple[list[str], list[str]]:
        """The tables in order, in two equal shares of work. A check counts as much as a table."""
        checks = self._nodes.checks.states(self._ranking.health)
        work = list(accumulate((1 + len(own) for own in checks.values()), initial=0))
        tables, middle = list(checks), bisect(work, work[-1] / 2)
        return tables[:middle], tables[middle:]

    def items(self, tables: Sequence[str]) -> Iterator[bytes]:
        for start in range(0, len(tables), _TABLES_AT_A_TIME):
            some = tables[start : start + _TABLES_AT_A_TIME]
            yield _items(self._statuses.many(some, self._ranking.blamed, self._history))


def _items(statuses: list[TableStatus]) -> bytes:
    """The lines between the list's brackets."""
    return msgspec.json.format(msgspec.json.encode(statuses))[2:-2]
