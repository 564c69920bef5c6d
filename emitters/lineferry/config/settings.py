"""`lineferry.yml`: the settings that every entry point shares."""

import os
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, field, to_builtins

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


def checked_env(env: str) -> str:
    if env.strip().upper() not in ENVIRONMENTS:
        raise ValueError(f"DataHub has no env `{env}`. Use one of: {', '.join(ENVIRONMENTS)}.")
    return env.strip().upper()


class Platform(Options, kw_only=True):
    """How the warehouse's own DataHub connector was set up, so that our names match its names."""

    instance: str | None = None
    case: Literal["lower", "keep"] | None = None
    catalogs: dict[str, str] = {}
    """The instance that keeps each catalog apart, on platforms whose names have no catalog."""
    legacy_names: bool = False
    """Keep the names that the first release gave, where today's rules correct them."""


class Connection(Options, kw_only=True):
    """What a Soda data source, an OpenLineage namespace or an Airflow connection stands for."""

    platform: str | None = None
    database: str | None = None
    schema: str | None = None
    instance: str | None = None
    env: str | None = None

    def __post_init__(self) -> None:
        self.env = checked_env(self.env) if self.env else None


class Airflow(Options, kw_only=True):
    """The parts of a DAG's URN, as in the `[datahub]` section of DataHub's plugin."""

    cluster: str = "prod"
    platform_instance: str | None = None


class Settings(Options, kw_only=True):
    datahub: Server | None = None
    datahub_ui: str | None = None
    env: str = "PROD"
    platforms: dict[str, Platform] = {}
    connections: dict[str, Connection] = {}
    aliases: dict[str, str] = {}
    table_folders: list[str] = []
    ignore: list[Annotated[str, Meta(min_length=1)]] = []
    airflow: Airflow = field(default_factory=Airflow)
    alerts: list[AnyRoute] = []
    incidents: bool = False
    monitors: bool | MonitorOptions = False
    retry_seconds: Annotated[float, Meta(ge=0)] = 2
    refresh_days: Annotated[float, Meta(gt=0)] = 7
    retention_days: Annotated[float, Meta(gt=0)] = 90

    def __post_init__(self) -> None:
        self.env = checked_env(self.env)
        check_names(self.alerts)

    @property
    def naming(self) -> object:
        """All that has a say in URNs, as plain data."""
        parts = (self.env, self.platforms, self.connections, self.aliases, self.table_folders)
        return to_builtins((_RULES_VERSION, *parts))

    @property
    def monitor_options(self) -> MonitorOptions | None:
        """None while monitors are off."""
        return MonitorOptions() if self.monitors is True else self.monitors or None

    def server(self) -> Server | None:
        return self.datahub or ambient_server()


def settings_path() -> Path:
    return Path(os.environ.get("LINEFERRY_CONFIG") or "lineferry.yml").expanduser()


def load_settings(*, with_alerts: bool = True) -> Settings:
    path = settings_path()
    if not os.environ.get("LINEFERRY_CONFIG") and not path.exists():
        return Settings()
    written = read_yaml(path)
    document = resolve(written if with_alerts else written | {"alerts": None}, str(path))
    check_types(document, str(path))
    return parse_options(document, Settings, file=str(path))
