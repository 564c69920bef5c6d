"""The parts of dbt's artifacts that lineferry reads. Decoding skips all the rest.

Nearly every field may be missing or null in some version of dbt, and so may be here. A project
repeats the same few names and empty containers many thousand times. Each `__post_init__` lets go
of those copies while the file is decoded, which halves the memory that it takes.
"""

import re
from sys import intern
from typing import Any, TypeVar

from msgspec import Struct, field

from lineferry.errors import InputError
from lineferry.sources.files import File, Timestamp, decode_json

OLDEST_MANIFEST = 6
NEWEST_MANIFEST = 12

Mapping = dict[str, Any]


class _ArtifactPart(Struct, kw_only=True, omit_defaults=True, gc=False):
    pass


class Metadata(_ArtifactPart):
    dbt_schema_version: str = ""
    dbt_version: str | None = None
    generated_at: Timestamp | None = None
    invocation_id: str | None = None
    adapter_type: str | None = None
    project_name: str | None = None

    @property
    def version(self) -> int | None:
        found = re.search(r"/v(\d+)", self.dbt_schema_version)
        return int(found[1]) if found else None


class Constraint(_ArtifactPart):
    type: str = ""
    name: str | None = None
    expression: str | None = None
    columns: list[str] | None = None
    to: str | None = None
    to_columns: list[str] | None = None


class ContractConfig(_ArtifactPart):
    enforced: bool | None = None


class Hook(_ArtifactPart):
    sql: str | None = None


Hooks = tuple[Hook | str, ...] | str | None


class LabelConfig(_ArtifactPart):
    meta: Mapping | None = None
    tags: tuple[str, ...] | str | None = None


class Config(LabelConfig):
    enabled: Any = None  # On a source, dbt may leave it as the text of an expression.
    materialized: str | None = None
    database: str | None = None
    contract: ContractConfig | None = None
    # Models may use these names for configs of their own.
    where: Any = None
    severity: Any = None
    location: Any = None
    external_location: Any = None
    query_tag: Any = None
    store_failures: Any = None
    latest_version_pointer: Any = None
    pre_hooks: Hooks = field(default=None, name="pre-hook")
    post_hooks: Hooks = field(default=None, name="post-hook")
    # dbt 2.0's spelling.
    pre_hook: Hooks = None
    post_hook: Hooks = None
    # What else decides where a node is built, and what it holds.
    schema: Any = None
    alias: Any = None
    unique_key: Any = None
    incremental_strategy: Any = None
    incremental_predicates: Any = None
    on_schema_change: Any = None
    strategy: Any = None
    updated_at: Any = None
    check_cols: Any = None
    hard_deletes: Any = None
    snapshot_meta_column_names: Any = None
    column_types: Any = None
    delimiter: Any = None
    sql_header: Any = None

    def __post_init__(self) -> None:
        self.materialized = self.materialized and intern(self.materialized)
        self.meta = self.meta or None


class DocumentedColumn(_ArtifactPart):
    name: str
    description: str | None = None
    data_type: str | None = None
    meta: Mapping | None = None
    tags: tuple[str, ...] | None = None
    config: LabelConfig | None = None
    constraints: tuple[Constraint, ...] | None = None

    def __post_init__(self) -> None:
        self.name = intern(self.name)
        self.meta = self.meta or None
        if self.config and not (self.config.meta or self.config.tags):
            self.config = None


class DependsOn(_ArtifactPart):
    nodes: tuple[str, ...] | None = None
    macros: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        self.nodes = self.nodes and tuple(map(intern, self.nodes))
        self.macros = self.macros and tuple(map(intern, self.macros))


class Checksum(_ArtifactPart):
    name: str | None = None
    checksum: str | None = None


class Macro(_ArtifactPart):
    macro_sql: str | None = None
    depends_on: DependsOn | None = None


class TestMetadata(_ArtifactPart):
    name: str | None = None
    namespace: str | None = None
    kwargs: Mapping | None = None


class Period(_ArtifactPart):
    count: float | None = None
    period: str | None = None


class FreshnessCriteria(_ArtifactPart):
    warn_after: Period | None = None
    error_after: Period | None = None


class SemanticField(_ArtifactPart):
    name: str | None = None
    description: str | None = None
    type: str | None = None
    agg: str | None = None


class ExposureOwner(_ArtifactPart):
    name: str | None = None
    email: str | list[str] | None = None


_NO_CONFIG = Config()


