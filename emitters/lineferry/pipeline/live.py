"""Results that exist only in the process that made them, and so cannot be read again.

Whatever is wrong with the settings, they end in the store or in the spool.
"""

from collections.abc import Callable

from lineferry.config.home import Home
from lineferry.config.server import Server
from lineferry.config.settings import Settings, load_settings
from lineferry.errors import InputError, LineferryError
from lineferry.pipeline.drain import awaiting_server
from lineferry.pipeline.submit import Pipeline
from lineferry.spool import Document, open_spool
from lineferry.summary import Notice, Notices, Summary

AsLine = Callable[[], Document]
"""Gives the results as a line of the spool."""


def carry_live(
    record: Callable[[Pipeline, Notices], Summary],
    as_line: AsLine,
    *,
    home: Home = None,
    server_of: Callable[[Settings], Server | None] = Settings.server,
) -> Summary:
    """An error that this raises says where the results are."""
    notices, summary = Notices(), None
    try:
        settings = _usable_settings(notices)
        with Pipeline.open(home, settings, server_of(settings)) as pipeline:
            summary = record(pipeline, notices)
            if pipeline.sink is None and pipeline.store.has_had_a_server:
                summary.notices.append(_keep_for_a_server(as_line, home))
            return pipeline.deliver(summary)
    except LineferryError as error:
        if summary is None:
            raise spool_after(error, as_line, home) from None
        summary.notices.append(Notice("warning", "recorded, but not delivered", str(error)))
        return summary


def spool_after(error: LineferryError, as_line: AsLine, home: Home = None) -> LineferryError:
    """Leave the results in the spool, and return the error to raise."""
    try:
        spool = open_spool(home=home)
        spool.write([as_line()])
    except LineferryError:
        return error
    return InputError(f"{error} The results wait in {spool.location} for `lineferry flush`.")


def _usable_settings(notices: Notices) -> Settings:
    """Without the alerts if they are at fault, as when one machine lacks a channel's variable."""
    try:
        return load_settings()
    except InputError as error:
        settings = load_settings(with_alerts=False)
        notices.warn("alerts", f"none is sent before a run that can read them. {error}")
        return settings


def _keep_for_a_server(as_line: AsLine, home: Home) -> Notice:
    spool = open_spool(home=home)
    (awaiting_server(spool) or spool).write([as_line()])
    reason = "earlier runs had one, so these results wait for a `lineferry flush` that has one too"
    return Notice("warning", "no server is set", reason)
