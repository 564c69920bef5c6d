"""A real Cosmos DAG, in which one test fails and one model does not build."""

import re
import shutil
import subprocess

import pytest

from tests.cosmos import shop
from tests.cosmos.shop import NOT_NULL, UNIQUE, health, live, outcomes
from tests.support.airflow import TRANSPORT, installed
from tests.support.recipes import write_settings
from tests.support.tools import ROOT, tool

pytestmark = pytest.mark.tools

ROWS = "create table raw_orders as from (values (1, 100), (1, 200), (2, 300)) t(order_id, cents)"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    shutil.copytree(ROOT / "tests/airflow/cosmos_dbt", folder / "shop")
    database = folder / "shop.duckdb"
    script = f"import duckdb; duckdb.connect('{database}').execute('{ROWS}')"
    subprocess.run([tool("dbt", "python"), "-c", script], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SHOP_DATABASE", str(database))
        subprocess.run([tool("dbt", "dbt"), "parse"], cwd=folder / "shop", check=True)
    # Cosmos makes its virtualenv around this, so nothing has to be downloaded.
    (folder / "venv/bin").mkdir(parents=True)
    (folder / "venv/bin/dbt").symlink_to(tool("dbt", "dbt"))
    return folder


@pytest.fixture
def run_dag(project, tmp_path, postgres, hub, hook, monkeypatch):
    def run(version, **choices):
        shutil.rmtree(project / "uploads", ignore_errors=True)
        alerts = [{"type": "webhook", "url": hook.url}]
        settings = write_settings(datahub={"server": hub.url}, alerts=alerts, incidents=True)
        variables = {
            "LINEFERRY_CONFIG": settings.absolute(),
            "AIRFLOW__STANDARD__VENV_INSTALL_METHOD": "pip",  # uv would download its seeds.
            "SHOP_PROJECT": project / "shop",
            "SHOP_DATABASE": project / "shop.duckdb",
            "SHOP_DBT": tool("dbt", "dbt"),
            **{f"SHOP_{name.upper()}": value for name, value in choices.items()},
        }
        with installed(version, tmp_path, postgres, **variables, **TRANSPORT) as airflow:
            airflow.add_dags(ROOT / "tests/airflow/dags/cosmos_shop.py")
            if version == 2:  # Its `dags test` does not register Cosmos's dataset aliases.
                airflow.run("airflow", "dags", "reserialize")
            done = airflow.test_dag("shop")
            airflow.wait_for_delivery()
            airflow.wait_until(lambda: "unique_orders_id" in repr(hook.posts))
            assert "lineferry could not" not in done.output
            assert "set aside" not in airflow.courier_log
            assert list(project.glob("uploads/**/run_results.json")), "the user's callback ran"
            monkeypatch.setenv("LINEFERRY_HOME", str(airflow.home))
            return done.states

    return run


def assert_the_failed_test_is_known(hub):
    found = outcomes()
    assert [found[urn] for urn in (UNIQUE, *NOT_NULL)] == [["fail"], ["pass"], ["pass"]]
    assert (health(), hub.health(shop.model("orders"))) == ("fail", "FAIL")
    assert hub.column_edges() >= shop.COLUMN_EDGES
    platforms = {re.findall(r"dataPlatform:(\w+)", urn)[0] for urn in hub.urns("dataset")}
    assert platforms == {"dbt", "duckdb"}


@pytest.mark.parametrize(("version", "mode"), [(2, "local"), (3, "local"), (3, "watcher")])
def test_it_gives_the_right_assertions_health_lineage_and_alert(run_dag, hub, hook, version, mode):
    states = run_dag(version, mode=mode)

    tasks = ("orders.run", "orders.test", "refunds.run")
    assert [states[task] for task in tasks] == ["success", "failed", "failed"]
    assert_the_failed_test_is_known(hub)
    assert (live(hub, "assertion"), health("refunds")) == (shop.ALL_CHECKS, "error")
    tables = [table for post in hook.posts for table in post["tables"]]
    told = [(e["name"], e["owners"], [check["state"] for check in e["checks"]]) for e in tables]
    assert sorted(told) == [
        ("shop.main.orders", ["orders_team"], ["fail"]),
        ("shop.main.refunds", ["refunds_team"], ["error"]),
    ]
    assert len(hub.urns("incident")) == 2


def test_in_a_virtualenv_with_all_tests_at_the_end(run_dag, hub):
    states = run_dag(2, mode="virtualenv", tests="after_all", exclude="refunds")

    assert states["shop_test"] == "failed"
    assert_the_failed_test_is_known(hub)
    assert live(hub, "assertion") == shop.ALL_CHECKS - {shop.OF_REFUNDS}
