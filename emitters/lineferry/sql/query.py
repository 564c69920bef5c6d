"""The lineage of one query."""

from collections.abc import Collection

from sqlglot import exp

from lineferry.sql.parsing import check_size, parse
from lineferry.sql.platforms import platform_named
from lineferry.sql.records import ColumnsOf, QueryLineage, SqlError
from lineferry.sql.relations import Relation, merged, output_column, table_relation
from lineferry.sql.resolver import Resolver, resolving
from lineferry.sql.scope import Reads
from lineferry.sql.script import ScriptTracer
from lineferry.sql.statements import split

_QUERY_STARTS = frozenset({"SELECT", "WITH", "(", "FROM", "VALUES", "PIVOT", "UNPIVOT", "TABLE"})


def trace_query(
    sql: str, platform_name: str, columns_of: ColumnsOf, opaque_ctes: Collection[str]
) -> QueryLineage:
    check_size(sql)
    platform = platform_named(platform_name)
    sql = sql.removeprefix("\ufeff")
    statements = split(sql, platform) if ";" in sql.rstrip("; \t\r\n") else []
    if len(statements) < 2:
        resolver = Resolver(
            platform, lambda name: table_relation(name, columns_of(name)), opaque_ctes
        )
        return _lineage(_resolve(sql, 1, resolver), resolver.reads)
    queries = [statement for statement in statements if statement.keyword(0) in _QUERY_STARTS]
    if not queries:
        raise SqlError("line 1: none of the statements is a query")
    # Earlier statements may fill temporary tables or variables that the query uses.
    script = ScriptTracer(platform, columns_of)
    for statement in statements[: statements.index(queries[-1])]:
        script.run(statement)
    resolver = Resolver(platform, script.state.relation_of, opaque_ctes)
    relation = _resolve(queries[-1].text, queries[-1].line, resolver)
    return _lineage(*script.state.seen_through(relation, resolver.reads))


def _resolve(sql: str, line: int, resolver: Resolver) -> Relation:
    tree = parse(sql, resolver.platform, line=line)
    if not isinstance(tree, exp.Query | exp.Values | exp.Pivot):
        raise SqlError(f"line {line}: the statement is not a query")
    with resolving(line):
        return resolver.query(tree, None)


def _lineage(relation: Relation, reads: Reads) -> QueryLineage:
    fields = [field for field in relation.fields if not field.assumed]
    origins = merged([field.origins for field in fields])
    unresolved = {origin.column for origin in origins if not origin.table}
    return QueryLineage(
        tables=tuple(sorted(read for read in reads if isinstance(read, tuple))),
        locations=tuple(sorted(read for read in reads if isinstance(read, str))),
        columns=tuple([output_column(f.name, f.origins, f.type) for f in fields]),
        complete=relation.rest is None,
        unresolved=tuple(sorted(unresolved)),
    )
