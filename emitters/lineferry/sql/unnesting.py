"""UNNEST: rows made from arrays."""

from collections.abc import Sequence

from sqlglot import exp

from lineferry.sql.expressions import value_of
from lineferry.sql.relations import (
    Field,
    Relation,
    Rest,
    Word,
    merged,
    side_by_side,
)
from lineferry.sql.scope import FromItem, Scope

_ORDINALITY = Word("ordinality", "ordinality")


def unnest(node: exp.Expr, holder: exp.Expr, scope: Scope) -> FromItem:
    """UNNEST, whose alias is on `holder`: itself, or a LATERAL around it."""
    arrays = [value_of(array, scope) for array in node.expressions]
    origins = merged(array.origins for array in arrays)
    alias = holder.args.get("alias")
    columns = scope.column_list(alias)
    own_name = [scope.word(alias.this)] if alias and alias.this else []
    relation = elements(arrays, columns or own_name, scope)
    if not columns and not relation.rest:  # the platform may name the columns itself
        relation = Relation(relation.fields, Rest(origins=origins, unlikely=True), relation.placed)
    if offset := node.args.get("offset"):
        word = scope.word(offset) if isinstance(offset, exp.Expr) else _ORDINALITY
        relation = side_by_side([relation, Relation([Field(word.text, word.stored, origins)])])
    return FromItem(relation, tuple(word.stored.lower() for word in own_name), aliased=True)


def elements(arrays: Sequence[Field], words: Sequence[Word], scope: Scope) -> Relation:
    """The rows made from arrays, under the given column names."""
    origins = merged(array.origins for array in arrays)
    scope.unnested |= origins
    members = arrays[0].members if len(arrays) == 1 else None
    if members and not members.rest and len(words) == len(members.fields) > 1:
        return members.renamed(words)
    if len(words) == len(arrays):
        pairs = zip(words, arrays, strict=True)
        fields = [Field(w.text, w.stored, a.origins, members=a.members) for w, a in pairs]
    else:
        fields = [Field(word.text, word.stored, origins) for word in words]
    if fields and not scope.platform.unnest_spreads_structs:
        return Relation(fields)
    if members:
        whole = [Field(f.name, f.stored, origins, members=members, assumed=True) for f in fields]
        return side_by_side([members, Relation(whole)])
    if fields and not origins:
        return Relation(fields)
    return Relation(fields, Rest(origins=origins, unlikely=bool(fields)), len(fields))
