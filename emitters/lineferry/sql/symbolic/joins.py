"""The FROM clause: tables, table functions, pivots and joins."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace
from sqlglot import exp

from lineferry.sql.names import table_name
from lineferry.sql.records import Name, SqlError
from lineferry.sql.symbolic.equivalences import equality
from lineferry.sql.symbolic.frame import Binding, Frame
from lineferry.sql.symbolic.terms import NamedValue, RowSet, SymbolicTable, Unlisted, Value, used
from lineferry.sql.symbolic.values import conditions, from_arguments, operands

_NAMING = ("this", "db", "catalog", "alias", "joins", "laterals", "pivots", "hints", "with_")
_OF_NAMED_TABLES = frozenset(
    {"query", "query_table", "to_query", "crosstab", "table_changes", "identifier", "openquery"}
    | {"remote", "cluster", "merge", "dictionary"}
)


def read_from(node: exp.Expr, frame: Frame) -> None:
    """Make the first item of FROM the frame's row, with any joins that the parser hung on it."""
    frame.row, frame.bindings = _item(node, frame)
    add_joins(node, frame)


def add_joins(node: exp.Expr, frame: Frame) -> None:
    for join in node.args.get("joins") or ():
        if join.args.get("pivots") or join.text("kind").upper() == "ARRAY":
            raise SqlError("it has a kind of join that is not understood")
        _Join(join, join.this, frame).apply()
    for lateral in node.args.get("laterals") or ():
        _Join(exp.Join(), lateral, frame).apply()


def with_names(table: SymbolicTable, alias: exp.Expr | None, frame: Frame) -> SymbolicTable:
    """The table as others see it: with the names of `t(a, b)`, and its duplicates numbered."""
    names = [frame.spelling(each) for each in (alias and alias.args.get("columns")) or ()]
    if names and table.unlisted:
        whole = frame.terms.combine("all", table.values())
        columns = [
            NamedValue(name, frame.terms.combine(("position", number), [whole]))
            for number, name in enumerate(names)
        ]
        return SymbolicTable(columns, table.rows, frame.terms.table(whole, None).unlisted)
    columns = list(table.columns)
    for number, name in enumerate(names[: len(columns)]):
        columns[number] = NamedValue(name, columns[number].value)
    if frame.platform.numbers_duplicates:
        taken: set[str] = set()
        for number, column in enumerate(columns):
            name, count = column.name, 0
            while name.lower() in taken:
                count += 1
                name = f"{column.name}_{count}"
                columns[number] = replace(column, name=name)
            taken.add(name.lower())
    return SymbolicTable(columns, table.rows, table.unlisted)


def pivoted(
    pivot: exp.Expr, source: SymbolicTable, bindings: list[Binding], outer: Frame
) -> SymbolicTable:
    """PIVOT and UNPIVOT depend on every column, unless a GROUP BY says which they keep."""
    frame, terms = Frame(outer.evaluator, outer), outer.terms
    frame.row, frame.bindings = source, bindings
    if pivot.args.get("unpivot"):  # The names of its new columns are parsed as references.
        new = [*(pivot.expressions if pivot.this is None else ()), pivot.args.get("into")]
        new += [clause.this for clause in pivot.args.get("fields") or ()]
        for column in (each for node in new if node for each in node.find_all(exp.Column)):
            frame.aliases[column.name.lower()] = Value(terms.of("name", column.name.lower()))
    clauses = from_arguments(pivot, frame, but=("this", "alias", "with_"))
    read = terms.rows(source.rows) if pivot.args.get("group") else terms.whole(source)
    return terms.table(terms.combine("pivot", [clauses, read]), None)


def _item(node: exp.Expr, frame: Frame) -> tuple[SymbolicTable, list[Binding]]:
    alias = node.args.get("alias")
    path: Name = ()
    name = table_name(node, frame.platform) if isinstance(node, exp.Table) else None
    inner = node.this if isinstance(node, exp.Subquery | exp.Lateral) else None
    bindings = None
    if name:
        cte = frame.cte(name[0]) if len(name) == 1 else None
        table = _modified(cte or frame.evaluator.table(name), node, frame)
        path = tuple(part.lower() for part in name)
    elif isinstance(inner, exp.Table):  # (a join b on ...)
        group = Frame(frame.evaluator, frame)
        read_from(inner, group)
        table, bindings = group.row, None if alias else group.bindings
    elif isinstance(inner, exp.Query | exp.Values | exp.Pivot):
        table = _modified(frame.evaluator.query(inner, frame), node, frame)
        alias = alias or inner.args.get("alias")
    elif isinstance(node, exp.Values | exp.Query):
        table = frame.evaluator.query(node, frame)
    else:
        table, alias = _generated(node, frame), None
        path = (node.alias.lower() or (inner or node).alias.lower(),)
    if bindings is None:
        table = with_names(table, alias, frame)
        bindings = [Binding((alias.name.lower(),) if alias else path, table)]
    for pivot in node.args.get("pivots") or ():
        table = with_names(pivoted(pivot, table, bindings, frame), pivot.args.get("alias"), frame)
        bindings = [Binding((pivot.alias.lower(),) if pivot.alias else bindings[0].path, table)]
    return table, bindings


