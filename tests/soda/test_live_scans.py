"""`lineferry scan`, `run_scan` and `record_scan` with the real Soda 3."""

import json
import os
import subprocess
from pathlib import Path

import pytest

import lineferry
from tests.support.recipes import dataset, ingest, status
from tests.support.soda import SCAN_ERROR, Warehouse, latest_results, outcomes
from tests.support.tools import free_port, tool

pytestmark = pytest.mark.tools

TABLES = """
    CREATE TABLE orders AS SELECT * FROM (
        VALUES (1, 'kim@example.com', 5, 'KR', now()), (2, 'kim@example.com', 9, 'US', now())
    ) AS given(id, email, units, country, at);
    CREATE TABLE "Order Items" AS SELECT 1 AS "Id";
    CREATE TABLE dim_country AS SELECT 'KR' AS code;
"""
EVERY_FORM = """
filter orders [big]:
  where: units > ${least}
checks for orders [big]:
  - row_count between 1 and ${least}
checks for orders:
  - attributes: {team: sales}
  - missing_percent(email) < 5 %
  - duplicate_count(email) = 0
  - invalid_count(country) = 0:
      valid values: [KR]
      name: A name so long that Soda folds it over two lines when it writes the definition out again
  - avg(units) > 0:
      filter: units > 100
  - percentile(units, 0.5):
      warn: when > 1  # a comment
  - freshness(at) < ${least}d:
      name: Fresh
  - values in (country) must exist in dim_country (code)
  - row_count same as dim_country
  - spread < 10:
      spread expression: max(units) - min(units)
  - failed rows:
      fail condition: units > 100
  - failed rows:
      fail query: SELECT * FROM orders
  - schema:
      fail: {when required column missing: [phone]}
  - schema:
      name: No drift
      fail: {when wrong column index: {id: 0}}
  - group by:
      query: SELECT country, sum(units) AS total FROM orders GROUP BY country
      fields: [country]
      checks:
        - total > 6:
            name: Sells enough
checks for "Order Items":
  - missing_count("Id") = 0:
      identity: item-ids
checks:
  - from_a_file = 1:
      from_a_file sql_file: count.sql
for each dataset D:
  datasets: [dim_%]
  checks:
    - row_count > 0:
        name: ${D} has rows
"""


@pytest.fixture
def shop(hub, monkeypatch, postgres):
    warehouse = Warehouse(hub, monkeypatch, postgres)
    warehouse.execute(TABLES)
    return warehouse


def write_checks(*lines, file="checks.yml", on="orders"):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text(f"checks for {on}:\n" + "".join(f"  - {line}\n" for line in lines))
    return file


def test_every_form_of_check_is_the_same_live_and_from_sodas_file(hub, shop):
    Path("checks.yml").write_text(EVERY_FORM)
    Path("count.sql").write_text("SELECT count(*) FROM dim_country")
    report = shop.scan("checks.yml", "-srf", "soda.json", least=6)
    results = latest_results(hub, shop.urn("orders"))
    shown = outcomes(hub, shop.urn("orders"))
    assert report.exit_code == 2
    assert report.outcomes == {"pass": 10, "warn": 1, "fail": 7, "error": 1, "skipped": 0}
    assert report.summary.results == report.outcomes
    assert (shown["Sells enough [KR]"], shown["Sells enough [US]"]) == ("fail", "pass")
    assert "no row matches" in results["avg(units) > 0"]["error"]["properties"]["message"]
    assert results["Schema Check"]["nativeResults"]["missing_columns"] == "phone"
    assert results["Fresh"]["nativeResults"]["threshold"] == "< 6d"
    said = {each.name.partition("] ")[2]: each.evidence for each in status("orders").checks}
    assert said["Schema Check"] == "missing columns: phone"
    assert said["row_count same as dim_country"] == "2 rows here, 1 in dim_country"
    assert outcomes(hub, shop.urn("Order Items")) == {'missing_count("Id") = 0': "pass"}
    assert set(outcomes(hub, shop.urn("dim_country"))) == {
        "from_a_file = 1",
        "dim_country has rows",
    }
    properties = [each["customProperties"] for each in hub.assertions(shop.urn("orders")).values()]
    assert {"units > ${least}", "units > 100"} <= {each.get("filter") for each in properties}
    assert "sales" in {each.get("attributes.team") for each in properties}
    assert "kim@" not in json.dumps([hub.snapshot(), report.results])

    live = hub.urns("assertion")
    hub.wipe()
    os.environ["LINEFERRY_HOME"] += "-elsewhere"
    place = {"platform": "postgres", "database": shop.source["database"], "schema": "public"}
    ingest("soda", hub, results_path="soda.json", pipeline="daily", **place)
    # The file lacks the check that had no value, and the scan's error stands in for it.
    assert len(live - hub.urns("assertion")) == len(hub.urns("assertion") - live) == 1
    assert outcomes(hub, shop.urn("orders"))[SCAN_ERROR] == "error"


