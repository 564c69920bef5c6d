"""What sources.json says about freshness, and what it leaves out."""

from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from lineferry import clock
from lineferry.model import Check, MemoryRecord, Outcome, Result, Statement
from lineferry.sources.dbt.artifacts import (
    FreshnessCriteria,
    FreshnessResult,
    ManifestNode,
    Sources,
)
from lineferry.sources.dbt.project import Project
from lineferry.sources.dbt.results import NOT_IN_MANIFEST

# Here `error` means stale. A query that failed is a `runtime error`, or is missing altogether.
_OUTCOMES = {"pass": Outcome.PASS, "warn": Outcome.WARN, "error": Outcome.FAIL}
_LEVELS = ("warn_after", "error_after")
_UNIT = "seconds since the last load"
_LEFT_OUT = (
    "dbt left it out of sources.json, so its freshness query failed or it was not selected; "
    "see dbt's log"
)


def last_loaded(artifacts: Sequence[Sources]) -> dict[str, int]:
    return {
        result.unique_id: int(result.max_loaded_at)
        for artifact in artifacts
        for result in artifact.results
        # dbt reports the year 1 for an empty table.
        if result.max_loaded_at and result.max_loaded_at > 0
    }


class _ReportTimes(Struct, array_like=True):
    """When a source first and last reported by dbt's clock, and last by the warehouse's."""

    first: int
    last: int
    result_at: int


class FreshnessReports(MemoryRecord):
    """By each source's unique id, for one recipe and project."""

    stored_as = "dbt freshness"

    reported: dict[str, _ReportTimes] = {}
    left_out: dict[str, tuple[int, str]] = {}
    """The last run that lacked a source which had not reported before, as far as was known."""


def freshness_checks(project: Project) -> set[str]:
    """The URNs of the sources that have freshness criteria, with or without a result."""
    sources = (node for node in project.nodes.values() if node.kind == "source")
    return {_urn(source, project) for source in sources if _limits(source.freshness)}


def freshness_facts(artifacts: Sequence[Sources], project: Project) -> Iterator[Statement | Result]:
    """`artifacts` are in order of time."""
    if not artifacts:
        return
    context, enabled = project.context, project.options.entities_enabled
    key = f"{context.pipeline_name} {project.urn}"
    memory = context.memory.recall(FreshnessReports, key) or FreshnessReports()
    reported, left_out = memory.reported, memory.left_out
    reports = [{result.unique_id: result for result in each.results} for each in artifacts]
    for unknown in sorted({name for report in reports for name in report} - project.nodes.keys()):
        project.notices.skip(unknown, NOT_IN_MANIFEST)
    for source in project.of_kind("source"):
        name = source.unique_id
        criteria = next((each[name].criteria for each in reports[::-1] if name in each), None)
        check = _check(source, criteria or source.freshness, project)
        results, is_missing = [], False
        for artifact, report in zip(artifacts, reports, strict=True):
            at = int(artifact.metadata.generated_at or 0)
            run, before = artifact.metadata.invocation_id or str(at), reported.get(name)
            if name in report:
                results.append(_result(report[name], check, at, run, project))
                reported[name] = _noted(before, at, results[-1].at)
            elif _limits(source.freshness):
                if before or source.loaded_at_field or source.loaded_at_query:
                    project.notices.warn(name, _LEFT_OUT)
                    is_missing = True
                if before and at > before.first:
                    results.append(_error(before, check, at, run))
                else:
                    left_out[name] = max((at, run), left_out.get(name, (at, run)))
        if name in reported and left_out.get(name, (0, ""))[0] > reported[name].first:
            results.append(_error(reported[name], check, *left_out.pop(name)))
        # It may never have been selected, so it gets no error. As a check that has not run, it
        # still keeps its table from looking healthy.
        if has_never_reported := is_missing and name not in reported:
            check = replace(check, properties=check.properties | {"description": _LEFT_OUT})
        if (results or has_never_reported) and enabled.test_definitions:
            yield Statement(check.urn, (check,))
        yield from results if enabled.test_results else ()
    context.memory.remember(key, memory)


def _noted(before: _ReportTimes | None, at: int, result_at: int) -> _ReportTimes:
    if before is None:
        return _ReportTimes(at, at, result_at)
    return _ReportTimes(
        min(at, before.first), *max((at, result_at), (before.last, before.result_at))
    )


def _error(before: _ReportTimes, check: Check, at: int, run: str) -> Result:
    # The warehouse's clock may run ahead of dbt's, and the error must still be the latest word.
    at = max(at, before.result_at + 1) if at > before.last else at
    return Result(check.urn, check.table, at, run, Outcome.ERROR, message=_LEFT_OUT)


def _urn(source: ManifestNode, project: Project) -> str:
    return project.names.assertion(f"{source.unique_id}_freshness")


def _check(source: ManifestNode, criteria: FreshnessCriteria | None, project: Project) -> Check:
    limits = _limits(criteria)
    wording = _threshold(limits)
    dataset = project.by_id[source.unique_id]
    return Check(
        _urn(source, project),
        dataset.table or dataset.urn,
        tool="dbt",
        kind="dbt Freshness",
        name=f"{source.source_name}.{source.name} is fresh" + (f" ({wording})" if limits else ""),
        pipeline=project.name,
        properties={"dbt_unique_id": source.unique_id, **limits},
        category="FRESHNESS",
    )


def _result(report: FreshnessResult, check: Check, at: int, run: str, project: Project) -> Result:
    outcome = _OUTCOMES.get(report.status.lower(), Outcome.ERROR)
    details = {"status": report.status}
    if report.max_loaded_at is not None and report.max_loaded_at > 0:
        details["max_loaded_at"] = clock.to_datetime(report.max_loaded_at).isoformat()
    elif report.max_loaded_at is not None:
        details["newest_row"] = "none"
    return Result(
        check.urn,
        check.table,
        int(report.snapshotted_at or at),
        run,
        outcome,
        value=report.max_loaded_at_time_ago_in_s,
        message=str(report.error or report.status) if outcome is Outcome.ERROR else _UNIT,
        details=details,
        warning_fails=project.options.test_warnings_are_errors,
        shared=True,
        threshold=_threshold(check.properties) or None,
        unit="seconds",
    )


def _threshold(limits: Mapping[str, str]) -> str:
    return ", ".join(
        f"{name.replace('_', ' ')} {limits[name]}" for name in _LEVELS if name in limits
    )


def _limits(criteria: FreshnessCriteria | None) -> dict[str, str]:
    periods = {name: getattr(criteria, name, None) for name in _LEVELS}
    return {
        name: f"{each.count:g} {each.period}{'' if each.count == 1 else 's'}"
        for name, each in periods.items()
        if each and each.count is not None and each.period
    }