def _modified(table: SymbolicTable, node: exp.Expr, frame: Frame) -> SymbolicTable:
    """Samples, time travel and the like give other rows."""
    if not any(value for key, value in node.args.items() if key not in _NAMING):
        return table
    modifiers = from_arguments(node, frame, but=_NAMING)
    return table.with_rows(frame.terms.derived("modified", table.rows, [modifiers]))


def _generated(node: exp.Expr, frame: Frame) -> SymbolicTable:
    """UNNEST or a table function, all of whose columns depend on all of its arguments."""
    if isinstance(node, exp.MatchRecognize):
        raise SqlError("it has MATCH_RECOGNIZE, which is not understood")
    is_wrapped = isinstance(node, exp.Lateral) and isinstance(node.this, exp.Unnest)
    call = node.this if is_wrapped else node
    if any(map(_names_a_table, call.find_all(exp.Anonymous, exp.TableFromRows))):
        raise SqlError("it reads a table that is named in a string")
    inner, terms, aside = Frame(frame.evaluator, frame), frame.terms, ("alias", "joins", "pivots")
    parts = [from_arguments(call, inner, but=aside)]
    if is_wrapped:
        parts.append(from_arguments(node, inner, but=(*aside, "this")))
    made = terms.combine("generated", parts)
    alias = node.args.get("alias") or call.args.get("alias")
    names = [frame.spelling(each) for each in (alias and alias.args.get("columns")) or ()]
    columns = [
        NamedValue(name, terms.combine(("position", n), [made])) for n, name in enumerate(names)
    ]
    table = terms.table(made, None)
    # The elements of an array may be structs, whose members are columns too.
    has_more = frame.platform.unnest_spreads_structs or call.args.get("offset")
    is_listed = isinstance(call, exp.Unnest) and len(names) >= len(call.expressions)
    return SymbolicTable(
        columns, table.rows, None if is_listed and not has_more else table.unlisted
    )


def _names_a_table(call: exp.Expr) -> bool:
    if isinstance(call, exp.TableFromRows):
        return bool(call.this.is_string)
    return call.name.lower() in _OF_NAMED_TABLES


