"""One SELECT, clause by clause, in the order in which a database applies them."""

from collections.abc import Sequence

from msgspec.structs import replace
from sqlglot import exp

from lineferry.sql.records import SqlError
from lineferry.sql.symbolic import types
from lineferry.sql.symbolic.frame import Frame
from lineferry.sql.symbolic.from_clause import add_joins, read_from
from lineferry.sql.symbolic.terms import (
    AGGREGATE,
    EXPANSION,
    WINDOW,
    NamedValue,
    RowSet,
    SymbolicTable,
    Unlisted,
    Value,
    used,
)
from lineferry.sql.symbolic.values import conditions, evaluate, expand, from_arguments, is_star

_UNDERSTOOD = frozenset(
    {"with_", "expressions", "from_", "joins", "laterals", "where", "group", "having", "qualify"}
    | {"windows", "distinct", "order", "limit", "offset", "sample", "kind"}
    | {"hint", "locks", "cluster", "distribute", "sort"}  # These change no data.
)
_MANY_COLUMNS = (exp.Aliases, exp.Explode, exp.Inline, exp.Apply)
_HIDES_COLUMNS = (exp.AggFunc, exp.Anonymous, exp.Window, exp.Query, exp.Filter, exp.WithinGroup)


def select(node: exp.Expr, frame: Frame) -> SymbolicTable:
    clauses, terms = node.args, frame.terms
    if odd := [key for key, clause in clauses.items() if clause and key not in _UNDERSTOOD]:
        raise SqlError(f"it has a clause that is not understood ({odd[0].upper()})")
    if source := clauses.get("from_"):
        read_from(source.this, frame)
    add_joins(node, frame)
    frame.windows = {each.name.lower(): each for each in clauses.get("windows") or ()}
    output = _select_list(node.expressions, frame)
    rows = frame.row.rows
    if sample := clauses.get("sample"):
        rows = terms.derived("sample", rows, [evaluate(sample, frame)])
    rows = terms.filtered(
        rows, conditions(_inside(clauses.get("where")), frame, "filter"), "filter"
    )
    stages = _Stages(node, output, rows, frame)
    rows, output = stages.rows, output.mapped(stages.settled)
    if kind := clauses.get("kind"):  # BigQuery's SELECT AS STRUCT
        names = tuple(column.name for column in output.columns)
        output = output.mapped(lambda value: terms.combine((str(kind).lower(), names), [value]))
    order = [stages.settled(each) for each in sort_keys(node, output, frame)]
    if distinct := clauses.get("distinct"):
        rows = _distinct(distinct, output, rows, order, frame)
    return output.with_rows(limited(node, rows, order, frame))


def sort_keys(node: exp.Expr, output: SymbolicTable, frame: Frame) -> list[Value]:
    frame.use, keys = "limit", []
    for item in node.args["order"].expressions if node.args.get("order") else ():
        key = item.this if isinstance(item, exp.Ordered) else item
        is_all = isinstance(key, exp.Var | exp.Column) and key.name.upper() == "ALL"
        values = output.values() if is_all else [_output_or_value(key, output, frame)]
        keys.append(
            frame.terms.combine("sorted", [*values, from_arguments(item, frame, ("this",))])
        )
    return keys


def limited(node: exp.Expr, rows: RowSet, order: Sequence[Value], frame: Frame) -> RowSet:
    """Apply ORDER BY, which decides rows only together with LIMIT or OFFSET."""
    if order:
        rows = replace(rows, order=used(frame.terms.combine("order", order), "limit"))
    bounds = [evaluate(node.args[key], frame) for key in ("limit", "offset") if node.args.get(key)]
    if not bounds:
        return rows
    bounds += [rows.order] if rows.order else []
    return replace(frame.terms.derived("limit", rows, bounds), keys=rows.keys)


def _inside(clause: exp.Expr | None) -> exp.Expr | None:
    return clause.this if clause else None


