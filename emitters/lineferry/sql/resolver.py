"""Resolve a query in one pass, from the inside out.

Each CTE and subquery becomes a `Relation` whose fields already hold their final origins,
so nothing is walked twice, however often it is used.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from sqlglot import exp

from lineferry.sql.expressions import (
    origins_of,
    value_of,
    visit_subqueries,
)
from lineferry.sql.names import constant_text, shown, storage_uri
from lineferry.sql.parsing import MAX_DEPTH, TOO_DEEP, parse
from lineferry.sql.pivots import pivoted, recognized
from lineferry.sql.platforms import DialectRules
from lineferry.sql.records import IndirectUse, Name, SqlError, Use
from lineferry.sql.relations import (
    METADATA,
    Field,
    Gap,
    Origins,
    Relation,
    Word,
    stacked,
    untraced,
)
from lineferry.sql.scope import Cte, FromItem, Reads, Scope
from lineferry.sql.select_list import select_list
from lineferry.sql.sources import add_joins, add_source
from lineferry.sql.uses import all_origins, note_clauses, note_order

_DBT_CTE_PREFIX = "__dbt__cte__"
_DEEP = 20
_FRAMES_PER_LEVEL = 12
_recursion_limit_lock = threading.RLock()


class Resolver:
    """Resolves the queries of one statement, and collects what they read."""

    def __init__(
        self,
        platform: DialectRules,
        relation_of: Callable[[Name], Relation],
        opaque_ctes: Collection[str] = (),
    ) -> None:
        self.platform = platform
        self.reads: Reads = set()
        self._uses: dict[Use, Origins] = {}
        self._relation_of = relation_of
        self._opaque = {name.lower(): name for name in opaque_ctes}
        self._tables: dict[Name, tuple[Name, Relation]] = {}
        self._server: tuple[str, int] | None = None
        self._depth = 0

    def read_table(self, name: Name) -> Relation:
        if self.platform.is_system_table(name):
            return METADATA
        if self._server:
            server, parts = self._server
            if len(name) != parts:
                return untraced(
                    f"it comes from a table on {shown(server)} that is not named in full"
                )
            name = (server, *name)
        key = self.platform.table_key(name)
        if key not in self._tables:
            self._tables[key] = name, self._relation_of(name)
        first_spelling, relation = self._tables[key]
        self.reads.add(first_spelling)
        return relation

    def read_location(self, text: str) -> None:
        if uri := storage_uri(text):
            self.reads.add(uri)

    def note_use(self, use: Use, origins: Origins) -> None:
        self._uses[use] = self._uses[use] | origins if use in self._uses else origins

    def indirect_uses(self) -> tuple[IndirectUse, ...]:
        """A column that no one table is known to have counts for each that may have it."""
        unknown = [name for name, relation in self._tables.values() if relation.rest]
        found = {
            IndirectUse(table, origin.column if origin.table else origin.column.split(".")[-1], use)
            for use, origins in self._uses.items()
            for origin in origins
            for table in ((origin.table,) if origin.table else unknown)
            if table in self.reads and type(origin) is not Gap
        }
        return tuple(sorted(found))

    def read_cte(self, cte: Cte) -> Relation:
        cte.used = True
        self.reads |= cte.reads
        return cte.relation

    def query(self, node: exp.Expr, outer: Scope | None, *, as_value: bool = False) -> Relation:
        """The columns of a query; `as_value` when it stands inside an expression."""
        self._depth += 1
        try:
            if self._depth != _DEEP:
                return self._query(node, outer, as_value)
            with _higher_recursion_limit():
                return self._query(node, outer, as_value)
        finally:
            self._depth -= 1

    def query_in_text(
        self, text: exp.Expr, scope: Scope, *, server: tuple[str, int] | None = None
    ) -> Relation:
        """The columns of a query that stands in a string.

        A `server` runs it: that name goes before each table's, which must have so many parts.
        """
        sql = constant_text(text)
        if sql is None:
            return untraced("it comes from a query that is only put together at run time")
        try:
            tree = parse(sql, self.platform)
        except SqlError:
            return untraced("it comes from a query in a string that cannot be parsed")
        outer_server, self._server = self._server, server or self._server
        try:
            return self.query(tree, None if server else scope)
        finally:
            self._server = outer_server

    def _query(self, node: exp.Expr, outer: Scope | None, as_value: bool) -> Relation:
        scope = self.scope_with_ctes(node, outer)
        if isinstance(node, exp.Select):
            return self._select(node, scope, as_value)
        if isinstance(node, exp.SetOperation):
            return self._set_operation(node, scope)
        if isinstance(node, exp.Values):
            return _values(node, scope)
        if isinstance(node, exp.Pivot):
            add_source(node.this, scope)
            sources = [source for named in scope.sources.values() for source in named]
            return pivoted(node, FromItem(scope.row, sources[0].path if sources else ()), scope)
        if isinstance(node, exp.Subquery) and not node.args.get("pivots"):
            relation = self.query(node.this, scope, as_value=as_value)
            visit_subqueries([node.args.get(key) for key in ("where", "limit")], scope)
            note_order(node, relation, scope)
            return relation
        if isinstance(node, exp.Subquery | exp.Table | exp.Unnest):
            add_source(node, scope)
            return scope.row
        return self.other_statement(node, scope)

    def other_statement(self, node: exp.Expr, scope: Scope) -> Relation:
        """Something else where a query may stand. Scripts allow a write with RETURNING."""
        visit_subqueries(node.args.values(), scope)
        if isinstance(node.this, exp.Table):  # DuckDB's SUMMARIZE t
            add_source(node.this, scope)
        return untraced(f"it comes from {node.key.upper()}, which is not understood")

    def scope_with_ctes(self, node: exp.Expr, outer: Scope | None) -> Scope:
        scope = Scope(self, outer)
        if clause := node.args.get("with_"):
            recursive = bool(clause.args.get("recursive")) or self.platform.implicit_recursion
            for cte in clause.expressions:
                self._define(cte, scope, recursive)
        return scope

    def _define(self, node: exp.Expr, scope: Scope, recursive: bool) -> None:
        word = scope.word(node.args["alias"].this)
        key = word.stored.lower()
        if node.args.get("scalar"):  # ClickHouse's `WITH 1 + a AS b`
            if isinstance(node.this, exp.Query):
                scope.aliases[key] = value_of(node.this, scope)
            else:
                scope.constants.append(node)
            return
        if key in self._opaque:
            cte = self._opaque_cte(node, scope, (self._opaque[key],))
        elif key.startswith(_DBT_CTE_PREFIX):
            with self._reads_set_aside() as reads:
                cte = Cte(self._cte_body(node, word, scope, recursive), reads)
        else:
            cte = Cte(self._cte_body(node, word, scope, recursive), set())
        scope.ctes[word.stored] = cte
        if not self.platform.reports_folded:
            scope.ctes.setdefault(key, cte)

    def _opaque_cte(self, node: exp.Expr, scope: Scope, name: Name) -> Cte:
        relation = self._relation_of(name)
        if relation.rest:
            with self._reads_set_aside():
                body = self.query(node.this, scope)
            unlisted = relation.rest
            fields = [unlisted.field(Word(f.name, f.stored)) for f in body.fields if not f.assumed]
            relation = Relation(fields, unlisted if body.rest else None, body.placed)
        return Cte(relation, {name})

    @contextmanager
    def _reads_set_aside(self) -> Iterator[Reads]:
        kept, self.reads = self.reads, set()
        try:
            yield self.reads
        finally:
            self.reads = kept

    def _cte_body(self, node: exp.Expr, word: Word, scope: Scope, recursive: bool) -> Relation:
        columns = scope.column_list(node.args["alias"])
        body = node.this
        while isinstance(body, exp.Subquery) and not body.args.get("with_"):
            body = body.this
        if not (recursive and isinstance(body, exp.Union)):
            return self.query(node.this, scope).renamed(columns)
        # The first branch cannot see the CTE, so there its name means a table.
        inner = self.scope_with_ctes(body, scope)
        first, steps = _branches(body)
        anchor = self.query(first, inner)
        itself = inner.ctes[word.stored] = Cte(anchor.renamed(columns), set())
        # Each round carries origins one column further, so this many are enough.
        for _ in range(len(anchor.fields) + len(columns) + 2):
            before = [field.origins for field in itself.relation.fields]
            itself.relation = self._combined(anchor, steps, inner).renamed(columns)
            if not itself.used or before == [field.origins for field in itself.relation.fields]:
                break
        return itself.relation

    def _set_operation(self, node: exp.Expr, scope: Scope) -> Relation:
        first, steps = _branches(node)
        return self._combined(self.query(first, scope), steps, scope)

    def _combined(self, first: Relation, steps: list[exp.Expr], scope: Scope) -> Relation:
        run, run_by_name, compared = [first], False, 0
        for step in steps:
            branch = self.query(step.expression, scope)
            visit_subqueries([step.args.get("limit")], scope)
            if step.args.get("distinct") or not isinstance(step, exp.Union):
                for each in (*run[compared:], branch):
                    self.note_use("set", all_origins(each))
                compared = len(run)
            if isinstance(step, exp.Except):  # its right side only filters
                continue
            by_name = bool(step.args.get("by_name"))
            if by_name != run_by_name:
                run, run_by_name = [stacked(run, by_name=run_by_name)], by_name
                compared = 0
            run.append(branch)
        relation = stacked(run, by_name=run_by_name)
        note_order(steps[-1], relation, scope)
        return relation

    def _select(self, node: exp.Expr, scope: Scope, as_value: bool) -> Relation:
        clauses = node.args
        if source := clauses.get("from_"):
            add_source(source.this, scope)
        add_joins(node, scope)
        if match := clauses.get("match"):
            scope.row = recognized(match, scope)
            scope.add(FromItem(scope.row, (match.alias.lower(),), aliased=True))
        if self.platform.aliases_hide_columns:
            _evaluate_constants(scope)
        for window in clauses.get("windows") or ():
            scope.windows[window.name.lower()] = origins = origins_of([window], scope)
            self.note_use("window", origins)
        relation = select_list(node.expressions, scope)
        note_clauses(node, relation, scope)
        if excluded := {column.name.lower() for column in clauses.get("exclude") or ()}:
            kept = [field for field in relation.fields if field.stored.lower() not in excluded]
            relation = Relation(kept, relation.rest)
        if as_value and scope.unnested and len(relation.fields) == 1 and not relation.rest:
            # `(select count(*) from unnest(items))` is a function of `items`.
            only = relation.fields[0]
            if not only.origins:
                return Relation([Field(only.name, only.stored, scope.unnested)])
        return relation


def _evaluate_constants(scope: Scope) -> None:
    """ClickHouse's `WITH a + 1 AS b` holds in subqueries too, over the columns of each."""
    for holder in reversed(list(scope.chain())):
        for constant in holder.constants:
            if holder is scope or not constant.this.find(exp.Query):
                scope.aliases[constant.alias.lower()] = value_of(constant.this, scope)


