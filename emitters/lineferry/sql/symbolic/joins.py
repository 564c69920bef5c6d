"""The rows and columns that one join gives."""

from collections.abc import Callable, Sequence

from msgspec.structs import replace
from sqlglot import exp

from lineferry.sql.records import SqlError
from lineferry.sql.symbolic.equivalences import equality
from lineferry.sql.symbolic.frame import Binding, Frame
from lineferry.sql.symbolic.terms import NamedValue, RowSet, SymbolicTable, Unlisted, Value, used
from lineferry.sql.symbolic.values import conditions, from_arguments, operands


class SymbolicJoin:
    """Joins the row of `right` to that of `frame`, which `apply` then replaces."""

    def __init__(self, join: exp.Expr, frame: Frame, right: Frame) -> None:
        self._join, self._frame, self._terms = join, frame, frame.terms
        self._side, self._method = join.text("side").upper(), join.text("method").upper()
        kind = join.text("kind").upper()
        self._kind = "" if kind in ("INNER", "OUTER", "CROSS") else kind
        self._left, self._left_bindings = frame.row, frame.bindings
        self._right, self._right_bindings = right.row, right.bindings
        self._right_rows = right.row.rows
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
        """The conditions, and the terms on the right that they equate with the left side."""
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
