"""A mute stops alerts, and nothing else."""

import json
from datetime import timedelta

import pytest

import lineferry
from tests.alerts.scans import query, scan, scan_facts, set_alerts, webhook
from tests.support.events import checked, ingest_events, mysql, task_event
from tests.support.facts import ORDERS, check_urn, reads, table
from tests.support.recipes import gate, status, submit_facts


def mute(name, **options):
    return lineferry.mute(name, duration=timedelta(days=2), reason="known", **options)


def told(hook):
    return [title.rpartition(".")[2] for title in hook.titles]


def test_a_mute_leaves_health_the_gate_datahub_and_the_log_true(hook, hub, cli):
    log = {"type": "sql", "url": "sqlite:///log.db"}
    set_alerts(webhook(hook), log, incidents=True, datahub={"server": hub.url})
    scan(0, hub, ids="pass")
    reason = "reload from postgres://me:hunter2@db"
    assert "table shop.public.orders, until" in (
        cli("mute", "orders", "--for", "2d", "--reason", reason).stdout
    )
    scan(1, hub, ids="fail")
    assert hook.posts == []
    assert (status("orders").health, gate("orders").passed) == ("fail", False)
    assert (hub.health(ORDERS), len(hub.incidents(ORDERS))) == ("FAIL", 1)
    assert query("log.db", "SELECT outcome FROM lineferry_failures") == [("fail",)]
    assert "UTC: reload from postgres://me:***@db" in cli("status").stdout
    (shown,) = json.loads(cli("status", "orders", "--json").stdout)["mutes"]
    assert shown["until"] - shown["at"] == 2 * 86_400_000


def test_what_still_fails_is_told_once_when_the_mute_ends(hook, days_later):
    scan(0, old="fail", mended="fail", new="pass", brief="pass")
    mute("orders")
    scan(1, old="fail", mended="pass", new="fail", brief="fail")
    scan(2, brief="pass")
    lineferry.flush()
    assert len(hook.posts) == 1
    days_later(3)
    assert status("orders").mutes == ()
    for _ in range(2):
        lineferry.flush()
    assert told(hook)[1:] == ["orders: 1 check failed, 1 still failing, 1 recovered"]


def test_unmute_tells_at_once_and_may_be_repeated(hook, cli):
    scan(0, ids="fail", rows="pass")
    muted = cli("mute", "orders", "--check", "ids", "--for", "1h", "--reason", "x", "--json")
    assert json.loads(muted.stdout)["urn"] == check_urn("ids")
    scan(1, ids="error", rows="fail")
    assert [[e["name"] for e in p["tables"][0]["checks"]] for p in hook.posts] == [
        ["ids"],
        ["rows"],
    ]
    assert "alerts muted for the check ids until" in cli("status", "orders").stdout
    unmuted = json.loads(cli("unmute", "orders", "--json").stdout)
    assert (len(unmuted["ended"]), unmuted["alerts"][0]["sent"]) == (1, 1)
    assert told(hook)[2:] == ["orders: 1 check could not run"]
    again = cli("unmute", "orders")
    assert (again.exit_code, "has no mute" in again.stdout, len(hook.posts)) == (0, True, 3)


@pytest.mark.parametrize("name", ["etl.load", "etl", "out"])
def test_a_task_is_muted_with_its_checks(hook, name):
    def run(day, ending, success):
        out = checked(mysql("out"), {"assertion": "rows", "success": success})
        ingest_events([task_event(ending, 100 * day, outputs=[out], dag_run=f"day-{day}")])

    run(1, "COMPLETE", success=True)
    mute(name)
    run(2, "FAIL", success=False)
    assert (hook.posts, len(status("out").mutes)) == ([], 1)
    lineferry.unmute(name)
    assert told(hook) == ["out: 1 check failed, 1 task failed"]


def test_a_muted_cause_hides_no_other_table(hook):
    set_alerts({"type": "slack", "webhook_url": hook.url})
    submit_facts([reads("edge", "revenue", "orders")])
    mute("orders")
    scan(0, ids="fail")
    submit_facts(scan_facts(1, table("revenue"), total="fail"))
    assert told(hook) == ["revenue: 1 check failed"]
    assert "Likely cause: shop.public.orders" in str(hook.posts[0])


def test_a_longer_mute_outlasts_a_shorter_one(hook, days_later):
    scan(0, ids="fail")
    mute("ids")
    lineferry.mute("orders", duration=timedelta(days=5), reason="known")
    for days, messages in [(3, 1), (6, 2)]:
        days_later(days)
        lineferry.flush()
        assert len(hook.posts) == messages


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["orders", "--for", "2h"], "--reason"),
        (["orders", "--reason", "x"], "--for"),
        (["orders", "--for", "0h", "--reason", "x"], "must last"),
        (["orders", "--for", "999999w", "--reason", "x"], "ten years"),
        (["orders", "--for", "2h", "--reason", " "], "needs a reason"),
        (["ordrs", "--for", "2h", "--reason", "x"], "Similar names"),
        (["orders", "--check", "id", "--for", "2h", "--reason", "x"], "no check called"),
    ],
)
def test_a_bad_mute_is_refused(cli, arguments, problem):
    scan(0, ids="fail")
    ended = cli("mute", *arguments)
    assert (ended.exit_code, problem in ended.output, status("orders").mutes) == (2, True, ())
