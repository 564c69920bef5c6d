"""Makes the file's document from the store. For a large one, a spare core does half the work."""

import gc
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import msgspec

from lineferry._util.parallel import Workers
from lineferry.config.home import Home
from lineferry.errors import InputError
from lineferry.queries.lookup import empty_store
from lineferry.queries.sharing import StoreState, shared_snapshot
from lineferry.report.document import NODES_IN_A_BATCH, file_document, packed
from lineferry.report.parts import LONGEST_HISTORY, PageParts, Part
from lineferry.report.records import PageOverview

_SHORTEST_HISTORY = 10
_RESULTS_IN_A_FILE = 300_000
_OWN_SHARE_OF_DETAILS = 0.75
"""The worker has the columns too, which leaves each process about half of the work."""


class ReportContent(msgspec.Struct, frozen=True):
    html: str
    tables: int
    checks: int


class _Share(msgspec.Struct, frozen=True):
    """The columns of all nodes, and the details of those from `first` on."""

    state: StoreState
    length: int
    first: int


@contextmanager
def _without_collecting_garbage() -> Iterator[None]:
    """Millions of records are made and none is in a circle, so looking for any only takes time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_without_collecting_garbage()
def make_content(home: Home, datahub_ui: str | None) -> ReportContent:
    with shared_snapshot(home) as (store, state, workers):
        if store.entities.is_empty():
            raise InputError(empty_store(store.location))
        length = _RESULTS_IN_A_FILE // max(store.results.count_checks(), 1)
        length = max(_SHORTEST_HISTORY, min(length, LONGEST_HISTORY))
        return _content(PageParts(store, state.now, length), state, workers, datahub_ui)


def _content(
    parts: PageParts, state: StoreState, workers: Workers | None, datahub_ui: str | None
) -> ReportContent:
    urns = parts.all_nodes()
    middle = int(len(urns) * _OWN_SHARE_OF_DETAILS) // NODES_IN_A_BATCH * NODES_IN_A_BATCH
    share = _Share(state, parts.length, middle if workers else len(urns))
    done: Iterable[list[str]] = [[]]
    if workers:
        done = workers.map_ahead(_packed_elsewhere, [share], _Share, list[str])
    overview = parts.overview(datahub_ui)
    blocks = _packed(parts, ["details"], urns[: share.first]) + _packed_explanations(
        parts, overview
    )
    (theirs,) = done
    blocks += theirs or _packed_share(parts, share)
    tables = [node.urn for node in overview.nodes if node.kind == "table"]
    return ReportContent(file_document(overview, blocks), len(tables), parts.count_checks(tables))


def _packed_elsewhere(share: _Share) -> list[str]:
    with share.state.reopened() as store:
        return (
            _packed_share(PageParts(store, share.state.now, share.length), share) if store else []
        )


def _packed_share(parts: PageParts, share: _Share) -> list[str]:
    urns = parts.all_nodes()
    columns = _packed(parts, ["schemas", "code", "links"], urns)
    return columns + _packed(parts, ["details"], urns[share.first :], share.first)


def _packed(parts: PageParts, names: list[Part], urns: list[str], first: int = 0) -> list[str]:
    read = parts.read(names, urns)
    return [block for name in names for block in packed(name, next(read), first)]


def _packed_explanations(parts: PageParts, overview: PageOverview) -> list[str]:
    causes = [overview.nodes[cause.node].urn for cause in overview.causes]
    explained = parts.by_urn("explanations", causes)
    return packed("explanations", [explained.get(node.urn) for node in overview.nodes])
