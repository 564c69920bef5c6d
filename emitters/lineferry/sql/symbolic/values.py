"""The value of an expression."""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable
from fnmatch import fnmatchcase
from typing import Any

from msgspec.structs import replace
from sqlglot import exp

from lineferry.sql.keywords import DATE_PARTS, is_keyword, may_be_keyword
from lineferry.sql.names import identifier_argument
from lineferry.sql.records import SqlError, Use
from lineferry.sql.symbolic import types
from lineferry.sql.symbolic.equivalences import RULES, conjuncts, connected
from lineferry.sql.symbolic.frame import Frame
from lineferry.sql.symbolic.terms import (
    AGGREGATE,
    EXPANSION,
    WINDOW,
    NamedValue,
    SymbolicTable,
    Unlisted,
    Value,
    used,
)

_MIRRORED: dict[type, str] = {exp.GT: "lt", exp.GTE: "lte"}
_SYMMETRIC = frozenset({exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.Add, exp.Mul})
_AROUND_A_CALL = (exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.WithinGroup)
_EXPANDING = (exp.Explode, exp.Unnest, exp.Inline, exp.ExplodingGenerateSeries)
_EXPANDING_NAMES = re.compile(
    r"unnest|unlist|generate_subscripts|regexp_(matches|split_to_table)|string_to_table|arrayjoin"
    r"|jsonb?_(array_elements|each|object_keys|path_query)(_text)?|explode\w*|stack"
)
_ORDER_MATTERS = re.compile(
    r"group_?concat|array_?agg|string_agg|list(agg)?|first|last|any_?value|arbitrary|json\w*agg"
)


def evaluate(node: exp.Expr, frame: Frame) -> Value:
    value = _SPECIAL.get(type(node), _call)(node, frame)
    if (rule := RULES.get(type(node))) and (term := rule(node, frame)) is not None:
        value = replace(value, term=term)
    if frame.settle_window and value.holds & WINDOW:
        value = frame.settle_window(value)
    frame.known[id(node)] = value
    return value


def conditions(node: exp.Expr | None, frame: Frame, use: Use) -> list[Value]:
    """The parts of a condition that AND joins."""
    frame.use = use
    values = [evaluate(part, frame) for part in operands(node, exp.And)] if node else []
    return [
        replace(value, term=term) for value in values for term in conjuncts(frame.terms, value.term)
    ]


def operands(node: exp.Expr, operator: type) -> list[exp.Expr]:
    found, pending = [], [node]
    while pending:
        node = pending.pop()
        if type(node) is exp.Paren:
            pending.append(node.this)
        elif type(node) is operator:
            pending += (node.expression, node.this)
        else:
            found.append(node)
    return found


def from_arguments(node: exp.Expr, frame: Frame, but: tuple[str, ...] = ()) -> Value:
    """A value that depends on all that the node holds, whatever that means."""
    label, values = _arguments(node, frame, but)
    return frame.terms.combine(label, values)


def _arguments(
    node: exp.Expr, frame: Frame, but: tuple[str, ...] = ()
) -> tuple[Hashable, list[Value]]:
    label: list[Hashable] = [node.key]
    values = []
    for key, argument in sorted(node.args.items()):
        if argument is None or key in but or argument is False:
            continue
        for item in argument if isinstance(argument, list) else (argument,):
            if isinstance(item, exp.Expr):
                label.append(key)
                values.append(evaluate(item, frame))
            else:
                is_word = isinstance(node, exp.Anonymous | exp.WindowSpec)
                label.append((key, str(item).lower() if is_word else str(item)))
    return tuple(label), values


def _call(node: exp.Expr, frame: Frame) -> Value:
    """Any function or operator."""
    terms, kind = frame.terms, type(node)
    label, values = _arguments(node, frame)
    result = _checked_type(node, values, frame)
    if kind in _SYMMETRIC and (kind is not exp.Add or result):  # Some platforms join text with +.
        values.sort(key=lambda value: value.term)
    elif kind in _MIRRORED:
        label, values = (_MIRRORED[kind], "expression", "this"), values[::-1]
    value = terms.combine(label, values, result)
    return _function(node, value, frame) if isinstance(node, exp.Func) else value


def _checked_type(node: exp.Expr, values: list[Value], frame: Frame) -> str | None:
    """The type of a call, after noting what is or may be wrong with those of its operands."""
    for value in values:
        for cause in value.causes:
            if cause.new_type and cause.new_type == value.type and not types.takes_any_type(node):
                frame.risk(f"computes with {cause.column}, which now has another type")
    if type(node) not in types.TYPED:
        return None

    def type_at(operand: object) -> str | None:
        value = frame.known.get(id(operand))
        return value.type if value else None

    if frame.platform.strict_types and (fault := types.refusal(node, type_at)):
        frame.flaw(fault)
    return types.result_type(node, type_at, frame.platform)


