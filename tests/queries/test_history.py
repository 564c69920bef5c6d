"""`history`, `why` and "failing since", on a shop whose orders model was edited last night."""

import json
from types import SimpleNamespace

import pytest

import lineferry
from lineferry.model import Outcome, Profile
from tests.alerts.scans import HOUR, scan_facts
from tests.support.dbt import DbtProject, millis, warehouse
from tests.support.events import ingest_events, listener_event, mysql, task_event
from tests.support.facts import NOON, ORDERS, check, reads, result, table
from tests.support.recipes import status, submit_facts, write_settings

DAY = 24 * 60
SQL = "select id, amount\nfrom shop.public.raw_orders\nwhere amount > 0"


def build(day, sql, ending, **more):
    project = DbtProject()
    project.minute = day * DAY
    raw = project.source("raw_orders")
    orders = project.model("orders", sql, raw, meta={"owner": "ana"})
    reading = "select id from shop.public.orders"
    revenue = project.model("revenue", reading, orders, meta={"owner": "bo"})
    endings = {orders: ending, revenue: "success" if ending == "success" else "skipped"}
    project.ingest(run_results_paths=[project.results(endings, minute=day * DAY + 1, **more)])


@pytest.fixture
def shop(monkeypatch):
    now = SimpleNamespace(time_ns=lambda: millis(8 * DAY + 180) * 10**6)
    monkeypatch.setattr("lineferry.clock.time", now)
    for day in (6, 7):
        build(day, SQL, "success")
    counts = enumerate([980, 1010, 640, 610, 1030, 1060, 1100, 1085])
    submit_facts(
        [Profile(warehouse("orders"), millis(day * DAY + 2), rows) for day, rows in counts]
    )
    submit_facts(
        [check("Has ids"), result("Has ids", at=millis(7 * DAY + 5), value=0)], origin="soda"
    )
    build(8, SQL.replace("amount >", "amout >"), "error", message='column "amout" does not exist')


def why(name):
    with lineferry.open_catalog() as catalog:
        return catalog.why(name)


def test_the_guide_does_what_it_shows(shop, manual):
    manual("docs/guides/why.md").follow()


def test_history_as_json_is_a_list_by_time(shop, cli):
    entries = json.loads(cli("history", "orders", "--json").stdout)
    assert [each["at"] for each in entries] == sorted(each["at"] for each in entries)
    assert {each["kind"] for each in entries} == {"result", "run", "change", "measurement"}
    first = {
        "metric": "row_count",
        "value": 980,
        "expected": None,
        "unusual": False,
        "learning": False,
    }
    assert entries[0] == {"kind": "measurement", "at": millis(2), **first}
    recent = json.loads(cli("history", "orders", "--since", "4h", "--json").stdout)
    assert [each["kind"] for each in recent if each["kind"] != "measurement"] == ["change", "run"]
    assert "Nothing in the last 5 min" in cli("history", "orders", "--since", "5m").stdout
    assert cli("history", "orders", "--since", "soon").exit_code == 2
    assert cli("history", "ordrs").exit_code == cli("why", "ordrs").exit_code == 2


def test_history_looks_back_thirty_days(shop, cli, monkeypatch):
    monkeypatch.setattr("lineferry.clock.now", lambda: millis(38 * DAY))
    assert json.loads(cli("history", "orders", "--json").stdout)[0]["at"] == millis(8 * DAY)


def test_a_sparkline_of_many_values_keeps_the_odd_one(shop, cli):
    rows = [5 if n == 301 else 1000 for n in range(600)]
    submit_facts([Profile(warehouse("revenue"), millis(n), each) for n, each in enumerate(rows)])
    assert f"row_count   {'█' * 30}▁{'█' * 29}  1,000" in cli("history", "revenue").stdout


def test_an_unusual_value_shows_in_history_and_why(shop, cli):
    write_settings(monitors=True)
    for days in (range(-30, 7), [7]):
        rows = {day: 4000 if day == 7 else 10_000 + day % 3 for day in days}
        submit_facts([Profile(warehouse("revenue"), millis(d * DAY), n) for d, n in rows.items()])
    entries = json.loads(cli("history", "revenue", "--json").stdout)
    (odd,) = (each for each in entries if each.get("unusual"))
    assert odd["value"] < odd["expected"][0] < 10_000 < odd["expected"][1]
    assert "change" not in {each["kind"] for each in entries}
    submit_facts([Profile(warehouse("raw_orders"), millis(7 * DAY), 50)])
    assert "50, still learning" in cli("history", "raw_orders").stdout
    assert "▁  4,000, usually " in cli("history", "revenue").stdout
    for command in ("history", "why"):
        assert cli(command, "revenue").stdout.count(": 4,000 rows; ") == 1


