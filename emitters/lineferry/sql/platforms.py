"""How the platforms differ, as data."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

from lineferry.sql.records import Name


@dataclass(frozen=True)
class DialectRules:
    dialect: str = ""
    """The name of sqlglot's dialect."""
    fold: Callable[[str], str] = str
    """How an unquoted identifier is stored."""
    reports_folded: bool = False
    """Names are reported as stored rather than as typed."""
    case_sensitive_tables: bool = False
    default_schema: str = "public"
    system_tables: str = ""
    """A pattern for the dotted, lower-case names of the platform's own tables."""
    lateral_aliases: bool = True
    """A select item can use the alias of an earlier one."""
    aliases_hide_columns: bool = False
    implicit_recursion: bool = False
    """A CTE can refer to itself without RECURSIVE."""
    row_values: bool = False
    """A table's alias is also a value: the whole row."""
    unnest_spreads_structs: bool = False
    """UNNEST of structs gives a column for each member, beside the named ones."""
    unpivot_values_first: bool = False
    paths_in_from: bool = False
    """`from t, t.items` unnests a column."""
    paths_need_alias: bool = False
    """Only `from t x, x.items` does, since `t.items` is a table in the schema t."""
    method_calls: bool = False
    """`name.lower()` means `lower(name)`."""
    dollar_positions: bool = False
    """`$1` is the first column, not a parameter."""
    reads_files: bool = False
    """`from 'orders.csv'` reads a file."""
    using_columns_first: bool = True
    """A star lists the columns of USING first, as the standard says."""
    functions_name_columns: bool = False
    """`select max(a)` gives a column called max."""
    use_sets_database: bool = False
    """A bare `USE x` picks the first of three name parts, not the schema."""
    rename_keeps_schema: bool = True
    hash_marks_temporary: bool = False
    backslash_escapes: bool = False
    double_quoted_strings: bool = False
    bracket_identifiers: bool = False
    line_comments: tuple[str, ...] = ("--",)

    def is_system_table(self, name: Name) -> bool:
        dotted = ".".join(name).lower()
        if ".information_schema." in f".{dotted}" or ".pg_catalog." in f".{dotted}":
            return True
        return self._system_tables.fullmatch(dotted) is not None

    @cached_property
    def _system_tables(self) -> re.Pattern[str]:
        return re.compile(self.system_tables)

    def spell(self, text: str, quoted: bool) -> str:
        """An identifier as it is reported."""
        return self.fold(text) if self.reports_folded and not quoted else text

    def table_key(self, name: Name) -> Name:
        """Equal for all spellings of one table."""
        return name if self.case_sensitive_tables else tuple(part.lower() for part in name)


_GENERIC = DialectRules(system_tables="dual")
_POSTGRES = DialectRules(
    "postgres",
    fold=str.lower,
    reports_folded=True,
    case_sensitive_tables=True,
    system_tables=r"pg_\w+",
    lateral_aliases=False,
    row_values=True,
    functions_name_columns=True,
)
_HIVE = DialectRules(
    "hive",
    lateral_aliases=False,
    rename_keeps_schema=False,
    backslash_escapes=True,
    double_quoted_strings=True,
)
_SPARK = replace(_HIVE, dialect="spark", lateral_aliases=True)
_TRINO = DialectRules("trino", system_tables=r"system\.\w+\.\w+", lateral_aliases=False)
_MYSQL = DialectRules(
    "mysql",
    case_sensitive_tables=True,
    system_tables=r"dual|(mysql|performance_schema|sys)\.\w+",
    lateral_aliases=False,
    rename_keeps_schema=False,
    backslash_escapes=True,
    double_quoted_strings=True,
    line_comments=("--", "#"),
)
_TSQL = DialectRules(
    "tsql",
    default_schema="dbo",
    system_tables=r"(.+\.)?sys\.\w+",
    lateral_aliases=False,
    implicit_recursion=True,
    use_sets_database=True,
    hash_marks_temporary=True,
    bracket_identifiers=True,
)
_DUCKDB = DialectRules(
    "duckdb",
    system_tables=r"(duckdb|sqlite)_\w+",
    row_values=True,
    method_calls=True,
    reads_files=True,
    using_columns_first=False,
)

