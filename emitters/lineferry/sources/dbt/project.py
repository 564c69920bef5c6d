"""One dbt project as a graph: its nodes, their URNs, and which of them the recipe wants."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any

from lineferry.naming import platform_of_tool, urns
from lineferry.sources import Context
from lineferry.sources.dbt.artifacts import CatalogFile, Manifest, ManifestNode, TableSchema
from lineferry.sources.dbt.known import KnownNodes, updated_known
from lineferry.sources.dbt.names import DbtNames
from lineferry.sources.dbt.options import DbtOptions

# The kinds of node that become datasets, each with its switch under `entities_enabled`.
_SWITCHES = {
    "model": "models",
    "seed": "seeds",
    "snapshot": "snapshots",
    "source": "sources",
    "semantic_model": "semantic_models",
}


@dataclass(eq=False, slots=True)
class DbtDataset:
    node: ManifestNode
    urn: str
    table: str | None
    catalog: TableSchema | None
    """From the latest catalog that had it, which need not be this run's."""
    filtered: bool
    wanted: bool
    """Neither filtered out nor of a kind that is turned off."""
    is_borrowed: bool
    """Another project builds it, and describes it."""
    has_changed_since_catalog: bool = False
    parents: list["DbtDataset"] = field(default_factory=list)

    @property
    def id(self) -> str:
        return self.node.unique_id

    @property
    def is_source(self) -> bool:
        return self.node.kind == "source"


