"""The options of DataHub's dbt source. Each works here, or is refused by name."""

import re
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any

import msgspec
from msgspec import Meta, field

from lineferry._util.masking import without_logins
from lineferry.config.documents import Options
from lineferry.config.recipe import Block
from lineferry.config.settings import checked_env
from lineferry.naming import canonical_platform
from lineferry.sources.dbt.meta import MetaRule
from lineferry.sources.files import Connections, Finder
from lineferry.summary import Notices

RENAMED = {
    "github_info": "git_info",
    "test_results_path": "run_results_paths",
    "run_results_path": "run_results_paths",
}
# For each option, the value that asks for nothing, and why any other is refused.
REFUSED: dict[str, tuple[bool | None, str]] = {
    "incremental_lineage": (True, "it would replace other writers' edges on warehouse tables"),
    "skip_missing_upstreams_in_lineage": (
        False,
        "lineferry records without asking DataHub, and creates the tables that edges point to",
    ),
    "emit_semantic_model_entities": (
        False,
        "semantic models are sent as datasets, not as semanticModel and metric entities",
    ),
    "semantic_model_project_name": (None, "it only names entities that lineferry does not send"),
    "emit_target_platform_instance_aspects": (
        True,
        "lineferry always sets the instance of a table that has none in DataHub",
    ),
    "use_compiled_code": (None, "DataHub has removed it too"),
}
_GIT_TEMPLATES = {
    "https://github.com/": "{repo_url}/blob/{branch}/{file_path}",
    "https://gitlab.com/": "{repo_url}/-/blob/{branch}/{file_path}",
}


def _compile(pattern: str, flags: int = 0) -> re.Pattern[str]:
    try:
        return re.compile(pattern, flags)
    except re.error as error:
        raise ValueError(f"`{pattern}` is not a regular expression ({error}). Mend it.") from None


class Pattern(Options, kw_only=True, dict=True):
    allow: list[str] = field(default_factory=lambda: [".*"])
    deny: list[str] = []
    ignore_case: bool = field(default=True, name="ignoreCase")

    def __post_init__(self) -> None:
        flags = re.IGNORECASE if self.ignore_case else 0
        self._allow = [_compile(each, flags) for each in self.allow]
        self._deny = [_compile(each, flags) for each in self.deny]

    def allows(self, name: str) -> bool:
        denied = any(each.match(name) for each in self._deny)
        return not denied and any(each.match(name) for each in self._allow)


class TablePatterns(Options, kw_only=True):
    database_pattern: Pattern = field(default_factory=Pattern)
    schema_pattern: Pattern = field(default_factory=Pattern)
    table_pattern: Pattern = field(default_factory=Pattern)

    def allows(self, database: str | None, schema: str | None, name: str) -> bool:
        """As in DataHub, a level counts only when those above it are known."""
        if not database:
            return True
        return self.database_pattern.allows(database) and (
            not schema
            or (
                self.schema_pattern.allows(f"{database}.{schema}")
                and self.table_pattern.allows(f"{database}.{schema}.{name}")
            )
        )


class Entities(Options, kw_only=True):
    """Each is written as YES, NO or ONLY, and is a bool once checked."""

    models: bool | str = True
    sources: bool | str = True
    seeds: bool | str = True
    snapshots: bool | str = True
    test_definitions: bool | str = True
    test_results: bool | str = True
    model_performance: bool | str = True
    exposures: bool | str = True
    semantic_models: bool | str = True
    queries: bool | str = True
    catalog_stats: bool | str = True

    def __post_init__(self) -> None:
        words = {name: str(value).upper() for name, value in msgspec.structs.asdict(self).items()}
        only = [name for name, word in words.items() if word == "ONLY"]
        if len(only) > 1:
            raise ValueError(f"{' and '.join(only)} are both ONLY. Keep one.")
        for name, word in words.items():
            if word not in ("YES", "TRUE", "NO", "FALSE", "ONLY"):
                raise ValueError(f"`{name}` must be YES, NO or ONLY.")
            setattr(self, name, name in only if only else word in ("YES", "TRUE"))


