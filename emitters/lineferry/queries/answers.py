"""What the queries return. Times are milliseconds since 1970, and `--json` prints these fields."""

from enum import Enum
from typing import Literal

from msgspec import Struct

from lineferry.model import Result, RunOutcome
from lineferry.store.mutes import Mute

Direction = Literal["upstream", "downstream"]
Kind = Literal["table", "task", "dashboard"]


class Health(str, Enum):
    """The state of a check, worst first.

    A table is as healthy as its worst check, and at best `error` after a failed run.
    """

    FAIL = "fail"
    ERROR = "error"
    SKIPPED = "skipped"
    SILENT = "silent"
    """It has stopped reporting at its usual rhythm."""
    WARN = "warn"
    UNRUN = "unrun"
    """It is defined, and has no result."""
    PASS = "pass"
    UNCHECKED = "unchecked"
    """A table without checks."""

    @property
    def failing(self) -> bool:
        return self in ("fail", "error")


class Answer(Struct, frozen=True, gc=False):
    pass


class TimelineEntry(Answer, frozen=True, kw_only=True, tag_field="kind"):
    at: int

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)


class Node(Answer, frozen=True, kw_only=True):
    """A table, task or dashboard. A dbt model and its table are one, under the table's URN."""

    urn: str
    name: str
    kind: Kind
    platform: str
    health: Health | None = None
    """None for a task or a dashboard."""
    last_run: RunOutcome | None = None
    """How the task's or the dbt model's last run ended. A run under way is no success."""
    owners: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    url: str | None = None
    env: str | None = None
    """None for a task or a dashboard."""


class Place(Answer, frozen=True):
    urn: str
    column: str | None = None


class Step(Node, frozen=True, kw_only=True):
    depth: int
    """The fewest edges between it and the start. A task counts as a step."""
    column: str | None = None
    reached_from: tuple[Place, ...] = ()
    """Its neighbours on the side of the start, the nearest first."""
    task: str | None = None
    """In a column's walk, the name of the task that carries the column over this step."""
    uses: tuple[str, ...] = ()
    """In a column's walk downstream, how the column decides the rows of a step that has no column.

    One of `filter`, `join`, `group`, `having`, `qualify`, `distinct`, `window`, `limit` and `set`,
    or `rows` for what is made from a table whose rows it decides.
    """
    checks: tuple[str, ...] = ()
    """In a column's walk downstream, the names of the checks on this column, or on these rows."""

    @property
    def place(self) -> Place:
        return Place(self.urn, self.column)


class Walk(Answer, frozen=True, kw_only=True):
    direction: Direction
    start: Step
    steps: tuple[Step, ...]
    """All that was reached, each once and the nearest first, without the start."""
    untraced: tuple[Node, ...] = ()
    """In a column's walk, neighbours without column lineage: the column may pass through them."""
    incomplete: tuple[Node, ...] = ()
    """In a column's walk, models on or beside the trail whose SQL was traced only in part."""


class CheckStatus(Answer, frozen=True, kw_only=True):
    urn: str
    table: str
    name: str
    tool: str
    health: Health
    column: str | None = None
    pipeline: str | None = None
    logic: str | None = None
    silent: bool = False
    """It has stopped reporting, which `health` does not say of a check that last failed."""
    usual_interval: int | None = None
    """If it is silent, the milliseconds that used to lie between its results."""
    history: tuple[Result, ...] = ()
    """The newest first."""
    advice: str | None = None
    """If it has long been silent, how to retire it."""
    failing_since: int | None = None
    """If it fails, the time of the first result of the unbroken spell."""
    description: str | None = None
    evidence: str = ""
    """The reason that its last real result gives, if that is in `history`."""


class FailedRun(Answer, frozen=True, kw_only=True):
    """A run that failed, with no later one that succeeded."""

    of: str
    """The URN of the dbt model or the task."""
    name: str
    kind: Literal["model", "task"]
    at: int
    error: str | None = None
    url: str | None = None
    advice: str | None = None
    """If the task has long been silent, how to retire it."""
    failing_since: int | None = None
    """The time of the first failed run since the last success."""


