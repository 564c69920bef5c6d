"""How each platform's own DataHub connector names a table, with its default options."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple


class Rule(NamedTuple):
    levels: tuple[str, ...] = ()
    """What stands before the table in a name. Empty where a name has any number of parts."""
    lower: bool = False
    fold: Callable[[str], str] | None = None
    """How an unquoted identifier is stored, where a quoted one is stored as typed."""
    respell: Callable[[Sequence[str]], Sequence[str]] | None = None
    """What else the connector does to the stored name."""
    has_catalogs: bool = True
    """A part before the levels is a catalog, which the connector leaves out."""
    takes_instance: bool = True
    revised: bool = False
    """The first release had no rule here, and took these names as given."""


def _without_shard(parts: Sequence[str]) -> Sequence[str]:
    """`events_20260115`, `events_*` and `events$2026` are all `events`."""
    if len(parts) < 2:
        return parts
    unpartitioned = re.split(r"[$@]", parts[-1], maxsplit=1)[0]
    return [*parts[:-1], _SHARD.sub("", unpartitioned) or parts[-2]]


def _capitals_lowered(parts: Sequence[str]) -> Sequence[str]:
    """SQLAlchemy's `normalize_name`: `HR` is `hr`, and `Staff`, which was quoted, stays."""
    return [part.lower() if part.isupper() else part for part in parts]


def _database_in_capitals(parts: Sequence[str]) -> Sequence[str]:
    return [parts[0].upper(), *parts[1:]] if len(parts) == 3 else parts


def _in_default_catalog(parts: Sequence[str]) -> Sequence[str]:
    return ["default_catalog", *parts] if len(parts) == 2 else parts


def _under_dremio(parts: Sequence[str]) -> Sequence[str]:
    return parts if parts[0].lower() == "dremio" else ["dremio", *parts]


_DATABASE = ("database",)
_SCHEMA = ("schema",)
_BOTH = ("database", "schema")

# Each comment names the connector's code, under `datahub/ingestion/source/` in acryl-datahub.
# Where a row is lower case and its connector changes nothing, the warehouse stores it so.
RULES = {
    # sql/sql_common.py, SQLAlchemySource.get_identifier
    "athena": Rule(_DATABASE, lower=True),
    "clickhouse": Rule(_DATABASE, revised=True),
    "hana": Rule(_SCHEMA, fold=str.upper, respell=_capitals_lowered, revised=True),
    "hive": Rule(_DATABASE, lower=True),
    # aws/glue.py, GlueSource._gen_table_wu
    "glue": Rule(_DATABASE, lower=True),
    # bigquery_v2/bigquery_audit.py, BigqueryTableIdentifier.get_table_name
    "bigquery": Rule(_BOTH, respell=_without_shard, takes_instance=False),
    # cassandra/cassandra.py, CassandraSource._generate_table
    "cassandra": Rule(_DATABASE, fold=str.lower, revised=True),
    # unity/proxy_types.py, TableReference.__str__
    "databricks": Rule(_BOTH, lower=True),
    # sql/db2.py, Db2Source.get_identifier and get_db_name
    "db2": Rule(_BOTH, fold=str.upper, respell=_database_in_capitals, revised=True),
    # dremio/dremio_source.py, DremioSource._make_dataset_urn
    "dremio": Rule(lower=True, respell=_under_dremio, revised=True),
    # DuckDB has no connector, so this is the name that dbt/dbt_common.py gives.
    "duckdb": Rule(_BOTH, lower=True),
    # sql/mssql/source.py, qualified_identifier. A fourth part is a linked server.
    "mssql": Rule(_BOTH, has_catalogs=False, revised=True),
    # sql/mysql.py, MySQLConfig.get_identifier
    "mysql": Rule(_DATABASE),
    "doris": Rule(_DATABASE, revised=True),
    "mariadb": Rule(_DATABASE, revised=True),
    "tidb": Rule(_DATABASE, revised=True),
    # sql/oracle.py, OracleConfig.get_identifier and normalize_db_name
    "oracle": Rule(_SCHEMA, fold=str.upper, respell=_capitals_lowered, revised=True),
    # sql/postgres/source.py, PostgresSource.get_identifier
    # https://www.postgresql.org/docs/current/sql-syntax-lexical.html#SQL-SYNTAX-IDENTIFIERS
    "postgres": Rule(_BOTH, fold=str.lower),
    "cockroachdb": Rule(_BOTH, fold=str.lower, revised=True),
    "timescaledb": Rule(_BOTH, fold=str.lower, revised=True),
    # redshift/redshift.py, RedshiftSource.gen_dataset_workunits
    "redshift": Rule(_BOTH, lower=True),
    # snowflake/snowflake_utils.py, SnowflakeIdentifierBuilder.get_dataset_identifier
    "snowflake": Rule(_BOTH, lower=True),
    # sql/starrocks.py, StarRocksSource.get_identifier
    "starrocks": Rule(_DATABASE, respell=_in_default_catalog, has_catalogs=False, revised=True),
    # sql/teradata.py, TeradataSource.get_identifier
    "teradata": Rule(_DATABASE, revised=True),
    # sql/trino.py, TrinoConfig.get_identifier
    "trino": Rule(_BOTH, lower=True),
    "presto": Rule(_BOTH, lower=True, revised=True),
    # sql/vertica.py, VerticaSource.get_identifier
    "vertica": Rule(_BOTH, revised=True),
}
AS_GIVEN = Rule()
# What the warehouse uses when it is given no schema and cannot be asked.
USUAL_SCHEMAS = {
    "postgres": "public",
    "redshift": "public",
    "duckdb": "main",
    "mssql": "dbo",
    "databricks": "default",
}
BUCKET_PLATFORMS = ("s3", "gcs", "abs")

