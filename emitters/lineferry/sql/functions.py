"""Functions in FROM: FLATTEN, explode, generate_series, read_parquet and the user's own."""

import re

from sqlglot import exp

from lineferry.sql.calls import TableCall, function_node, table_call
from lineferry.sql.expressions import arguments, origins_of
from lineferry.sql.lookups import NAMED_AT_RUN_TIME
from lineferry.sql.names import storage_uri
from lineferry.sql.references import value_at
from lineferry.sql.relations import (
    FILE,
    Field,
    Origins,
    Relation,
    Rest,
    Word,
    gap,
    merged,
    untraced,
)
from lineferry.sql.scope import FromItem, Scope
from lineferry.sql.wrappers import wrapped_table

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
_READS_FILES = re.compile(
    r"read(_\w+|csv|parquet)|(delta|iceberg|parquet)_scan|cloud_files|directorystage|files?|url"
    r"|glob|local|(s3|gcs|hdfs|azureblobstorage|iceberg\w*|deltalake|hudi)(cluster)?"
)
# Built-in functions whose rows depend on nothing but their arguments.
_MAKES_ROWS = re.compile(
    r"jsonb?_(each|array_elements|object_keys|to_record|populate_record|path_query|tree|tuple)\w*"
    r"|regexp_(matches|split_to_table)|string_(split|to_table)|(strtok_)?split_to_table"
    r"|generate_?(series|subscripts|random)|(explode|posexplode|inline|variant_explode)(_\w+)?"
    r"|(numbers|zeros)(_mt)?|range|sequence|values|null|table|flatten|stack|unnest(_bitmap)?"
    r"|each|[sa]keys|svals|parse_url_tuple|(pg|duckdb|pragma)_\w+|aclexplode|odci\w+list"
    r"|xmlsequence|st_(dump\w*|subdivide)"
)
_NOT_FROM_ARGUMENTS = frozenset({"aiforecast", "featuresattime", "mlforecast"})
_COLUMN_DEFINITIONS = (exp.ColumnDef, exp.JSONColumnDef, exp.OpenJSONColumnDef)


def table_function(item: exp.Expr, scope: Scope) -> FromItem:
    """An item of FROM that is neither a table's name, a query nor UNNEST."""
    alias = item.args.get("alias")
    words = scope.column_list(alias)
    if parts := item.args.get("rows_from"):
        rows = (_one_of_several(part, scope) for part in parts)
        name, relation = "", Relation((), Rest(origins=merged(rows), unlikely=True))
    else:
        node, qualifier = function_node(item)
        call = table_call(node, qualifier, scope)
        name = call.name
        relation = wrapped_table(call, scope) or _made_rows(call, item, scope)
    relation = relation.renamed(words)
    if words and relation.rest and not relation.rest.tables:  # the list names them all
        relation = Relation(relation.fields)
    return FromItem(relation, (alias.name.lower() if alias and alias.name else name,), aliased=True)


def _one_of_several(part: exp.Expr, scope: Scope) -> Origins:
    if isinstance(part, exp.Unnest):
        return origins_of(part.expressions, scope)
    return table_function(part, scope).relation.as_value().origins


def _made_rows(call: TableCall, item: exp.Expr, scope: Scope) -> Relation:
    """Each column comes from all of the arguments, and from whatever else the function reads."""
    node = call.node
    is_stage = isinstance(node, exp.Var)
    if _read_locations(node, scope) or is_stage or _is_file_reader(call):
        return FILE
    if not isinstance(node, exp.Func) or call.name in ("identifier", "dynamicidentifier"):
        return untraced(NAMED_AT_RUN_TIME)
    if not _depends_only_on_arguments(call):
        return _unknown_function(call, scope)
    origins = origins_of(_inputs(call), scope)
    origins |= merged(table.as_value().origins for table in call.tables)
    if call.name == "nodes" and call.qualifier:  # T-SQL's `t.xml_column.nodes('/path')`
        origins |= value_at([Word(part, part) for part in call.qualifier], scope).origins
    scope.unnested |= origins
    is_flatten = call.name == "explode" and scope.platform.dialect == "snowflake"
    names = _FLATTEN_COLUMNS if is_flatten else _FUNCTION_COLUMNS.get(call.name, ())
    words = [Word(name, name) for name in names] or _defined_columns(node, scope)
    if words and len(words) >= len(scope.column_list(item.args.get("alias"))):
        return Relation([Field(word.text, word.stored, origins) for word in words])
    return Relation((), Rest(origins=origins, unlikely=True))


def _depends_only_on_arguments(call: TableCall) -> bool:
    if call.qualifier and call.qualifier[-1].lower() not in ("pg_catalog", "sys"):
        return call.name == "nodes"
    if isinstance(call.node, exp.Anonymous):
        return _MAKES_ROWS.fullmatch(call.name) is not None
    return call.name not in _NOT_FROM_ARGUMENTS


def _unknown_function(call: TableCall, scope: Scope) -> Relation:
    # A bare word among its arguments may be a table, an option or a parameter.
    origins = frozenset(o for o in origins_of(_inputs(call), scope) if o.table)
    scope.unnested |= origins
    unknown = gap(f"it comes from the table function {call.label}, whose workings are not known")
    return Relation((), Rest(origins=origins | unknown, unlikely=bool(origins)))


def _inputs(call: TableCall) -> list[exp.Expr]:
    """The arguments that are values, with the keys of any OVER clause."""
    window = call.node.parent if isinstance(call.node.parent, exp.Window) else None
    return call.values + (arguments(window, but=("this",)) if window else [])


def _is_file_reader(call: TableCall) -> bool:
    return not call.qualifier and _READS_FILES.fullmatch(call.name) is not None


def _defined_columns(call: exp.Expr, scope: Scope) -> list[Word]:
    """Those that JSON_TABLE, XMLTABLE or OPENJSON lists."""
    return [scope.word(d.this) for d in call.find_all(*_COLUMN_DEFINITIONS, bfs=False) if d.this]


def _read_locations(call: exp.Expr, scope: Scope) -> bool:
    """Note the storage URIs among the arguments, and say whether there were any."""
    nodes = call.walk(prune=lambda node: isinstance(node, exp.Query))
    uris = [node.name for node in nodes if node.is_string and storage_uri(node.name)]
    for uri in uris:
        scope.resolver.read_location(uri)
    return bool(uris)
