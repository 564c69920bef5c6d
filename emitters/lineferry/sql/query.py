"""The lineage of one query."""

from collections.abc import Collection, Sequence

from sqlglot import exp

from lineferry.sql.names import shown
from lineferry.sql.parsing import check_size, parse
from lineferry.sql.platforms import platform_named
from lineferry.sql.records import (
    ColumnsOf,
    IndirectUse,
    Origin,
    QueryLineage,
    SqlError,
    UntracedColumn,
)
from lineferry.sql.relations import (
    Gap,
    Origins,
    Relation,
    Rest,
    merged,
    output_column,
    table_relation,
)
from lineferry.sql.resolver import Resolver, resolving
from lineferry.sql.scope import Reads
from lineferry.sql.script import ScriptTracer
from lineferry.sql.statements import split

_QUERY_STARTS = frozenset(
    {"SELECT", "WITH", "(", "FROM", "VALUES", "PIVOT", "UNPIVOT", "TABLE", "SEL"}
)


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
        relation = _resolve(sql, 1, resolver)
        return _lineage(relation, resolver.reads, resolver.indirect_uses())
    queries = [statement for statement in statements if statement.keyword(0) in _QUERY_STARTS]
    if not queries:
        raise SqlError("line 1: none of the statements is a query")
    # Earlier statements may fill temporary tables or variables that the query uses.
    script = ScriptTracer(platform, columns_of)
    for statement in statements[: statements.index(queries[-1])]:
        script.run(statement)
    resolver = Resolver(platform, script.state.relation_of, opaque_ctes)
    relation = _resolve(queries[-1].text, queries[-1].line, resolver)
    relation, reads = script.state.seen_through(relation, resolver.reads)
    uses = tuple([each for each in resolver.indirect_uses() if each.table in reads])
    return _lineage(relation, reads, uses, script.problems)


def _resolve(sql: str, line: int, resolver: Resolver) -> Relation:
    tree = parse(sql, resolver.platform, line=line)
    if not isinstance(tree, exp.Query | exp.Values | exp.Pivot):
        raise SqlError(f"line {line}: the statement is not a query")
    with resolving(line):
        return resolver.query(tree, None)


def _lineage(
    relation: Relation, reads: Reads, uses: tuple[IndirectUse, ...], problems: Sequence[str] = ()
) -> QueryLineage:
    """`problems` are those of earlier statements, which may have a part in any column."""
    fields = [field for field in relation.fields if not field.assumed]
    origins = merged([field.origins for field in fields])
    missing = frozenset([origin for origin in origins if not origin.table])
    untraced = [
        UntracedColumn(field.name, _reasons(field.origins))
        for field in (fields if missing else ())
        if not missing.isdisjoint(field.origins)
    ]
    if reasons := (*(_unlisted_reasons(relation.rest) if relation.rest else ()), *problems):
        untraced.append(UntracedColumn("*", reasons))
    return QueryLineage(
        tables=tuple(sorted(read for read in reads if isinstance(read, tuple))),
        locations=tuple(sorted(read for read in reads if isinstance(read, str))),
        columns=tuple([output_column(f.name, f.origins, f.type) for f in fields]),
        complete=relation.rest is None,
        unresolved=tuple(sorted(o.column for o in missing if not isinstance(o, Gap))),
        untraced=tuple(untraced),
        uses=uses,
    )


def _reasons(origins: Origins) -> tuple[str, ...]:
    return tuple(sorted({_reason(origin) for origin in origins if not origin.table}))


def _reason(origin: Origin) -> str:
    if isinstance(origin, Gap):
        return origin.column
    if origin.column == "*":
        return "it is made of a row whose columns are not known"
    return f"it is not known which table has the column {shown(origin.column)}"


def _unlisted_reasons(rest: Rest) -> tuple[str, ...]:
    """Why some columns cannot be listed; nothing if they could only be constants."""
    reasons = [f"the columns of {shown(*table)} are not known" for table in rest.tables if table]
    reasons += [origin.column for origin in rest.origins if isinstance(origin, Gap)]
    if not reasons and (rest.tables or rest.origins):
        reasons = ["the columns that a star, a pivot or a function gives are not all known"]
    return tuple(sorted(reasons))
