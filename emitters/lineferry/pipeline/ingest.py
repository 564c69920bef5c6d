"""Runs a recipe."""

from lineferry._util.text import counted
from lineferry.config.home import Home
from lineferry.config.recipe import RecipeSource, load_recipe
from lineferry.config.settings import load_settings
from lineferry.errors import InputError
from lineferry.pipeline.submission import Submission
from lineferry.pipeline.submit import Pipeline
from lineferry.summary import Notices, Progress, Summary, no_progress

_NAMED_IN_AN_ERROR = 10


def ingest(
    recipe: RecipeSource,
    *,
    home: Home = None,
    dry_run: bool = False,
    full: bool = False,
    progress: Progress = no_progress,
) -> Summary:
    """Read a recipe's source, record it, and deliver it. `recipe` is a path or a mapping.

    Bad input raises `InputError` and records nothing. Only for a bad file among several are the
    others recorded and delivered first. Trouble with DataHub raises nothing: the summary's
    `delivery` says what waits or was rejected. `full` also sends what has not changed.
    """
    summary = run_recipe(recipe, home=home, dry_run=dry_run, full=full, progress=progress)
    refuse_bad_files(summary)
    return summary


def run_recipe(
    recipe: RecipeSource, *, home: Home, dry_run: bool, full: bool, progress: Progress
) -> Summary:
    """As `ingest`, but bad files among several are only listed in the summary."""
    notices, settings = Notices(), load_settings()
    loaded = load_recipe(recipe, notices)
    sink = loaded.sink or settings.server()
    with Pipeline.open(home, settings, sink, progress=progress, dry_run=dry_run) as pipeline:
        return pipeline.deliver(pipeline.submit(Submission.of(loaded, notices), full=full))


def refuse_bad_files(summary: Summary) -> None:
    if errors := list(summary.bad_files.values()):
        heading = f"{counted(len(errors), 'file')} could not be read; the others were not held up."
        raise InputError("\n".join([heading, *errors[:_NAMED_IN_AN_ERROR]]))
