"""Takes in the spool, and finishes what earlier runs could not deliver."""

from lineferry.config.destination import NO_SERVER, chosen_server
from lineferry.config.home import Home
from lineferry.config.recipe import RecipeSource
from lineferry.config.remote import find_remote, is_remote
from lineferry.config.server import Server
from lineferry.config.settings import load_settings
from lineferry.errors import InputError, StoreUnavailableError
from lineferry.pipeline.drain import Drain
from lineferry.pipeline.handing_over import unused_sink
from lineferry.pipeline.masking import masked_notices
from lineferry.pipeline.submit import Pipeline
from lineferry.pipeline.uploading import send_spool
from lineferry.spool import Spool, SpoolError, open_spool
from lineferry.store import backlog
from lineferry.summary import Notice, Progress, Spooled, Summary, no_progress


def flush(
    recipe: RecipeSource | None = None, *, home: Home = None, progress: Progress = no_progress
) -> Summary:
    """Take in the spool, and deliver what waits for the recipe's server or the configured one.

    With LINEFERRY_URL, the spool goes to that server, which then delivers what waits there.
    While the store or that server is down, the summary's `spooled` says so.
    """
    if is_remote():
        summary = flush_to(None, home=home, progress=progress)
        summary.notices += unused_sink(recipe, summary) if recipe is not None else []
        return summary
    return flush_to(chosen_server(load_settings(), recipe), home=home, progress=progress)


def flush_to(
    server: Server | None, *, home: Home = None, progress: Progress = no_progress
) -> Summary:
    spool = open_spool(home=home)
    try:
        if remote := find_remote():
            return send_spool(remote, spool, progress)
        return _flush_here(server, spool, home, progress)
    except StoreUnavailableError as error:
        waiting = Spooled(location=spool.location, entries=len(spool.names()), problem=str(error))
        return Summary(spooled=waiting)


def _flush_here(server: Server | None, spool: Spool, home: Home, progress: Progress) -> Summary:
    with Pipeline.open(home, load_settings(), server, progress=progress) as pipeline:
        summary = _drain_and_deliver(pipeline, Drain(pipeline, spool))
        elsewhere = [
            each
            for each in backlog.backlogs(pipeline.store)
            if each.waiting and each.server != pipeline.address
        ]
    if elsewhere and server is None:
        raise InputError(f"Proposals wait for {elsewhere[0].server}. {NO_SERVER}")
    for other in elsewhere:
        reason = f"{other.waiting:,} proposals wait for this other server; flush with its recipe"
        summary.notices.append(Notice("warning", other.server, reason))
    return summary


def _drain_and_deliver(pipeline: Pipeline, drain: Drain) -> Summary:
    try:
        drain.take_in()
    except SpoolError:
        # What is already recorded need not wait for the spool to be mended.
        pipeline.deliver(drain.summary)
        raise
    pipeline.keep_up(drain.summary, drain.notices)
    summary = pipeline.deliver(drain.summary)
    drain.release()
    summary.notices = masked_notices(drain.notices.all()) + summary.notices
    return summary
