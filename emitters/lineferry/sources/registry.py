"""The kinds of source, for recipes, JSON Schemas and the spool alike."""

from importlib import import_module

from lineferry.config.documents import suggest
from lineferry.config.recipe import Block
from lineferry.sources.base import SourceType

# A recipe's `type`, and the package whose `SOURCE` describes it. Each is imported on first use.
SOURCES = {
    "dbt": "lineferry.sources.dbt",
    "dbt-cloud": "lineferry.sources.dbt_cloud",
    "soda": "lineferry.sources.soda",
    "great-expectations": "lineferry.sources.great_expectations",
    "openlineage": "lineferry.sources.openlineage",
}


def plain_name(name: str) -> str:
    """In DataHub's own pipeline `dbt` is taken, so there ours is `lineferry-dbt`."""
    return name.removeprefix("lineferry-")


def find_source(name: str) -> SourceType | None:
    package = SOURCES.get(plain_name(name))
    return import_module(package).SOURCE if package else None


def source_of(block: Block) -> SourceType:
    if source := find_source(block.name):
        return source
    hint = suggest(block.name, list(SOURCES))
    raise block.error(f"lineferry has no source `{block.name}`. {hint}")
