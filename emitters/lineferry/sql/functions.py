"""Functions in FROM: UNNEST, FLATTEN, explode, read_parquet and the like."""

from collections.abc import Sequence

from sqlglot import exp

from lineferry.sql.expressions import arguments, origins_of, value_of
from lineferry.sql.names import storage_uri
from lineferry.sql.relations import (
    AMBIGUOUS,
    NO_ORIGINS,
    Field,
    Relation,
    Rest,
    Word,
    merged,
    side_by_side,
)
from lineferry.sql.scope import FromItem, Scope

_ORDINALITY = Word("ordinality", "ordinality")
_FLATTEN_COLUMNS = ("SEQ", "KEY", "PATH", "INDEX", "VALUE", "THIS")
_FUNCTION_COLUMNS = {
    "each": ("key", "value"),
    "json_array_elements": ("value",),
    "json_array_elements_text": ("value",),
    "json_each": ("key", "value"),
    "json_each_text": ("key", "value"),
    "jsonb_array_elements": ("value",),
    "jsonb_array_elements_text": ("value",),
    "jsonb_each": ("key", "value"),
    "jsonb_each_text": ("key", "value"),
    "split_to_table": ("SEQ", "INDEX", "VALUE"),
    "strtok_split_to_table": ("SEQ", "INDEX", "VALUE"),
}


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


def table_function(node: exp.Expr, scope: Scope) -> FromItem:
    """Any other function. Each column that it gives comes from all of its arguments."""
    call = node.this if isinstance(node.this, exp.Expr) else node
    call = call.expression if isinstance(call, exp.Dot) else call
    function = (call.name if isinstance(call, exp.Anonymous) else call.key).lower()
    reads_tables, reads_files = _read_inputs(call, scope)
    if reads_files or function.startswith("read") or isinstance(call, exp.Var):  # Var: a stage
        origins, rest = NO_ORIGINS, Rest()
    else:
        origins = origins_of(arguments(call), scope)
        rest = AMBIGUOUS if reads_tables else Rest(origins=origins, unlikely=True)
    scope.unnested |= origins
    is_flatten = function == "explode" and scope.platform.dialect == "snowflake"
    fixed = _FLATTEN_COLUMNS if is_flatten else _FUNCTION_COLUMNS.get(function, ())
    alias = node.args.get("alias")
    words = scope.column_list(alias) or [Word(column, column) for column in fixed]
    fields = [Field(word.text, word.stored, origins) for word in words]
    path = (alias.name.lower() if alias and alias.name else function,)
    return FromItem(Relation(fields, None if fields else rest), path, aliased=True)


def _read_inputs(call: exp.Expr, scope: Scope) -> tuple[bool, bool]:
    """Note the tables and the locations among the arguments; say whether each had any."""
    tables = files = False
    for node in call.walk(prune=lambda node: isinstance(node, exp.Query)):
        if node.is_string and storage_uri(node.name):
            scope.resolver.read_location(node.name)
            files = True
        elif isinstance(node, exp.Table) and isinstance(node.this, exp.Identifier):
            # In BigQuery's ML.PREDICT(MODEL m, TABLE t), the model parses as a table too.
            if not (node is call.this and call.expression):
                scope.resolver.query(node, scope)
            tables = True
    return tables, files
