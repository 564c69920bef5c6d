"""Describes dbt's datasets and exposures."""

import re
from collections.abc import Iterator, Sequence

import msgspec

from lineferry.model import (
    Column,
    Dashboard,
    Description,
    Fact,
    Model,
    Profile,
    Query,
    Statement,
    Table,
)
from lineferry.naming import urns
from lineferry.sources.dbt.artifacts import ManifestNode
from lineferry.sources.dbt.columns import columns_of
from lineferry.sources.dbt.labels import Labeller
from lineferry.sources.dbt.lineage import EdgeCollector, LineageFinder
from lineferry.sources.dbt.project import DbtDataset, Project, meta_of
from lineferry.sources.dbt.side_tables import failures_table
from lineferry.sources.dbt.unchanged import UnchangedNodes

_STORED = ("table", "incremental", "snapshot")
# Each adapter has its own names for a table's statistics.
_ROW_COUNTS = ("num_rows", "row_count", "rows")
_BYTE_COUNTS = ("num_bytes", "bytes")


class _SavedQuery(msgspec.Struct):
    name: str
    sql: str
    description: str | None = None
    tags: list[str] | None = None
    terms: list[str] | None = None


class Describer:
    def __init__(
        self, project: Project, finder: LineageFinder, unchanged: UnchangedNodes | None = None
    ) -> None:
        self._project = project
        self._unchanged = unchanged
        self._options = project.options
        self._finder = finder
        self._labeller = Labeller(project.options, project.notices)
        self._versions = _artifact_versions(project)
        self.inputs: dict[str, tuple[str, ...]] = {}
        """The upstreams of each dataset that has been described, by URN."""

    def datasets(self) -> Iterator[Fact]:
        # A seed and the source that reads it back have one URN, and so one statement.
        by_urn: dict[str, list[DbtDataset]] = {}
        for dataset in self._project.datasets:
            if dataset.wanted:
                by_urn.setdefault(dataset.urn, []).append(dataset)
        self._note_others_models(by_urn)
        for done, twins in enumerate(by_urn.values()):
            self._project.context.progress("Tracing and recording models", done, len(by_urn))
            twins.sort(key=lambda each: (each.table is None, each.is_source))
            yield from self._describe(twins)
        if self._options.entities_enabled.test_definitions:
            yield from self._stored_failures()

    def hooks(self, origin: str) -> Iterator[Statement]:
        """One statement for all of a project's own hooks, so that a deleted one is missed."""
        if self._options.entities_enabled.models:
            lineage = self._finder.of_operations(self._project.of_kind("operation"))
            yield Statement(f"hooks of {self._project.name} in {origin}", tuple(lineage))

    def exposures(self) -> Iterator[Statement]:
        project = self._project
        for node in project.nodes.values():
            if node.kind != "exposure" or not self._options.entities_enabled.exposures:
                continue
            urn = urns.dashboard("dbt", node.unique_id, project.names.instance)
            kind = node.type or "dashboard"
            dashboard = Dashboard(
                urn,
                node.name,
                kind="ML Model" if kind == "ml" else kind.title(),
                description=node.description or "",
                url=node.url,
                properties=_properties(node, exposure_type=kind, maturity=node.maturity),
                labels=self._labeller.for_node(node),
                inputs=tuple(parent.urn for parent in project.parents_of(node)),
            )
            yield Statement(urn, (dashboard,))

    def _stored_failures(self) -> Iterator[Statement]:
        """The table in which a test keeps its failing rows is made from what the test reads."""
        project = self._project
        for test in project.nodes.values():
            if (table := failures_table(test, project)) and project.allows(test):
                edges = EdgeCollector()
                tested = [parent.table or parent.urn for parent in project.parents_of(test)]
                for upstream in (*tested, *self._finder.read_by(test)):
                    edges.add(upstream, table)
                subject = f"failures of {project.names.on_dbt(test.unique_id)}"
                yield Statement(subject, (Table(table), *edges.facts()))

    def _note_others_models(self, by_urn: dict[str, list[DbtDataset]]) -> None:
        """A source has the URN of another project's model when neither project has an instance."""
        project = self._project
        for urn, twins in by_urn.items():
            facts = project.context.recorded.facts_of(urn) if twins[0].is_source else ()
            model = next((each for each in facts if isinstance(each, Model)), None)
            if model and model.kind != "Source" and model.id.split(".")[1] != project.name:
                project.notices.skip(
                    twins[0].id,
                    "another project's model has its URN and stands for it; "
                    "a `platform_instance` for each project would keep both",
                )

    def _describe(self, twins: Sequence[DbtDataset]) -> Iterator[Fact]:
        main, enabled = twins[0], self._options.entities_enabled
        unchanged = self._unchanged if len(twins) == 1 and not main.is_borrowed else None
        if unchanged and (note := unchanged.keep_dataset(main)):
            self.inputs[main.urn], columns = note.inputs, note.columns
        else:
            said = self._project.notices.count
            statement, columns = self._statement(twins)
            is_quiet = self._project.notices.count == said
            if unchanged and is_quiet and main not in self._finder.tracer.unparsed:
                unchanged.note_dataset(main, statement, self.inputs[main.urn], columns)
            yield statement
        if enabled.catalog_stats:
            yield from self._profile(main, columns)
        if enabled.queries:
            yield from self._queries(main)

    def _statement(self, twins: Sequence[DbtDataset]) -> tuple[Statement, int]:
        """With the number of its columns."""
        main, edges = twins[0], EdgeCollector()
        schemas = [self._columns(each) for each in twins]
        for dataset, columns in zip(twins, schemas, strict=True):
            if not (dataset.is_source and dataset.is_borrowed):
                self._finder.add_edges(dataset, [column.name for column in columns], edges)
            self._finder.tracer.release(dataset)
        columns = max(schemas, key=len)
        self.inputs[main.urn] = edges.into(main.urn)
        facts: list[Description] = [
            self._model(twins, columns),
            *edges.facts(owned=None if main.is_borrowed else main.urn),
        ]
        options = self._options
        if (
            main.table
            and options.target_platform_instance
            and options.emit_target_platform_display_name
        ):
            facts.append(Table(main.table, title=self._project.names.stored_parts(main.node)[-1]))
        subject = f"{self._project.name} borrows {main.urn}" if main.is_borrowed else main.urn
        # The project that builds a table knows it better than one that declares it as a source.
        return Statement(subject, tuple(facts), rank=0 if main.is_source else 1), len(columns)

    def _columns(self, dataset: DbtDataset) -> tuple[Column, ...]:
        project = self._project
        if project.catalog and dataset.table and not (dataset.catalog or dataset.is_borrowed):
            reason = "not in the catalog, so its columns come from the manifest alone"
            project.notices.warn(dataset.id, reason)
        return columns_of(dataset, self._finder.tracer.query(dataset), project, self._labeller)

    def _model(self, twins: Sequence[DbtDataset], columns: tuple[Column, ...]) -> Model:
        main, options = twins[0], self._options
        node, materialized = main.node, main.node.config.materialized
        labels = self._labeller.for_node(node)
        for twin in twins[1:]:
            labels |= self._labeller.for_node(twin.node)
        about = main.catalog
        descriptions = [each.node.description for each in twins] + [about and about.comment]
        is_semantic_view = materialized == "semantic_view"
        pair_them = not options.dbt_is_primary_sibling or is_semantic_view
        return Model(
            main.urn,
            id=main.id,
            name=node.alias or (options.use_identifiers and node.identifier) or node.name,
            kind="Semantic View" if is_semantic_view else node.kind.replace("_", " ").title(),
            table=main.table,
            description=next((text for text in descriptions if isinstance(text, str) and text), ""),
            url=self._project.link(node),
            properties=_properties(
                node,
                node_type=node.kind,
                materialization=materialized,
                catalog_type=about.kind if about else None,
                language=node.language,
                **self._versions,
            ),
            columns=columns,
            labels=labels,
            sql=node.sql,
            compiled_sql=self._project.known.compiled(node)
            if options.include_compiled_code
            else None,
            materialized=materialized in _STORED,
            loaded_at=self._project.known.last_loaded(twins[-1].node),
            primary_sibling=options.dbt_is_primary_sibling if pair_them else None,
            borrowed=main.is_borrowed,
            untraced=self._finder.untraced.get(main, ()),
        )

    def _profile(self, dataset: DbtDataset, columns: int) -> Iterator[Profile]:
        catalog = self._project.catalog
        table = self._project.in_catalog.get(dataset.id)
        if not (catalog and catalog.metadata.generated_at and table):
            return
        stats = {
            name: int(statistic.value)
            for name, statistic in (table.stats or {}).items()
            if statistic.include and type(statistic.value) in (int, float)
        }
        rows = next((stats[name] for name in _ROW_COUNTS if name in stats), None)
        size = next((stats[name] for name in _BYTE_COUNTS if name in stats), None)
        if rows is not None or size is not None:
            yield Profile(
                dataset.urn, int(catalog.metadata.generated_at), rows, columns or None, size
            )

    def _queries(self, dataset: DbtDataset) -> Iterator[Statement]:
        if (listed := meta_of(dataset.node).get("queries")) is None:
            return
        skip, limit = self._project.notices.skip, self._options.max_queries_per_model
        if dataset.table is None or not isinstance(listed, list):
            skip(dataset.id, "`meta.queries` must be a list, on a model that has a table")
            return
        if 0 < limit < len(listed):
            skip(dataset.id, f"the queries past `max_queries_per_model` ({limit})")
        prefix = f"{self._project.name}_" if self._options.many_projects else ""
        for number, entry in enumerate(listed[: limit if limit > 0 else None]):
            try:
                saved = msgspec.convert(entry, _SavedQuery)
            except msgspec.ValidationError as error:
                skip(f"{dataset.id}, meta.queries[{number}]", str(error))
                continue
            name = re.sub(r"[^a-zA-Z0-9_.-]+", "_", f"{prefix}{dataset.id}_{saved.name.strip()}")
            lists = {"tags": saved.tags, "terms": saved.terms}
            query = Query(
                urns.simple("query", name),
                dataset.table,
                saved.name.strip(),
                saved.sql.strip(),
                saved.description or "",
                {key: ", ".join(values) for key, values in lists.items() if values},
            )
            yield Statement(query.urn, (query,))


def _properties(node: ManifestNode, **more: str | None) -> dict[str, str]:
    own = {
        "dbt_unique_id": node.unique_id,
        "dbt_package_name": node.package_name,
        "dbt_file_path": node.original_file_path,
    }
    merged = meta_of(node) | own | more
    return {key: str(value) for key, value in merged.items() if value is not None}


def _artifact_versions(project: Project) -> dict[str, str | None]:
    versions = {"manifest_adapter": project.manifest.metadata.adapter_type}
    versions["manifest_schema"] = project.manifest.metadata.dbt_schema_version
    versions["manifest_version"] = project.manifest.metadata.dbt_version
    if project.known.catalog:
        _, schema, version = project.known.catalog
        versions |= {"catalog_schema": schema, "catalog_version": version or None}
    return versions