_PLATFORMS = {
    "alloydb": _POSTGRES,
    "athena": _TRINO,  # its Hive-style DDL is read from tokens, with no parser
    "bigquery": DialectRules(
        "bigquery",
        case_sensitive_tables=True,
        system_tables=r".+\.__tables(_summary)?__",
        lateral_aliases=False,
        row_values=True,
        unnest_spreads_structs=True,
        unpivot_values_first=True,
        paths_in_from=True,
        backslash_escapes=True,
        double_quoted_strings=True,
        line_comments=("--", "#"),
    ),
    "clickhouse": DialectRules(
        "clickhouse",
        case_sensitive_tables=True,
        system_tables=r"system\.\w+",
        aliases_hide_columns=True,
        using_columns_first=False,
        rename_keeps_schema=False,
        backslash_escapes=True,
        line_comments=("--", "#"),
    ),
    "cockroachdb": _POSTGRES,
    "databricks": replace(_SPARK, dialect="databricks"),
    "doris": replace(_MYSQL, dialect="doris"),
    "dremio": DialectRules("dremio"),
    "duckdb": _DUCKDB,
    "exasol": DialectRules("exasol", fold=str.upper, system_tables="dual"),
    "fabric": replace(_TSQL, dialect="fabric"),
    "glue": _SPARK,  # dbt-glue and Glue jobs run Spark SQL
    "greenplum": _POSTGRES,
    "hive": _HIVE,
    "impala": _HIVE,
    "mariadb": _MYSQL,
    "materialize": replace(_POSTGRES, dialect="materialize"),
    "motherduck": _DUCKDB,
    "mssql": _TSQL,
    "mysql": _MYSQL,
    "oracle": DialectRules(
        "oracle",
        fold=str.upper,
        system_tables=r"dual|sys\..+|v\$\w+",
        lateral_aliases=False,
        implicit_recursion=True,
    ),
    "postgres": _POSTGRES,
    "postgresql": _POSTGRES,
    "presto": replace(_TRINO, dialect="presto"),
    "redshift": DialectRules(
        "redshift",
        fold=str.lower,
        system_tables=r"(pg|stl|stv|svcs|svl|svv|sys)_\w+",
        paths_in_from=True,
        paths_need_alias=True,
        functions_name_columns=True,
        hash_marks_temporary=True,
        backslash_escapes=True,
    ),
    "risingwave": replace(_POSTGRES, dialect="risingwave"),
    "singlestore": replace(_MYSQL, dialect="singlestore"),
    "snowflake": DialectRules(
        "snowflake",
        fold=str.upper,
        system_tables="dual",
        implicit_recursion=True,
        use_sets_database=True,
        rename_keeps_schema=False,
        backslash_escapes=True,
        dollar_positions=True,
        line_comments=("--", "//"),
    ),
    "spark": _SPARK,
    "sqlite": DialectRules(
        "sqlite",
        system_tables=r"sqlite_\w+",
        lateral_aliases=False,
        implicit_recursion=True,
        using_columns_first=False,
    ),
    "sqlserver": _TSQL,
    "starburst": _TRINO,
    "starrocks": replace(_MYSQL, dialect="starrocks"),
    "synapse": _TSQL,
    "teradata": DialectRules("teradata", system_tables=r"dbc\.\w+"),
    "timescaledb": _POSTGRES,
    "trino": _TRINO,
    "vertica": DialectRules("postgres", system_tables=r"v_(catalog|monitor)\.\w+"),
}


def platform_named(name: str) -> DialectRules:
    """The rules for a DataHub platform or dbt adapter; generic ones for an unknown name."""
    return _PLATFORMS.get(name.lower(), _GENERIC)
