"""Walks up or down from a table, or from one of its columns."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from lineferry.model import ALL_COLUMNS
from lineferry.queries.answers import Direction, Place, Schema, Step, Walk
from lineferry.queries.columns import read_schema, untraced_columns
from lineferry.queries.graph import Graph
from lineferry.queries.lookup import UnknownNameError
from lineferry.queries.nodes import Nodes
from lineferry.store import Store


def walk_tables(nodes: Nodes, start: str, direction: Direction, depth: int | None) -> Walk:
    distances, origins = nodes.graph.reach(start, direction, depth)
    first, *steps = (
        Step(**fields, depth=distances[urn], reached_from=tuple(map(Place, origins.get(urn, ()))))
        for urn, fields in nodes.fields(distances).items()
    )
    return Walk(direction=direction, start=first, steps=tuple(steps))


def walk_column(
    store: Store, nodes: Nodes, start: str, column: str, direction: Direction, depth: int | None
) -> Walk:
    spelt = _spelling(read_schema(store, nodes, start), column)
    trail = _ColumnTrail(nodes.graph, direction, Place(start, spelt))
    trail.follow(depth)
    fields = nodes.fields({place.urn for place in trail.distances} | set(trail.jobs.values()))
    checks = _check_names(store, nodes.graph, trail.distances) if direction == "downstream" else {}
    first, *steps = (
        Step(
            **fields[place.urn],
            depth=distance,
            column=place.column,
            reached_from=tuple(trail.origins[place]),
            task=fields[trail.jobs[place]]["name"] if place in trail.jobs else None,
            uses=tuple(trail.uses.get(place, ())),
            checks=checks.get(place, ()),
        )
        for place, distance in trail.distances.items()
    )
    incomplete = trail.find_gaps(store)
    return Walk(
        direction=direction,
        start=first,
        steps=tuple(steps),
        untraced=tuple(nodes.get(sorted(trail.untraced))),
        incomplete=tuple(nodes.get(sorted(incomplete))),
    )


def _check_names(
    store: Store, graph: Graph, places: Collection[Place]
) -> dict[Place, tuple[str, ...]]:
    """The checks on each column, and all checks of a table that is given without one."""
    found = defaultdict(set)
    for check in store.results.checks_on(graph.spellings({each.urn for each in places})):
        table = graph.node(check.table)
        found[table, ""].add(check.name)
        found[table, (check.column or "").lower()].add(check.name)
    return {each: tuple(sorted(found[_key(each)])) for each in places}


def _spelling(schema: Schema, column: str) -> str:
    names = [each.name for each in schema.columns]
    for name in names:
        if name.lower() == column.lower():
            return name
    if not names:
        raise UnknownNameError(f"No column of {schema.name} is known. Walk without a column.")
    from difflib import get_close_matches

    close = get_close_matches(column, names)
    message = f"{schema.name} has no column `{column}`. It has:"
    raise UnknownNameError(message, list(dict.fromkeys(close + names)))


class _ColumnTrail:
    """Tools differ in the letter case of a column, so the first spelling met stands for all."""

    def __init__(self, graph: Graph, direction: Direction, start: Place) -> None:
        self.distances = {start: 0}
        self.origins: dict[Place, dict[Place, None]] = defaultdict(dict)
        self.jobs: dict[Place, str] = {}
        self.uses: dict[Place, dict[str, None]] = defaultdict(dict)
        self.untraced: set[str] = set()
        self._graph = graph
        self._direction = direction
        self._places = {_key(start): start}
        self._onward: dict[tuple[str, str], list[tuple[str, str, str]]] = defaultdict(list)
        self._deciding: dict[tuple[str, str], list[tuple[str, str]]] = defaultdict(list)
        self._start = start.urn
        self._loaded: set[str] = set()
        self._neighbours: dict[str, list[str]] = {}

    def follow(self, depth: int | None) -> None:
        frontier, distance = list(self.distances), 0
        while frontier and (depth is None or distance < depth):
            distance += 1
            self._load({place.urn for place in frontier if place.column} - self._loaded)
            wholes = [place.urn for place in frontier if not place.column]
            readers = self._graph.neighbours(wholes, "downstream") if wholes else {}
            expanded, frontier = frontier, []
            for place in expanded:
                for reached, job in self._next(place, readers):
                    if reached not in self.distances:
                        self.distances[reached] = distance
                        frontier.append(reached)
                    if reached != place:
                        self.origins[reached][place] = None
                        if job and next(iter(self.origins[reached])) == place:
                            self.jobs.setdefault(reached, job)

    def _next(self, place: Place, readers: dict[str, list[str]]) -> Iterator[tuple[Place, str]]:
        """The columns that are made from a place, then the tables whose rows it decides."""
        if place.column is None:
            near = self._graph.within_env(self._start, place.urn, readers.get(place.urn, []))
            decided = [(urn, "rows") for urn in near]
        else:
            for urn, column, job in sorted(self._onward.get(_key(place), ())):
                yield self._places.setdefault((urn, column.lower()), Place(urn, column)), job
            keys = (_key(place), (place.urn, ALL_COLUMNS))
            decided = sorted(each for key in keys for each in self._deciding.get(key, ()))
        for urn, use in decided:
            self.uses[Place(urn)][use] = None
            yield Place(urn), ""

    def find_gaps(self, store: Store) -> set[str]:
        """Return the partly traced models that may hide a step. What lies beyond is `untraced`."""
        if self._direction == "downstream":
            # Any untraced column of a reader may be made from this one.
            readers = {urn for each in self._neighbours.values() for urn in each}
            gaps = set(untraced_columns(store, readers))
            self.untraced |= gaps
            return gaps
        marked, gaps = untraced_columns(store, self._loaded), set()
        for urn, column in map(_key, self.distances):
            names = marked.get(urn, ())
            # A model's edge to its own table leads nowhere.
            ends_here = all(far == urn for far, _, _ in self._onward.get((urn, column), ()))
            if column in names or (ALL_COLUMNS in names and ends_here):
                gaps.add(urn)
                self.untraced.update(self._neighbours.get(urn, ()))
        return gaps

    def _load(self, tables: Collection[str]) -> None:
        self._loaded.update(tables)
        traced: set[tuple[str, str | None]] = set()
        for edge in self._graph.column_edges(tables, self._direction):
            traced |= {(edge.near, edge.far), (edge.near, edge.job)}
            for near, far in edge.pairs:
                self._onward[edge.near, near.lower()].append((edge.far, far, edge.job or ""))
        for edge in self._graph.indirect_uses(tables) if self._direction == "downstream" else ():
            traced.add((edge.near, edge.far))
            for column, use in edge.pairs:
                self._deciding[edge.near, column.lower()].append((edge.far, use))
        for table, neighbours in self._graph.neighbours(tables, self._direction).items():
            self._neighbours[table] = neighbours
            self.untraced.update(each for each in neighbours if (table, each) not in traced)


def _key(place: Place) -> tuple[str, str]:
    return place.urn, (place.column or "").lower()
