"""A project that the real dbt builds on DuckDB, with all that DataHub's own source misses."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.check_names import check_name
from tests.support.recipes import dataset, field, ingest, notices
from tests.support.tools import DATA, tool

pytestmark = pytest.mark.tools


def table(name):
    return dataset("duckdb", f"shop.{name}")


def model(name):
    return dataset("dbt", f"shop.{name}")


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Two days' builds, a freshness run that works and one that errors, and the docs."""
    project = Path(shutil.copytree(DATA / "dbt/shop", tmp_path_factory.mktemp("dbt") / "shop"))

    def sql(statements):
        script = "import duckdb, sys; duckdb.connect('shop.duckdb').execute(sys.stdin.read())"
        command = [tool("dbt", "python"), "-c", script]
        subprocess.run(command, cwd=project, input=statements, text=True, check=True)

    def dbt(*arguments, keep):
        environment = os.environ | {"HOME": str(project)}
        subprocess.run([tool("dbt", "dbt"), *arguments], cwd=project, env=environment, check=False)
        for name, kept in keep.items():
            (project / kept).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(project / "target" / name, project / kept)

    sql((project / "load_day1.sql").read_text())
    sql("alter table raw_data.payments add column synced_at timestamp default now()::timestamp")
    dbt("build", keep={"run_results.json": "runs/1/run_results.json"})
    dbt("source", "freshness", keep={"sources.json": "sources.1.json"})
    sql("alter table raw_data.payments drop column synced_at")
    sql((project / "load_day2.sql").read_text())
    dbt("build", keep={"run_results.json": "runs/2/run_results.json"})
    dbt("source", "freshness", keep={"sources.json": "sources.2.json"})
    docs = {name: name for name in ("manifest.json", "catalog.json")}
    dbt("docs", "generate", keep=docs | {"run_results.json": "runs/docs/run_results.json"})
    for name, other in [("a", "b"), ("b", "a")]:
        (project / f"models/{name}.sql").write_text(f"select * from {{{{ ref('{other}') }}}}")
    dbt("parse", keep={"manifest.json": "manifest.cycle.json"})
    return project


@pytest.fixture
def run(built, hub):
    def run(**options):
        paths = {"manifest_path": built / "manifest.json", "catalog_path": built / "catalog.json"}
        summary = ingest("dbt", hub, **paths | options)
        assert summary.exit_code == 0
        return summary

    return run


def results(hub, urn):
    """Each check's results by its name, oldest first."""
    return {
        check_name(info): [event["result"] for event in hub.events(check)][::-1]
        for check, info in hub.assertions(urn).items()
    }


def outcomes(hub, urn):
    return {
        name: [(each["type"], each["nativeResults"]["outcome"]) for each in history]
        for name, history in results(hub, urn).items()
    }


def test_hard_coded_tables_hooks_and_external_tables_get_lineage(run, hub):
    run()
    views, staged = table("raw_data.page_views"), model("main_staging.stg_page_views")
    assert {
        (views, staged),
        (table("raw_data.erased_orders"), model("main_marts.fct_orders")),
        (table("raw_data.orders"), table("ops.load_audit")),
        (dataset("s3", "shop-lake/page_views"), table("raw_data.page_views_archive")),
    } < hub.edges()
    assert (field(views, "path"), field(staged, "path")) in hub.column_edges()
    assert (table("main_marts.fct_orders"), model("main_marts.fct_orders")) not in hub.edges()
    assert all(upstream != downstream for upstream, downstream in hub.edges())
    assert hub.siblings(table("ops.load_audit")) == set()


def test_every_kind_of_test_shows_with_each_builds_own_outcome(run, hub, built):
    said = notices(run(run_results_paths=[f"{built}/runs/*/run_results.json"]))
    passed, warned = ("SUCCESS", "pass"), ("SUCCESS", "warn")
    assert "runs/docs/run_results.json: it is from `dbt docs generate`" in said
    assert outcomes(hub, table("raw_data.page_views")) == {"page_views_have_a_path": [passed] * 2}
    assert "test.shop.orders_keep_amount_column: it reads no table" in said
    assert outcomes(hub, dataset("dbt", "shop")) == {"orders_keep_amount_column": [passed] * 2}
    for name in ("raw_data.orders", "main_marts.fct_orders"):
        assert outcomes(hub, model(name))["orders_loaded_in_full"] == [passed, warned]
    unit = outcomes(hub, model("main_marts.dim_customers"))["customer_without_views_gets_zero"]
    assert unit == [passed] * 2
    # Skipped on the second day.
    assert list(outcomes(hub, model("main_marts.fct_payments")).values()) == [[passed]]
    ((_, failure),) = results(hub, model("main_staging.stg_payments")).values()
    assert failure["type"] == "FAILURE"
    stored = "shop.main_dbt_test__audit.unique_stg_payments_payment_id"
    assert failure["nativeResults"]["failing_rows_table"] == stored

    again = run(run_results_paths=[f"{built}/runs/[0-9]/run_results.json"])
    assert (again.delivery.sent, notices(again).count("read in an earlier run")) == (0, 2)


def test_a_freshness_query_that_errors_is_no_longer_green(run, hub, built):
    run(sources_path=built / "sources.1.json")
    health = [hub.health(table(f"raw_data.{name}")) for name in ("orders", "customers", "payments")]
    assert health == ["PASS", "FAIL", "PASS"]
    assert "source.shop.raw.payments" in notices(run(sources_path=built / "sources.2.json"))
    (history,) = outcomes(hub, table("raw_data.payments")).values()
    assert history == [("SUCCESS", "pass"), ("ERROR", "error")]


def test_broken_sql_and_a_cycle_are_named(run, hub, built):
    (unparsed,) = [each for each in run().notices if "cannot be parsed" in each.reason]
    assert unparsed.subject.startswith("model.shop.broken")
    assert (table("main_staging.stg_orders"), model("main_marts.broken")) in hub.edges()
    (cycle,) = [
        n for n in run(manifest_path=built / "manifest.cycle.json").notices if "cycle" in n.reason
    ]
    assert "model.shop.a" in cycle.subject