class ManifestNode(_ArtifactPart):
    """A model, seed, snapshot, source, test, exposure or semantic model."""

    name: str
    unique_id: str = ""
    kind: str = field(default="", name="lineferry_kind")
    """The first part of `unique_id`. The manifest sets both."""
    package_name: str | None = None
    original_file_path: str | None = None
    description: str | None = None
    database: str | None = None
    schema: str | None = None
    alias: str | None = None
    relation_name: str | None = None
    config: Config = field(default_factory=lambda: _NO_CONFIG)
    meta: Mapping | None = None
    tags: tuple[str, ...] | None = None
    query_tag: Any = None
    depends_on: DependsOn | None = None
    columns: dict[str, DocumentedColumn] | None = None
    constraints: tuple[Constraint, ...] | None = None
    version: str | float | None = None
    latest_version: str | float | None = None
    language: str | None = None
    raw_code: str | None = None
    compiled_code: str | None = None
    unrendered_config: Mapping | None = None
    # Their names up to manifest v6.
    raw_sql: str | None = None
    compiled_sql: str | None = None

    # Seeds.
    checksum: Checksum | str | None = None  # A unit test's is a string.
    root_path: str | None = None

    # Sources.
    unrendered_database: str | None = None
    unrendered_schema: str | None = None
    source_name: str | None = None
    identifier: str | None = None
    freshness: FreshnessCriteria | None = None
    loaded_at_field: str | None = None
    loaded_at_query: str | None = None
    external: Mapping | None = None
    source_meta: Mapping | None = None

    # Tests.
    test_metadata: TestMetadata | None = None
    attached_node: str | None = None
    column_name: str | None = None

    # Exposures.
    type: str | None = None
    owner: ExposureOwner | None = None
    url: str | None = None
    maturity: str | None = None

    # Semantic models.
    entities: list[SemanticField] | None = None
    dimensions: list[SemanticField] | None = None
    measures: list[SemanticField] | None = None

    def __post_init__(self) -> None:
        self.package_name = self.package_name and intern(self.package_name)
        self.original_file_path = self.original_file_path and intern(self.original_file_path)
        self.database = self.database and intern(self.database)
        self.schema = self.schema and intern(self.schema)
        self.language = self.language and intern(self.language)
        self.attached_node = self.attached_node and intern(self.attached_node)
        self.meta = self.meta or None
        self.columns = {each.name: each for each in self.columns.values()} if self.columns else None
        if self.test_metadata:
            self.unrendered_config = None
        if self.raw_code:
            self.checksum = None
            self.raw_code = intern(self.raw_code) if self.test_metadata else self.raw_code

    @property
    def sql(self) -> str | None:
        return (self.raw_code or self.raw_sql) if self.language in (None, "sql") else None

    @property
    def compiled(self) -> str | None:
        return (self.compiled_code or self.compiled_sql) if self.sql else None


class Relay(_ArtifactPart):
    """A metric or a function: it has no table, and stands for those that it reads."""

    depends_on: DependsOn | None = None


class Excerpt(_ArtifactPart):
    """What the Cosmos callback says of the part of a manifest that it has cut out."""

    ran: list[str] = []
    """The nodes that the task ran, and the ephemeral models within them."""
    named_only: set[str] = set()
    """The nodes of which there is only enough to name their tables."""
    readers: dict[str, list[str]] = {}
    """For each node that ran, the models of the whole project that read it."""
    tests: dict[str, list[str]] = {}
    """All that the project has on each node that ran or was tested."""
    dag: str | None = None


class Manifest(_ArtifactPart):
    metadata: Metadata
    nodes: dict[str, ManifestNode]
    excerpt: Excerpt | None = field(default=None, name="lineferry_excerpt")
    sources: dict[str, ManifestNode] | None = None
    exposures: dict[str, ManifestNode] | None = None
    unit_tests: dict[str, ManifestNode] | None = None
    semantic_models: dict[str, ManifestNode] | None = None
    metrics: dict[str, Relay] | None = None
    functions: dict[str, Relay] | None = None
    macros: dict[str, Macro] | None = None

    def __post_init__(self) -> None:
        for unique_id, node in self.all_nodes().items():
            node.unique_id, node.kind = unique_id, intern(unique_id.partition(".")[0])

    def all_nodes(self) -> dict[str, ManifestNode]:
        nodes = dict(self.nodes)
        for more in (self.sources, self.semantic_models, self.unit_tests, self.exposures):
            nodes |= more or {}
        return nodes


class CatalogColumn(_ArtifactPart):
    name: str
    type: str | None = None
    index: int | None = None
    comment: str | None = None


class CatalogMetadata(_ArtifactPart):
    type: str | None = None
    comment: str | None = None


class Statistic(_ArtifactPart):
    value: Any = None
    include: bool | None = None


class TableSchema(Struct, array_like=True, gc=False):
    """What a catalog says of a table, apart from statistics. Its columns are in their order."""

    kind: str | None = None
    comment: str | None = None
    names: tuple[str, ...] = ()
    types: tuple[str | None, ...] = ()
    comments: tuple[str | None, ...] = ()

    def listed(self) -> tuple[tuple[str, str | None], ...]:
        """The name and the type of each column."""
        return tuple(zip(self.names, self.types, strict=True))


