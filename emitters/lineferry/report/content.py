"""Turns the store into the data that the page reads.

The page parses `index` when it opens. Each part is a list with a line for each node, which is
parsed on demand. Checks and SQL are the bulk and matter for one node at a time, so they come in
batches that are unpacked on demand too. `page/data.js` is the other end of this format.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from lineferry import clock
from lineferry.model import Result
from lineferry.queries import Catalog, CheckStatus, Schema, TableStatus
from lineferry.queries.graph import Graph
from lineferry.queries.nodes import Nodes
from lineferry.queries.wording import duration, evidence, run_failure
from lineferry.store import Store

_MOST_RESULTS_IN_A_CHART = 30
_FEWEST_RESULTS_IN_A_CHART = 10
_RESULTS_IN_A_PAGE = 300_000
_LONGEST_EVIDENCE = 1000
_NODES_IN_A_BATCH = 200

Json = dict[str, Any]


@dataclass(frozen=True)
class Content:
    index: Json
    parts: dict[str, list[Json]]
    tables: int
    checks: int


def gather(store: Store, datahub_ui: str | None) -> Content:
    now = clock.now()
    nodes, several_envs = Nodes(store, now), len(store.entities.envs()) > 1
    graph = nodes.graph
    statuses = {each.urn: each for each in Catalog(store).statuses(history=_chart_length(store))}
    order = list(dict.fromkeys([*statuses, *nodes.all()]))
    numbers = {urn: number for number, urn in enumerate(order)}
    schemas, downstream = nodes.schemas(order), graph.whole()
    index = {
        "at": now,
        "batchSize": _NODES_IN_A_BATCH,
        "datahub": (web_link(datahub_ui) or "").rstrip("/"),
        "start": numbers.get(_most_telling(list(statuses.values()), downstream), 0),
        "nodes": [_node(each, statuses.get(each.urn), numbers, several_envs) for each in schemas],
        # A task may run after one that was never described.
        "downstream": [
            [numbers[to] for to in downstream.get(u, ()) if to in numbers] for u in order
        ],
    }
    parts = {"schemas": list(map(_schema, schemas)), "columns": _column_lineage(graph, numbers)}
    for first in range(0, len(schemas), _NODES_IN_A_BATCH):
        batch = schemas[first : first + _NODES_IN_A_BATCH]
        parts[f"details-{first}"] = [_details(each, statuses.get(each.urn)) for each in batch]
    return Content(index, parts, len(statuses), sum(len(each.checks) for each in statuses.values()))


def web_link(url: str | None) -> str | None:
    """The URL without credentials, if it is one that a browser merely visits."""
    try:
        parts = urlsplit((url or "").strip())
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or not parts.hostname:
        return None
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def _chart_length(store: Store) -> int:
    share = _RESULTS_IN_A_PAGE // max(store.results.count_checks(), 1)
    return max(_FEWEST_RESULTS_IN_A_CHART, min(share, _MOST_RESULTS_IN_A_CHART))


def _most_telling(statuses: Sequence[TableStatus], downstream: Mapping[str, list[str]]) -> str:
    """The page opens on a table where trouble begins or, failing that, on a busy one."""

    def interest(status: TableStatus) -> tuple[bool, bool, int]:
        failing = status.health is not None and status.health.failing
        return failing, not status.failing_upstream, len(downstream.get(status.urn, ()))

    return max(statuses, key=interest).urn if statuses else ""


def _node(
    schema: Schema, status: TableStatus | None, numbers: Mapping[str, int], with_env: bool
) -> Json:
    culprit = status.failing_upstream if status else None
    return _filled(
        urn=schema.urn,
        name=f"{schema.name} ({schema.env})" if with_env and schema.env else schema.name,
        kind=schema.kind,
        platform=schema.platform,
        health=schema.health,
        lastRun=schema.last_run,
        failedRuns=[run_failure(run, clock.now()) for run in status.failed_runs]
        if status
        else None,
        owners=schema.owners,
        tags=schema.tags,
        url=web_link(schema.url),
        culprit=numbers[culprit.urn] if culprit else None,
    )


def _schema(schema: Schema) -> Json:
    columns = [(each.name, each.type, each.description) for each in schema.columns]
    return {"description": schema.description, "columns": columns}


def _details(schema: Schema, status: TableStatus | None) -> Json:
    return {"sql": schema.sql, "checks": list(map(_check, status.checks if status else ()))}


def _check(check: CheckStatus) -> Json:
    return _filled(
        name=check.name,
        tool=check.tool,
        health=check.health,
        column=check.column,
        pipeline=check.pipeline,
        logic=check.logic,
        usedToReportEvery=duration(check.usual_interval or 0) if check.silent else None,
        url=web_link(check.history[0].url) if check.history else None,
        history=[_result(each) for each in reversed(check.history)],
    )


def _result(result: Result) -> tuple[int, str, float | None, str]:
    measure = result.failing_rows if result.value is None else result.value
    return result.at, result.verdict.value, measure, evidence(result)[:_LONGEST_EVIDENCE]


def _column_lineage(graph: Graph, numbers: Mapping[str, int]) -> list[Json]:
    """Each pair of columns is kept once, with its target; a source lists only the tables."""
    sources: dict[str, list[object]] = defaultdict(list)
    targets: dict[str, set[int]] = defaultdict(set)
    for edge in graph.column_edges(numbers, "upstream"):
        pairs = [(a, b) for a, b in edge.pairs if edge.near != edge.far or a.lower() != b.lower()]
        if pairs and edge.far in numbers:
            sources[edge.near].append((numbers[edge.far], numbers.get(edge.job or ""), pairs))
            targets[edge.far].add(numbers[edge.near])
    decides: dict[str, list[object]] = defaultdict(list)
    for edge in graph.indirect_uses(numbers):
        if edge.pairs and edge.far in numbers:
            decides[edge.near].append((numbers[edge.far], edge.pairs))
    return [
        {"sources": sources[urn], "targets": sorted(targets[urn])} | _filled(decides=decides[urn])
        for urn in numbers
    ]


def _filled(**fields: object) -> Json:
    return {name: value for name, value in fields.items() if value not in (None, (), [], "")}
