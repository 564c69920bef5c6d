"""The tables of one event: which are read and written, their schemas and their column lineage."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from lineferry import sql
from lineferry.config.settings import settings_path
from lineferry.model import Column, distinct_columns
from lineferry.naming import Namer
from lineferry.naming.platforms import rule_of, stored_name
from lineferry.sources.openlineage import facets, transient
from lineferry.sources.openlineage.catalogs import Catalogued, catalogued, kept_apart, previous_name
from lineferry.sources.openlineage.checks import assertions_on
from lineferry.sources.openlineage.datasets import TEMPLATE, DatasetNamer, Name, Namespace, Urns
from lineferry.sources.openlineage.details import add_details, column_tags, described, ranked
from lineferry.sources.openlineage.events import Event, EventDataset
from lineferry.sources.openlineage.explicit import inputs_and_outputs
from lineferry.sources.openlineage.facets import FacetReader
from lineferry.sources.openlineage.identities import Producer
from lineferry.sources.openlineage.records import ColumnEdge, EventFacts, TableNote
from lineferry.sources.openlineage.scripts import JobScript
from lineferry.sources.openlineage.secrets import bare_uri

# These engines report what their own plan touched, and their SQL names views that do not last.
_PLANNERS = ("spark", "flink", "dbt", "trino", "hive")
_NO_DIALECT = ("", "ansi", "generic", "default")
_CHOOSES_ROWS = ("JOIN", "FILTER", "GROUP_BY", "SORT")
_WITH_JDBC_SCHEMAS = ("cockroachdb", "db2", "mssql", "postgres", "redshift", "vertica")
_SNOWFLAKE = "urn:li:dataset:(urn:li:dataPlatform:snowflake,"
_NO_TABLE = ("ephemeral", "test", "unit")
_INLINED = re.compile(r"__dbt__cte__(\w+)")
_PASSED_THROUGH = "it is no lasting table, so lineage only passes through it"


class _Listed(NamedTuple):
    dataset: EventDataset
    name: Name
    in_catalog: Catalogued
    declared: facets.OurDataset | None
    columns: tuple[Column, ...]


class TableReader:
    """Fills one observation. Each instance serves one event."""

    def __init__(
        self, into: EventFacts, names: DatasetNamer, namer: Namer, read: FacetReader
    ) -> None:
        self._into = into
        self._names = names
        self._namer = namer
        self._read = read
        self._script: JobScript | None = None
        self._scratch: set[tuple[str, str]] = set()
        self._urns: dict[tuple[str, str], str | None] = {}
        self._servers: dict[str, str] = {}
        self.found: list[tuple[str, EventDataset]] = []
        self.first_urns: dict[str, str] = {}
        """The URN that the first release gave to each table that was found."""

    def read_dataset(self, dataset: EventDataset) -> None:
        self._note(self._listed([dataset], None)[0])
        if "lineage" in (dataset.facets or {}):
            self._read.notices.skip(dataset.name, "its `lineage` facet is read only on a job")

    def read_job(self, event: Event, origin: Producer) -> None:
        read, written = inputs_and_outputs(event, self._read)
        listed = self._listed(read + written, origin.tool)
        inputs, outputs = listed[: len(read)], listed[len(read) :]
        code = self._read(event.job.facets if event.job else None, "sql", facets.Sql)
        ephemeral = list(self._without_a_table(inputs, code))
        # Only the SQL has what an ephemeral model reads.
        if code and (ephemeral or origin.tool not in _PLANNERS):
            self._read_script(event, code, inputs, outputs)
        for each in (*ephemeral, *self._without_a_table(outputs, None)):
            self._scratch.add((each.name.source.namespace, each.name.text))
        edges = self._into.edges
        for each in inputs:
            # As an input, a table that a task writes and then checks would make a false cycle.
            if (urn := self._note(each)) and not (each.declared and each.declared.checked):
                edges.inputs.add(urn)
        targets = [(urn, each) for each in outputs if (urn := self._note(each))]
        sources_of = self._add_script(self._script) if self._script else {}
        traced = {(target, column.lower()) for _, _, target, column in edges.columns}
        for target, each in targets:
            if not self._add_change(target, each):
                continue
            for edge in self._column_edges(target, each.dataset):
                # Airflow's parser gives every output of a script the columns of all statements.
                is_plausible = target not in sources_of or edge[0] in sources_of[target]
                if is_plausible and (target, edge[3].lower()) not in traced:
                    edges.inputs.add(edge[0])
                    edges.columns.add(edge)
        self._conclude()

    def spelling(self, table: str, column: str) -> str:
        return self._in_schema(table, column) or self._folded(table, column)

    def _without_a_table(self, listed: list[_Listed], code: facets.Sql | None) -> Iterator[_Listed]:
        """dbt's events list ephemeral models and tests as if they were tables."""
        inlined = {name.lower() for name in _INLINED.findall((code and code.query) or "")}
        for each in listed:
            model = self._read(each.dataset.facets, "dbt_model", facets.DbtModel)
            kind = model and model.config and model.config.materialized
            if kind in _NO_TABLE or each.name.text.rpartition(".")[2].lower() in inlined:
                yield each

    def _listed(self, datasets: list[EventDataset], tool: str | None) -> list[_Listed]:
        entries = [catalogued(dataset, self._names, self._read) for dataset in datasets]
        listed = []
        for dataset, entry, name in zip(
            datasets, entries, kept_apart(entries, self._names), strict=True
        ):
            if name is not entry.name:
                self._warn_of_one_name(entry.name.text, "so each is named by its files")
            schema = self._read(dataset.facets, "schema", facets.SchemaFacet)
            listed.append(
                _Listed(
                    dataset,
                    _without_jdbc_database(name) if tool == "spark" else name,
                    entry if name is entry.name else Catalogued(name),
                    self._read(dataset.facets, "lineferry", facets.OurDataset),
                    tuple(_flattened(schema.fields, "")) if schema else (),
                )
            )
        return listed

    def _note(self, listed: _Listed) -> str | None:
        """Take in what the event says of a dataset, and return its URN or its transient key."""
        dataset, at = listed.dataset, self._into.at
        if listed.declared:
            named = self._names.declared(listed.declared)
        else:
            kind = self._read(dataset.facets, "datasetType", facets.DatasetKind)
            is_temporary = kind is not None and (kind.sub_type or "").upper() == "TEMPORARY"
            named = self._named(listed.name, is_temporary=is_temporary)
        urn = self._urns[dataset.namespace, dataset.name] = named.now if named else None
        if named is None or urn is None:
            return None
        if transient.is_key(urn):
            if assertions_on(dataset, self._read):
                reason = "its checks on a temporary table or a query are left out"
                self._read.notices.skip(self._read.subject, reason)
            return urn
        self.found.append((urn, dataset))
        self.first_urns.setdefault(urn, named.first)
        if not listed.declared:
            self._check_server(urn, listed.name)
        note = self._into.tables.setdefault(urn, TableNote())
        if listed.columns:
            note.columns = distinct_columns(
                [Column(self._folded(urn, e.name), e.type, e.description) for e in listed.columns]
            )
            note.columns_at = at
        if dataset.facets:
            fields = described(dataset.facets, self._read)
            fields["column tags"] = column_tags(
                dataset.facets, self._read, partial(self._folded, urn)
            )
            add_details(note.details, ranked(fields, at))
        return urn

    def _named(self, name: Name, *, is_temporary: bool = False) -> Urns | None:
        if (name.source.namespace, name.text) in self._scratch:
            return None
        if query := transient.query_in(name):
            key = self._add_query(name, query)
            return Urns(key, key)
        if self._names.is_unrendered(name):
            if not self._into.listened:
                reason = "its name is a template; lineferry's Airflow listener reports it rendered"
                self._read.notices.skip(name.text, reason)
            return None
        if self._script and name.source.namespace == self._script.source.namespace:
            name = self._script.respelt(name)
        if is_temporary or transient.is_transient(name):
            self._read.notices.skip(bare_uri(name.text), _PASSED_THROUGH)
            return Urns(transient.key_of(name), transient.key_of(name))
        return self._names.both_urns(name)

    def _urn(self, name: Name) -> str | None:
        named = self._named(name)
        return named.now if named else None

    def _add_query(self, name: Name, query: str) -> str:
        """Read the tables of a query that stands for a name. No notice may quote the query."""
        key, edges = transient.key_of(name), self._into.edges
        try:
            lineage = sql.query_lineage(query, platform=name.source.platform)
        except sql.SqlError as error:
            reason = f"a query stands for a dataset's name, and cannot be traced: {error}"
            self._read.notices.skip(self._read.subject, reason)
            return key
        if not lineage.tables:
            reason = "a query stands for a dataset's name, and reads no table"
            self._read.notices.skip(self._read.subject, reason)
        tables = {
            parts: self._urn(Name.of(name.source, stored_name(parts, name.source.platform)))
            for parts in lineage.tables
        }
        edges.inputs.update(filter(None, tables.values()))
        edges.columns.update(
            self._edge(source, origin.column, key, column.name)
            for column in lineage.columns
            for origin in column.origins
            if (source := tables.get(origin.table))
        )
        return key

    def _add_change(self, target: str, listed: _Listed) -> bool:
        """Add an output as its `lifecycleStateChange` says, and return whether it was written."""
        edges = self._into.edges
        change = self._read(listed.dataset.facets, "lifecycleStateChange", facets.Lifecycle)
        kind = (change.lifecycle_state_change or "").upper() if change else ""
        if kind == "DROP":
            edges.dropped[target] = self._into.at
            return False
        edges.outputs.add(target)
        before = change.previous_identifier if change and kind == "RENAME" else None
        if before and before.name:
            name = self._names.name(before.namespace or listed.dataset.namespace, before.name)
            key = (before.namespace or listed.dataset.namespace, before.name)
            previous = self._urns.get(key) or self._urn(previous_name(name, listed.in_catalog))
            if previous and previous != target:
                edges.renames.add((previous, target))
                edges.columns.update(
                    self._edge(previous, each.name, target, each.name) for each in listed.columns
                )
        return True

    def _conclude(self) -> None:
        into, edges = self._into, self._into.edges
        # A script may drop a table and make it again.
        edges.dropped = {urn: at for urn, at in edges.dropped.items() if urn not in edges.outputs}
        for urn in edges.dropped.keys() - edges.inputs:
            into.tables.pop(urn, None)
        edges.written_at = dict.fromkeys(edges.outputs, into.at)
        into.written = {urn for urn in edges.outputs if not transient.is_key(urn)}
        for urn in edges.inputs | edges.outputs:
            if not transient.is_key(urn):
                into.tables.setdefault(urn, TableNote())

    def _check_server(self, urn: str, name: Name) -> None:
        """Warn if tables on two servers get one URN, as connectors leave the server out."""
        server = name.source.namespace.partition("://")[2].partition(":")[0].lower()
        is_table = server and not name.source.is_storage and not name.source.within.instance
        if is_table and self._servers.setdefault(urn, server) != server:
            self._warn_of_one_name(name.text, "and are shown as one")

    def _warn_of_one_name(self, name: str, outcome: str) -> None:
        self._read.notices.warn(
            name,
            f"tables in two places have this name, {outcome}; to keep them apart, set an "
            f"`instance` for each namespace under `connections` in {settings_path()}",
        )

    def _read_script(
        self, event: Event, facet: facets.Sql, inputs: list[_Listed], outputs: list[_Listed]
    ) -> None:
        if not (facet.query or "").strip():
            return
        tables = [e for e in inputs + outputs if not (e.declared or e.name.source.is_storage)]
        source = self._database(event, facet, [each.name.source for each in tables])
        if source is None:
            if not inputs and not outputs and event.event_type == "COMPLETE":
                reason = "its SQL was not read, since the event names no database and no dialect"
                self._read.notices.warn(self._read.subject, reason)
            return
        tables = [each for each in tables if each.name.source.namespace == source.namespace]
        schemas = {
            each.name.parts: [column.name for column in each.columns if "." not in column.name]
            for each in sorted(tables, key=lambda each: len(each.columns))
        }
        self._script = script = JobScript.read(facet.query or "", source, schemas)
        for problem in script.lineage.problems:
            self._read.notices.warn(self._read.subject, f"its SQL was not all traced: {problem}")
        both = {each.name.text for each in inputs} & {each.name.text for each in outputs}
        self._scratch = {
            (source.namespace, each.name.text)
            for each in tables
            if script.is_scratch(each.name, read_and_written=each.name.text in both)
        }

    def _database(
        self, event: Event, facet: facets.Sql, listed: list[Namespace]
    ) -> Namespace | None:
        """Where the SQL ran."""
        run_facets = event.run.facets if event.run else None
        external = self._read(run_facets, "externalQuery", facets.ExternalQuery)
        hints = [
            self._names.source(hint)
            for hint in (external.source if external else None, facet.dialect)
            if hint and hint.lower() not in _NO_DIALECT
        ]
        agreeing = [each for hint in hints for each in listed if each.platform == hint.platform]
        return next(iter(agreeing + listed + hints), None)

    def _add_script(self, script: JobScript) -> dict[str, set[str]]:
        """Add the script's edges, and return the tables from which it makes each target."""

        def urn_of(name: sql.Name | str) -> str | None:
            full = self._names.at_uri(name) if isinstance(name, str) else script.name_of(name)
            if self._names.is_unrendered(full):
                return None
            return transient.key_of(full) if transient.is_transient(full) else self._names.urn(full)

        edges, sources_of = self._into.edges, {}
        edges.inputs.update(filter(None, map(urn_of, script.lineage.reads)))
        for flow in script.lineage.flows:
            if not (target := urn_of(flow.target)):
                continue
            edges.outputs.add(target)
            sources = set(filter(None, map(urn_of, flow.sources)))
            edges.inputs |= sources
            if not script.lineage.problems:
                sources_of[target] = sources
            edges.columns.update(
                self._edge(source, origin.column, target, column.name)
                for column in flow.columns
                for origin in column.origins
                if (source := urn_of(origin.table))
            )
        return sources_of

    def _column_edges(self, target: str, dataset: EventDataset) -> Iterator[ColumnEdge]:
        lineage = self._read(dataset.facets, "columnLineage", facets.ColumnLineage)
        for column, made in ((lineage.fields if lineage else None) or {}).items():
            for origin in made.input_fields or ():
                ways = origin.transformations
                if ways and all(way.subtype in _CHOOSES_ROWS for way in ways):
                    continue
                if (key := (origin.namespace, origin.name)) not in self._urns:
                    self._urns[key] = self._unlisted(self._names.name(*key))
                is_named = column.strip() and origin.field.strip() not in ("", "*")
                if (source := self._urns[key]) and is_named and not TEMPLATE.search(column):
                    yield self._edge(source, origin.field, target, column)

    def _unlisted(self, name: Name) -> str | None:
        if self._script and self._script.is_scratch(name, read_and_written=False):
            return None
        return self._urn(name)

    def _edge(self, source: str, read: str, target: str, written: str) -> ColumnEdge:
        for table, column in ((source, read), (target, written)):
            if known := self._in_schema(table, column):
                self._into.edges.spelt.add((table, known))
        return source, self.spelling(source, read), target, self.spelling(target, written)

    def _in_schema(self, table: str, column: str) -> str | None:
        note, wanted = self._into.tables.get(table), column.lower()
        alike = [each.name for each in note.columns if each.name.lower() == wanted] if note else []
        return column if column in alike else next(iter(alike), None)

    def _folded(self, table: str, column: str) -> str:
        """The column's name, in lower case where DataHub's Snowflake connector lowers it."""
        is_snowflake = table.startswith(_SNOWFLAKE)
        return column.lower() if is_snowflake and self._namer.lowers("snowflake") else column


def _without_jdbc_database(name: Name) -> Name:
    """The name without the database that Spark puts before it, as in `shop.orders`."""
    rule = rule_of(name.source.platform)
    has_schemas = name.source.platform in _WITH_JDBC_SCHEMAS
    if has_schemas and name.parts[:-1] == (name.source.within.database,):
        return Name(name.source, name.text.partition(".")[2], name if rule.revised else None)
    return name


def _flattened(fields: list[facets.SchemaField] | None, prefix: str) -> Iterator[Column]:
    for field in fields or ():
        if field.name.strip():
            yield Column(prefix + field.name, field.type or "", field.description or "")
            yield from _flattened(field.fields, f"{prefix}{field.name}.")
