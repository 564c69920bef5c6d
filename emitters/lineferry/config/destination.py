"""Finds the server for a command that reads no source."""

from lineferry.config.recipe import RecipeSource, load_sink
from lineferry.config.server import Server
from lineferry.config.settings import Settings

NO_SERVER = (
    "No DataHub server is set. Pass a recipe with -c, set DATAHUB_GMS_URL, "
    "or put `datahub: {server: ...}` in lineferry.yml."
)


def chosen_server(settings: Settings, recipe: RecipeSource | None) -> Server | None:
    """The recipe's server if it has a sink, and otherwise the one that the settings give."""
    sink = (load_sink(recipe) if recipe is not None else None) or settings.server()
    return sink if isinstance(sink, Server) else None
