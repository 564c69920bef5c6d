"""Runs a recipe on a machine without the store: through the server, or by way of the spool."""

from functools import partial

from lineferry.config.home import Home
from lineferry.config.recipe import FileSink, Recipe, RecipeSource, load_recipe, load_sink
from lineferry.config.remote import URL_VARIABLE, Remote, find_remote
from lineferry.config.server import Server
from lineferry.errors import InputError, StoreUnavailableError
from lineferry.pipeline.downloading import with_files
from lineferry.pipeline.masking import masked_notices
from lineferry.pipeline.spooling import spool_during, spool_new_files
from lineferry.pipeline.uploading import upload
from lineferry.spool.packing import pack
from lineferry.summary import Notice, Notices, Summary

_UNUSED = "it is not used, since the machine that records the source decides the DataHub address"


def hand_over_recipe(
    recipe: RecipeSource,
    *,
    home: Home = None,
    dry_run: bool = False,
    full: bool = False,
    to_spool: bool = False,
) -> Summary:
    notices = Notices()
    loaded = load_recipe(recipe, notices, with_sink=False)
    if isinstance(_sink_of(recipe), FileSink):
        raise InputError(
            f"{loaded.source.file}, sink: a file is written from a store on this machine. "
            f"Run it without {'--to-spool' if to_spool else URL_VARIABLE}, or remove the sink."
        )
    if to_spool or (remote := find_remote()) is None:
        summary = spool_new_files(loaded, notices, home)
    else:
        send = partial(_upload, remote, notices=notices, home=home, dry_run=dry_run, full=full)
        summary = with_files(loaded, send, notices, home, to=remote.url, dry_run=dry_run, full=full)
    summary.notices += unused_sink(recipe, summary)
    return summary


def unused_sink(recipe: RecipeSource, summary: Summary) -> list[Notice]:
    """A warning if the recipe names another DataHub than the one that the run went to."""
    sink = _sink_of(recipe)
    if isinstance(sink, Server) and sink.address != summary.delivery.destination:
        return [Notice("warning", f"the sink {sink.address}", _UNUSED)]
    return []


def _upload(
    remote: Remote, recipe: Recipe, notices: Notices, home: Home, *, dry_run: bool, full: bool
) -> Summary:
    try:
        summary = upload(remote, [pack(recipe)], dry_run=dry_run, full=full)
    except StoreUnavailableError as outage:
        if dry_run:
            raise
        return spool_during(outage, recipe, notices, home)
    summary.notices = masked_notices(notices.all()) + summary.notices
    return summary


def _sink_of(recipe: RecipeSource) -> Server | FileSink | None:
    """The recipe's sink, or None if it cannot be read: this machine may lack its variables."""
    try:
        return load_sink(recipe)
    except InputError:
        return None
