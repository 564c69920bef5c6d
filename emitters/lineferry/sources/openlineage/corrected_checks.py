"""A check's URN holds its table's. Where a rule corrects the table's URN, the check's must stay."""

from collections.abc import Iterator

from msgspec.structs import replace

from lineferry.model import Check, Fact, Result, Statement
from lineferry.sources.openlineage import checks
from lineferry.sources.openlineage.records import ReportedCheck


def check_urn(finding: ReportedCheck, job: str) -> str:
    return checks.check_urn(_as_first_named(finding), job)


def check_facts(finding: ReportedCheck, job: str) -> Iterator[Fact]:
    for fact in checks.check_facts(_as_first_named(finding), job):
        if finding.first_table and isinstance(fact, Result):
            fact = replace(fact, table=finding.table)
        elif finding.first_table and isinstance(fact, Statement):
            moved = (replace(e, table=finding.table) for e in fact.facts if isinstance(e, Check))
            fact = replace(fact, facts=tuple(moved))
        yield fact


def _as_first_named(finding: ReportedCheck) -> ReportedCheck:
    return replace(finding, table=finding.first_table) if finding.first_table else finding
