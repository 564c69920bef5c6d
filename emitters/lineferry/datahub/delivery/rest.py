"""Delivers to a server, taking turns with the other processes that share the store."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial

from lineferry import clock
from lineferry.config.server import Server
from lineferry.datahub.delivery import failures
from lineferry.datahub.delivery.sender import Sender
from lineferry.store import Store
from lineferry.store.outbox import Outbox
from lineferry.summary import Delivery, Progress

_POLL_SECONDS = 0.05
_STARTUP_SECONDS = 5  # The sender may still be importing the SDK.


@dataclass
class QueueingTime:
    """When this process queued its proposals. Writers take turns, so that tells them apart."""

    start: int | None = None
    end: int | None = None
    waiting: int = 0
    """How many waited then. Another process may send them before this one looks."""

    @contextmanager
    def noted(self) -> Iterator[None]:
        """Wrap the inside of a transaction in this."""
        self.start = self.start or clock.now() - 1  # SQLite rounds its own clock.
        yield
        self.end = clock.now() + 1


def deliver(
    store: Store,
    server: Server,
    retry_seconds: float,
    progress: Progress,
    queued: QueueingTime,
) -> Delivery:
    """Send what waits for `server` now.

    If another process is sending, wait only until it has sent what this one `queued`.
    """
    report = Delivery(destination=server.address)
    if (destination := store.destination(server.address)) is None:
        return report
    outbox, started = Outbox(store, destination), clock.now()
    waited, queued.waiting = queued.waiting, 0
    if waited and queued.end:
        started = min(started, queued.end - 1)
    outbox.release_held_results()
    last = outbox.last_waiting()
    total = max(waited, outbox.count("waiting", up_to=last))
    watch = _Watch(outbox, last, retry_seconds, server.timeout_sec)
    with closing(Sender(store, outbox, server, retry_seconds)) as sender:
        send = partial(sender.send_all, last, progress, others_after=queued.end or started)
        try:
            report.left_to_others = _send_in_turn(store, outbox, watch, queued, send)
        except failures.RequestError as failure:
            report.problem = str(failure)
            report.retry_after = getattr(failure, "retry_after", None) or None
            report.waiting = outbox.count("waiting", up_to=last)
        else:
            report.warning = sender.warning()
    report.rejected = outbox.rejected_since(started)
    report.rejected_earlier = outbox.count("rejected") - len(report.rejected)
    unsent = report.waiting + report.left_to_others + len(report.rejected) + sender.needless
    report.sent = max(0, total - unsent)
    return report


def _send_in_turn(
    store: Store, outbox: Outbox, watch: "_Watch", queued: QueueingTime, send: Callable[[], None]
) -> int:
    """Returns how many proposals, none of them ours, another process is still sending."""
    while watch.still_waiting():
        with store.turn(f"destination-{outbox.destination}", _POLL_SECONDS) as is_ours:
            if is_ours:
                if watch.still_waiting():
                    send()
                break
        if (
            watch.has_moved
            and queued.start
            and queued.end
            and not outbox.count_queued_between(queued.start, queued.end)
        ):
            return watch.left
    return 0


class _Watch:
    """Follows another process that is sending, and gives up when that one gets nowhere."""

    def __init__(self, outbox: Outbox, last: int, retry_seconds: float, timeout: float) -> None:
        self._outbox = outbox
        self._last = last
        self._retry_seconds = retry_seconds
        self._timeout = timeout
        self._began = clock.now()
        self.left = outbox.count("waiting", up_to=last)
        self.has_moved = False
        self._moved_at = time.monotonic()

    def still_waiting(self) -> bool:
        left = self._outbox.count("waiting", up_to=self._last)
        if left != self.left:
            self.has_moved |= left < self.left
            self.left, self._moved_at = left, time.monotonic()
        idle = time.monotonic() - self._moved_at
        if idle > self._retry_seconds and (problem := self._outbox.problem_since(self._began)):
            raise failures.UnavailableError(problem)
        if idle > self._timeout + _STARTUP_SECONDS:
            raise failures.UnavailableError("another process is sending and gets no answer")
        return left > 0