def test_why_names_the_failed_build_and_the_edit_before_it(shop, cli):
    (cause,) = json.loads(cli("why", "revenue", "--json").stdout)["causes"]
    assert (cause["urn"], cause["owners"]) == (warehouse("orders"), ["ana"])
    assert (cause["since"], cause["last_good"]) == (millis(8 * DAY + 1), millis(7 * DAY + 1))
    assert cause["failed_runs"][0]["error"] == 'column "amout" does not exist'
    assert "+where amout > 0" in cause["changes"][0]["diff"]
    assert [each["urn"] for each in cause["at_risk"]] == [warehouse("revenue")]
    assert cli("why", "orders").stdout.startswith("It begins here: shop.public.orders")
    assert "No table fails here or upstream." in cli("why", "raw_orders").stdout


def test_an_old_failure_of_the_table_does_not_hide_the_edit_before_a_new_one(shop):
    submit_facts([check("Old"), result("Old", Outcome.FAIL, at=millis(0))], origin="soda")
    (cause,) = why("revenue").causes
    assert (cause.since, [each.change for each in cause.changes]) == (millis(0), ["sql_changed"])


def test_failing_since_is_the_start_of_the_unbroken_spell(cli):
    for hour, outcome in enumerate(["fail", "pass", "error", "skipped", "fail"]):
        submit_facts(scan_facts(hour, ids=outcome, rows="fail" if hour == 4 else "pass"))
    found = status("orders")
    assert found.failing_since == NOON + 2 * HOUR
    assert [each.failing_since for each in found.checks] == [NOON + 2 * HOUR, NOON + 4 * HOUR]
    assert "failing since 2026-01-15 14:00 UTC" in cli("status").stdout
    submit_facts(scan_facts(5, ids="warn", rows="pass"))
    assert status("orders").failing_since is None


def test_a_build_fails_since_the_first_failure_after_its_last_success():
    for day, ending in enumerate(["error", "success", "error", "skipped", "error"]):
        build(day, SQL, ending)
    assert status("orders").failing_since == millis(2 * DAY + 1)


@pytest.mark.parametrize(
    ("edges", "failing", "first"),
    [
        ("ab bc dc", "abcd", "ad"),
        ("ab bc", "ac", "a"),
        ("ab bc", "c", "c"),
        ("ab ba bc", "abc", "ab"),
        ("da ab ba bc", "abcd", "d"),
        ("ab bc cd", "d", ""),
    ],
)
def test_why_names_each_first_failure(edges, failing, first):
    facts = [reads(edge, edge[1], edge[0]) for edge in edges.split()]
    for name in failing:
        facts += [check(name, table(name)), result(name, Outcome.FAIL, on=table(name))]
    submit_facts(facts)
    assert [each.urn for each in why("public.c").causes] == list(map(table, first))


def test_why_shows_values_and_the_try_that_failed_just_before(cli):
    out = mysql("out")
    retried = {"outputs": [out], "ours": {"state": "up_for_retry"}}
    ingest_events(
        [listener_event("FAIL", 10, **retried), task_event(at=20, outputs=[out], attempt=2)]
    )
    urn = status("out").urn
    for hour, (outcome, value) in enumerate([(Outcome.PASS, 900), (Outcome.FAIL, 360)]):
        at = NOON + (hour - 12) * HOUR
        submit_facts([check("rows", urn), result("rows", outcome, on=urn, at=at, value=value)])
    shown = cli("why", "out").stdout
    for part in ("rows: value 360", "values before: 900", "etl.load failed, to be retried"):
        assert part in shown
    assert len(why("etl.load").causes) == 0


def test_users_text_cannot_steer_the_terminal(cli):
    submit_facts([check("a\x1b[2J"), result("a\x1b[2J", Outcome.FAIL, message="b\x1b[2J")])
    for arguments in (["why"], ["history", "--since", "5000w"]):
        shown = cli(*arguments, ORDERS).stdout
        assert "a [2J: b [2J" in shown