class TableStatus(Node, frozen=True, kw_only=True):
    checks: tuple[CheckStatus, ...] = ()
    """The worst first."""
    failing_upstream: Node | None = None
    """The table upstream at which the failures begin."""
    failed_runs: tuple[FailedRun, ...] = ()
    failing_since: int | None = None
    """The earliest such time among its checks and failed runs."""
    mutes: tuple[Mute, ...] = ()
    """Those in force for it, its checks or the tasks that write it."""


class Overview(Answer, frozen=True, kw_only=True):
    """How all tables are doing, with the details of the worst."""

    worst: tuple[TableStatus, ...]
    """The first of the tables that have a check, a failed run, a mute or a failure upstream."""
    more: int
    """How many such tables are not in `worst`."""
    unchecked: tuple[str, ...]
    """The URNs of all other tables."""
    health: dict[Health, int]
    """How many tables are in each state."""
    at_risk: int
    """How many tables have a failure upstream."""
    checks: int


class Finding(Answer, frozen=True, kw_only=True):
    table: str
    """The table's name, or what was asked for if the store is empty."""
    reason: str
    check: CheckStatus | None = None
    run: FailedRun | None = None

    def __str__(self) -> str:
        subject = f"{self.table}: {self.check.name}" if self.check else self.table
        return f"{subject}: {self.reason}"

    @property
    def advice(self) -> str | None:
        cause = self.check or self.run
        return cause.advice if cause else None


class Verdict(Answer, frozen=True, kw_only=True):
    passed: bool
    table: Node | None
    """None if the store is empty."""
    tables: int = 0
    checks: int = 0
    blockers: tuple[Finding, ...] = ()
    remarks: tuple[Finding, ...] = ()
    """What was let through although it is no plain pass."""
    unchecked: tuple[str, ...] = ()
    """The URNs of the tables upstream that have no check."""


class SchemaColumn(Answer, frozen=True):
    name: str
    type: str = ""
    description: str = ""
    tags: tuple[str, ...] = ()


class Schema(Node, frozen=True, kw_only=True):
    description: str = ""
    columns: tuple[SchemaColumn, ...] = ()
    """Those that a tool described, then those that only column lineage names."""
    sql: str | None = None
    """A dbt model's source text."""
    ephemeral: bool = False
    """It exists only inside dbt, so SQL cannot select from it."""


class Effect(str, Enum):
    """What a change does to something, worst first."""

    BREAKS = "breaks"
    """It will not build, or run."""
    BLOCKED = "blocked"
    """Something before it will not."""
    UNKNOWN = "unknown"
    """It could not be analysed, and so counts as changed."""
    CHANGES = "changes"
    """It may have other values, types or rows, or it loses a column."""
    GROWS = "grows"
    """It only gains columns, or is new."""


class TableChange(Answer, frozen=True):
    urn: str
    effect: Effect
    rows: bool = False
    """Whether its rows may differ, and so any of its columns."""
    changed: tuple[str, ...] = ()
    """`*` stands for columns whose names are not known."""
    lost: tuple[str, ...] = ()


class Consequence(Answer, frozen=True):
    """A check, task, table or dashboard that a change reaches."""

    urn: str
    name: str
    effect: Effect
    because: str
    tool: str
    """Or a table's platform."""
    owners: tuple[str, ...] = ()
    table: str | None = None
    """The URN of a check's table, or of the changed table that a task builds."""
    parents: tuple[str, ...] = ()
    """The URNs of what it reads, and through which the change reaches it."""


class Consequences(Answer, frozen=True):
    checks: tuple[Consequence, ...] = ()
    tasks: tuple[Consequence, ...] = ()
    tables: tuple[Consequence, ...] = ()
    dashboards: tuple[Consequence, ...] = ()
    owners: dict[str, tuple[str, ...]] = {}
    """Those of the changed tables themselves, by URN."""
