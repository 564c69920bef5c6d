"""What a job's runs show about its checks beyond their results: which crashed, and which are gone.

A run need not report every check of its job, so one that merely lacks a check proves nothing.
All is worked out from times, so the order in which the runs are read makes no difference.
"""

from collections.abc import Callable, Iterator

import msgspec

from lineferry.model import MemoryRecord, Outcome
from lineferry.sources.openlineage.records import ReportedCheck
from lineferry.sources.openlineage.state import RunState

_RUNS_KEPT = 10
_CRASHED = "The run failed, and has no result for this check."


class _KnownCheck(msgspec.Struct, omit_defaults=True):
    last: ReportedCheck
    declared: bool
    """It is reported beside the listener's events, and not by Airflow's provider."""
    first_at: int = 0
    first_run: str = ""
    last_run: str = ""
    confirmed: bool = False
    """A run that reported it has succeeded."""
    missed_at: int = 0
    """When a run last failed without it."""
    lacked_at: int = 0
    """When a run last succeeded without it."""


class _RunOfChecks(msgspec.Struct, omit_defaults=True):
    began_at: int = 0
    succeeded: bool = False
    failed: bool = False
    producer_ended: bool = False
    reported: dict[str, bool] = {}
    """For each check, whether it was green."""
    missed: set[str] = set()

    def could_report(self, check: _KnownCheck) -> bool:
        """Whether the check's result is due. The listener may end a run before the provider."""
        return check.declared or self.producer_ended


class JobChecks(MemoryRecord):
    """The checks of one job in one env, and its latest runs. Mapped tasks have no part in it."""

    stored_as = "openlineage checks"

    env: str = ""
    checks: dict[str, _KnownCheck] = {}
    runs: dict[str, _RunOfChecks] = {}

    def add_report(self, urn: str, report: ReportedCheck, run: str, *, declared: bool) -> None:
        known = self.checks.setdefault(urn, _KnownCheck(report, declared, report.at, run, run))
        if report.at > known.last.at:
            known.last, known.last_run, known.declared = report, run, declared
        if report.at < known.first_at:
            known.first_at, known.first_run = report.at, run
        self.runs.setdefault(run, _RunOfChecks()).reported[urn] = _is_green(report)

    def add_run(self, state: RunState) -> None:
        run = self.runs.setdefault(state.place.run, _RunOfChecks())
        run.began_at, run.producer_ended = state.began_at, state.producer_ended
        run.succeeded, run.failed = state.succeeded_at is not None, state.failed_for_good
        run.missed |= state.missed
        for urn in state.reported:
            run.reported.setdefault(urn, False)  # The run had left the window, and is back.
        for urn, report in state.early_findings.items():
            run.reported.setdefault(urn, _is_green(report))

    def forget_renamed(self, aliased: Callable[[str], str]) -> None:
        kept = self.checks.items()
        self.checks = {urn: e for urn, e in kept if aliased(e.last.table) == e.last.table}

    def forget_undeclared(self) -> None:
        self.checks = {urn: each for urn, each in self.checks.items() if each.declared}

    def settle(self) -> list[ReportedCheck]:
        """Return an ERROR for each green check that a failed run lacks, unless it was given."""
        runs = sorted(self.runs.items(), key=lambda each: (each[1].began_at, each[0]))
        errors = [error for urn in self.checks for error in self._replay(urn, runs)]
        self.runs = dict(runs[-_RUNS_KEPT:])
        return errors

    def gone(self) -> set[str]:
        """The checks that were renamed, or that crashed and then were missing from a good run."""
        newest: dict[tuple[str, bool], _KnownCheck] = {}
        for check in sorted(self.checks.values(), key=lambda each: each.first_at):
            # dbt runs whichever tests were selected.
            if check.confirmed and check.last.tool != "dbt":
                newest[check.last.table, check.declared] = check
        return {
            urn
            for urn, check in self.checks.items()
            if check.last.at < min(check.missed_at, check.lacked_at)
            or _replaces(newest.get((check.last.table, check.declared)), check)
        }

    def _replay(self, urn: str, runs: list[tuple[str, _RunOfChecks]]) -> Iterator[ReportedCheck]:
        check = self.checks[urn]
        was_dropped = check.last.at < check.lacked_at < runs[0][1].began_at
        is_expected = check.last.at < runs[0][1].began_at and not was_dropped
        # A check that fails is red already, and an ERROR would only hide why.
        is_expected = is_expected and _is_green(check.last)
        for name, run in runs:
            if urn in run.reported:
                is_expected = run.reported[urn]
                check.confirmed |= run.succeeded
            elif run.succeeded and run.could_report(check):
                is_expected, check.lacked_at = False, max(check.lacked_at, run.began_at)
            elif run.failed and run.could_report(check) and is_expected and urn not in run.missed:
                run.missed.add(urn)
                check.missed_at = max(check.missed_at, run.began_at)
                # At the run's start, so that a real result which arrives after all is the later.
                yield _as_error(check.last, run.began_at, name.rpartition(":")[2])


def _replaces(newer: _KnownCheck | None, check: _KnownCheck) -> bool:
    """Whether `newer` first came in a run after the last that had `check`, as after a rename."""
    return (
        newer is not None and newer.first_at > check.last.at and newer.first_run != check.last_run
    )


def _is_green(report: ReportedCheck) -> bool:
    return report.outcome not in (Outcome.FAIL, Outcome.ERROR)


def _as_error(last: ReportedCheck, at: int, run_id: str) -> ReportedCheck:
    return msgspec.structs.replace(
        last, at=at, run_id=run_id, outcome=Outcome.ERROR, value=None, message=_CRASHED, details={}
    )
