"""Keeps a restart of PostgreSQL from making an alert go out twice.

The restart ends a sender's turn while its message may be under way. So that sender connects again
to say that the message is sent, and the next one gives it the time to do so.
"""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from lineferry.errors import StoreUnavailableError
from lineferry.store import Store
from lineferry.store.channels import ChannelQueue

_RECONNECT_SECONDS = 15
_POLL_SECONDS = 0.2


def wait_for_last_sender(store: Store, queue: ChannelQueue, timeout: float) -> None:
    """Wait, for up to `timeout`, until no other process has a message under way."""
    deadline = time.monotonic() + timeout + 1
    while store.is_remote and queue.is_in_flight() and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)


@contextmanager
def in_flight(store: Store, queue: ChannelQueue, message: int) -> Iterator[None]:
    """Note in the store that a message is being sent."""
    if not store.is_remote:
        yield
        return
    queue.note_in_flight(message)
    try:
        yield
    except BaseException:
        with suppress(StoreUnavailableError):
            queue.note_in_flight(None)
        raise


def delete_after_reconnecting(lost: Store, key: str, message: int) -> None:
    """Delete a message that the channel with this key has accepted, if the store is back soon."""
    deadline = time.monotonic() + _RECONNECT_SECONDS
    while time.monotonic() < deadline:
        with suppress(StoreUnavailableError), Store.at(lost.location) as store:
            # Without a transaction, which would wait behind all who write after the restart.
            if queue := store.channels.find(key):
                queue.delete(message)
            return
        time.sleep(_POLL_SECONDS)
