"""The facts that sources find in a tool's output.

Every `urn` comes from `lineferry.naming`; to a source it is only an identity. Times are
milliseconds since 1970. The store keeps these records as JSON, so a released field keeps its
name and meaning, and a new one has a default.
"""

from collections.abc import Collection, Sequence
from enum import Enum
from typing import ClassVar, Literal

from msgspec import Struct


class Record(Struct, frozen=True, omit_defaults=True, gc=False):
    pass


class MemoryRecord(Struct, omit_defaults=True):
    """What a source keeps between runs. Each subclass is one kind of record in the store."""

    stored_as: ClassVar[str]
    """The kind's name in the store, which never changes."""
    lasting: ClassVar[bool] = True
    """Otherwise it is forgotten after the retention period."""

    def quoted_text(self) -> object:
        """The part that is searched for secrets. A large record leaves its mere names out."""
        return self


class Outcome(str, Enum):
    PASS = "pass"
    WARN = "warn"
    FAIL = "fail"
    ERROR = "error"
    SKIPPED = "skipped"


class RunOutcome(str, Enum):
    SUCCESS = "success"
    FAILURE = "failure"
    SKIPPED = "skipped"
    UP_FOR_RETRY = "up_for_retry"


OWNER_ROLES = (
    *("TECHNICAL_OWNER", "BUSINESS_OWNER", "DATA_STEWARD", "NONE", "DEVELOPER", "DATAOWNER"),
    *("DELEGATE", "PRODUCER", "CONSUMER", "STAKEHOLDER", "CUSTOM"),
)


class Owner(Record, frozen=True):
    urn: str
    role: str = "DATAOWNER"
    """One of `OWNER_ROLES`, or the URN of a custom ownership type."""
    source: str | None = None


class Link(Record, frozen=True):
    url: str
    title: str


class Labels(Record, frozen=True):
    """What people also attach by hand in DataHub. Tags, terms and domains are URNs."""

    tags: tuple[str, ...] = ()
    terms: tuple[str, ...] = ()
    owners: tuple[Owner, ...] = ()
    domains: tuple[str, ...] = ()
    links: tuple[Link, ...] = ()
    structured: tuple[tuple[str, tuple[str | float, ...]], ...] = ()
    """Pairs of a structured property's URN and its values."""
    overwrite: bool = False
    """Replace what people attached, instead of adding to it."""

    def __or__(self, other: "Labels") -> "Labels":
        """The labels of both, each once."""
        return Labels(
            tuple(dict.fromkeys(self.tags + other.tags)),
            tuple(dict.fromkeys(self.terms + other.terms)),
            tuple(dict.fromkeys(self.owners + other.owners)),
            tuple(dict.fromkeys(self.domains + other.domains)),
            tuple(dict.fromkeys(self.links + other.links)),
            tuple(dict.fromkeys(self.structured + other.structured)),
            self.overwrite or other.overwrite,
        )


NO_LABELS = Labels()


class Column(Record, frozen=True):
    name: str
    type: str = ""
    description: str = ""
    labels: Labels = NO_LABELS


def distinct_columns(columns: Sequence[Column]) -> tuple[Column, ...]:
    """One column for each name. In lower case, Snowflake's `code` and `CODE` are one."""
    merged = {column.name: column for column in columns}
    if len(merged) < len(columns):
        for column in reversed(columns):
            later = merged[column.name]
            merged[column.name] = Column(
                column.name,
                column.type or later.type,
                column.description or later.description,
                column.labels | later.labels,
            )
    return tuple(merged.values())


class Table(Record, frozen=True, tag=True):
    """A table or storage path that is not ours: a warehouse connector may describe it too."""

    urn: str
    columns: tuple[Column, ...] = ()
    labels: Labels = NO_LABELS
    title: str | None = None
    """A short name to show in place of the full one."""
    description: str = ""
    tagged_columns: tuple[Column, ...] = ()
    """Their tags are added to the columns in DataHub, whoever wrote the table's schema."""


ALL_COLUMNS = "*"


class Model(Record, frozen=True, tag=True):
    """A dbt node: a model, source, seed, snapshot and so on."""

    urn: str
    id: str
    name: str
    kind: str
    table: str | None = None
    """The warehouse table that is the same thing. An ephemeral model has none."""
    description: str = ""
    url: str | None = None
    properties: dict[str, str] = {}
    columns: tuple[Column, ...] = ()
    labels: Labels = NO_LABELS
    sql: str | None = None
    compiled_sql: str | None = None
    materialized: bool = False
    loaded_at: int | None = None
    primary_sibling: bool | None = None
    """Whether the model or its table leads the shared page. None leaves the pairing to DataHub."""
    borrowed: bool = False
    """It belongs to another project, whose own description must not be overwritten."""
    untraced: tuple[str, ...] = ()
    """The columns whose lineage is incomplete. `ALL_COLUMNS` stands for any that have none."""


