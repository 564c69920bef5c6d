"""Reads dbt's artifacts, with the options and the URNs of DataHub's dbt source."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import msgspec

from lineferry import clock
from lineferry._util.parallel import Workers, spare_cores
from lineferry.config.recipe import Block
from lineferry.naming import urns
from lineferry.sources import Context, Reading, ScopedFact, SourceType, within
from lineferry.sources.dbt import options as dbt_options
from lineferry.sources.dbt.dates import Artifact, correct_times
from lineferry.sources.dbt.definitions import remember_definitions
from lineferry.sources.dbt.excerpts import read_excerpt, share_options
from lineferry.sources.dbt.freshness import last_loaded
from lineferry.sources.dbt.inventory import dated, scope_of, with_inventories
from lineferry.sources.dbt.known import newer_manifest
from lineferry.sources.dbt.loading import (
    Decoded,
    ProjectFiles,
    checked_by,
    decode_projects,
    find_projects,
)
from lineferry.sources.dbt.options import DbtOptions
from lineferry.sources.dbt.packing import PACKING, RESULTS_OPTIONS
from lineferry.sources.dbt.project import Project
from lineferry.sources.dbt.reading import ProjectReading, described_again
from lineferry.sources.files import shown_path
from lineferry.sources.history import FoundFiles
from lineferry.sources.reported_tests import joined_with_events
from lineferry.summary import Notices

# With no pipeline_name, recipes that differ in one of these are separate origins.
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
        found = [checked_by(workers, each) for each in found] if workers else found
        return _reading(source, found, options, context, workers)


def _reading(
    source: Block,
    found: list[ProjectFiles],
    options: DbtOptions,
    context: Context,
    workers: Workers | None,
) -> Reading:
    decoded = list(decode_projects(found, options, context))
    if decoded[0][1].manifest.excerpt:
        return read_excerpt(source, *decoded[0], context)
    projects = [_project(*each, options, context) for each in decoded]
    origin = _origin(projects[0])
    streams, completed = [], []
    for (files, artifacts), project in zip(decoded, projects, strict=True):
        results = FoundFiles(files.named_results, files.matched_results)
        reading = ProjectReading(project, origin, results, artifacts.sources, workers)
        streams.append((project, reading.facts()))
        context.memory.remember(project.known_key, project.known)
        remember_definitions(project)
        share_options(source, project)
        completed += _completed(project, scope_of(project, origin))
    again = (_described_again(project, origin) for project in completed)
    facts = chain(with_inventories(streams, origin), chain.from_iterable(again))
    tables = {e.urn: e.table for project in projects for e in project.datasets if e.table}
    joined = joined_with_events(facts, tables, context)
    return Reading(origin, joined, _keyless(projects + completed), has_models=True)


def _project(
    files: ProjectFiles, decoded: Decoded, options: DbtOptions, context: Context
) -> Project:
    artifacts: list[tuple[str, Artifact]] = [(files.manifest.name, decoded.manifest)]
    if files.catalog and decoded.catalog:
        artifacts.append((files.catalog.name, decoded.catalog))
    artifacts += [
        (shown_path(options.sources_path or "sources.json"), each) for each in decoded.sources
    ]
    correct_times(artifacts, context.times)
    at = int(decoded.manifest.metadata.generated_at or clock.now())
    loaded_at = last_loaded(decoded.sources)
    return Project(decoded.manifest, at, decoded.catalog, loaded_at, options, context)


def _completed(late: Project, scope: str) -> list[Project]:
    """The project of a newer manifest, if that lacked parts which this one may have brought."""
    context = late.context
    newer = newer_manifest(scope, late.manifest, late.at, context, is_complete=late.is_complete)
    if newer is None or newer.manifest is None or late.options.only_include_if_in_catalog:
        return []
    # What there is to say about that manifest was said when it was read.
    quiet = replace(context, notices=Notices())
    return [Project(newer.manifest, newer.at, None, {}, late.options, quiet)]


def _described_again(project: Project, origin: str) -> Iterator[ScopedFact]:
    return within(scope_of(project, origin), dated(described_again(project, origin), project))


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


SOURCE = SourceType(
    options=DbtOptions,
    read=read,
    path_options=("manifest_path", "catalog_path", "sources_path", *RESULTS_OPTIONS),
    list_options=RESULTS_OPTIONS,
    packing=PACKING,
    more_schema={
        **{name: {"deprecated": True} for name in (*dbt_options.RENAMED, *dbt_options.REFUSED)},
        "run_results_paths": {"type": ["array", "string"]},
    },
)
