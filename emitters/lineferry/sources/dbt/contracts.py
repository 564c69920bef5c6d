"""A model's enforced contract, as checks and a DataHub data contract, under DataHub's own URNs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import msgspec

from lineferry.model import Check, Contract, Outcome, Result, Statement
from lineferry.naming import split_name, urns
from lineferry.sources.dbt.artifacts import Constraint, ManifestNode
from lineferry.sources.dbt.lineage import LineageFinder
from lineferry.sources.dbt.project import DbtDataset, Project, tags_of
from lineferry.sources.dbt.results import Execution
from lineferry.sources.dbt.unchanged import CheckPlace
from lineferry.sources.titles import category_of, title_of

# The constraints that a successful build proves, because the warehouse enforces them.
# https://docs.getdbt.com/reference/resource-properties/constraints#platform-specific-support
_ENFORCED = {
    **dict.fromkeys(("postgres", "duckdb"), ("not_null", "unique", "foreign_key", "check")),
    **dict.fromkeys(("snowflake", "redshift", "bigquery", "fabric"), ("not_null",)),
}
# Other materializations, such as a materialized view, build without looking at the contract.
_COMPARE_COLUMNS = ("table", "view", "incremental")
# The generic tests that check each kind of constraint.
_TESTED_BY = {
    "not_null": "not_null",
    "expect_column_values_to_not_be_null": "not_null",
    "unique": "unique",
    "unique_combination_of_columns": "unique",
    "relationships": "foreign_key",
}
_BROKEN = re.compile("enforced contract that failed|assert_columns_equivalent", re.IGNORECASE)
_REFERENCES = re.compile(r"\s*(?:references\s+)?([^\s(]+)\s*\(([^)]*)\)\s*", re.IGNORECASE)


class Contracts:
    def __init__(
        self, project: Project, finder: LineageFinder, tests: Mapping[str, list[CheckPlace]]
    ) -> None:
        self._project = project
        self._finder = finder
        self._tests_on: dict[str, list[tuple[ManifestNode, CheckPlace]]] = defaultdict(list)
        for unique_id, checks in tests.items():
            for check in checks:
                self._tests_on[check.table].append((project.nodes[unique_id], check))

    def facts(self, executions: Sequence[Execution]) -> Iterator[Statement | Result]:
        project, builds = self._project, defaultdict(list)
        for execution in executions:
            builds[execution.node].append(execution)
        for model in project.datasets:
            contract = model.node.config.contract
            if contract and contract.enforced and not model.filtered:
                yield from self._of_model(model, builds[model.id])

    def _of_model(self, model: DbtDataset, builds: list[Execution]) -> Iterator[Statement | Result]:
        options = self._project.options
        promised = _promises(model.node)
        schema = self._schema_check(model)
        listed = promised if options.ingest_column_constraints_as_assertions else []
        constraints = {check.urn: check for check in (self._check(model, each) for each in listed)}
        if model.wanted:
            checks = [schema, *constraints.values()]
            yield from (Statement(check.urn, (check,)) for check in checks)
            tests = (
                self._tests(model, promised) if options.entities_enabled.test_definitions else []
            )
            urn = urns.simple("dataContract", urns.guid({"entity": model.urn}))
            members = (*(each.urn for each in checks), *(each.urn for each in tests))
            overwrite = options.replace_existing_contracts_with_dbt
            yield Statement(urn, (Contract(urn, model.urn, members, overwrite),))
        proven = [check for check in (schema, *constraints.values()) if not check.never_runs]
        for build in builds if options.entities_enabled.test_results else ():
            if build.built:
                yield from (_result(check, build, Outcome.PASS) for check in proven)
            elif build.status == "error" and _BROKEN.search(build.message or ""):
                yield _result(schema, build, Outcome.FAIL)

    def _schema_check(self, model: DbtDataset) -> Check:
        columns = (model.node.columns or {}).values()
        return Check(
            urns.assertion({"platform": "dbt", "contract": "schema", "entity": model.urn}),
            model.urn,
            tool="dbt",
            kind="dbt",
            name="The columns match the contract",
            logic="\n".join(f"{each.name}: {each.data_type or 'unknown'}" for each in columns),
            pipeline=self._project.name,
            properties={"dbt_unique_id": model.id},
            never_runs=model.node.config.materialized not in _COMPARE_COLUMNS,
            category="DATA_SCHEMA",
        )

    def _check(self, model: DbtDataset, constraint: Constraint) -> Check:
        names, columns = self._project.names, constraint.columns or []
        identity = {"platform": "dbt", "instance": names.instance, "env": names.env}
        described = (
            f"{constraint.type.replace('_', ' ')} ({constraint.expression or ', '.join(columns)})"
        )
        return Check(
            urns.assertion(identity | {"dbt_unique_id": model.id} | self._identity(constraint)),
            model.urn,
            tool="dbt",
            kind="dbt",
            name=constraint.name or f"Constraint: {described}",
            column=names.column(columns[0].strip('"`')) if len(columns) == 1 else None,
            logic=constraint.expression,
            pipeline=self._project.name,
            properties={"dbt_unique_id": model.id, "constraint_type": constraint.type},
            never_runs=model.node.config.materialized != "table"
            or constraint.type not in _ENFORCED.get(self._project.adapter, ()),
            title=_title(constraint),
            category="SQL" if constraint.type == "check" else category_of(constraint.type, None),
        )

    def _identity(self, constraint: Constraint) -> dict[str, object]:
        columns = _keys(constraint.columns)
        if constraint.type in ("not_null", "unique"):
            return {"check": constraint.type, "columns": sorted(set(columns))}
        identity: dict[str, object] = {
            "constraint": constraint.type,
            "columns": sorted(set(columns)),
        }
        target, target_columns = constraint.to, _keys(constraint.to_columns)
        written = _REFERENCES.fullmatch(constraint.expression or "")
        if constraint.type == "foreign_key" and not target and written:
            target, target_columns = written[1], _keys(written[2].split(","))
        if constraint.name:
            return identity | {"name": constraint.name}
        if not target:
            return identity | {"expression": constraint.expression}
        pairs = (
            zip(columns, target_columns, strict=True) if len(columns) == len(target_columns) else ()
        )
        return identity | {"to": self._target(target), "to_columns": sorted(map(list, pairs))}

    def _target(self, text: str) -> list[str] | str:
        parts = split_name(text, self._project.names.platform, sql=False)
        dataset = self._finder.lookup.dataset(parts, self._project.datasets)
        node = self._finder.renderer.referenced(text) or (dataset.node if dataset else None)
        if node is None:
            return parts[-1].lower()
        return [part.lower() for part in self._project.names.stored_parts(node)]

    def _tests(self, model: DbtDataset, promised: list[Constraint]) -> list[CheckPlace]:
        """The tests that are tagged for the contract, or that check one of its constraints."""
        wanted = {(each.type, frozenset(_keys(each.columns))) for each in promised}
        chosen = []
        for test, check in self._tests_on[model.urn]:
            generic = test.test_metadata
            arguments = (generic.kwargs if generic else None) or {}
            columns = arguments.get("combination_of_columns") or [check.column or ""]
            kind = _TESTED_BY.get(generic.name or "") if generic else None
            matches = not test.config.where and (kind, frozenset(_keys(columns))) in wanted
            tagged = self._project.options.contract_test_tag in tags_of(test)
            if (matches or tagged) and test.attached_node in (None, model.id):
                chosen.append(check)
        return chosen


def _promises(node: ManifestNode) -> list[Constraint]:
    """The constraints, with a primary key spelt out as one unique and several not-nulls."""
    replace = msgspec.structs.replace
    declared = [
        replace(constraint, columns=[column.name])
        for column in (node.columns or {}).values()
        for constraint in column.constraints or ()
    ]
    promises = []
    for constraint in (*declared, *(node.constraints or ())):
        kind = constraint.type.lower()
        if kind != "not_null":
            promises.append(replace(constraint, type="unique" if kind == "primary_key" else kind))
        if kind in ("not_null", "primary_key"):
            promises += [Constraint(type="not_null", columns=[c]) for c in constraint.columns or ()]
    return promises


def _title(constraint: Constraint) -> str | None:
    columns, kind = constraint.columns or [], constraint.type
    if kind == "unique" and len(columns) > 1:
        kind = "unique_combination_of_columns"
    if kind == "check":
        kind, columns = "expression_is_true", []
    arguments = {"combination_of_columns": columns, "expression": constraint.expression}
    title = title_of(kind, ", ".join(columns), arguments)
    return title and f"{title} ({constraint.name or 'constraint'})"


def _keys(columns: Sequence[object] | None) -> list[str]:
    return [str(column).strip().strip('"`[]').lower() for column in columns or ()]


def _result(check: Check, build: Execution, outcome: Outcome) -> Result:
    at = int(build.timing.completed_at or build.at)
    message = build.message if outcome is Outcome.FAIL else None
    return Result(
        check.urn, check.table, at, build.invocation, outcome, message=message, shared=True
    )
