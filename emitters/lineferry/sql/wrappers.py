"""Table functions whose rows are those of a table: look-ups by name, change feeds, windows, ML."""

import re
from collections.abc import Callable, Iterable
from functools import partial

from msgspec.structs import replace
from sqlglot import exp

from lineferry.sql.calls import TableCall
from lineferry.sql.lookups import NAMED_AT_RUN_TIME, name_in_argument, relation_named
from lineferry.sql.relations import (
    NO_ORIGINS,
    Field,
    Origins,
    Relation,
    Rest,
    Word,
    gap,
    merged,
    untraced,
)
from lineferry.sql.scope import Scope

_MODEL_OUTPUTS = (
    r"predicted_\w+|ml_\w+|centroid_id|nearest_centroids_distance|principal_component_\d+"
    r"|latent_col_\d+|probability|top_feature_attributions|(baseline_)?prediction_value"
    r"|approximation_error|is_anomaly|anomaly_probability|(lower|upper)_bound|normalized_distance"
    r"|mean_squared_error|full_response|result|status|embedding|statistics"
)
# Elsewhere such a function is the user's own, and its argument is no table's name.
_DIALECTS_WITH = {
    **dict.fromkeys(("cluster", "dictionary", "loop", "merge", "remote", "view"), ("clickhouse",)),
    **dict.fromkeys(("appends", "changes"), ("bigquery",)),
    **dict.fromkeys(("containers", "only", "shards"), ("oracle",)),
    **dict.fromkeys(("cumulate", "hop", "session", "tumble"), ("risingwave", "spark", "")),
    "query_table": ("duckdb",),
    "stream": ("databricks", "spark"),
    "table_changes": ("databricks", "duckdb", "spark", "trino"),
}
_ONE_TABLE_PATTERN = re.compile(r"\^(\w+)\$")


def wrapped_table(call: TableCall, scope: Scope) -> Relation | None:
    """The columns that the call gives, or None if it is no function of this kind."""
    # A function in a schema of the user's own may share a name with a built-in one.
    is_built_in = not call.qualifier or call.qualifier[-1].lower() in ("ml", "ai", "system")
    if not call.tables and call.name in _DIALECTS_WITH:
        is_built_in = is_built_in and scope.platform.dialect in _DIALECTS_WITH[call.name]
    trace = _FUNCTIONS.get(call.name) if is_built_in else None
    return trace(call, scope) if trace and (call.tables or call.values) else None


def _input(call: TableCall, scope: Scope) -> Relation:
    """The table among the arguments, or else the one that the first names."""
    if call.tables:
        return call.tables[0]
    name = name_in_argument(call.values[0], scope)
    return relation_named(name, scope) if name else untraced(NAMED_AT_RUN_TIME)


def _extended(table: Relation, names: Iterable[str], origins: Origins = NO_ORIGINS) -> Relation:
    added = [Field(name, name, origins) for name in names]
    return Relation([*table.fields, *added], table.rest, table.placed)


def _change_feed(added: tuple[str, ...], call: TableCall, scope: Scope) -> Relation:
    if "table_name" not in call.named:
        return _extended(_input(call, scope), added)
    parts = [call.named[key] for key in ("schema_name", "table_name") if key in call.named]
    names = [name_in_argument(part, scope) for part in parts]  # Trino's
    if not all(names):
        return untraced(NAMED_AT_RUN_TIME)
    table = scope.resolver.read_table(call.qualifier[:-1] + sum(names, ()))
    return _extended(table, ("_change_type", "_change_version_id", "_change_timestamp"))


def _on_a_server(call: TableCall, scope: Scope) -> Relation:
    """ClickHouse's `remote(host, db.t)` and `remote(host, db, t)`. A password may follow."""
    if call.tables:
        return call.tables[0]
    parts = call.values[1:3]
    name = name_in_argument(parts[0], scope) if parts else ()
    if len(name) < 2 and len(parts) == 2:
        table = name_in_argument(parts[1], scope)
        name = name + table if table and (name or _is_current_database(parts[0])) else ()
    return scope.resolver.read_table(name) if name else untraced(NAMED_AT_RUN_TIME)


