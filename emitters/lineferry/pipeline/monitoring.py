"""Lets the monitors react within a transaction, and records their facts like any source's."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace

from lineferry.config.settings import Settings
from lineferry.datahub.projection import Projection
from lineferry.naming import Namer
from lineferry.pipeline.recorder import Recorder
from lineferry.sources import Reading, ScopedFact
from lineferry.store import Store

_OWN_READING = Reading("monitors", ())


class Monitoring:
    """Does nothing, and imports nothing, while monitors are off and the store has none."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._settings = settings
        self._monitors = None
        if settings.monitor_options or not store.monitors.is_empty():
            from lineferry.monitors.watching import Monitors

            self._monitors = Monitors(store, settings)

    def noting(self, facts: Iterable[ScopedFact]) -> Iterable[ScopedFact]:
        return self._monitors.noting(facts) if self._monitors else facts

    def react(self, reading: Reading, theirs: Projection | None, *, resend: bool) -> None:
        """Judge what was noted, once it is recorded. The verdicts go where the reading went."""
        if self._monitors:
            verdicts, projection = self._monitors.verdicts(reading.origin, repeat=resend), None
            if theirs and verdicts:
                destination = theirs.feed.destination
                projection = Projection(self._store, destination, reading.origin, resend=resend)
            self._record(verdicts, replace(reading, origin=_OWN_READING.origin), projection)
            self._record(self._monitors.retirements())

    def keep_up(self) -> None:
        """Report the tables whose updates have become late."""
        if self._monitors:
            self._record(self._monitors.retirements())
            self._record(self._monitors.overdue())

    def _record(
        self,
        facts: list[ScopedFact],
        reading: Reading = _OWN_READING,
        projection: Projection | None = None,
    ) -> None:
        """Without a projection, each server that has a monitor catches up with it."""
        if facts:
            namer = Namer(self._settings)
            recorder = Recorder(self._store, reading, namer, projection, transformed=False)
            with projection.running() if projection else nullcontext():
                recorder.record(facts)
