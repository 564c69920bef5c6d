"""The options of the sources that read saved check results: Soda and Great Expectations."""

from lineferry.config.settings import checked_env
from lineferry.sources.files import Connections


class ResultsOptions(Connections, kw_only=True):
    results_path: str | list[str]
    """One or several paths of saved results."""
    pipeline: str | None = None
    """Names this job. It is part of each check's identity. Default: the recipe's
    `pipeline_name`."""
    platform: str | None = None
    """The tables' platform. Default: the data source's entry under `connections`."""
    database: str | None = None
    """Their database, with the same default. A name that stays incomplete is an error."""
    schema: str | None = None
    """Their schema, with the same default."""
    env: str | None = None
    """Their env. Default: that of the settings."""
    platform_instance: str | None = None
    """Their platform instance. Default: that of the settings."""
    test_warnings_are_errors: bool = False
    """Count a warning as a failure."""

    def __post_init__(self) -> None:
        self.env = checked_env(self.env) if self.env else None
        self.pipeline = (self.pipeline or "").strip() or None

    @property
    def paths(self) -> list[str]:
        return [self.results_path] if isinstance(self.results_path, str) else self.results_path
