"""A channel in trouble costs nothing but its own delay."""

import json
import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import lineferry
from tests.alerts.receivers import PASSWORD, TOKEN
from tests.alerts.scans import query, scan, set_alerts, webhook
from tests.support.facts import ORDERS
from tests.support.recipes import notices
from tests.support.stores import in_the_store
from tests.support.tools import wait_until

FAILED, RECOVERED = (f"shop.public.orders: 1 check {verb}" for verb in ("failed", "recovered"))


def test_a_channel_that_is_down_is_served_later_and_in_order(hook, other_hook, hub, cli):
    set_alerts(webhook(hook), webhook(other_hook), datahub={"server": hub.url})
    hook.stop()
    summary = scan(0, hub, ids="fail")
    assert (summary.exit_code, summary.alerts_waiting) == (0, 1)
    assert (hub.health(ORDERS), other_hook.titles) == ("FAIL", [FAILED])
    scan(1, hub, ids="pass")
    shown = cli("outbox").output
    assert "webhook (channel 1)\nWaiting  2," in shown
    assert "Because  no connection" in shown
    flushed = cli("flush")
    assert flushed.exit_code == 75
    assert "webhook: 2 alerts kept for `lineferry flush`: no connection" in flushed.output
    hook.start()
    flushed = cli("flush")
    assert (flushed.exit_code, hook.titles) == (0, [FAILED, RECOVERED])
    assert "Alerts   webhook: sent 2 alerts" in flushed.output
    assert cli("outbox").output == "The outbox is empty.\n"


def test_a_channel_that_hangs_holds_up_neither_datahub_nor_another(hook, other_hook, hub):
    set_alerts(webhook(hook, timeout_sec=120), webhook(other_hook))
    hook.before_reply = lambda: wait_until(lambda: other_hook.posts and hub.health(ORDERS))
    scan(0, hub, ids="fail")
    assert hook.titles == [FAILED]


def test_a_datahub_that_hangs_holds_up_no_channel(hook, hub):
    hub.fail("hang", seconds=120)
    with ThreadPoolExecutor(1) as pool:
        scanning = pool.submit(scan, 0, hub, ids="fail")
        wait_until(lambda: hook.posts and hub.requests)
        assert not scanning.done()
        hub.stop()


def test_a_driver_without_a_timeout_is_left_behind(hook, monkeypatch):
    released = threading.Event()
    monkeypatch.setattr("lineferry.alerts.sending._GRACE_SECONDS", 0)
    monkeypatch.setattr(
        "lineferry.alerts.channels.webhook.WebhookClient.send", lambda *_: released.wait()
    )
    set_alerts(webhook(hook, timeout_sec=0.01))
    (report,) = scan(0, ids="fail").alerts
    released.set()
    assert (report.waiting, report.problem) == (1, "no answer within 0.02 s")


def test_senders_at_the_same_time_send_each_message_once(hook):
    set_alerts(webhook(hook, timeout_sec=120))
    hook.stop()
    for hour in range(6):
        scan(hour, ids=("fail", "pass")[hour % 2])
    hook.start()
    with ThreadPoolExecutor(4) as pool:
        summaries = list(pool.map(lambda _: lineferry.flush(), range(4)))
    assert hook.titles == [FAILED, RECOVERED] * 3
    assert not any(summary.alerts_waiting for summary in summaries)


def test_a_retry_keeps_its_id_and_honours_a_rest(hook, pauses):
    set_alerts(webhook(hook), retry_seconds=2)
    hook.replies += [(503, "", {}), (429, "", {"Retry-After": 3})]
    scan(0, ids="fail")
    assert pauses[-1] == 3
    assert [each["Idempotency-Key"] for each in hook.headers] == [hook.posts[0]["id"]] * 3


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        ((404, "no_service", {}), "HTTP 404: no_service; check that its URL"),
        ((302, "", {"Location": "/login"}), "HTTP 302; check that its URL"),
        ((500, f"Cannot POST /services/{TOKEN}", {}), "HTTP 500"),
    ],
)
def test_what_a_channel_did_not_take_waits(hook, reply, problem):
    hook.replies.append(reply)
    (report,) = scan(0, ids="fail").alerts
    assert (report.waiting, report.problem[: len(problem)]) == (1, problem)
    assert TOKEN not in report.problem


def test_a_rejected_message_blocks_no_other_and_can_be_mended(hook, cli):
    hook.replies += [(400, "invalid_payload", {})]
    assert scan(0, ids="fail").alerts[0].rejected == ["HTTP 400: invalid_payload"]
    scan(1, rows="error")
    assert "HTTP 400: invalid_payload" in cli("outbox").output
    assert "alerts for webhook are undelivered" in cli("doctor").output
    assert "webhook: sent 1 alert" in cli("outbox", "retry").output
    assert hook.titles == ["shop.public.orders: 1 check could not run", FAILED]
    hook.replies += [(400, "", {})]
    scan(2, ids="pass")
    assert cli("outbox", "drop").output == "Dropped  0 proposals and 1 alert\n"
    assert json.loads(cli("outbox", "--json").output)["channels"] == []


