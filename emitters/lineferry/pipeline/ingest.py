"""Runs a recipe."""

from collections.abc import Callable
from functools import partial
from importlib import import_module

from lineferry.config.documents import suggest
from lineferry.config.home import Home
from lineferry.config.recipe import Block, Recipe, RecipeSource, load_recipe
from lineferry.config.settings import load_settings
from lineferry.pipeline.submit import Pipeline
from lineferry.sources import Context, Reading
from lineferry.summary import Notices, Progress, Summary, no_progress

# A source's type, and its package under lineferry.sources.
_ADAPTERS = {"dbt": "dbt", "lineferry-dbt": "dbt", "soda": "soda", "openlineage": "openlineage"}


def ingest(
    recipe: RecipeSource,
    *,
    home: Home = None,
    dry_run: bool = False,
    full: bool = False,
    progress: Progress = no_progress,
) -> Summary:
    """Read a recipe's source, record it, and deliver it. `recipe` is a path or a mapping.

    Bad input raises `InputError` and records nothing. Trouble with DataHub raises nothing: the
    summary's `delivery` says what waits or was rejected. `full` also sends what has not changed.
    """
    notices, settings = Notices(), load_settings()
    loaded = load_recipe(recipe, notices)
    sink = loaded.sink or settings.server()
    with Pipeline.open(home, settings, sink, progress=progress, dry_run=dry_run) as pipeline:
        return pipeline.deliver(record_recipe(pipeline, loaded, notices, full=full))


def record_recipe(
    pipeline: Pipeline, recipe: Recipe, notices: Notices, *, full: bool = False
) -> Summary:
    return pipeline.record(
        reader_for(recipe.source),
        notices=notices,
        pipeline_name=recipe.pipeline_name,
        transformer_blocks=recipe.transformers,
        full=full,
    )


def reader_for(source: Block) -> Callable[[Context], Reading]:
    if source.name not in _ADAPTERS:
        hint = suggest(source.name, ["dbt", "soda", "openlineage"])
        raise source.error(f"lineferry has no source `{source.name}`. {hint}")
    return partial(import_module(f"lineferry.sources.{_ADAPTERS[source.name]}").read, source)
