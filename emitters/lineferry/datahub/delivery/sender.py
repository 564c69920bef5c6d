"""Sends what waits, in order, and narrows a rejected batch down to its bad proposals."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import count, cycle

from lineferry.config.server import Server
from lineferry.datahub.delivery import failures, releases, siblings
from lineferry.datahub.delivery.backoff import Backoff
from lineferry.datahub.delivery.batches import Batches
from lineferry.datahub.delivery.changes import fault_in, reconciled
from lineferry.datahub.delivery.client import Client, load_sdk
from lineferry.datahub.delivery.platforms import PlatformNames
from lineferry.datahub.delivery.posting import post_batch
from lineferry.datahub.delivery.privileges import missing_privilege
from lineferry.datahub.delivery.second_connection import SecondConnection
from lineferry.naming import urns
from lineferry.store import Store
from lineferry.store.outbox import HELD_FOR_DEFINITION, Outbox, Proposal
from lineferry.summary import Progress

MAX_BATCH_PROPOSALS = 200
MAX_BATCH_BYTES = 4 * 2**20

_SMALLEST_SHRUNK_BATCH = 25
_SECONDS_BETWEEN_LOOKS = 0.5
_SHARE_FOR_LOOKS = 0.02


class Sender:
    """Needs the destination's lock: with one sender at a time, order holds."""

    def __init__(self, store: Store, outbox: Outbox, server: Server, retry_seconds: float) -> None:
        self._store = store
        self._outbox = outbox
        self._server = server
        self._retry_seconds = retry_seconds
        self._batches = Batches(
            outbox, min(server.max_per_batch, MAX_BATCH_PROPOSALS), MAX_BATCH_BYTES
        )
        self._client = Client(server, self._batches.read_ahead)
        self._platforms = PlatformNames(self._client)
        self._second = SecondConnection(store, outbox, server, self._client, self._platforms)
        self._forbidden: set[str] = set()
        self._refusal = ""
        self._passed_over = 0
        self._has_sent = False
        self.needless = 0
        """How many pairings were settled unsent, because DataHub makes them by itself."""

    def send_all(self, up_to: int, progress: Progress, *, others_after: int) -> None:
        """Settle every proposal up to that id, or raise why nothing more can be sent for now.

        What is queued after the time `others_after` has another process waiting for it, and gets
        a batch in between.
        """
        done, total = 0, self._outbox.count("waiting", up_to=up_to)
        look_at = time.monotonic()
        try:
            with self._second.opened_for(total):
                while settled := self._send_in_parallel(up_to) or self._send_next(up_to):
                    done += settled
                    progress("Sending to DataHub", min(done, total), total)
                    if done < total and time.monotonic() >= look_at:
                        pause = self._send_for_others(others_after)
                        look_at = time.monotonic() + pause
            if self._forbidden:
                raise failures.RefusedError(self._lacking_privilege())
        except failures.RequestError as failure:
            # Also after a pause has noted it, since acknowledging the worker's share clears that.
            with self._store.transaction(durable=False):
                self._outbox.note_failure(str(failure))
            raise

    def warning(self) -> str | None:
        """What is amiss with a server that took the proposals."""
        if self._has_sent:
            with suppress(failures.RequestError):
                return releases.warning_for(self._client.release)
        return None

    def close(self) -> None:
        self._client.close()

    def _send_in_parallel(self, up_to: int) -> int:
        """Not while some entities' proposals must be held back."""
        if not self._second.is_open or self._forbidden or self._outbox.undefined_checks():
            return 0
        return self._second.send_beside(self._send_next, self._batches, up_to)

    def _send_next(self, up_to: int) -> int:
        batch = reconciled(self._outbox, self._batches.next(after=self._passed_over, up_to=up_to))
        if not batch:
            return 0
        # A batch that a slow server never finishes in time must not block the outbox for good.
        if timeouts := batch[0].timeouts:
            batch = batch[: max(_SMALLEST_SHRUNK_BATCH, self._batches.limit >> min(timeouts, 8))]
        self._settle(self._without(batch, fault_in))
        if self._forbidden and any(each.urn in self._forbidden for each in batch):
            self._passed_over = batch[-1].id
        return len(batch)

    def _send_for_others(self, moment: int) -> float:
        """Returns the seconds until the next look, which reads all that waits."""
        began = time.monotonic()
        limit, max_bytes = self._batches.limit, self._batches.max_bytes
        batch = self._outbox.queued_after(moment, limit=limit, max_bytes=max_bytes)
        pause = max(_SECONDS_BETWEEN_LOOKS, (time.monotonic() - began) / _SHARE_FOR_LOOKS)
        needless = self.needless
        self._settle(self._without(reconciled(self._outbox, batch), fault_in))
        self.needless = needless
        return pause

    def _settle(self, batch: Sequence[Proposal], *, narrowing: bool = False) -> None:
        if self._forbidden:
            batch = [each for each in batch if each.urn not in self._forbidden]
        if undefined := self._outbox.undefined_checks():
            batch = self._without(batch, partial(_orphaned, undefined))
        if not batch:
            return
        try:
            self._send_with_retries(batch, narrowing=narrowing)
        except failures.ForbiddenError as refusal:
            self._pass_over_forbidden(batch, refusal)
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

    def _pass_over_forbidden(
        self, batch: Sequence[Proposal], refusal: failures.ForbiddenError
    ) -> None:
        """Leave waiting all that is for a forbidden entity, and settle the rest."""
        types = dict.fromkeys(urns.entity_type(each.urn) for each in batch)
        if named := refusal.urns.intersection(each.urn for each in batch):
            self._forbidden |= named
            self._settle(batch)
        elif len(types) > 1:
            for name in types:
                self._settle([each for each in batch if urns.entity_type(each.urn) == name])
        else:
            self._forbidden.update(each.urn for each in batch)
            self._refusal = str(refusal)

    def _lacking_privilege(self) -> str:
        types = sorted(set(map(urns.entity_type, self._forbidden)))
        # A refusal that names no URN is of another privilege, which only its own words tell.
        if self._refusal:
            return f"for {', '.join(types)} entities, {self._refusal}"
        return missing_privilege(types)

    def _send_with_retries(self, batch: Sequence[Proposal], *, narrowing: bool) -> None:
        """Send and retry. A 500 counts against the batch only while other writes succeed."""
        load_sdk()  # Before the budget starts.
        backoff = Backoff(self._retry_seconds, self._server.timeout_sec)
        server_works = narrowing and len(batch) > 1
        for attempt in count(1):
            try:
                self._send_or_probe(batch)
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

    def _send_or_probe(self, batch: Sequence[Proposal]) -> None:
        """A proposal is to blame for its rejection only if a batch without it is accepted."""
        try:
            self._send(batch)
        except failures.RejectedError:
            if len(batch) == 1:
                self._send_nothing()
            raise

    def _send_nothing(self) -> None:
        try:
            with suppress(failures.ServerFaultError):  # It reached DataHub, at least.
                self._client.send([])
        except failures.RejectedError as rejection:
            raise failures.UnavailableError(
                f"even an empty request is rejected; check the gateway before DataHub ({rejection})"
            ) from rejection

    def _send(self, batch: Sequence[Proposal]) -> None:
        if changes := post_batch(batch, self._client, self._platforms):
            self._has_sent = True
        self.needless += siblings.count_needless(batch, changes)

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
        except (
            StopIteration,
            failures.UnavailableError,
            failures.RejectedError,
            failures.ForbiddenError,
        ):
            return False
        return True

    @cached_property
    def _canaries(self) -> Iterator[Proposal]:
        # Several, since any one of them may be the very proposal that the server chokes on.
        return cycle([each for each in self._outbox.harmless(8) if not fault_in(each)])

    def _shrink_below(self, batch: Sequence[Proposal]) -> None:
        half = sum(len(each.json) for each in batch) // 2
        self._batches.max_bytes = min(self._batches.max_bytes, half)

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
