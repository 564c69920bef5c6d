"""What leads to what in a graph that is in memory, and where in it the failures begin."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Mapping, Sequence

Neighbours = Mapping[str, Iterable[str]]


def reachable(starts: Iterable[str], neighbours: Neighbours) -> dict[str, None]:
    """The starts and all that they lead to, the nearest first."""
    seen = dict.fromkeys(starts)
    waiting = deque(seen)
    while waiting:
        for node in neighbours.get(waiting.popleft(), ()):
            if node not in seen:
                seen[node] = None
                waiting.append(node)
    return seen


def topmost(failing: Collection[str], downstream: Neighbours) -> list[str]:
    """Those of the failing tables that have no failure above them."""

    def below(tables: Iterable[str]) -> Collection[str]:
        return reachable((e for table in tables for e in downstream.get(table, ())), downstream)

    shadowed = below(failing)
    top = [table for table in failing if table not in shadowed]
    explained = reachable(top, downstream)
    # What is left lies in or below a circle, in which no table comes first.
    rest = {table: below([table]) for table in failing if table not in explained}
    return top + [a for a in rest if all(b in rest[a] for b in rest if a in rest[b])]


def first_failures(failing: Iterable[str], downstream: Neighbours) -> dict[str, str]:
    """For each node below a failing table, the nearest such table with no failure above it."""
    failing = sorted(failing)
    nearest = _nearest_other(failing, downstream)
    # Tables that fail in a circle all have a failure above them, so the nearest must do.
    return nearest | _nearest_other([each for each in failing if each not in nearest], downstream)


def _nearest_other(sources: Sequence[str], downstream: Neighbours) -> dict[str, str]:
    # Each node keeps two sources, because in a cycle the first to arrive may be itself.
    arrived: dict[str, list[str]] = defaultdict(list)
    waiting = deque((source, source) for source in sources)
    nearest: dict[str, str] = {}
    while waiting:
        node, source = waiting.popleft()
        for child in downstream.get(node, ()):
            if source != child and source not in arrived[child] and len(arrived[child]) < 2:
                arrived[child].append(source)
                nearest.setdefault(child, source)
                waiting.append((child, source))
    return nearest
