"""The origins of an expression."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from types import NoneType
from typing import Any

from sqlglot import exp

from lineferry.sql.keywords import unit_comes_first
from lineferry.sql.lookups import (
    column_named,
    dictionary_origins,
    is_dictionary_call,
    table_after_in,
)
from lineferry.sql.names import identifier_argument
from lineferry.sql.parsing import type_name
from lineferry.sql.references import (
    by_position,
    column_value,
    plain_column,
    receiver,
    value_at,
    words_of,
)
from lineferry.sql.relations import (
    CONSTANT,
    NO_ORIGINS,
    Field,
    Origins,
    Relation,
    Word,
    merged,
    side_by_side,
    stacked,
)
from lineferry.sql.scope import Scope, member
from lineferry.sql.stars import matching_columns, members_of, with_modifiers

_QUERIES = frozenset({exp.Select, exp.Subquery, exp.Union, exp.Intersect, exp.Except})
_LEAVES = frozenset(
    {
        exp.Literal,
        exp.Identifier,
        exp.DataType,
        exp.Var,
        exp.Null,
        exp.JSONPath,
        NoneType,
        bool,
        str,
    }
)
_LOOKUPS = frozenset(
    {exp.Anonymous, exp.In, *(f for f in exp.ALL_FUNCTIONS if f.key == "dynamicidentifier")}
)
_XML_METHODS = frozenset({"exist", "query", "value"})
_LEAVES_AND_COLUMNS = _LEAVES | {exp.Column}
# These give one or several of their argument's values unchanged, so a struct keeps its members.
_PASSING_THROUGH = (
    exp.AnyValue,
    exp.ArrayAgg,
    exp.Bracket,
    exp.Explode,
    exp.IgnoreNulls,
    exp.Limit,
    exp.Order,
)


def value_of(node: exp.Expr, scope: Scope) -> Field:
    """An expression's origins, with its name, type and members where they are plain."""
    evaluate = _VALUES.get(type(node))
    return evaluate(node, scope) if evaluate else Field("", "", origins_of([node], scope))


def origins_of(nodes: Iterable[exp.Expr], scope: Scope) -> Origins:
    # A loop rather than recursion: a chain of OR or || is as deep as it is long.
    found: list[Origins] = []
    pending: list[Any] = list(nodes)
    while pending:
        node = pending.pop()
        kind = type(node)
        if kind is exp.Column:
            found.append((plain_column(node, scope) or _column(node, scope)).origins)
        elif kind in _LEAVES:
            continue
        elif kind in _OPERANDS:
            found.append(_OPERANDS[kind](node, scope).origins)
        elif kind in _LOOKUPS and (lookup := _lookup(node, scope)):
            found.append(lookup[0])
            pending += lookup[1]
        elif kind is list:
            pending += node
        elif isinstance(node, exp.Expr):
            pending += node.args.values()
    return found[0] if len(found) == 1 else merged(found)


def visit_subqueries(nodes: Iterable[object], scope: Scope) -> None:
    """Note the tables read by clauses that only filter, join, group or sort."""
    pending = list(nodes)
    while pending:
        node = pending.pop()
        kind = type(node)
        if kind in _LEAVES_AND_COLUMNS:
            continue
        if isinstance(node, list):
            pending += node
        elif isinstance(node, exp.Expr):
            if kind in _QUERIES:
                scope.resolver.query(node, scope)
            elif kind in _LOOKUPS and (lookup := _lookup(node, scope)):
                pending += lookup[1]
            else:
                pending += node.args.values()


def _lookup(node: exp.Expr, scope: Scope) -> tuple[Origins, Sequence[exp.Expr]] | None:
    """What a node reads by name, with its other operands; None if it names nothing."""
    if type(node) is exp.In:
        table = table_after_in(node, scope)
        return (table.as_value().origins, [node.this]) if table else None
    if is_dictionary_call(node, scope):
        return dictionary_origins(node, scope)
    if argument := identifier_argument(node):
        if node.args.get("expressions") and type(node) is not exp.Anonymous:  # names a function
            return None
        return column_named(argument, scope).origins, []
    return None


def arguments(node: exp.Expr, *, but: tuple[str, ...] = ()) -> list[exp.Expr]:
    return [child for child in node.iter_expressions() if child.arg_key not in but]


def _column(node: exp.Expr, scope: Scope) -> Field:
    return _star(node, scope) if type(node.args["this"]) is exp.Star else column_value(node, scope)


def _star(node: exp.Expr, scope: Scope) -> Field:
    if isinstance(node.parent, exp.Count):
        return CONSTANT
    return expand_star(node, scope).as_value()


def is_star(node: exp.Expr) -> bool:
    kind = type(node)
    if kind is exp.Column:
        return type(node.args["this"]) is exp.Star
    if kind is exp.Dot:
        return type(node.expression) is exp.Star
    return kind is exp.Star or kind is exp.Columns


def expand_star(node: exp.Expr, scope: Scope) -> Relation:
    """The columns that `*`, `t.*`, `some_struct.*` or `COLUMNS(...)` stands for."""
    if isinstance(node, exp.Columns):
        if is_star(node.this):
            return expand_star(node.this, scope)
        return matching_columns(scope.row, node.this)
    if isinstance(node, exp.Star):
        star, relation = node, scope.row
    elif isinstance(node, exp.Dot):
        star, relation = node.expression, members_of(value_of(node.this, scope))
    else:
        words = words_of(node, scope)
        source = scope.source(words) if words else None
        star = node.this
        if source or not words:
            relation = source.relation if source else scope.row
        else:
            relation = members_of(value_at(words, scope))
    replacements = [
        value_of(item.this, scope).named(scope.word(item.args["alias"]))
        for item in star.args.get("replace") or ()
        if isinstance(item, exp.Alias)
    ]
    return with_modifiers(relation, star, replacements, scope)


