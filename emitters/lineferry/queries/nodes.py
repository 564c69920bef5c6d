"""Puts together what several tools say about one table, task or dashboard."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

import msgspec

from lineferry.model import NO_LABELS, Column, Labels
from lineferry.naming import urns
from lineferry.queries.answers import Health, Kind, Node, Place, Schema, SchemaColumn
from lineferry.queries.dbt_tasks import tasks_of_dbt_nodes
from lineferry.queries.graph import Graph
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


class _Details(msgspec.Struct, gc=False):
    description: str = ""
    columns: tuple[Column, ...] = ()
    sql: str | None = None


class _Gaps(msgspec.Struct, gc=False):
    untraced: tuple[str, ...] = ()


_decode_gaps = msgspec.json.Decoder(_Gaps).decode
_decode_heading = msgspec.json.Decoder(_Heading).decode
_decode_content = msgspec.json.Decoder(_Details).decode
_label_name = lru_cache(maxsize=4096)(urns.readable_name)


def kind_of(urn: str) -> Kind:
    if urn.startswith("urn:li:dataset:"):
        return "table"
    return "task" if urn.startswith("urn:li:dataJob:") else "dashboard"


def platform_of(urn: str) -> str:
    """A table's platform, a task's orchestrator or a dashboard's tool."""
    return urn.partition(",")[0].rpartition("(")[2].removeprefix("urn:li:dataPlatform:")


class Nodes:
    """`graph`, `checks` and `runs` remember what they have read, so share them."""

    def __init__(self, store: Store, now: int) -> None:
        self._store = store
        self._entities, self._results = store.entities, store.results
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
            {each.flow for own in headings.values() for each in own if each.flow}
        )
        health = self.health([urn for urn in nodes if kind_of(urn) == "table"])
        last_runs = self.runs.latest(nodes)
        # A Cosmos DAG has the owners of all its models, and each task only its own model's.
        of_dbt = tasks_of_dbt_nodes(self._store, [urn for urn in nodes if kind_of(urn) == "task"])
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

    def schemas(self, nodes: Collection[str]) -> list[Schema]:
        bodies, mentioned = self._bodies(nodes), self._columns_in_lineage(nodes)
        schemas = []
        for urn, fields in self.fields(nodes).items():
            contents = [_decode_content(body) for body in bodies.get(urn, ())]
            described = [column for each in contents for column in each.columns]
            schemas.append(
                Schema(
                    **fields,
                    description=next(
                        (each.description for each in contents if each.description), ""
                    ),
                    columns=_merged(described, mentioned.get(urn, ())),
                    sql=next((each.sql for each in contents if each.sql), None),
                    ephemeral=fields["kind"] == "table" and fields["platform"] == "dbt",
                )
            )
        return schemas

    def check_names(self, places: Collection[Place]) -> dict[Place, tuple[str, ...]]:
        """The checks on each column, and all checks of a table that is given without one."""
        found = defaultdict(set)
        for check in self._results.checks_on(self.graph.spellings({each.urn for each in places})):
            table = self.graph.node(check.table)
            found[table, ""].add(check.name)
            found[table, (check.column or "").lower()].add(check.name)
        return {
            each: tuple(sorted(found[each.urn, (each.column or "").lower()])) for each in places
        }

    def untraced_columns(self, nodes: Collection[str]) -> dict[str, set[str]]:
        """In lower case, for each of the nodes whose column lineage is incomplete."""
        found: dict[str, set[str]] = defaultdict(set)
        for node, body in self._entities.bodies(nodes):
            if names := _decode_gaps(body).untraced:
                found[node].update(map(str.lower, names))
        return dict(found)

    def _columns_in_lineage(self, nodes: Collection[str]) -> dict[str, set[str]]:
        names = defaultdict(set)
        for direction in ("upstream", "downstream"):
            for edge in self.graph.column_edges(nodes, direction):
                names[edge.near].update([name for name, _ in edge.pairs])
        return names

    def _bodies(self, nodes: Collection[str]) -> dict[str, list[bytes]]:
        """A model's words come before those of tools that only met the table."""
        bodies = defaultdict(list)
        for node, body in self._entities.bodies(nodes, are_most=self.graph.is_most(nodes)):
            bodies[node].append(body)
        return bodies

    def _headings(self, nodes: Collection[str]) -> dict[str, list[_Heading]]:
        return {urn: list(map(_decode_heading, own)) for urn, own in self._bodies(nodes).items()}


def label_names(label_urns: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(_label_name, label_urns)))


def _merged(described: Iterable[Column], mentioned: Iterable[str]) -> tuple[SchemaColumn, ...]:
    """One column for each name, whatever its letter case, with the first word on each point."""
    columns: dict[str, SchemaColumn] = {}
    for column in described:
        known = columns.get(column.name.lower()) or SchemaColumn(column.name)
        columns[column.name.lower()] = SchemaColumn(
            known.name,
            known.type or column.type,
            known.description or column.description,
            tuple(dict.fromkeys(known.tags + label_names(column.labels.tags))),
        )
    for name in sorted(mentioned):
        if name.lower() not in columns:
            columns[name.lower()] = SchemaColumn(name)
    return tuple(columns.values())