_OTHER_SPELLINGS = {
    "awsathena": "athena",
    "postgresql": "postgres",
    "s3a": "s3",
    "s3n": "s3",
    "gs": "gcs",
    **dict.fromkeys(("abfs", "abfss", "wasb", "wasbs"), "abs"),
}
# A recipe may insist on one of these names, so they count only when a tool reports them.
_AS_TOOLS_SAY = {
    **dict.fromkeys(("sqlserver", "fabric", "fabric-warehouse", "synapse"), "mssql"),
    **dict.fromkeys(("unity-catalog", "unitycatalog"), "databricks"),
    **dict.fromkeys(("spark_df", "sparkdf"), "spark"),
}
_ADAPTERS = {"ibmdb2": "db2", "mysql5": "mysql", "saphanacloud": "hana"}

_IDENTIFIER = re.compile(r'\s*(?:"((?:[^"]|"")+)"|`([^`]+)`|\[([^\]]+)\])\s*(?=\.|$)|([^.]+)')
_SHARD = re.compile(r"_?(?:(?<!\d)\d{4}(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])|\d*\*)$")


def canonical_platform(name: str) -> str:
    name = name.strip().removeprefix("urn:li:dataPlatform:")
    return _OTHER_SPELLINGS.get(name.lower(), name.lower())


def platform_of_tool(name: str) -> str:
    """DataHub's name for a dbt adapter, a Soda data source type or an OpenLineage scheme."""
    platform = canonical_platform(name)
    return _AS_TOOLS_SAY.get(platform, platform)


def platform_of_adapter(name: str) -> str:
    """As `platform_of_tool`, with the dbt adapters that the first release took for platforms."""
    platform = platform_of_tool(name)
    return _ADAPTERS.get(platform, platform)


def rule_of(platform: str) -> Rule:
    return RULES.get(platform, AS_GIVEN)


def first_rule_of(platform: str) -> Rule:
    """The platform's rule in the first release."""
    rule = rule_of(platform)
    return AS_GIVEN if rule.revised else rule


def split_name(text: str, platform: str, *, sql: bool) -> tuple[str, ...]:
    """The parts of a dotted name, without quotes.

    With `sql`, the text is what someone typed in SQL or SodaCL, so the platform's folding rule
    applies: on postgres, `Sales."Orders"` is ("sales", "Orders").
    """
    fold = (sql and rule_of(platform).fold) or str
    parts: list[str] = []
    for double_quoted, backticked, bracketed, bare in _IDENTIFIER.findall(text):
        if backticked and platform == "bigquery":
            parts += backticked.split(".")
        elif bare:
            parts.append(fold(bare.strip()))
        else:
            parts.append(double_quoted.replace('""', '"') or backticked or bracketed)
    return tuple(part for part in parts if part)


def stored_name(parts: Sequence[str], platform: str) -> tuple[str, ...]:
    """A name from the SQL parser, which folds to lower case where that is due, but not to upper."""
    return tuple(map(str.upper, parts) if rule_of(platform).fold is str.upper else parts)
