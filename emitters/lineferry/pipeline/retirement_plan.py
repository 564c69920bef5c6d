"""Works out which statements go, and which lose an edge, when a person retires something."""

from collections.abc import Collection, Iterator

from msgspec import Struct
from msgspec.structs import replace

from lineferry import clock
from lineferry.model import (
    Check,
    Contract,
    Dashboard,
    Description,
    Job,
    Lineage,
    Model,
    Query,
    Retirement,
    Statement,
    TableRetired,
    edges_in,
    tables_in,
)
from lineferry.naming import urns
from lineferry.queries.graph import Graph
from lineferry.sources import Context, Reading, ScopedFact
from lineferry.sources.base import RetiredEnv
from lineferry.store import Store
from lineferry.store.statements import SubjectRow


class RetiredCheck(Struct, frozen=True):
    urn: str
    name: str
    table: str


class RetirementPlan:
    def __init__(self, store: Store, targets: Collection[str], *, env: str | None = None) -> None:
        """`targets` are URNs. With an `env`, so is every task that has tables in no other."""
        self._statements = store.statements
        self._graph = Graph(store)
        self._env = env
        self._facts: list[ScopedFact] = []
        self._keyless: set[str] = set()
        self._instances: dict[str, str] = {}
        self._edges: set[tuple[str, str]] = set()
        self._latest = 0
        self.tables = {urn for urn in targets if urns.is_dataset(urn)}
        self.tasks: set[str] = set()
        self.dashboards: set[str] = set()
        self.checks: list[RetiredCheck] = []
        self._gone = {*targets, *self._graph.spellings(self.tables)}
        if env:
            self._gone.update(self._left_without_tables(store))
        self._gone.update(self._members(self._gone))
        rows = map(self._statements.subject_by_id, store.entities.subjects_about(self._gone))
        named = filter(None, map(self._statements.subject, sorted(self._gone)))
        for row in {row.id: row for row in (*rows, *named) if row.is_current}.values():
            self._add(row)

    @property
    def edges(self) -> int:
        return len(self._edges)

    def reading(self, context: Context, store: Store) -> Reading:
        def facts() -> Iterator[ScopedFact]:
            yield from sorted(self._facts, key=lambda each: isinstance(each[1], TableRetired))
            if self._env:
                store.runs.delete_env(self._env)
                context.memory.remember(self._env, RetiredEnv(self._latest))

        return Reading("retire", facts(), self._keyless, instances=self._instances)

    def _left_without_tables(self, store: Store) -> Iterator[str]:
        for number in store.entities.subjects_about(self._gone):
            for fact in self._statements.body(self._statements.subject_by_id(number)).facts:
                if isinstance(fact, Job | Dashboard) and self._gone.issuperset(tables_in(fact)):
                    yield fact.urn

    def _members(self, subjects: Collection[str]) -> set[str]:
        """A DAG's tasks and a task's checks: all in the scopes named after the subjects."""
        scopes = filter(None, map(self._statements.scope, subjects))
        found = {row.name for each in scopes for row in self._statements.subjects_in(each.id)}
        found.difference_update(subjects)
        return found | self._members(found) if found else found

    def _add(self, row: SubjectRow) -> None:
        body, scope = self._statements.body(row), self._statements.scope_by_id(row.scope).name
        goes = row.name in self._gone or any(map(self._is_about_what_goes, body.facts[:1]))
        kept = () if goes else tuple(filter(None, map(self._without_what_goes, body.facts)))
        self._latest = max(self._latest, row.at)
        self._edges |= self._edges_of(body.facts) - self._edges_of(kept)
        if goes:
            self._facts.append((scope, Retirement(row.name)))
            self._facts += [(scope, each) for fact in body.facts for each in self._note(fact)]
        else:
            self._keyless.update(body.keyless)
            self._instances.update(body.instances)
            # Just after the statement, so that reading that again does not undo this.
            self._facts.append((scope, Statement(row.name, kept, row.at + 1, row.rank)))
        named = {urn for fact in body.facts for urn in tables_in(fact)} & self.tables
        for urn in sorted(named.difference(body.keyless)):
            self._facts.append((scope, TableRetired(urn, clock.now())))

    def _note(self, fact: Description) -> Iterator[Retirement]:
        """List what goes, and yield the retirement of what only a contract knows of."""
        if isinstance(fact, Check):
            self.checks.append(RetiredCheck(fact.urn, fact.name, self._graph.node(fact.table)))
        elif isinstance(fact, Job):
            self.tasks.add(fact.urn)
        elif isinstance(fact, Dashboard):
            self.dashboards.add(fact.urn)
        elif isinstance(fact, Contract):
            yield from map(Retirement, fact.checks)

    def _is_about_what_goes(self, fact: Description) -> bool:
        if isinstance(fact, Model | Check | Query | Contract) and fact.table in self._gone:
            return True
        return not isinstance(fact, Lineage) and fact.urn in self._gone

    def _without_what_goes(self, fact: Description) -> Description | None:
        if fact.urn in self._gone:
            return None
        if isinstance(fact, Lineage):
            return self._lineage_left(fact)
        if isinstance(fact, Dashboard):
            return replace(fact, inputs=self._left(fact.inputs))
        if isinstance(fact, Job):
            columns = (each for each in fact.column_lineage if each.urn not in self._gone)
            return replace(
                fact,
                inputs=self._left(fact.inputs),
                outputs=self._left(fact.outputs),
                after=self._left(fact.after),
                column_lineage=tuple(map(self._lineage_left, columns)),
            )
        return fact

    def _lineage_left(self, lineage: Lineage) -> Lineage:
        upstreams = (each for each in lineage.upstreams if each.urn not in self._gone)
        return replace(lineage, upstreams=tuple(upstreams))

    def _left(self, ends: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(urn for urn in ends if urn not in self._gone)

    def _edges_of(self, facts: tuple[Description, ...]) -> set[tuple[str, str]]:
        node = self._graph.node
        edges = (edge for fact in facts for edge in edges_in(fact) if edge[2] != "columns")
        return {(node(a), node(b)) for a, b, _, _ in edges if node(a) != node(b)}
