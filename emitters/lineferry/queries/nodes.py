"""Puts together what several tools say about one table, task or dashboard."""

import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import lru_cache
from typing import Any

import msgspec

from lineferry.model import NO_LABELS, Column, Labels, RunOutcome
from lineferry.naming import urns
from lineferry.queries.answers import Kind, Node, Schema, SchemaColumn
from lineferry.queries.graph import AMONG, Graph, listed
from lineferry.queries.health import CheckJudge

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


class _Ending(msgspec.Struct, gc=False):
    outcome: RunOutcome | None = None


_decode_heading = msgspec.json.Decoder(_Heading).decode
_decode_content = msgspec.json.Decoder(_Details).decode
_decode_ending = msgspec.json.Decoder(_Ending).decode
_label_name = lru_cache(maxsize=4096)(urns.readable_name)


def kind_of(urn: str) -> Kind:
    if urn.startswith("urn:li:dataset:"):
        return "table"
    return "task" if urn.startswith("urn:li:dataJob:") else "dashboard"


def platform_of(urn: str) -> str:
    """A table's platform, a task's orchestrator or a dashboard's tool."""
    return urn.partition(",")[0].rpartition("(")[2].removeprefix("urn:li:dataPlatform:")


class Nodes:
    def __init__(self, db: sqlite3.Connection, graph: Graph, checks: CheckJudge) -> None:
        self._db = db
        self._graph = graph
        self._checks = checks

    def all(self) -> list[str]:
        rows = self._db.execute("SELECT DISTINCT node FROM entities")
        nodes = {self._graph.node(urn) for (urn,) in rows}
        return sorted(urn for urn in nodes if not urn.startswith("urn:li:dataFlow:"))

    def get(self, nodes: Collection[str]) -> list[Node]:
        return [Node(**fields) for fields in self.fields(nodes).values()]

    def fields(self, nodes: Collection[str]) -> dict[str, Fields]:
        headings = self._headings(nodes)
        flows = self._headings(
            {each.flow for own in headings.values() for each in own if each.flow}
        )
        health = self._checks.health([urn for urn in nodes if kind_of(urn) == "table"])
        last_runs = self.last_runs(nodes)
        found = {}
        for urn in nodes:
            kind, own = kind_of(urn), headings.get(urn, [])
            labelled = own + [flow for each in own for flow in flows.get(each.flow or "", ())]
            found[urn] = {
                "urn": urn,
                "name": own[0].name if own and kind == "dashboard" else urns.readable_name(urn),
                "kind": kind,
                "platform": platform_of(urn),
                "health": health.get(urn),
                "last_run": last_runs.get(urn),
                "owners": _names([owner.urn for each in labelled for owner in each.labels.owners]),
                "tags": _names([tag for each in labelled for tag in each.labels.tags]),
                "url": next((each.url for each in labelled if each.url), None),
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

    def _columns_in_lineage(self, nodes: Collection[str]) -> dict[str, set[str]]:
        names = defaultdict(set)
        for direction in ("upstream", "downstream"):
            for edge in self._graph.column_edges(nodes, direction):
                names[edge.near].update([name for name, _ in edge.pairs])
        return names

    def _bodies(self, nodes: Collection[str]) -> dict[str, list[bytes]]:
        """A model's words come before those of tools that only met the table."""
        rows = self._db.execute(
            f"SELECT node, kind, urn, body FROM entities WHERE node {AMONG} AND body IS NOT NULL",
            listed(nodes),
        )
        bodies = defaultdict(list)
        for node, _, _, body in sorted(rows):
            bodies[node].append(body)
        return bodies

    def _headings(self, nodes: Collection[str]) -> dict[str, list[_Heading]]:
        return {urn: list(map(_decode_heading, own)) for urn, own in self._bodies(nodes).items()}

    def last_runs(self, nodes: Collection[str]) -> dict[str, RunOutcome | None]:
        rows = self._db.execute(
            """SELECT of_urn, body FROM json_each(?) JOIN runs ON runs.rowid = (
                   SELECT rowid FROM runs WHERE of_urn = value
                     AND json_extract(CAST(body AS TEXT), '$.outcome') IS NOT NULL
                   ORDER BY at DESC LIMIT 1)
               ORDER BY at""",
            listed(self._graph.spellings(nodes)),
        )
        return {self._graph.node(urn): _decode_ending(body).outcome for urn, body in rows}


def _names(label_urns: Iterable[str]) -> tuple[str, ...]:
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
            tuple(dict.fromkeys(known.tags + _names(column.labels.tags))),
        )
    for name in sorted(mentioned):
        if name.lower() not in columns:
            columns[name.lower()] = SchemaColumn(name)
    return tuple(columns.values())
