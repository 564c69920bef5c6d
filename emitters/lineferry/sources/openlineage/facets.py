"""The facets that lineferry reads. Producers write null for what they lack, so all is optional."""

import re
from functools import cache
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import field

from lineferry.sources.openlineage.events import Facets, Wire
from lineferry.summary import Notices

T = TypeVar("T")

Names = list[str] | str | None
"""Airflow's provider writes a list as Python prints it: "['a', 'b']"."""

_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")


class FacetReader:
    """Reads the facets of one event. One that is malformed is reported and costs only itself."""

    def __init__(self, subject: str, notices: Notices) -> None:
        self.subject = subject
        self.notices = notices

    def __call__(self, facets: Facets, name: str, kind: type[T]) -> T | None:
        if not facets or name not in facets:
            return None
        try:
            found: T | None = _decoder(kind).decode(facets[name])  # type: ignore[arg-type]
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            self.notices.skip(self.subject, f"its `{name}` facet cannot be read: {error}")
            return None
        return found


@cache
def _decoder(kind: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind | None, strict=False)


def listed(names: Names) -> list[str]:
    if isinstance(names, str):
        return [single or double for single, double in _QUOTED.findall(names)]
    return names or []


class Dag(msgspec.Struct):
    dag_id: str | None = None
    description: str | None = None
    owner: str | None = None
    tags: Names = None


class DagRun(msgspec.Struct):
    dag_id: str | None = None
    run_id: str | None = None


class Task(msgspec.Struct):
    task_id: str | None = None
    operator_class: str | None = None
    upstream_task_ids: Names = None


class TaskInstance(msgspec.Struct):
    try_number: Annotated[int, msgspec.Meta(ge=0, lt=2**31)] | None = None
    map_index: int | None = None
    log_url: str | None = None


class AirflowRun(Wire):
    """Both `airflow` and `airflowDagRun`."""

    dag: Dag = field(default_factory=Dag)
    dag_run: DagRun = field(default_factory=DagRun)
    task: Task = field(default_factory=Task)
    task_instance: TaskInstance = field(default_factory=TaskInstance)


class MappedTask(Wire):
    map_index: int | None = None


class TaskOutline(msgspec.Struct):
    downstream_task_ids: Names = None


class DagOutline(Wire):
    tasks: dict[str, TaskOutline] | None = None


class OurRun(Wire):
    """What lineferry's listener and transport add to a run."""

    cluster: str | None = None
    platform_instance: str | None = None
    state: str | None = None
    dag_url: str | None = None
    task_url: str | None = None
    dag_description: str | None = None
    dag_owners: list[str] | None = None
    dag_tags: list[str] | None = None
    upstream_jobs: list[str] | None = None
    declared: bool = False
    listening: bool = False
    """Set by the transport where the listener reports the same runs."""
    partial: bool = False
    """The event may lack some of the task's inlets and outlets, so its run retires nothing."""


class OurDataset(Wire):
    """An inlet or outlet as its DAG declares it."""

    urn: str | None = None
    uri: str | None = None
    platform: str | None = None
    name: str | None = None
    env: str | None = None
    platform_instance: str | None = None
    connection: str | None = None
    checked: bool = False
    """It is listed for its assertions alone, and is no input of the task."""
    pipeline: str | None = None
    run_id: str | None = None
    """These two place a Python check that ran outside any task."""


class Named(Wire):
    name: str = ""


class RunReference(Wire):
    run_id: str = ""


class Parent(Wire):
    run: RunReference = field(default_factory=RunReference)
    job: Named = field(default_factory=Named)


class JobType(Wire):
    integration: str | None = None
    job_type: str | None = None


class Documentation(Wire):
    description: str | None = None


class Ownership(Wire):
    owners: list[Named] | None = None


class Tag(Wire):
    key: str
    value: str | bool | int | float | None = None
    field: str | None = None


class TagsFacet(Wire):
    tags: list[Tag] | None = None


class Sql(Wire):
    query: str | None = None
    dialect: str | None = None


class ExternalQuery(Wire):
    source: str | None = None


class SchemaField(Wire):
    name: str
    type: str | None = None
    description: str | None = None
    fields: "list[SchemaField] | None" = None


class SchemaFacet(Wire):
    fields: list[SchemaField] | None = None


class Symlink(Wire):
    namespace: str
    name: str
    type: str | None = None


class Symlinks(Wire):
    identifiers: list[Symlink] | None = None


class CatalogFacet(Wire):
    framework: str | None = None
    type: str | None = None
    name: str | None = None


class StorageFacet(Wire):
    storage_layer: str | None = None


class DatasetKind(Wire):
    sub_type: str | None = None


class DbtConfig(Wire):
    materialized: str | None = None


class DbtModel(Wire):
    config: DbtConfig | None = None


class Transformation(Wire):
    type: str | None = None
    subtype: str | None = None


class InputField(Wire):
    namespace: str
    name: str
    field: str
    transformations: list[Transformation] | None = None


class OutputField(Wire):
    input_fields: list[InputField] | None = None


class ColumnLineage(Wire):
    fields: dict[str, OutputField] | None = None


class LineageInput(Wire):
    type: str = "DATASET"
    namespace: str | None = None
    name: str | None = None
    field: str | None = None
    transformations: list[Transformation] | None = None


class LineageField(Wire):
    inputs: list[LineageInput] | None = None


class LineageEntry(LineageField):
    type: str = "DATASET"
    namespace: str | None = None
    name: str | None = None
    fields: dict[str, LineageField] | None = None


class LineageFacet(Wire):
    entries: list[LineageEntry] | None = None


class PreviousIdentifier(Wire):
    namespace: str | None = None
    name: str | None = None


class Lifecycle(Wire):
    lifecycle_state_change: str | None = None
    previous_identifier: PreviousIdentifier | None = None


class Metrics(Wire):
    row_count: int | None = None
    bytes: int | None = None


class Assertion(Wire):
    assertion: str | None = None
    expectation_type: str | None = None
    type: str | None = None
    name: str | None = None
    column: str | None = None
    description: str | None = None
    content: str | None = None
    success: bool | None = None
    status: str | None = None
    severity: str | None = None
    params: Any = None
    expected: Any = None
    actual: Any = None
    outcome: str | None = None
    value: Any = None
    message: str | None = None


class Assertions(Wire):
    assertions: list[Assertion] | None = None


class Tests(Wire):
    """Those of a run's assertions that name no dataset."""

    tests: list[Assertion] | None = None
