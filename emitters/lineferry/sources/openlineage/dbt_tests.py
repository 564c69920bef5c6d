"""Gives the results of dbt's tests to dbt's own checks. See `sources/reported_tests.py`."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from msgspec.structs import replace

from lineferry import clock
from lineferry.model import (
    Check,
    Inventory,
    MemoryRecord,
    Model,
    Outcome,
    Result,
    RunOutcome,
    Statement,
)
from lineferry.naming import urns
from lineferry.sources import Context, ScopedFact, reported_tests
from lineferry.sources.memory import RecordCache
from lineferry.sources.openlineage.lasting_edges import lasting
from lineferry.sources.openlineage.records import CosmosRole, DbtTest, ReportedCheck
from lineferry.sources.openlineage.rounds import current_edges
from lineferry.sources.openlineage.state import JobState, RunState
from lineferry.sources.reported_tests import (
    STAND_IN,
    TASK_FAILURE,
    CallbackUse,
    ChecksOfTest,
    MisnamedSource,
    ReportedInvocation,
)
from lineferry.sources.titles import category_of, title_of

_BELOW_THE_ARTIFACTS = -1
_CALLBACK_TRUSTED_FOR = 8 * clock.DAY
_UNEXPLAINED = (
    "The task failed, and Cosmos does not report which test did. See the task's log. "
    "With lineferry_airflow.cosmos.report as its callback, each test gets its result."
)


class TaskOfTests(MemoryRecord):
    """A Cosmos task that runs `dbt test`, or waits for the tests of a model."""

    stored_as = "cosmos test task"

    is_watcher: bool = False
    tests: dict[str, set[str]] = {}
    """By table, the names of those in the last run that reported any there."""
    succeeded_at: int = 0


class DbtTestResults:
    """Serves one merge: `add` the findings that it `takes`, and then draw the `facts`."""

    def __init__(self, context: Context, job_state: Callable[[str], JobState | None]) -> None:
        self._context = context
        self._job_state = job_state
        self._recorded = context.recorded
        self._invocations = RecordCache(context.memory, ReportedInvocation)
        self._tasks = RecordCache(context.memory, TaskOfTests)
        self._findings: list[tuple[ReportedCheck, DbtTest, str]] = []
        self._checks: dict[str, list[Check]] = {}

    def takes(self, finding: ReportedCheck) -> bool:
        """Whether it is a dbt test. One that names no project must be in the artifacts."""
        return finding.dbt is not None and bool(finding.dbt.project or self._own_check(finding))

    def add(
        self, findings: list[ReportedCheck], job: str, role: CosmosRole | None, env: str
    ) -> None:
        findings = list(map(self._on_real_table, findings))
        self._findings += [(each, each.dbt, env) for each in findings if each.dbt]
        if job and role in ("test", "watched test"):
            task = self._tasks.edit(f"{env} {job}", TaskOfTests)
            task.is_watcher = role == "watched test"
            names = defaultdict(set)
            for each in findings:
                names[each.table].add(each.given_name or each.kind)
            task.tests |= names

    def facts(self, runs: list[RunState]) -> Iterator[ScopedFact]:
        for finding, test, env in sorted(self._findings, key=lambda each: each[0].at):
            yield from self._results(finding, test, env)
        tables = {finding.table for finding, _, _ in self._findings}
        known = (check for table in sorted(tables) for check in self._checks_on(table))
        yield from reported_tests.explained_failures(known, self._recorded)
        for run in sorted(runs, key=lambda each: each.began_at):
            if task := self._tasks.get(f"{run.env} {run.place.job}"):
                yield from self._ending(self._tasks.put(f"{run.env} {run.place.job}", task), run)
        self._invocations.save()
        self._tasks.save()

    def _on_real_table(self, finding: ReportedCheck) -> ReportedCheck:
        is_of_source = (finding.given_name or finding.kind).startswith("source_")
        source = is_of_source and self._context.memory.recall(MisnamedSource, finding.table)
        return replace(finding, table=source.table) if source else finding

    def _results(self, finding: ReportedCheck, test: DbtTest, env: str) -> Iterator[ScopedFact]:
        scope, run = f"dbt tests reported on {finding.table}", test.invocation or finding.run_id
        check = self._own_check(finding) or self._on_ephemeral_model(test, env)
        if check:
            several = self._context.memory.recall(ChecksOfTest, reported_tests.key_of_test(check))
            tables = several.tables if several and check.urn in several.tables else None
        else:
            check, tables = self._stand_in(finding, test, env), None
            yield scope, Statement(check.urn, (check,), finding.at, _BELOW_THE_ARTIFACTS)
        for other in self._checks_on(finding.table):
            if other.urn != check.urn and reported_tests.is_twin(other, check.name):
                yield from reported_tests.retired(other, self._recorded)
        outcome = finding.outcome
        if outcome is Outcome.FAIL and check.properties.get("severity") == "warn":
            outcome = Outcome.WARN
        for urn, table in (tables or {check.urn: check.table}).items():
            if not self._recorded.has_result(urn, run):
                self._invocations.edit(run, ReportedInvocation).times[urn] = finding.at
                result = Result(urn, table, finding.at, run, outcome, shared=True)
                rows = finding.value if isinstance(finding.value, int) else None
                column = check.column if urn == check.urn else None
                yield (
                    scope,
                    replace(result, failing_rows=rows, message=finding.message, column=column),
                )

    def _own_check(self, finding: ReportedCheck) -> Check | None:
        """The check that dbt's artifacts have for it. The oldest events name only a test's kind."""
        name, column = finding.given_name or finding.kind, (finding.column or "").lower()
        own = [each for each in self._checks_on(finding.table) if reported_tests.id_of_test(each)]
        found = [each for each in own if each.name == name] or [
            each
            for each in own
            if (each.properties.get("test"), (each.column or "").lower()) == (name, column)
        ]
        unique_id = finding.dbt and finding.dbt.unique_id
        exact = [each for each in found if reported_tests.id_of_test(each) == unique_id]
        return next(iter(exact or found), None) if exact or len(found) == 1 else None

    def _on_ephemeral_model(self, test: DbtTest, env: str) -> Check | None:
        """An event takes such a model for a table, so its check is found by the URN alone."""
        facts = self._recorded.facts_of(urns.assertion(self._identity(test, env)))
        check = next((each for each in facts if isinstance(each, Check)), None)
        models = self._recorded.facts_of(check.table) if check else ()
        return check if any(isinstance(e, Model) and not e.table for e in models) else None

    def _stand_in(self, finding: ReportedCheck, test: DbtTest, env: str) -> Check:
        known = (e for e in self._checks_on(finding.table) if e.kind == STAND_IN)
        urn = next((each.urn for each in known if each.name == test.name), None)
        check = Check(
            urn or self._urn(finding.table, test, env),
            finding.table,
            "dbt",
            STAND_IN,
            test.name,
            finding.column,
            finding.logic,
            test.project,
            {"description": finding.description} if finding.description else {},
            title=title_of(finding.kind, finding.column, {}),
            category=category_of(finding.kind, finding.column),
        )
        if urn is None:
            self._checks_on(finding.table).append(check)
        return check

    def _identity(self, test: DbtTest, env: str) -> dict[str, str | None]:
        """The one that a dbt recipe with no naming options gives the test."""
        from lineferry.sources.dbt.envs import env_in_assertions

        project, instance = test.project or "", self._context.namer.usual_instance("dbt")
        return {
            "platform": "dbt",
            "name": test.unique_id,
            "instance": instance,
            "env": env_in_assertions(project, instance, env, None, self._context),
        }

    def _urn(self, table: str, test: DbtTest, env: str) -> str:
        identity = self._identity(test, env)
        if test.name.startswith("relationships_"):
            identity["on_dbt_upstream"] = test.node
        # The same test may run on another table, under another dbt target.
        taken = self._recorded.scope_of(urns.assertion(identity))
        return urns.assertion(identity | {"table": table} if taken else identity)

    def _ending(self, task: TaskOfTests, run: RunState) -> Iterator[ScopedFact]:
        """A failing check on each table of a test task that failed, until the task succeeds.

        Newer events leave out all the tests of a table if one fails. It must not stay green.
        """
        scope = f"failures of {run.env} {run.place.job}"
        at = max(run.endings.values(), default=0)
        if run.outcome is RunOutcome.SUCCESS:
            task.succeeded_at = max(task.succeeded_at, at)
            if self._recorded.subjects_in(scope):
                yield scope, Inventory(at, ())
        if not (run.failed_for_good and run.producer_ended) or at < task.succeeded_at:
            return
        if task.is_watcher and self._has_callback(run):
            return  # The results come when the producer ends, which may be much later.
        name = urns.readable_name(run.place.job)
        for table in sorted(task.tests or self._built_before(run.place.job, run.env)):
            urn = urns.assertion({"platform": "cosmos", "job": run.place.job, "table": table})
            tests = {"tests": ", ".join(sorted(task.tests[table]))} if task.tests else {}
            title = f"The task {name} succeeds"
            check = Check(urn, table, "dbt", TASK_FAILURE, title, properties=tests, transient=True)
            if not reported_tests.is_explained(check, run.began_at, self._recorded):
                run_id, url = run.place.run.rpartition(":")[2], run.run(None).url
                failure = Result(urn, table, run.began_at, run_id, Outcome.FAIL, url=url)
                yield scope, Statement(urn, (check,), at)
                yield scope, replace(failure, message=_UNEXPLAINED)

    def _has_callback(self, run: RunState) -> bool:
        use = self._context.memory.recall(CallbackUse, run.place.flow_name)
        return use is not None and run.began_at - use.at < _CALLBACK_TRUSTED_FOR

    def _built_before(self, job: str, env: str) -> set[str]:
        """The tables of the task that the job tests: `orders.run`, for `orders.test`."""
        flow, task = urns.job_parts(job)
        group, _, step = urns.unescape(task).rpartition(".")
        builders = ("run", "seed", "snapshot") if step == "test" else ()
        jobs = filter(None, (self._job_state(urns.job(flow, f"{group}.{e}")) for e in builders))
        return {urn for each in jobs for urn in lasting(current_edges(each.rounds_in(env)).outputs)}

    def _checks_on(self, table: str) -> list[Check]:
        if table not in self._checks:
            self._checks[table] = self._recorded.checks_on([table], with_models=True)
        return self._checks[table]
