"""What a change to some tables reaches in the store: checks, tasks, tables and dashboards."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from lineferry.model import Check
from lineferry.queries.answers import Consequence, Consequences, Effect, TableChange
from lineferry.queries.graph import Graph
from lineferry.queries.nodes import Nodes, kind_of
from lineferry.store import Store


def find_consequences(
    store: Store,
    nodes: Nodes,
    changes: Sequence[TableChange],
    project: str,
    judged: Collection[str],
) -> Consequences:
    spread = _Spread(nodes.graph, changes, judged)
    spread.follow()
    described = {node.urn: node for node in nodes.get([*spread.changes, *spread.writers])}
    found = defaultdict(list)
    for urn, (effect, because) in spread.explained({u: n.name for u, n in described.items()}):
        node, built = described[urn], spread.writers.get(urn)
        ends = (built.urn if built else None, tuple(spread.parents.get(urn, ())))
        found[node.kind].append(
            Consequence(urn, node.name, effect, because, node.platform, node.owners, *ends)
        )
    checks = []
    for check in store.results.checks_on(nodes.graph.spellings(list(spread.changes))):
        change = spread.changes[nodes.graph.node(check.table)]
        is_judged = check.tool == "dbt" and check.pipeline == project
        if not is_judged and (each := _judged(check, change, described[change.urn].name)):
            checks.append(each)
    return Consequences(
        tuple(checks),
        tuple(found["task"]),
        tuple(found["table"]),
        tuple(found["dashboard"]),
        {change.urn: owners for change in changes if (owners := described[change.urn].owners)},
    )


def _judged(check: Check, change: TableChange, table: str) -> Consequence | None:
    words = set(re.findall(r"\w+", f"{check.name} {check.logic or ''}".lower()))
    words.add((check.column or "").lower())
    lost, changed = (
        [n for n in names if n.lower() in words] for names in (change.lost, change.changed)
    )
    is_schema_check = "schema" in f"{check.kind} {check.name}".lower()
    if change.effect in (Effect.BREAKS, Effect.BLOCKED):
        effect, because = Effect.BLOCKED, f"checks {table}, which will not build"
    elif lost:
        effect, because = Effect.BREAKS, f"names {table}.{lost[0]}, which is removed"
    elif change.effect is Effect.UNKNOWN:
        effect, because = Effect.UNKNOWN, f"checks {table}, which may change"
    elif changed:
        effect, because = Effect.CHANGES, f"names {table}.{changed[0]}, which changes"
    elif change.rows or is_schema_check or "*" in change.changed:
        what = "rows" if change.rows else "columns"
        effect, because = Effect.CHANGES, f"checks {table}, whose {what} change"
    else:
        return None
    return Consequence(
        check.urn, check.name, effect, f"{check.name} {because}", check.tool, table=change.urn
    )


class _Spread:
    """Follows columns where a reader's use of them is known in full, and else whole tables."""

    def __init__(
        self, graph: Graph, changes: Sequence[TableChange], judged: Collection[str]
    ) -> None:
        self._graph = graph
        self._given = {change.urn: change for change in changes}
        self._judged = {*judged, *self._given}
        self._traced: set[tuple[str, str]] = set()
        self.changes = dict(self._given)
        self.parents: dict[str, dict[str, None]] = defaultdict(dict)
        self._reasons: dict[str, tuple[str, str | None]] = {}
        """For each node that was reached, the node before it and the lost column that it reads."""
        self.writers = {
            task: change
            for change in reversed(changes)
            for task in graph.writers.get(change.urn, ())
            if change.effect is not Effect.GROWS
        }

    def follow(self) -> None:
        frontier = [
            urn for urn, change in self.changes.items() if change.effect is not Effect.GROWS
        ]
        while frontier:
            neighbours = self._graph.neighbours(frontier, "downstream")
            tasks = {far for fars in neighbours.values() for far in fars if kind_of(far) == "task"}
            written = self._graph.neighbours(tasks, "downstream")
            uses = self._uses(frontier)
            expanded, frontier = frontier, []
            for near in expanded:
                for far in self._graph.within_env(
                    self._table_before(near), near, neighbours.get(near, [])
                ):
                    # A task that only builds the project's models is affected when they are.
                    runs_dbt = written.get(far) and self._judged.issuperset(written[far])
                    is_open = far not in self._judged and not runs_dbt
                    if is_open and self._reach(self.changes[near], far, uses.get((near, far))):
                        frontier.append(far)

    def explained(self, names: dict[str, str]) -> Iterator[tuple[str, tuple[Effect, str]]]:
        for task, change in self.writers.items():
            fails = change.effect in (Effect.BREAKS, Effect.BLOCKED)
            if fails or task not in self._reasons:
                because = f"{names[task]} builds {names[change.urn]}, which {_state(change)}"
                yield task, (change.effect, because)
                self._reasons.pop(task, None)
        for urn, (near, lost) in self._reasons.items():
            verb = "is written by" if kind_of(near) == "task" else "reads"
            what = f".{lost}, which is removed" if lost else f", which {_state(self.changes[near])}"
            yield urn, (self.changes[urn].effect, f"{names[urn]} {verb} {names[near]}{what}")

    def _table_before(self, urn: str) -> str:
        return self._reasons[urn][0] if kind_of(urn) == "task" else urn

    def _uses(self, tables: Collection[str]) -> dict[tuple[str, str], list[tuple[str, str | None]]]:
        """For two tables: a column of the first, and one of the second or None for its rows."""
        found: dict[tuple[str, str], list[tuple[str, str | None]]] = defaultdict(list)
        for edge in self._graph.column_edges(tables, "downstream"):
            found[edge.near, edge.job or edge.far] += [(a.lower(), b) for a, b in edge.pairs]
        for edge in self._graph.indirect_uses(tables):
            found[edge.near, edge.far] += [(column.lower(), None) for column, _ in edge.pairs]
            self._traced.add((edge.near, edge.far))
        return found

    def _reach(
        self, near: TableChange, far: str, uses: list[tuple[str, str | None]] | None
    ) -> bool:
        """Return whether more is now known to be affected in `far`."""
        lost = {name.lower(): name for name in near.lost}
        touched = {*lost, *(name.lower() for name in near.changed)}
        hits = [(own, other) for own, other in uses or () if own in touched or own == "*"]
        is_traced = (near.urn, far) in self._traced and "*" not in touched
        rows = near.rows or not is_traced or any(other is None for _, other in hits)
        if not (rows or hits) or not (near.rows or touched):
            return False
        self.parents[far][near.urn] = None
        missing = next((lost[own] for own, _ in hits if own in lost), None)
        effect = {Effect.BREAKS: Effect.BLOCKED}.get(near.effect, near.effect)
        # A star would only pass the loss on, and lineage does not tell it from a name.
        effect = Effect.UNKNOWN if missing and effect is Effect.CHANGES else effect
        if missing and any(own in lost and other is None for own, other in hits):
            effect = Effect.BREAKS
        before = self.changes.get(far) or TableChange(far, effect)
        changed = tuple(dict.fromkeys([*before.changed, *(other for _, other in hits if other)]))
        worst = min(effect, before.effect, key=list(Effect).index)
        after = TableChange(far, worst, rows or before.rows, changed)
        if far not in self._reasons or worst is not before.effect:
            self._reasons[far] = near.urn, missing
        is_new, self.changes[far] = after != self.changes.get(far), after
        return is_new


def _state(change: TableChange) -> str:
    if change.effect in (Effect.BREAKS, Effect.BLOCKED):
        return "will not run" if kind_of(change.urn) == "task" else "will not build"
    if change.lost:
        return f"loses {', '.join(change.lost[:3])}"
    return "may change" if change.effect is Effect.UNKNOWN else "changes"
