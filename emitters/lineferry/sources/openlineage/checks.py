"""Turns `dataQualityAssertions` facets into checks and results."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from lineferry._util.masking import masked
from lineferry._util.text import shortened
from lineferry.model import Check, Fact, Outcome, Result, Statement
from lineferry.naming import urns
from lineferry.sources.files import number
from lineferry.sources.openlineage.events import Event, EventDataset
from lineferry.sources.openlineage.facets import Assertion, Assertions, FacetReader, Tests
from lineferry.sources.openlineage.records import EventFacts, ReportedCheck
from lineferry.sources.titles import category_of, title_of

_FACET_NAMES = ("dataQualityAssertions", "greatExpectations_assertions")
_OUTCOMES = {outcome.value: outcome for outcome in Outcome} | {"skip": Outcome.SKIPPED}
_MAX_DETAIL_LENGTH = 1000


def assertions_on(dataset: EventDataset, read: FacetReader) -> list[Assertion]:
    # A producer that gives the facet twice has the fuller one under `facets`.
    places = (dataset.facets, dataset.input_facets, dataset.output_facets)
    found = (read(facets, name, Assertions) for facets in places for name in _FACET_NAMES)
    return next((facet.assertions for facet in found if facet and facet.assertions), [])


def assertions_of_run(event: Event, tool: str, read: FacetReader) -> list[Assertion]:
    """Airflow's SQL checks that name no table. dbt gives each of its tests on a dataset too."""
    facet = read(event.run.facets, "test", Tests) if event.run and tool != "dbt" else None
    # What only informs, as a branch on a query does, is no check.
    return [each for each in (facet and facet.tests) or () if each.severity != "info"]


def findings(
    table: str,
    assertions: Iterable[Assertion],
    seen: EventFacts,
    tool: str,
    spelling: Callable[[str, str], str],
) -> Iterator[ReportedCheck]:
    repeats: Counter[tuple[str, str | None, str | None]] = Counter()
    for each in assertions:
        kind = each.assertion or each.expectation_type or each.type or "assertion"
        column = spelling(table, (each.column or "").strip()) or None
        key = (kind, each.name or None, column and column.lower())
        measured = each.actual if each.value is None else each.value
        value = number(measured)
        details = {"expected": each.expected, "actual": measured if value is None else None}
        yield ReportedCheck(
            table,
            kind,
            each.name or None,
            column,
            repeats[key],
            seen.at,
            seen.run_id or str(seen.at),
            tool,
            Outcome.ERROR if _measured_nothing(each, tool) else _outcome(each),
            logic=masked(each.content) if each.content else None,
            description=each.description,
            value=value,
            message=masked(each.message) if each.message else None,
            details={
                name: shortened(masked(str(detail)), _MAX_DETAIL_LENGTH)
                for name, detail in details.items()
                if detail is not None
            },
        )
        repeats[key] += 1


def check_urn(finding: ReportedCheck, job: str) -> str:
    """The check's URN. It has the job, so one job's pass never hides another's failure."""
    return urns.assertion(
        {
            "platform": "openlineage",
            "job": job or None,
            # Where a rule has corrected the table's URN, the check's must stay.
            "table": finding.first_table or finding.table,
            "kind": finding.kind,
            "name": finding.given_name,
            "column": finding.column and finding.column.lower(),
            "repeat": finding.repeat or None,
        }
    )


def check_facts(finding: ReportedCheck, job: str) -> Iterator[Fact]:
    urn = check_urn(finding, job)
    pipeline = _pipeline(job) if job else None
    name = finding.given_name or finding.kind + (f" on {finding.column}" if finding.column else "")
    title = None if _is_authors_name(finding) else title_of(finding.kind, finding.column, {})
    start = f"[{pipeline}] " if pipeline else ""
    end = f" ({finding.repeat + 1})" if finding.repeat else ""
    check = Check(
        urn,
        finding.table,
        finding.tool,
        finding.kind,
        start + name + end,
        finding.column,
        finding.logic,
        pipeline,
        {"description": finding.description} if finding.description else {},
        title=title and start + title + end,
        category=category_of(finding.kind, finding.column),
    )
    yield Statement(urn, (check,), finding.at)
    yield Result(
        urn,
        finding.table,
        finding.at,
        finding.run_id,
        finding.outcome,
        finding.value,
        message=finding.message,
        details=finding.details,
        column=finding.column,
    )


def _is_authors_name(finding: ReportedCheck) -> bool:
    """The names that dbt and Airflow make up hold the kind of the check, and no space."""
    name = finding.given_name
    return name is not None and (" " in name or finding.kind not in name)


def _pipeline(job: str) -> str:
    flow, name = urns.job_parts(job)
    return urns.unescape(name) if "(openlineage," in flow else urns.readable_name(job)


def _measured_nothing(assertion: Assertion, tool: str) -> bool:
    """dbt, and Airflow where it only warns, report a check that never ran as a plain failure.

    Since they began to name their checks, one that did run has its `actual`.
    """
    if assertion.success is not False or assertion.outcome or assertion.status:
        return False
    is_their_way = tool == "dbt" or (tool == "airflow" and assertion.severity == "warn")
    return is_their_way and assertion.name is not None and assertion.actual is None


def _outcome(assertion: Assertion) -> Outcome:
    """Whatever is not plainly a pass is not one."""
    if word := assertion.outcome or assertion.status:
        outcome = _OUTCOMES.get(word.strip().lower(), Outcome.ERROR)
        if outcome is Outcome.PASS and assertion.success is False:
            outcome = Outcome.FAIL
    elif assertion.success is None:
        outcome = Outcome.ERROR
    else:
        outcome = Outcome.PASS if assertion.success else Outcome.FAIL
    only_warns = (assertion.severity or "").lower() in ("warn", "warning") and not assertion.outcome
    return Outcome.WARN if outcome is Outcome.FAIL and only_warns else outcome
