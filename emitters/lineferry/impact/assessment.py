"""Puts the analysis of a change together with what the store knows beyond dbt."""

import os
from collections.abc import Iterable, Iterator
from typing import TypeVar

from lineferry._util.text import counted
from lineferry.config.home import Home
from lineferry.errors import InputError
from lineferry.impact.analysis import ChangeAnalysis
from lineferry.impact.answers import Impact, ModelImpact, rank
from lineferry.impact.dbt_tests import affected_exposures, affected_tests
from lineferry.impact.differences import UNLISTED
from lineferry.impact.findings import NodeFinding
from lineferry.impact.identities import Identities
from lineferry.impact.pairing import Pairing
from lineferry.impact.selector import selector
from lineferry.impact.versions import ProjectVersion, is_source, name_of, parents_of, read_versions
from lineferry.model import ProjectDefinition
from lineferry.queries import Catalog, Consequence, Consequences, TableChange, open_catalog
from lineferry.queries.catalog import checked_env_option
from lineferry.queries.naming_settings import naming_settings

Found = TypeVar("Found", ModelImpact, Consequence)


def assess_impact(
    head: str | os.PathLike[str],
    *,
    base: str | os.PathLike[str] | None = None,
    env: str | None = None,
    home: Home = None,
) -> Impact:
    """What a change to a dbt project does downstream. Nothing is written.

    `head` and `base` are each a target folder or a manifest. Without `base`, it is what the store
    last recorded of the project in `env`, which defaults to the configured one.
    """
    settings, given_env = naming_settings().as_settings(), checked_env_option(env)
    new, old = read_versions(os.fspath(head), None if base is None else os.fspath(base))
    manifest, name = new.manifest, new.project.name
    assert manifest is not None
    with open_catalog(home) as catalog:
        envs = [given_env] if given_env else list(dict.fromkeys([settings.env, *catalog.envs]))
        env, recorded = _recorded(catalog, name, envs, with_sql=base is None)
        pairing = Pairing(_base(old, recorded, name, env), new)
        analysis = ChangeAnalysis(pairing, manifest)
        identities = Identities(pairing, manifest, recorded, settings, env)
        found = [each for each in analysis.findings.values() if each.effect]
        beyond = Consequences()
        if found and not catalog.is_empty:
            own = [
                node
                for node in (*pairing.base.nodes.values(), *new.nodes.values())
                if not is_source(node)
            ]
            beyond = catalog.consequences(
                [_change(each, identities) for each in found if not each.id.startswith("source.")],
                project=name,
                judged=sorted({identities.of_node(node.id) for node in own}),
            )
    return _impact(analysis, identities, found, beyond)


def _recorded(
    catalog: Catalog, name: str, envs: list[str], *, with_sql: bool
) -> tuple[str, ProjectDefinition | None]:
    """The project in the first env, or else in the only other that has it."""
    if first := catalog.dbt_project(name, envs[0], with_sql=with_sql):
        return envs[0], first
    others = [
        (env, each)
        for env in envs[1:]
        if (each := catalog.dbt_project(name, env, with_sql=with_sql))
    ]
    return others[0] if len(others) == 1 else (envs[0], None)


def _base(
    version: ProjectVersion | None, recorded: ProjectDefinition | None, name: str, env: str
) -> ProjectVersion:
    if version is None:
        if recorded is None:
            raise InputError(
                f"The store has not recorded the dbt project `{name}` in {env}. Give production's "
                "artifacts with --base, choose another env with --env, or ingest them first."
            )
        return ProjectVersion(recorded)
    if version.project.name != name:
        raise InputError(
            f"The base is of the dbt project `{version.project.name}`, and the head of `{name}`. "
            "Give two versions of one project."
        )
    return version


