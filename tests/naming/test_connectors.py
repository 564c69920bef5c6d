"""Each platform's rule against the naming code of its connector in the installed SDK.

A connector's module needs its database's driver, so its function is compiled on its own here.
"""

import ast
from pathlib import Path
from types import SimpleNamespace as Stub

import datahub
import pytest
from datahub.emitter import mce_builder
from datahub.ingestion.source.bigquery_v2.bigquery_audit import BigqueryTableIdentifier
from sqlalchemy.dialects.oracle.base import OracleDialect

from lineferry.config.settings import Settings
from lineferry.naming import Namer, urns
from lineferry.naming.platforms import RULES
from tests.support.tools import ROOT

SOURCES = Path(datahub.__file__).parent / "ingestion" / "source"


def definition(file, path):
    node = ast.parse((SOURCES / file).read_text(encoding="utf-8"))
    for name in path.split("."):
        node = next(each for each in node.body if getattr(each, "name", None) == name)
    return node


def function(file, path, **names):
    node = definition(file, path)
    exec(f"from __future__ import annotations\n{ast.unparse(node)}", names)
    return names[node.name]


def source(file, path, database="Shop", **config):
    """A source's `get_identifier`, for the table Sales.Orders."""
    config = Stub(database=database, convert_urns_to_lowercase=False, **config)
    this = Stub(config=config, get_db_name=lambda _: database, _current_catalog=None)
    named = function(file, f"{path}.get_identifier")
    return named(this, schema="Sales", entity="Orders", inspector=None)


def common():
    return source("sql/sql_common.py", "SQLAlchemySource")


def mysql():
    return function("sql/mysql.py", "MySQLConfig.get_identifier")(
        None, schema="Sales", table="Orders"
    )


def postgres():
    return source("sql/postgres/source.py", "PostgresSource")


def trino():
    named = function("sql/trino.py", "TrinoConfig.get_identifier")
    return named(Stub(database="shop"), "sales", "orders")


def mssql():
    config = Stub(database="Shop", convert_urns_to_lowercase=False)
    return function("sql/mssql/source.py", "qualified_identifier")(config, None, "Sales", "Orders")


def oracle():
    database = function("sql/oracle.py", "OracleConfig.urn_database_name")
    config = Stub(urn_database_name=lambda: database(Stub(add_database_name_to_urn=False)))
    schema, table = map(OracleDialect().normalize_name, ("SALES", "Orders"))
    return function("sql/oracle.py", "OracleConfig.get_identifier")(config, schema, table)


def snowflake():
    file = "snowflake/snowflake_utils.py"
    named = function(file, "SnowflakeIdentifierBuilder.snowflake_identifier")
    return named(Stub(identifier_config=Stub(convert_urns_to_lowercase=True)), "SHOP.SALES.Orders")


def dremio():
    named = function(
        "dremio/dremio_source.py",
        "DremioSource._make_dataset_urn",
        DREMIO_DATABASE_NAME="dremio",
        **vars(mce_builder),
    )
    this = Stub(get_platform=lambda: "dremio", config=Stub(env="PROD", platform_instance=None))
    return urns.readable_name(named(this, Stub(path=["Shop", "Sales"], resource_name="Orders")))


def bigquery():
    return BigqueryTableIdentifier("Shop", "Sales", "Orders_20260115").get_table_display_name()


# The name as the warehouse stores it, and the connector's code.
CONNECTORS = {
    "clickhouse": ("Sales.Orders", common),
    "cockroachdb": ("Shop.Sales.Orders", postgres),
    "db2": ("shop.Sales.Orders", lambda: source("sql/db2.py", "Db2Source", "SHOP")),
    "doris": ("internal.Sales.Orders", mysql),
    "dremio": ("Shop.Sales.Orders", dremio),
    "mariadb": ("Sales.Orders", mysql),
    "mssql": ("Shop.Sales.Orders", mssql),
    "mysql": ("Sales.Orders", mysql),
    "oracle": ("ORCL.SALES.Orders", oracle),
    "postgres": ("Shop.Sales.Orders", postgres),
    "presto": ("shop.sales.orders", trino),
    "snowflake": ("SHOP.SALES.Orders", snowflake),
    "starrocks": ("Sales.Orders", lambda: source("sql/starrocks.py", "StarRocksSource")),
    "teradata": ("Sales.Orders", lambda: source("sql/teradata.py", "TeradataSource")),
    "tidb": ("Sales.Orders", mysql),
    "timescaledb": ("Shop.Sales.Orders", postgres),
    "trino": ("shop.sales.orders", trino),
    "vertica": ("Shop.Sales.Orders", lambda: source("sql/vertica.py", "VerticaSource")),
    "bigquery": ("Shop.Sales.Orders_20260115", lambda: f"Shop.Sales.{bigquery()}"),
}
# These connectors have no naming code of their own, but that of the class they extend.
INHERITED = {
    "sql/athena.py": ("AthenaSource", "SQLAlchemySource"),
    "sql/clickhouse.py": ("ClickHouseSource", "TwoTierSQLAlchemySource"),
    "sql/cockroachdb.py": ("CockroachDBSource", "PostgresSource"),
    "sql/doris/doris_source.py": ("DorisSource", "MySQLSource"),
    "sql/hana/hana.py": ("HanaSource", "SQLAlchemySource"),
    "sql/hive/hive_source.py": ("HiveSource", "TwoTierSQLAlchemySource"),
    "sql/mariadb.py": ("MariaDBSource", "MySQLSource"),
    "sql/presto.py": ("PrestoSource", "TrinoSource"),
    "sql/tidb.py": ("TiDBSource", "MySQLSource"),
    "sql/timescaledb.py": ("TimescaleDBSource", "PostgresSource"),
    "sql/two_tier_sql_source.py": ("TwoTierSQLAlchemySource", "SQLAlchemySource"),
}


@pytest.mark.parametrize("platform", CONNECTORS)
def test_a_table_has_the_name_that_its_connector_gives(platform):
    stored, connector = CONNECTORS[platform]
    urn = Namer(Settings()).table(platform, stored.split("."))
    assert urn == mce_builder.make_dataset_urn(platform, connector())


@pytest.mark.parametrize("file", INHERITED)
def test_a_connector_that_shares_a_rule_still_inherits_its_naming(file):
    name, base = INHERITED[file]
    node = definition(file, name)
    assert ast.unparse(node.bases[0]) == base
    assert "get_identifier" not in {getattr(each, "name", None) for each in node.body}


def test_the_naming_page_has_a_row_for_each_platform():
    lines = (ROOT / "docs/guides/naming.md").read_text(encoding="utf-8").splitlines()
    listed = {name for line in lines if "|" in line for name in line.split("|")[1].split(",")}
    assert set(RULES) <= {name.strip() for name in listed}