def _select_list(items: Sequence[exp.Expr], frame: Frame) -> SymbolicTable:
    columns: list[NamedValue] = []
    rests: list[tuple[int, Unlisted]] = []
    for item in items:
        if is_star(item):
            table = expand(item, frame)
        else:
            frame.spreads = isinstance(item, _MANY_COLUMNS)
            column = _select_item(item, frame)
            if not frame.spreads:
                columns.append(column)
                continue
            table = _many_columns(column.value, frame)
        columns += table.columns
        rests += [(len(columns), table.unlisted)] if table.unlisted else []
    frame.outputs = {column.name.lower() for column in columns}
    if not rests:
        return SymbolicTable(columns, frame.row.rows)
    places = tuple(place for place, _ in rests)

    def value_of(name: str) -> Value:
        values = [rest.value_of(name) for _, rest in rests]
        if name == "*":  # Their place among the listed columns matters to a UNION.
            return (
                frame.terms.combine(("placed", places), values)
                if any(places) or values[1:]
                else values[0]
            )
        return frame.terms.combine("either", values) if values[1:] else values[0]

    hidden = frozenset.intersection(*(rest.hidden for _, rest in rests))
    return SymbolicTable(columns, frame.row.rows, Unlisted(value_of, hidden))


def _many_columns(value: Value, frame: Frame) -> SymbolicTable:
    """What an item such as `max(COLUMNS(*))` gives, under names that the database makes up."""
    table = frame.terms.table(value, None)
    return table.mapped(lambda each: replace(each, holds=value.holds))


def _select_item(item: exp.Expr, frame: Frame) -> NamedValue:
    if isinstance(item, exp.Alias):
        value = frame.aliases[item.alias.lower()] = evaluate(item.this, frame)
        return NamedValue(frame.spelling(item.args["alias"]), value)
    value, inner = evaluate(item, frame), item.unnest()
    if isinstance(inner, exp.Column) and isinstance(inner.this, exp.Identifier):
        return NamedValue(frame.spelling(inner.this), value)
    return NamedValue(item.sql(comments=False, normalize=True), value, is_named=False)


def _output_or_value(key: exp.Expr, output: SymbolicTable, frame: Frame) -> Value:
    """What ORDER BY and DISTINCT ON mean by a position, an output's name or an expression."""
    if isinstance(key, exp.Column) and not key.table and (found := output.named(key.name)):
        return found[0].value
    return _position_or_value(key, output, frame)


def _position_or_value(key: exp.Expr, output: SymbolicTable, frame: Frame) -> Value:
    if not (isinstance(key, exp.Literal) and key.is_int):
        return evaluate(key, frame)
    if output.unlisted:
        return frame.terms.combine(("position", key.name), output.values())
    if 0 < int(key.name) <= len(output.columns):
        return output.columns[int(key.name) - 1].value
    frame.flaw(f"groups or sorts by position {key.name}, and selects fewer columns")
    return evaluate(key, frame)


def _distinct(
    clause: exp.Expr, output: SymbolicTable, rows: RowSet, order: Sequence[Value], frame: Frame
) -> RowSet:
    if not (on := clause.args.get("on")):
        return frame.terms.grouped(rows, output.values(), "distinct")
    keys = [_output_or_value(each, output, frame) for each in on.expressions or [on.unnest()]]
    deciding = [*keys, *(order or filter(None, [rows.order]))]
    picked = frame.terms.derived(
        ("first", len(keys)), rows, [used(v, "distinct") for v in deciding]
    )
    return replace(picked, keys=(frozenset(key.term for key in keys),))


