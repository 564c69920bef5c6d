"""Puts together what several tools say about one table, task or dashboard."""

from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

import msgspec

from lineferry.model import NO_LABELS, Labels
from lineferry.naming import urns
from lineferry.queries.answers import Health, Kind, Node
from lineferry.queries.dbt_tasks import tasks_of_dbt_nodes
from lineferry.queries.graph import Graph, is_table, is_task
from lineferry.queries.health import RANK, CheckJudge
from lineferry.queries.runs import RunJudge
from lineferry.store import Store
from lineferry.store.results import env_of

Fields = dict[str, Any]
"""The fields of a `Node`, from which any of its subclasses is made."""


class _Heading(msgspec.Struct, gc=False):
    """The cheap part of a stored table, model, flow, job or dashboard."""

    name: str = ""
    url: str | None = None
    flow: str | None = None
    labels: Labels = NO_LABELS


_label_name = lru_cache(maxsize=4096)(urns.readable_name)


def kind_of(urn: str) -> Kind:
    return "table" if is_table(urn) else "task" if is_task(urn) else "dashboard"


def platform_of(urn: str) -> str:
    """A table's platform, a task's orchestrator or a dashboard's tool."""
    return urn.partition(",")[0].rpartition("(")[2].removeprefix("urn:li:dataPlatform:")


class Nodes:
    """`graph`, `checks` and `runs` remember what they have read, so share them."""

    def __init__(self, store: Store, now: int) -> None:
        self._store = store
        self._entities = store.entities
        self.graph = Graph(store)
        self.checks = CheckJudge(store, self.graph, now)
        self.runs = RunJudge(store, self.graph, now)

    def health(self, tables: Collection[str]) -> dict[str, Health]:
        health = self.checks.worst(tables)
        for table in self.runs.failures(tables):
            health[table] = min(health[table], Health.ERROR, key=RANK.__getitem__)
        return health

    def all(self) -> list[str]:
        return [urn for urn in self.graph.all_nodes() if not urn.startswith("urn:li:dataFlow:")]

    def get(self, nodes: Collection[str]) -> list[Node]:
        return [Node(**fields) for fields in self.fields(nodes).values()]

    def fields(self, nodes: Collection[str]) -> dict[str, Fields]:
        headings = self._headings(nodes)
        flows = self._headings(
            {each.flow for urn in nodes for each in headings.get(urn, ()) if each.flow}
        )
        health = self.health(list(filter(is_table, nodes)))
        last_runs = self.runs.latest(nodes)
        # A Cosmos DAG has the owners of all its models, and each task only its own model's.
        of_dbt = tasks_of_dbt_nodes(self._store, list(filter(is_task, nodes)))
        found = {}
        for urn in nodes:
            kind, own = kind_of(urn), headings.get(urn, [])
            labelled = own + [flow for each in own for flow in flows.get(each.flow or "", ())]
            owned = own if urn in of_dbt else labelled
            found[urn] = {
                "urn": urn,
                "name": own[0].name if own and kind == "dashboard" else urns.readable_name(urn),
                "kind": kind,
                "platform": platform_of(urn),
                "health": health.get(urn),
                "last_run": last_runs[urn].last if urn in last_runs else None,
                "owners": label_names(
                    [owner.urn for each in owned for owner in each.labels.owners]
                ),
                "tags": label_names([tag for each in labelled for tag in each.labels.tags]),
                "url": next((each.url for each in labelled if each.url), None),
                "env": env_of(urn) if kind == "table" else None,
            }
        return found

    def _headings(self, nodes: Collection[str]) -> dict[str, list[_Heading]]:
        return self._entities.described(self.graph.narrowed(nodes), _Heading) if nodes else {}


def label_names(label_urns: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(_label_name, label_urns)))
