"""One table of cases: dbt, an OpenLineage event, an Airflow asset and Soda give the same URN."""

from typing import NamedTuple

import pytest

from lineferry.naming import urns
from lineferry.naming.platforms import RULES
from lineferry.soda.places import place_of
from lineferry.sources.soda.scans import as_results
from tests.support.dbt import DbtProject
from tests.support.events import declared, event, ingest_events, listener_event, table
from tests.support.recipes import dataset, ingest, notices, write_settings
from tests.support.soda import check, write_scan


class Case(NamedTuple):
    name: str
    dbt: str
    """The adapter, then a source's database, schema, identifier and `relation_name`."""
    event: str
    asset: str
    soda: str
    """The table in SodaCL, then the data source's properties."""


CASES = {
    "athena": Case(
        "sales.orders",
        'athena AwsDataCatalog Sales Orders "Sales"."Orders"',
        "awsathena://athena.eu-west-1.amazonaws.com AwsDataCatalog.Sales.Orders",
        "athena://Sales/Orders",
        "Orders type=athena catalog=AwsDataCatalog schema=Sales",
    ),
    "bigquery": Case(
        "my-shop.Sales.Orders",
        "bigquery my-shop Sales Orders_* `my-shop`.`Sales`.`Orders_*`",
        "bigquery my-shop.Sales.Orders_20260115",
        "bigquery://my-shop/Sales/Orders",
        "Orders type=bigquery project_id=my-shop dataset=Sales",
    ),
    "cassandra": Case(
        "sales.orders",
        "cassandra - Sales Orders Sales.Orders",
        "cassandra://db:9042 sales.orders",
        "cassandra://db:9042/sales/orders",
        "Orders type=cassandra database=sales",
    ),
    "clickhouse": Case(
        "raw.Hits",
        "clickhouse raw raw Hits `raw`.`Hits`",
        "clickhouse://db:8123 raw.Hits",
        "clickhouse://db:8123/raw/Hits",
        "Hits type=clickhouse database=raw",
    ),
    "databricks": Case(
        "main.sales.orders",
        "databricks Main Sales Orders `Main`.`Sales`.`Orders`",
        "unitycatalog://acme Main.Sales.Orders",
        "databricks://acme/Main/Sales/Orders",
        "Orders type=spark method=databricks catalog=Main schema=Sales",
    ),
    "db2": Case(
        "SHOP.SALES.ORDERS",
        "ibmdb2 shop sales orders sales.orders",
        "db2://db:50000 shop.SALES.ORDERS",
        "db2://db:50000/shop/SALES/ORDERS",
        "Orders type=db2 database=shop schema=sales",
    ),
    "dremio": Case(
        "dremio.shop.orders",
        'dremio Shop no_schema Orders "Shop"."Orders"',
        "dremio://db:31010 Shop.Orders",
        "dremio://db:31010/Shop/Orders",
        "Orders type=dremio schema=Shop",
    ),
    "duckdb": Case(
        "shop.main.orders",
        'duckdb Shop main Orders "Shop"."main"."Orders"',
        "duckdb://shop.duckdb Shop.main.Orders",
        "duckdb://local/Shop/main/Orders",
        "Orders type=duckdb path=Shop.duckdb",
    ),
    "glue": Case(
        "sales.orders",
        "glue Sales Sales Orders Sales.Orders",
        "arn:aws:glue:eu-west-1:123456789012 table/Sales/Orders",
        "glue://Sales/Orders",
        "Orders type=glue database=Sales",
    ),
    "hana": Case(
        "sales.orders",
        'saphanacloud HXE SALES ORDERS "SALES"."ORDERS"',
        "hana://db:39015 SALES.ORDERS",
        "hana://db:39015/SALES/ORDERS",
        "Orders type=hana schema=Sales",
    ),
    "hive": Case(
        "sales.orders",
        "hive - Sales Orders Sales.Orders",
        "hive://metastore:9083 Sales.Orders",
        "hive://metastore:10000/Sales/Orders",
        "Orders type=spark method=hive catalog=Sales",
    ),
    "mssql": Case(
        "Shop.dbo.Orders",
        'sqlserver Shop dbo Orders "Shop"."dbo"."Orders"',
        "mssql://db:1433 Shop.dbo.Orders",
        "mssql://db:1433/SQLEXPRESS/Shop/dbo/Orders",
        "[Orders] type=sqlserver database=Shop",
    ),
    "oracle": Case(
        "sales.orders",
        "oracle ORCLPDB Sales Orders ORCLPDB.Sales.Orders",
        "oracle://db:1521 ORCLPDB.SALES.ORDERS",
        "oracle://db:1521/orclpdb/sales/orders",
        "Sales.Orders type=oracle",
    ),
    "redshift": Case(
        "shop.sales.orders",
        'redshift Shop Sales Orders "Shop"."Sales"."Orders"',
        "redshift://main.eu-west-1:5439 Shop.Sales.Orders",
        "redshift://main:5439/Shop/Sales/Orders",
        "Orders type=redshift database=Shop schema=Sales",
    ),
    "snowflake": Case(
        "shop.sales.orders",
        "snowflake Shop Sales Orders Shop.Sales.Orders",
        "snowflake://acme-prod SHOP.SALES.ORDERS",
        "snowflake://acme-prod/SHOP/SALES/ORDERS",
        "Orders type=snowflake database=SHOP schema=SALES",
    ),
    "starrocks": Case(
        "default_catalog.Sales.Orders",
        "starrocks - Sales Orders `Sales`.`Orders`",
        "starrocks://db:9030 default_catalog.Sales.Orders",
        "starrocks://db:9030/Sales/Orders",
        "Orders type=starrocks database=Sales",
    ),
    "vertica": Case(
        "Shop.Sales.Orders",
        'vertica Shop Sales Orders "Shop"."Sales"."Orders"',
        "vertica://db:5433 Shop.Sales.Orders",
        "vertica://db:5433/Shop/Sales/Orders",
        "Orders type=vertica database=Shop schema=Sales",
    ),
    **{
        platform: Case(
            "Sales.Orders",
            f"{platform} Sales Sales Orders `Sales`.`Orders`",
            f"{platform}://db:3306 Sales.Orders",
            f"{platform}://db:3306/Sales/Orders",
            f"Orders type={platform} database=Sales",
        )
        for platform in ("doris", "mariadb", "mysql", "teradata", "tidb")
    },
    **{
        platform: Case(
            "shop.sales.Orders",
            f'{platform} shop Sales Orders shop.Sales."Orders"',
            f"{platform}://db:5432 shop.sales.Orders",
            f"{platform}://db:5432/shop/sales/Orders",
            f'Sales."Orders" type={platform} database=shop',
        )
        for platform in ("cockroachdb", "postgres", "timescaledb")
    },
    **{
        platform: Case(
            "hive.sales.orders",
            f'{platform} Hive Sales Orders "Hive"."Sales"."Orders"',
            f"{platform}://db:8080 Hive.Sales.Orders",
            f"{platform}://db:8080/Hive/Sales/Orders",
            f"Orders type={platform} catalog=Hive schema=Sales",
        )
        for platform in ("presto", "trino")
    },
}


