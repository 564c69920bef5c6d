"""Writes the entities, edges and checks of the current statements, which the queries read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import msgspec

from lineferry.model import (
    Check,
    Dashboard,
    Description,
    Flow,
    Job,
    Model,
    Table,
    edges_in,
    tables_in,
)
from lineferry.naming import urns
from lineferry.store.batches import Batch
from lineferry.store.engines import SqlConnection
from lineferry.store.lists import AMONG_NUMBERS, listed
from lineferry.store.results import env_of

_ON_DBT = f"urn:li:dataset:({urns.platform('dbt')},"
_ENTITIES = (Model, Table, Flow, Job, Dashboard)
_encode = msgspec.json.Encoder().encode
_pairs_in = msgspec.json.Decoder(list[msgspec.Raw]).decode


class Outline(NamedTuple):
    """What some statements name."""

    entities: list[tuple[str, str, str]]
    """The kind, URN and node of each."""
    edges: list[tuple[str, str, str, int]]
    """Upstream, downstream, kind, and the number of column pairs."""
    checks: list[str]


class Index:
    """All of its methods belong in a transaction."""

    def __init__(self, db: SqlConnection) -> None:
        self._db = db
        batch = partial(Batch, db, before_writing=self._delete_removed)
        self._entities = batch("INSERT INTO entities VALUES {rows}")
        self._edges = batch("INSERT INTO edges VALUES {rows}")
        self._checks = batch(
            """INSERT INTO checks VALUES {rows} ON CONFLICT (urn) DO UPDATE
               SET subject = excluded.subject, table_urn = excluded.table_urn, env = excluded.env,
                   body = excluded.body""",
            itemgetter(0),
        )
        self._added: set[int] = set()
        self._removed: list[int] = []

    @contextmanager
    def in_batches(self) -> Iterator[None]:
        self._added, self._removed = set(), []
        with self._entities.held(), self._edges.held(), self._checks.held():
            yield

    def flush(self) -> None:
        for batch in (self._entities, self._edges, self._checks):
            batch.flush()
        self._added.clear()

    def remove(self, subject: int) -> None:
        """Only within `in_batches`."""
        if subject in self._added:
            self.flush()
        self._removed.append(subject)

    def add(self, subject: int, facts: Sequence[Description]) -> None:
        entities: dict[str, tuple[str, str, str, bytes | None]] = {}
        edges = []
        self._added.add(subject)
        for fact in facts:
            if isinstance(fact, Check):
                if not fact.never_runs:
                    row = (fact.urn, subject, fact.table, env_of(fact.table), _encode(fact))
                    self._checks.add([row])
                if fact.table.startswith(_ON_DBT):
                    continue  # A dbt dataset exists through its model, or not at all.
            for urn in tables_in(fact):
                if urn not in entities:
                    entities[urn] = ("table", urn, urns.readable_name(urn), None)
            if isinstance(fact, _ENTITIES):
                entities[fact.urn] = _entity(fact)
            edges += [
                (subject, upstream, downstream, kind, _encode(columns) if columns else None)
                for upstream, downstream, kind, columns in edges_in(fact)
            ]
        if entities:
            self._entities.add([(subject, urn, *entity) for urn, entity in entities.items()])
            self._edges.add(edges)

    def outline(self, subjects: Iterable[int]) -> Outline:
        self.flush()
        chosen = [listed(subjects)]

        def select(columns: str, table: str, condition: str = "") -> list[Any]:
            query = f"SELECT {columns} FROM {table} WHERE subject {AMONG_NUMBERS} {condition}"
            return self._db.execute(query, chosen).fetchall()

        edges = select("upstream, downstream, kind, columns", "edges", "AND kind != 'uses'")
        return Outline(
            select("kind, urn, node", "entities"),
            [(a, b, kind, len(_pairs_in(pairs)) if pairs else 0) for a, b, kind, pairs in edges],
            [urn for (urn,) in select("urn", "checks")],
        )

    def remove_renamed(self, aliased: Callable[[str], str]) -> None:
        """Drop the old name of an aliased table, once no edge or check is left on it."""
        rows = self._db.execute(
            """SELECT urn FROM entities WHERE kind = 'table'
               UNION SELECT urn FROM proposals WHERE aspect = 'datasetKey'"""
        ).fetchall()
        renamed = [{"urn": urn} for (urn,) in rows if aliased(urn) != urn]
        unused = """urn = :urn
            AND NOT EXISTS (SELECT 1 FROM edges WHERE upstream = :urn OR downstream = :urn)
            AND NOT EXISTS (SELECT 1 FROM checks WHERE table_urn = :urn)"""
        self._db.executemany(f"DELETE FROM entities WHERE kind = 'table' AND {unused}", renamed)
        # Otherwise each refresh would bring it back to DataHub.
        self._db.executemany(
            f"""DELETE FROM proposals WHERE destination IN (SELECT id FROM destinations)
                AND {unused} AND NOT EXISTS (SELECT 1 FROM outbox WHERE proposal = id)""",
            renamed,
        )

    def _delete_removed(self) -> None:
        removed, self._removed = self._removed, []
        for table in ("entities", "edges", "checks") if removed else ():
            query = f"DELETE FROM {table} WHERE subject {AMONG_NUMBERS}"
            self._db.execute(query, [listed(removed)])


def _entity(fact: Table | Model | Flow | Job | Dashboard) -> tuple[str, str, str, bytes]:
    node = fact.urn
    if isinstance(fact, Model):
        node = fact.table or node
        fact = msgspec.structs.replace(fact, compiled_sql=None)
    elif isinstance(fact, Job):
        fact = msgspec.structs.replace(fact, column_lineage=())
    name = fact.name if isinstance(fact, Dashboard) else urns.readable_name(node)
    return type(fact).__name__.lower(), node, name, _encode(fact)