class _Stages:
    """GROUP BY, HAVING, windows and QUALIFY: the rows after them, and what values mean there."""

    def __init__(self, node: exp.Expr, output: SymbolicTable, rows: RowSet, frame: Frame) -> None:
        terms, clauses = frame.terms, node.args
        self._frame, self._terms = frame, terms
        self._input = terms.rows(rows)
        self._wraps_all = False
        having = conditions(_inside(clauses.get("having")), frame, "having")
        if group := clauses.get("group"):
            rows = self._grouped(node, group, output, rows)
        elif any(value.holds & AGGREGATE for value in (*output.values(), *having)):
            rows, self._wraps_all = terms.one_row, True
            self._check_grouping(node, output, set())
        self._groups = terms.combine("groups", [self._input, terms.rows(rows)])
        self._windowed = rows
        self._windowed = rows = terms.filtered(rows, map(self.settled, having), "having")
        frame.settle_window = self.settled  # As in a subquery whose reader does the filtering.
        qualify = conditions(_inside(clauses.get("qualify")), frame, "qualify")
        frame.settle_window = None
        rows = terms.filtered(rows, map(self.settled, qualify), "qualify")
        self._expansions = terms.unordered("expansions", frame.expansions)
        if frame.expansions:
            rows = terms.derived("expanded", rows, [self._expansions])
        self.rows = rows

    def settled(self, value: Value) -> Value:
        """The value with the rows over which its aggregates and windows run."""
        terms, given = self._terms, value
        if value.type == types.STRING_LITERAL:
            value = replace(value, type="TEXT")
        if given.holds & AGGREGATE or (self._wraps_all and given.term not in terms.constants):
            value = terms.wrap("aggregated", self._groups, value)
        if given.holds & WINDOW:
            value = terms.wrap("over", terms.rows(self._windowed), value)
            if given.term in terms.numberings:
                terms.numberings[value.term] = terms.numberings[given.term][0], self._windowed.core
            elif given.term in terms.pinned:
                terms.pinned[value.term] = terms.pinned[given.term]
        if given.holds & EXPANSION:
            value = terms.wrap("expanded", self._expansions, value)
        return value

    def _grouped(
        self, node: exp.Expr, group: exp.Expr, output: SymbolicTable, rows: RowSet
    ) -> RowSet:
        frame, terms = self._frame, self._terms
        frame.use = "group"
        if group.args.get("all"):
            keys = [each for each in output.values() if not each.holds & (AGGREGATE | WINDOW)]
            if not keys:
                self._wraps_all = True
                return terms.one_row
            return terms.grouped(rows, keys, "group")
        keys = [_position_or_value(each, output, frame) for each in group.expressions]
        has_sets = group.find(exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple)
        if not (has_sets or group.args.get("totals")):
            if any(key.holds & AGGREGATE for key in keys):
                frame.flaw("groups by an aggregate")
            self._check_grouping(node, output, {key.term for key in keys})
            return terms.grouped(rows, keys, "group")
        self._wraps_all = True
        keys.append(from_arguments(group, frame, but=("expressions",)))
        keys += [_position_or_value(each, output, frame) for each in group.find_all(exp.Literal)]
        return terms.derived("grouping sets", rows, [used(key, "group") for key in keys])

    def _later_clauses(self, node: exp.Expr) -> list[exp.Expr]:
        """HAVING and ORDER BY, evaluated, where they cannot mean a name from the select list."""
        frame, found = self._frame, []
        for clause in filter(None, [node.args.get("having"), node.args.get("order")]):
            names = {column.name.lower() for column in clause.find_all(exp.Column)}
            if names.isdisjoint(frame.aliases) and not frame.bindings[1:]:
                evaluate(clause, frame)
                found.append(clause)
        return found

    def _check_grouping(self, node: exp.Expr, output: SymbolicTable, keys: set[int]) -> None:
        frame = self._frame
        is_sure = frame.platform.strict_types or not frame.aliases.keys() & {
            column.name.lower() for column in frame.row.columns
        }
        if frame.platform.loose_grouping or frame.row.unlisted or not is_sure:
            return
        inputs = {column.value.term for column in frame.row.columns} - keys - self._terms.constants

        def is_settled(part: exp.Expr) -> bool:
            value = frame.known.get(id(part))
            return isinstance(part, _HIDES_COLUMNS) or (value is not None and value.term in keys)

        for item in (*node.expressions, *self._later_clauses(node)):
            if is_star(item):
                loose = [c.name for c in expand(item, frame).columns if c.value.term in inputs]
            else:
                parts = [p for p in item.walk(prune=is_settled) if isinstance(p, exp.Column)]
                loose = [
                    p.name for p in parts if (v := frame.known.get(id(p))) and v.term in inputs
                ]
            for name in loose:
                frame.flaw(f"selects {name.lower()}, which is neither grouped nor aggregated")
