"""The columns that decide which rows a query gives."""

from sqlglot import exp

from lineferry.sql.expressions import origins_of, visit_subqueries
from lineferry.sql.records import Use
from lineferry.sql.relations import NO_ORIGINS, Origins, Relation, merged
from lineferry.sql.scope import Scope

_CONDITIONS: dict[str, Use] = {
    "where": "filter",
    "prewhere": "filter",
    "connect": "filter",
    "having": "having",
    "qualify": "qualify",
}
_RESOLVED_ELSEWHERE = frozenset(
    {"with_", "from_", "joins", "laterals", "expressions", "windows", "match", "into", "pivots"}
)


def note_clauses(node: exp.Expr, output: Relation, scope: Scope) -> None:
    """Note what the clauses after a select list use, and the tables that they read."""
    note, clauses = scope.resolver.note_use, node.args
    for key, clause in clauses.items():
        if not clause or key in _RESOLVED_ELSEWHERE:
            continue
        if key in _CONDITIONS:
            note(_CONDITIONS[key], origins_of([clause], scope))
        elif key == "group":
            note("group", _group_origins(node, clause, output, scope))
        elif key == "distinct":
            on = clause.args.get("on")
            keys = on and (on.expressions or [on.unnest()])
            note("distinct", _key_origins(keys, output, scope) if keys else all_origins(output))
        elif key == "order":
            note_order(node, output, scope)
        else:
            visit_subqueries([clause], scope)


def note_order(node: exp.Expr, output: Relation, scope: Scope) -> None:
    """ORDER BY decides rows only where a limit, or DISTINCT ON, keeps the first of them."""
    order, distinct = node.args.get("order"), node.args.get("distinct")
    is_limited = node.args.get("limit") or node.args.get("offset")
    if order and (is_limited or (distinct and distinct.args.get("on"))):
        keys = [each.this if isinstance(each, exp.Ordered) else each for each in order.expressions]
        scope.resolver.note_use(
            "limit" if is_limited else "distinct", _key_origins(keys, output, scope)
        )
    else:
        visit_subqueries([order], scope)


def all_origins(relation: Relation) -> Origins:
    """The origins of all columns, with a `*` for each table whose columns cannot be listed."""
    found = merged([field.origins for field in relation.fields])
    return found | relation.rest.any_column() if relation.rest else found


def _group_origins(select: exp.Expr, group: exp.Expr, output: Relation, scope: Scope) -> Origins:
    if group.args.get("all"):
        keys = [item for item in select.expressions if not item.find(exp.AggFunc, exp.Window)]
        return origins_of(keys, scope)
    return merged(
        [_at_position(key, output) or origins_of([key], scope) for key in group.iter_expressions()]
    )


def _key_origins(keys: list[exp.Expr], output: Relation, scope: Scope) -> Origins:
    """The origins of keys that may be positions, or names from the select list."""
    found = []
    for key in keys:
        is_bare = isinstance(key, exp.Column | exp.Var) and not key.args.get("table")
        name = key.args["this"] if isinstance(key, exp.Column) else key
        if is_bare and (field := output.listed(scope.word(name))):
            found.append(field.origins)
        elif is_bare and key.name.upper() == "ALL":
            found.append(all_origins(output))
        else:
            found.append(_at_position(key, output) or origins_of([key], scope))
    return merged(found)


def _at_position(key: exp.Expr, output: Relation) -> Origins:
    """The origins of the output column that a key such as `2` means; none for other keys."""
    if type(key) is not exp.Literal or not key.is_int:
        return NO_ORIGINS
    position = int(key.name)
    return (
        output.fields[position - 1].origins
        if 0 < position <= output.placed
        else all_origins(output)
    )
