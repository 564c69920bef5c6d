"""The page of `impact --html`: what a change reaches, as a graph."""

import os

from lineferry import clock
from lineferry.impact import Impact, ModelImpact
from lineferry.naming import urns
from lineferry.queries import Consequence, Effect
from lineferry.queries.graph import is_table
from lineferry.queries.nodes import kind_of, platform_of
from lineferry.report.document import file_document
from lineferry.report.records import PageChange, PageNode, PageOverview
from lineferry.report.writing import save


def write_impact(impact: Impact, path: str | os.PathLike[str]) -> None:
    affected: tuple[ModelImpact | Consequence, ...] = (
        *impact.models,
        *impact.tasks,
        *impact.tables,
        *impact.dashboards,
    )
    nodes = {each.urn: _node(each) for each in reversed(affected)}
    for check in impact.checks:
        if check.table:
            # An edit to a source's table affects its tests, though it is no model.
            nodes.setdefault(check.table, _bare(check.table)).checks.append(check)
    order = sorted(nodes, key=lambda urn: list(Effect).index(nodes[urn].effect or Effect.GROWS))
    numbers = {urn: number for number, urn in enumerate(order)}
    edges = {(parent, each.urn) for each in affected for parent in each.parents}
    edges |= {(task.urn, task.table) for task in impact.tasks if task.table}
    for parent, child in sorted(edges):
        if parent in nodes and child in nodes and parent != child:
            nodes[parent].children.append(numbers[child])
    change = PageChange(impact.project, impact.selector, impact.notices)
    overview = PageOverview(clock.now(), [nodes[urn] for urn in order], change=change)
    save(file_document(overview), path, "--html")


def _bare(urn: str) -> PageNode:
    return PageNode(urn, urns.readable_name(urn), kind_of(urn), platform_of(urn))


def _node(affected: ModelImpact | Consequence) -> PageNode:
    node = _bare(affected.urn)
    node.effect, node.because, node.owners = affected.effect, affected.because, affected.owners
    if isinstance(affected, ModelImpact):
        others = {*affected.lost, *affected.added}
        changed = tuple(name for name in affected.columns if name not in others)
        node.columns = {"changed": changed, "lost": affected.lost, "added": affected.added}
    elif not is_table(affected.urn):
        node.name = affected.name
    return node
