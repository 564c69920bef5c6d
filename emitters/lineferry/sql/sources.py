"""The FROM clause: tables, joins and table functions."""

from sqlglot import exp

from lineferry.sql.expressions import (
    origins_of,
    value_of,
    visit_subqueries,
)
from lineferry.sql.functions import table_function
from lineferry.sql.names import constant_text, is_file, name_in_text, table_name
from lineferry.sql.pivots import pivoted, recognized
from lineferry.sql.records import Name
from lineferry.sql.references import value_at
from lineferry.sql.relations import (
    EMPTY,
    FILE,
    METADATA,
    Relation,
    Word,
    joined_using,
    side_by_side,
)
from lineferry.sql.scope import FromItem, Scope
from lineferry.sql.unnesting import elements, unnest

_TABLE_MODIFIERS = frozenset({"final", "stream"})


def add_source(node: exp.Expr, scope: Scope, join: exp.Expr | None = None) -> None:
    """Bring an item of FROM into scope, with any joins that the parser hung on it."""
    left = scope.row
    if isinstance(node, exp.TableAlias):  # what follows `|> AS name` in a pipe
        source = _named_source(node, (node.name,), scope)
    elif node.key in _TABLE_MODIFIERS:
        scope.row = EMPTY
        add_source(node.this, scope)
        source = FromItem(scope.row, ())
    else:
        source = _source(node, scope)
    for pivot in node.args.get("pivots") or ():
        relation = pivoted(pivot, source, scope)
        source = _aliased(relation, pivot, scope) or FromItem(relation, source.path, source.aliased)
    scope.add(source)
    scope.row = source.relation
    add_joins(node, scope)
    right = scope.row
    if left.fields or left.rest:
        scope.row = _joined(left, right, join, scope)
    if join:
        _note_conditions(join, left, right, scope)


def add_joins(node: exp.Expr, scope: Scope) -> None:
    joins = node.args.get("joins") or ()
    for join in joins:
        if join.text("kind").upper() == "ARRAY":
            _array_join(join, scope)
        else:
            add_source(join.this, scope, join)
    for lateral in node.args.get("laterals") or ():
        add_source(lateral, scope)
    for join in joins:
        for pivot in join.args.get("pivots") or ():
            scope.row = pivoted(pivot, FromItem(scope.row, ()), scope)
            scope.add(_aliased(scope.row, pivot, scope) or FromItem(scope.row, ()))


def _joined(left: Relation, right: Relation, join: exp.Expr | None, scope: Scope) -> Relation:
    if join is None:
        return side_by_side([left, right])
    if _only_filters(join):
        return right if join.text("side").upper() == "RIGHT" else left
    if keys := _shared_keys(join, left, right, scope):
        return joined_using(left, right, keys, keys_first=scope.platform.using_columns_first)
    return side_by_side([left, right])


def _only_filters(join: exp.Expr) -> bool:
    return join.text("kind").upper() in ("SEMI", "ANTI")


def _shared_keys(join: exp.Expr, left: Relation, right: Relation, scope: Scope) -> list[Word]:
    if join.text("method").upper() == "NATURAL":
        words = (Word(field.name, field.stored) for field in left.fields)
        return [word for word in words if right.listed(word)]
    keys = join.args.get("using") or ()
    return [scope.word(key.this if isinstance(key, exp.Column) else key) for key in keys]


def _note_conditions(join: exp.Expr, left: Relation, right: Relation, scope: Scope) -> None:
    for key in _shared_keys(join, left, right, scope):
        scope.resolver.note_use("join", left.get(key).origins | right.get(key).origins)
    if conditions := [each for key in ("on", "match_condition") if (each := join.args.get(key))]:
        row = scope.row
        scope.row = side_by_side([left, right]) if _only_filters(join) else row
        scope.resolver.note_use("join", origins_of(conditions, scope))
        scope.row = row


def _array_join(join: exp.Expr, scope: Scope) -> None:
    for item in (join.this, *join.expressions):
        if isinstance(item, exp.Alias):
            scope.aliases[item.alias.lower()] = value_of(item, scope)


