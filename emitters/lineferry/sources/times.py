"""Corrects times that lie in the future, where they would hide all that really comes later.

Such a time counts as the moment at which it was first recorded. The correction is remembered, so
that reading the same input again, even once its time has passed, adds nothing.
"""

from collections.abc import Iterable

from lineferry import clock
from lineferry.model import MemoryRecord
from lineferry.sources.memory import Memory, RecordCache
from lineferry.summary import Notices

Moment = tuple[str, int]
"""The id of a run, and a time that it gave."""

_AHEAD = (
    "it is dated over five minutes ahead of this machine's clock, so it counts as of when it was "
    "first recorded; check the clock and the time zone of the machine that wrote it"
)


class CorrectedTimes(MemoryRecord):
    """For one run, each time that it gave and the time that counts."""

    stored_as = "corrected times"

    times: dict[int, int] = {}


class LastCorrection(MemoryRecord):
    """The latest time that was given in place of a wrong one. There is one, without a key."""

    stored_as = "last corrected time"

    at: int = 0


class Times:
    def __init__(self, memory: Memory, notices: Notices) -> None:
        self._memory = memory
        self._runs = RecordCache(memory, CorrectedTimes)
        self._notices = notices

    def is_wrong(self, run: str, at: int) -> bool:
        """Whether the time lies ahead, or did when it was first recorded."""
        known = self._runs.get(run)
        return at > clock.now() + clock.TOLERANCE or (known is not None and at in known.times)

    def corrections(self, moments: Iterable[tuple[str, Moment]]) -> dict[Moment, int]:
        """The time that counts for each wrong one. Each moment comes after a name for warnings.

        Moments that are given together keep their order.
        """
        wrong = {moment: name for name, moment in moments if self.is_wrong(*moment)}
        records = {run: self._runs.edit(run, CorrectedTimes) for run, _ in wrong}
        new = sorted({at for run, at in wrong if at not in records[run].times})
        counted = dict(zip(new, self._next_times(len(new)), strict=True))
        for (run, at), name in wrong.items():
            self._notices.warn(name, _AHEAD)
            if at not in records[run].times:
                records[run].times[at] = counted[at]
        for run, record in records.items():
            self._memory.remember(run, record)
        return {(run, at): records[run].times[at] for run, at in wrong}

    def _next_times(self, count: int) -> range:
        """Milliseconds that end now, or as soon as they can after those given before."""
        if not count:
            return range(0)
        last = self._memory.recall(LastCorrection, "") or LastCorrection()
        end = max(clock.now(), last.at + count)
        self._memory.remember("", LastCorrection(end))
        return range(end - count + 1, end + 1)
