"""Leaves input in the spool: because it was asked for, or because the store cannot be reached."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from lineferry.config.home import Home
from lineferry.config.recipe import Recipe
from lineferry.config.settings import load_settings
from lineferry.config.store import FILE_NAME
from lineferry.errors import InputError, StoreUnavailableError
from lineferry.model import MemoryRecord
from lineferry.pipeline.submission import Submission
from lineferry.pipeline.submit import Pipeline
from lineferry.sources.registry import source_of
from lineferry.spool import Document, SpoolError, open_spool, shared_spool
from lineferry.store import Store
from lineferry.summary import Notice, Notices, Spooled, Summary

_UNDRAINED = (
    "this home has never drained that spool, so what was recorded here does not reach the store "
    "that does. Add --to-spool, or set LINEFERRY_URL; if this is that store, run `lineferry flush`"
)


class DrainedSpool(MemoryRecord):
    """This store has taken in the shared spool whose URI is the key."""

    stored_as = "drained spool"


def note_drained(store: Store) -> None:
    memory = store.memory()
    if (uri := shared_spool()) and memory.recall(DrainedSpool, uri) is None:
        memory.remember(uri, DrainedSpool())
        with store.transaction(durable=False):
            memory.save()


def undrained_spool(store: Store) -> list[Notice]:
    """A warning if the team's store seems to be elsewhere. One in PostgreSQL is everybody's."""
    uri = shared_spool()
    if uri and isinstance(store.location, Path) and not store.memory().recall(DrainedSpool, uri):
        return [Notice("warning", uri, _UNDRAINED)]
    return []


def count_input(submission: Submission) -> Summary:
    """Read the input into an empty store in memory, to count it and to find its faults here."""
    # Only the machine that records it sends alerts, and needs their secrets.
    settings = load_settings(with_alerts=False)
    with TemporaryDirectory() as folder, Store.at(Path(folder, FILE_NAME), create=False) as store:
        pipeline = Pipeline(store, settings, None, dry_run=True)
        summary = pipeline.submit(replace(submission, transformers=None))
    summary.dry_run = False
    return summary


def count_or_warn(submission: Submission) -> Summary:
    """As `count_input`, but a fault is only a warning, for input that is kept anyway."""
    try:
        return count_input(submission)
    except InputError as error:
        return Summary(notices=[Notice("warning", "not readable on this machine", str(error))])


def spool_lines(
    lines: Sequence[Document],
    summary: Summary,
    home: Home,
    outage: StoreUnavailableError | None = None,
) -> Summary:
    spool = open_spool(home=home)
    try:
        spool.write(lines)
    except SpoolError as error:
        raise SpoolError(f"{outage or ''} {error}".strip()) from error
    summary.spooled = Spooled(location=spool.location, problem=str(outage) if outage else None)
    return summary


def spool_during(
    outage: StoreUnavailableError, recipe: Recipe, notices: Notices, home: Home
) -> Summary:
    """Leave the source in the spool during an outage. A bad file is an error now, not later."""
    from lineferry.spool.packing import packed

    if source_of(recipe.source).download:
        raise outage  # Nothing needs keeping, as the service still has it for the next run.
    line, is_whole = packed(recipe)
    summary = (count_or_warn if is_whole else count_input)(Submission.of(recipe, notices))
    return spool_lines([line], summary, home, outage)


def spool_new_files(recipe: Recipe, notices: Notices, home: Home) -> Summary:
    """Write the source to the spool, without the files of a glob that it was sent before."""
    from lineferry.pipeline.downloading import with_files

    send = partial(_spool_new_files, notices=notices, home=home)
    return with_files(recipe, send, notices, home, to="the spool")


def _spool_new_files(recipe: Recipe, notices: Notices, home: Home) -> Summary:
    from lineferry.spool.history import NewFiles
    from lineferry.spool.packing import pack

    files = NewFiles(recipe, open_spool(home=home), load_settings(with_alerts=False))
    summary = count_input(Submission.of(files.recipe(), notices))
    spool_lines([pack(files.recipe(without=summary.bad_files))], summary, home)
    files.note_sent(without=summary.bad_files)
    return summary