def _source(node: exp.Expr, scope: Scope) -> FromItem:
    if isinstance(node, exp.Table) and (name := table_name(node, scope.platform)):
        return _named_source(node, name, scope)
    if isinstance(node, exp.Unnest) and (table := _mistaken_for_path(node, scope)):
        return _source(table, scope)
    if isinstance(node, exp.TableFromRows) and (text := constant_text(node.this)):  # TABLE('s.t')
        return _named_source(node, name_in_text(text, scope.platform), scope)
    if isinstance(node.this if isinstance(node, exp.Pivot) else node, exp.AtIndex):
        return _indexed_items(node, scope)
    if isinstance(node, exp.Subquery) and _is_join_group(node):
        relation = _join_group(node.this, scope)
    elif isinstance(node, exp.Subquery):
        relation = scope.resolver.query(node.this, scope.resolver.scope_with_ctes(node, scope))
    elif isinstance(node, exp.Query | exp.Values | exp.Describe | exp.Summarize):
        relation = scope.resolver.query(node, scope)
    elif isinstance(node, exp.MatchRecognize):  # older sqlglot hangs it on the SELECT instead
        add_source(node.this, inner := Scope(scope.resolver, scope))
        relation = recognized(node, inner)
    elif isinstance(node, exp.Unnest):
        return unnest(node, node, scope)
    elif isinstance(node.this, exp.Unnest):
        return unnest(node.this, node if node.args.get("alias") else node.this, scope)
    elif isinstance(node.this, exp.Query | exp.Values):
        inner_source = _source(node.this, scope)  # LATERAL (...)
        return _aliased(inner_source.relation, node, scope) or inner_source
    else:
        return table_function(node, scope)
    return _aliased(relation, node, scope) or FromItem(relation, ())


def _indexed_items(node: exp.Expr, scope: Scope) -> FromItem:
    """Redshift's `t.items AS item AT position`, also after UNPIVOT."""
    indexed = node.this if isinstance(node, exp.Pivot) else node
    items = value_of(indexed.this, scope)
    return FromItem(Relation([items, items.named(scope.word(indexed.expression))]), ())


def _join_group(first: exp.Expr, scope: Scope) -> Relation:
    inner = Scope(scope.resolver, scope)
    add_source(first, inner)
    for sources in inner.sources.values():
        for source in sources:
            scope.add(source)
    return inner.row


def _is_join_group(node: exp.Expr) -> bool:
    """Whether parentheses hold items of FROM, as in `(a join b on ...)`, and not a query."""
    return not isinstance(node.this, exp.Select | exp.SetOperation | exp.Pivot)


def _aliased(relation: Relation, node: exp.Expr, scope: Scope) -> FromItem | None:
    alias = node.args.get("alias")
    if not alias or (alias.name.lower() == "tablet" and alias.columns):  # StarRocks's TABLET(1)
        return None
    path = (alias.name.lower(),) if alias.name else ()
    return FromItem(relation.renamed(scope.column_list(alias)), path, aliased=True)


def _named_source(node: exp.Expr, name: Name, scope: Scope) -> FromItem:
    platform = scope.platform
    if len(name) == 1 and (cte := scope.cte(scope.word(node.this))):
        relation = scope.resolver.read_cte(cte)
    elif len(name) > 1 and platform.paths_in_from and _is_path(name, scope):
        items = value_at([Word(part, part) for part in name], scope)
        element = node.alias or name[-1]
        return FromItem(elements([items], [Word(element, element)], scope), ())
    elif is_file(name, platform):
        scope.resolver.read_location(name[-1])
        relation = FILE
    elif described := platform.described_by(name):
        scope.resolver.read_table(described)
        relation = METADATA
    else:
        relation = scope.resolver.read_table(name)
    args = node.args
    if args.get("version") or args.get("when") or args.get("changes"):
        visit_subqueries([args.get(key) for key in ("version", "when", "changes")], scope)
    path = tuple([part.lower() for part in name])
    return _aliased(relation, node, scope) or FromItem(relation, path)


def _is_path(name: Name, scope: Scope) -> bool:
    """Tell `t.items` from `schema.table`, whose schema may share a name with a table."""
    source = scope.source([Word(name[0], name[0])])
    if source is None or (scope.platform.paths_need_alias and not source.aliased):
        return False
    if source.relation.listed(Word(name[1], name[1])):
        return True
    return source.relation.rest is not None and (source.aliased or len(name) == 2)


def _mistaken_for_path(node: exp.Expr, scope: Scope) -> exp.Table | None:
    """sqlglot makes an UNNEST of any name that starts like an earlier table's. Undo that."""
    if "offset" in node.args or not scope.platform.paths_in_from:  # UNNEST was written out
        return None
    column = node.expressions[0]
    if not isinstance(column, exp.Column) or not 2 <= len(column.parts) <= 3:
        return None
    if _is_path(tuple(part.name for part in column.parts), scope):
        return None
    alias = node.args.get("alias")
    label = alias and (alias.this or next(iter(alias.columns), None))
    table = exp.Table(this=column.this, db=column.args["table"], catalog=column.args.get("db"))
    table.set("alias", exp.TableAlias(this=label) if label else None)
    return table
