"""The status of every table as JSON, a few tables at a time: the whole may have 100 MB and more."""

from bisect import bisect
from collections.abc import Iterable, Iterator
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
from lineferry.store.packing import pack, unpack

_TABLES_AT_A_TIME = 100
_OWN_SHARE = 0.45
"""This process also writes the output."""


class _StatusShare(msgspec.Struct, frozen=True):
    state: StoreState
    tables: list[str]
    blamed: dict[str, str]
    history: int


def statuses_as_json(home: Home, *, env: str | None, history: int) -> Iterator[bytes]:
    """The pieces of `Catalog.statuses` as indented JSON."""
    before = b"[\n"
    for items in filter(None, _all_items(home, env, history)):
        yield before
        yield items
        before = b",\n"
    yield b"\n]" if before == b",\n" else b"[]"


def _all_items(home: Home, env: str | None, history: int) -> Iterator[bytes]:
    if is_remote():
        with open_catalog(home, env=env) as catalog:
            yield _items(catalog.statuses(history=history))
        return
    with shared_snapshot(home) as (store, state, workers):
        store.expect_scattered_reads()
        nodes = Nodes(store, state.now)
        statuses = Statuses(store, nodes, state.now)
        health, blamed = statuses.ranking(
            Lookup(store, nodes.graph, checked_env_option(env)).admits
        )
        tables = list(health)
        middle = _own_share(nodes, tables) if workers else len(tables)
        own, other = (
            _StatusShare(state, e, blamed, history) for e in (tables[:middle], tables[middle:])
        )
        done: Iterable[list[bytes]] = [[]]
        if workers:
            done = workers.map_ahead(_packed_elsewhere, [other], _StatusShare, list[bytes])
        yield from _items_of(statuses, own)
        (packed,) = done
        yield from map(unpack, packed) if packed else _items_of(statuses, other)


def _own_share(nodes: Nodes, tables: list[str]) -> int:
    """How many of the tables are this process's. One takes about as long as each of its checks."""
    work = list(
        accumulate((1 + len(own) for own in nodes.checks.states(tables).values()), initial=0)
    )
    return bisect(work, work[-1] * _OWN_SHARE)


def _packed_elsewhere(share: _StatusShare) -> list[bytes]:
    with share.state.reopened() as store:
        if store is None:
            return []
        store.expect_scattered_reads()
        statuses = Statuses(store, Nodes(store, share.state.now), share.state.now)
        return list(map(pack, _items_of(statuses, share)))


def _items_of(statuses: Statuses, share: _StatusShare) -> Iterator[bytes]:
    for start in range(0, len(share.tables), _TABLES_AT_A_TIME):
        tables = share.tables[start : start + _TABLES_AT_A_TIME]
        yield _items(statuses.many(tables, share.blamed, share.history))


def _items(statuses: list[TableStatus]) -> bytes:
    """The lines between the list's brackets."""
    return msgspec.json.format(msgspec.json.encode(statuses))[2:-2]
