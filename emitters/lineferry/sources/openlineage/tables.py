"""The tables of one event: which are read and written, their schemas and their column lineage."""

from collections.abc import Iterator
from functools import partial

from lineferry.model import Column, distinct_columns
from lineferry.sources.openlineage import facets, transient
from lineferry.sources.openlineage.catalogs import previous_name
from lineferry.sources.openlineage.checks import assertions_on
from lineferry.sources.openlineage.columns import ColumnNames
from lineferry.sources.openlineage.datasets import TEMPLATE, DatasetNamer, Name, Urns
from lineferry.sources.openlineage.details import add_details, column_tags, described, ranked
from lineferry.sources.openlineage.events import Event, EventDataset
from lineferry.sources.openlineage.facets import FacetReader
from lineferry.sources.openlineage.identities import Producer
from lineferry.sources.openlineage.lineage_facet import inputs_and_outputs
from lineferry.sources.openlineage.listing import (
    ListedDataset,
    list_datasets,
    warn_of_one_name,
    without_a_table,
)
from lineferry.sources.openlineage.records import ColumnEdge, EventFacts, TableNote
from lineferry.sources.openlineage.scripts import JobScript
from lineferry.sources.openlineage.secrets import bare_uri
from lineferry.sources.openlineage.sql_edges import SqlReader, scratch_tables

# These engines report what their own plan touched, and their SQL names views that do not last.
_PLANNERS = ("spark", "flink", "dbt", "trino", "hive")
_CHOOSES_ROWS = ("JOIN", "FILTER", "GROUP_BY", "SORT")
_PASSED_THROUGH = "it is no lasting table, so lineage only passes through it"


class TableReader:
    """Fills one observation. Each instance serves one event."""

    def __init__(
        self, into: EventFacts, names: DatasetNamer, columns: ColumnNames, read: FacetReader
    ) -> None:
        self._into = into
        self._names = names
        self._columns = columns
        self._read = read
        self._sql = SqlReader(into, names, columns, read)
        self._script: JobScript | None = None
        self._scratch: set[tuple[str, str]] = set()
        """The namespace and name of each listed dataset that is no table once the job ends."""
        self._urns: dict[tuple[str, str], str | None] = {}
        self._servers: dict[str, str] = {}
        self.found: list[tuple[str, EventDataset]] = []
        self.first_urns: dict[str, str] = {}
        """The URN that the first release gave to each table that was found."""

    def read_dataset(self, dataset: EventDataset) -> None:
        self._note(list_datasets([dataset], None, self._names, self._read)[0])
        if "lineage" in (dataset.facets or {}):
            self._read.notices.skip(dataset.name, "its `lineage` facet is read only on a job")

    def read_job(self, event: Event, origin: Producer) -> None:
        read, written = inputs_and_outputs(event, self._read)
        listed = list_datasets(read + written, origin.tool, self._names, self._read)
        inputs, outputs = listed[: len(read)], listed[len(read) :]
        code = self._read(event.job.facets if event.job else None, "sql", facets.Sql)
        ephemeral = list(without_a_table(inputs, code, self._read))
        # Only the SQL has what an ephemeral model reads.
        if code and (ephemeral or origin.tool not in _PLANNERS):
            self._script = self._sql.read_script(event, code, inputs, outputs)
        scratch = scratch_tables(self._script, inputs, outputs) if self._script else []
        for each in (*scratch, *ephemeral, *without_a_table(outputs, None, self._read)):
            self._scratch.add((each.name.source.namespace, each.name.text))
        edges = self._into.edges
        for each in inputs:
            # As an input, a table that a task writes and then checks would make a false cycle.
            if (urn := self._note(each)) and not (each.declared and each.declared.checked):
                edges.inputs.add(urn)
        targets = [(urn, each) for each in outputs if (urn := self._note(each))]
        sources_of = self._sql.add_script(self._script) if self._script else {}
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

    def _note(self, listed: ListedDataset) -> str | None:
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
                [
                    Column(self._columns.folded(urn, e.name), e.type, e.description)
                    for e in listed.columns
                ]
            )
            note.columns_at = at
        if dataset.facets:
            fields = described(dataset.facets, self._read)
            fields["column tags"] = column_tags(
                dataset.facets, self._read, partial(self._columns.folded, urn)
            )
            add_details(note.details, ranked(fields, at))
        return urn

    def _named(self, name: Name, *, is_temporary: bool = False) -> Urns | None:
        if (name.source.namespace, name.text) in self._scratch:
            return None
        if query := transient.query_in(name):
            key = self._sql.add_query(name, query, self._urn)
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

    def _add_change(self, target: str, listed: ListedDataset) -> bool:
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
                    self._columns.edge(previous, each.name, target, each.name)
                    for each in listed.columns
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
            warn_of_one_name(name.text, "and are shown as one", self._read.notices)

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
                    yield self._columns.edge(source, origin.field, target, column)

    def _unlisted(self, name: Name) -> str | None:
        if self._script and self._script.is_scratch(name, read_and_written=False):
            return None
        return self._urn(name)
