"""Every node with its health and its edges, and where the failures begin."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from lineferry.model import Run
from lineferry.queries import Mute
from lineferry.queries.graph import Graph, is_table
from lineferry.queries.mutes import covers
from lineferry.queries.nodes import Nodes
from lineferry.queries.reachability import reachable, topmost
from lineferry.report.links import web_link
from lineferry.report.records import PageCause, PageMute, PageNode, PageOverview
from lineferry.store.results import env_of

_NO_LINKS = (
    "There are no links into DataHub, because `datahub_ui` is no web address. "
    "Write it like https://datahub.example.com."
)


def read_overview(
    nodes: Nodes, mutes: Sequence[Mute], datahub_ui: str | None, now: int
) -> PageOverview:
    graph, order = nodes.graph, nodes.all()
    numbers = {urn: number for number, urn in enumerate(order)}
    downstream = graph.load()
    last_runs, failures = nodes.runs.latest(order), nodes.runs.failures(order)
    listed = []
    for urn, fields in nodes.fields(order).items():
        node = PageNode(**fields)
        node.url = web_link(node.url)
        # A task may run after one that was never described.
        node.children = [numbers[each] for each in downstream.get(urn, ()) if each in numbers]
        if urn in last_runs:
            node.last_run = node.last_run or "unfinished"
        if urn in failures:
            node.failed = "model" if any(is_table(run.of) for run in failures[urn]) else "task"
        if node.kind == "task":
            node.in_several_envs = _is_in_several_envs(graph, urn)
        listed.append(node)
    datahub = web_link(datahub_ui)
    causes = _causes(nodes, listed, _env_by_env(listed), failures)
    return PageOverview(
        at=now,
        nodes=listed,
        causes=[PageCause(numbers[urn], [numbers[e] for e in own]) for urn, own in causes.items()],
        mutes=[PageMute(each, list(_muted(each, graph, numbers))) for each in mutes],
        datahub=datahub and datahub.rstrip("/"),
        notices=[_NO_LINKS] if datahub_ui and not datahub else [],
    )


def _is_in_several_envs(graph: Graph, task: str) -> bool:
    """Whether a walk through the task keeps to the env in which it began."""
    sides = (graph.neighbours([task], side) for side in ("upstream", "downstream"))
    tables = [urn for side in sides for urn in side.get(task, ()) if is_table(urn)]
    return bool(tables) and graph.within_env(tables[0], task, tables) != tables


def _env_by_env(listed: Sequence[PageNode]) -> dict[str, list[str]]:
    """What lies downstream, where a task in several envs leads from a table to its own env."""
    downstream = {}
    for node in listed:
        children = [listed[number] for number in node.children]
        beyond = [listed[n].urn for e in children if e.in_several_envs for n in e.children]
        downstream[node.urn] = [each.urn for each in children]
        downstream[node.urn] += [urn for urn in beyond if env_of(urn) == node.env]
    return downstream | {node.urn: [] for node in listed if node.in_several_envs}


def _causes(
    nodes: Nodes,
    listed: Sequence[PageNode],
    downstream: Mapping[str, list[str]],
    failures: Mapping[str, list[Run]],
) -> dict[str, list[str]]:
    """The failing tables with no failure above them, under themselves or their failed tasks."""
    failing = [node.urn for node in listed if node.health and node.health.failing]
    causes = defaultdict(list)
    for table in topmost(failing, downstream):
        makers = {nodes.graph.node(run.of) for run in failures.get(table, ())}
        if nodes.checks.failing(table):
            makers.add(table)
        for maker in sorted(makers):
            causes[maker].append(table)
    explained = reachable(failing, downstream)
    for node in listed:
        if node.kind == "task" and node.failed and node.urn not in explained:
            causes.setdefault(node.urn, [])
    return causes


def _muted(mute: Mute, graph: Graph, numbers: Mapping[str, int]) -> Iterator[int]:
    """The table of a muted check, and else the tables and tasks that are muted themselves."""
    if mute.kind == "dag":
        yield from (number for urn, number in numbers.items() if covers(mute, "", urn))
    elif (urn := graph.node(mute.table or mute.urn)) in numbers:
        yield numbers[urn]
