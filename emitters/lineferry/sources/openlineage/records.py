"""What one event says, in our terms. The store's memory holds these records as JSON."""

from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from lineferry.model import Column, MemoryRecord, Outcome, Record, RunOutcome

Details = dict[str, tuple[int, tuple[str, ...]]]
"""Descriptive fields, each with the rank of the event that set it. The highest rank holds."""

ColumnEdge = tuple[str, str, str, str]
"""The table and column that are read, then the table and column that are written."""


CosmosRole = Literal["test", "watched test", "build", "producer"]
"""What a task that deals with dbt's tests does in a Cosmos DAG."""


class JobEdges(Struct, omit_defaults=True):
    inputs: set[str] = set()
    outputs: set[str] = set()
    after: set[str] = set()
    columns: set[ColumnEdge] = set()
    spelt: set[tuple[str, str]] = set()
    """The tables and columns of `columns` whose spelling a schema vouches for."""
    renames: set[tuple[str, str]] = set()
    """Pairs of a table's previous URN and its new one."""
    written_at: dict[str, int] = {}
    dropped: dict[str, int] = {}
    """When each output was last written, and when each table was last dropped."""

    def add(self, other: "JobEdges") -> None:
        for name in ("inputs", "outputs", "after", "columns", "spelt", "renames"):
            getattr(self, name).update(getattr(other, name))
        self.add_times(other)

    def add_times(self, other: "JobEdges") -> None:
        for ours, theirs in (self.written_at, other.written_at), (self.dropped, other.dropped):
            ours.update({urn: max(at, ours.get(urn, at)) for urn, at in theirs.items()})

    def gone(self) -> set[str]:
        """The tables that were dropped and not written again."""
        return {urn for urn, at in self.dropped.items() if at > self.written_at.get(urn, -1)}

    def only_renames_or_drops(self) -> bool:
        changed = {*self.dropped, *(urn for pair in self.renames for urn in pair)}
        built = self.outputs - {new for _, new in self.renames} - self.gone()
        return bool(changed) and not built and self.inputs <= changed

    def without_changes(self) -> "JobEdges":
        """The edges without the renames and drops, for a run that has not succeeded."""
        outputs = self.outputs - {new for _, new in self.renames}
        columns = {edge for edge in self.columns if (edge[0], edge[2]) not in self.renames}
        return replace(self, outputs=outputs, columns=columns, renames=set(), dropped={})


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


class DbtTest(Record, frozen=True):
    name: str
    invocation: str | None
    project: str | None
    unique_id: str | None
    """As far as the event lets it be worked out."""
    node: str | None = None
    """The id of what it tests, likewise."""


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
    first_table: str | None = None
    """The table's URN in the first release, if it had another. The check's URN is made from it."""
    dbt: DbtTest | None = None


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
    rows_written: dict[str, int] = {}
    tables: dict[str, TableNote] = {}
    sizes: dict[str, tuple[int | None, int | None]] = {}
    """Each measured table's rows and bytes."""
    findings: list[ReportedCheck] = []
    cosmos: CosmosRole | None = None
    checker: str = ""
    """Without a place, the job that tells its checks from others. No such job is made."""
    flow_details: Details = {}
    job_details: Details = {}
    run_details: Details = {}
    outline: dict[str, tuple[str, ...]] = {}
    """Each task of a DAG, with the tasks before it."""
