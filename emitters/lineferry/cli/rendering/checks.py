"""Prints tables with their checks."""

from collections import Counter
from collections.abc import Iterator, Sequence

import click
from msgspec.structs import replace

from lineferry import clock
from lineferry._util.text import counted, lines_of, one_line, plain
from lineferry.cli.rendering.marks import badge, dim, headline, print_lines, sign, some_of
from lineferry.model import Outcome
from lineferry.naming import urns
from lineferry.queries import (
    CheckStatus,
    FailedRun,
    Health,
    Mute,
    Overview,
    TableStatus,
)
from lineferry.queries.evidence import evidence
from lineferry.queries.wording import duration, failing_since, moment, run_failure

_MOST_CHECKS_IN_FULL = 40
LONGEST_LINE = 600
_LINES_IN_A_LIST = 6


def print_status(status: TableStatus, *, with_env: bool = False) -> None:
    print_lines(_table(status, passing_too=True, with_env=with_env, most_lines=None))


def print_overview(overview: Overview, *, everything: bool = False, with_env: bool = False) -> None:
    """A large project shows only what needs attention, unless `everything` is asked for."""
    in_full = everything or overview.checks <= _MOST_CHECKS_IN_FULL
    most_lines = None if everything else _LINES_IN_A_LIST
    lines = [
        line
        for each in overview.worst
        for line in _table(each, passing_too=in_full, with_env=with_env, most_lines=most_lines)
    ]
    if overview.more:
        lines.append(dim(f"and {overview.more:,} more tables; --all lists them"))
    if names := _names(overview.unchecked, with_env=with_env):
        shown = some_of(names, len(names) if everything else 10)
        lines.append(f"{badge(Health.UNCHECKED)}  {shown}")
    tally = overview.health
    total = ", ".join(f"{tally[health]:,} {health.value}" for health in Health if health in tally)
    if overview.at_risk:
        total += f"; {overview.at_risk:,} with a failure upstream"
    tables = counted(sum(tally.values()), "table")
    print_lines([*lines, "", f"{tables}: {total}".removesuffix(": ")])


def mute_lines(mutes: Sequence[Mute]) -> Iterator[str]:
    for mute in mutes:
        what = "" if mute.kind == "table" else f" for the {mute.kind} {mute.name}"
        said = f"alerts muted{what} until {moment(mute.until)}: {mute.reason}"
        yield "  " + click.style(one_line(said, LONGEST_LINE), fg="yellow")


def failed_run_parts(run: FailedRun) -> tuple[str, str]:
    """A line about the run, and its error if that is too much to stand in the line."""
    error = (run.error or "").strip()
    if "\n" in error or len(error) > LONGEST_LINE:
        return plain(run_failure(replace(run, error=None), clock.now())), error
    return plain(run_failure(run, clock.now())), ""


def indented(message: str, indent: int, most_lines: int | None = None) -> list[str]:
    """A tool's message with its line breaks. With `most_lines`, only its start."""
    lines = lines_of(message, LONGEST_LINE, most_lines) if most_lines else lines_of(message)
    return [" " * indent + dim(line) for line in lines]


def _names(tables: Sequence[str], *, with_env: bool) -> list[str]:
    """Each table's name, with its platform if another of them has the same name."""
    parts = [urns.dataset_parts(urn) for urn in tables]
    names = [urns.unescape(e.name) + (f" ({e.env})" if with_env else "") for e in parts]
    uses = Counter(names)
    return [n if uses[n] == 1 else f"{e.platform}:{n}" for n, e in zip(names, parts, strict=True)]


def _table(
    status: TableStatus, *, passing_too: bool, with_env: bool, most_lines: int | None
) -> Iterator[str]:
    checks = [each for each in status.checks if passing_too or each.health is not Health.PASS]
    passing = len(status.checks) - len(checks)
    note = f"  {dim(counted(passing, 'passing check'))}" if passing else ""
    yield headline(status, bold=True, with_env=with_env) + note
    if status.failing_since:
        yield f"  {failing_since(status.failing_since, clock.now())}"
    yield from mute_lines(status.mutes)
    for run in status.failed_runs:
        said, error = failed_run_parts(run)
        yield f"  {badge(Health.ERROR, len('skipped'))}  {said}"
        yield from indented(error, 13, most_lines)
        yield from advice_lines(run.advice, 13)
    if culprit := status.failing_upstream:
        yield f"  {click.style('upstream fails', fg='red')}, first at {plain(culprit.name)}"
    yield from _check_lines(checks, most_lines)


def _check_lines(checks: Sequence[CheckStatus], most_lines: int | None) -> Iterator[str]:
    """The name comes last, because dbt's can be longer than all the rest."""
    tool_width = max((len(each.tool) for each in checks), default=0)
    history_width = max((len(each.history) for each in checks), default=0)
    age_width = max((len(_age(each)) for each in checks), default=0)
    uses_of_name = Counter(each.name for each in checks)
    for check in checks:
        column = f" · {check.column}" if check.column and uses_of_name[check.name] > 1 else ""
        signs = "".join(sign(Health(each.outcome.value)) for each in reversed(check.history))
        cells = (
            badge(check.health, len("skipped")),
            " " * (history_width - len(check.history)) + signs,
            dim(f"{_age(check):>{age_width}}  {check.tool:{tool_width}}"),
            plain(check.name + column),
        )
        yield "  " + "  ".join(filter(None, cells))
        yield from indented("; ".join(filter(None, _explanations(check))), 13, most_lines)
        if check.description and check.health is not Health.PASS:
            yield from indented(check.description, 13, most_lines)
        yield from advice_lines(check.advice, 13)


def advice_lines(advice: str | None, indent: int) -> list[str]:
    return [" " * indent + dim(advice)] if advice else []


def _age(check: CheckStatus) -> str:
    return f"{duration(clock.now() - check.history[0].at)} ago" if check.history else "never"


def _explanations(check: CheckStatus) -> Iterator[str]:
    if check.silent:
        yield f"used to report every {duration(check.usual_interval or 0)}"
    if check.history and check.health is not Health.PASS:
        if check.history[0].outcome is Outcome.SKIPPED and check.health.failing:
            yield "skipped since it failed"
        yield evidence(check.history[0]) or check.evidence
