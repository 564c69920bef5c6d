"""Each dbt adapter is parsed in its own dialect, shown by SQL that the generic one gets wrong."""

import pytest

from lineferry.sql import Origin, query_lineage

BACKTICKS = "select `a` from `t`"
BRACKETS = "select top 1 x = [a] from [t]"
FOLDED = "select A from T"
SQL_OF = {
    "bigquery databricks spark fabricspark glue iomete watsonx_spark hive impala": BACKTICKS,
    "maxcompute flink mysql mariadb tidb oceanbase singlestore starrocks doris": BACKTICKS,
    "databend sqlite": BACKTICKS,
    "sqlserver fabric synapse": BRACKETS,
    "postgres alloydb greenplum timescaledb materialize risingwave cratedb yellowbrick": FOLDED,
    "clickhouse bytehouse timeplus": "select a from t final",
    "trino athena starburst watsonx_presto": 'select t.a from t, "t$files"',
    "duckdb motherduck": "select a.lower() from t",
    "snowflake": "select $1 from t",
    "redshift": "select x from t y, y.a x",
    "oracle": "select a from t, sys.dual",
    "teradata": "sel a from t",
    "vertica": "select a from t, v_catalog.tables",
}


@pytest.mark.parametrize(
    ("adapter", "sql"), [(name, sql) for names, sql in SQL_OF.items() for name in names.split()]
)
def test_an_adapter_has_its_dialect(adapter, sql):
    lineage = query_lineage(sql, platform=adapter, columns_of=lambda name: ["a"])

    assert lineage.tables == (("t",),)
    assert lineage.columns[0].origins == (Origin(("t",), "a"),)
