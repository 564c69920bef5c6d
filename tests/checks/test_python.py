"""Python checks outside Airflow."""

import subprocess
import sys
from decimal import Decimal

import pytest

import lineferry
from lineferry import checks
from lineferry_airflow import Dataset, Urn
from tests.support.facts import ORDERS
from tests.support.recipes import dataset, write_settings

TABLE = "postgres:shop.public.orders"


def statuses(table=ORDERS):
    with lineferry.open_catalog() as catalog:
        return catalog.status(table).checks


def latest():
    (status,) = statuses()
    result = status.history[0]
    return result.outcome.value, result.value, result.message


def test_a_result_reaches_datahub_and_makes_no_job(hub, monkeypatch):
    monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
    assert not checks.record(TABLE, "Has ids", False, value=3, column="id", pipeline="nightly")
    ((urn, info),) = hub.assertions(ORDERS).items()
    assert info["description"] == "[nightly] Has ids"
    assert info["customAssertion"]["field"].endswith(",id)")
    assert (hub.health(ORDERS), hub.events(urn)[0]["result"]["actualAggValue"]) == ("FAIL", 3)
    assert checks.record(TABLE, "Has ids", True, column="id", pipeline="nightly")
    assert (hub.health(ORDERS), len(hub.events(urn))) == ("PASS", 2)
    assert not hub.urns("dataJob") | hub.urns("dataFlow")


@pytest.mark.parametrize(
    ("table", "urn"),
    [
        ("postgres://me:pw@db:5432/shop/public/orders", ORDERS),
        (ORDERS, ORDERS),
        (Urn(ORDERS), ORDERS),
        (Dataset("postgres", "orders", connection="shop"), ORDERS),
        ("s3://lake/orders/day=2026-01-15/part-0.csv", dataset("s3", "lake/orders")),
        ("athena:Sales.Orders", dataset("athena", "sales.orders")),
    ],
)
def test_a_table_gets_the_urn_that_every_tool_gives_it(table, urn):
    write_settings(connections={"shop": {"database": "shop", "schema": "public"}})
    checks.record(table, "a", True)
    assert [each.table for each in statuses(urn)] == [urn]


@pytest.mark.parametrize(
    ("returned", "recorded"),
    [
        (True, ("pass", None, None)),
        ((False, Decimal("2.5")), ("fail", 2.5, None)),
        (("warn", 2**53 + 1, "close"), ("warn", 2**53 + 1, "close")),
        ((False, float("nan"), "bad \udc80"), ("fail", None, "bad ?")),
        ("skipped", ("skipped", None, None)),
    ],
)
def test_what_a_function_returns_is_its_result(returned, recorded):
    assert checks.check(TABLE)(lambda: returned)() is (recorded[0] in ("pass", "warn"))
    assert latest() == recorded


@pytest.mark.parametrize("returned", [None, 1, "ok", [True], (), (True, 1, "a", "b")], ids=repr)
def test_what_is_merely_truthy_or_missing_is_an_error(returned):
    assert checks.check(TABLE)(lambda: returned)() is False
    assert latest()[0] == "error"
    assert "Give a bool" in latest()[2]


def test_an_exception_is_an_error_without_its_password(caplog):
    @checks.check(TABLE)
    def has_rows(url):
        raise ConnectionError(f"no way to {url}")

    assert has_rows("postgres://me:s3cr3t@db/shop") is False
    assert statuses()[0].name == has_rows.__name__
    assert latest() == ("error", None, "ConnectionError: no way to postgres://db/shop")
    assert ("Traceback" in caplog.text, "s3cr3t" in caplog.text) == (True, False)


def test_a_decorator_without_a_table_says_so():
    with pytest.raises(TypeError, match="Name the table"):
        checks.check(latest)


def test_an_interruption_is_not_swallowed():
    with pytest.raises(SystemExit):
        checks.check(TABLE)(sys.exit)()


def test_results_of_one_millisecond_keep_their_order(monkeypatch):
    monkeypatch.setattr("lineferry.clock.now", lambda: 1_768_478_400_000)
    for outcome in (False, False, True):
        checks.record(TABLE, "a", outcome)
    assert [each.outcome.value for each in statuses()[0].history] == ["pass", "fail", "fail"]


@pytest.mark.parametrize(
    ("table", "name", "settings", "warning"),
    [
        ("orders", "a", {}, "Write it like postgres:shop.public.orders"),
        (None, "a", {}, "names no table"),
        (TABLE, " ", {}, "needs a name"),
        ("postgres:orders", "a", {}, "lacks its"),
        (TABLE, "a", {"envv": "DEV"}, "Did you mean `env`?"),
    ],
)
def test_a_mistake_is_a_warning_and_no_failure(caplog, table, name, settings, warning):
    write_settings(**settings)
    assert checks.record(table, name, True) is True
    assert warning in caplog.text


def test_with_datahub_down_the_result_waits_for_flush(hub, caplog):
    write_settings(datahub={"server": hub.url}, retry_seconds=0)
    hub.stop()
    assert checks.record(TABLE, "a", True) is True
    assert "kept for `lineferry flush`" in caplog.text
    hub.start()
    lineferry.flush()
    assert hub.health(ORDERS) == "PASS"


@pytest.mark.slow
def test_importing_it_loads_no_library():
    script = "import sys, lineferry.checks; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "lineferry.checks" in loaded
    assert not {"msgspec", "sqlite3", "yaml", "sqlglot", "datahub", "airflow"} & set(loaded)