def _function(node: exp.Expr, value: Value, frame: Frame) -> Value:
    if identifier_argument(node):
        raise SqlError("it names a column in a string")
    name = node.name.lower() if isinstance(node, exp.Anonymous) else node.key
    order = frame.row.rows.order
    if order and _ORDER_MATTERS.fullmatch(name) and not node.find(exp.Order):
        value = frame.terms.combine("in order", [value, order])
    if isinstance(node, exp.AggFunc) and not _is_windowed(node):
        return replace(value, holds=value.holds | AGGREGATE)
    if isinstance(node, _EXPANDING) or _EXPANDING_NAMES.fullmatch(name):
        frame.expansions.append(value)
        return replace(value, holds=value.holds | EXPANSION)
    return value


def _is_windowed(call: exp.Expr) -> bool:
    while isinstance(call.parent, _AROUND_A_CALL) and call.arg_key == "this":
        call = call.parent
    return isinstance(call.parent, exp.Window) and call.arg_key == "this"


def _window(node: exp.Expr, frame: Frame) -> Value:
    terms, definition = frame.terms, node
    parts: dict[str, Any] = {}
    for _ in range(len(frame.windows) + 1):  # A named window may build on another.
        parts = {key: part for key, part in definition.args.items() if part} | parts
        definition = frame.windows.get(definition.text("alias").lower(), definition)
    partition = [used(evaluate(each, frame), "window") for each in parts.get("partition_by", ())]
    function = evaluate(node.this, frame)
    values = [function, terms.unordered("partition", partition)]
    values += [
        used(evaluate(parts[key], frame), "window") for key in ("order", "spec") if key in parts
    ]
    is_plain = isinstance(node.this, exp.Sum | exp.Count | exp.Min | exp.Max | exp.Avg)
    if (
        (order := frame.row.rows.order)
        and "order" not in parts
        and ("spec" in parts or not is_plain)
    ):
        values.append(order)
    value = terms.combine(("window", str(parts.get("first"))), values, function.type)
    if isinstance(node.this, exp.RowNumber):
        terms.numberings[value.term] = (frozenset(each.term for each in partition), None)
    return replace(value, holds=value.holds | WINDOW)


def _column(node: exp.Expr, frame: Frame) -> Value:
    if value := _plain_column(node, frame):
        return value
    if is_star(node):
        return _star(node, frame)
    nodes = [node.args.get(key) for key in ("catalog", "db", "table", "this")]
    if isinstance(nodes[-1], exp.Dot):
        nodes[-1:] = nodes[-1].flatten()
    if type(nodes[-1]) is not exp.Identifier:
        return _by_position(node, frame)
    parts = [frame.spelling(part) for part in nodes if part]
    if len(parts) == 1 and may_be_keyword(parts[0]) and not node.this.args.get("quoted"):
        is_listed = any(each.row.named(parts[0]) for each in frame.chain())
        is_known = is_listed or parts[0].lower() in frame.aliases
        is_argument = parts[0].lower() in DATE_PARTS and isinstance(node.parent, exp.Anonymous)
        if is_keyword(node, shadowed=is_known) or (is_argument and not is_known):
            word = Value(frame.terms.of("keyword", parts[0].lower()))
            return frame.terms.combine("keyword", filter(None, [word, frame.unqualified(parts[0])]))
    return frame.reference(parts)


def _plain_column(node: exp.Expr, frame: Frame) -> Value | None:
    """A short cut for most references: `a` or `t.a`, listed once in this very frame."""
    args = node.args
    this, qualifier = args["this"], args.get("table")
    if type(this) is not exp.Identifier or args.get("db"):
        return None
    name = this.args["this"].lower()
    if qualifier:
        binding = frame.binding([qualifier.name])
        found = binding.table.named(name) if binding else []
    else:
        found = [] if name in frame.aliases or name in DATE_PARTS else frame.row.named(name)
    is_exact = len(found) == 1 and found[0].name == frame.spelling(this)
    return found[0].value if is_exact else None


def _by_position(node: exp.Expr, frame: Frame) -> Value:
    """`#1`, `$1` and the like, which may be any column."""
    return frame.terms.combine(("position", node.sql()), frame.row.values())


