"""Which columns a star keeps, and under what names."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

from sqlglot import exp

from lineferry.sql.relations import AMBIGUOUS, Field, Relation, Rest, Word
from lineferry.sql.scope import Scope


def members_of(struct: Field) -> Relation:
    return struct.members or Relation((), Rest(origins=struct.origins))


def matching_columns(row: Relation, selector: exp.Expr) -> Relation:
    """DuckDB's and ClickHouse's `COLUMNS('pattern')` and `COLUMNS(['a', 'b'])`."""
    if isinstance(selector, exp.Array):
        found = (row.find(Word(item.name, item.name)) for item in selector.expressions)
        return Relation([field for field in found if field])
    if not selector.is_string:
        return Relation((), AMBIGUOUS)
    try:
        pattern = re.compile(selector.name)
    except re.error:
        return Relation((), AMBIGUOUS)
    return Relation([field for field in row.fields if pattern.search(field.name)], row.rest)


def with_modifiers(
    relation: Relation, star: exp.Expr, replacements: Sequence[Field], scope: Scope
) -> Relation:
    """Apply ILIKE, EXCEPT or EXCLUDE, REPLACE and RENAME."""
    if not any(star.args.values()):
        return relation
    # Keyed by identity, since a join can hold two columns of one name.
    changes: dict[int, Field] = {}
    unlisted: list[Field] = []

    def change(word: Word, new: Field) -> None:
        if old := relation.listed(word):
            changes[id(old)] = new
        elif relation.rest:
            unlisted.append(new)

    for field in replacements:
        change(Word(field.name, field.stored), field)
    for item in star.args.get("rename") or ():
        word = scope.word(item.this.this if isinstance(item.this, exp.Column) else item.this)
        if isinstance(item, exp.Alias) and (old := relation.find(word)):
            change(word, changes.get(id(old), old).named(scope.word(item.args["alias"])))
    fields = [changes.get(id(field), field) for field in _kept(relation, star, scope)]
    return Relation(fields + unlisted, relation.rest)


def _kept(relation: Relation, star: exp.Expr, scope: Scope) -> Sequence[Field]:
    fields = list(relation.fields)
    if like := star.args.get("ilike"):
        glob = like.name.lower().replace("%", "*").replace("_", "?")
        fields = [field for field in fields if fnmatchcase(field.name.lower(), glob)]
    excluded = set()
    for column in star.args.get("except_") or ():
        word = scope.word(column.this if isinstance(column, exp.Column) else column)
        if table := column.args.get("table"):
            source = scope.source([scope.word(table)])
            target = source.relation.listed(word) if source else None
            index = next((i for i, field in enumerate(fields) if field is target), None)
            if index is not None:
                del fields[index]
        elif target := relation.listed(word):
            excluded.add(target.stored)
    return [field for field in fields if field.stored not in excluded]