def test_errors_name_their_cause_and_results_can_be_read_elsewhere(hub, shop):
    cast = "n > 0: {n query: 'SELECT CAST(email AS INTEGER) FROM orders'}"
    write_checks("row_count > 0", "missing_count(phone) = 0", "duplicate_count(id) = 0", cast)
    report = shop.scan("checks.yml", write_checks("row_count > 0", file="b.yml", on="dim_country"))
    results = latest_results(hub, shop.urn("orders"))
    causes = {name: each["nativeResults"].get("message", "") for name, each in results.items()}
    assert report.exit_code == 3
    assert 'column "phone" does not exist' in causes["row_count > 0"]
    assert "invalid input syntax for type integer: ***" in causes["n > 0"]
    assert results["duplicate_count(id) = 0"]["type"] == "SUCCESS"
    assert hub.health(shop.urn("dim_country")) == "PASS"

    Path("left.json").write_text(json.dumps(report.results))
    assert "kim@" not in Path("left.json").read_text()
    assert ingest("soda", hub, results_path="left.json", pipeline="daily").delivery.sent == 0
    before = hub.snapshot()
    hub.wipe()
    os.environ["LINEFERRY_HOME"] += "-elsewhere"
    ingest("soda", hub, results_path="left.json", pipeline="daily")
    assert hub.snapshot() == before


def test_a_failed_connection_is_an_error_on_every_check(hub, shop):
    shop.configure(port=free_port(), password="hunter2-secret")
    report = shop.scan(write_checks("row_count > 0", "missing_count(id) = 0"))
    assert report.exit_code == 3
    assert list(outcomes(hub, shop.urn("orders")).values()) == ["error", "error"]
    everything = json.dumps([hub.snapshot(), report.results])
    assert "connection refused" in everything
    assert "hunter2" not in everything
    assert "127.0.0.1" not in everything


def test_a_lost_configuration_leaves_no_check_green(hub, shop):
    shop.scan(write_checks("row_count > 0"))
    Path("configuration.yml").unlink()
    assert shop.scan("checks.yml").exit_code == 3
    result = latest_results(hub, shop.urn("orders"))["row_count > 0"]
    assert "'configuration.yml' does not exist" in result["error"]["properties"]["message"]


def test_files_that_break_or_go_missing_from_a_folder(hub, shop):
    orders = shop.urn("orders")
    write_checks("row_count > 0", file="checks/a.yml")
    write_checks("max(units) < 1", file="checks/b.yml")
    shop.scan("checks")
    Path("checks/a.yml").write_text("checks for orders: [")
    assert shop.scan("checks").exit_code == 3
    assert outcomes(hub, orders) == {"row_count > 0": "error", "max(units) < 1": "fail"}
    Path("checks/b.yml").unlink()
    write_checks("row_count > 0", file="checks/a.yml", on="dim_country")
    assert shop.scan("checks").summary.retired == 2
    assert (hub.health(orders), hub.health(shop.urn("dim_country"))) == (None, "PASS")


def test_a_table_chosen_by_a_variable_keeps_its_checks(hub, shop):
    write_checks("row_count > 0", on="${table}")
    for name in ("orders", "dim_country"):
        shop.scan("checks.yml", table=name)
    assert hub.health(shop.urn("orders")) == hub.health(shop.urn("dim_country")) == "PASS"


def test_the_command_exits_as_soda_does_while_datahub_is_down(hub, shop):
    Path("lineferry.yml").write_text("retry_seconds: 0")
    hub.stop()
    command = [tool("soda3", "lineferry"), "scan", "-d", "shop", "--pipeline", "daily", "--json"]
    command += ["-c", "configuration.yml", write_checks("row_count: {warn: when > 0}")]
    beside_soda = os.environ | {"LINEFERRY_SODA_PYTHON": ""}
    ran = subprocess.run(command, capture_output=True, text=True, env=beside_soda)
    assert (ran.returncode, "[WARNED]" in ran.stderr) == (1, True)
    assert json.loads(ran.stdout)["summary"]["delivery"]["waiting"] > 0
    hub.start()
    lineferry.flush()
    assert list(outcomes(hub, shop.urn("orders")).values()) == ["warn"]


def test_bad_settings_or_arguments_leave_sodas_exit_status(shop, cli):
    Path("lineferry.yml").write_text("nonsense: 1")
    arguments = ["-d", "shop", "-c", "configuration.yml", write_checks("row_count > 0")]
    ran = cli("scan", "--pipeline", "daily", *arguments)
    assert (ran.exit_code, "nothing was recorded: lineferry.yml" in ran.output) == (0, True)
    ran = cli("scan", "--pipeline", "daily", "--no-such-option")
    assert (ran.exit_code, "No such option" in ran.output) == (2, True)


IN_PYTHON = """
import duckdb
from soda.scan import Scan
from lineferry.soda import record_scan

connection = duckdb.connect("lake.duckdb")
connection.execute("CREATE TABLE events AS SELECT 1 AS id")
for line in ("row_count > 0", "max(id) > 5", "avg(nothing) > 0"):
    scan = Scan()
    scan.add_duckdb_connection(connection)
    scan.set_data_source_name("duckdb")
    scan.add_sodacl_yaml_str(f"checks for events:\\n  - {line}")
    assert "has not run" in record_scan(scan, pipeline="daily").problem
    exit_code = scan.execute()
    assert record_scan(scan, pipeline="daily").exit_code == exit_code
"""


def test_one_call_after_execute(hub, monkeypatch):
    monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
    subprocess.run([tool("soda3", "python"), "-c", IN_PYTHON], check=True)
    assert outcomes(hub, dataset("duckdb", "lake.main.events")) == {
        "row_count > 0": "pass",
        "max(id) > 5": "fail",
        "avg(nothing) > 0": "error",
    }
