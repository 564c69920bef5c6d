"""The settings that decide URNs, for what names tables away from the store's machine."""

from msgspec import Struct, structs

from lineferry.client.operations import served
from lineferry.config.settings import Connection, Platform, Settings, load_settings


class NamingSettings(Struct):
    """The fields of `Settings` that have a say in a dataset's URN. None holds a secret."""

    env: str
    platforms: dict[str, Platform]
    connections: dict[str, Connection]
    aliases: dict[str, str]
    table_folders: list[str]

    def as_settings(self) -> Settings:
        return Settings(**structs.asdict(self))


@served("/settings/naming", writes=False)
def naming_settings() -> NamingSettings:
    """The settings by which the store's machine names tables."""
    settings = load_settings(with_alerts=False)
    return NamingSettings(*(getattr(settings, name) for name in NamingSettings.__struct_fields__))
