"""The store's edges, with each dbt model folded into its table."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from lineferry.model import Job
from lineferry.queries.answers import Direction
from lineferry.queries.reachability import reachable
from lineferry.store import Store
from lineferry.store.results import env_of


def is_table(urn: str) -> bool:
    return urn.startswith("urn:li:dataset:")


def is_task(urn: str) -> bool:
    return urn.startswith("urn:li:dataJob:")


class ColumnEdge(NamedTuple):
    near: str
    far: str
    pairs: list[tuple[str, str]]
    """A column of `near` and a column of `far`."""
    job: str | None


class Graph:
    def __init__(self, store: Store) -> None:
        self._entities = store.entities
        self._nodes: dict[str, str] = {}
        self._models: dict[str, list[str]] = {}
        self._all: list[str] | None = None
        self._loaded: dict[Direction, dict[str, list[str]]] = {}

    def node(self, urn: str) -> str:
        """A model's table, and for anything else the URN itself."""
        if urn not in self._nodes:
            self._nodes[urn] = self._entities.table_of(urn) or urn
        return self._nodes[urn]

    def all_nodes(self) -> list[str]:
        """Every node, in order. From then on, `node` and `spellings` need not ask the store."""
        if self._all is None:
            pairs = self._entities.tables_of_models()
            self._nodes = {urn: urn for urn in self._entities.nodes()} | dict(pairs)
            self._all = sorted(set(self._nodes.values()))
            self._models = {node: [] for node in self._all}
            for model, table in pairs:
                self._models[table].append(model)
        return self._all

    def envs(self) -> list[str]:
        if self._all is None:
            return self._entities.envs()
        return sorted({env_of(urn) for urn in self._all if is_table(urn)})

    def narrowed(self, nodes: Collection[str]) -> list[str] | None:
        """Their `spellings`, or None if they are known to be most of all nodes.

        The store then reads every row, which takes less time than finding most of them.
        """
        return None if self._is_most(nodes) else self.spellings(nodes)

    def spellings(self, nodes: Collection[str]) -> list[str]:
        """Every URN under which the store may speak of these nodes."""
        if unknown := [node for node in nodes if node not in self._models]:
            self._models.update({node: [] for node in unknown})
            for model, table in self._entities.models_of(unknown):
                self._models[table].append(model)
                self._nodes[model] = table
        return [urn for node in nodes for urn in (node, *self._models[node])]

    def neighbours(self, nodes: Collection[str], direction: Direction) -> dict[str, list[str]]:
        if (loaded := self._loaded.get(direction)) is not None:
            return {node: loaded[node] for node in nodes if node in loaded}
        rows = self._entities.edges_from(self.spellings(nodes), direction)
        handovers = self._handovers[direction]
        return self._folded([*rows, *((job, to) for job in nodes for to in handovers.get(job, ()))])

    def whole(self) -> dict[str, list[str]]:
        """What lies directly downstream of each node."""
        rows, handovers = self._entities.all_edges(), self._handovers["downstream"]
        return self._folded([*rows, *((job, to) for job in handovers for to in handovers[job])])

    def below(self, nodes: Collection[str]) -> dict[str, list[str]]:
        """At least the part of `whole` that can be reached from these nodes."""
        found: dict[str, list[str]] = {}
        frontier, seen = set(nodes), set(nodes)
        while frontier:
            if self._is_most(seen):
                return self.whole()
            found |= (near := self.neighbours(frontier, "downstream"))
            frontier = {far for fars in near.values() for far in fars} - seen
            seen |= frontier
        return found

    def load(self) -> dict[str, list[str]]:
        """Like `whole`, and later walks need not ask the store."""
        downstream = self.whole()
        upstream = _grouped((far, near) for near in sorted(downstream) for far in downstream[near])
        self._loaded = {"downstream": downstream, "upstream": upstream}
        return downstream

    @cached_property
    def writers(self) -> dict[str, list[str]]:
        """The tasks that write each table."""
        written = ((table, job) for job, table, kind in self._from_jobs if kind == "data")
        return _grouped((self.node(table), job) for table, job in written)

    def reach(
        self, start: str, direction: Direction, depth: int | None = None
    ) -> tuple[dict[str, int], dict[str, list[str]]]:
        """Each node's distance from `start`, and the neighbours from which it was reached."""
        distances, origins = {start: 0}, defaultdict(list)
        frontier, distance = [start], 0
        while frontier and (depth is None or distance < depth):
            distance += 1
            neighbours, expanded, frontier = self.neighbours(frontier, direction), frontier, []
            for node in expanded:
                for neighbour in self.within_env(start, node, neighbours.get(node, [])):
                    origins[neighbour].append(node)
                    if neighbour not in distances:
                        distances[neighbour] = distance
                        frontier.append(neighbour)
        return distances, origins

    def column_edges(self, nodes: Collection[str], direction: Direction) -> Iterator[ColumnEdge]:
        rows = self._entities.column_edges_from(self.spellings(nodes), direction)
        for near, far, pairs, job in rows:
            if direction == "upstream":
                pairs = [(target, source) for source, target in pairs]
            yield ColumnEdge(self.node(near), self.node(far), pairs, job)

    def indirect_uses(self, nodes: Collection[str]) -> Iterator[ColumnEdge]:
        """The readers whose use of these tables is known in full, even if it is only direct.

        Each pair is a column, and the way in which it decides the reader's rows.
        """
        for near, far, pairs in self._entities.indirect_uses_of(self.spellings(nodes)):
            yield ColumnEdge(self.node(near), self.node(far), pairs, None)

    def within_env(self, start: str, node: str, neighbours: list[str]) -> list[str]:
        """The neighbours without the tables of other envs, where a task runs in several."""
        if not (is_table(start) and is_task(node)):
            return neighbours
        near = [urn for urn in neighbours if not is_table(urn) or env_of(urn) == env_of(start)]
        if len(near) == len(neighbours):
            return neighbours
        jobs = self._entities.described([node], Job).get(node, ())
        return near if any(job.in_several_envs for job in jobs) else neighbours

    @cached_property
    def _from_jobs(self) -> list[tuple[str, str, str]]:
        return self._entities.edges_from_jobs()

    def _is_most(self, nodes: Collection[str]) -> bool:
        return self._all is not None and 2 * len(nodes) > len(self._all)

    def _folded(self, edges: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
        found = defaultdict(set)
        for near, far in edges:
            found[self.node(near)].add(self.node(far))
        return {near: sorted(fars - {near}) for near, fars in found.items()}

    @cached_property
    def _handovers(self) -> dict[Direction, dict[str, list[str]]]:
        """The order of tasks, where it is the only trace of data passed in memory or a file.

        In `extract >> clean >> load`, the first only reads a table and the last only writes one.
        Any other order says nothing about data, and following it would blame unrelated tables.
        """
        from_jobs = self._from_jobs
        writers = {job for job, _, kind in from_jobs if kind == "data"}
        orders = [(a, b) for a, b, kind in from_jobs if kind == "order" and a not in writers]
        ordered = {job for order in orders for job in order}
        readers = {job for job, _ in self._entities.edges_from(ordered, "upstream")}
        orders = [(a, b) for a, b in orders if b not in readers]
        fed = reachable(readers, _grouped(orders))
        feeding = reachable(writers, _grouped((b, a) for a, b in orders))
        kept = [(a, b) for a, b in orders if a in fed and b in feeding]
        return {"downstream": _grouped(kept), "upstream": _grouped((b, a) for a, b in kept)}


def _grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups
