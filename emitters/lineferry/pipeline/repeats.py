"""Recognises a run whose inputs equal the last one's, as a frequent schedule mostly has."""

import hashlib

import msgspec

from lineferry._util.revision import revision
from lineferry.store import Store
from lineferry.store.feed import last_run_with
from lineferry.summary import Summary


class UnchangedError(Exception):
    """Ends a reading early. The store already holds all that it would find."""

    def __init__(self, origin: str, summary: Summary) -> None:
        self.origin = origin
        self.summary = summary


class Repeats:
    def __init__(self, store: Store, address: str, setup: object, *, enabled: bool) -> None:
        """`setup` is all that shapes the proposals, apart from what the adapter reads."""
        self.fingerprint: str | None = None
        self._store = store
        self._address = address
        self._setup = setup
        self._enabled = enabled

    def stop_if_unchanged(self, inputs: object) -> None:
        if not self._enabled:
            return
        everything = msgspec.json.encode((revision(), self._setup, inputs))
        self.fingerprint = hashlib.sha256(everything).hexdigest()
        if last := last_run_with(self._store, self._address, self.fingerprint):
            origin, summary = last
            summary.retired = 0
            raise UnchangedError(origin, summary)
