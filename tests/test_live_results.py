"""Results that cannot be read again outlive a fault in the settings."""

import json
from pathlib import Path

import pytest

import lineferry
from lineferry import checks
from lineferry.soda.reporting import submit_scan
from tests.alerts.receivers import Hook
from tests.support import soda
from tests.support.recipes import write_settings

ORDERS = soda.table("orders")
PLACE = {"connections": {"shop": {"platform": "postgres", "database": "shop", "schema": "sales"}}}


@pytest.fixture(params=["soda", "python"])
def report(request, hub, monkeypatch):
    """It has reported a pass to the server, and now reports a failure."""

    def run(outcome="fail", second=60):
        if request.param == "python":
            checks.record("postgres:shop.sales.orders", "Has rows", outcome, pipeline="daily")
        else:
            scan = soda.write_scan(second, soda.check("row_count > 0", outcome))
            submit_scan(json.loads(scan.read_text()), "daily", None)

    monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
    write_settings(**PLACE)
    run("pass", 0)
    return run


def shown(hub):
    (urn,) = hub.assertions(ORDERS)
    return [event["result"]["type"] for event in hub.events(urn)]


def test_a_channel_without_its_secret_holds_up_only_itself(report, hub, monkeypatch):
    write_settings(**PLACE, alerts=[{"type": "webhook", "url": "${HOOK}"}])
    report()
    assert shown(hub) == ["FAILURE", "SUCCESS"]
    with Hook() as hook:
        monkeypatch.setenv("HOOK", hook.url)
        lineferry.flush()
        assert hook.titles == ["shop.sales.orders: 1 check failed"]


def test_under_broken_settings_they_wait_in_the_spool(report, hub):
    Path("lineferry.yml").write_text("nonsense: 1")
    report()
    write_settings(**PLACE)
    assert lineferry.flush().exit_code == 0
    assert shown(hub) == ["FAILURE", "SUCCESS"]


@pytest.mark.parametrize("url", ["", "localhost:8080"])
def test_a_run_that_lacks_the_usual_server_is_delivered_later(report, hub, monkeypatch, url):
    monkeypatch.setenv("DATAHUB_GMS_URL", url)
    report()
    monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
    lineferry.flush()
    assert shown(hub) == ["FAILURE", "SUCCESS"]
    with lineferry.open_catalog() as catalog:
        assert len(catalog.status(ORDERS).checks[0].history) == 2


def test_a_home_that_never_had_a_server_sends_all_to_its_first(hub, monkeypatch):
    checks.record("postgres:shop.sales.orders", "A trial", False)
    monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
    lineferry.flush()
    assert shown(hub) == ["FAILURE"]


def test_a_password_in_a_message_reaches_neither_the_spool_nor_the_log(caplog):
    Path("lineferry.yml").write_text("nonsense: 1")
    checks.record("postgres:shop.sales.orders", "Connects", "error", message="password=s3cr3t")
    (entry,) = Path("home/spool").glob("*.jsonl")
    assert "password=***" in entry.read_text()
    assert "s3cr3t" not in caplog.text
