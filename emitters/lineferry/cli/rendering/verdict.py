"""Prints a gate's verdict."""

from collections.abc import Iterator, Sequence

import click

from lineferry._util.text import counted, one_line, plain
from lineferry.cli.rendering.checks import LONGEST_LINE, advice_lines
from lineferry.cli.rendering.marks import dim, print_lines, sign, some_of
from lineferry.naming import urns
from lineferry.queries import Finding, Health, Verdict

_MOST_FINDINGS = 20


def print_verdict(verdict: Verdict, *, with_env: bool = False) -> None:
    word, colour = ("Passed", "green") if verdict.passed else ("Blocked", "red")
    lines = [click.style(word, fg=colour, bold=True)]
    if table := verdict.table:
        name = f"{table.name} ({table.env})" if with_env and table.env else table.name
        scope = f"{counted(verdict.checks, 'check')} on {counted(verdict.tables, 'table')}"
        lines[0] += f"  {plain(name)}  {dim(scope)}"
    lines += _findings(verdict.blockers, without_a_check=Health.UNCHECKED)
    if verdict.remarks:
        lines += ["Let through:", *_findings(verdict.remarks, without_a_check=Health.WARN)]
    if verdict.unchecked:
        names = [urns.readable_name(urn) for urn in verdict.unchecked]
        lines.append(dim(f"Upstream without checks: {some_of(names, 5)}"))
    print_lines(lines)


def _findings(findings: Sequence[Finding], *, without_a_check: Health) -> Iterator[str]:
    for finding in findings[:_MOST_FINDINGS]:
        other = Health.ERROR if finding.run else without_a_check
        health = finding.check.health if finding.check else other
        # The only pass that is worth a line is one that is too old.
        mark = sign(Health.SILENT if health is Health.PASS else health)
        yield f"  {mark} {one_line(str(finding), LONGEST_LINE)}"
        yield from advice_lines(finding.advice, 4)
    if len(findings) > _MOST_FINDINGS:
        yield dim(f"  and {len(findings) - _MOST_FINDINGS:,} more; --json lists them all")
