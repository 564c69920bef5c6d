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
    version_suffix: str = ""
    """A pattern for what picks a partition, snapshot or branch at the end of a dotted name."""
    metadata_suffix: str = ""
    """A pattern for what, at the end of a dotted name, asks for facts about that table."""
    dictionaries: bool = False
    """`dictGet('d', 'a', key)` reads the column a of d."""
    tables_after_in: bool = False
    """`x IN t` reads the table t."""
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
    numbers_duplicates: bool = False
    """A second column called `a` becomes `a_1`, where other platforms refuse it."""
    checks_unused_ctes: bool = False
    """A mistake in a CTE is an error even if nothing reads the CTE."""
    loose_grouping: bool = False
    """A column may be selected although it is neither grouped nor aggregated."""
    strict_types: bool = False
    """Text is not taken for a number, nor a number for text, and integers differ by size."""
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

    def without_version(self, name: Name) -> Name:
        """The table of which a name such as `orders$20240101` is a part or an earlier state."""
        return _without_suffix(name, self.version_suffix) or name

    def described_by(self, name: Name) -> Name | None:
        """The table that a name such as `orders$snapshots` tells about, if it is such a name."""
        return _without_suffix(name, self.metadata_suffix)

    def spell(self, text: str, quoted: bool) -> str:
        """An identifier as it is reported."""
        return self.fold(text) if self.reports_folded and not quoted else text

    def table_key(self, name: Name) -> Name:
        """Equal for all spellings of one table."""
        return name if self.case_sensitive_tables else tuple(part.lower() for part in name)


def _without_suffix(name: Name, pattern: str) -> Name | None:
    """The name less a suffix that fits the pattern; None if it has none.

    A suffix that starts with a dot is a fourth part: with fewer, it may be a table's name.
    """
    if not pattern:
        return None
    if len(name) > 3 and re.fullmatch(pattern, f".{name[-1]}"):
        return name[:-1]
    found = re.search(f"(?<=.)(?=[$@])(?:{pattern})$", name[-1])
    return (*name[:-1], name[-1][: found.start()]) if found else None


_ICEBERG_METADATA = (
    "(history|snapshots|refs|partitions|properties|metadata_log_entries|timeline"
    "|(all_)?(manifests|entries|(data_|delete_)?files))"
)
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
    checks_unused_ctes=True,
    strict_types=True,
)
_HIVE = DialectRules(
    "hive",
    lateral_aliases=False,
    rename_keeps_schema=False,
    backslash_escapes=True,
    double_quoted_strings=True,
)
_SPARK = replace(
    _HIVE,
    dialect="spark",
    lateral_aliases=True,
    version_suffix=r"@v\d+|@\d{17}|\.(branch|tag|snapshot_id|at_timestamp)_\w+",
    metadata_suffix=rf"\.{_ICEBERG_METADATA}",
)
_TRINO = DialectRules(
    "trino",
    system_tables=r"system\.\w+\.\w+",
    lateral_aliases=False,
    metadata_suffix=rf"\${_ICEBERG_METADATA}",
)
_MYSQL = DialectRules(
    "mysql",
    case_sensitive_tables=True,
    system_tables=r"dual|(mysql|performance_schema|sys)\.\w+",
    loose_grouping=True,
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
    method_calls=True,
)
_DUCKDB = DialectRules(
    "duckdb",
    system_tables=r"(duckdb|sqlite)_\w+",
    row_values=True,
    method_calls=True,
    reads_files=True,
    numbers_duplicates=True,
    strict_types=True,
    using_columns_first=False,
)

