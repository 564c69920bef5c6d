"""Adds the edges in an event's SQL: the job's script, and any query that stands for a name."""

from collections.abc import Callable

from lineferry import sql
from lineferry.naming.platforms import stored_name
from lineferry.sources.openlineage import facets, transient
from lineferry.sources.openlineage.columns import ColumnNames
from lineferry.sources.openlineage.datasets import DatasetNamer, Name, Namespace
from lineferry.sources.openlineage.events import Event
from lineferry.sources.openlineage.facets import FacetReader
from lineferry.sources.openlineage.listing import ListedDataset
from lineferry.sources.openlineage.records import EventFacts
from lineferry.sources.openlineage.scripts import JobScript

_NO_DIALECT = ("", "ansi", "generic", "default")


class SqlReader:
    """Traces the SQL of one event, and adds to its edges."""

    def __init__(
        self, into: EventFacts, names: DatasetNamer, columns: ColumnNames, read: FacetReader
    ) -> None:
        self._edges = into.edges
        self._names = names
        self._columns = columns
        self._read = read

    def read_script(
        self,
        event: Event,
        facet: facets.Sql,
        inputs: list[ListedDataset],
        outputs: list[ListedDataset],
    ) -> JobScript | None:
        """The job's SQL, traced. None if there is none, or its database is not known."""
        if not (facet.query or "").strip():
            return None
        tables = _tables_among(inputs + outputs)
        source = self._database(event, facet, [each.name.source for each in tables])
        if source is None:
            if not inputs and not outputs and event.event_type == "COMPLETE":
                reason = "its SQL was not read, since the event names no database and no dialect"
                self._read.notices.warn(self._read.subject, reason)
            return None
        schemas = {
            each.name.parts: [column.name for column in each.columns if "." not in column.name]
            for each in sorted(tables, key=lambda each: len(each.columns))
            if each.name.source.namespace == source.namespace
        }
        script = JobScript.read(facet.query or "", source, schemas)
        for problem in script.lineage.problems:
            self._read.notices.warn(self._read.subject, f"its SQL was not all traced: {problem}")
        return script

    def add_script(self, script: JobScript) -> dict[str, set[str]]:
        """Add the script's edges, and return the tables from which it makes each target."""

        def urn_of(name: sql.Name | str) -> str | None:
            full = self._names.at_uri(name) if isinstance(name, str) else script.name_of(name)
            if self._names.is_unrendered(full):
                return None
            return transient.key_of(full) if transient.is_transient(full) else self._names.urn(full)

        edges, sources_of = self._edges, {}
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
                self._columns.edge(source, origin.column, target, column.name)
                for column in flow.columns
                for origin in column.origins
                if (source := urn_of(origin.table))
            )
        return sources_of

    def add_query(self, name: Name, query: str, urn_of: Callable[[Name], str | None]) -> str:
        """Add the tables of a query that stands for a name, and return its transient key.

        No notice may quote the query.
        """
        key = transient.key_of(name)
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
            parts: urn_of(Name.of(name.source, stored_name(parts, name.source.platform)))
            for parts in lineage.tables
        }
        self._edges.inputs.update(filter(None, tables.values()))
        self._edges.columns.update(
            self._columns.edge(source, origin.column, key, column.name)
            for column in lineage.columns
            for origin in column.origins
            if (source := tables.get(origin.table))
        )
        return key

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


def scratch_tables(
    script: JobScript, inputs: list[ListedDataset], outputs: list[ListedDataset]
) -> list[ListedDataset]:
    """The listed tables that do not outlast the script."""
    both = {each.name.text for each in inputs} & {each.name.text for each in outputs}
    return [
        each
        for each in _tables_among(inputs + outputs)
        if each.name.source.namespace == script.source.namespace
        and script.is_scratch(each.name, read_and_written=each.name.text in both)
    ]


def _tables_among(listed: list[ListedDataset]) -> list[ListedDataset]:
    return [each for each in listed if not (each.declared or each.name.source.is_storage)]
