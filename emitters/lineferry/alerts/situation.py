"""What the store knows of the checks, their tables and their pipelines at one moment."""

from collections.abc import Sequence
from functools import cache, cached_property

from lineferry import clock
from lineferry._util.text import shortened
from lineferry.alerts import wording
from lineferry.alerts.failed_runs import RunChecks, is_run_key, table_in, urn_in
from lineferry.alerts.message import STATES, Cause, CheckChange, State
from lineferry.alerts.routing import Subject
from lineferry.model import Check, Result
from lineferry.queries import Mute, Node
from lineferry.queries.causes import Causes
from lineferry.queries.evidence import evidence
from lineferry.queries.health import CheckState, Streak
from lineferry.queries.mutes import covers
from lineferry.queries.nodes import Nodes, kind_of
from lineferry.queries.wording import duration
from lineferry.store import Store
from lineferry.store.results import StoredResult

_RECENT_RUNS = 50


def state_of(result: Result) -> State:
    return STATES[STATES.index(result.verdict.value)]


def transient_checks(store: Store) -> dict[str, Check]:
    """The checks that exist only while an error lasts, and that a channel was told of."""
    return {check.urn: check for check in store.results.alerted_checks() if check.transient}


def is_web(url: str | None) -> bool:
    return (url or "").lower().startswith(("http://", "https://"))


class Situation:
    def __init__(self, store: Store, transient: dict[str, Check]) -> None:
        """The `transient` checks may have left the store by now."""
        self.transient = transient
        self.now = clock.now()
        self._store = store
        self._nodes = Nodes(store, self.now)
        self.graph, self._checks = self._nodes.graph, self._nodes.checks
        self.check = cache(self._check)
        self.node = cache(self._read_node)
        self.run_checks = RunChecks(store, self._nodes)
        self.causes = Causes(store, self._nodes)
        self.cause_of = cache(self._find_cause)
        self.recovery = cache(self.causes.recovery)
        self._mutes = store.mutes.all()

    def check_states(self, *, of_all: bool) -> list[CheckState]:
        """The states of all checks, or only on tables with trouble or an earlier alert."""
        results = self._store.results
        found = results.checked_tables() if of_all else results.tables_to_review()
        tables = set(map(self.graph.node, found))
        states = [each for own in self._checks.states(sorted(tables)).values() for each in own]
        return [*states, *self.run_checks.states()]

    def latest(self, check: str) -> StoredResult:
        """The check's last real result. It must have one."""
        if is_run_key(check):
            return self.run_checks.latest(check)
        return next(self._store.results.evaluations(check))

    def failing_streak(self, check: str) -> Streak:
        """When a failing check began to fail, and when it had last been well."""
        if run := self.run_checks.standing.get(check):
            return self._nodes.runs.streak(run)
        return self._checks.streak(check)

    def is_muted(self, check: str) -> bool:
        return self._is_covered(check, [each for each in self._mutes if each.until > self.now])

    def was_muted(self, check: str) -> bool:
        """Whether a mute of it has ended since the last review."""
        return self._is_covered(check, [each for each in self._mutes if each.until <= self.now])

    def subject(self, check: Check) -> Subject:
        table = self.node(self.graph.node(check.table))
        nodes = [table, *map(self.node, self._pipelines.get(check.pipeline or "", ()))]
        owned = self._answering_for_model(nodes) if check.tool == "dbt" else nodes
        owners = dict.fromkeys(owner for node in owned for owner in node.owners)
        return Subject(table, tuple(owners), tuple(tag for node in nodes for tag in node.tags))

    def is_running(self, change: CheckChange) -> bool:
        """Whether the task that made the result has not ended, and so may have more to report."""
        tasks = [e for e in self._pipelines.get(change.pipeline or "", ()) if kind_of(e) == "task"]
        runs = [run for task in tasks for run in self._store.runs.recent(task, _RECENT_RUNS)]
        begun = [run for run in runs if run.started_at and run.started_at <= change.at]
        return bool(begun) and max(begun, key=lambda run: run.started_at or 0).ended_at is None

    def change(
        self, check: Check, result: Result, state: State, previous: State | None
    ) -> CheckChange:
        said, is_run = evidence(result), is_run_key(check.urn)
        if state == "silent":
            said = f"no result for {duration(self.now - result.at)}"
        return CheckChange(
            urn=check.urn,
            name=check.name,
            state=state,
            previous=previous,
            at=result.at,
            run=result.run,
            tool=check.tool,
            pipeline=check.pipeline,
            column=check.column,
            value=result.value,
            failing_rows=result.failing_rows,
            message=shortened(result.message) if result.message else None,
            evidence=shortened(said),
            kind=("task" if check.kind == "task" else "model") if is_run else "check",
            url=result.url if is_web(result.url) else None,
            description=check.description and shortened(check.description),
        )

    def _find_cause(self, table: str) -> Cause | None:
        if not (above := self.causes.failing_above(table)):
            return None
        urn = next((each for each in self.causes.first(table) if each in above), None)
        if urn is None:
            return None
        keys = [key for key in self.run_checks.standing if table_in(key) == urn]
        keys += [each.check for each in self._checks.states([urn])[urn] if each.evaluated.failing]
        first = min(keys, key=lambda key: (self.failing_streak(key).since, key))
        check, result, node = self.check(first), self.latest(first).result, self.node(urn)
        assert check is not None
        return Cause(
            urn=urn,
            name=node.name,
            owners=node.owners,
            since=self.failing_streak(first).since,
            evidence=wording.check_line(self.change(check, result, state_of(result), None)),
        )

    def _is_covered(self, key: str, mutes: Sequence[Mute]) -> bool:
        if not (mutes and (check := self.check(key))):
            return False
        table = self.graph.node(check.table)
        pipeline = None if is_run_key(key) else check.pipeline
        return any(covers(mute, table, urn_in(key), pipeline) for mute in mutes)

    def _answering_for_model(self, nodes: list[Node]) -> list[Node]:
        """The nodes whose owners hear of a dbt check: its table, else its tasks, else its DAG.

        A Cosmos DAG is often named after its project, and has the owners of all its models.
        """
        table, *pipelines = nodes
        if table.owners:
            return [table]
        writers = map(self.node, self.graph.writers.get(table.urn, ()) if pipelines else ())
        return [each for each in writers if each.owners] or pipelines

    def _check(self, urn: str) -> Check | None:
        if is_run_key(urn):
            return self.run_checks.check(urn)
        return self._store.results.check(urn) or self.transient.get(urn)

    def _read_node(self, urn: str) -> Node:
        return self._nodes.get([urn])[0]

    @cached_property
    def _pipelines(self) -> dict[str, list[str]]:
        """The tasks and DAGs by name, which is all that a check has of its pipeline."""
        found: dict[str, list[str]] = {}
        entities = self._store.entities
        for urn, name in (*entities.of_type("dataFlow"), *entities.of_type("dataJob")):
            found.setdefault(name, []).append(urn)
        return found