class Git(Options, kw_only=True):
    repo: str
    """The repository's URL, or `owner/name` on GitHub."""
    branch: str = "main"
    """The branch to link to."""
    url_subdir: str | None = None
    """The dbt project's folder in the repository."""
    url_template: str = ""
    """The link, with `{repo_url}`, `{branch}` and `{file_path}`. GitHub and GitLab need none."""

    def __post_init__(self) -> None:
        repo = self.repo.rstrip("/")
        if repo.startswith(("github.com/", "gitlab.com/")):
            repo = f"https://{repo}"
        elif repo.count("/") == 1:
            repo = f"https://github.com/{repo}"
        # A clone URL may hold a token, which must not end up in every link.
        self.repo = without_logins(repo)
        known = (url for host, url in _GIT_TEMPLATES.items() if self.repo.startswith(host))
        self.url_template = self.url_template or next(known, "")
        try:
            if not self.link("model.sql"):
                raise ValueError("the repository is not on GitHub or GitLab. Set `url_template`.")
        except (LookupError, AttributeError):
            raise ValueError("`url_template` takes {repo_url}, {branch} and {file_path}.") from None

    def link(self, path: str) -> str:
        path = "/".join(filter(None, [self.url_subdir, path.replace("\\", "/")]))
        return self.url_template.format(repo_url=self.repo, branch=self.branch, file_path=path)


class Stateful(Options, kw_only=True):
    enabled: bool = True
    """False is the same as leaving the block out."""
    remove_stale_metadata: bool = True
    """Retire the models and tests that have left the manifest."""
    fail_safe_threshold: Annotated[float, Meta(ge=0, le=100)] = 75
    """Retire nothing if more than this percentage of the entities, or of the datasets, is
    missing."""
    ignore_old_state: bool = False
    """Do not compare this run with earlier ones."""
    ignore_new_state: bool = False
    """Do not remember this run for later ones."""
    state_provider: dict[str, Any] | None = None
    """Has no effect: the state is kept in the store."""
    max_checkpoint_state_size: int | None = None
    """Has no effect."""


