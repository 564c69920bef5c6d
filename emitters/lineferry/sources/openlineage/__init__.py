"""Reads OpenLineage events, from Airflow and from any other producer.

Each event is first observed on its own, which is the slow part. The observations are then merged
with what earlier events said, so that their order, batching and repetition change nothing.
"""

from collections.abc import Iterable, Sequence
from itertools import chain

import msgspec

from lineferry.config.recipe import Block
from lineferry.sources import Context, Packing, Reading, SourceType
from lineferry.sources.files import NO_CONNECTIONS, File, Finder, decode_json, shown_path
from lineferry.sources.history import FileHistory, find_files, read_new
from lineferry.sources.openlineage.documents import decode_event, read_events, split_documents
from lineferry.sources.openlineage.events import Event
from lineferry.sources.openlineage.merging import merge
from lineferry.sources.openlineage.observing import Observer
from lineferry.sources.openlineage.options import Naming, SourceOptions
from lineferry.sources.openlineage.records import EventFacts

ORIGIN = "openlineage"


def read(source: Block, context: Context) -> Reading:
    options = source.parse(SourceOptions)
    remedy = "set it to where the producer writes its events"
    found = find_files(Finder(options), options.paths, remedy)
    is_alone = len(found.named) + len(found.matched) == 1

    def events_in(file: File) -> Iterable[Event]:
        data = file.read()
        # A producer creates its file before its first event, so among several one may be empty.
        if not (is_alone or data.strip()):
            context.notices.skip(file.name, "the file is empty")
            return []
        events = read_events(data, file.name, context.progress)
        # Among several, a file must be known to be sound before any of its events counts.
        return events if is_alone else list(events)

    shaping = (msgspec.structs.replace(options, **NO_CONNECTIONS), context.settings.airflow)
    history = FileHistory.of(context, f"{ORIGIN} {list(map(shown_path, options.paths))}", shaping)
    files = read_new(found, events_in, history, context, "Reading files")
    observations = Observer(options, context).observe_all(chain.from_iterable(files))
    return Reading(ORIGIN, merge(observations, context, options.digest(context.settings)))


def observe_spooled(events: Iterable[Event], context: Context) -> list[EventFacts]:
    """What the spool's events say. They have no recipe, so the settings alone name them."""
    return Observer(Naming(), context).observe_all(events)


def read_observations(observations: Sequence[EventFacts], context: Context) -> Reading:
    return Reading(ORIGIN, merge(observations, context))


def _packed(file: File, option: str) -> list[msgspec.Raw] | None:
    if not (data := file.read()).strip():
        return None
    events = []
    for place, document in split_documents(data, file.name):
        decode_event(document, place)
        plain = decode_json(document, msgspec.Raw, name=place, expected="JSON", remedy="")
        events.append(plain)
    return events


SOURCE = SourceType(
    options=SourceOptions,
    read=read,
    path_options=("events_path",),
    list_options=("events_path",),
    packing=Packing(content=_packed, accepts=lambda config: False),
)