_PLATFORMS = {
    "bigquery": DialectRules(
        "bigquery",
        case_sensitive_tables=True,
        system_tables=r".+\.__tables(_summary)?__",
        version_suffix=r"\$(\d+|__[A-Z_]+__)|@-?\d+(--?\d*)?",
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
        dictionaries=True,
        tables_after_in=True,
        using_columns_first=False,
        rename_keeps_schema=False,
        backslash_escapes=True,
        line_comments=("--", "#"),
    ),
    "databricks": replace(_SPARK, dialect="databricks"),
    # Of sqlglot's dialects, this one reads both of Databend's kinds of quoted name.
    "databend": DialectRules("clickhouse", system_tables=r"system\.\w+", backslash_escapes=True),
    "db2": DialectRules(
        fold=str.upper, system_tables=r"sys(ibm|cat)\.\w+", implicit_recursion=True
    ),
    "doris": replace(_MYSQL, dialect="doris"),
    "drill": DialectRules("drill"),
    "druid": DialectRules("druid"),
    "dremio": DialectRules("dremio"),
    "duckdb": _DUCKDB,
    "exasol": DialectRules("exasol", fold=str.upper, system_tables="dual"),
    "fabric": replace(_TSQL, dialect="fabric"),
    "hana": DialectRules(fold=str.upper, system_tables=r"dummy|sys\.\w+"),
    "hive": _HIVE,
    "materialize": replace(_POSTGRES, dialect="materialize"),
    "mssql": _TSQL,
    "mysql": _MYSQL,
    "netezza": DialectRules("postgres", fold=str.upper, system_tables=r"_v_\w+"),
    "oracle": DialectRules(
        "oracle",
        fold=str.upper,
        system_tables=r"dual|sys\..+|v\$\w+",
        lateral_aliases=False,
        implicit_recursion=True,
    ),
    "postgres": _POSTGRES,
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
        numbers_duplicates=True,
        loose_grouping=True,
        tables_after_in=True,
        lateral_aliases=False,
        implicit_recursion=True,
        using_columns_first=False,
    ),
    "starrocks": replace(_MYSQL, dialect="starrocks"),
    "teradata": DialectRules("teradata", system_tables=r"dbc\.\w+"),
    "trino": _TRINO,
    "vertica": DialectRules("postgres", system_tables=r"v_(catalog|monitor)\.\w+"),
}
# Other platforms and dbt adapters, under the platform whose SQL they speak.
_SPOKEN_BY = {
    "bigquery": "layer_bigquery rabbitbigquery",
    "clickhouse": "bytehouse chdb proton timeplus",
    "db2": "db2_for_i db2fori ibmdb2",
    "doris": "selectdb velodb",
    "duckdb": "ducklake excel gizmosql motherduck",
    "hana": "saphana saphanacloud",
    "hive": "impala inceptor",
    "mssql": "azuresql azuresynapse sqlserver synapse synapseserverless",
    "mysql": "adbmysql analyticdb mariadb mindsdb mysql5 oceanbase oceanbase_mysql tidb",
    "oracle": "dameng oceanbase_oracle oracledb",
    "postgres": "alloydb citus cloudberry cockroachdb cratedb firebolt gaussdb gaussdbdws "
    "greenplum hologres lakebase opengauss postgresql timescaledb yellowbrick yugabytedb",
    "presto": "prestodb watsonx_presto",
    "singlestore": "memsql",
    # sqlglot has no dialect for Flink or MaxCompute, which quote names as Spark does.
    "spark": "clickzetta confluent decodable emr fabricspark fabricsparknb flink glue "
    "iomete maxcompute odps ocean_spark spark_cde spark_livy sparksql synapsespark watsonx_spark",
    "snowflake": "embucket",
    "starrocks": "celerdata",
    # Athena's Hive-style DDL is read from tokens, with no parser.
    "trino": "athena avrio awsathena dune extrica starburst",
}
_PLATFORMS |= {
    name: _PLATFORMS[spoken] for spoken, names in _SPOKEN_BY.items() for name in names.split()
}


def platform_named(name: str) -> DialectRules:
    """The rules for a DataHub platform or dbt adapter; generic ones for an unknown name."""
    return _PLATFORMS.get(name.lower().replace("-", "_"), _GENERIC)
