"""The descriptions, SQL and columns of some nodes, and the lineage of those columns."""

from collections import defaultdict
from collections.abc import Collection
from itertools import starmap
from operator import eq, itemgetter

import msgspec

from lineferry.queries.columns import Content, description_in, merged_columns, sql_in
from lineferry.queries.graph import Graph
from lineferry.report.records import ColumnLinks, PageCode, PageSchema
from lineferry.store import Store

_READ, _MADE = itemgetter(0), itemgetter(1)
_decode_pairs = msgspec.json.Decoder(list[tuple[str, str]]).decode


class NodeColumns:
    """Each list has one record for each of `urns`."""

    def __init__(self, store: Store, graph: Graph, urns: Collection[str]) -> None:
        among = graph.narrowed(urns)
        described = store.entities.described(among, Content)
        self._contents = {urn: described.get(urn, []) for urn in urns}
        self._links: dict[str, ColumnLinks] = defaultdict(ColumnLinks)
        self._in_lineage: dict[str, set[str]] = defaultdict(set)
        for source, target, kind, pairs, job in store.entities.column_edges_at(among):
            if kind == "uses":
                reader = (graph.node(target), msgspec.Raw(pairs or b"[]"))
                self._links[graph.node(source)].decides.append(reader)
            elif pairs:
                self._add(graph.node(source), graph.node(target), pairs, job)

    def schemas(self) -> list[PageSchema]:
        return [
            PageSchema(description_in(own), merged_columns(own, self._in_lineage[urn]))
            for urn, own in self._contents.items()
        ]

    def code(self) -> list[PageCode]:
        return [PageCode(sql_in(own)) for own in self._contents.values()]

    def links(self) -> list[ColumnLinks]:
        for urn, own in self._contents.items():
            links = self._links[urn]
            links.sources.sort(key=lambda each: (each[0], each[1] or ""))
            links.decides.sort(key=lambda each: each[0])
            links.targets = sorted(set(links.targets))
            links.untraced = [name.lower() for each in own for name in each.untraced]
        return [self._links[urn] for urn in self._contents]

    def _add(self, source: str, target: str, pairs: bytes, job: str | None) -> None:
        decoded = _decode_pairs(pairs)
        self._in_lineage[source].update(map(_READ, decoded))
        # The edge between a model and its table leads nowhere.
        if source == target and all(starmap(eq, decoded)):
            return
        self._in_lineage[target].update(map(_MADE, decoded))
        if source != target or any(read.lower() != made.lower() for read, made in decoded):
            self._links[target].sources.append((source, job, msgspec.Raw(pairs)))
            self._links[source].targets.append(target)