def _values(node: exp.Expr, scope: Scope) -> Relation:
    rows = [row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions]
    fields = []
    for position, cells in enumerate(zip(*rows, strict=False), start=1):
        name = f"column{position}"
        fields.append(Field(name, name, origins_of(cells, scope)))
    return Relation(fields)


def _branches(node: exp.Expr) -> tuple[exp.Expr, list[exp.Expr]]:
    """The first query of a chain of set operations, and the operations in order."""
    steps = [node]
    while isinstance(steps[-1].this, exp.SetOperation) and not steps[-1].this.args.get("with_"):
        steps.append(steps[-1].this)
    return steps[-1].this, steps[::-1]


@contextmanager
def _higher_recursion_limit() -> Iterator[None]:
    """Make room for subqueries as deep as the parser allows, which Python's default lacks."""
    with _recursion_limit_lock:
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + MAX_DEPTH * _FRAMES_PER_LEVEL)
        try:
            yield
        finally:
            sys.setrecursionlimit(limit)


@contextmanager
def resolving(line: int) -> Iterator[None]:
    """Turn the ways in which a tree can defeat the resolver into `SqlError`."""
    try:
        yield
    except RecursionError:
        raise SqlError(f"line {line}: {TOO_DEEP}") from None
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        # sqlglot accepts much that no database would, and leaves odd trees for it.
        raise SqlError(f"line {line}: the statement has a shape that is not supported") from error
