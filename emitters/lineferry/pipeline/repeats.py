"""Recognises a run whose inputs equal the last one's, as a frequent schedule mostly has."""

import hashlib

import msgspec

from lineferry._util.revision import revision
from lineferry.store.origins import Origins
from lineferry.summary import Summary


class UnchangedError(Exception):
    """Ends a reading early. The store already holds all that it would find."""

    def __init__(self, origin: str, summary: Summary) -> None:
        self.origin = origin
        self.summary = summary


class Repeats:
    def __init__(self, origins: Origins, setup: object, *, enabled: bool) -> None:
        """`setup` is all that shapes the facts, apart from what the source reads."""
        self._origins = origins
        self._setup = setup
        self._enabled = enabled
        self._fingerprint: str | None = None

    def stop_if_unchanged(self, inputs: object) -> None:
        if not self._enabled:
            return
        everything = msgspec.json.encode((revision(), self._setup, inputs))
        self._fingerprint = hashlib.sha256(everything).hexdigest()
        if last := self._origins.last_run_with(self._fingerprint):
            origin, summary = last
            summary.retired = 0
            raise UnchangedError(origin, summary)

    def note(self, origin: str, summary: Summary) -> None:
        """Remember the inputs of the run that has just been recorded."""
        if self._fingerprint:
            self._origins.note_run(origin, self._fingerprint, summary)