class CatalogTable(_ArtifactPart):
    metadata: CatalogMetadata | None = None
    columns: dict[str, CatalogColumn] | None = None
    stats: dict[str, Statistic] | None = None
    schema: TableSchema = field(default_factory=TableSchema, name="lineferry_schema")
    """Takes the place of `metadata` and `columns`, in a fifth of their memory."""

    def __post_init__(self) -> None:
        about = self.metadata or CatalogMetadata()
        ordered = sorted((self.columns or {}).values(), key=lambda column: column.index or 0)
        columns = {column.name: column for column in ordered}
        self.schema = TableSchema(
            about.type,
            about.comment,
            tuple(map(intern, columns)),
            tuple([each.type and intern(each.type) for each in columns.values()]),
            tuple([each.comment for each in columns.values()]),
        )
        self.metadata = self.columns = None


class CatalogFile(_ArtifactPart):
    metadata: Metadata
    nodes: dict[str, CatalogTable]
    sources: dict[str, CatalogTable] | None = None
    errors: list[str] | None = None

    @property
    def tables(self) -> dict[str, CatalogTable]:
        return self.nodes | (self.sources or {})


class Timing(_ArtifactPart):
    name: str | None = None
    started_at: Timestamp | None = None
    completed_at: Timestamp | None = None


class NodeResult(_ArtifactPart):
    unique_id: str
    status: str
    timing: tuple[Timing, ...] | None = None
    """Only that of the execution is kept."""
    message: Any = None
    failures: Any = None
    relation_name: str | None = None
    compiled_code: str | None = None
    adapter_response: Mapping | None = None

    def __post_init__(self) -> None:
        self.status = intern(self.status)
        self.timing = tuple([each for each in self.timing or () if each.name == "execute"])


class Arguments(_ArtifactPart):
    which: str | None = None
    rpc_method: str | None = None
    empty: bool | None = None
    latest_version_pointer_enabled_by_default: Any = None


class RunResults(_ArtifactPart):
    metadata: Metadata
    results: list[NodeResult]
    args: Arguments | None = None


class FreshnessResult(_ArtifactPart):
    unique_id: str
    status: str
    error: Any = None
    max_loaded_at: Timestamp | None = None
    snapshotted_at: Timestamp | None = None
    max_loaded_at_time_ago_in_s: float | None = None
    criteria: FreshnessCriteria | None = None


class Sources(_ArtifactPart):
    metadata: Metadata
    results: list[FreshnessResult]


class _Header(_ArtifactPart):
    metadata: Metadata


A = TypeVar("A", Manifest, CatalogFile, RunResults, Sources)

# The name of each artifact in its schema's URL, its option, and the command that writes it.
_KINDS: dict[type, tuple[str, str, str]] = {
    Manifest: ("manifest", "manifest_path", "dbt docs generate"),
    CatalogFile: ("catalog", "catalog_path", "dbt docs generate"),
    RunResults: ("run-results", "run_results_paths", "dbt build"),
    Sources: ("sources", "sources_path", "dbt source freshness"),
}


def remedy_for(kind: type) -> str:
    return f"run `{_KINDS[kind][2]}` to write it"


def decode(file: File, kind: type[A], remedy: str | None = None) -> A:
    name, _, command = _KINDS[kind]
    data = file.read()
    wording: dict[str, Any] = {
        "name": file.name,
        "expected": f"a dbt {name} file",
        "remedy": remedy or f"Check the path, or run `{command}` again.",
    }
    try:
        artifact = decode_json(data, kind, is_shallow=file.is_shallow, **wording)
    except InputError:
        _check_kind(decode_json(data, _Header, **wording).metadata, kind, file)
        raise
    _check_kind(artifact.metadata, kind, file)
    if kind in (RunResults, Sources) and artifact.metadata.generated_at is None:
        raise InputError(f"{file.name} has no `metadata.generated_at`. {wording['remedy']}")
    return artifact


def _check_kind(metadata: Metadata, kind: type, file: File) -> None:
    wanted, option, _ = _KINDS[kind]
    for other, other_option, _ in _KINDS.values():
        if other != wanted and f"/{other}/" in metadata.dbt_schema_version:
            raise InputError(
                f"{file.name} is dbt's {other} file, but `{option}` needs its {wanted} file. "
                f"Give this one as `{other_option}`."
            )
    if kind is Manifest and (metadata.version or OLDEST_MANIFEST) < OLDEST_MANIFEST:
        raise InputError(
            f"{file.name} is a manifest v{metadata.version}, and lineferry reads "
            f"v{OLDEST_MANIFEST} and later. Write it with dbt 1.2 or newer."
        )
