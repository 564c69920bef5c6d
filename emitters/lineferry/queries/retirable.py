"""Finds what a person means to retire. Beside nodes, that may be a DAG or a check."""

from collections.abc import Collection, Iterable

from lineferry.model import Check
from lineferry.naming import urns
from lineferry.queries.graph import Graph
from lineferry.queries.lookup import Lookup, UnknownNameError
from lineferry.store import Store
from lineferry.store.results import env_of


class Retirable:
    def __init__(self, store: Store, env: str | None) -> None:
        self._store = store
        self._env = env
        self._graph = Graph(store)
        self._lookup = Lookup(store, self._graph, env)

    def tables_of_env(self) -> set[str]:
        envs = self._store.entities.envs()
        if self._env not in envs:
            known = ", ".join(envs) or "none"
            raise UnknownNameError(f"The store has no table in {self._env}. Its envs: {known}.")
        tables = filter(urns.is_dataset, set(self._store.entities.nodes()))
        return {self._graph.node(urn) for urn in tables if env_of(urn) == self._env}

    def resolve(self, name: str) -> str:
        """The URN of the table, task or dashboard of that name; else of the DAG or the check."""
        name = name.strip()
        if self._lookup.matches(name):
            return self._lookup.resolve(name)
        flows = [urn for urn, own in self._store.entities.of_type("dataFlow") if name in (urn, own)]
        if len(flows) > 1:
            raise UnknownNameError(f"`{name}` fits {len(flows):,} DAGs. Give the URN:", flows)
        checks = self._checks_on(self._store.results.checked_tables())
        return next(iter(flows), None) or _one(name, checks) or self._lookup.resolve(name)

    def check_of(self, urn: str, name: str) -> str:
        """The URN of the check of that name on a table, or among those that a task reports."""
        if scope := self._store.statements.scope(urn):
            rows = self._store.statements.subjects_in(scope.id)
            checks = [check for row in rows if (check := self._store.results.check(row.name))]
        else:
            checks = self._checks_on(self._graph.spellings([urn]))
        if found := _one(name.strip(), checks):
            return found
        advice = "It has:" if checks else "It has none."
        message = f"{urns.readable_name(urn)} has no check called `{name}`. {advice}"
        raise UnknownNameError(message, sorted(check.name for check in checks))

    def _checks_on(self, tables: Collection[str]) -> list[Check]:
        wanted = [urn for urn in tables if self._env in (None, env_of(urn))]
        return self._store.results.checks_on(wanted)


def _one(name: str, checks: Iterable[Check]) -> str | None:
    """The check with that URN or name, with or without its pipeline and in any letter case."""
    wanted = name.casefold()
    found = [
        check
        for check in checks
        for spellings in [(check.urn, check.name, check.name.removeprefix(f"[{check.pipeline}] "))]
        if wanted in map(str.casefold, spellings)
    ]
    if len(found) > 1:
        lines = [f"{each.urn}  {each.name} on {urns.readable_name(each.table)}" for each in found]
        raise UnknownNameError(f"`{name}` fits {len(found):,} checks. Give the URN:", lines)
    return found[0].urn if found else None
