"""Runs a recipe."""

from lineferry.config.home import Home
from lineferry.config.recipe import RecipeSource, load_recipe
from lineferry.config.settings import load_settings
from lineferry.pipeline.submission import Submission
from lineferry.pipeline.submit import Pipeline
from lineferry.summary import Notices, Progress, Summary, no_progress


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
        return pipeline.deliver(pipeline.submit(Submission.of(loaded, notices), full=full))