def _star(node: exp.Expr, frame: Frame) -> Value:
    if isinstance(node.parent, exp.Count):
        return Value(frame.terms.of("*"))
    frame.spreads |= isinstance(node.parent, exp.Dot) or (
        isinstance(node, exp.Columns) and not node.args.get("unpack")
    )
    table = expand(node, frame)
    names = tuple([column.name.lower() for column in table.columns])
    return frame.terms.combine(("row", names), table.values())


def is_star(node: exp.Expr) -> bool:
    if isinstance(node, exp.Column):
        return isinstance(node.this, exp.Star)
    return isinstance(node, exp.Star | exp.Columns)


def expand(node: exp.Expr, frame: Frame) -> SymbolicTable:
    """The columns that `*`, `t.*` or `COLUMNS(...)` stands for."""
    if isinstance(node, exp.Columns):
        return expand(node.this, frame) if is_star(node.this) else _matching(node.this, frame)
    if isinstance(node, exp.Star):
        return _with_modifiers(frame.row, node, frame)
    parts = [
        frame.spelling(node.args[key]) for key in ("catalog", "db", "table") if node.args.get(key)
    ]
    binding = frame.binding(parts)
    table = binding.table if binding else frame.terms.table(frame.reference(parts), None)
    return _with_modifiers(table, node.this, frame)


def _matching(selector: exp.Expr, frame: Frame) -> SymbolicTable:
    row = frame.row
    if selector.is_string and not row.unlisted:
        try:
            pattern = re.compile(selector.name)
        except re.error:
            raise SqlError("it picks columns by a pattern that is not understood") from None
        columns = [column for column in row.columns if pattern.search(column.name)]
        if not columns:
            frame.flaw("picks columns by a pattern that none matches")
        return SymbolicTable(columns, row.rows)
    picked = frame.terms.combine("picked", [evaluate(selector, frame), frame.terms.whole(row)])
    return frame.terms.table(picked, None)


def _with_modifiers(table: SymbolicTable, star: exp.Expr, frame: Frame) -> SymbolicTable:
    """Apply EXCEPT or EXCLUDE, REPLACE, RENAME and ILIKE."""
    if not any(star.args.values()):
        return table
    columns, hidden = list(table.columns), set()

    def change(name: str, new: NamedValue | None, only: Value | None = None) -> None:
        hits = [each for each in table.named(name) if only is None or each.value == only]
        if not hits and not table.perhaps(name):
            frame.missing(name)
        hidden.add(name.lower())
        changed = [new if any(each is hit for hit in hits) else each for each in columns]
        columns[:] = filter(None, changed if hits else [*changed, new])

    for item in star.args.get("except_") or ():
        change(item.name, None, evaluate(item, frame) if item.args.get("table") else None)
    for item in star.args.get("replace") or ():
        name = frame.spelling(item.args["alias"])
        change(name, NamedValue(name, evaluate(item.this, frame)))
    for item in star.args.get("rename") or ():
        if old := table.get(item.this.name):
            change(item.this.name, NamedValue(frame.spelling(item.args["alias"]), old))
    if like := star.args.get("ilike"):
        if table.unlisted:
            raise SqlError("it picks from columns that are not known")
        glob = like.name.lower().replace("%", "*").replace("_", "?")
        columns = [column for column in columns if fnmatchcase(column.name.lower(), glob)]
    rest = table.unlisted and Unlisted(table.unlisted.value_of, table.unlisted.hidden | hidden)
    return SymbolicTable(columns, table.rows, rest)


def _subquery(node: exp.Expr, frame: Frame) -> Value:
    table = frame.evaluator.query(node, frame)
    parent, only = node.parent, table.columns[0].value.type if len(table.columns) == 1 else None
    if len(table.columns) > 1 and _needs_one_value(node, frame):
        frame.flaw(f"takes one value from a subquery of {len(table.columns)} columns")
    values = [frame.terms.rows(table.rows), *table.values()]
    if table.rows.order and not isinstance(parent, exp.In):
        values.append(table.rows.order)
    return frame.terms.combine("subquery", values, only if isinstance(node, exp.Subquery) else None)


def _needs_one_value(subquery: exp.Expr, frame: Frame) -> bool:
    parent = subquery.parent
    if isinstance(parent, exp.In) and subquery.arg_key == "query":
        tested = frame.known.get(id(parent.this))
        return bool(tested and tested.type)  # Otherwise it may be a row.
    return isinstance(parent, exp.Alias) and not subquery.unnest().args.get("kind")


