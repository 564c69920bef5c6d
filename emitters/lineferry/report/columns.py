"""The descriptions, SQL and columns of some nodes, and the lineage of those columns."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

import msgspec

from lineferry.model import Column
from lineferry.queries.graph import Graph
from lineferry.queries.nodes import label_names
from lineferry.report.records import ColumnLinks, PageCode, PageColumn, PageSchema
from lineferry.store import Store


class _Described(msgspec.Struct, gc=False):
    description: str = ""
    columns: tuple[Column, ...] = ()
    sql: str | None = None
    untraced: tuple[str, ...] = ()


_decode_described = msgspec.json.Decoder(_Described).decode
_decode_pairs = msgspec.json.Decoder(list[tuple[str, str]]).decode


class NodeColumns:
    """Each list has one record for each of `urns`."""

    def __init__(self, store: Store, graph: Graph, urns: Collection[str]) -> None:
        self._urns = urns
        self._described: dict[str, list[_Described]] = defaultdict(list)
        self._links: dict[str, ColumnLinks] = defaultdict(ColumnLinks)
        self._in_lineage: dict[str, set[str]] = defaultdict(set)
        are_most = graph.is_most(urns)
        for urn, body in store.entities.bodies(urns, are_most=are_most):
            self._described[urn].append(_decode_described(body))
        edges = store.entities.column_edges_at(None if are_most else graph.spellings(urns))
        for source, target, kind, pairs, job in edges:
            if kind == "uses":
                reader = (graph.node(target), msgspec.Raw(pairs or b"[]"))
                self._links[graph.node(source)].decides.append(reader)
            elif pairs:
                self._add(graph.node(source), graph.node(target), pairs, job)

    def schemas(self) -> list[PageSchema]:
        return [
            PageSchema(
                next((each.description for each in self._described[urn] if each.description), ""),
                _merged(self._described[urn], self._in_lineage[urn]),
            )
            for urn in self._urns
        ]

    def code(self) -> list[PageCode]:
        found = (self._described[urn] for urn in self._urns)
        return [PageCode(next((each.sql for each in own if each.sql), None)) for own in found]

    def links(self) -> list[ColumnLinks]:
        for urn in self._urns:
            links = self._links[urn]
            links.sources.sort(key=lambda each: (each[0], each[1] or ""))
            links.decides.sort(key=lambda each: each[0])
            links.targets = sorted(set(links.targets))
            links.untraced = [name.lower() for e in self._described[urn] for name in e.untraced]
        return [self._links[urn] for urn in self._urns]

    def _add(self, source: str, target: str, pairs: bytes, job: str | None) -> None:
        read, made = zip(*_decode_pairs(pairs), strict=True)
        self._in_lineage[source].update(read)
        # The edge between a model and its table leads nowhere.
        if source == target and read == made:
            return
        self._in_lineage[target].update(made)
        if source != target or _lowered(read) != _lowered(made):
            self._links[target].sources.append((source, job, msgspec.Raw(pairs)))
            self._links[source].targets.append(target)


def _lowered(names: Sequence[str]) -> list[str]:
    return [name.lower() for name in names]


def _merged(described: Iterable[_Described], in_lineage: set[str]) -> list[PageColumn]:
    """One column for each name, whatever its letter case, with the first word on each point."""
    columns: dict[str, PageColumn] = {}
    for each in described:
        for column in each.columns:
            key, tags = column.name.lower(), column.labels.tags and label_names(column.labels.tags)
            if key in columns:
                name, kind, text, known = columns[key]
                both = tuple(dict.fromkeys(known + tags))
                columns[key] = (name, kind or column.type, text or column.description, both)
            else:
                columns[key] = (column.name, column.type, column.description, tags)
    for name in sorted(in_lineage.difference(columns)):
        columns.setdefault(name.lower(), (name, "", "", ()))
    return list(columns.values())