def through_dbt(hub, text):
    adapter, database, schema, identifier, relation = text.split()
    project = DbtProject(adapter=adapter, database=None if database == "-" else database)
    project.source("t", schema=schema, identifier=identifier, relation_name=relation)
    return project.ingest(hub)


def through_soda(hub, text):
    typed, *properties = text.split()
    live = as_results(place_of(dict(pair.split("=") for pair in properties)))
    scan = write_scan(0, check("row_count > 0", on=typed), lineferry=live)
    return ingest("soda", hub, results_path=scan, pipeline="daily")


def through_every_tool(hub, case):
    through_dbt(hub, case.dbt)
    ingest_events([event(inputs=[table(*case.event.split())])], hub)
    ingest_events([listener_event(inputs=[declared(uri=case.asset)])], hub)
    through_soda(hub, case.soda)


def tables(hub):
    return {urn for urn in hub.urns("dataset") if urns.dataset_parts(urn).platform != "dbt"}


def test_every_platform_has_a_case():
    assert CASES.keys() == RULES.keys()


@pytest.mark.parametrize("platform", CASES)
def test_every_tool_gives_the_one_urn(hub, platform):
    through_every_tool(hub, CASES[platform])
    urn = dataset(platform, CASES[platform].name)
    assert tables(hub) == {urn}
    assert len(hub.assertions(urn)) == 1
    assert len({edge for edge in hub.edges() if edge[0] == urn}) == 3


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("clickhouse raw web hits `raw`.`hits`", "clickhouse:raw.hits"),
        ("clickhouse default raw hits `raw`.`hits`", "clickhouse:raw.hits"),
        ('fabric Shop dbo Orders "dbo"."Orders"', "mssql:Shop.dbo.Orders"),
        ("sqlserver Far.Shop dbo Orders [Far].[Shop].[dbo].[Orders]", "mssql:Far.Shop.dbo.Orders"),
        ('oracle ORCL Sales Orders Sales."Orders"', "oracle:sales.Orders"),
        ('dremio Shop a.b Orders "Shop"."a"."b"."Orders"', "dremio:dremio.shop.a.b.orders"),
        ("starrocks - sales orders `lake`.`sales`.`orders`", "starrocks:lake.sales.orders"),
        ('sqlite /data/shop.db main orders main."orders"', "sqlite:main.orders"),
        ("duckdb shop raw orders read_csv('raw.orders')", "duckdb:shop.raw.orders"),
        ("duckdb shop raw orders 'data/raw.orders'", "duckdb:shop.raw.orders"),
        ("bigquery a.com:shop raw t `a.com:shop`.`raw`.`t`", "bigquery:a.com:shop.raw.t"),
    ],
)
def test_a_relation_name_says_what_a_table_is_called(hub, text, expected):
    through_dbt(hub, text)
    assert tables(hub) == {dataset(*expected.split(":", 1))}


