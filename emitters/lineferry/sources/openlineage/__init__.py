"""Reads OpenLineage events, from Airflow and from any other producer.

Each event is first observed on its own, which is the slow part. The observations are then merged
with what earlier events said, so that their order, batching and repetition change nothing.
"""

from collections.abc import Iterable, Iterator, Sequence

from lineferry.config.recipe import Block
from lineferry.sources import Context, Reading, SourceType
from lineferry.sources.files import Finder
from lineferry.sources.openlineage.documents import read_events
from lineferry.sources.openlineage.events import Event
from lineferry.sources.openlineage.merging import merge
from lineferry.sources.openlineage.observing import Observer
from lineferry.sources.openlineage.options import Naming, SourceOptions
from lineferry.sources.openlineage.records import EventFacts

ORIGIN = "openlineage"


def read(source: Block, context: Context) -> Reading:
    options = source.parse(SourceOptions)
    finder = Finder(options.aws_connection)
    files = {
        file.name: file
        for path in options.paths
        for file in finder.require(path, remedy="set it to where the producer writes its events")
    }

    def events() -> Iterator[Event]:
        for file in files.values():
            data = file.read()
            # A producer creates its file before its first event, so among several one may be empty.
            if len(files) > 1 and not data.strip():
                context.notices.skip(file.name, "the file is empty")
            else:
                yield from read_events(data, file.name, context.progress)

    observations = Observer(options, context).observe_all(events())
    return Reading(ORIGIN, merge(observations, context, options.digest(context.settings)))


def observe_spooled(events: Iterable[Event], context: Context) -> list[EventFacts]:
    """No recipe stands behind the spool's events, so the settings alone name them."""
    return Observer(Naming(), context).observe_all(events)


def read_observations(observations: Sequence[EventFacts], context: Context) -> Reading:
    return Reading(ORIGIN, merge(observations, context))


SOURCE = SourceType(
    options=SourceOptions, read=read, path_options=("events_path",), list_options=("events_path",)
)
