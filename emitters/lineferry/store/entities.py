"""Reads the tables, models, jobs and dashboards of the current statements, and their edges."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from operator import itemgetter
from typing import Literal, TypeVar

import msgspec

from lineferry.store.batches import Lookups
from lineferry.store.engines import SqlConnection
from lineferry.store.lists import AMONG, listed, select_among
from lineferry.store.results import env_of

T = TypeVar("T")
Side = Literal["upstream", "downstream"]
Pairs = list[tuple[str, str]]

_ENDS = {"upstream": ("downstream", "upstream"), "downstream": ("upstream", "downstream")}
_JOB = """CASE kind WHEN 'columns' THEN (
    SELECT urn FROM entities WHERE subject = edges.subject AND kind = 'job') END"""
_LONGEST_PATTERN = 200
_decode_pairs = msgspec.json.Decoder(Pairs).decode


class StoredEntities:
    """A `node` is the URN under which an entity is shown: for a dbt model, that of its table."""

    def __init__(self, db: SqlConnection, *, is_snapshot: bool) -> None:
        self._db = db
        query = "SELECT urn, node FROM entities WHERE urn != node"
        self._tables = Lookups(db, query, "urn", read_ahead=is_snapshot)

    def is_empty(self) -> bool:
        return self._db.execute("SELECT 1 FROM entities LIMIT 1").fetchone() is None

    def count(self) -> int:
        """Each node counts once for every statement that mentions it."""
        return int(self._db.execute("SELECT count(*) FROM entities").fetchone()[0])

    def has(self, urn: str) -> bool:
        query = "SELECT 1 FROM entities WHERE urn = ?"
        return self._db.execute(query, [urn]).fetchone() is not None

    def finder(self) -> Callable[[str], object]:
        """Like `has` for many URNs, each of which is asked for before anything writes it."""
        return Lookups(self._db, "SELECT urn, 1 FROM entities WHERE 1 = 1", "urn").get

    def nodes(self) -> list[str]:
        """Each URN under which anything is shown, or that anything points to."""
        return [urn for (urn,) in self._db.execute("SELECT DISTINCT node FROM entities")]

    def envs(self) -> list[str]:
        # No env has over eight letters, and few different endings hold them.
        rows = self._db.execute(
            """SELECT DISTINCT substr(node, length(node) - 9) FROM (
                   SELECT DISTINCT node FROM entities
                   WHERE node > 'urn:li:dataset:' AND node < 'urn:li:dataset;') AS nodes"""
        )
        return sorted({env_of(ending) for (ending,) in rows})

    def table_of(self, model: str) -> str | None:
        table: str | None = self._tables.get(model)
        return table

    def models_of(self, tables: Collection[str]) -> Pairs:
        """Pairs of a model's URN and its table's."""
        query = f"SELECT urn, node FROM entities WHERE urn != node AND node {AMONG}"
        return self._db.execute(query, [listed(tables)]).fetchall()

    def tables_of_models(self) -> Pairs:
        """As `models_of`, for every table."""
        return self._db.execute("SELECT urn, node FROM entities WHERE urn != node").fetchall()

    def models(self) -> Iterable[tuple[str, bytes]]:
        """The table and the JSON of each model that has a table."""
        return self._db.execute("SELECT node, body FROM entities WHERE urn != node")

    def described(self, nodes: Iterable[str] | None, shape: type[T]) -> dict[str, list[T]]:
        """What each tool says of these nodes, or of any, as far as `shape` has fields for it.

        A model's words come before those of tools that only met the table.
        """
        query = "SELECT node, kind, urn, body FROM entities WHERE body IS NOT NULL"
        rows = select_among(self._db, query, "node", nodes)
        decode = msgspec.json.Decoder(shape).decode
        decoded = [(node, kind, urn, decode(body)) for node, kind, urn, body in rows]
        found: dict[str, list[T]] = {}
        for node, _, _, said in sorted(decoded, key=itemgetter(1, 2)):
            found.setdefault(node, []).append(said)
        return found

    def searchable(self) -> Iterable[tuple[str, str, bytes | None]]:
        """The node, name and JSON of everything but flows."""
        return self._db.execute("SELECT node, name, body FROM entities WHERE kind != 'flow'")

    def names(self) -> Iterable[tuple[str, str]]:
        """The node and name of everything but flows."""
        return self._db.execute("SELECT node, name FROM entities WHERE kind != 'flow'")

    def datasets_that_may_end_with(self, word: str) -> list[str]:
        """All whose name ends with `word` in any letter case, and perhaps some more."""
        # A URN escapes some characters, and LIKE folds the case of ASCII alone.
        ending = re.sub(r"\W+", "%", word[-_LONGEST_PATTERN:], flags=re.ASCII)
        rows = self._db.execute(
            """SELECT DISTINCT urn FROM entities
               WHERE urn > 'urn:li:dataset:' AND urn < 'urn:li:dataset;' AND urn LIKE ?""",
            [f"%{ending},%"],
        )
        return [urn for (urn,) in rows]

    def of_type(self, entity: Literal["dataFlow", "dataJob", "dashboard"]) -> Pairs:
        """Pairs of a URN and a name."""
        query = "SELECT DISTINCT urn, name FROM entities WHERE urn > ? AND urn < ?"
        return self._db.execute(query, (f"urn:li:{entity}:", f"urn:li:{entity};")).fetchall()

    def subjects_about(self, urns: Collection[str]) -> list[int]:
        """The ids of the current statements that describe, check or point to any of them."""
        rows = self._db.execute(
            f"""SELECT subject FROM entities WHERE urn {AMONG}
                UNION SELECT subject FROM checks WHERE table_urn {AMONG}
                UNION SELECT subject FROM edges WHERE upstream {AMONG}
                UNION SELECT subject FROM edges WHERE downstream {AMONG}""",
            [listed(urns)] * 4,
        )
        return sorted(subject for (subject,) in rows)

    def all_edges(self) -> Pairs:
        """The upstream and downstream end of every edge that data follows."""
        query = "SELECT upstream, downstream FROM edges WHERE kind = 'data'"
        return self._db.execute(query).fetchall()

    def edges_from(self, urns: Iterable[str], side: Side) -> Pairs:
        """Pairs of one of `urns` and a neighbour on that side of it."""
        near, far = _ENDS[side]
        query = f"SELECT {near}, {far} FROM edges WHERE kind = 'data' AND {near} {AMONG}"
        return self._db.execute(query, [listed(urns)]).fetchall()

    def edges_from_jobs(self) -> list[tuple[str, str, str]]:
        """The job, the other end and the kind of each edge that starts at a job."""
        return self._db.execute(
            """SELECT upstream, downstream, kind FROM edges
               WHERE upstream > 'urn:li:dataJob:' AND upstream < 'urn:li:dataJob;'"""
        ).fetchall()

    def column_edges_from(
        self, urns: Iterable[str], side: Side
    ) -> Iterator[tuple[str, str, Pairs, str | None]]:
        """As `edges_from`, with pairs of an upstream and a downstream column, and the job."""
        near, far = _ENDS[side]
        rows = self._db.execute(
            f"""SELECT {near}, {far}, columns, {_JOB}
                FROM edges WHERE columns IS NOT NULL AND kind != 'uses' AND {near} {AMONG}""",
            [listed(urns)],
        )
        return ((one, other, _decode_pairs(columns), job) for one, other, columns, job in rows)

    def column_edges_at(
        self, urns: Collection[str] | None
    ) -> Iterable[tuple[str, str, str, bytes | None, str | None]]:
        """Those with columns or indirect uses that have an end among `urns`, or all of them.

        Each has its upstream and downstream end, its kind, its pairs as JSON, and its job.
        """
        query = f"""SELECT upstream, downstream, kind, columns, {_JOB} FROM edges
                    WHERE (columns IS NOT NULL OR kind = 'uses')"""
        if urns is None:
            return self._db.execute(query)
        ends = f"(upstream {AMONG} OR downstream {AMONG})"
        return self._db.execute(f"{query} AND {ends}", [listed(urns)] * 2)

    def indirect_uses_of(self, urns: Iterable[str]) -> Iterator[tuple[str, str, Pairs]]:
        """One of `urns`, a reader, and pairs of a column and how it decides the reader's rows."""
        rows = self._db.execute(
            f"""SELECT upstream, downstream, columns FROM edges
                WHERE kind = 'uses' AND upstream {AMONG}""",
            [listed(urns)],
        )
        return ((one, other, _decode_pairs(pairs or b"[]")) for one, other, pairs in rows)
