"""Sends what waits, in order, and narrows a rejected batch down to its bad proposals."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from itertools import count, cycle

from lineferry.config.server import Server
from lineferry.datahub.delivery import failures
from lineferry.datahub.delivery.backoff import Backoff
from lineferry.datahub.delivery.changes import changes_for, fault_in, next_batch
from lineferry.datahub.delivery.client import Client, load_sdk
from lineferry.store import Store
from lineferry.store.outbox import HELD_FOR_DEFINITION, Outbox, Proposal
from lineferry.summary import Progress

MAX_BATCH_PROPOSALS = 200
MAX_BATCH_BYTES = 4 * 2**20

_SMALLEST_SHRUNK_BATCH = 25


class Sender:
    """Needs the destination's lock: with one sender at a time, order holds."""

    def __init__(self, store: Store, outbox: Outbox, server: Server, retry_seconds: float) -> None:
        self._store = store
        self._outbox = outbox
        self._server = server
        self._retry_seconds = retry_seconds
        self._client = Client(server)
        self._limit = min(server.max_per_batch, MAX_BATCH_PROPOSALS)
        self._max_bytes = MAX_BATCH_BYTES

    def send_all(self, up_to: int, progress: Progress) -> None:
        """Settle every proposal up to that id, or raise why nothing more can be sent for now."""
        done, total = 0, self._outbox.count("waiting", up_to=up_to)
        try:
            while settled := self._send_next(up_to):
                done += settled
                progress("Sending to DataHub", min(done, total), total)
        except failures.RefusedError as refusal:
            with self._store.transaction(durable=False):
                self._outbox.note_failure(str(refusal))
            raise

    def close(self) -> None:
        self._client.close()

    def _send_next(self, up_to: int) -> int:
        batch = next_batch(self._outbox, up_to=up_to, limit=self._limit, max_bytes=self._max_bytes)
        if not batch:
            return 0
        # A batch that a slow server never finishes in time must not block the outbox for good.
        if timeouts := batch[0].timeouts:
            batch = batch[: max(_SMALLEST_SHRUNK_BATCH, self._limit >> min(timeouts, 8))]
        self._settle(self._without(batch, fault_in))
        return len(batch)

    def _settle(self, batch: Sequence[Proposal], *, narrowing: bool = False) -> None:
        if undefined := self._outbox.undefined_checks():
            batch = self._without(batch, partial(_orphaned, undefined))
        if not batch:
            return
        try:
            self._send_with_retries(batch, narrowing=narrowing)
        except failures.RejectedError as rejection:
            if len(batch) == 1:
                self._set_aside(batch[0], str(rejection))
                return
            if isinstance(rejection, failures.TooLargeError):
                self._shrink_below(batch)
            middle = len(batch) // 2
            self._settle(batch[:middle], narrowing=True)
            self._settle(batch[middle:], narrowing=True)
        else:
            # An acknowledgement lost to a power cut costs only a harmless resend.
            with self._store.transaction(durable=False):
                self._outbox.acknowledge(batch)

    def _send_with_retries(self, batch: Sequence[Proposal], *, narrowing: bool) -> None:
        """Send and retry. A 500 counts against the batch only while other writes succeed."""
        load_sdk()  # Before the budget starts.
        backoff = Backoff(self._retry_seconds, self._server.timeout_sec)
        server_works = narrowing and len(batch) > 1
        for attempt in count(1):
            try:
                self._send(batch)
                return
            except failures.ServerFaultError as fault:
                if server_works:
                    raise failures.RejectedError(str(fault)) from fault
                server_works = attempt > 1 and self._others_get_through()
                if not server_works and attempt > 1:
                    self._pause(backoff, fault)
            except failures.UnavailableError as failure:
                server_works = False
                self._pause(backoff, failure, batch)

    def _send(self, batch: Sequence[Proposal]) -> None:
        if changes := list(changes_for(batch, self._client)):
            self._client.send(changes)

    def _pause(
        self, backoff: Backoff, failure: failures.UnavailableError, batch: Sequence[Proposal] = ()
    ) -> None:
        timed_out = batch if isinstance(failure, failures.TimedOutError) else ()
        with self._store.transaction(durable=False):
            self._outbox.note_failure(str(failure), timed_out)
        backoff.wait(failure)

    def _others_get_through(self) -> bool:
        try:
            self._send([next(self._canaries)])
        except (StopIteration, failures.UnavailableError, failures.RejectedError):
            return False
        return True

    @cached_property
    def _canaries(self) -> Iterator[Proposal]:
        # Several, since any one of them may be the very proposal that the server chokes on.
        return cycle([each for each in self._outbox.harmless(8) if not fault_in(each)])

    def _shrink_below(self, batch: Sequence[Proposal]) -> None:
        self._max_bytes = min(self._max_bytes, sum(len(each.json) for each in batch) // 2)

    def _without(
        self, batch: Sequence[Proposal], objection: Callable[[Proposal], str | None]
    ) -> list[Proposal]:
        sound = []
        for proposal in batch:
            if reason := objection(proposal):
                self._set_aside(proposal, reason)
            else:
                sound.append(proposal)
        return sound

    def _set_aside(self, proposal: Proposal, reason: str) -> None:
        with self._store.transaction(durable=False):
            self._outbox.reject(proposal, reason)


def _orphaned(undefined: set[str], proposal: Proposal) -> str | None:
    is_orphan = proposal.aspect == "assertionRunEvent" and proposal.urn in undefined
    return HELD_FOR_DEFINITION if is_orphan else None
