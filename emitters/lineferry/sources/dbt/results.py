"""What run_results.json says: tests' results and models' runs."""

import re
from collections.abc import Iterator, Mapping, Sequence

from msgspec import Struct

from lineferry._util.text import shortened
from lineferry.model import Outcome, Result, Run, RunOutcome
from lineferry.naming import split_name, urns
from lineferry.sources.dbt.artifacts import NodeResult, RunResults, Timing
from lineferry.sources.dbt.project import Project
from lineferry.sources.dbt.unchanged import CheckPlace
from lineferry.sources.files import number
from lineferry.summary import Notices

NOT_IN_MANIFEST = "it has a result, but is not in the manifest"

_OUTCOMES = {
    "pass": Outcome.PASS,
    "success": Outcome.PASS,
    "warn": Outcome.WARN,
    "fail": Outcome.FAIL,
    "error": Outcome.ERROR,
    "runtime error": Outcome.ERROR,
    "skipped": Outcome.SKIPPED,
    "no-op": Outcome.SKIPPED,
}
_RUN_OUTCOMES = {
    "success": RunOutcome.SUCCESS,
    "warn": RunOutcome.SUCCESS,  # dbt 2.0: built, with a warning.
    "error": RunOutcome.FAILURE,
    "runtime error": RunOutcome.FAILURE,
    "partial success": RunOutcome.FAILURE,
    "skipped": RunOutcome.SKIPPED,
}
_EXECUTING_COMMANDS = ("build", "test", "run", "seed", "snapshot", "clone")
_COMPILING_COMMANDS = (
    "generate",
    "docs",
    "docs.generate",
    "compile",
    "parse",
    "show",
    "list",
    "ls",
)
_COMPILED_ONLY = (
    "its successes are of compiling, not of running; "
    "run `dbt build` last, or copy its results away first"
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Execution(Struct, frozen=True, gc=False):
    """One node's turn in one invocation of dbt."""

    result: NodeResult
    invocation: str
    timing: Timing
    at: int
    command: str

    @property
    def node(self) -> str:
        return self.result.unique_id

    @property
    def status(self) -> str:
        return self.result.status.lower()

    @property
    def built(self) -> bool:
        """Whether the node's own SQL ran, and succeeded. A clone only copies another's table."""
        return self.command != "clone" and _RUN_OUTCOMES.get(self.status) is RunOutcome.SUCCESS

    @property
    def rows_written(self) -> int | None:
        response = self.result.adapter_response or {}
        rows = number(response.get("rows_affected"))
        # Postgres gives -1 for a view, and Snowflake counts the one row of its "created" message.
        is_no_count = rows == 1 and response.get("code") == "SUCCESS"
        return rows if isinstance(rows, int) and rows >= 0 and not is_no_count else None

    @property
    def message(self) -> str | None:
        return _COLOUR.sub("", str(self.result.message)) if self.result.message else None


def executions_in(artifact: RunResults, file: str, notices: Notices) -> Iterator[Execution]:
    """Only what really ran. dbt reports `success` for a node that it has merely compiled."""
    arguments, written_at = artifact.args, artifact.metadata.generated_at or 0
    command = (arguments.which or arguments.rpc_method or "").lower() if arguments else ""
    if command in _COMPILING_COMMANDS:
        typed = "docs generate" if "generate" in command or command == "docs" else command
        notices.skip(file, f"it is from `dbt {typed}`, so {_COMPILED_ONLY}")
        return
    if arguments and arguments.empty:
        notices.skip(file, "it is from a run with --empty, whose tests saw no rows")
        return
    invocation = artifact.metadata.invocation_id or str(written_at)
    for result in artifact.results:
        unproven = command not in _EXECUTING_COMMANDS and result.status.lower() == "success"
        if unproven and (is_test(result.unique_id) or not result.adapter_response):
            notices.skip(file, f"it names no command that runs nodes, so {_COMPILED_ONLY}")
            continue
        if result.status.lower() == "reused" or (command, result.message) == ("clone", "No-op"):
            notices.skip(result.unique_id, "dbt had no need to run it, so its last result stands")
            continue
        timing = result.timing[0] if result.timing else Timing()
        yield Execution(result, invocation, timing, int(timing.started_at or written_at), command)


def is_test(unique_id: str) -> bool:
    return unique_id.startswith(("test.", "unit_test."))


def test_results(
    executions: Sequence[Execution], checks: Mapping[str, list[CheckPlace]], project: Project
) -> Iterator[Result]:
    tests = [each for each in executions if each.node in checks]
    if project.options.only_emit_latest_test_result:
        # A skip hides nothing, so the last real result goes out beside it.
        latest = {(each.node, each.status == "skipped"): each for each in tests}
        tests = list(latest.values())
    for execution in tests:
        outcome = _OUTCOMES.get(execution.status, Outcome.ERROR)
        message = execution.message
        if execution.status not in _OUTCOMES:
            message = f"dbt reported the status `{execution.status}`. {message or ''}".strip()
        failures = number(execution.result.failures)
        count = failures if isinstance(failures, int) and outcome is not Outcome.SKIPPED else None
        details = _stored_failures(execution, project) if count is not None else {}
        for check in checks[execution.node]:
            yield Result(
                check.urn,
                check.table,
                execution.at,
                execution.invocation,
                outcome,
                failing_rows=count,
                message=message,
                details=details,
                warning_fails=project.options.test_warnings_are_errors,
                shared=True,
                column=check.column,
            )


def model_runs(
    executions: Sequence[Execution], inputs: Mapping[str, tuple[str, ...]], project: Project
) -> Iterator[Run]:
    """The models' runs. They count for health, even where DataHub is not to get them."""
    is_wanted = project.options.entities_enabled.model_performance
    for execution in executions:
        dataset = project.by_id.get(execution.node)
        if dataset is None or dataset.filtered or execution.status not in _RUN_OUTCOMES:
            continue
        name = f"{execution.invocation}_{dataset.urn}"
        outcome = _RUN_OUTCOMES[execution.status]
        properties = {"dbt_name": dataset.id, "dbt_urn": dataset.urn}
        if outcome is RunOutcome.FAILURE and execution.message:
            properties["message"] = shortened(execution.message)
        yield Run(
            urns.run(urns.guid({"orchestrator": "dbt", "id": name})),
            of=dataset.urn,
            name=name,
            started_at=execution.at,
            ended_at=int(execution.timing.completed_at or execution.at),
            outcome=outcome,
            tool="dbt",
            url=project.link(dataset.node),
            properties=properties,
            inputs=inputs.get(dataset.urn) or tuple(map(project.as_upstream, dataset.parents)),
            outputs=(dataset.urn,),
            rows=execution.rows_written if execution.built else None,
            unsent=outcome is RunOutcome.SKIPPED or not is_wanted,
        )


def _stored_failures(execution: Execution, project: Project) -> dict[str, str]:
    """The detail that names the table of failing rows, under `store_failures`."""
    relation = execution.result.relation_name or project.nodes[execution.node].relation_name
    if not relation:
        return {}
    parts = split_name(relation, project.names.platform, sql=True)
    return {"failing_rows_table": ".".join(parts)}
