"""What one event says, in our terms. The store's memory holds these records as JSON."""

from msgspec import Struct, field

from lineferry.model import Column, MemoryRecord, Outcome, Record, RunOutcome

Details = dict[str, tuple[int, tuple[str, ...]]]
"""Descriptive fields, each with the rank of the event that set it. The highest rank holds."""

ColumnEdge = tuple[str, str, str, str]
"""The table and column that are read, then the table and column that are written."""


class JobEdges(Struct, omit_defaults=True):
    inputs: set[str] = set()
    outputs: set[str] = set()
    after: set[str] = set()
    columns: set[ColumnEdge] = set()
    spelt: set[tuple[str, str]] = set()
    """The tables and columns of `columns` whose spelling a schema vouches for."""

    def add(self, other: "JobEdges") -> None:
        for name in self.__struct_fields__:
            getattr(self, name).update(getattr(other, name))


class RunIdentity(Record, frozen=True):
    """Where an event belongs. The run of a whole DAG has no job, and a job event has no run."""

    flow: str
    flow_name: str
    job: str = ""
    job_name: str = ""
    run: str = ""
    run_name: str = ""
    round: str = ""
    """Shared by the runs that together show the job's edges, such as those of one DAG run."""
    map_index: int = -1
    attempt: int | None = None
    parent: str | None = None
    airflow: bool = False


class TableNote(MemoryRecord):
    stored_as = "openlineage table"

    columns: tuple[Column, ...] = ()
    columns_at: int = 0
    details: Details = {}
    at: int = 0
    """The time of the latest event that named the table."""


class ReportedCheck(Record, frozen=True):
    """An assertion and its result, before the job that made it is known."""

    table: str
    kind: str
    given_name: str | None
    column: str | None
    repeat: int
    """How many of the same kind, name and column precede it in the event."""
    at: int
    run_id: str
    tool: str
    outcome: Outcome
    logic: str | None = None
    description: str | None = None
    value: int | float | None = None
    message: str | None = None
    details: dict[str, str] = {}


class EventFacts(Struct, omit_defaults=True):
    at: int
    subject: str
    place: RunIdentity | None = None
    run_id: str = ""
    """The OpenLineage run that it tells of: for a task's query, that of the task."""
    awaits_start: bool = False
    """Only the run's START event names its DAG run and try, so `place` has no run."""
    parent_id: str = ""
    starts: bool = False
    outcome: RunOutcome | None = None
    has_retries_left: bool = False
    env: str = ""
    declared: bool = False
    listened: bool = False
    partial: bool = False
    edges: JobEdges = field(default_factory=JobEdges)
    written: set[str] = set()
    tables: dict[str, TableNote] = {}
    sizes: dict[str, tuple[int | None, int | None]] = {}
    """Each measured table's rows and bytes."""
    findings: list[ReportedCheck] = []
    checker: str = ""
    """Without a place, the job that tells its checks from others. No such job is made."""
    flow_details: Details = {}
    job_details: Details = {}
    run_details: Details = {}
    outline: dict[str, tuple[str, ...]] = {}
    """Each task of a DAG, with the tasks before it."""
