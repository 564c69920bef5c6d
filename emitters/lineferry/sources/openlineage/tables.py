"""The tables of one event: which are read and written, their schemas and their column lineage."""

from collections.abc import Iterator
from typing import NamedTuple

from lineferry import sql
from lineferry.model import Column
from lineferry.naming import Namer, urns
from lineferry.sources.openlineage import facets
from lineferry.sources.openlineage.datasets import TEMPLATE, DatasetNamer, Name, Namespace
from lineferry.sources.openlineage.details import add_details, described, ranked
from lineferry.sources.openlineage.events import Event, EventDataset
from lineferry.sources.openlineage.explicit import inputs_and_outputs
from lineferry.sources.openlineage.facets import FacetReader
from lineferry.sources.openlineage.identities import Producer
from lineferry.sources.openlineage.records import ColumnEdge, EventFacts, TableNote
from lineferry.sources.openlineage.scripts import JobScript

# These engines report what their own plan touched, and their SQL names views that do not last.
_PLANNERS = ("spark", "flink", "dbt", "trino", "hive")
_NO_DIALECT = ("", "ansi", "generic", "default")
_CHOOSES_ROWS = ("JOIN", "FILTER", "GROUP_BY", "SORT")


class _Listed(NamedTuple):
    dataset: EventDataset
    name: Name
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
        self.found: list[tuple[str, EventDataset]] = []

    def read_dataset(self, dataset: EventDataset) -> None:
        self._note(self._listed(dataset, None))
        if "lineage" in (dataset.facets or {}):
            self._read.notices.skip(dataset.name, "its `lineage` facet is read only on a job")

    def read_job(self, event: Event, origin: Producer) -> None:
        inputs, outputs = (
            [self._listed(dataset, origin.tool) for dataset in side]
            for side in inputs_and_outputs(event, self._read)
        )
        if origin.tool not in _PLANNERS:
            self._read_script(event, inputs, outputs)
        edges = self._into.edges
        for each in inputs:
            # As an input, a table that a task writes and then checks would make a false cycle.
            if (urn := self._note(each)) and not (each.declared and each.declared.checked):
                edges.inputs.add(urn)
        targets = [(urn, each.dataset) for each in outputs if (urn := self._note(each))]
        edges.outputs.update(urn for urn, _ in targets)
        sources_of = self._add_script(self._script) if self._script else {}
        traced = {(target, column.lower()) for _, _, target, column in edges.columns}
        dropped = set()
        for target, dataset in targets:
            for edge in self._column_edges(target, dataset):
                # Airflow's parser gives every output of a script the columns of all statements.
                is_plausible = target not in sources_of or edge[0] in sources_of[target]
                if is_plausible and (target, edge[3].lower()) not in traced:
                    edges.inputs.add(edge[0])
                    edges.columns.add(edge)
            change = self._read(dataset.facets, "lifecycleStateChange", facets.Lifecycle)
            if change and change.lifecycle_state_change == "DROP":
                dropped.add(target)
        self._into.written = edges.outputs - dropped
        for urn in edges.inputs | edges.outputs:
            self._into.tables.setdefault(urn, TableNote())

    def spelling(self, table: str, column: str) -> str:
        return self._in_schema(table, column) or self._folded(table, column)

    def _listed(self, dataset: EventDataset, tool: str | None) -> _Listed:
        links = self._read(dataset.facets, "symlinks", facets.Symlinks)
        schema = self._read(dataset.facets, "schema", facets.SchemaFacet)
        name = self._names.name(
            dataset.namespace, dataset.name, links.identifiers if links else None
        )
        return _Listed(
            dataset,
            _without_jdbc_database(name) if tool == "spark" else name,
            self._read(dataset.facets, "lineferry", facets.OurDataset),
            tuple(_flattened(schema.fields, "")) if schema else (),
        )

    def _note(self, listed: _Listed) -> str | None:
        dataset, at = listed.dataset, self._into.at
        urn = self._names.declared(listed.declared) if listed.declared else self._urn(listed.name)
        self._urns[dataset.namespace, dataset.name] = urn
        if urn is None:
            return None
        self.found.append((urn, dataset))
        note = self._into.tables.setdefault(urn, TableNote())
        if listed.columns:
            columns = (
                Column(self._folded(urn, each.name), each.type, each.description)
                for each in listed.columns
            )
            note.columns = tuple({column.name: column for column in columns}.values())
            note.columns_at = at
        if dataset.facets:
            fields = described(dataset.facets, self._read)
            add_details(note.details, ranked({key: fields[key] for key in ("owners", "tags")}, at))
        return urn

    def _urn(self, name: Name) -> str | None:
        if (name.source.namespace, name.text) in self._scratch:
            return None
        if self._names.is_unrendered(name):
            if not self._into.listened:
                reason = "its name is a template; lineferry's Airflow listener reports it rendered"
                self._read.notices.skip(name.text, reason)
            return None
        if self._script and name.source.namespace == self._script.source.namespace:
            name = self._script.respelt(name)
        return self._names.urn(name)

    def _read_script(self, event: Event, inputs: list[_Listed], outputs: list[_Listed]) -> None:
        facet = self._read(event.job.facets if event.job else None, "sql", facets.Sql)
        if not facet or not (facet.query or "").strip():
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
            return None if self._names.is_unrendered(full) else self._names.urn(full)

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
        """DataHub's Snowflake connector lowers the names of columns with those of tables."""
        is_snowflake = urns.dataset_parts(table).platform == "snowflake"
        return column.lower() if is_snowflake and self._namer.lowers("snowflake") else column


def _without_jdbc_database(name: Name) -> Name:
    """Spark puts the database before whatever it was given, so `orders` comes as `shop.orders`."""
    has_schemas = name.source.platform in ("postgres", "redshift")
    if has_schemas and name.parts[:-1] == (name.source.within.database,):
        return Name(name.source, name.text.partition(".")[2])
    return name


def _flattened(fields: list[facets.SchemaField] | None, prefix: str) -> Iterator[Column]:
    for field in fields or ():
        if field.name.strip():
            yield Column(prefix + field.name, field.type or "", field.description or "")
            yield from _flattened(field.fields, f"{prefix}{field.name}.")
