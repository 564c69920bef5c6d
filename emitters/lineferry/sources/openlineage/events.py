"""The frame of an OpenLineage event. Facets stay undecoded until one is asked for.

https://openlineage.io/spec/2-0-2/OpenLineage.json
"""

from msgspec import Raw, Struct

from lineferry.sources.files import Timestamp

Facets = dict[str, Raw] | None

_EVENT_TYPES = ("START", "RUNNING", "COMPLETE", "ABORT", "FAIL", "OTHER")


class Wire(Struct, rename="camel", kw_only=True):
    pass


class EventDataset(Wire):
    namespace: str
    name: str
    facets: Facets = None
    input_facets: Facets = None
    output_facets: Facets = None


class EventJob(Wire):
    namespace: str
    name: str
    facets: Facets = None

    def __post_init__(self) -> None:
        if not self.name.strip():
            raise ValueError("the job's name is empty")


class EventRun(Wire):
    run_id: str
    facets: Facets = None

    def __post_init__(self) -> None:
        if not self.run_id.strip():
            raise ValueError("`runId` is empty")


class Event(Wire):
    """A run event; without `run`, a job event; with `dataset` alone, a dataset event."""

    event_time: Timestamp
    event_type: str | None = None
    producer: str | None = None
    run: EventRun | None = None
    job: EventJob | None = None
    dataset: EventDataset | None = None
    inputs: list[EventDataset] | None = None
    outputs: list[EventDataset] | None = None

    def __post_init__(self) -> None:
        if self.job is None and (self.run or not self.dataset):
            raise ValueError("it has no `job`")
        if self.event_time <= 0:
            raise ValueError("`eventTime` is not after 1970")
        self.event_type = (self.event_type or "OTHER").strip().upper()
        if self.event_type not in _EVENT_TYPES:
            raise ValueError(f"`eventType` must be one of {', '.join(_EVENT_TYPES)}")
