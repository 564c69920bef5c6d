"""What needs no Soda: where a data source's tables are, and how a scan fails to start."""

import pytest

from lineferry import InputError
from lineferry.soda import record_scan, run_scan
from lineferry.soda.places import place_of
from lineferry.sources.soda.scans import as_results
from tests.support.recipes import dataset, ingest
from tests.support.soda import check, write_scan


@pytest.mark.parametrize(
    ("source", "platform", "name"),
    [
        ("type=postgres database=Shop", "postgres", "Shop.public.orders"),
        ("type=postgres database=shop current_schema=mine", "postgres", "shop.mine.orders"),
        ("type=postgres database=shop schema=Sales", "postgres", "shop.sales.orders"),
        ('type=postgres database=shop schema="Sales"', "postgres", "shop.Sales.orders"),
        ("type=duckdb path=data/shop.v2.duckdb", "duckdb", "shop.main.orders"),
        ("type=duckdb path=orders.csv", "duckdb", "memory.main.orders"),
        ("type=athena catalog=AwsDataCatalog schema=Lake", "athena", "lake.orders"),
        ("type=athena database=lake", "athena", "lake.orders"),
        (
            "type=athena catalog=s3tablescatalog/b schema=ns",
            "athena",
            "s3tablescatalog/b.ns.orders",
        ),
        ("type=mysql database=Shop", "mysql", "Shop.Orders"),
        ("type=snowflake database=SHOP schema=SALES", "snowflake", "shop.sales.orders"),
        ("type=redshift database=shop", "redshift", "shop.public.orders"),
        ("type=trino catalog=hive schema=sales", "trino", "hive.sales.orders"),
        ("type=bigquery project_id=a storage_project_id=b dataset=D", "bigquery", "b.D.Orders"),
        ("type=bigquery project_id=a dataset=other.D", "bigquery", "other.D.Orders"),
        ("type=spark method=databricks catalog=main schema=s", "databricks", "main.s.orders"),
        ("type=spark method=databricks catalog=main", "databricks", "main.default.orders"),
        ("type=spark method=hive catalog=Sales", "hive", "sales.orders"),
        ("type=sqlserver database=Shop", "mssql", "Shop.dbo.Orders"),
    ],
)
def test_sodas_configuration_completes_a_name(hub, source, platform, name):
    live = as_results(place_of(dict(pair.split("=") for pair in source.split())))
    scan = write_scan(0, check("row_count > 0", on="Orders"), lineferry=live)
    ingest("soda", hub, results_path=scan, pipeline="daily")
    assert hub.urns("dataset") == {dataset(platform, name)}


def test_without_soda_the_command_says_what_to_install(cli):
    ran = cli("scan", "--pipeline", "daily", "-d", "shop")
    assert ran.exit_code == 2
    assert "cannot import Soda Core 3" in ran.output


@pytest.mark.parametrize(
    ("arguments", "pipeline", "message"),
    [
        ("-d shop", "daily", "as a list"),
        ([], " ", "name is empty"),
        ([], "daily", "Check LINEFERRY_SODA_PYTHON"),
    ],
)
def test_a_scan_that_cannot_start_says_why(monkeypatch, arguments, pipeline, message):
    monkeypatch.setenv("LINEFERRY_SODA_PYTHON", "absent/python")
    with pytest.raises(InputError, match=message):
        run_scan(arguments, pipeline=pipeline)


def test_record_scan_logs_what_it_cannot_record_and_raises_nothing(caplog):
    assert record_scan(object(), pipeline="daily").summary is None
    assert "lineferry did not record this scan" in caplog.text
