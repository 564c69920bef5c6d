"""Decides which checks stand in a gate's way."""

from collections.abc import Iterable
from dataclasses import dataclass

from lineferry.model import Outcome
from lineferry.naming import urns
from lineferry.queries.answers import CheckStatus, Finding, Health
from lineferry.queries.health import CheckJudge, CheckState
from lineferry.queries.wording import duration, evidence

_VERBS = {
    Health.FAIL: "failed",
    Health.ERROR: "errored",
    Health.WARN: "warned",
    Health.PASS: "passed",
}


@dataclass(frozen=True)
class Rules:
    now: int
    max_age: float | None
    fail_on_warn: bool
    allow_unrun: bool

    def blocks(self, check: CheckState) -> bool:
        if check.evaluated.failing or self.is_too_old(check):
            return True
        if check.evaluated is Health.WARN and self.fail_on_warn:
            return True
        return (check.skipped or check.evaluated is Health.UNRUN) and not self.allow_unrun

    def is_too_old(self, check: CheckState) -> bool:
        if self.max_age is None or check.evaluated_at is None:
            return False
        return self.now - check.evaluated_at > self.max_age


def findings(
    checks: CheckJudge, standings: Iterable[CheckState], rules: Rules
) -> tuple[Finding, ...]:
    by_urn = {standing.check: standing for standing in standings}
    return tuple(
        Finding(
            table=urns.readable_name(status.table),
            check=status,
            reason=_reason(by_urn[status.urn], status, rules),
        )
        for status in checks.statuses(by_urn.values(), history=1)
    )


def _reason(standing: CheckState, status: CheckStatus, rules: Rules) -> str:
    if standing.evaluated_at is None:
        return "was skipped, and has never run" if standing.skipped else "has never run"
    reason = f"{_VERBS[standing.evaluated]} {duration(rules.now - standing.evaluated_at)} ago"
    latest = status.history[0]
    if standing.skipped:
        reason = f"was skipped {duration(rules.now - latest.at)} ago; it last {reason}"
    if rules.is_too_old(standing):
        reason += f", which is over the limit of {duration(rules.max_age or 0)}"
    elif standing.silent:
        reason += f", and used to report every {duration(standing.usual_interval or 0)}"
    if latest.outcome is not Outcome.PASS and (said := evidence(latest)):
        reason += f" ({said})"
    return reason
