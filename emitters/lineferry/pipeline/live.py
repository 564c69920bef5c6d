"""Results that exist only in the process that made them, and so cannot be read again.

Whatever goes wrong, they end in the store or in the spool.
"""

import logging
from collections.abc import Callable, Sequence

from lineferry.config.home import Home
from lineferry.config.remote import find_remote
from lineferry.config.server import Server
from lineferry.config.settings import Settings, load_settings
from lineferry.errors import InputError, LineferryError, StoreUnavailableError
from lineferry.pipeline.spooling import count_or_warn, spool_lines, undrained_spool
from lineferry.pipeline.submission import Submission
from lineferry.pipeline.submit import Pipeline
from lineferry.spool import Document, open_spool
from lineferry.summary import Notice, Notices, Summary

AsLines = Callable[[], Sequence[Document]]
"""Gives the results as lines of the spool."""

_NO_SERVER = "earlier runs had one, so these results wait for the next run that has one too"


def submit_live(
    submission: Submission,
    as_lines: AsLines,
    *,
    home: Home = None,
    server_of: Callable[[Settings], Server | None] = Settings.server,
    to_spool: bool = False,
) -> Summary:
    """Submit and deliver. An error that this raises says where the results are."""
    if to_spool:
        return spool_lines(as_lines(), count_or_warn(submission), home)
    try:
        if remote := find_remote():
            from lineferry.pipeline.uploading import upload

            return upload(remote, as_lines())
        return _submit_here(submission, home, server_of)
    except StoreUnavailableError as error:
        return spool_lines(as_lines(), count_or_warn(submission), home, error)
    except Exception as error:
        raise spool_after(error, as_lines, home) from None


def _submit_here(
    submission: Submission, home: Home, server_of: Callable[[Settings], Server | None]
) -> Summary:
    """Record and deliver on this machine. It raises only if nothing was recorded."""
    summary = None
    try:
        settings = usable_settings(submission.notices)
        with Pipeline.open(home, settings, server_of(settings)) as pipeline:
            summary = pipeline.submit(submission)
            if pipeline.sink is None and pipeline.store.destinations.has_had_a_server():
                summary.notices.append(Notice("warning", "no server is set", _NO_SERVER))
            summary.notices += undrained_spool(pipeline.store)
            return pipeline.deliver(summary)
    except Exception as error:
        if summary is None:
            raise
        summary.notices.append(Notice("warning", "recorded, but not delivered", problem_in(error)))
        return summary


def spool_after(error: Exception, as_lines: AsLines, home: Home = None) -> Exception:
    """Leave the results in the spool, and return the error to raise."""
    try:
        spool = open_spool(home=home)
        spool.write(as_lines())
    except LineferryError:
        return error
    waiting = f"The results wait in {spool.location} for `lineferry flush`."
    return InputError(f"{problem_in(error)} {waiting}")


def problem_in(error: Exception) -> str:
    """The error in words. One that lineferry did not expect leaves its traceback in the log."""
    if isinstance(error, LineferryError):
        return str(error)
    logging.getLogger("lineferry").debug("lineferry failed to report results", exc_info=error)
    return f"{type(error).__name__}: {error}"


def usable_settings(notices: Notices) -> Settings:
    """The settings, without the alerts if those are at fault, as when a variable is missing."""
    try:
        return load_settings()
    except InputError as error:
        settings = load_settings(with_alerts=False)
        notices.warn("alerts", f"none is sent before a run that can read them. {error}")
        return settings
