"""Prints what a command has read, recorded and delivered."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from lineferry._util.text import counted, plain
from lineferry.cli.output import print_list, print_row

if TYPE_CHECKING:
    from lineferry.summary import Delivery, Notice, Rejection, Summary

_COLOURS = {"pass": "green", "warn": "yellow", "fail": "red", "error": "red"}


def what_was_read(summary: Summary, otherwise: str = "nothing") -> str:
    found = {
        "table": summary.tables,
        "edge": summary.edges,
        "column edge": summary.column_edges,
        "job": summary.jobs,
        "run": summary.runs,
        "check": summary.checks,
    }
    return ", ".join(counted(number, noun) for noun, number in found.items() if number) or otherwise


def print_summary(summary: Summary) -> None:
    outcomes = [
        click.style(f"{number:,} {outcome}", fg=_COLOURS.get(outcome))
        for outcome, number in summary.results.items()
        if number
    ]
    if summary.results:
        print_row("Read", what_was_read(summary, "only results" if outcomes else "nothing"))
    if outcomes:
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
