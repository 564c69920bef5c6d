"""Evaluates a query: its CTEs, set operations and SELECTs."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import zip_longest

from msgspec.structs import replace
from sqlglot import exp

from lineferry.sql.parsing import check_size, parse
from lineferry.sql.platforms import DialectRules
from lineferry.sql.records import Name, SqlError
from lineferry.sql.resolver import resolving
from lineferry.sql.symbolic.frame import Frame
from lineferry.sql.symbolic.from_clause import pivoted, read_from, with_names
from lineferry.sql.symbolic.selects import limited, select, sort_keys
from lineferry.sql.symbolic.terms import (
    Flaw,
    NamedValue,
    RowSet,
    SymbolicTable,
    TermPool,
    Value,
    used,
)
from lineferry.sql.symbolic.types import common_type
from lineferry.sql.symbolic.values import evaluate

# A CTE is evaluated when it is first read, so a longer chain of them could exhaust the stack.
_LONGEST_LAZY_CHAIN = 16


def parse_query(sql: str, platform: DialectRules) -> exp.Expr:
    check_size(sql)
    tree = parse(sql.removeprefix("\ufeff"), platform, exact=True)
    if not isinstance(tree, exp.Query | exp.Values | exp.Pivot):
        raise SqlError("the statement is not a query")
    return tree


class Evaluator:
    """Evaluates one query, and collects its `flaws`.

    `table` gives what a name stands for. `inlined` may say more about the causes in a CTE.
    """

    def __init__(
        self,
        terms: TermPool,
        platform: DialectRules,
        table: Callable[[Name], SymbolicTable],
        inlined: Callable[[str, SymbolicTable], SymbolicTable] = lambda name, table: table,
    ) -> None:
        self.terms = terms
        self.platform = platform
        self.flaws: dict[Flaw, None] = {}
        self._table = table
        self._inlined = inlined

    def result(self, tree: exp.Expr) -> SymbolicTable:
        """The table that the query would make, or `SqlError` if it is not understood."""
        with resolving(1):
            frame = Frame(self, None)
            table = with_names(self.query(tree, None), None, frame)
        names = [column.name for column in table.columns if column.is_named]
        for name in names if len(set(names)) < len(names) else ():
            if names.count(name) > 1:
                frame.flaw(f"has two columns called {name.lower()}")
        return table

    def table(self, name: Name) -> SymbolicTable:
        return self._table(name)

    def query(self, node: exp.Expr, outer: Frame | None) -> SymbolicTable:
        frame = Frame(self, self._with_ctes(node, outer))
        if isinstance(node, exp.Select):
            return select(node, frame)
        if isinstance(node, exp.Values):
            return self._values(node, frame)
        if isinstance(node, exp.SetOperation):
            table = self._set_operation(node, frame)
        elif isinstance(node, exp.Subquery) and not node.args.get("pivots"):
            table = self.query(node.this, frame)
        elif isinstance(node, exp.Pivot):
            read_from(node.this, frame)
            return pivoted(node, frame.row, frame.bindings, frame)
        elif isinstance(node, exp.Table | exp.Subquery | exp.Unnest):
            read_from(node, frame)
            return frame.row
        else:
            raise SqlError(f"it has {node.key.upper()}, which is not understood")
        frame.row = table
        return table.with_rows(limited(node, table.rows, sort_keys(node, table, frame), frame))

    def _with_ctes(self, node: exp.Expr, outer: Frame | None) -> Frame | None:
        clause = node.args.get("with_")
        if not clause:
            return outer
        may_recur = bool(clause.args.get("recursive")) or self.platform.implicit_recursion
        frame, is_long = Frame(self, outer), len(clause.expressions) >= _LONGEST_LAZY_CHAIN
        read = {each.name.lower() for each in node.find_all(exp.Table)} if is_long else set()
        for cte in clause.expressions:
            if cte.args.get("scalar") or cte.args.get("key_expressions"):
                raise SqlError("it has a kind of CTE that is not understood")
            earlier = Frame(self, outer)
            earlier.ctes = dict(frame.ctes)
            define = frame.ctes[cte.alias.lower()] = cache(
                partial(self._cte, cte, earlier, may_recur)
            )
            ends_a_chain = cte.alias.lower() in read and len(frame.ctes) % _LONGEST_LAZY_CHAIN == 0
            if self.platform.checks_unused_ctes or ends_a_chain:
                define()
        return frame

    def _cte(self, cte: exp.Expr, frame: Frame, may_recur: bool) -> SymbolicTable:
        name, body, alias = cte.alias.lower(), cte.this.unnest(), cte.args["alias"]
        is_recursive = (
            may_recur
            and isinstance(body, exp.Union)
            and any(
                each.name.lower() == name and not each.db
                for each in body.expression.find_all(exp.Table)
            )
        )
        if not is_recursive:
            return self._inlined(name, with_names(self.query(cte.this, frame), alias, frame))
        while isinstance(body, exp.Union):
            body = body.this
        anchor = with_names(self.query(body, frame), alias, frame)
        names = None if anchor.unlisted else [(column.name, None) for column in anchor.columns]
        depth = sum(1 for _ in frame.chain())
        frame.ctes[name] = lambda: self._numbered(Value(self.terms.of("itself", depth)), names)
        step = self.query(cte.this, frame)
        whole = self.terms.combine("recursion", [self.terms.rows(step.rows), *step.values()])
        return self._numbered(whole, names)

    def _numbered(self, source: Value, names: Sequence[tuple[str, None]] | None) -> SymbolicTable:
        """A table whose columns are told apart by their positions, and not by their names."""
        table = self.terms.table(source, names)
        columns = [
            NamedValue(column.name, self.terms.combine(("position", number), [source]))
            for number, column in enumerate(table.columns)
        ]
        return replace(table, columns=columns)

    def _values(self, node: exp.Expr, frame: Frame) -> SymbolicTable:
        rows = [
            row.expressions if isinstance(row, exp.Tuple) else [row] for row in node.expressions
        ]
        columns = [
            NamedValue(
                f"col{n}", self.terms.combine("cells", [evaluate(c, frame) for c in cells]), False
            )
            for n, cells in enumerate(zip(*rows, strict=True))
        ]
        return SymbolicTable(columns, RowSet(self.terms.of("values", len(rows))))

    def _set_operation(self, node: exp.Expr, frame: Frame) -> SymbolicTable:
        if any(node.args.get(key) for key in ("side", "kind", "on")):
            raise SqlError("it has a kind of set operation that is not understood")
        sides, first = [node.expression], node.this
        while isinstance(node, exp.Union) and _is_alike(first, node):
            sides.append(first.expression)
            first = first.this
        branches = [self.query(each, frame) for each in (first, *reversed(sides))]
        table = self._stacked(branches, node, frame)
        if not isinstance(node, exp.Union):
            compared = [used(value, "set") for value in table.values()]
            table = table.with_rows(self.terms.derived(node.key, table.rows, compared))
        if node.args.get("distinct"):
            return table.with_rows(self.terms.grouped(table.rows, table.values(), "set"))
        return table

    def _stacked(
        self, branches: Sequence[SymbolicTable], node: exp.Expr, frame: Frame
    ) -> SymbolicTable:
        terms, by_name = self.terms, node.args.get("by_name")
        sets = [terms.rows(branch.rows) for branch in branches]
        places = list(range(len(branches)))
        if isinstance(node, exp.Union):  # The order of its branches changes no row.
            places.sort(key=lambda place: sets[place].term)
        rows = terms.combine("stacked", [sets[place] for place in places])
        absent = Value(terms.of("absent"))

        def stack(values: Sequence[Value | None]) -> Value:
            kind, fits = common_type([value.type for value in values if value], self.platform)
            if not fits:
                frame.risk(f"has {_named(node)} of columns whose types do not fit")
            return terms.combine("stack", [values[place] or absent for place in places], kind)

        result = RowSet(rows.term, causes=rows.causes, joins=max(b.rows.joins for b in branches))
        if any(branch.unlisted for branch in branches):  # Any column may stand in any place.
            whole = terms.combine(("unplaced", by_name), [terms.whole(each) for each in branches])
            is_listed = not (by_name or branches[0].unlisted)
            names = [(column.name, None) for column in branches[0].columns] if is_listed else None
            return terms.table(whole, names).with_rows(result)
        if by_name:
            heads = {c.name.lower(): c for branch in branches for c in branch.columns}
            columns = [
                replace(c, value=stack([b.get(c.name) for b in branches])) for c in heads.values()
            ]
            return SymbolicTable(columns, result)
        if len(widths := dict.fromkeys(str(len(branch.columns)) for branch in branches)) > 1:
            frame.flaw(f"has {_named(node)} whose sides have {' and '.join(widths)} columns")
        stacks = zip_longest(*([column.value for column in b.columns] for b in branches))
        columns = [
            replace(c, value=stack(v)) for c, v in zip(branches[0].columns, stacks, strict=False)
        ]
        return SymbolicTable(columns, result)


def _is_alike(inner: exp.Expr, union: exp.Expr) -> bool:
    """Whether a UNION within a UNION is just more branches of it."""
    settings = [
        {
            key: value
            for key, value in each.args.items()
            if value and key not in ("this", "expression")
        }
        for each in (inner, union)
    ]
    own = {key: value for key, value in settings[1].items() if key in ("distinct", "by_name")}
    return isinstance(inner, exp.Union) and settings[0] == own


def _named(operation: exp.Expr) -> str:
    return f"{'a' if isinstance(operation, exp.Union) else 'an'} {operation.key.upper()}"
