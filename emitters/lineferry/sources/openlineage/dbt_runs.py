"""What an event from Cosmos or `dbt-ol` says of dbt's tests."""

import hashlib
import re
from collections.abc import Mapping, Sequence

import msgspec
from msgspec.structs import replace

from lineferry.model import Outcome, RunOutcome
from lineferry.naming import urns
from lineferry.sources.openlineage.events import Event
from lineferry.sources.openlineage.facets import Assertion, FacetReader
from lineferry.sources.openlineage.identities import Producer
from lineferry.sources.openlineage.records import CosmosRole, DbtTest, EventFacts, ReportedCheck

# Cosmos's operators are named for a command and an execution mode, as in DbtTestLocalOperator.
_OPERATORS: dict[CosmosRole, re.Pattern[str]] = {
    "producer": re.compile(r"DbtProducerWatcher\w*Operator"),
    "watched test": re.compile(r"DbtTestWatcher\w*Operator"),
    "test": re.compile(r"DbtTest\w+Operator"),
    "build": re.compile(r"DbtBuild\w+Operator"),
}
_TESTED = ("model", "source", "seed", "snapshot")
_NO_DETAIL = "It did not pass, and this version of OpenLineage says no more."
_NOT_EVALUATED = "It raised an error or was skipped; the event does not say which."


class _DbtRunFacet(msgspec.Struct):
    invocation_id: str | None = None
    project_name: str | None = None


class _DbtNodeFacet(msgspec.Struct):
    unique_id: str | None = None
    alias: str | None = None


def cosmos_role(origin: Producer) -> CosmosRole | None:
    operator = (origin.task and origin.task.task.operator_class) or ""
    return next((role for role, name in _OPERATORS.items() if name.fullmatch(operator)), None)


class DbtEventReader:
    """Tells which of dbt's tests each assertion of one event is, and how it really ended."""

    def __init__(self, event: Event, tool: str, seen: EventFacts, read: FacetReader) -> None:
        run_facets = (event.run and event.run.facets) or {}
        self._seen = seen
        self._is_aborted = event.event_type == "ABORT"
        self._is_of_a_build = bool(event.job and event.job.name.endswith(".build.test"))
        self._run = read(run_facets, "dbt_run", _DbtRunFacet) or _DbtRunFacet()
        node = read(event.job.facets if event.job else None, "dbt_node", _DbtNodeFacet)
        self._node = (node and node.unique_id) or ""
        self._alias = (node and node.alias) or ""
        self.is_of_dbt = tool == "dbt" or not {"dbt_run", "dbt_version"}.isdisjoint(run_facets)
        self._is_cosmos = tool == "airflow"

    def tests(
        self, findings: Sequence[ReportedCheck], assertions: Sequence[Assertion]
    ) -> list[ReportedCheck]:
        """The findings of the assertions, each with its place in dbt."""
        tests = []
        for finding, assertion in zip(findings, assertions, strict=True):
            if judged := self._judged(finding, assertion):
                name, project = finding.given_name or finding.kind, self._run.project_name
                node = self._tested_node(name, finding.table)
                unique_id = self._unique_id(name, node, assertion) if project else None
                test = DbtTest(name, self._run.invocation_id, project, unique_id, node)
                tests.append(replace(judged, dbt=test))
        return tests

    def _judged(self, finding: ReportedCheck, assertion: Assertion) -> ReportedCheck | None:
        """Of a test that did not pass, an event has only `success: false` and perhaps a count."""
        seen = self._seen
        if assertion.success is not False or assertion.outcome or assertion.status:
            return finding
        is_uncompiled = "{{" in (assertion.content or "")
        if self._is_aborted or (self._is_of_a_build and is_uncompiled):
            return replace(finding, outcome=Outcome.SKIPPED, value=None, details={})
        if assertion.name is not None and _found_no_rows(assertion):
            return replace(finding, outcome=Outcome.ERROR, value=None, message=_NOT_EVALUATED)
        if assertion.name is not None or not self._is_cosmos:
            return finding
        if seen.outcome is RunOutcome.SUCCESS:
            return replace(finding, outcome=Outcome.WARN)
        if seen.cosmos in ("build", "producer") and finding.table not in seen.edges.outputs:
            return None  # dbt has probably skipped it, since its table was not built.
        return replace(finding, message=_NO_DETAIL)

    def _tested_node(self, test: str, table: str) -> str:
        """The id of the tested node. An event may have several tables, and names only one node."""
        short = urns.readable_name(table).rpartition(".")[2]
        kind, *names = self._node.split(".")
        is_named = f"_{'_'.join(names[1:])}_" in test or self._alias.lower() == short.lower()
        return (
            self._node
            if kind in _TESTED and is_named
            else f"model.{self._run.project_name}.{short}"
        )

    def _unique_id(self, name: str, node: str, assertion: Assertion) -> str:
        """The test's id, worked out as dbt does if the event lacks it. For some tests it is off."""
        if self._node.startswith("test.") and self._node.split(".")[2:3] == [name]:
            return self._node
        plain = f"test.{self._run.project_name}.{name}"
        kind, column = assertion.assertion or "", assertion.column
        model = node.rpartition(".")[2]
        if kind == name:  # Older events have only the name that dbt made of the kind and column.
            kind, is_generic, rest = name.partition(f"_{model}_")
            kind, column = kind if is_generic else "singular", column or rest
        if kind == "singular":
            return plain
        namespace, _, kind = kind.rpartition(".")
        arguments = {"column_name": column} if column else {}
        arguments |= assertion.params if isinstance(assertion.params, dict) else {}
        arguments["model"] = f"{{{{ get_where_subquery({_reference(node)}) }}}}"
        is_own = namespace in ("", self._run.project_name)
        metadata = {"namespace": None if is_own else namespace, "name": kind, "kwargs": arguments}
        text = f"{name}{_hashable(metadata)!r}".encode()
        return f"{plain}.{hashlib.md5(text, usedforsecurity=False).hexdigest()[-10:]}"


def _found_no_rows(assertion: Assertion) -> bool:
    return assertion.actual is None or assertion.actual == assertion.expected == "0"


def _reference(node: str) -> str:
    match node.split(".", 3):
        case ["source", _, source, table]:
            return f"source('{source}', '{table}')"
        case [_, _, model, version]:
            return f"ref('{model}', version='{version.removeprefix('v')}')"
    return f"ref('{node.rpartition('.')[2]}')"


def _hashable(value: object) -> object:
    if isinstance(value, Mapping):
        return {key: _hashable(value[key]) for key in sorted(value)}
    return list(map(_hashable, value)) if isinstance(value, list) else str(value)
