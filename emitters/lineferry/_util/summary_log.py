"""Words a summary for a log, wherever no terminal shows it."""

import logging
from collections.abc import Iterator

from lineferry._util.text import counted
from lineferry.summary import Delivery, Summary

Line = tuple[int, str]
"""A level of `logging`, and the text."""

_MOST_LISTED = 50


def log_summary(log: logging.Logger, summary: Summary) -> None:
    for level, line in summary_lines(summary):
        log.log(level, "lineferry: %s", line)


def summary_lines(summary: Summary) -> Iterator[Line]:
    counts = {
        "tables": summary.tables,
        "edges": summary.edges,
        "jobs": summary.jobs,
        "runs": summary.runs,
        "checks": summary.checks,
        **summary.results,
        "retired": summary.retired,
        "ignored": summary.ignored,
    }
    if read := ", ".join(f"{name} {count:,}" for name, count in counts.items() if count):
        yield logging.INFO, f"Read: {read}."
    delivery = summary.delivery
    faults = [f"{each.kind.title()}: {each.subject}: {each.reason}" for each in summary.notices]
    faults += [
        f"Rejected: {each.aspect} of {each.urn}: {each.reason}" for each in delivery.rejected
    ]
    yield from ((logging.WARNING, fault) for fault in faults[:_MOST_LISTED])
    if len(faults) > _MOST_LISTED:
        yield logging.WARNING, f"{len(faults) - _MOST_LISTED:,} more like these are not shown."
    yield from alert_lines(summary)
    if delivery.sent:
        yield logging.INFO, f"Sent {counted(delivery.sent, 'proposal')} to {delivery.destination}."
    if delivery.warning:
        yield logging.WARNING, f"{delivery.warning}."
    if delivery.rejected_earlier:
        earlier = f"{counted(delivery.rejected_earlier, 'proposal')} rejected in earlier runs"
        yield logging.WARNING, f"{earlier} and not delivered; see `lineferry outbox`."
    if spooled := summary.spooled:
        level = logging.WARNING if spooled.problem else logging.INFO
        yield level, f"The input waits in {spooled.location}. {spooled.problem or ''}".strip()
    elif delivery.waiting:
        yield logging.WARNING, waiting_message(delivery)
    elif read and delivery.destination is None and not summary.dry_run:
        yield logging.WARNING, "Nothing went to DataHub: no server is set, so this is local only."


def waiting_message(delivery: Delivery) -> str:
    kept = f"{counted(delivery.waiting, 'proposal')} kept for `lineferry flush`"
    return f"{kept}: {delivery.destination}: {(delivery.problem or '').rstrip('.')}."


def alert_lines(summary: Summary) -> Iterator[Line]:
    for channel in summary.alerts:
        name = channel.name
        if channel.sent:
            yield logging.INFO, f"{name}: sent {counted(channel.sent, 'alert')}"
        if channel.remark:
            yield logging.WARNING, f"{name}: {channel.remark}"
        if channel.waiting:
            kept = f"{counted(channel.waiting, 'alert')} kept for `lineferry flush`"
            yield logging.WARNING, f"{name}: {kept}: {channel.problem}"
        if channel.rejected:
            rejected = f"{counted(len(channel.rejected), 'alert')} rejected"
            kept = f"{rejected}, and kept for `lineferry outbox retry`"
            yield logging.WARNING, f"{name}: {kept}: {channel.rejected[-1]}"
