"""Runs a recipe."""

from lineferry._util.text import counted
from lineferry.config.home import Home
from lineferry.config.recipe import FileSink, Recipe, RecipeSource, load_recipe
from lineferry.config.remote import is_remote
from lineferry.config.settings import Settings, load_settings
from lineferry.errors import InputError, StoreUnavailableError
from lineferry.pipeline.spooling import spool_during, undrained_spool
from lineferry.pipeline.submission import Submission
from lineferry.pipeline.submit import Pipeline, Sink
from lineferry.summary import Notices, Progress, Summary, no_progress

_NAMED_IN_AN_ERROR = 10


def ingest(
    recipe: RecipeSource,
    *,
    home: Home = None,
    dry_run: bool = False,
    full: bool = False,
    to_spool: bool = False,
    progress: Progress = no_progress,
) -> Summary:
    """Read a recipe's source, record it, and deliver it. `recipe` is a path or a mapping.

    Bad input raises `InputError` and records nothing. Only for a bad file among several are the
    others recorded and delivered first. Trouble with DataHub raises nothing: the summary's
    `delivery` says what waits or was rejected. `full` also sends what has not changed.

    With `to_spool`, or while the store or the server is down, the source goes to the spool, and
    the summary's `spooled` says so.
    """
    summary = run_recipe(
        recipe, home=home, dry_run=dry_run, full=full, progress=progress, to_spool=to_spool
    )
    refuse_bad_files(summary)
    return summary


def run_recipe(
    recipe: RecipeSource,
    *,
    home: Home,
    dry_run: bool,
    full: bool,
    progress: Progress,
    to_spool: bool = False,
) -> Summary:
    """As `ingest`, but bad files among several are only listed in the summary."""
    notices = Notices()
    if to_spool and (dry_run or full):
        raise InputError("--to-spool goes with neither --dry-run nor --full. Leave one out.")
    if to_spool or is_remote():
        from lineferry.pipeline.handing_over import hand_over_recipe

        return hand_over_recipe(recipe, home=home, dry_run=dry_run, full=full, to_spool=to_spool)
    settings, loaded = load_settings(), load_recipe(recipe, notices)
    sink = loaded.sink or settings.server()
    return record_recipe(
        loaded, notices, settings, sink, home=home, dry_run=dry_run, full=full, progress=progress
    )


def record_recipe(
    recipe: Recipe,
    notices: Notices,
    settings: Settings,
    sink: Sink,
    *,
    home: Home = None,
    dry_run: bool = False,
    full: bool = False,
    progress: Progress = no_progress,
) -> Summary:
    """Record it in this machine's store and deliver it. While that is down, it is spooled."""
    try:
        with Pipeline.open(home, settings, sink, progress=progress, dry_run=dry_run) as pipeline:
            summary = pipeline.submit(Submission.of(recipe, notices), full=full)
            summary.notices += undrained_spool(pipeline.store)
            return pipeline.deliver(summary)
    except StoreUnavailableError as error:
        if dry_run or isinstance(sink, FileSink):
            raise
        return spool_during(error, recipe, notices, home)


def refuse_bad_files(summary: Summary) -> None:
    if errors := list(summary.bad_files.values()):
        heading = f"{counted(len(errors), 'file')} could not be read; the others were not held up."
        raise InputError("\n".join([heading, *errors[:_NAMED_IN_AN_ERROR]]))
