"""A job that crashes reports no checks, and their last passes must not stand for it."""

from collections.abc import Callable, Iterator

import msgspec

from lineferry.model import Outcome, Retirement
from lineferry.sources.openlineage.records import Remembered, ReportedCheck
from lineferry.sources.openlineage.state import RunState

_CRASHED = "The run failed, and has no result for this check."


class _Expected(Remembered):
    last: ReportedCheck
    declared: bool
    """It is reported beside the listener's events, and not by Airflow's provider."""
    missed_at: int | None = None


class UsualChecks(Remembered):
    """What a job has checked since it last succeeded."""

    checks: dict[str, _Expected] = {}

    def add(self, urn: str, finding: ReportedCheck, *, declared: bool) -> None:
        known = self.checks.get(urn)
        if known is None or finding.at > max(known.last.at, known.missed_at or 0):
            self.checks[urn] = _Expected(finding, declared)

    def forget_renamed(self, aliased: Callable[[str], str]) -> None:
        kept = self.checks.items()
        self.checks = {urn: e for urn, e in kept if aliased(e.last.table) == e.last.table}

    def settle(self, run: RunState) -> Iterator[ReportedCheck | Retirement]:
        """An ERROR for each check that a failed run lacks, until a good run lacks it too."""
        # At the run's start, so that a real result which arrives after all is the later one.
        began = run.began_at
        for urn, expected in list(self.checks.items()):
            may_yet_come = not (expected.declared or run.producer_ended)
            has_come = urn in run.reported or urn in run.early_findings
            if has_come or may_yet_come or expected.last.at >= began:
                continue
            # A check that fails is red already, and no later run may retire that failure.
            is_green = expected.last.outcome not in (Outcome.FAIL, Outcome.ERROR)
            if run.failed_for_good and is_green and urn not in run.missed:
                run.missed.add(urn)
                expected.missed_at = max(began, expected.missed_at or 0)
                yield _as_error(expected.last, began, run.place.run.rpartition(":")[2])
            elif run.succeeded_at is not None and began > (expected.missed_at or 0):
                del self.checks[urn]
                if expected.missed_at:
                    yield Retirement(urn, expected.missed_at + 1)


def _as_error(last: ReportedCheck, at: int, run_id: str) -> ReportedCheck:
    return msgspec.structs.replace(
        last, at=at, run_id=run_id, outcome=Outcome.ERROR, value=None, message=_CRASHED, details={}
    )
