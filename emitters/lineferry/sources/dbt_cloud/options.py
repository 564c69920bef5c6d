"""The options of DataHub's dbt-cloud source: the API's, and those that it shares with dbt."""

from dataclasses import replace
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, field

from lineferry.config.documents import Options
from lineferry.config.recipe import Block
from lineferry.sources.dbt import options as dbt_options
from lineferry.sources.dbt.options import DbtOptions, Pattern
from lineferry.summary import Notices

_OF_FILES = ("_path", "_paths", "_connection", "artifact_read_concurrency")


class AutoDiscovery(Options, kw_only=True):
    enabled: bool = False
    """Read every job of the environment, in place of one `job_id`."""
    require_generate_docs: bool = False
    """Read only the jobs that generate docs."""
    job_id_pattern: Pattern = field(default_factory=Pattern)
    """Regular expressions for the ids of the jobs to read."""


class ApiOptions(Options, kw_only=True):
    token: str
    """A service token that may read the project."""
    account_id: int
    """The account's id, from the address of the job's page."""
    project_id: int
    """The project's id, from the same address."""
    job_id: int | None = None
    """The job to read. Required, unless `auto_discovery` is on."""
    run_id: int | None = None
    """Read only this run."""
    access_url: str = "https://cloud.getdbt.com"
    """The address at which you open dbt Cloud."""
    auto_discovery: AutoDiscovery = field(default_factory=AutoDiscovery)
    """Find the jobs to read."""
    environment_id: int | None = None
    """The environment for `auto_discovery`. Default: production."""
    external_url_mode: Literal["explore", "ide"] = "explore"
    """Where a model's link leads. `git_info` or `external_url_template` replaces that link."""
    metadata_endpoint: str | None = None
    """Has no effect, since the Discovery API is not used."""
    max_first_runs: Annotated[int, Meta(ge=1)] = 500
    """How many of a job's past runs the first ingest reads. DataHub's source lacks this option."""

    def __post_init__(self) -> None:
        self.token, self.access_url = self.token.strip(), self.access_url.strip().rstrip("/")
        address = urlsplit(self.access_url)
        if address.scheme not in ("https", "http") or not address.hostname or "@" in address.netloc:
            raise ValueError("write `access_url` like https://cloud.getdbt.com.")
        # People paste the address of a page, or of the API.
        self.access_url = f"{address.scheme}://{address.netloc}"
        if not (self.token and self.token.isascii() and self.token.isprintable()):
            raise ValueError("`token` is empty or garbled. Set it to a service token.")
        if self.job_id is None and not self.auto_discovery.enabled:
            raise ValueError("set `job_id`, or `auto_discovery: {enabled: true}`.")

    def __repr__(self) -> str:
        return "ApiOptions(...)"

    @property
    def node_link(self) -> str:
        project = f"{self.account_id}/projects/{self.project_id}"
        if self.external_url_mode == "ide":
            return f"{self.access_url}/develop/{project}"
        return f"{self.access_url}/explore/{project}/environments/production/details/{{unique_id}}"


def _shared_fields() -> list[tuple[str, Any, Any]]:
    return [
        (each.name, each.type, field(default=each.default, default_factory=each.default_factory))  # type: ignore[call-overload]
        for each in msgspec.structs.fields(DbtOptions)
        if not each.name.endswith(_OF_FILES)
    ]


ALL_OPTIONS: Any = msgspec.defstruct(
    "DbtCloudOptions", _shared_fields(), bases=(ApiOptions,), kw_only=True
)


def parse(source: Block, notices: Notices) -> tuple[ApiOptions, dict[str, Any]]:
    """The options for the API, and the others as a dbt source's `config`."""
    not_fields = (*dbt_options.REFUSED, "github_info")
    fields = {name: value for name, value in source.config.items() if name not in not_fields}
    fields["auto_discovery"] = fields.get("auto_discovery") or {}  # DataHub's may be null.
    options: ApiOptions = replace(source, config=fields).parse(ALL_OPTIONS)
    shared = {k: v for k, v in source.config.items() if k not in ApiOptions.__struct_fields__}
    # Their faults show now, and not only once there is a new run.
    dbt_options.parse(replace(source, config=shared | {"manifest_path": "none"}), Notices())
    if options.metadata_endpoint:
        notices.warn("metadata_endpoint", "no effect: the runs' own artifacts are read instead")
    if not shared.keys() & {"git_info", "github_info"}:
        shared.setdefault("external_url_template", options.node_link)
    return options, shared