def test_a_table_in_sql_is_the_sources_table(hub):
    project = DbtProject(adapter="clickhouse", database="")
    project.source("hits", database="raw", schema="raw", relation_name="`raw`.`hits`")
    project.model("a", "select id from raw.hits union all select id from raw.Misses")
    project.ingest(hub)
    names = ("raw.hits", "raw.Misses", "public.a")
    assert tables(hub) == {dataset("clickhouse", name) for name in names}


@pytest.mark.parametrize(
    ("platform", "first_names"),
    [
        ("clickhouse", {"raw.raw.hits", "raw.Hits"}),
        ("db2", {"shop.SALES.ORDERS", "shop.sales.Orders"}),
        ("mssql", {"shop.dbo.orders", "Shop.dbo.Orders", "SQLEXPRESS.Shop.dbo.Orders"}),
        ("oracle", {"orclpdb.sales.orders", "ORCLPDB.SALES.ORDERS", "Sales.Orders"}),
        ("presto", {"hive.sales.orders", "Hive.Sales.Orders"}),
        (
            "starrocks",
            {"sales.orders", "default_catalog.Sales.Orders", "db:9030/Sales/Orders"}
            | {"Sales.Orders"},
        ),
    ],
)
def test_legacy_names_are_those_of_the_first_release(hub, platform, first_names):
    write_settings(platforms={name: {"legacy_names": True} for name in (platform, "ibmdb2")})
    through_every_tool(hub, CASES[platform])
    from_dbt = {dataset("ibmdb2", "shop.sales.orders")} if platform == "db2" else set()
    assert tables(hub) == {dataset(platform, name) for name in first_names} | from_dbt


def test_an_alias_that_was_written_for_a_first_name_still_holds(hub):
    write_settings(aliases={"oracle:orclpdb.sales.orders": "oracle:erp.sales.orders"})
    through_dbt(hub, CASES["oracle"].dbt)
    assert tables(hub) == {dataset("oracle", "erp.sales.orders")}


def test_an_incomplete_name_that_the_first_release_took_is_kept_with_a_warning(hub):
    by_event = ingest_events([event(inputs=[table("sqlserver://db:1433", "dbo.Orders")])], hub)
    by_soda = through_soda(hub, "Orders type=sqlserver")
    assert tables(hub) == {dataset("mssql", "dbo.Orders")}
    assert "set `database`" in notices(by_event)
    assert "set `database`" in notices(by_soda)
