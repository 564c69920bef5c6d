"""The questions that can be put to the store."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import cast

from lineferry import clock
from lineferry.config.home import Home
from lineferry.config.remote import find_remote
from lineferry.config.settings import checked_env
from lineferry.errors import InputError
from lineferry.model import ProjectDefinition
from lineferry.queries import walks
from lineferry.queries.answers import (
    Consequences,
    Direction,
    Finding,
    Node,
    Overview,
    Schema,
    TableChange,
    TableStatus,
    Verdict,
    Walk,
)
from lineferry.queries.causes import Causes, Explanation
from lineferry.queries.columns import read_schema
from lineferry.queries.consequences import find_consequences
from lineferry.queries.gating import Rules, judge
from lineferry.queries.history import HistoryEntry, timeline
from lineferry.queries.lookup import Lookup, UnknownNameError, empty_store
from lineferry.queries.nodes import Nodes
from lineferry.queries.statuses import Statuses
from lineferry.store import Store


@contextmanager
def open_catalog(home: Home = None, *, env: str | None = None) -> "Iterator[Catalog]":
    """The store as it is now, for reading. It neither waits for a writer nor holds one up.

    With an `env`, names and lists cover only the tables in it. With LINEFERRY_URL, the server
    answers, and each answer is of its own moment.
    """
    if remote := find_remote():
        from lineferry.client.catalog import RemoteCatalog

        yield cast(Catalog, RemoteCatalog(Catalog, remote, checked_env_option(env)))
        return
    with Store.snapshot(home) as store:
        yield Catalog(store, env=env)


def checked_env_option(env: str | None) -> str | None:
    try:
        return None if env is None else checked_env(env)
    except ValueError as error:
        raise InputError(str(error)) from None


class Catalog:
    """Answers about one moment. It remembers what it has read, so make a new one after a write.

    A `table` is a URN, an unambiguous tail of a name, or `platform:name`. One that fits nothing
    or several things raises `UnknownNameError`, which lists the candidates.
    """

    def __init__(self, store: Store, *, env: str | None = None) -> None:
        self._store = store
        self._now = clock.now()
        self._nodes = Nodes(store, self._now)
        self._statuses = Statuses(store, self._nodes, self._now)
        self._lookup = Lookup(store, self._nodes.graph, checked_env_option(env))

    @property
    def is_empty(self) -> bool:
        """Whether the store has nothing to ask about."""
        return self._store.entities.is_empty()

    @property
    def envs(self) -> list[str]:
        """Each env in which the store has a table."""
        return self._nodes.graph.envs()

    def node(self, table: str) -> Node:
        """A table, task or dashboard, with its health, owners and tags."""
        return self._nodes.get([self._resolve(table)])[0]

    def search(self, text: str, *, limit: int = 20) -> list[Node]:
        """What holds every word of `text` in its name, columns or description, the best first."""
        return self._nodes.get(self._lookup.search(text)[:limit])

    def schema(self, table: str) -> Schema:
        """The table's columns and types, and the SQL that makes it."""
        return read_schema(self._store, self._nodes, self._resolve(table))

    def upstream(self, table: str, *, column: str | None = None, depth: int | None = None) -> Walk:
        """What the table, or one of its columns, is made from."""
        return self._walk(table, "upstream", column, depth)

    def downstream(
        self, table: str, *, column: str | None = None, depth: int | None = None
    ) -> Walk:
        """What is made from the table, or from one of its columns."""
        return self._walk(table, "downstream", column, depth)

    def status(self, table: str, *, history: int = 10) -> TableStatus:
        """The table's checks from every tool, each with its last `history` results."""
        return self._statuses.one(self._resolve(table), history)

    def statuses(self, *, history: int = 10) -> list[TableStatus]:
        """The status of every table, the worst first. With no `history` it is much quicker."""
        health, blamed = self._statuses.ranking(self._lookup.admits)
        return self._statuses.many(health, blamed, history)

    def overview(self, *, limit: int | None = 40, history: int = 10) -> Overview:
        """How many tables are in each state, and the status of the worst `limit` of them."""
        return self._statuses.overview(self._statuses.ranking(self._lookup.admits), limit, history)

    def gate(
        self,
        table: str,
        *,
        upstream: bool = False,
        max_age: timedelta | None = None,
        fail_on_warn: bool = False,
        allow_unrun: bool = False,
        allow_failed_runs: bool = False,
    ) -> Verdict:
        """Whether the table's checks, and with `upstream` those of all its sources, are good.

        A check blocks if it failed, errored, is older than `max_age`, was skipped or has never
        run. `allow_unrun` judges a skipped check by its last real result and leaves out one that
        has none. A table without any result never passes, and neither does an empty store.
        A failed run of a model or task that writes the table blocks until a later one succeeds,
        unless `allow_failed_runs` is set.
        """
        if self.is_empty:
            nothing = Finding(table=table, reason=empty_store(self._store.location))
            return Verdict(passed=False, table=None, blockers=(nothing,))
        limit = None if max_age is None else max_age.total_seconds() * 1000
        rules = Rules(self._now, limit, fail_on_warn, allow_unrun, allow_failed_runs)
        return judge(self._nodes, self.node(table), rules, upstream=upstream)

    def history(self, table: str, *, since: timedelta = timedelta(days=30)) -> list[HistoryEntry]:
        """The table's results, runs, changes and measurements of that age, the oldest first."""
        start = max(0, self._now - since // timedelta(milliseconds=1))
        return timeline(self._store, self._nodes, self._resolve(table), start)

    def why(self, table: str) -> Explanation:
        """Each failure at or above the table that has none above it, and what led up to it."""
        status, causes = self.status(table, history=1), Causes(self._store, self._nodes)
        found = tuple(map(causes.described, causes.first(status.urn)))
        return Explanation(table=status, causes=found)

    def dbt_project(
        self, name: str, env: str, *, with_sql: bool = True
    ) -> ProjectDefinition | None:
        """The project as it was last ingested in that env, if it was.

        Without SQL and columns, which are most of it, it still gives the URN of each node.
        """
        from lineferry.sources.dbt.definitions import recall_definitions

        return recall_definitions(self._store.memory(), name, env, with_sql=with_sql)

    def consequences(
        self, changes: Sequence[TableChange], *, project: str = "", judged: Sequence[str] = ()
    ) -> Consequences:
        """The checks, tasks, tables and dashboards that changes to some tables reach.

        The dbt tests of `project` and the `judged` tables are left out, with all behind them.
        """
        return find_consequences(self._store, self._nodes, changes, project, judged)

    def _resolve(self, table: str) -> str:
        if self.is_empty:
            raise UnknownNameError(empty_store(self._store.location))
        return self._lookup.resolve(table)

    def _walk(
        self, table: str, direction: Direction, column: str | None, depth: int | None
    ) -> Walk:
        if depth is not None and depth < 1:
            raise InputError("`depth` must be 1 or more. Leave it out to walk to the end.")
        start = self._resolve(table)
        if column is None:
            return walks.walk_tables(self._nodes, start, direction, depth)
        return walks.walk_column(self._store, self._nodes, start, column, direction, depth)
