"""Sends a share of a large outbox from a spare core, while the sender goes on with its own.

Each entity's proposals still arrive in order, because no entity is in both shares. The worker
takes only what needs no judgement, and never opens the store. All that it leaves stays in the
outbox for the sender.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager

import msgspec

from lineferry._util.parallel import Workers, spare_cores
from lineferry.config.server import Server
from lineferry.datahub.delivery import failures
from lineferry.datahub.delivery.batches import Batches
from lineferry.datahub.delivery.changes import fault_in, is_self_contained
from lineferry.datahub.delivery.client import Client, load_sdk
from lineferry.datahub.delivery.platforms import PlatformNames
from lineferry.datahub.delivery.posting import post_batch
from lineferry.datahub.delivery.releases import Release
from lineferry.store import Store
from lineferry.store.damage import DECODING_ERRORS
from lineferry.store.outbox import Outbox, Proposal

_PROPOSALS_WORTH_A_WORKER = 10_000
_BATCHES_IN_A_SHARE = 5


class _WorkerShare(msgspec.Struct):
    server: Server
    batch_size: int
    proposals: list[Proposal]
    taken: set[str]
    """The entities that have earlier proposals in the sender's share."""
    release: Release | None
    unnamed_platforms: set[str]


class _WorkerReceipt(msgspec.Struct):
    accepted: set[int] = set()
    has_failed: bool = False


class SecondConnection:
    """It is given up at its first failure. The sender will meet that too, and deal with it."""

    def __init__(
        self, store: Store, outbox: Outbox, server: Server, client: Client, platforms: PlatformNames
    ) -> None:
        """The worker is told what the sender's `client` and `platforms` have learned."""
        self._store = store
        self._outbox = outbox
        self._server = server
        self._client = client
        self._platforms = platforms
        self._workers: Workers | None = None

    @property
    def is_open(self) -> bool:
        return self._workers is not None

    @contextmanager
    def opened_for(self, proposals: int) -> Iterator[None]:
        """It opens only if that many are worth it, and a worker can be had."""
        is_alone = self._server.max_threads is not None and self._server.max_threads < 2
        if wanted := proposals >= _PROPOSALS_WORTH_A_WORKER and not is_alone:
            load_sdk()  # Once, for both processes.
        with spare_cores(wanted=wanted, preload=__name__, most=1) as self._workers:
            yield

    def send_beside(self, send: Callable[[int], int], batches: Batches, up_to: int) -> int:
        """Have `send` settle the next few batches, and send as many behind them meanwhile.

        `send` settles one batch up to an id. Both return how many proposals they settled.
        """
        assert self._workers is not None
        size = batches.limit * _BATCHES_IN_A_SHARE
        first = self._outbox.entities_waiting(up_to=up_to, limit=size)
        middle = max(first, default=up_to)
        ours = self._outbox.waiting(
            after=middle, up_to=up_to, limit=size, max_bytes=batches.max_bytes
        )
        share = _WorkerShare(
            self._server,
            batches.limit,
            ours,
            set(first.values()),
            self._client.known_release,
            self._platforms.unnamed,
        )
        receipts = self._workers.map_ahead(_send_share, [share], _WorkerShare, _WorkerReceipt)
        try:
            settled = sum(iter(lambda: send(middle), 0))
        except Exception:  # An interruption does not wait: it kills the worker.
            self._acknowledge(ours, next(receipts))
            raise
        return settled + self._acknowledge(ours, next(receipts))

    def _acknowledge(self, proposals: Sequence[Proposal], receipt: _WorkerReceipt) -> int:
        if receipt.has_failed:
            self._workers = None
        if accepted := [each for each in proposals if each.id in receipt.accepted]:
            with self._store.transaction(durable=False):
                self._outbox.acknowledge(accepted)
        return len(accepted)


def _send_share(share: _WorkerShare) -> _WorkerReceipt:
    receipt = _WorkerReceipt()
    with closing(Client(share.server)) as client:
        if share.release:
            client.release = share.release
        platforms = PlatformNames(client, share.unnamed_platforms)
        try:
            free = list(_free(share.proposals, share.taken))
            for start in range(0, len(free), share.batch_size):
                batch = free[start : start + share.batch_size]
                post_batch(batch, client, platforms)
                receipt.accepted.update(each.id for each in batch)
        except (failures.RequestError, *DECODING_ERRORS):
            receipt.has_failed = True
    return receipt


def _free(proposals: Sequence[Proposal], taken: set[str]) -> Iterator[Proposal]:
    """Those that need no judgement, and overtake no proposal of their own entity."""
    for each in proposals:
        if each.urn in taken or each.timeouts or not is_self_contained(each) or fault_in(each):
            taken.add(each.urn)
        else:
            yield each
