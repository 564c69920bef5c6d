"""The real Soda 4, with nothing but lineferry installed beside it."""

import json
import subprocess
from pathlib import Path

import pytest

import lineferry
from tests.support.recipes import dataset, field, status, write_yaml
from tests.support.soda import latest_results, outcomes, run_in_duckdb
from tests.support.tools import tool

pytestmark = pytest.mark.tools

ORDERS = dataset("duckdb", "shop.main.orders")
CONTRACT = """
dataset: shop/main/orders
columns:
  - name: id
    checks:
      - missing: {name: present, attributes: {tags: [daily, core]}}
  - name: code
checks:
  - row_count: {name: small, threshold: {must_be_less_than: 2, level: warn}}
  - metric:
      name: numeric codes
      query: SELECT max(CAST(code AS INTEGER)) FROM orders
      threshold: {must_be_greater_than: 0}
"""
FINDINGS = """
dataset: shop/main/orders
columns:
  - {name: id, data_type: varchar, checks: [duplicate: {}]}
  - name: phone
checks:
  - schema: {allow_other_column_order: true}
  - freshness: {column: made, threshold: {unit: hour, must_be_less_than: 24}}
"""


@pytest.fixture
def soda(hub, monkeypatch):
    monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
    monkeypatch.setenv("LINEFERRY_PIPELINE", "daily")
    Path("contract.yml").write_text(CONTRACT)
    run_in_duckdb("shop.duckdb", "CREATE TABLE orders AS SELECT 1 AS id, '7' AS code", "soda4")

    def verify(sql=None, database="shop.duckdb", *arguments):
        if sql:
            run_in_duckdb(database, sql, "soda4")
        source = {"type": "duckdb", "name": "shop", "connection": {"database": database}}
        command = [tool("soda4", "soda"), "contract", "verify", "-c", "contract.yml", *arguments]
        return subprocess.run([*command, "-ds", write_yaml("source.yml", source)]).returncode

    return verify


def shown(hub):
    return hub.health(ORDERS), *outcomes(hub, ORDERS).values()


def test_passing_warning_failing_and_erroring_data(hub, soda):
    assert (soda(), shown(hub)) == (0, ("PASS", "pass", "pass", "pass"))
    first = next(iter(hub.assertions(ORDERS).values()))
    assert first["description"] == "[daily] id: present"
    assert first["customAssertion"]["field"] == field(ORDERS, "id")
    assert first["customProperties"]["attributes.tags"] == "daily, core"

    assert soda("INSERT INTO orders VALUES (2, '8')") == 2
    assert shown(hub) == ("PASS", "pass", "warn", "pass")

    assert soda("INSERT INTO orders VALUES (NULL, '9')") == 1
    assert shown(hub) == ("FAIL", "fail", "warn", "pass")
    assert latest_results(hub, ORDERS)["id: present"]["unexpectedCount"] == 1

    assert soda("DELETE FROM orders; INSERT INTO orders VALUES (1, 'kim@example.com')") == 3
    assert shown(hub) == ("FAIL", "pass", "pass", "error")
    assert "Could not convert string ***" in json.dumps(hub.snapshot())
    assert "kim@" not in json.dumps(hub.snapshot())

    Path("contract.yml").write_text(CONTRACT.partition("  - metric:")[0])
    assert (soda(), shown(hub)) == (0, ("PASS", "pass", "pass"))


def test_a_failure_says_what_was_found(soda):
    Path("contract.yml").write_text(FINDINGS)
    rows = "(1, '7', now() - INTERVAL 30 HOUR), (NULL, '8', NULL), (NULL, '9', NULL)"
    assert soda(f"ALTER TABLE orders ADD made TIMESTAMPTZ; INSERT INTO orders VALUES {rows}") == 1
    assert {each.evidence for each in status("orders").checks} == {
        "1 failing row",
        "the newest row is 1 d 6 h old; fail unless less than 24 hours",
        "missing columns: phone; unexpected columns: code, made; id is integer, not varchar",
    }


def test_a_failed_connection_is_an_error_on_every_check(hub, soda):
    assert soda(None, "absent/shop.duckdb") == 3
    assert shown(hub) == ("FAIL", "error", "error", "error")


def test_checks_left_out_of_a_run_are_neither_passed_nor_retired(hub, soda):
    assert soda(None, "shop.duckdb", "--check-paths", "checks.row_count") == 0
    assert (len(hub.assertions(ORDERS)), outcomes(hub, ORDERS)) == (3, {"small": "pass"})


def test_results_wait_while_datahub_is_down(hub, soda):
    Path("lineferry.yml").write_text("retry_seconds: 0")
    hub.stop()
    assert soda() == 0
    hub.start()
    lineferry.flush()
    assert hub.health(ORDERS) == "PASS"


def test_bad_settings_do_not_change_sodas_verdict(hub, soda, capfd):
    Path("lineferry.yml").write_text("nonsense: 1")
    assert soda() == 0
    assert "lineferry did not record this scan" in capfd.readouterr().out
