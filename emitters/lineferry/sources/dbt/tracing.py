"""Traces a project's SQL on the spare cores, and only where it or a schema under it changed."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import partial

import msgspec

from lineferry._util.parallel import Workers
from lineferry.sources.dbt.artifacts import ManifestNode
from lineferry.sources.dbt.columns import column_names, has_fixed_columns
from lineferry.sources.dbt.lookup import NodeLookup, cte_names
from lineferry.sources.dbt.project import DbtDataset, Project
from lineferry.sources.dbt.traces import Trace, TraceRequest, trace_request, traced
from lineferry.sql import (
    ColumnsOf,
    Name,
    OutputColumn,
    QueryLineage,
    ScriptLineage,
    query_lineage,
    script_lineage,
)


class Tracer:
    def __init__(
        self,
        project: Project,
        workers: Workers | None = None,
        *,
        unchanged: Collection[DbtDataset] = (),
    ) -> None:
        """The workers begin at once, on the wanted models and those whose columns they need.

        Of the `unchanged` ones, nothing is wanted but their columns.
        """
        self.unparsed: set[DbtDataset] = set()
        self.lookup = NodeLookup(project)
        self.skipped: Collection[str] = ()
        """The nodes that dbt skipped, and so did not compile."""
        self._project = project
        self._memory = project.context.memory
        self._columns: dict[DbtDataset, list[str]] = {}
        self._queries: dict[DbtDataset, QueryLineage] = {}
        models = self._needed() if project.options.infer_dbt_schemas else []
        models = [e for e in models if not (e in unchanged and has_fixed_columns(e))]
        self._awaited = set(models)
        # Most models read only tables whose columns the catalog gives, so their order is free.
        free = [e for e in models if e.node.compiled and all(map(has_fixed_columns, e.parents))]
        known = {each: trace for each in free if (trace := self._remembered(each))}
        assigned = [each for each in free if each not in known] if workers else []
        assignments = map(self._assignment, assigned)
        ahead = (
            workers.map_ahead(trace_request, assignments, TraceRequest, Trace)
            if workers
            else iter(())
        )
        self._pending = self._in_order(models, known, set(assigned), ahead)

    def query(self, dataset: DbtDataset) -> QueryLineage | None:
        """What the model's SQL reads. This waits until the tracing has come that far."""
        while dataset in self._awaited:
            self._accept(*next(self._pending))
        return self._queries.get(dataset)

    def release(self, dataset: DbtDataset) -> None:
        """Free a trace that has served, unless other models take their columns from it."""
        if has_fixed_columns(dataset):
            self._queries.pop(dataset, None)

    def script(self, sql: str, node: ManifestNode, *, prefer_earlier: bool) -> ScriptLineage:
        """Trace a node's hooks, or a singular test."""
        key = f"script {self._project.names.on_dbt(node.unique_id)}"
        trace = self._memory.recall(Trace, key)
        columns_of = partial(self._columns_of, self._project.parents_of(node))
        platform = self._project.adapter
        if trace is None or not (prefer_earlier or trace.holds_for(sql, platform, columns_of)):
            trace = traced(
                sql,
                platform,
                columns_of,
                lambda known: script_lineage(sql, platform=platform, columns_of=known),
            )
            self._memory.remember(key, trace)
        assert trace.script is not None
        return trace.script

    def _in_order(
        self,
        models: list[DbtDataset],
        known: dict[DbtDataset, Trace],
        assigned: set[DbtDataset],
        ahead: Iterator[Trace],
    ) -> Iterator[tuple[DbtDataset, Trace]]:
        for dataset in models:
            if dataset in assigned:
                trace = next(ahead)
                if not self._holds(trace, dataset) or self._may_follow_more(trace.query, dataset):
                    trace = self._trace_model(dataset)
            elif earlier := known.pop(dataset, None) or self._remembered(dataset):
                yield dataset, earlier
                continue
            else:
                trace = self._trace_model(dataset)
            self._memory.remember(_key(dataset), trace)
            yield dataset, trace

    def _assignment(self, dataset: DbtDataset) -> TraceRequest:
        columns: dict[str, Sequence[str] | None] = {
            last_part: self._known_columns(parent)
            for parent in dataset.parents
            for last_part in self.lookup.last_parts(parent)
        }
        sql = dataset.node.compiled or ""
        return TraceRequest(sql, self._project.adapter, _ephemeral_ctes(dataset), columns)

    def _needed(self) -> list[DbtDataset]:
        needed: set[DbtDataset] = set()
        for dataset in reversed(self._project.datasets):
            if dataset.wanted or dataset in needed:
                needed.add(dataset)
                needed.update(each for each in dataset.parents if not has_fixed_columns(each))
        return [
            each
            for each in self._project.datasets
            if each in needed and each.node.sql and each.node.kind in ("model", "snapshot")
        ]

    def _remembered(self, dataset: DbtDataset) -> Trace | None:
        trace = self._memory.recall(Trace, _key(dataset))
        if dataset.node.compiled is not None:
            return trace if trace and self._holds(trace, dataset) else None
        if self._project.known.last_compiled(dataset.node) and not (
            trace and self._holds(trace, dataset)
        ):
            trace = self._trace_model(dataset)
            self._memory.remember(_key(dataset), trace)
        return self._without_sql(dataset, trace)

    def _holds(self, trace: Trace, dataset: DbtDataset) -> bool:
        sql = self._project.known.last_compiled(dataset.node) or ""
        columns_of = partial(self._columns_of, dataset.parents)
        return trace.holds_for(sql, self._project.adapter, columns_of)

    def _without_sql(self, dataset: DbtDataset, earlier: Trace | None) -> Trace:
        """Keep what an earlier manifest showed, for the tables that the model still names."""
        if earlier is None or earlier.query is None:
            problem = "it has no column lineage"
            trace = Trace("", [])
        else:
            problem = "its column lineage is kept from an earlier manifest"
            words = set(re.findall(r"\w+", (dataset.node.sql or "").lower()))
            tables = tuple(
                name
                for name in earlier.query.tables
                if self.lookup.dataset(name, dataset.parents) in dataset.parents
                or words.issuperset(re.findall(r"\w+", ".".join(name[-2:]).lower()))
            )
            columns = tuple(
                OutputColumn(
                    each.name, tuple(o for o in each.origins if o.table in tables), each.type
                )
                for each in earlier.query.columns
            )
            query = msgspec.structs.replace(earlier.query, tables=tables, columns=columns)
            trace = Trace("", [], query)
        expected = dataset.id in self.skipped and trace.query is not None
        if dataset.wanted and self._project.options.include_column_lineage and not expected:
            self._project.notices.warn(
                dataset.id,
                f"the manifest has no compiled SQL for it, so {problem}; "
                "the manifest of `dbt docs generate` has it for every model",
            )
        return trace

    def _accept(self, dataset: DbtDataset, trace: Trace) -> None:
        self._awaited.remove(dataset)
        if trace.query:
            self._queries[dataset] = trace.query
            if not has_fixed_columns(dataset):
                self._columns.pop(dataset, None)
        elif trace.error and dataset.wanted:
            self.unparsed.add(dataset)
            self._project.notices.warn(
                f"{dataset.id} ({trace.error})",
                "its SQL cannot be parsed, so it has only the table lineage that dbt declares",
            )

    def _trace_model(self, dataset: DbtDataset) -> Trace:
        sql, platform = self._project.known.last_compiled(dataset.node) or "", self._project.adapter
        trace = partial(query_lineage, sql, platform=platform, opaque_ctes=_ephemeral_ctes(dataset))

        def run(known: ColumnsOf) -> QueryLineage:
            query = trace(columns_of=known)
            if self._may_follow_more(query, dataset):
                return _joined(query, trace(columns_of=partial(self._if_fully_known, dataset)))
            return query

        return traced(sql, platform, partial(self._columns_of, dataset.parents), run)

    def _may_follow_more(self, query: QueryLineage | None, dataset: DbtDataset) -> bool:
        """Documentation may list only some of a parent's columns, and hide the others."""
        is_stuck = query is not None and bool(query.unresolved)
        return is_stuck and not all(map(self._is_fully_known, dataset.parents))

    def _is_fully_known(self, dataset: DbtDataset) -> bool:
        query = self._queries.get(dataset)
        return bool(dataset.catalog and dataset.catalog.names) or bool(query and query.complete)

    def _if_fully_known(self, reader: DbtDataset, name: Name) -> list[str] | None:
        dataset = self.lookup.dataset(name, reader.parents)
        return self._known_columns(dataset) if dataset and self._is_fully_known(dataset) else None

    def _columns_of(self, declared: Sequence[DbtDataset], name: Name) -> list[str] | None:
        dataset = self.lookup.dataset(name, declared)
        return self._known_columns(dataset) if dataset else None

    def _known_columns(self, dataset: DbtDataset) -> list[str] | None:
        if dataset not in self._columns:
            self._columns[dataset] = column_names(dataset, self._queries.get(dataset))
        return self._columns[dataset] or None


def _ephemeral_ctes(dataset: DbtDataset) -> list[str]:
    return [name for parent in dataset.parents for name in cte_names(parent)]


def _joined(query: QueryLineage, other: QueryLineage) -> QueryLineage:
    more = {column.name: column.origins for column in other.columns}
    columns = []
    for column in query.columns:
        # The first trace has the schema's spelling.
        origins = (*more.get(column.name, ()), *column.origins)
        unique = {(origin.table, origin.column.lower()): origin for origin in origins}
        columns.append(OutputColumn(column.name, tuple(sorted(unique.values())), column.type))
    # The second trace took no documentation for a full list, so it may have followed the rest.
    still = {each.name for each in other.untraced}
    untraced = tuple(
        each for each in query.untraced if each.name in still or not more.get(each.name)
    )
    uses = {(each.table, each.column.lower(), each.use): each for each in other.uses + query.uses}
    return msgspec.structs.replace(
        query, columns=tuple(columns), untraced=untraced, uses=tuple(sorted(uses.values()))
    )


def _key(dataset: DbtDataset) -> str:
    return f"query {dataset.id} {dataset.urn}"
