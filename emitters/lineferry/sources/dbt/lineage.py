"""The edges into a dbt node and its table: declared, found in SQL and hooks, and to storage."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from lineferry.model import Lineage, Upstream
from lineferry.sources.dbt import untraced
from lineferry.sources.dbt.artifacts import ManifestNode
from lineferry.sources.dbt.columns import column_names
from lineferry.sources.dbt.jinja import UNKNOWN, Renderer
from lineferry.sources.dbt.lookup import is_storage
from lineferry.sources.dbt.macros import hooks_of
from lineferry.sources.dbt.project import DbtDataset, Project, meta_of
from lineferry.sources.dbt.side_tables import version_pointer
from lineferry.sources.dbt.tracing import Tracer
from lineferry.sql import Name, OutputColumn, QueryLineage, ScriptLineage

_Resolved = Mapping[Name | str, str | None]


class EdgeCollector:
    """Collects edges and their column pairs, each once, and none from a table to itself."""

    def __init__(self) -> None:
        self._into: dict[str, dict[str, dict[tuple[str, str], None]]] = defaultdict(dict)
        self._copies: set[str] = set()
        self._uses: dict[tuple[str, str], tuple[tuple[str, str], ...]] = {}

    def add(self, upstream: str | None, target: str, pairs: Iterable[tuple[str, str]] = ()) -> None:
        if upstream and upstream != target:
            self._into[target].setdefault(upstream, {}).update(dict.fromkeys(pairs))

    def add_uses(self, upstream: str, target: str, uses: Iterable[tuple[str, str]]) -> None:
        """Say which columns of the upstream decide the target's rows, even if none does."""
        earlier = self._uses.get((upstream, target), ())
        self._uses[upstream, target] = tuple(dict.fromkeys([*earlier, *uses]))

    def add_copy(self, upstream: str, target: str, columns: Sequence[str]) -> None:
        self._copies.add(target)
        self.add(upstream, target, zip(columns, columns, strict=True))

    def into(self, target: str) -> tuple[str, ...]:
        return tuple(self._into.get(target, ()))

    def facts(self, *, owned: str | None = None) -> list[Lineage]:
        """The edges into `owned` replace all others there, even when there are none."""
        targets = dict.fromkeys([owned, *self._into] if owned else self._into)
        return [
            Lineage(
                target,
                tuple(
                    Upstream(urn, tuple(pairs), self._uses.get((urn, target)))
                    for urn, pairs in self._into[target].items()
                ),
                copy=target in self._copies,
                overwrite=target == owned,
            )
            for target in targets
        ]