def _is_current_database(node: exp.Expr) -> bool:
    return "currentdatabase" in (node.key, node.name.lower())


def _merge(call: TableCall, scope: Scope) -> Relation:
    """ClickHouse's `merge(db, 'pattern')`."""
    only = _ONE_TABLE_PATTERN.fullmatch(call.text(max(len(call.values) - 1, 0)))
    if not only:
        return untraced("it comes from whichever tables match the pattern of merge")
    database = name_in_argument(call.values[0], scope) if len(call.values) > 1 else ()
    return scope.resolver.read_table((*database, only[1]))


def _quoted_query(call: TableCall, scope: Scope) -> Relation:
    if call.tables:
        return call.tables[0]
    if len(call.qualifier) == 2:  # Trino's `catalog.system.query('... schema.t')`
        return scope.resolver.query_in_text(call.values[0], scope, server=(call.qualifier[0], 2))
    return scope.resolver.query_in_text(call.values[0], scope)


def _linked_query(call: TableCall, scope: Scope) -> Relation | None:
    """OPENQUERY, whose tables get the names that `server.db.schema.t` would give them."""
    if len(call.values) != 2:
        return None
    return scope.resolver.query_in_text(call.values[1], scope, server=(call.values[0].name, 3))


def _crosstab(call: TableCall, scope: Scope) -> Relation:
    """The query gives a row's name and any extra columns, then a category and a value."""
    row = _quoted_query(call, scope)
    if len(call.values) > 1 and call.text(1):
        scope.resolver.query_in_text(call.values[1], scope)
    if row.rest:
        return Relation((), Rest(origins=row.as_value().origins))
    kept = row.fields[:-2]
    return Relation(kept, Rest(origins=merged(f.origins for f in row.fields[-2:])), len(kept))


def _model_output(call: TableCall, scope: Scope) -> Relation | None:
    """The input's columns, and others that depend on the model."""
    if not call.tables:
        return None
    table = call.tables[0]
    computed = gap(f"a model computes it in {call.label}")
    if table.rest and table.rest.tables:
        return Relation(table.fields, Rest(table.rest.tables, computed, added=_MODEL_OUTPUTS))
    return Relation(table.fields, Rest(origins=computed | (table.rest or Rest()).origins))


def _with_range(added: tuple[str, ...], call: TableCall, scope: Scope) -> Relation:
    """A table with the bounds of a window, which come from the column named after it."""
    table = _input(call, scope)
    after = call.values if call.tables else call.values[1:]
    columns = _column_names(after[:1])
    return _extended(table, added, merged(table.get(word).origins for word in columns))


def _column_names(nodes: Iterable[exp.Expr]) -> list[Word]:
    """The strings and columns in arguments such as `['a', 'b']` and `DESCRIPTOR(a)`."""
    found = (part for node in nodes for part in node.walk(bfs=False))
    return [Word(p.name, p.name) for p in found if p.is_string or isinstance(p, exp.Column)]


def _gap_fill(call: TableCall, scope: Scope) -> Relation:
    table = _input(call, scope)
    words = []
    for key in ("ts_column", "partitioning_columns", "value_columns"):
        node = call.named.get(key) or call.node.args.get(key)
        if isinstance(node, exp.Kwarg):  # The parser put another argument in this one's place.
            continue
        items = (node.expressions if isinstance(node, exp.Array) else [node]) if node else []
        words += [word for item in items for word in _column_names([item])[:1]]
    return Relation([table.get(word) for word in words]) if words else table


def _exclude_columns(call: TableCall, scope: Scope) -> Relation:
    table = _input(call, scope)
    excluded = {word.text.lower() for word in _column_names(call.values)}
    return Relation([f for f in table.fields if f.name.lower() not in excluded], table.rest)


