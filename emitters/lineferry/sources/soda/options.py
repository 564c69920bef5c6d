"""The options of a `type: soda` recipe."""

from lineferry.config.settings import checked_env
from lineferry.sources.files import Connections


class SodaOptions(Connections, kw_only=True):
    results_path: str | list[str]
    pipeline: str | None = None
    platform: str | None = None
    database: str | None = None
    schema: str | None = None
    env: str | None = None
    platform_instance: str | None = None
    test_warnings_are_errors: bool = False

    def __post_init__(self) -> None:
        self.env = checked_env(self.env) if self.env else None
        self.pipeline = (self.pipeline or "").strip() or None
