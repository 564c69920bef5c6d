"""Prints the answer of `why`."""

from collections.abc import Iterator, Sequence

import click

from lineferry import clock
from lineferry._util.text import LONGEST_MESSAGE, counted, one_line, plain
from lineferry.cli.rendering.checks import failed_run_parts, indented, mute_lines
from lineferry.cli.rendering.history import change_lines, run_line
from lineferry.cli.rendering.marks import dim, headline, print_lines, sign, some_of
from lineferry.model import Outcome
from lineferry.naming import urns
from lineferry.queries import CheckStatus, Explanation, FailedRun, FirstFailure, Health
from lineferry.queries.evidence import unit_of
from lineferry.queries.wording import failing_since, moment, quantity

_MOST_LISTED = 10


def print_explanation(explanation: Explanation, *, with_env: bool) -> None:
    table, causes = explanation.table, explanation.causes
    lines = []
    if [each.urn for each in causes] != [table.urn]:
        lines.append(headline(table, bold=True, with_env=with_env))
        if table.failing_since:
            lines.append(f"  {failing_since(table.failing_since, clock.now())}")
        troubled = [e for e in table.checks if e.health.failing or e.health is Health.WARN]
        lines += _failures(troubled, table.failed_runs)
        lines += mute_lines(table.mutes)
        if not causes:
            lines.append(f"No table fails {'here or ' * (table.kind == 'table')}upstream.")
    for cause in causes:
        label = "It begins here" if cause.urn == table.urn else "It begins at"
        lines += [""] if lines else []
        lines.append(f"{click.style(label, bold=True)}: {headline(cause, with_env=with_env)}")
        lines += _cause(cause)
    if [each.urn for each in causes] == [table.urn]:
        lines += mute_lines(table.mutes)
    print_lines(lines)


def _cause(cause: FirstFailure) -> Iterator[str]:
    well = f"; last good at {moment(cause.last_good)}" if cause.last_good else ""
    yield f"  {failing_since(cause.since, clock.now())}{well}"
    yield from _failures(cause.checks, cause.failed_runs)
    if cause.changes or cause.runs_before:
        yield "  Just before:"
    else:
        yield f"  {dim('No change or other failed run is known just before.')}"
    for change in cause.changes[:_MOST_LISTED]:
        of = None if change.urn == cause.urn else urns.readable_name(change.urn)
        yield from (f"    {line}" for line in change_lines(change, of))
    yield from _rest(cause.changes, "change")
    yield from (f"    {run_line(run, named=True)}" for run in cause.runs_before[-_MOST_LISTED:])
    yield from _rest(cause.runs_before, "run")
    for kind in ("table", "task", "dashboard"):
        at_risk = [each for each in cause.at_risk if each.kind == kind]
        names = [f"{e.name} ({', '.join(e.owners)})" if e.owners else e.name for e in at_risk]
        if names:
            yield f"  {kind.title()}s at risk: {some_of(names, 5)}"


def _failures(checks: Sequence[CheckStatus], runs: Sequence[FailedRun]) -> Iterator[str]:
    for run in runs:
        said, error = failed_run_parts(run)
        yield f"  {sign(Health.ERROR)} {said}"
        yield from indented(error, 4)
        if run.url:
            yield f"    {dim(run.url)}"
    for check in checks[:_MOST_LISTED]:
        results = [each for each in check.history if each.outcome is not Outcome.SKIPPED]
        said, _, rest = check.evidence.partition("\n")
        line = f"{check.name}: {said}" if said else check.name
        yield f"  {sign(check.health)} {one_line(line, LONGEST_MESSAGE)}"
        yield from indented(rest, 4)
        yield from indented(check.description or "", 4)
        values = [(e.value, unit_of(e)) for e in reversed(results[1:]) if e.value is not None]
        if earlier := [quantity(value, unit) for value, unit in values]:
            yield f"    {dim('values before: ' + plain('; '.join(earlier)))}"
    yield from _rest(checks, "check")


def _rest(listed: Sequence[object], noun: str) -> Iterator[str]:
    if (rest := len(listed) - _MOST_LISTED) > 0:
        yield f"    {dim('and ' + counted(rest, f'more {noun}') + '; --json lists them all')}"
