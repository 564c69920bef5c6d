"""Reads dbt's artifacts, with the options and the URNs of DataHub's dbt source."""

from collections.abc import Iterator
from itertools import chain

import msgspec

from lineferry._util.parallel import Workers, spare_cores
from lineferry.config.recipe import Block
from lineferry.model import Fact
from lineferry.naming import urns
from lineferry.sources import Context, Reading
from lineferry.sources.dbt import options as dbt_options
from lineferry.sources.dbt.artifacts import Sources
from lineferry.sources.dbt.checks import CheckBuilder
from lineferry.sources.dbt.contracts import Contracts
from lineferry.sources.dbt.freshness import freshness_facts, last_loaded
from lineferry.sources.dbt.history import read_history
from lineferry.sources.dbt.lineage import LineageFinder
from lineferry.sources.dbt.loading import ProjectFiles, decode_projects, find_projects
from lineferry.sources.dbt.models import Describer
from lineferry.sources.dbt.options import DbtOptions
from lineferry.sources.dbt.project import Project
from lineferry.sources.dbt.results import Execution, model_runs, test_results
from lineferry.sources.dbt.stale import with_retirements

# With no pipeline_name, recipes that differ in one of these keep separate memories.
_DISTINGUISHING = (
    *("platform_instance", "target_platform", "target_platform_instance"),
    *("entities_enabled", "node_name_pattern", "materialized_node_pattern"),
)
# The bytes of a manifest with about 150 models.
_WORTH_A_WORKER = 3_000_000


def read(source: Block, context: Context) -> Reading:
    options = dbt_options.parse(source, context.notices)
    found = find_projects(options, context.notices)
    context.stop_if_unchanged((options.apart_from_paths(), [each.fingerprint() for each in found]))
    is_large = sum(each.manifest.size for each in found) > _WORTH_A_WORKER
    wanted = is_large and options.infer_dbt_schemas
    with spare_cores(wanted=wanted, preload="lineferry.sql.query") as workers:
        return _reading(found, options, context, workers)


def _reading(
    found: list[ProjectFiles], options: DbtOptions, context: Context, workers: Workers | None
) -> Reading:
    decoded = list(decode_projects(found, options, context.notices))
    projects = [Project(each.manifest, each.catalog, options, context) for each in decoded]
    origin = _origin(projects[0])
    streams = []
    for files, artifacts, project in zip(found, decoded, projects, strict=True):
        executions = read_history(files.named_results, files.matched_results, project, origin)
        skipped = {each.node for each in executions if each.status == "skipped"}
        finder = LineageFinder(project, skipped, workers)
        streams.append(_facts(project, finder, executions, artifacts.sources, origin))
    facts = with_retirements(chain(*streams), projects, origin)
    return Reading(origin, facts, _keyless(projects), has_models=True)


def _facts(
    project: Project,
    finder: LineageFinder,
    executions: list[Execution],
    sources: list[Sources],
    origin: str,
) -> Iterator[Fact]:
    enabled = project.options.entities_enabled
    # The checks go first, which gives the SQL tracer's workers a head start on the models.
    checks = CheckBuilder(project, finder)
    if enabled.test_definitions:
        yield from checks.statements()
    if enabled.test_results:
        yield from test_results(executions, checks.of_test, project)
    describer = Describer(project, finder, last_loaded(sources))
    yield from describer.datasets()
    yield from describer.hooks(origin)
    yield from describer.exposures()
    yield from freshness_facts(sources, project)
    if project.options.ingest_contracts:
        yield from Contracts(project, finder, checks.of_test).facts(executions)
    if enabled.model_performance:
        yield from model_runs(executions, describer.inputs, project)


def _origin(project: Project) -> str:
    options = project.options
    if name := project.context.pipeline_name:
        return f"dbt {project.names.env} pipeline {name}"
    setup = {name: msgspec.to_builtins(getattr(options, name)) for name in _DISTINGUISHING}
    name = options.manifest_path if options.many_projects else project.name
    return f"dbt {project.names.env} {name} {urns.guid(setup)}"


def _keyless(projects: list[Project]) -> set[str]:
    datasets = [dataset for project in projects for dataset in project.datasets]
    models = {each.urn for each in datasets} | {each.urn for each in projects}
    # A table stays visible when only the dbt node on top of it is turned off.
    shown = {each.table for each in datasets if not each.filtered}
    return models | {each.table for each in datasets if each.table and each.table not in shown}