def _impact(
    analysis: ChangeAnalysis, identities: Identities, found: list[NodeFinding], beyond: Consequences
) -> Impact:
    models = _worst_first(
        _model(each, analysis, identities, beyond)
        for each in found
        if not each.id.startswith("source.")
    )
    tests = [
        Consequence(
            identities.of_test(test, parent),
            test.name,
            effect,
            f"{test.name} {clause}",
            "dbt",
            table=identities.of_node(parent),
        )
        for test, (effect, clause, parent) in affected_tests(analysis)
    ]
    exposures = [
        Consequence(
            identities.of_exposure(node),
            node.name,
            effect,
            f"{node.name} {clause}",
            "dbt",
            identities.owners(node.unique_id),
            parents=_affected(parents_of(node), analysis, identities),
        )
        for node, (effect, clause, _) in affected_exposures(analysis)
    ]
    # The head's exposures have been judged, and are newer than the store's.
    declared = tuple(f"{unique_id})" for unique_id in analysis.manifest.exposures or ())
    dashboards = _worst_first(
        [*exposures, *(e for e in beyond.dashboards if not e.urn.endswith(declared))]
    )
    owned: tuple[ModelImpact | Consequence, ...] = (
        *models,
        *beyond.tasks,
        *beyond.tables,
        *dashboards,
    )
    return Impact(
        project=analysis.pairing.head.project.name,
        models=models,
        checks=_worst_first([*tests, *beyond.checks]),
        tasks=_worst_first(beyond.tasks),
        tables=_worst_first(beyond.tables),
        dashboards=dashboards,
        owners=tuple(sorted({owner for each in owned for owner in each.owners})),
        selector=selector(analysis),
        notices=tuple(_notices(analysis.pairing, bool(found))),
    )


def _model(
    finding: NodeFinding, analysis: ChangeAnalysis, identities: Identities, beyond: Consequences
) -> ModelImpact:
    assert finding.effect is not None
    difference, urn = finding.difference, identities.of_node(finding.id)
    changed = list(difference.changed)
    if difference.rows:
        table = (
            finding.head
            if finding.head and finding.head.columns
            else analysis.tables.of(finding.id, in_head=False)
        )
        changed = [column.name for column in table.columns]
    path = [finding.id]
    while (through := analysis.findings[path[-1]].through) and through not in path:
        path.append(through)
    is_built, node = not finding.fails, analysis.pairing.head.nodes.get(finding.id)
    names = dict.fromkeys([*changed, *difference.lost, *difference.added] if is_built else ())
    return ModelImpact(
        name=name_of(finding.id),
        id=finding.id,
        urn=urn,
        effect=finding.effect,
        because=finding.because,
        columns=tuple(name for name in names if name != UNLISTED),
        rows=difference.rows and is_built,
        lost=tuple(difference.lost if is_built else ()),
        added=tuple(name for name in difference.added if is_built and name != UNLISTED),
        path=tuple(map(name_of, reversed(path))),
        owners=tuple(dict.fromkeys([*identities.owners(finding.id), *beyond.owners.get(urn, ())])),
        parents=_affected(node.parents if node else (), analysis, identities),
    )


def _affected(
    ids: Iterable[str], analysis: ChangeAnalysis, identities: Identities
) -> tuple[str, ...]:
    found = (analysis.findings.get(each) for each in ids)
    return tuple(identities.of_node(each.id) for each in found if each and each.effect)


def _change(finding: NodeFinding, identities: Identities) -> TableChange:
    assert finding.effect is not None
    difference = finding.difference
    return TableChange(
        identities.of_node(finding.id),
        finding.effect,
        difference.rows or finding.fails,
        tuple(difference.changed),
        () if finding.fails else tuple(difference.lost),
    )


def _worst_first(found: Iterable[Found]) -> tuple[Found, ...]:
    """Sort by effect. Within one, causes stay before what follows from them."""
    return tuple(sorted(found, key=lambda each: rank(each.effect)))


def _notices(pairing: Pairing, has_effects: bool) -> Iterator[str]:
    base, head = pairing.base, pairing.head
    if base.has_the_manifest_of(head):
        yield "The base and the head are the same manifest. Name production's as the base."
    for side, version in (("base", base), ("head", head)):
        nodes = version.nodes.values()
        if count := sum(n.language == "sql" and n.sql is None for n in nodes if n.relation):
            yield (
                f"The {side} has no compiled SQL for {count:,} of its models. "
                "`dbt compile` writes it for all."
            )
    if has_effects and not any(node.columns for node in base.nodes.values()):
        yield (
            "The base has no catalog, so the columns of sources are not known, "
            "and some breaks may show only as changes."
        )
    if count := sum(n.materialized == "seed" and not n.content for n in head.nodes.values()):
        yield (
            f"dbt records no checksum of a large seed, so an edit to {counted(count, 'seed')} "
            "would not show here."
        )
    if base.project.hooks != head.project.hooks:
        yield "on-run-start or on-run-end is edited. What those hooks do is not followed."
