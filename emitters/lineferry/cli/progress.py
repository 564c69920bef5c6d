"""Shows the progress of a long command, on standard error."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from lineferry.summary import Progress

_SECONDS_BETWEEN_LOG_LINES = 5
_SECONDS_BETWEEN_FRAMES = 0.1


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """A bar on a terminal, and in a log a line every few seconds."""
    if not sys.stderr.isatty():
        yield _every(_SECONDS_BETWEEN_LOG_LINES, _log)
        return
    import rich.console
    import rich.progress

    # Refreshing by itself takes a thread, beside which the SQL parser could not fork its workers.
    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(console=console, transient=True, auto_refresh=False) as bars:
        bar = bars.add_task("Reading", total=None)

        def draw(step: str, done: int, total: int) -> None:
            bars.update(bar, description=step, completed=done, total=total, refresh=True)

        yield _every(_SECONDS_BETWEEN_FRAMES, draw)


def _log(step: str, done: int, total: int) -> None:
    click.echo(f"{step}: {done:,} of {total:,}", err=True)


def _every(seconds: float, show: Progress) -> Progress:
    due = time.monotonic() + seconds

    def report(step: str, done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + seconds
            show(step, done, total)

    return report
