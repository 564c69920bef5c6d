"""Prints for people and for programs. Results go to standard output, progress to standard error."""

from __future__ import annotations

import sys
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from lineferry._util.text import counted, plain

if TYPE_CHECKING:
    from lineferry.summary import Delivery, Notice, Progress, Rejection, Summary

OUTCOME_COLOURS = {"pass": "green", "warn": "yellow", "fail": "red", "error": "red"}

_SHOWN_IN_A_LIST = 10
_SECONDS_BETWEEN_LOG_LINES = 5
_SECONDS_BETWEEN_FRAMES = 0.1


def print_json(value: object) -> None:
    import msgspec

    click.echo(msgspec.json.format(msgspec.json.encode(value)))


def print_row(label: str, text: str, *, err: bool = False) -> None:
    click.echo(f"{click.style(label.ljust(9), bold=True)}{text}", err=err)


def print_list(lines: Sequence[str]) -> None:
    for line in lines[:_SHOWN_IN_A_LIST]:
        print_row("", f"  {plain(line)}")
    if len(lines) > _SHOWN_IN_A_LIST:
        rest = len(lines) - _SHOWN_IN_A_LIST
        print_row("", f"  and {rest:,} more; --json lists them all")


def what_was_read(summary: Summary) -> str:
    found = {
        "table": summary.tables,
        "edge": summary.edges,
        "column edge": summary.column_edges,
        "job": summary.jobs,
        "run": summary.runs,
        "check": summary.checks,
    }
    return ", ".join(counted(number, noun) for noun, number in found.items() if number) or "nothing"


def print_summary(summary: Summary) -> None:
    if summary.results:
        print_row("Read", what_was_read(summary))
    if outcomes := [
        click.style(f"{number:,} {outcome}", fg=OUTCOME_COLOURS.get(outcome))
        for outcome, number in summary.results.items()
        if number
    ]:
        print_row("Results", ", ".join(outcomes))
    if summary.retired:
        print_row("Retired", f"{summary.retired:,} that no longer exist at the source")
    if summary.ignored:
        print_row("Ignored", counted(summary.ignored, "dataset"))
    print_notices(summary.notices)
    if summary.dry_run:
        target = summary.delivery.destination
        would = f"; {counted(summary.delivery.waiting, 'proposal')} would go to {target}"
        print_row("Dry run", f"nothing was recorded or sent{would if target else ''}")
    elif spooled := summary.spooled:
        print_row("Spooled", plain(f"in {spooled.location}, for `lineferry flush`"))
        if spooled.problem:
            print_row("Because", plain(spooled.problem))
    else:
        print_delivery(summary.delivery)
        print_alerts(summary)


def print_alerts(summary: Summary) -> None:
    if not summary.alerts:
        return
    import logging

    from lineferry._util.summary_log import alert_lines

    for level, line in alert_lines(summary):
        print_row("Alerts", click.style(plain(line), fg="yellow" if level > logging.INFO else None))


def print_delivery(delivery: Delivery) -> None:
    if delivery.destination is None:
        print_row("Sent", "nothing: no DataHub server is set, so this run is local only")
        return
    sent = f"{counted(delivery.sent, 'proposal')} to {delivery.destination}"
    if delivery.left_to_others:
        sent += f"; another process is sending {delivery.left_to_others:,} more"
    elif not delivery.waiting:
        sent += "; none waiting"
    print_row("Sent", sent)
    if delivery.warning:
        print_row("Warning", delivery.warning)
    if delivery.waiting:
        print_row("Waiting", f"{delivery.waiting:,}: {plain(delivery.problem or '')}")
        print_row("", "They are safe on disk; `lineferry flush` delivers them.")
    if delivery.rejected:
        kept = f"{len(delivery.rejected):,}, kept aside for `lineferry outbox retry`"
        print_row("Rejected", kept)
        print_list([rejection_line(each) for each in delivery.rejected])
    if delivery.rejected_earlier:
        earlier = f"{delivery.rejected_earlier:,} in earlier runs; see `lineferry outbox`"
        print_row("Rejected", earlier)


def rejection_line(rejection: Rejection) -> str:
    return f"{rejection.id}: {rejection.aspect} of {rejection.urn}: {rejection.reason}"


def print_notices(notices: Sequence[Notice]) -> None:
    subjects = defaultdict(list)
    for notice in notices:
        subjects[notice.kind, notice.reason].append(notice.subject)
    for (kind, reason), names in subjects.items():
        if len(names) == 1:
            print_row(kind.title(), plain(f"{names[0]}: {reason}"))
        else:
            print_row(kind.title(), plain(f"{reason} ({len(names):,}):"))
            print_list(names)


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
