"""Reads the excerpt of a manifest that one Cosmos task hands over, and adds it to the project.

The work depends on the size of the excerpt alone. Each model is remembered by itself, with its
columns, so that `select *` can be followed from one task to the next, in any order.

An excerpt lists all the tests of its own models, and can retire nothing else. It leaves alone what
a recipe has described, as long as the SQL is the same, since the recipe may know more: a catalog,
transformers, what is gone.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from msgspec import structs

from lineferry import clock
from lineferry.config.recipe import Block
from lineferry.model import Check, Description, Fact, MemoryRecord, Model, Retirement, Statement
from lineferry.sources import Context, Reading, ScopedFact
from lineferry.sources.dbt import options as dbt_options
from lineferry.sources.dbt.artifacts import DocumentedColumn, Excerpt, Manifest, ManifestNode
from lineferry.sources.dbt.checks import CheckBuilder
from lineferry.sources.dbt.dates import Artifact, correct_times
from lineferry.sources.dbt.freshness import freshness_facts, last_loaded
from lineferry.sources.dbt.history import read_history
from lineferry.sources.dbt.inventory import dated, origin_of_excerpts
from lineferry.sources.dbt.known import KnownNodes
from lineferry.sources.dbt.lineage import LineageFinder
from lineferry.sources.dbt.loading import Decoded, ProjectFiles
from lineferry.sources.dbt.models import Describer
from lineferry.sources.dbt.options import DbtOptions
from lineferry.sources.dbt.project import DbtDataset, Project
from lineferry.sources.dbt.results import Execution, model_runs, test_results
from lineferry.sources.dbt.tracing import Tracer
from lineferry.sources.reported_tests import CallbackUse, id_of_test, joined_with_events
from lineferry.summary import Notices

# These say where a recipe's files are, or which part of the project it is for.
_NOT_SHARED = (
    *("_path", "_paths", "_connection", "_in_catalog", "node_name_pattern", "node_pattern"),
    *("entities_enabled", "stateful_ingestion", "ingest_contracts"),
)


class RecipeOptions(MemoryRecord):
    """How the latest recipe for a project in one env names and labels it."""

    stored_as = "dbt recipe options"

    config: dict[str, Any]


class BuiltModel(MemoryRecord):
    stored_as = "dbt built model"

    at: int
    urn: str
    columns: list[tuple[str, str]]
    """The name and type of each."""
    manifest: Manifest
    """An excerpt that describes this model alone."""


def share_options(source: Block, project: Project) -> None:
    """Let the project's excerpts give the URNs and labels that this recipe gives."""
    known = DbtOptions.__struct_fields__
    config = {k: v for k, v in source.config.items() if k in known and not k.endswith(_NOT_SHARED)}
    if project.options.many_projects:
        config["platform_instance"] = project.name
    project.context.memory.remember(f"{project.name} {project.names.env}", RecipeOptions(config))


def read_excerpt(source: Block, files: ProjectFiles, decoded: Decoded, context: Context) -> Reading:
    manifest = decoded.manifest
    artifacts: list[Artifact] = [manifest, *decoded.sources]
    correct_times([(files.manifest.name, each) for each in artifacts], context.times)
    at = int(manifest.metadata.generated_at or clock.now())
    first = _ExcerptReader(manifest, at, _options(source, manifest, context), context, decoded)
    project = first.project
    origin = origin_of_excerpts(project)
    if dag := first.excerpt.dag:
        use = context.memory.recall(CallbackUse, dag)
        context.memory.remember(dag, CallbackUse(max(at, use.at if use else 0)))
    executions = read_history(files.named_results, [], project, origin)
    facts = list(first.facts(executions))
    readers, pending = [first], list(first.outdated)
    # What there is to say about these models was said when they ran.
    quiet = replace(context, notices=Notices())
    while pending:
        if built := first.recall(pending.pop(0)):
            readers.append(_ExcerptReader(built.manifest, built.at, project.options, quiet))
            facts += readers[-1].facts([])
            pending += [each for each in readers[-1].outdated if each not in pending]
    keyless = {dataset.urn for each in readers for dataset in each.project.datasets}
    keyless |= {project.urn, *(e.table for e in project.datasets if e.table and e.filtered)}
    tables = {each.urn: each.table for each in project.datasets if each.table}
    return Reading(origin, joined_with_events(facts, tables, context), keyless, has_models=True)


