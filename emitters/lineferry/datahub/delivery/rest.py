"""Delivers to a server, taking turns with the other processes that share the store."""

import time
from collections.abc import Callable
from contextlib import closing
from functools import partial

from lineferry import clock
from lineferry.config.server import Server
from lineferry.datahub.delivery import failures
from lineferry.datahub.delivery.sender import Sender
from lineferry.store import Store, locks
from lineferry.store.outbox import Outbox
from lineferry.summary import Delivery, Progress

_POLL_SECONDS = 0.05
_STARTUP_SECONDS = 5  # The sender may still be importing the SDK.


def deliver(store: Store, server: Server, retry_seconds: float, progress: Progress) -> Delivery:
    """Send what waits for `server` now. What others queue meanwhile is theirs to send."""
    report = Delivery(destination=server.address)
    if (destination := store.destination(server.address)) is None:
        return report
    outbox, started = Outbox(store, destination), clock.now()
    outbox.release_held_results()
    last = outbox.last_waiting()
    total = outbox.count("waiting", up_to=last)
    watch = _Watch(outbox, last, retry_seconds, server.timeout_sec)
    with closing(Sender(store, outbox, server, retry_seconds)) as sender:
        try:
            _send_in_turn(store, outbox, watch, partial(sender.send_all, last, progress))
        except failures.RequestError as failure:
            report.problem = str(failure)
            report.retry_after = getattr(failure, "retry_after", None) or None
            report.waiting = outbox.count("waiting", up_to=last)
    report.rejected = outbox.rejected_since(started)
    report.rejected_earlier = outbox.count("rejected") - len(report.rejected)
    report.sent = max(0, total - report.waiting - len(report.rejected) - sender.needless)
    return report


def _send_in_turn(store: Store, outbox: Outbox, watch: "_Watch", send: Callable[[], None]) -> None:
    while watch.still_waiting():
        with locks.turn(store.home, f"destination-{outbox.destination}", _POLL_SECONDS) as is_ours:
            if is_ours and watch.still_waiting():
                send()
                return


class _Watch:
    """Follows another process that is sending, and gives up when that one gets nowhere."""

    def __init__(self, outbox: Outbox, last: int, retry_seconds: float, timeout: float) -> None:
        self._outbox = outbox
        self._last = last
        self._retry_seconds = retry_seconds
        self._timeout = timeout
        self._began = clock.now()
        self._left = -1
        self._moved_at = time.monotonic()

    def still_waiting(self) -> bool:
        left = self._outbox.count("waiting", up_to=self._last)
        if left != self._left:
            self._left, self._moved_at = left, time.monotonic()
        idle = time.monotonic() - self._moved_at
        if idle > self._retry_seconds and (problem := self._outbox.problem_since(self._began)):
            raise failures.UnavailableError(problem)
        if idle > self._timeout + _STARTUP_SECONDS:
            raise failures.UnavailableError("another process is sending and gets no answer")
        return left > 0