def test_a_retried_failure_never_follows_its_recovery(hook, cli):
    hook.replies += [(400, "", {})]
    scan(0, ids="fail", rows="fail")
    assert "replaces 1 change" in scan(1, ids="pass").alerts[0].remark
    cli("outbox", "retry")
    assert hook.titles == [RECOVERED, FAILED]
    assert [each["name"] for each in hook.posts[-1]["tables"][0]["checks"]] == ["rows"]


@pytest.mark.parametrize(
    ("outcomes", "heard"),
    [(["warn"], [FAILED, RECOVERED]), (["pass", "fail", "pass"], [FAILED, FAILED, RECOVERED])],
)
def test_a_rejected_recovery_is_retried_unless_it_was_overtaken(hook, cli, outcomes, heard):
    scan(0, ids="fail")
    hook.replies += [(400, "", {})]
    for hour, outcome in enumerate(outcomes, 1):
        scan(hour, ids=outcome)
    lineferry.flush()
    cli("outbox", "retry")
    assert hook.titles == heard


def test_a_message_never_goes_to_the_channel_that_took_its_place(hook, other_hook, cli):
    hook.stop()
    scan(0, ids="fail")
    set_alerts(webhook(other_hook, tables="users"))
    assert "webhook (channel 1): alerts wait for this channel" in notices(lineferry.flush())
    assert other_hook.posts == []
    assert cli("outbox", "drop", "--channel", 2).exit_code == 2
    assert "1 alert" in cli("outbox", "drop", "--channel", 1).output
    assert lineferry.flush().notices == []


def test_a_named_channel_keeps_its_messages_when_its_url_is_mended(hook, other_hook):
    set_alerts(webhook(hook, name="team"))
    hook.stop()
    scan(0, ids="fail")
    scan(1, ids="pass")
    set_alerts(webhook(other_hook, name="team"))
    lineferry.flush()
    assert other_hook.titles == [FAILED, RECOVERED]


def test_retention_empties_the_tables_and_says_so(hook, other_hook, days_later):
    hook.stop()
    scan(0, ids="fail")
    set_alerts(webhook(other_hook, tables="users"))
    days_later(92)
    assert "webhook: alerts deleted after waiting 90 days: 1" in notices(lineferry.flush())
    tables = ("messages", "alerted", "channels")
    counts = ", ".join(f"(SELECT count(*) FROM {each})" for each in tables)
    assert in_the_store(f"SELECT {counts}") == [(0, 0, 1)]


def test_no_secret_reaches_the_store_a_log_or_the_screen(hook, mail, cli, caplog, tmp_path):
    caplog.set_level(logging.DEBUG)
    login = f"pipeline:{PASSWORD}@127.0.0.1"
    set_alerts(
        {"type": "slack", "webhook_url": hook.url},
        {"type": "webhook", "url": hook.url.replace("127.0.0.1", login), "headers": {"Key": TOKEN}},
        mail.settings(password=f"{PASSWORD}-old"),
        {"type": "sql", "url": f"nosuch://{login}/logs"},
    )
    hook.before_reply = lambda: hook.replies.append((500, f"Cannot POST {hook.url}", {}))
    assert scan(0, ids="fail").alerts_waiting == 4
    shown = [cli(*words.split()).output for words in ("flush --json", "outbox", "alerts test")]
    stored = [file.read_bytes().decode("latin-1") for file in (tmp_path / "home").glob("*.*")]
    logged = [each.getMessage() for each in caplog.records if each.name != "mail.log"]
    assert not [text for text in shown + stored + logged if TOKEN in text or PASSWORD in text]


def test_alerts_test_tries_each_channel_and_leaves_no_trace(hook, other_hook, mail, cli, tmp_path):
    log = {"type": "sql", "url": "sqlite:///log.db"}
    set_alerts(
        {"type": "slack", "webhook_url": hook.url}, mail.settings(), log, webhook(other_hook)
    )
    other_hook.stop()
    tried = cli("alerts", "test")
    assert tried.exit_code == 1
    assert tried.output.startswith(
        "Works    slack\nWorks    email\nWorks    sql\nFailed   webhook:"
    )
    assert hook.titles == mail.titles == ["Test: this channel works"]
    assert query("log.db", "SELECT * FROM lineferry_failures") == []
    assert not (tmp_path / "home").exists()
    assert cli("alerts", "test", "sql").exit_code == 0
    assert "Did you mean `slack`?" in cli("alerts", "test", "slak").output