class DbtOptions(Connections, kw_only=True, dict=True):
    manifest_path: str
    """dbt's `manifest.json`. With a glob, each match is a project of its own: it is read with the
    artifacts beside it, and its name is its `platform_instance`."""
    catalog_path: str | None = None
    """dbt's `catalog.json`. Without it, columns come from the last catalog that was read, else from
    the SQL and the documentation."""
    sources_path: str | None = None
    """The `sources.json` that `dbt source freshness` writes."""
    run_results_paths: list[str] = []
    """Paths or globs of `run_results.json` files."""
    artifact_read_concurrency: Annotated[int, Meta(ge=1)] = 8
    """How many results files are read at once."""

    # None leaves a name to the platform's rule. A value gives the name that DataHub's source gives.
    target_platform: str | None = None
    """The warehouse. Default: the manifest's adapter, with `mssql` for SQL Server's."""
    target_platform_instance: str | None = None
    """The instance in the URNs of warehouse tables. Default: that of the settings."""
    platform_instance: str | None = None
    """The instance in the URNs of `dbt` datasets. Default: that of the settings."""
    env: str | None = None
    """The env of all datasets. Default: that of the settings."""
    convert_urns_to_lowercase: bool | None = None
    """Put tables' names in lower case. Default: the platform's rule."""
    convert_column_urns_to_lowercase: bool | None = None
    """Put columns' names in lower case. Default: only on Snowflake."""
    include_database_name: bool | None = None
    """Put the database in each name. Default: the platform's rule."""
    use_identifiers: bool | None = None
    """Name a source's table by its `identifier`. Default: the naming rules, which do."""
    include_env_in_assertion_guid: bool | None = None
    """Give this env assertions of its own. Default: on in every env but the first in which the
    store sees the project. Set it if your envs use different stores, or they share each
    assertion."""
    emit_target_platform_display_name: bool = True
    """With an instance, name a warehouse table that has no properties yet."""
    dbt_is_primary_sibling: bool = True
    """Make the `dbt` dataset, not its table, the main one of the pair."""

    entities_enabled: Entities = field(default_factory=Entities)
    """YES, NO or ONLY for each kind of entity. Default: all YES."""
    node_name_pattern: Pattern | None = None
    """Regular expressions for the unique ids of the nodes to read."""
    materialized_node_pattern: TablePatterns | None = None
    """The same kind of patterns, for `database`, `database.schema` and `database.schema.table`."""
    only_include_if_in_catalog: bool = False
    """Leave out the nodes that the catalog lacks."""
    drop_duplicate_sources: bool = True
    """Treat a source with a model's name and table as that model."""
    stateful_ingestion: Stateful | None = None
    """Retire what has left the manifest. Without this block, the summary only names it."""

    include_column_lineage: bool = True
    """Trace columns through each model's SQL."""
    infer_dbt_schemas: bool = True
    """Parse the models' SQL. Column lineage needs this."""
    include_compiled_code: bool = True
    """Send the compiled SQL too."""
    prefer_sql_parser_lineage: bool = False
    """Use the tables in the SQL in place of the declared ones."""
    skip_sources_in_lineage: bool = False
    """Start edges at a source's warehouse table."""
    git_info: Git | None = None
    """Link each model to its file."""
    external_url_template: str | None = None
    """A link for each node, with `{unique_id}` in it. It replaces that of `git_info`."""
    max_queries_per_model: int = 100
    """The most entries of `meta.queries` to send for one model."""

    write_semantics: str = "PATCH"
    """PATCH keeps the labels that people added in DataHub. OVERRIDE replaces them."""
    tag_prefix: str = "dbt:"
    """Stands before each of dbt's tags."""
    enable_meta_mapping: bool = True
    """Apply `meta_mapping` and `column_meta_mapping`."""
    meta_mapping: dict[str, MetaRule] = {}
    """A rule for each key of a node's `meta`. `meta.datahub` needs no rule."""
    column_meta_mapping: dict[str, MetaRule] = {}
    """A rule for each key of a column's `meta`."""
    enable_query_tag_mapping: bool = True
    """Apply `query_tag_mapping`."""
    query_tag_mapping: dict[str, MetaRule] = {}
    """A rule for each key of a JSON `query_tag`."""
    enable_owner_extraction: bool = True
    """Take owners from `meta.owner`."""
    owner_extraction_pattern: str | None = None
    """A regular expression whose group `owner` picks the owner out of that text."""
    strip_user_ids_from_email: bool = False
    """Keep only the part of an owner before the `@`."""

    test_warnings_are_errors: bool = False
    """Count a warning as a failure."""
    only_emit_latest_test_result: bool = False
    """Send only each test's latest result."""
    ingest_contracts: bool = False
    """Send each enforced model contract as a data contract."""
    replace_existing_contracts_with_dbt: bool = False
    """Overwrite a contract that someone else stored under the same URN."""
    contract_test_tag: str = "contract"
    """Tests with this tag belong to their model's contract."""
    ingest_column_constraints_as_assertions: bool = True
    """Send a contract's constraints as assertions."""

    def __post_init__(self) -> None:
        self.env = checked_env(self.env) if self.env else None
        self.target_platform = canonical_platform(self.target_platform or "") or None
        self.write_semantics = self.write_semantics.upper()
        owner_pattern = self.owner_extraction_pattern
        conflicts = {
            "`manifest_path` is empty. Name dbt's manifest.json.": not self.manifest_path,
            "`target_platform` is the warehouse, such as athena, not dbt.": (
                self.target_platform == "dbt"
            ),
            "`write_semantics` must be PATCH or OVERRIDE.": (
                self.write_semantics not in ("PATCH", "OVERRIDE")
            ),
            "`include_column_lineage` needs `infer_dbt_schemas`. Set both or neither.": (
                self.include_column_lineage and not self.infer_dbt_schemas
            ),
            "`owner_extraction_pattern` needs a group named owner: (?P<owner>...).": (
                owner_pattern and "owner" not in _compile(owner_pattern).groupindex
            ),
            "`only_include_if_in_catalog` needs a `catalog_path`.": (
                self.only_include_if_in_catalog and not (self.catalog_path or self.many_projects)
            ),
        }
        for message, holds in conflicts.items():
            if holds:
                raise ValueError(message)

    @cached_property
    def many_projects(self) -> bool:
        """With brackets in the path, this has to look at the disk or ask S3."""
        return Finder(self).is_glob(self.manifest_path)

    def apart_from_paths(self) -> dict[str, Any]:
        """The options that say what to make of the files, not where or how to get them."""
        options: dict[str, Any] = msgspec.to_builtins(self)
        elsewhere = ("_path", "_paths", "_connection")
        kept = {name: value for name, value in options.items() if not name.endswith(elsewhere)}
        return kept | {"many_projects": self.many_projects}


def parse(source: Block, notices: Notices) -> DbtOptions:
    config: dict[str, Any] = {}
    for name, value in source.config.items():
        if name in REFUSED:
            idle, reason = REFUSED[name]
            if str(value).lower() != str(idle).lower():
                raise source.error(f"lineferry refuses this: {reason}. Remove the option.", name)
            continue
        name = RENAMED.get(name, name)
        if name == "run_results_paths":
            paths = value if isinstance(value, list) else [value]
            value = [*config.get(name, []), *filter(None, paths)]
        config[name] = value
    options = replace(source, config=config).parse(DbtOptions)
    if options.many_projects:
        for name in ("git_info", "platform_instance", "catalog_path", "sources_path"):
            if config.get(name):
                raise source.error(
                    "with a glob as `manifest_path`, each match is a project of its own, named "
                    "after itself and read with the files beside it. Remove the option.",
                    name,
                )
    for name in ("state_provider", "max_checkpoint_state_size"):
        if getattr(options.stateful_ingestion, name, None):
            notices.warn(f"stateful_ingestion.{name}", "no effect: the state is kept in the store")
    return options