class _Join:
    """Joins one more item to the frame's row."""

    def __init__(self, join: exp.Expr, item: exp.Expr, frame: Frame) -> None:
        self._join, self._frame, self._terms = join, frame, frame.terms
        self._side, self._method = join.text("side").upper(), join.text("method").upper()
        kind = join.text("kind").upper()
        self._kind = "" if kind in ("INNER", "OUTER", "CROSS") else kind
        self._left, self._left_bindings = frame.row, frame.bindings
        inner = Frame(frame.evaluator, frame)
        read_from(item, inner)
        self._right, self._right_bindings = inner.row, inner.bindings
        self._right_rows = inner.row.rows
        self._number = self._left.rows.joins + 1
        self._change_right(lambda value: self._tagged("right", value))

    def apply(self) -> None:
        frame, terms = self._frame, self._terms
        keys = self._shared_names()
        frame.bindings = self._left_bindings + self._right_bindings
        frame.row = self._side_by_side(keys, self._left.rows)
        on, matched = self._conditions(keys)
        is_plain = not self._kind and self._method in ("", "NATURAL")
        is_unique = is_plain and any(
            {self._tagged("right", Value(term)).term for term in key} <= matched
            for key in self._right_rows.keys
        )
        always_one = not on and terms.rows(self._right_rows).term == terms.rows(terms.one_row).term
        rows = self._left.rows
        if is_unique and (self._side == "LEFT" or (not self._side and always_one)):
            # Each row stays, once. Only the values that it looks up depend on the other side.
            lookup = terms.combine(
                "lookup", [terms.rows(self._right_rows), terms.unordered("on", on)]
            )
            self._change_right(lambda value: terms.wrap("looked up", lookup, value))
        else:
            rows = self._joined_rows(on, is_plain, is_unique)
        if self._kind in ("SEMI", "ANTI"):
            kept = (
                (self._right, self._right_bindings)
                if self._side == "RIGHT"
                else (self._left, self._left_bindings)
            )
            frame.row, frame.bindings = kept[0].with_rows(rows), kept[1]
        else:
            frame.bindings = self._left_bindings + self._right_bindings
            frame.row = self._side_by_side(keys, rows)
        frame.use = None

    def _joined_rows(self, on: list[Value], is_plain: bool, is_unique: bool) -> RowSet:
        terms, left, right = self._terms, self._left.rows, self._right_rows
        extras = from_arguments(
            self._join, self._frame, but=("this", "on", "using", "side", "kind", "method", "hint")
        )
        label = ("join", self._side, self._kind, "" if is_plain else self._method)
        is_inner = is_plain and not self._side
        parts = [terms.rows(right), extras, terms.unordered("on", [] if is_inner else on)]
        orders = [each for each in (left.order, right.order) if each]
        order = terms.combine("orders", orders) if right.order else left.order
        if is_plain and self._side in ("", "LEFT"):  # The left side's filters may as well follow.
            core = terms.combine(label, [Value(left.core, left.causes), *parts])
            rows = RowSet(
                core.term,
                left.filters,
                core.causes,
                self._number,
                left.keys if is_unique else (),
                order,
            )
            return terms.filtered(rows, on if is_inner else (), "join")
        self._left = self._left.mapped(lambda value: self._tagged("left", value))
        self._left_bindings = _mapped(
            self._left_bindings, lambda value: self._tagged("left", value)
        )
        rows = terms.derived(label, left, parts + (orders if self._method == "POSITIONAL" else []))
        return replace(rows, joins=self._number, order=order)

    def _shared_names(self) -> list[str]:
        if self._method != "NATURAL":
            return [
                self._frame.spelling(key.this if isinstance(key, exp.Column) else key)
                for key in self._join.args.get("using") or ()
            ]
        if self._left.unlisted or self._right.unlisted:
            raise SqlError("it has a NATURAL JOIN of tables whose columns are not known")
        return [column.name for column in self._left.columns if self._right.named(column.name)]

    def _conditions(self, keys: Sequence[str]) -> tuple[list[Value], set[int]]:
        """With the values on the right that they set equal to something on the left."""
        frame, clause = self._frame, self._join.args.get("on")
        on, matched = conditions(clause, frame, "join"), set()
        for name in keys:
            left, right = (
                frame.column_of(side, name) or frame.missing(name)
                for side in (self._left, self._right)
            )
            term = equality(self._terms, left.term, right.term)
            on.append(Value(term, left.causes | right.causes))
            matched.add(right.term)
        for part in operands(clause, exp.And) if clause else ():
            if isinstance(part, exp.EQ):
                for one, other in ((part.this, part.expression), (part.expression, part.this)):
                    if self._is_from_the_left(other):
                        matched.add(frame.known[id(one)].term)
        return [used(each, "join") for each in on], matched

    def _is_from_the_left(self, node: exp.Expr) -> bool:
        return not node.find(exp.Query, exp.Dot) and all(
            (left := self._left_value(column)) and left.term == self._frame.known[id(column)].term
            for column in node.find_all(exp.Column)
        )

    def _left_value(self, column: exp.Column) -> Value | None:
        binding = self._frame.binding([column.table]) if column.table else None
        if binding and not any(binding is each for each in self._left_bindings):
            return None
        return (binding.table if binding else self._left).get(column.name)

    def _side_by_side(self, keys: Sequence[str], rows: RowSet) -> SymbolicTable:
        left, right = self._left, self._right
        shared = {name.lower(): self._merged(name) for name in keys}
        own = [shared.get(column.name.lower(), column) for column in left.columns]
        if shared and (self._frame.platform.using_columns_first or left.unlisted):
            own = [*shared.values(), *(each for each in own if each.name.lower() not in shared)]
        own += [column for column in right.columns if column.name.lower() not in shared]
        rests = [side.unlisted for side in (left, right) if side.unlisted]
        if len(rests) < 2:
            return SymbolicTable(own, rows, next(iter(rests), None))
        either = Unlisted(
            lambda name: self._terms.combine("either", [rest.value_of(name) for rest in rests]),
            rests[0].hidden & rests[1].hidden,
        )
        return SymbolicTable(own, rows, either)

    def _merged(self, name: str) -> NamedValue:
        """The one column that USING makes of two."""
        left, right = (
            side.get(name) or Value(self._terms.of("missing")) for side in (self._left, self._right)
        )
        if self._side == "FULL":
            return NamedValue(name, self._terms.combine("merged", [left, right]))
        return NamedValue(name, right if self._side == "RIGHT" else left)

    def _tagged(self, side: str, value: Value) -> Value:
        return Value(self._terms.of(side, self._number, value.term), value.causes, value.type)

    def _change_right(self, change: Callable[[Value], Value]) -> None:
        self._right = self._right.mapped(change)
        self._right_bindings = _mapped(self._right_bindings, change)


def _mapped(bindings: Sequence[Binding], change: Callable[[Value], Value]) -> list[Binding]:
    return [Binding(each.path, each.table.mapped(change)) for each in bindings]
