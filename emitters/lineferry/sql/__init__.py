"""Table and column lineage from SQL text.

>>> lineage = query_lineage("select a + b as c from t", platform="postgres")
>>> [(origin.table, origin.column) for origin in lineage.columns[0].origins]
[(('t',), 'a'), (('t',), 'b')]

The functions import their implementation when first called, so that a run which only
decodes cached records never loads sqlglot.
"""

from collections.abc import Collection

from lineferry.sql.records import (
    ColumnsOf,
    IndirectUse,
    Name,
    Origin,
    OutputColumn,
    QueryLineage,
    ScriptLineage,
    ScriptWrite,
    SqlError,
    UntracedColumn,
)

__all__ = [
    "ColumnsOf",
    "IndirectUse",
    "Name",
    "Origin",
    "OutputColumn",
    "QueryLineage",
    "ScriptLineage",
    "ScriptWrite",
    "SqlError",
    "UntracedColumn",
    "query_lineage",
    "script_lineage",
]


def _no_schemas(table: Name) -> None:
    return None


def query_lineage(
    sql: str,
    *,
    platform: str,
    columns_of: ColumnsOf = _no_schemas,
    opaque_ctes: Collection[str] = (),
) -> QueryLineage:
    """Trace one query, such as a dbt model's compiled SQL, or raise `SqlError`.

    A CTE named in `opaque_ctes` stands for a table of that name, and hides what it reads.
    """
    from lineferry.sql.query import trace_query

    return trace_query(sql, platform, columns_of, opaque_ctes)


def script_lineage(
    sql: str, *, platform: str, columns_of: ColumnsOf = _no_schemas
) -> ScriptLineage:
    """Trace any number of statements. Those not understood are listed, never raised."""
    from lineferry.sql.script import trace_script

    return trace_script(sql, platform, columns_of)