def _options(source: Block, manifest: Manifest, context: Context) -> DbtOptions:
    own = dbt_options.parse(source, context.notices)
    key = f"{manifest.metadata.project_name} {own.env or context.settings.env}"
    if (shared := context.memory.recall(RecipeOptions, key)) is None:
        return own
    return dbt_options.parse(replace(source, config=shared.config | source.config), Notices())


class _ExcerptReader:
    def __init__(
        self,
        manifest: Manifest,
        at: int,
        options: DbtOptions,
        context: Context,
        artifacts: Decoded | None = None,
    ) -> None:
        self.excerpt = manifest.excerpt or Excerpt()
        self.outdated: list[str] = []
        """The models elsewhere that read one whose columns have changed."""
        self._context = context
        self._sources = artifacts.sources if artifacts else []
        self._ran = set(self.excerpt.ran)
        loaded_at = last_loaded(self._sources)

        def project_with(known: KnownNodes) -> Project:
            project = Project(manifest, at, None, loaded_at, options, context, known)
            known.learn(project.nodes, at, None, loaded_at)
            return project

        self.project = project_with(KnownNodes())
        self._origin = origin_of_excerpts(self.project)
        self._stated = {each.urn for each in self.project.datasets if self._is_to_be_stated(each)}
        models = (self._recorded(urn) for urn in self._stated)
        if any(isinstance(e, Model) and "catalog_schema" in e.properties for e in models):
            # This holds the whole project's catalog, so it is read only where it is needed.
            known = context.memory.recall(KnownNodes, self.project.known_key)
            self.project = project_with(known or KnownNodes())

    def recall(self, unique_id: str) -> BuiltModel | None:
        return self._context.memory.recall(BuiltModel, f"{self.project.known_key} {unique_id}")

    def facts(self, executions: list[Execution]) -> Iterator[ScopedFact]:
        for fact in dated(self._all_facts(executions), self.project):
            if not isinstance(fact, Statement):
                yield self._origin, fact
                continue
            main = fact.facts[0] if fact.facts else None
            if isinstance(main, Model) and main.id in self.project.by_id:
                self._remember(main)
                # Rank counts only between scopes, and a model must outrank a source of its name.
                if main.urn in self._stated:
                    scope = self._origin + (" sources" if main.kind == "Source" else "")
                    yield scope, structs.replace(fact, at=self._time_for(main))
            elif not self._is_a_recipes(fact.subject) and not self._is_idle(main):
                yield self._origin, fact
        yield from self._deleted_tests()

    def _time_for(self, model: Model) -> int:
        """Its last run completes a newer statement of the same SQL, such as a test task's."""
        recorded, built, at = self._recorded(model.urn), self.recall(model.id), self.project.at
        if built and built.at == at and isinstance(recorded, Model) and recorded.sql == model.sql:
            return max(at, self._context.recorded.time_of(model.urn))
        return at

    def _deleted_tests(self) -> Iterator[ScopedFact]:
        """A test whose arguments are edited gets a new id, and the old one must not stay red."""
        recorded, datasets = self._context.recorded, self.project.by_id
        present = {datasets[k].urn: v for k, v in self.excerpt.tests.items() if k in datasets}
        for check in recorded.checks_on(present):
            is_gone = id_of_test(check) not in (None, *present[check.table])
            is_ours = is_gone and recorded.scope_of(check.urn) == self._origin
            if is_ours and recorded.time_of(check.urn) < self.project.at:
                yield self._origin, Retirement(check.urn)

    def _all_facts(self, executions: list[Execution]) -> Iterator[Fact]:
        project, enabled = self.project, self.project.options.entities_enabled
        for dataset in project.datasets:
            self._complete(dataset)
        skipped = {each.node for each in executions if each.status == "skipped"}
        finder = LineageFinder(project, Tracer(project), skipped)
        checks, describer = CheckBuilder(project, finder), Describer(project, finder)
        yield from checks.statements()
        if enabled.test_results:
            yield from test_results(executions, checks.of_test, project)
        yield from describer.datasets()
        if any(node.kind == "operation" for node in project.nodes.values()):
            yield from describer.hooks(self._origin)
        yield from describer.exposures()
        yield from freshness_facts(self._sources, project)
        yield from model_runs(executions, describer.inputs, project)

    def _complete(self, dataset: DbtDataset) -> None:
        """Give a node what other tasks have shown of it."""
        node, built = dataset.node, self.recall(dataset.id)
        built = built if built and built.urn == dataset.urn else None
        if dataset.urn in self._stated or (dataset.id in self._ran and not dataset.is_source):
            earlier = built.manifest.nodes[dataset.id] if built else None
            if earlier and not node.compiled and earlier.sql == node.sql:
                node.compiled_code = earlier.compiled
            return
        dataset.wanted = False
        recorded = self._recorded(dataset.urn)
        columns = built.columns if built else []
        if isinstance(recorded, Model) and (not columns or self._is_a_recipes(dataset.urn)):
            columns = [(each.name, each.type) for each in recorded.columns]
        documented = {name: DocumentedColumn(name=name, data_type=kind) for name, kind in columns}
        node.columns = documented or node.columns
        node.raw_code = node.raw_sql = None  # Its columns are given, so nothing is to be traced.

    def _is_to_be_stated(self, dataset: DbtDataset) -> bool:
        node, recorded = dataset.node, self._recorded(dataset.urn)
        if dataset.id in self.excerpt.named_only:
            return False
        if isinstance(recorded, Model) and self._is_a_recipes(dataset.urn):
            lacks_sql = self.project.options.include_compiled_code and not recorded.compiled_sql
            return bool(node.compiled) and (lacks_sql or recorded.sql != node.sql)
        is_new = recorded is None and self.recall(dataset.id) is None
        return dataset.id in self._ran or dataset.is_source or is_new

    def _is_idle(self, fact: Description | None) -> bool:
        """Whether it is a known test that did not run, and so has nothing to add."""
        if not isinstance(fact, Check) or fact.properties["dbt_unique_id"] in self._ran:
            return False
        return "dbt_unique_id" in getattr(self._recorded(fact.urn), "properties", {})

    def _is_a_recipes(self, subject: str) -> bool:
        scope = self._context.recorded.scope_of(subject)
        if scope is None or scope.startswith(self._origin):
            return False
        return "dbt_unique_id" in getattr(self._recorded(subject), "properties", {})

    def _recorded(self, subject: str) -> Description | None:
        return next(iter(self._context.recorded.facts_of(subject)), None)

    def _remember(self, model: Model) -> None:
        project, earlier = self.project, self.recall(model.id)
        dataset = project.by_id[model.id]
        if dataset.is_source or model.id not in self._ran or (earlier and earlier.at > project.at):
            return
        columns = [(each.name, each.type) for each in model.columns]
        readers = self.excerpt.readers.get(model.id, [])
        if earlier is None or earlier.columns != columns:
            self.outdated += [each for each in readers if each not in self._ran]
        built = BuiltModel(project.at, model.urn, columns, self._alone(dataset, readers))
        self._context.memory.remember(f"{project.known_key} {model.id}", built)

    def _alone(self, dataset: DbtDataset, readers: list[str]) -> Manifest:
        inlined = [dataset]
        parents: list[DbtDataset] = []
        for each in inlined:
            for parent in each.parents:
                if parent not in inlined:
                    (parents if parent.table else inlined).append(parent)
        nodes = {each.id: _without_code(each.node) for each in parents}
        named_only = set(nodes)
        nodes |= {each.id: each.node for each in inlined}
        ran = [each.id for each in inlined]
        excerpt = Excerpt(ran=ran, named_only=named_only, readers={dataset.id: readers})
        metadata = structs.replace(self.project.manifest.metadata, generated_at=None)
        return Manifest(metadata=metadata, nodes=nodes, excerpt=excerpt)


def _without_code(node: ManifestNode) -> ManifestNode:
    return structs.replace(node, raw_code=None, compiled_code=None, depends_on=None)
