"""Decides which checks and runs stand in a gate's way."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass

from lineferry.model import Outcome, RunOutcome
from lineferry.naming import urns
from lineferry.queries.answers import CheckStatus, Finding, Health, Node, Verdict
from lineferry.queries.evidence import evidence
from lineferry.queries.graph import is_table
from lineferry.queries.health import CheckJudge, CheckState
from lineferry.queries.nodes import Nodes
from lineferry.queries.wording import duration, run_failure

_VERBS = {
    Health.FAIL: "failed",
    Health.ERROR: "errored",
    Health.WARN: "warned",
    Health.PASS: "passed",
}
_UNFINISHED = {
    None: "its last run has not ended",
    RunOutcome.SKIPPED: "its last run was skipped",
    RunOutcome.UP_FOR_RETRY: "its last try failed, and will be retried",
}


@dataclass(frozen=True)
class Rules:
    now: int
    max_age: float | None
    fail_on_warn: bool
    allow_unrun: bool
    allow_failed_runs: bool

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


def judge(nodes: Nodes, node: Node, rules: Rules, *, upstream: bool) -> Verdict:
    judged = list(nodes.graph.reach(node.urn, "upstream")[0]) if upstream else [node.urn]
    tables = list(filter(is_table, judged))
    by_table = nodes.checks.states(tables)
    checks = [check for own in by_table.values() for check in own]
    blockers = _findings(nodes.checks, filter(rules.blocks, checks), rules)
    # A task or a dashboard has no checks of its own, so it goes by those of its tables.
    own = by_table.get(node.urn, checks)
    if not any(rules.blocks(check) or check.evaluated_at is not None for check in own):
        blockers += (Finding(table=node.name, reason="has no check result to go on"),)
    odd = [each for each in checks if each.health is not Health.PASS and not rules.blocks(each)]
    remarks = _findings(nodes.checks, odd, rules)
    failed, unfinished = _run_findings(nodes, node.urn, judged, rules.now)
    if rules.allow_failed_runs:
        remarks += failed
    else:
        blockers, remarks = failed + blockers, remarks + unfinished
    return Verdict(
        passed=not blockers,
        table=node,
        tables=len(tables),
        checks=len(checks),
        blockers=blockers,
        remarks=remarks,
        unchecked=tuple(urn for urn in tables if urn != node.urn and not by_table[urn]),
    )


def _findings(
    checks: CheckJudge, states: Iterable[CheckState], rules: Rules
) -> tuple[Finding, ...]:
    by_urn = {state.check: state for state in states}
    return tuple(
        Finding(
            table=urns.readable_name(status.table),
            check=status,
            reason=_reason(by_urn[status.urn], status, rules),
        )
        for status in checks.statuses(by_urn.values(), history=1)
    )


def _run_findings(
    nodes: Nodes, start: str, judged: Collection[str], now: int
) -> tuple[tuple[Finding, ...], tuple[Finding, ...]]:
    """The failed runs among `judged`, and the last runs that neither failed nor succeeded."""
    writing = {job for jobs in nodes.graph.writers.values() for job in jobs}
    # A task that writes tables counts through them.
    failures = nodes.runs.failures([urn for urn in judged if urn == start or urn not in writing])
    failed = tuple(
        Finding(table=urns.readable_name(urn), reason=run_failure(run, now), run=run)
        for urn, runs in failures.items()
        for run in nodes.runs.described(runs)
    )
    writers = (job for urn in judged for job in nodes.graph.writers.get(urn, ()))
    unfinished = tuple(
        Finding(table=urns.readable_name(urn), reason=_UNFINISHED[record.last])
        for urn, record in nodes.runs.latest(dict.fromkeys([*judged, *writers])).items()
        if record.last in _UNFINISHED
    )
    return failed, unfinished


def _reason(state: CheckState, status: CheckStatus, rules: Rules) -> str:
    if state.evaluated_at is None:
        return "was skipped, and has never run" if state.skipped else "has never run"
    reason = f"{_VERBS[state.evaluated]} {duration(rules.now - state.evaluated_at)} ago"
    latest = status.history[0]
    if state.skipped:
        reason = f"was skipped {duration(rules.now - latest.at)} ago; it last {reason}"
    if rules.is_too_old(state):
        reason += f", which is over the limit of {duration(rules.max_age or 0)}"
    elif state.silent:
        reason += f", and used to report every {duration(state.usual_interval or 0)}"
    if latest.outcome is not Outcome.PASS and (said := evidence(latest)):
        reason += f" ({' '.join(said.split())})"
    return reason
