"""Collects the results within `checks.run`, until the block ends."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

from lineferry.checks.reports import CheckReport

Collected = list[tuple[CheckReport, str | None]]
"""Each report with its pipeline."""


@dataclass(eq=False)
class _OpenRun:
    pipeline: str | None
    reports: Collected
    process: int = field(default_factory=os.getpid)


_own: ContextVar[_OpenRun | None] = ContextVar("lineferry checks run", default=None)
_open: list[_OpenRun] = []
_lock = threading.Lock()


@contextmanager
def collecting(into: Collected, pipeline: str | None) -> Iterator[None]:
    run = _OpenRun(pipeline, into)
    token = _own.set(run)
    with _lock:
        _open.append(run)
    try:
        yield
    finally:
        with _lock:
            _open.remove(run)
        _own.reset(token)


def collect(report: CheckReport, pipeline: str | None) -> bool:
    """Add the report to the open run, if there is one. A pool's threads join the latest."""
    # A forked child never reaches the end of its parent's block, and may have its lock held.
    if not any(run.process == os.getpid() for run in tuple(_open)):
        return False
    with _lock:
        ours = [run for run in _open if run.process == os.getpid()]
        if not ours:
            return False
        own = _own.get()
        run = own if own in ours and own else ours[-1]
        run.reports.append((report, pipeline or run.pipeline))
    return True