class Upstream(Record, frozen=True):
    urn: str
    columns: tuple[tuple[str, str], ...] = ()
    """Pairs of a column here and the column downstream that is made from it."""
    uses: tuple[tuple[str, str], ...] | None = None
    """Pairs of a column here and a way in which it decides rows downstream; None if not known."""


class Lineage(Record, frozen=True, tag=True):
    """The tables from which one table is made."""

    urn: str
    upstreams: tuple[Upstream, ...]
    copy: bool = False
    overwrite: bool = False
    """Replace every edge into the table, instead of adding to other writers' edges."""


class Flow(Record, frozen=True, tag=True):
    """A pipeline, such as an Airflow DAG."""

    urn: str
    name: str
    description: str = ""
    url: str | None = None
    properties: dict[str, str] = {}
    labels: Labels = NO_LABELS


class Job(Record, frozen=True, tag=True):
    """One step of a flow, such as an Airflow task."""

    urn: str
    flow: str
    name: str
    description: str = ""
    url: str | None = None
    properties: dict[str, str] = {}
    labels: Labels = NO_LABELS
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    after: tuple[str, ...] = ()
    """The jobs that run before this one."""
    column_lineage: tuple[Lineage, ...] = ()
    in_several_envs: bool = False
    """It runs in each of them apart, so no data passes through it from one env to another."""


class Dashboard(Record, frozen=True, tag=True):
    urn: str
    name: str
    kind: str = "Dashboard"
    description: str = ""
    url: str | None = None
    properties: dict[str, str] = {}
    labels: Labels = NO_LABELS
    inputs: tuple[str, ...] = ()


class Query(Record, frozen=True, tag=True):
    """A query that a table's authors recommend."""

    urn: str
    table: str
    name: str
    sql: str
    description: str = ""
    properties: dict[str, str] = {}


Category = Literal["FRESHNESS", "VOLUME", "FIELD", "SQL", "DATA_SCHEMA", "CUSTOM"]


class Check(Record, frozen=True, tag=True):
    urn: str
    table: str
    tool: str
    """The platform whose logo DataHub shows: dbt, soda, airflow and so on."""
    kind: str
    """The tool's own word for this type of check."""
    name: str
    column: str | None = None
    logic: str | None = None
    pipeline: str | None = None
    properties: dict[str, str] = {}
    never_runs: bool = False
    """A promise that nothing evaluates. DataHub lists it, and it has no say in a table's health."""
    transient: bool = False
    """It exists only while its error lasts, so its retirement is a recovery."""
    title: str | None = None
    """What it promises, as a sentence, where `name` does not say so."""
    category: Category = "CUSTOM"

    @property
    def description(self) -> str | None:
        """What its author wrote about it: in dbt its description, in Soda such an attribute."""
        return self.properties.get("description") or self.properties.get("attributes.description")


class Contract(Record, frozen=True, tag=True):
    """The checks that a table promises to pass."""

    urn: str
    table: str
    checks: tuple[str, ...]
    overwrite: bool = False


class Result(Record, frozen=True, tag=True):
    """One evaluation of a check. The check, the time and the run identify it."""

    check: str
    table: str
    at: int
    run: str
    outcome: Outcome
    value: int | float | None = None
    failing_rows: int | None = None
    message: str | None = None
    url: str | None = None
    details: dict[str, str] = {}
    warning_fails: bool = False
    shared: bool = False
    """DataHub's own source may have sent this result too; ours replaces it and is no twin."""
    column: str | None = None
    threshold: str | None = None
    unit: str | None = None
    """Of `value`: "rows", "%", "seconds", "milliseconds" and so on."""
    self_explained: bool = False
    """The message says the value and what was expected, so they need not be shown beside it."""

    @property
    def verdict(self) -> Outcome:
        """The outcome as it counts, which differs where a warning is to be a failure."""
        return Outcome.FAIL if self.outcome is Outcome.WARN and self.warning_fails else self.outcome


class Run(Record, frozen=True, tag=True):
    """All that is known of one attempt at a job, a flow or a model."""

    urn: str
    of: str
    name: str
    started_at: int | None = None
    ended_at: int | None = None
    outcome: RunOutcome | None = None
    tool: str = ""
    attempt: int | None = None
    parent: str | None = None
    url: str | None = None
    properties: dict[str, str] = {}
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    env: str = ""
    """Empty where the URN in `of` has the env, or the env is not known."""
    unsent: bool = False
    """It counts for the health of its tables, but does not go to DataHub."""
    rows: int | None = None
    """How many the build of a model wrote. A job's are in its updates."""

    @property
    def at(self) -> int:
        return self.ended_at or self.started_at or 0

    @property
    def error(self) -> str | None:
        return self.properties.get("message")

    @property
    def map_index(self) -> str | None:
        return self.properties.get("map_index")

    @property
    def mapped_in(self) -> str | None:
        """For an instance of a mapped task, its DAG run."""
        return (self.parent or self.properties.get("run_id")) if self.map_index else None


