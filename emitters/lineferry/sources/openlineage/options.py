"""The options of a `type: openlineage` source."""

from lineferry.config.settings import Settings, checked_env
from lineferry.naming import urns
from lineferry.sources.files import Connections


class Naming(Connections, kw_only=True):
    env: str | None = None
    """The env of every table that does not declare its own. Default: that of the settings."""
    cluster: str | None = None
    """The last part of an Airflow DAG's URN. Default: the listener's, else that of the settings."""
    platform_instance: str | None = None
    """The instance in an Airflow DAG's URN, with the same default."""

    def __post_init__(self) -> None:
        self.env = checked_env(self.env) if self.env else None

    def digest(self, settings: Settings) -> str:
        """Changes whenever the same event might give a table another URN."""
        return urns.guid({"env": self.env, "rules": settings.naming})


class SourceOptions(Naming, kw_only=True):
    events_path: str | list[str]
    """One or several paths. A file holds JSON Lines, a JSON array or one event."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.paths or not all(self.paths):
            raise ValueError("`events_path` is empty. Name a file, a glob or a URI.")

    @property
    def paths(self) -> list[str]:
        paths = [self.events_path] if isinstance(self.events_path, str) else self.events_path
        return [path.strip() for path in paths]