def _exists(node: exp.Expr, frame: Frame) -> Value:
    if not isinstance(node.this, exp.Query):
        return _call(node, frame)
    rows = frame.evaluator.query(node.this, frame).rows
    return frame.terms.combine("exists", [frame.terms.rows(rows)], "BOOLEAN")


def _in(node: exp.Expr, frame: Frame) -> Value:
    tested = evaluate(node.this, frame)
    members = frame.terms.unordered("list", [evaluate(each, frame) for each in node.expressions])
    rest = from_arguments(node, frame, but=("this", "expressions"))
    return frame.terms.combine("in", [tested, members, rest], "BOOLEAN")


def _connective(node: exp.Expr, frame: Frame) -> Value:
    parts = [evaluate(each, frame) for each in operands(node, type(node))]
    value = frame.terms.combine(node.key, parts, "BOOLEAN")
    distinct = {each.term for each in parts}
    # `a AND a` is not `a` where that is a number.
    return (
        replace(value, term=connected(frame.terms, node.key, distinct))
        if len(distinct) > 1
        else value
    )


def _constant(node: exp.Expr, frame: Frame) -> Value:
    term = frame.terms.of(node.key, node.is_string, str(node.this))
    frame.terms.constants.add(term)
    if isinstance(node, exp.Literal):
        number = "INT" if node.name.isdecimal() and len(node.name) < 10 else types.NUMBER
        return Value(term, type=types.STRING_LITERAL if node.is_string else number)
    return Value(term, type="BOOLEAN" if isinstance(node, exp.Boolean) else None)


def _cast(node: exp.Expr, frame: Frame) -> Value:
    value = from_arguments(node, frame)
    if frame.known[id(node.this)].term in frame.terms.constants:
        frame.terms.constants.add(value.term)
    return replace(value, type=types.type_of(node.args["to"]))


def _word(node: exp.Expr, frame: Frame) -> Value:
    """A bare name. The parser leaves one for a column in `name.lower()` and `f(day, a, b)`."""
    keeps_case = node.args.get("quoted") or isinstance(node.parent, exp.PropertyEQ)
    word = Value(frame.terms.of("word", node.name if keeps_case else node.name.lower()))
    call = node.parent
    while isinstance(call, exp.Dot) and isinstance(call.expression, exp.Identifier):
        call = call.parent
    in_chain = isinstance(call, exp.Dot) or (
        isinstance(call, exp.Func) and isinstance(call.parent, exp.Dot)
    )
    is_unit = node.arg_key == "unit" and node.name.lower() not in DATE_PARTS
    if not (is_unit or (in_chain and frame.platform.method_calls)):
        return word
    found = [column.value for each in frame.chain() for column in each.row.named(node.name)]
    found += filter(None, [frame.aliases.get(node.name.lower()), frame.row.perhaps(node.name)])
    return frame.terms.combine("word", [word, *found])


def _dot(node: exp.Expr, frame: Frame) -> Value:
    if isinstance(node.expression, exp.Identifier):
        return frame.terms.combine(("member", node.name.lower()), [evaluate(node.this, frame)])
    return _call(node, frame)


def _comprehension(node: exp.Expr, frame: Frame) -> Value:
    items, inner = evaluate(node.args["iterator"], frame), Frame(frame.evaluator, frame)
    for number, variable in enumerate(filter(None, [node.expression, node.args.get("position")])):
        inner.aliases[variable.name.lower()] = frame.terms.combine(("item", number), [items])
    return from_arguments(node, inner, but=("iterator",))


def _table(node: exp.Expr, frame: Frame) -> Value:
    """A table as an argument of a function."""
    return frame.terms.whole(frame.evaluator.query(node, frame))


_SPECIAL: dict[type, Callable[[exp.Expr, Frame], Value]] = {
    **dict.fromkeys((exp.Select, exp.Subquery, exp.Union, exp.Intersect, exp.Except), _subquery),
    **dict.fromkeys((exp.Literal, exp.Null, exp.Boolean), _constant),
    **dict.fromkeys((exp.And, exp.Or), _connective),
    **dict.fromkeys((exp.Cast, exp.TryCast), _cast),
    **dict.fromkeys((exp.Identifier, exp.Var), _word),
    **dict.fromkeys((exp.Star, exp.Columns), _star),
    **dict.fromkeys((exp.PositionalColumn, exp.Parameter), _by_position),
    exp.Column: _column,
    exp.Comprehension: _comprehension,
    exp.Dot: _dot,
    exp.Exists: _exists,
    exp.In: _in,
    exp.Paren: lambda node, frame: evaluate(node.this, frame),
    exp.Table: _table,
    exp.Window: _window,
}
