"""Clauses that reshape a table: PIVOT, UNPIVOT and MATCH_RECOGNIZE."""

from collections.abc import Iterable, Sequence
from itertools import product

from sqlglot import exp

from lineferry.sql.expressions import expand_star, is_star, origins_of, value_of, visit_subqueries
from lineferry.sql.relations import AMBIGUOUS, Field, Origins, Relation, Rest, Word, merged
from lineferry.sql.scope import FromItem, Scope


def pivoted(pivot: exp.Expr, source: FromItem, outer: Scope) -> Relation:
    scope = Scope(outer.resolver, outer)
    scope.add(source)
    scope.row = source.relation
    relation = _unpivot(pivot, scope) if pivot.args.get("unpivot") else _pivot(pivot, scope)
    return relation.renamed(scope.column_list(pivot.args.get("alias")))


def _pivot(pivot: exp.Expr, scope: Scope) -> Relation:
    """Each new column is in effect `aggregate(CASE WHEN key = value THEN ... END)`."""
    is_statement = pivot.this is not None  # DuckDB's `PIVOT t ON key USING aggregate`
    clauses = pivot.expressions if is_statement else pivot.args.get("fields") or []
    aggregates = (pivot.args.get("using") or []) if is_statement else pivot.expressions
    keys = origins_of(clauses, scope) if is_statement else _key_origins(clauses, scope)
    values = [origins_of([aggregate], scope) | keys for aggregate in aggregates] or [keys]
    if group := pivot.args.get("group"):
        kept, rest = [value_of(column, scope) for column in group.expressions], None
    else:
        used = [clause.this if isinstance(clause, exp.In) else clause for clause in clauses]
        kept, rest = _untouched([*used, *aggregates], scope), scope.row.rest
    scope.resolver.note_use("group", merged([field.origins for field in kept]))
    names = [scope.word(column) for column in pivot.args.get("columns") or ()]
    names = names or _pivot_names(clauses, aggregates)
    if not names or any(clause.find(exp.Select, exp.PivotAny) for clause in clauses):
        # The data decide which columns there are.
        return Relation(kept, AMBIGUOUS if rest else Rest(origins=merged(values)))
    new = [Field(w.text, w.stored, values[i % len(values)]) for i, w in enumerate(names)]
    return Relation(kept + new, rest)


def _key_origins(clauses: Sequence[exp.Expr], scope: Scope) -> Origins:
    visit_subqueries(clauses, scope)
    return origins_of([clause.this for clause in clauses], scope)


def _pivot_names(clauses: Sequence[exp.Expr], aggregates: Sequence[exp.Expr]) -> list[Word]:
    labels = [
        [value.alias_or_name for value in clause.expressions] if isinstance(clause, exp.In) else []
        for clause in clauses
    ]
    if not labels or not all(label and all(label) for label in labels):
        return []
    if len(aggregates) > 1 or any(aggregate.alias for aggregate in aggregates):
        labels.append([aggregate.alias or aggregate.key for aggregate in aggregates])
    return [Word(name, name) for name in map("_".join, product(*labels))]


def _unpivot(pivot: exp.Expr, scope: Scope) -> Relation:
    if pivot.this is not None:  # DuckDB's `UNPIVOT t ON a, b INTO NAME n VALUE v`
        into = pivot.args.get("into")
        label = into.this if into else exp.to_identifier("name")
        targets = into.expressions if into else [exp.to_identifier("value")]
        items = pivot.expressions
    else:
        clause = pivot.args["fields"][0]
        label, items = clause.this, clause.expressions
        targets = [target for item in pivot.expressions for target in _members(item)]
    groups: list[list[Field]] = []
    for item in items:
        if is_star(item):
            groups += [[field] for field in expand_star(item, scope).fields]
        else:
            groups.append([value_of(column, scope) for column in _members(item)])
    used = {field.stored.lower() for group in groups for field in group}
    kept = [field for field in scope.row.fields if field.stored.lower() not in used]
    labels = [_field(label, [field for group in groups for field in group], scope)]
    values = [
        _field(target, [group[index] for group in groups if index < len(group)], scope)
        for index, target in enumerate(targets)
    ]
    new = values + labels if scope.platform.unpivot_values_first else labels + values
    return Relation(kept + new, scope.row.rest)


def _members(node: exp.Expr) -> list[exp.Expr]:
    node = node.this if isinstance(node, exp.Alias) else node
    return node.expressions if isinstance(node, exp.Tuple) else [node]


def _field(name: exp.Expr, inputs: Iterable[Field], scope: Scope) -> Field:
    word = scope.word(name.this if isinstance(name, exp.Column) else name)
    return Field(word.text, word.stored, merged(field.origins for field in inputs))


def _untouched(nodes: Iterable[exp.Expr], scope: Scope) -> list[Field]:
    used = {column.name.lower() for node in nodes for column in node.find_all(exp.Column)}
    return [field for field in scope.row.fields if field.stored.lower() not in used]


def recognized(match: exp.Expr, outer: Scope) -> Relation:
    """The output of MATCH_RECOGNIZE, in which each pattern variable stands for the input."""
    scope = Scope(outer.resolver, outer)
    scope.row = outer.row
    for column in match.find_all(exp.Column):
        if column.table and column.table.lower() not in scope.sources:
            scope.add(FromItem(outer.row, (column.table.lower(),), aliased=True))
    measures = [value_of(measure.this, scope) for measure in match.args.get("measures") or ()]
    if match.text("rows").upper().startswith("ALL"):
        return Relation([*outer.row.fields, *measures], outer.row.rest)
    keys = [value_of(key, scope) for key in match.args.get("partition_by") or ()]
    return Relation(keys + measures)