class LineageFinder:
    def __init__(self, project: Project, tracer: Tracer, skipped: Collection[str]) -> None:
        self._project = project
        self._options = project.options
        self.lookup = tracer.lookup
        self.renderer = Renderer(project)
        self.tracer = tracer
        tracer.skipped = skipped
        self._scripts: dict[str, ScriptLineage] = {}
        self.untraced: dict[DbtDataset, tuple[str, ...]] = {}
        """The columns with incomplete lineage, of each dataset whose edges have been added."""
        for dataset in project.datasets:
            if dataset.wanted and dataset.table and (hooks := hooks_of(dataset.node)):
                self._trace_script(dataset.node, hooks, "a hook")
        for node in project.nodes.values():
            singular = node.kind == "test" and node.test_metadata is None
            if (singular or node.kind == "operation") and node.sql:
                self._trace_script(node, [project.known.compiled(node) or node.sql], "its SQL")

    def add_edges(self, dataset: DbtDataset, columns: Sequence[str], edges: EdgeCollector) -> None:
        table = dataset.table
        copied = columns if self._options.include_column_lineage else ()
        if table and dataset.is_source:
            edges.add_copy(
                table, dataset.urn, () if self._options.skip_sources_in_lineage else copied
            )
        else:
            self._add_reads(dataset, columns, edges)
            if table:
                edges.add_copy(dataset.urn, table, copied)
            if table and (pointer := version_pointer(dataset.node, self._project)):
                edges.add_copy(table, pointer, copied)
        if script := self._scripts.get(dataset.id):
            self._add_hooks(dataset, script, edges)
        for location in _locations(dataset.node) if table else ():
            path = self._project.names.location(location)
            if dataset.node.config.materialized == "external":
                edges.add(table, path)
            elif table:
                edges.add(path, table)

    def of_operations(self, nodes: Iterable[ManifestNode]) -> list[Lineage]:
        """What on-run-start and on-run-end hooks move from table to table."""
        edges = EdgeCollector()
        for node in nodes:
            script = self._scripts.get(node.unique_id)
            urns = self._resolve(script, node) if script else {}
            for flow in script.flows if script else ():
                if target := urns[flow.target]:
                    self._add_flow(flow.sources, flow.columns, urns, target, edges)
        return edges.facts()

    def read_by(self, test: ManifestNode) -> dict[str, str]:
        """The tables in a singular test's SQL: each URN, with the name that the SQL uses."""
        script = self._scripts.get(test.unique_id)
        urns = self._resolve(script, test) if script else {}
        return {
            urn: name if isinstance(name, str) else ".".join(name).lower()
            for name, urn in urns.items()
            if urn
        }

    def _add_reads(self, dataset: DbtDataset, columns: Sequence[str], edges: EdgeCollector) -> None:
        project, traced = self._project, self.tracer.query(dataset)
        # An incremental model reads its own table, directly or through a source.
        usual = {
            parent: None
            if dataset.table and parent.table == dataset.table
            else project.as_upstream(parent)
            for parent in dataset.parents
        }
        if not (traced and self._options.prefer_sql_parser_lineage):
            for upstream in usual.values():
                edges.add(upstream, dataset.urn)
        if traced is None:
            return
        urns: dict[Name | str, str | None] = {}
        unnamed, reads_a_parent = [], False
        for name in traced.tables:
            known = self.lookup.dataset(name, dataset.parents)
            urn = usual[known] if known in usual else self.lookup.urn(name, dataset.id)
            reads_a_parent |= known in usual
            if urn is None and known is None:
                unnamed.append(name)
            urns[name] = None if urn == dataset.table else urn
        # dbt-duckdb reads an external source straight from its files.
        declared = (
            {
                project.names.location(uri)
                for each in dataset.parents
                for uri in _locations(each.node)
            }
            if traced.locations
            else set()
        )
        for uri in traced.locations:
            path = self.lookup.urn(uri, dataset.id)
            urns[uri] = None if path in declared else path
        self._add_flow(urns, traced.columns, urns, dataset.urn, edges, columns)
        if self._options.include_column_lineage:
            self._add_uses(traced, urns, dataset.urn, edges)
        if dataset.parents and self._options.include_column_lineage:
            # What a function reads is a parent too, though no SQL of the model names it.
            declared_ids = getattr(dataset.node.depends_on, "nodes", None) or ()
            reads_a_parent |= project.by_id.keys().isdisjoint(declared_ids)
            gaps = untraced.untraced_columns(traced, unnamed, reads_a_parent=reads_a_parent)
            if gaps:
                self.untraced[dataset] = tuple(gaps)
                project.notices.warn(untraced.subject(dataset.id, gaps), untraced.REASON)

    def _add_uses(
        self, traced: QueryLineage, urns: _Resolved, target: str, edges: EdgeCollector
    ) -> None:
        spell = self._project.names.column
        for name in traced.tables:
            uses = [(spell(each.column), each.use) for each in traced.uses if each.table == name]
            # A star over unknown columns may pass on any of them, so the use is not known in full.
            if (urn := urns[name]) and (uses or traced.complete):
                edges.add_uses(urn, target, uses)

    def _add_hooks(self, dataset: DbtDataset, script: ScriptLineage, edges: EdgeCollector) -> None:
        urns = self._resolve(script, dataset.node)
        # Towards the model, its own table is no upstream, and a parent keeps its usual URN.
        usual = {parent.table: self._project.as_upstream(parent) for parent in dataset.parents}
        inward = {
            name: None if urn is None or urn == dataset.table else usual.get(urn, urn)
            for name, urn in urns.items()
        }
        moved = {source for flow in script.flows for source in (flow.target, *flow.sources)}
        only_read = [name for name in script.reads if name not in moved]
        self._add_flow(only_read, (), inward, dataset.urn, edges)
        own_columns = column_names(dataset, self.tracer.query(dataset))
        for flow in script.flows:
            if urns[flow.target] == dataset.table:
                self._add_flow(flow.sources, flow.columns, inward, dataset.urn, edges, own_columns)
        for flow in script.flows:
            target = urns[flow.target]
            if target and target != dataset.table:
                self._add_flow(flow.sources, flow.columns, urns, target, edges)
                # An audit row has no source but the model whose run writes it.
                if not flow.sources and inward[flow.target] not in edges.into(dataset.urn):
                    edges.add(dataset.table, target)

    def _add_flow(
        self,
        sources: Iterable[Name | str],
        outputs: Sequence[OutputColumn],
        urns: _Resolved,
        target: str,
        edges: EdgeCollector,
        schema: Sequence[str] = (),
    ) -> None:
        pairs: dict[Name | str, list[tuple[str, str]]] = {source: [] for source in sources}
        if self._options.include_column_lineage:
            lower = self._project.names.lower_columns
            exact, spelling = set(schema), {name.lower(): name for name in schema}
            for output in outputs:
                name = output.name
                if name not in exact:
                    name = spelling.get(name.lower(), name)
                name = name.lower() if lower else name
                for origin in output.origins:
                    if origin.table in pairs:
                        column = origin.column.lower() if lower else origin.column
                        pairs[origin.table].append((column, name))
        for source, columns in pairs.items():
            edges.add(urns[source], target, columns)

    def _trace_script(self, node: ManifestNode, templates: list[str], what: str) -> None:
        sql = "\n;\n".join(self.renderer.render(template, node) for template in templates)
        statements = [each for each in sql.split("\n;\n") if each.strip(" \n\t;") != UNKNOWN]
        # What an earlier manifest had compiled says more than a template with holes in it.
        has_holes = node.kind == "test" and UNKNOWN in sql
        script = self.tracer.script("\n;\n".join(statements), node, prefer_earlier=has_holes)
        self._scripts[node.unique_id] = script
        if len(statements) < len(templates) or any(
            UNKNOWN in str(n).lower() for n in _named(script)
        ):
            reason = f"{what} has Jinja that only dbt can render, so some lineage may be missing"
            self._project.notices.warn(node.unique_id, reason)
        elif script.problems:
            reason = f"{what} cannot be parsed, so some lineage may be missing"
            self._project.notices.warn(f"{node.unique_id} ({script.problems[0]})", reason)

    def _resolve(self, script: ScriptLineage, node: ManifestNode) -> _Resolved:
        return {
            name: None if UNKNOWN in str(name).lower() else self.lookup.urn(name, node.unique_id)
            for name in _named(script)
        }


def _named(script: ScriptLineage) -> Iterator[Name | str]:
    yield from script.reads
    for flow in script.flows:
        yield from (flow.target, *flow.sources)


def _locations(node: ManifestNode) -> list[str]:
    """Where dbt-external-tables, dbt-athena, dbt-spark and dbt-duckdb say that the files are."""
    external = node.external or {}
    options = external.get("options")
    uris = options.get("uris") if isinstance(options, dict) else None
    candidates = [
        external.get("location"),
        *(uris if isinstance(uris, list) else ()),
        node.config.external_location,
        node.config.location,
    ]
    if node.kind == "source":
        candidates.append(((node.source_meta or {}) | meta_of(node)).get("external_location"))
    return [
        str(uri).replace("{name}", node.name).replace("{identifier}", node.identifier or node.name)
        for uri in candidates
        if is_storage(uri)
    ]