def _dot(node: exp.Expr, scope: Scope) -> Field:
    left, right = node.this, node.expression
    if isinstance(right, exp.Star):
        return _star(node, scope)
    if isinstance(right, exp.Identifier):
        return member(value_of(left, scope), [scope.word(right)])
    # In a chain of calls the parser leaves bare names for the columns, arguments included.
    names = receiver(left, scope, surely=right.name in _XML_METHODS)
    names |= merged(receiver(part, scope) for part in right.expressions)
    return Field("", "", origins_of([left, right], scope) | names)


def _subquery(node: exp.Expr, scope: Scope) -> Field:
    query = node.unnest() if isinstance(node, exp.Subquery) else node
    relation = scope.resolver.query(node, scope, as_value=True)
    if len(relation.fields) == 1 and not relation.rest and not query.args.get("kind"):
        return relation.fields[0]
    return relation.as_value()


def _exists(node: exp.Expr, scope: Scope) -> Field:
    if type(node.this) not in _QUERIES:  # Spark's exists(array, lambda)
        return Field("", "", origins_of(arguments(node), scope))
    scope.resolver.query(node.this, scope)
    return CONSTANT


def _window(node: exp.Expr, scope: Scope) -> Field:
    keys = origins_of(arguments(node, but=("this",)), scope)
    scope.resolver.note_use("window", keys)
    origins = keys | origins_of([node.this], scope)
    if base := node.args.get("alias"):
        origins |= scope.windows.get(base.name.lower(), NO_ORIGINS)
    return Field("", "", origins)


def _date_diff(node: exp.Expr, scope: Scope) -> Field:
    """A dialect that expects the unit last takes the `b` of `datediff(day, a, b)` for it."""
    first, unit = node.this, node.args.get("unit")
    if not (isinstance(first, exp.Column) and unit and unit_comes_first(first, unit)):
        return Field("", "", origins_of(node.args.values(), scope))
    origins = origins_of([node.expression, unit], scope)
    if isinstance(unit, exp.Var):
        origins |= value_at([Word(unit.name.lower(), unit.name.lower())], scope).origins
    return Field("", "", origins)


def _comprehension(node: exp.Expr, scope: Scope) -> Field:
    items = value_of(node.args["iterator"], scope)
    inner = Scope(scope.resolver, scope)
    variables = filter(None, [node.expression, node.args.get("position")])
    inner.row = Relation([items.named(scope.word(variable)) for variable in variables])
    body = arguments(node, but=("iterator", "expression", "position"))
    return Field("", "", items.origins | origins_of(body, inner))


def _cast(node: exp.Expr, scope: Scope) -> Field:
    inner = value_of(node.this, scope)
    origins = inner.origins
    if default := node.args.get("default"):
        origins |= origins_of([default], scope)
    return Field(inner.name, inner.stored, origins, type_name(node.args["to"], scope.platform))


def _struct(node: exp.Expr, scope: Scope) -> Field:
    parts = []
    for item in node.expressions:
        if is_star(item):
            parts.append(expand_star(item, scope))
        elif isinstance(item, exp.PropertyEQ) and type(item.this) in _LEAVES:
            parts.append(Relation([value_of(item.expression, scope).named(scope.word(item.this))]))
        else:
            parts.append(Relation([value_of(item, scope)]))
    return side_by_side(parts).as_value()


def _array(node: exp.Expr, scope: Scope) -> Field:
    items = [value_of(item, scope) for item in node.expressions]
    structs = [item.members for item in items if item.members]
    members = stacked(structs) if items and len(structs) == len(items) else None
    return Field("", "", merged(item.origins for item in items), members=members)


def _passed_through(node: exp.Expr, scope: Scope) -> Field:
    inner = value_of(node.this, scope) if isinstance(node.this, exp.Expr) else CONSTANT
    origins = inner.origins | origins_of(arguments(node, but=("this",)), scope)
    return Field("", "", origins, members=inner.members)


def _alias(node: exp.Expr, scope: Scope) -> Field:
    args = node.args
    return value_of(args["this"], scope).named(scope.word(args["alias"]))


_Evaluate = Callable[[exp.Expr, Scope], Field]

# Nodes whose origins are not simply those of their children.
_OPERANDS: dict[type, _Evaluate] = {
    **dict.fromkeys(_QUERIES, _subquery),
    exp.Column: _column,
    exp.Columns: _star,
    exp.Comprehension: _comprehension,
    exp.DateDiff: _date_diff,
    exp.Dot: _dot,
    exp.Exists: _exists,
    exp.Parameter: by_position,
    exp.PositionalColumn: by_position,
    exp.Star: _star,
    exp.Window: _window,
}
# With those that also tell a name, a type or members.
_VALUES: dict[type, _Evaluate] = {
    **_OPERANDS,
    **dict.fromkeys(_PASSING_THROUGH, _passed_through),
    exp.Alias: _alias,
    exp.Array: _array,
    exp.Cast: _cast,
    exp.Paren: lambda node, scope: value_of(node.this, scope),
    exp.Struct: _struct,
    exp.TryCast: _cast,
}