def _vector_search(call: TableCall, scope: Scope) -> Relation | None:
    if not call.tables or not call.text(0):
        return None
    base, *queries = call.tables
    searched = Word(call.text(0), call.text(0))
    other = call.named.get("query_column_to_search")
    text = other.name if other else "" if call.named else call.text(1)
    compared = [
        base.get(searched),
        *(q.get(Word(text, text) if text else searched) for q in queries),
    ]
    fields = [query.as_value().named(Word("query", "query")) for query in queries]
    fields.append(base.as_value().named(Word("base", "base")))
    fields.append(Field("distance", "distance", merged(field.origins for field in compared)))
    return Relation(fields)


def _keys_only(call: TableCall, scope: Scope) -> Relation:
    """T-SQL's CHANGETABLE gives the columns of the primary key, which we do not know."""
    table = _input(call, scope)
    fields = [replace(field, assumed=True) for field in table.fields]
    tables = table.rest.tables if table.rest else frozenset()
    unknown = gap("changetable makes it, or the table's primary key decides")
    return Relation(fields, Rest(tables, unknown, added=r"sys_change_\w+"))


def _full_text_search(call: TableCall, scope: Scope) -> Relation:
    _input(call, scope)
    return untraced(f"it comes from the index that {call.label} searches")


def _semantic_view(call: TableCall, scope: Scope) -> Relation:
    view = _input(call, scope)
    fields = []
    for item in call.values:
        if item.arg_key != "where":
            field = view.get(Word(item.unalias().name, item.unalias().name))
            fields.append(field.named(Word(item.alias_or_name, item.alias_or_name)))
    return Relation(fields)


def _in_another_database(call: TableCall, scope: Scope) -> Relation:
    return untraced(f"it comes from another database, through {call.label}")


_BIGQUERY_CHANGES = ("_CHANGE_TYPE", "_CHANGE_TIMESTAMP")
_DELTA_CHANGES = ("_change_type", "_commit_version", "_commit_timestamp")
_MODELS = """
    predict explain_predict detect_anomalies generatetext generate_text generateembedding
    generate_embedding generate_text_embedding generatetable generate_table mltranslate translate
    understand_text annotate_image transcribe process_document
"""
_OTHER_DATABASES = """
    external_query dblink openrowset remote_query mysql postgresql sqlite mongodb redis jdbc odbc
    postgres_scan postgres_query mysql_scan mysql_query sqlite_scan sqlite_query
"""
_FUNCTIONS: dict[str, Callable[[TableCall, Scope], Relation | None]] = {
    **dict.fromkeys(("containers", "dictionary", "loop", "only", "query_table"), _input),
    **dict.fromkeys(("hudi_query", "hudi_table_changes", "shards", "stream", "view"), _input),
    **dict.fromkeys(("cluster", "clusterallreplicas", "remote", "remotesecure"), _on_a_server),
    **dict.fromkeys(("appends", "changes"), partial(_change_feed, _BIGQUERY_CHANGES)),
    **dict.fromkeys(("query", "to_query"), _quoted_query),
    **dict.fromkeys(("containstable", "freetexttable"), _full_text_search),
    **dict.fromkeys(("gapfill", "gap_fill"), _gap_fill),
    **dict.fromkeys(("vectorsearch", "vector_search"), _vector_search),
    **dict.fromkeys(
        ("cumulate", "hop", "session", "tumble"),
        partial(_with_range, ("window_start", "window_end")),
    ),
    **dict.fromkeys(_MODELS.split(), _model_output),
    **dict.fromkeys(_OTHER_DATABASES.split(), _in_another_database),
    "changetable": _keys_only,
    "crosstab": _crosstab,
    "exclude_columns": _exclude_columns,
    "external_object_transform": _input,
    "merge": _merge,
    "openquery": _linked_query,
    "range_sessionize": partial(_with_range, ("session_range",)),
    "semanticview": _semantic_view,
    "table_changes": partial(_change_feed, _DELTA_CHANGES),
}
