"""Prints a table's timeline."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from itertools import groupby

import click

from lineferry._util.text import counted, one_line, plain, shortened
from lineferry.cli.rendering.marks import dim, headline, print_lines, sign, takes_unicode
from lineferry.model import Outcome, RunOutcome
from lineferry.naming.urns import readable_name
from lineferry.queries import (
    ChangeEntry,
    Health,
    MeasurementEntry,
    Node,
    ResultEntry,
    RunEntry,
)
from lineferry.queries.graph import is_task
from lineferry.queries.history import HistoryEntry
from lineferry.queries.wording import duration, figure, moment

_LEVELS, _ASCII_LEVELS = "▁▂▃▄▅▆▇█", "_.-:=+*#"
_LONGEST_SPARKLINE = 60
_LINES_OF_A_DIFF = 20
_LONGEST_LINE = 300
_IN_SECONDS = ("duration", "update_gap")
_ENDINGS = {
    RunOutcome.SUCCESS: (Health.PASS, "succeeded"),
    RunOutcome.FAILURE: (Health.ERROR, "failed"),
    RunOutcome.UP_FOR_RETRY: (Health.WARN, "failed, to be retried"),
    RunOutcome.SKIPPED: (Health.SKIPPED, "was skipped"),
    None: (Health.UNRUN, "has not ended"),
}


def print_history(
    node: Node, entries: Sequence[HistoryEntry], since: timedelta, *, with_env: bool
) -> None:
    lines = [headline(node, bold=True, with_env=with_env)]
    if not entries:
        age = duration(since / timedelta(milliseconds=1))
        lines.append(f"Nothing in the last {age}; --since looks further back.")
    measured = [each for each in entries if isinstance(each, MeasurementEntry)]
    # An unusual value has a line too, as the result of its monitor.
    events = [each for each in entries if not isinstance(each, MeasurementEntry)]
    for part in (list(_sparklines(measured)), list(_events(events, node))):
        lines += ["", *part] if part else []
    print_lines(lines)


def change_lines(change: ChangeEntry, of: str | None) -> Iterator[str]:
    """`of` names what changed, if that is not what the lines stand under."""
    said = f"{of}: {change.description}" if of else change.description
    yield _dated(change.at, click.style("~", fg="cyan"), said)
    changed = (change.diff or "").splitlines()[2:]
    for line in changed[:_LINES_OF_A_DIFF]:
        colour = {"+": "green", "-": "red"}.get(line[:1])
        yield "    " + click.style(shortened(plain(line), _LONGEST_LINE), fg=colour, dim=not colour)
    if rest := len(changed[_LINES_OF_A_DIFF:]):
        yield "    " + dim(f"and {counted(rest, 'more line')}; --json has the whole diff")


def run_line(run: RunEntry, *, named: bool = False) -> str:
    health, verb = _ENDINGS[run.outcome]
    build = f"dbt build of {run.name}" if named else "dbt build"
    what = f"task {run.name}" if is_task(run.of) else build
    return _dated(run.at, sign(health), f"{what} {verb}" + (f": {run.error}" if run.error else ""))


def _dated(at: int, mark: str, text: str) -> str:
    return f"{dim(moment(at))}  {mark} {one_line(text, _LONGEST_LINE)}"


def _events(entries: Sequence[ChangeEntry | RunEntry | ResultEntry], node: Node) -> Iterator[str]:
    """The passes of one run share a line."""
    for run, group in groupby(entries, lambda e: e.run if isinstance(e, ResultEntry) else None):
        own = list(group)
        passes = [e for e in own if isinstance(e, ResultEntry) and e.outcome is Outcome.PASS]
        if are_merged := run is not None and len(passes) > 1:
            yield _dated(passes[0].at, sign(Health.PASS), f"{len(passes):,} checks passed")
        for entry in own:
            if isinstance(entry, ChangeEntry):
                of = None if entry.urn == node.urn else readable_name(entry.urn)
                yield from change_lines(entry, of)
            elif isinstance(entry, RunEntry):
                yield run_line(entry)
            elif not (are_merged and entry.outcome is Outcome.PASS):
                said = f"{entry.name}: {entry.evidence}" if entry.evidence else entry.name
                yield _dated(entry.at, sign(Health(entry.outcome.value)), said)


def _sparklines(measured: Sequence[MeasurementEntry]) -> Iterator[str]:
    series = defaultdict(list)
    for each in measured:
        series[one_line(each.metric, 60)].append(each)
    name_width = max(map(len, series), default=0)
    width = min(_LONGEST_SPARKLINE, max(map(len, series.values()), default=0))
    for name, own in sorted(series.items()):
        marks = list(_marks(own))
        line = " " * (width - len(marks)) + "".join(marks)
        yield f"{name:{name_width}}  {line}  {_reading(own[-1])}"


def _marks(series: Sequence[MeasurementEntry]) -> Iterator[str]:
    """Where several values must share a mark, it shows the one furthest from the median."""
    values = sorted(each.value for each in series)
    low, median, high = values[0], values[len(values) // 2], values[-1]
    levels = _LEVELS if takes_unicode(sys.stdout) else _ASCII_LEVELS
    width = min(len(series), _LONGEST_SPARKLINE)
    for place in range(width):
        sharing = series[place * len(series) // width : (place + 1) * len(series) // width]
        shown = max(sharing, key=lambda each: (each.unusual, abs(each.value - median)))
        share = (shown.value - low) / (high - low) if high > low else 0.5
        level = levels[round(share * (len(levels) - 1))]
        yield click.style(level, fg="yellow") if shown.unusual else level


def _reading(measurement: MeasurementEntry) -> str:
    def shown(value: float) -> str:
        is_time = measurement.metric.partition(" ")[0] in _IN_SECONDS
        return duration(value * 1000) if is_time and value >= 1 else figure(value) + " s" * is_time

    if measurement.expected is None:
        return shown(measurement.value) + ", still learning" * measurement.learning
    low, high = map(shown, measurement.expected)
    return f"{shown(measurement.value)}, usually {low} to {high}"
