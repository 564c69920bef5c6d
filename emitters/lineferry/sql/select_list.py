"""The columns that a select list gives, and their names."""

from sqlglot import exp

from lineferry.sql.expressions import (
    expand_star,
    is_star,
    origins_of,
    value_of,
    visit_subqueries,
)
from lineferry.sql.references import plain_column
from lineferry.sql.relations import (
    AMBIGUOUS,
    Field,
    Relation,
    Rest,
    Word,
    side_by_side,
)
from lineferry.sql.scope import Scope

_MANY_COLUMNS = (exp.Inline, exp.Posexplode)


def select_list(items: list[exp.Expr], scope: Scope) -> Relation:
    parts: list[Relation] = []
    fields: list[Field] = []
    for position, item in enumerate(items):
        kind = type(item)
        if kind is exp.Column and (plain := plain_column(item, scope)):
            as_typed = plain.name == item.args["this"].args["this"] and not plain.assumed
            fields.append(plain if as_typed else plain.named(scope.word(item.this)))
        elif kind is exp.Alias:
            field = value_of(item, scope)
            scope.aliases[field.stored.lower()] = field
            fields.append(field)
        elif is_star(item):
            if fields:
                parts.append(Relation(fields))
            parts.append(expand_star(item, scope))
            fields = []
        elif kind is exp.Aliases:  # explode(m) as (k, v)
            value = value_of(item.this, scope)
            fields += [value.named(scope.word(alias)) for alias in item.expressions]
        elif kind is exp.Apply or kind is exp.QueryTransform or _gives_many_columns(item):
            parts += [Relation(fields), _generated_columns(item, scope)]
            fields = []
        elif item.find(exp.Columns) or (kind is exp.ILike and is_star(item.this)):
            # `max(COLUMNS(*))` stands for many columns, under names that the engine makes up.
            visit_subqueries([item], scope)
            parts.append(Relation(fields, AMBIGUOUS, len(fields)))
            fields = []
        else:
            field = value_of(item, scope)
            fields.append(field.named(_implied_name(item, field, position, scope)))
    return side_by_side([*parts, Relation(fields)] if fields else parts)


def _gives_many_columns(item: exp.Expr) -> bool:
    """Whether it is Spark's `inline(a)` or the like, or DuckDB's recursive `unnest`."""
    if isinstance(item, exp.Anonymous):
        return item.name.lower() in ("json_tuple", "parse_url_tuple")
    is_recursive = isinstance(item, exp.Explode) and item.find(exp.PropertyEQ) is not None
    return is_recursive or isinstance(item, _MANY_COLUMNS) or item.key == "stack"


def _generated_columns(item: exp.Expr, scope: Scope) -> Relation:
    if isinstance(item, exp.Apply):  # ClickHouse's `* APPLY(sum)` gives `sum(a)`, `sum(b)`, ...
        row = select_list([item.this], scope)
        if row.rest or not item.expression.name:
            return Relation((), AMBIGUOUS)
        names = (f"{item.expression.name}({field.name})" for field in row.fields)
        return Relation([Field(n, n, f.origins) for n, f in zip(names, row.fields, strict=True)])
    origins = origins_of([item], scope)
    if schema := item.args.get("schema"):  # Hive's `TRANSFORM(a) USING 'script' AS (x, y)`
        words = [
            scope.word(c.this if isinstance(c, exp.ColumnDef) else c) for c in schema.expressions
        ]
        return Relation([Field(word.text, word.stored, origins) for word in words])
    return Relation((), Rest(origins=origins))


def _implied_name(item: exp.Expr, value: Field, position: int, scope: Scope) -> Word:
    if type(item) is exp.Column and type(item.this) is exp.Identifier:
        return Word(scope.word(item.this).text, value.stored or item.name)
    if value.name:
        return Word(value.name, value.stored)
    name = f"_col_{position}"
    call = item.this if isinstance(item, exp.Window) else item
    if scope.platform.functions_name_columns and isinstance(call, exp.Func):
        name = (call.name if isinstance(call, exp.Anonymous) else call.sql_name()).lower()
    return Word(name, name)