class Update(Record, frozen=True, tag=True):
    """A run wrote to a table: DataHub's "last updated"."""

    urn: str
    at: int
    run: str
    tool: str
    rows: int | None = None
    """How many it wrote."""


class Profile(Record, frozen=True, tag=True):
    urn: str
    at: int
    rows: int | None = None
    columns: int | None = None
    size_in_bytes: int | None = None


class TableRetired(Record, frozen=True, tag=True):
    """A person retired a warehouse table."""

    urn: str
    at: int


class NodeDefinition(Record, frozen=True):
    """All that decides what a dbt model, seed, snapshot or source holds."""

    id: str
    relation: tuple[str, ...] = ()
    """The database, schema and name. An ephemeral model has none."""
    relation_name: str | None = None
    """As dbt writes it in SQL."""
    parents: tuple[str, ...] = ()
    materialized: str | None = None
    language: str | None = None
    code: int = 0
    """A checksum of its source text."""
    content: str | None = None
    """A checksum of a seed's file. dbt gives none for a large one."""
    macros: str = ""
    """A digest of the macros that it calls."""
    traits: tuple[str, ...] = ()
    """What its Jinja and hooks do, such as `variables`, `reads columns` and `rewrites`."""
    settings: dict[str, str] = {}
    """A digest of each setting that is not at its default."""
    contract: tuple[tuple[str, str | None], ...] = ()
    raw_sql: str | None = None
    """Only of a model that asks `is_incremental()`."""
    sql: str | None = None
    columns: tuple[tuple[str, str | None], ...] = ()
    """Names and types, from a catalog."""
    urn: str = ""
    known_as: str = ""
    """Its key among the recorded SQL and catalogs."""


class ProjectDefinition(Record, frozen=True):
    """One version of a dbt project, as far as it is needed to tell what a change does."""

    name: str
    at: int
    nodes: tuple[NodeDefinition, ...]
    hooks: str = ""
    """A digest of on-run-start and on-run-end."""


Description = Table | Model | Lineage | Flow | Job | Dashboard | Query | Check | Contract
TableEvent = Update | Profile | TableRetired
Event = Result | Run | TableEvent


class Statement(Record, frozen=True, tag=True):
    """All that a tool says about one subject, in place of what any said before.

    Edges and labels that the last statement on the subject held and this one lacks are taken
    back. The subject is usually the URN of the model, job or check that is described.
    """

    subject: str
    facts: tuple[Description, ...]
    at: int | None = None
    """When it was true; None is now. A statement older than the recorded one changes nothing."""
    rank: int = 0
    """Where two scopes speak of one subject, the higher rank wins, whatever the times."""


class Restatement(Record, frozen=True, tag=True):
    """At this time, all that the scope last said of these subjects was still true.

    It stands for those statements, for a source that can tell so without making them.
    """

    at: int
    subjects: Collection[str]
    results: dict[str, int] = {}
    """For the summary: how many results of each outcome the source left out as recorded."""
    runs: int = 0


class Inventory(Record, frozen=True, tag=True):
    """At this time, these were all the subjects of the scope. The others are retired."""

    at: int
    subjects: Collection[str]


class Retirement(Record, frozen=True, tag=True):
    """A person says that a subject is gone. Only a newer statement brings it back."""

    subject: str


Fact = Statement | Restatement | Inventory | Retirement | Event

Edge = tuple[str, str, str, Sequence[tuple[str, str]]]
"""Upstream, downstream, kind, and pairs of columns."""

_ON_ONE_TABLE = (Check, Model, Query, Contract)


def edges_in(fact: Description) -> list[Edge]:
    edges: list[Edge] = []
    if isinstance(fact, Lineage):
        edges += [(each.urn, fact.urn, "data", each.columns) for each in fact.upstreams]
        edges += [(e.urn, fact.urn, "uses", e.uses) for e in fact.upstreams if e.uses is not None]
    elif isinstance(fact, Dashboard):
        edges += [(table, fact.urn, "data", ()) for table in fact.inputs]
    elif isinstance(fact, Job):
        edges += [(table, fact.urn, "data", ()) for table in fact.inputs]
        edges += [(fact.urn, table, "data", ()) for table in fact.outputs]
        edges += [(job, fact.urn, "order", ()) for job in fact.after]
        for lineage in fact.column_lineage:
            edges += [(e.urn, lineage.urn, "columns", e.columns) for e in lineage.upstreams]
    return edges


def tables_in(fact: Description) -> Sequence[str]:
    """The datasets that a fact points to, each of which must be visible in DataHub."""
    if type(fact) is Lineage:
        return [fact.urn, *[upstream.urn for upstream in fact.upstreams]]
    if isinstance(fact, _ON_ONE_TABLE):
        return (fact.table,) if fact.table else ()
    if isinstance(fact, Table):
        return (fact.urn,)
    if isinstance(fact, Job):
        return (*fact.inputs, *fact.outputs)
    return fact.inputs if isinstance(fact, Dashboard) else ()
