"""What the store knows of the checks, their tables and their pipelines at one moment."""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from urllib.parse import quote

from lineferry import clock
from lineferry.alerts.message import STATES, AtRisk, CheckChange, Dependant, State, TableNews
from lineferry.alerts.routing import Subject
from lineferry.model import Check, Result
from lineferry.queries import Node
from lineferry.queries.graph import reachable
from lineferry.queries.health import CheckState
from lineferry.queries.nodes import Nodes, kind_of
from lineferry.queries.wording import duration, evidence
from lineferry.store import Store
from lineferry.store.results import StoredResult

_LISTED_AT_RISK = 20
_LONGEST_MESSAGE = 4000
_RECENT_RUNS = 50


def state_of(result: Result) -> State:
    return STATES[STATES.index(result.verdict.value)]


def transient_checks(store: Store) -> dict[str, Check]:
    """Those that a channel was told of."""
    return {check.urn: check for check in store.results.alerted_checks() if check.transient}


class Situation:
    def __init__(self, store: Store, datahub_ui: str | None, transient: dict[str, Check]) -> None:
        """The `transient` checks may have left the store by now."""
        self.transient = transient
        self.now = clock.now()
        self._store = store
        self._ui = (datahub_ui or "").strip().rstrip("/")
        self._nodes = Nodes(store, self.now)
        self._graph, self._checks = self._nodes.graph, self._nodes.checks
        self.check = cache(self._check)
        self._node = cache(self._read_node)
        self._at_risk = cache(self._find_at_risk)

    def check_states(self, *, of_all: bool) -> list[CheckState]:
        """Unless `of_all`, only near the checks that do not pass or that a channel was told of."""
        results = self._store.results
        found = results.checked_tables() if of_all else results.tables_to_review()
        tables = set(map(self._graph.node, found))
        return [each for own in self._checks.states(sorted(tables)).values() for each in own]

    def latest(self, check: str) -> StoredResult:
        """The check's last real result. It must have one."""
        return next(self._store.results.evaluations(check))

    def failing_streak(self, check: str) -> tuple[int, int | None]:
        """When a failing check began to fail, and when it had last been well."""
        since = None
        for *_, result in self._store.results.evaluations(check):
            at = result.at
            if state_of(result) in ("fail", "error"):
                since = at
            elif since is not None and at < since:
                return since, at
        return since or 0, None

    def subject(self, check: Check) -> Subject:
        table = self._node(self._graph.node(check.table))
        nodes = [table, *map(self._node, self._pipelines.get(check.pipeline or "", ()))]
        owners = dict.fromkeys(owner for node in nodes for owner in node.owners)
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
        said = evidence(result)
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
            message=result.message[:_LONGEST_MESSAGE] if result.message else None,
            evidence=said[:_LONGEST_MESSAGE],
        )

    def news(self, changes: Sequence[CheckChange], *, with_risks: bool) -> Iterator[TableNews]:
        """The changes by table, the worst first."""
        by_table: dict[str, list[tuple[CheckChange, Subject]]] = {}
        for change in sorted(changes, key=lambda e: (STATES.index(e.state), e.name, e.at)):
            if check := self.check(change.urn):
                subject = self.subject(check)
                by_table.setdefault(subject.table.urn, []).append((change, subject))
        for urn, own in by_table.items():
            table = own[0][1].table
            endangers = with_risks and not all(change.is_recovery for change, _ in own)
            tables, dashboards = self._at_risk(urn) if endangers else (AtRisk(), AtRisk())
            yield TableNews(
                urn=urn,
                name=table.name,
                platform=table.platform,
                url=self._link(urn),
                owners=tuple(dict.fromkeys(name for _, each in own for name in each.owners)),
                checks=tuple(change for change, _ in own),
                tables_at_risk=tables,
                dashboards_at_risk=dashboards,
            )

    def _check(self, urn: str) -> Check | None:
        return self._store.results.check(urn) or self.transient.get(urn)

    def _read_node(self, urn: str) -> Node:
        return self._nodes.get([urn])[0]

    def _link(self, table: str) -> str | None:
        is_web = self._ui.lower().startswith(("http://", "https://"))
        return f"{self._ui}/dataset/{quote(table, safe='')}/Quality" if is_web else None

    def _find_at_risk(self, table: str) -> tuple[AtRisk, AtRisk]:
        reached = reachable([table], self._downstream)
        del reached[table]
        tables = [urn for urn in reached if kind_of(urn) == "table"]
        dashboards = [urn for urn in reached if kind_of(urn) == "dashboard"]
        return self._listed(tables), self._listed(dashboards)

    def _listed(self, urns: Sequence[str]) -> AtRisk:
        nodes = map(self._node, urns[:_LISTED_AT_RISK])
        nearest = (Dependant(urn=node.urn, name=node.name, owners=node.owners) for node in nodes)
        return AtRisk(count=len(urns), nearest=tuple(nearest))

    @cached_property
    def _downstream(self) -> dict[str, list[str]]:
        return self._graph.whole()

    @cached_property
    def _pipelines(self) -> dict[str, list[str]]:
        """A check's pipeline is only a name, which is often that of a task or a DAG."""
        found: dict[str, list[str]] = {}
        entities = self._store.entities
        for urn, name in (*entities.of_type("dataFlow"), *entities.of_type("dataJob")):
            found.setdefault(name, []).append(urn)
        return found