class Project:
    def __init__(
        self,
        manifest: Manifest,
        at: int,
        catalog: CatalogFile | None,
        loaded_at: Mapping[str, int],
        options: DbtOptions,
        context: Context,
        known: KnownNodes | None = None,
    ) -> None:
        """`at` is the manifest's time. The catalog and the load times are this run's own."""
        self.manifest = manifest
        self.at = at
        self.catalog = catalog
        self.options = options
        self.context = context
        self.notices = context.notices
        self.nodes = manifest.all_nodes()
        self.relays = (manifest.metrics or {}) | (manifest.functions or {})
        self.name = project_name(manifest)
        self.adapter = manifest.metadata.adapter_type or options.target_platform or ""
        platform = options.target_platform or platform_of_tool(self.adapter)
        instance = self.name if options.many_projects else options.platform_instance
        self.names = DbtNames(options, context, self.name, platform, instance)
        self.urn = self.names.on_dbt(self.name)
        self.in_catalog = catalog.tables if catalog else {}
        self.known_key = f"{self.urn} {options.target_platform_instance}"
        self.known = known or updated_known(
            self.known_key, self.nodes, at, catalog, loaded_at, context
        )
        self.by_id = self._datasets()
        for dataset in self.by_id.values():
            dataset.parents = [
                each for each in self.parents_of(dataset.node) if each is not dataset
            ]
        self.datasets = self._in_order()
        self._note_what_has_no_place()

    @property
    def is_complete(self) -> bool:
        """Whether its catalog and compiled SQL leave nothing for an older run to add."""
        if self.catalog is None or (self.catalog.metadata.generated_at or self.at) < self.at:
            return False
        return all(node.compiled for node in self.nodes.values() if node.sql) and all(
            each.id in self.in_catalog for each in self.datasets if each.table
        )

    def of_kind(self, *kinds: str) -> Iterator[ManifestNode]:
        return (node for node in self.nodes.values() if node.kind in kinds and self.allows(node))

    def allows(self, node: ManifestNode) -> bool:
        """Whether the recipe's patterns let the node through."""
        by_name, by_table = self.options.node_name_pattern, self.options.materialized_node_pattern
        allowed = (by_name is None or by_name.allows(node.unique_id)) and (
            by_table is None
            or by_table.allows(
                self.names.database(node), node.schema, self.names.dbt_name(node).split(".")[-1]
            )
        )
        if not allowed:
            self.notices.skip(node.unique_id, "filtered out by the recipe's patterns")
        return allowed

    def parents_of(self, node: ManifestNode) -> list[DbtDataset]:
        """What the node declares with ref() and source(), or through a metric or a function."""
        parents: dict[DbtDataset, None] = {}
        pending, seen = list((node.depends_on and node.depends_on.nodes) or ()), set()
        for parent in pending:
            if parent in self.by_id:
                parents[self.by_id[parent]] = None
            elif parent in self.relays and parent not in seen:
                seen.add(parent)
                pending += getattr(self.relays[parent].depends_on, "nodes", None) or ()
            elif parent.partition(".")[0] in _SWITCHES:
                reason = "it is not in the manifest, so the edges from it are left out"
                self.notices.skip(parent, reason)
        return list(parents)

    def as_upstream(self, dataset: DbtDataset) -> str:
        """The URN from which edges to the dataset's readers start, as in DataHub's source."""
        through_source = dataset.is_source and not self.options.skip_sources_in_lineage
        return dataset.urn if through_source else dataset.table or dataset.urn

    def link(self, node: ManifestNode) -> str | None:
        if template := self.options.external_url_template:
            return template.replace("{unique_id}", node.unique_id)
        git, path = self.options.git_info, node.original_file_path
        return git.link(path) if git and path else None

    def _datasets(self) -> dict[str, DbtDataset]:
        datasets: dict[str, DbtDataset] = {}
        by_urn: dict[str, DbtDataset] = {}
        # Sources come last, so that each can meet the model that builds its table.
        for node in sorted(self.nodes.values(), key=lambda node: node.kind == "source"):
            if node.kind not in _SWITCHES:
                continue
            dataset = self._dataset(node)
            twin = by_urn.setdefault(dataset.urn, dataset)
            if twin is not dataset and dataset.is_source:
                dataset = self._settle_twins(dataset, twin)
            datasets[node.unique_id] = dataset
        return datasets

    def _dataset(self, node: ManifestNode) -> DbtDataset:
        physical = node.kind != "semantic_model" and node.config.materialized != "ephemeral"
        filtered = not self.allows(node)
        is_missing = physical and node.unique_id not in self.in_catalog
        if is_missing and self.options.only_include_if_in_catalog:
            self.notices.skip(node.unique_id, "not in the catalog (`only_include_if_in_catalog`)")
            filtered = True
        return DbtDataset(
            node,
            self.names.on_dbt(self.names.dbt_name(node)),
            self.names.table_of(node) if physical else None,
            self.known.table_of(node) if physical else None,
            filtered,
            wanted=not filtered and getattr(self.options.entities_enabled, _SWITCHES[node.kind]),
            # In a mesh, another project's public model appears as a stub without a file.
            is_borrowed=node.original_file_path == "" and not node.sql,
            has_changed_since_catalog=self.known.has_changed_since_catalog(node),
        )

    def _settle_twins(self, source: DbtDataset, twin: DbtDataset) -> DbtDataset:
        if source.table != twin.table:
            # They share only a dbt name. One URN for both would merge two tables.
            source.urn = self.names.on_dbt(self.names.dbt_name(source.node, by_identifier=True))
            if source.urn == twin.urn:
                reason = f"it shares its URN with {twin.id}, so they are shown as one; rename that"
                self.notices.warn(source.id, reason)
        elif twin.node.kind == "model" and self.options.drop_duplicate_sources:
            self.notices.skip(source.id, "a model builds the same table, and stands for it")
            return twin
        return source

    def _in_order(self) -> list[DbtDataset]:
        """Each dataset once, after its parents wherever no cycle prevents that."""
        graph = {dataset: list(dataset.parents) for dataset in self.by_id.values()}
        while True:
            try:
                return list(TopologicalSorter(graph).static_order())
            except CycleError as error:
                cycle = error.args[1]
                path = " -> ".join(dataset.id for dataset in cycle)
                self.notices.warn(path, "these depend on each other in a cycle")
                graph[cycle[1]].remove(cycle[0])

    def _note_what_has_no_place(self) -> None:
        for node in self.nodes.values():
            if node.kind not in (*_SWITCHES, "test", "unit_test", "exposure", "operation"):
                self.notices.skip(node.unique_id, "it builds no table")
        for metric in self.manifest.metrics or ():
            self.notices.skip(metric, "metrics are not sent; their semantic models are")
        for function in self.manifest.functions or ():
            self.notices.skip(function, "functions are not sent; what they read is")
        catalogs = defaultdict(set)
        for dataset in self.datasets:
            if dataset.table and len(parts := self.names.stored_parts(dataset.node)) > 2:
                catalogs[dataset.table].add(parts[0].lower())
        for table, names in catalogs.items():
            if len(names) > 1:
                self.notices.warn(
                    urns.readable_name(table),
                    "tables in different catalogs share this name; keep them apart with "
                    f"`platforms.{self.names.platform}.catalogs` in the settings",
                )


def meta_of(described: Any) -> dict[str, Any]:
    """A node's or a column's `meta`, which newer versions of dbt keep under `config`."""
    configured = described.config.meta if described.config else None
    return (configured or {}) | (described.meta or {})


def tags_of(described: Any) -> Sequence[str]:
    configured = described.config.tags if described.config else None
    return described.tags or ([configured] if isinstance(configured, str) else configured) or ()


def project_name(manifest: Manifest) -> str:
    """Manifests before v10 do not name their project, so its main package stands for it."""
    if manifest.metadata.project_name:
        return manifest.metadata.project_name
    nodes = manifest.all_nodes().values()
    packages = Counter(node.package_name for node in nodes if node.package_name)
    return packages.most_common(1)[0][0] if packages else "dbt"
