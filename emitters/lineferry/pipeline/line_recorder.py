"""Records the lines of a spool or an upload. One that cannot be used holds up no other."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from lineferry.config.recipe import Recipe
from lineferry.errors import InputError, StoreError
from lineferry.pipeline.submission import Submission
from lineferry.pipeline.submit import Pipeline
from lineferry.sources import Context, Reading, openlineage
from lineferry.sources.openlineage.events import Event
from lineferry.sources.openlineage.records import EventFacts
from lineferry.spool.entries import SpoolLine
from lineferry.spool.lines import SpooledSource, decode_line
from lineferry.store import Store
from lineferry.summary import Notices, Summary


class LineRecorder:
    """It notes each line's `fault` and `urns`, and adds up the counts in `summary`."""

    def __init__(
        self,
        pipeline: Pipeline,
        notices: Notices,
        take_source: Callable[[Recipe], None],
        *,
        full: bool = False,
    ) -> None:
        """`take_source` passes a source on to `submit`, or raises `InputError`."""
        self._pipeline = pipeline
        self._notices = notices
        self._take_source = take_source
        self._full = full
        self.summary = Summary()
        self.parts: list[Summary] = []
        """The summary of each submission."""

    def submit(self, submission: Submission) -> Summary:
        self.parts.append(part := self._pipeline.submit(submission, full=self._full))
        self.summary.add_counts(part)
        return part

    def record(self, lines: Sequence[SpoolLine]) -> None:
        events: list[tuple[SpoolLine, Event]] = []
        for line in lines:
            with _blaming(line):
                content = decode_line(line.text, line.place)
                if isinstance(content, SpooledSource):
                    with content.unpacked(line.place) as recipe:
                        self._take_source(recipe)
                else:
                    events.append((line, content))
        if events:
            self._record_events(events)

    def _record_events(self, events: Sequence[tuple[SpoolLine, Event]]) -> None:
        def read(context: Context) -> Reading:
            found = openlineage.observe_spooled([event for _, event in events], context)
            for (line, _), seen in zip(events, found, strict=True):
                line.urns = _urns_in(seen)
            return openlineage.read_observations(found, context)

        if len(events) == 1:
            with _blaming(events[0][0]):
                self.submit(Submission(read, self._notices))
            return
        try:
            self.submit(Submission(read, self._notices))
        except Exception as error:
            if not _may_be_the_lines_fault(error):
                raise
            self._record_events(events[: len(events) // 2])
            self._record_events(events[len(events) // 2 :])


def _may_be_the_lines_fault(error: Exception) -> bool:
    of_the_machine = isinstance(error, StoreError | OSError | MemoryError | ImportError)
    return not (of_the_machine or Store.is_own_fault(error))


@contextmanager
def _blaming(line: SpoolLine) -> Iterator[None]:
    """Note an error as the line's fault, even a bug of ours, so that later lines go on."""
    try:
        yield
    except InputError as error:
        line.fault = str(error)
    except Exception as error:
        if not _may_be_the_lines_fault(error):
            raise
        line.fault = f"{line.place}: lineferry failed on it ({type(error).__name__}). Report this."


def _urns_in(seen: EventFacts) -> set[str] | None:
    if seen.awaits_start or seen.outline:
        return None
    place = [seen.place.flow, seen.place.job, seen.place.run] if seen.place else []
    return {*place, *seen.tables, *seen.edges.after, *(["assertion"] if seen.findings else [])}
