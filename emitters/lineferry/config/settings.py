"""`lineferry.yml`: the settings that every entry point shares."""

import os
import re
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, field, to_builtins

from lineferry._util.paths import expanded
from lineferry.config.alerts import AnyRoute, check_names, check_types
from lineferry.config.documents import Options, parse_options, read_yaml, resolve
from lineferry.config.monitors import MonitorOptions
from lineferry.config.server import Server, ambient_server

# DataHub's FabricType. It drops a dataset with any other env and answers 200.
ENVIRONMENTS = (
    *("PROD", "DEV", "TEST", "QA", "UAT", "EI", "PRE", "STG", "NON_PROD", "CORP", "RVW"),
    *("SANDBOX", "PRD", "TST", "SIT", "SBX", "CERT"),
)
# Raised when a naming rule is corrected, so that files which were read before are named afresh.
_RULES_VERSION = 2
_BARE_ADDRESS = re.compile(r"([\w.-]+)(:\d+)?(/\S*)?")


def checked_env(env: str) -> str:
    if env.strip().upper() not in ENVIRONMENTS:
        raise ValueError(f"DataHub has no env `{env}`. Use one of: {', '.join(ENVIRONMENTS)}.")
    return env.strip().upper()


class Platform(Options, kw_only=True):
    """How the warehouse's own DataHub connector was set up, so that our names match its names."""

    instance: str | None = None
    """The connector's `platform_instance`. BigQuery's connector never puts one in a name."""
    case: Literal["lower", "keep"] | None = None
    """The letter case of names. Use `lower` if the connector has `convert_urns_to_lowercase`."""
    catalogs: dict[str, str] = {}
    """An instance for each catalog, on platforms whose names have no catalog. It keeps two tables
    of one name apart. An S3 Tables catalog is its own instance."""
    legacy_names: bool = False
    """Keep the names that the first release gave, where today's rules correct them."""


class Connection(Options, kw_only=True):
    """What a Soda data source, an OpenLineage namespace or an Airflow connection stands for."""

    platform: str | None = None
    """The platform of its tables, such as `postgres`."""
    database: str | None = None
    """The database of tables that are named without one."""
    schema: str | None = None
    """The schema of tables that are named without one."""
    instance: str | None = None
    """The platform instance of its tables."""
    env: str | None = None
    """The env of its tables."""

    def __post_init__(self) -> None:
        self.env = checked_env(self.env) if self.env else None


class Airflow(Options, kw_only=True):
    """The parts of a DAG's URN, as in the `[datahub]` section of DataHub's plugin."""

    cluster: str = "prod"
    """The last part of each DAG's URN."""
    platform_instance: str | None = None
    """Stands before the DAG's id in its URN."""


class Settings(Options, kw_only=True):
    datahub: Server | None = None
    """The DataHub to send to. Default: `DATAHUB_GMS_URL`, else `~/.datahubenv`."""
    datahub_ui: str | None = None
    """The address at which people open DataHub, for links in alerts and on the page."""
    env: str = "PROD"
    """The last part of each dataset's URN: one of DataHub's envs, such as PROD, DEV or QA."""
    platforms: dict[str, Platform] = {}
    """For each platform, how its DataHub connector names tables."""
    connections: dict[str, Connection] = {}
    """Where the tables are, for each data source of Soda or Great Expectations, OpenLineage
    namespace or Airflow connection. The entry `dbt` completes names that are hard-coded in SQL."""
    aliases: dict[str, str] = {}
    """Maps a table's wrong name to its right one. Each is a URN, or `platform:name` with any
    instance included."""
    table_folders: list[str] = []
    """Patterns for the folders that are tables. Every file below one belongs to that table."""
    ignore: list[Annotated[str, Meta(min_length=1)]] = []
    """Patterns for the datasets to leave out."""
    airflow: Airflow = field(default_factory=Airflow)
    """The parts of a DAG's URN. Options in `airflow.cfg` win over these."""
    alerts: list[AnyRoute] = []
    """The channels that hear of failures."""
    incidents: bool = False
    """Raise an incident in DataHub for each failure."""
    monitors: bool | MonitorOptions = False
    """Watch row counts and late tables."""
    retry_seconds: Annotated[float, Meta(ge=0)] = 2
    """How long to keep trying DataHub before leaving the rest to `flush`."""
    refresh_days: Annotated[float, Meta(gt=0)] = 7
    """How often the present state is sent to DataHub again."""
    retention_days: Annotated[float, Meta(gt=0)] = 90
    """How long the store keeps results, runs and changes."""

    def __post_init__(self) -> None:
        self.env = checked_env(self.env)
        check_names(self.alerts)
        if host := _BARE_ADDRESS.fullmatch((self.datahub_ui or "").strip()):
            is_local = host[1] in ("localhost", "127.0.0.1")
            self.datahub_ui = f"{'http' if is_local else 'https'}://{host[0]}"

    @property
    def naming(self) -> object:
        """The settings that decide URNs, as plain data."""
        parts = (self.env, self.platforms, self.connections, self.aliases, self.table_folders)
        return to_builtins((_RULES_VERSION, *parts))

    @property
    def monitor_options(self) -> MonitorOptions | None:
        """None while monitors are off."""
        return MonitorOptions() if self.monitors is True else self.monitors or None

    def server(self) -> Server | None:
        return self.datahub or ambient_server()


def settings_path() -> Path:
    return expanded(os.environ.get("LINEFERRY_CONFIG") or "lineferry.yml")


def load_settings(*, with_alerts: bool = True) -> Settings:
    path = settings_path()
    if not os.environ.get("LINEFERRY_CONFIG") and not path.exists():
        return Settings()
    written = read_yaml(path)
    document = resolve(written if with_alerts else written | {"alerts": None}, str(path))
    check_types(document, str(path))
    return parse_options(document, Settings, file=str(path))
