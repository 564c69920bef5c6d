"""Who hears of what, and when."""

import json
import subprocess
import sys

import pytest

import lineferry
from lineferry import clock
from lineferry.config.settings import load_settings
from lineferry.demo import DATA, run_demo
from lineferry.model import (
    Check,
    Dashboard,
    Job,
    Labels,
    Outcome,
    Owner,
    Retirement,
    Run,
    Statement,
    Table,
)
from lineferry.naming import urns
from lineferry.pipeline.submit import Pipeline
from lineferry.spool import open_spool
from tests.alerts.scans import HOUR, scan, scan_facts, set_alerts, webhook
from tests.support import soda
from tests.support.facts import ORDERS, check, check_urn, reads, result, table
from tests.support.recipes import ingest, submission_of, submit_facts, write_settings

LABELS = Labels(tags=("urn:li:tag:gold",), owners=(Owner("urn:li:corpuser:ana"),))
DESCRIBED = Statement("about orders", (Table(ORDERS, labels=LABELS),))
TASK = urns.job(urns.flow("airflow", "shop", "prod"), "validate")


def states(hook):
    return [[c["state"] for t in post["tables"] for c in t["checks"]] for post in hook.posts]


@pytest.mark.parametrize(
    ("outcomes", "results", "heard"),
    [
        (None, "pass pass warn", ""),
        (None, "fail fail fail pass pass fail", "fail pass fail"),
        (None, "fail skipped fail skipped pass", "fail pass"),
        (None, "fail error error", "fail error"),
        (None, "fail warn warn pass", "fail warn"),
        (None, "fail warn fail", "fail warn fail"),
        ("fail", "error fail error fail pass", "fail pass"),
        (["warn", "fail"], "warn warn fail warn pass", "warn fail warn pass"),
        ("warn", "warn fail pass", "warn pass"),
    ],
)
def test_a_channel_hears_each_change_once(hook, outcomes, results, heard):
    set_alerts(webhook(hook, outcomes=outcomes))
    for hour, outcome in enumerate(results.split()):
        scan(hour, ids=outcome)
    assert states(hook) == [[state] for state in heard.split()]


def test_a_message_has_all_that_lineage_knows(hook):
    set_alerts(webhook(hook), datahub_ui="https://hub.example.com/")
    board = Dashboard(urns.dashboard("looker", "7"), "Sales", inputs=(table("kpi"),), labels=LABELS)
    lineage = [reads("a", "daily", "orders"), reads("b", "kpi", "daily"), Statement("c", (board,))]
    failure = result("ids", Outcome.FAIL, value=12.5, message="too many")
    submit_facts([DESCRIBED, *lineage, check("ids"), failure])
    ((news,),) = (post["tables"] for post in hook.posts)
    assert (news["urn"], news["owners"]) == (ORDERS, ["ana"])
    assert news["url"].startswith("https://hub.example.com/dataset/urn%3Ali%3Adataset%3A%28")
    assert news["checks"][0]["evidence"] == "value 12.5; too many"
    at_risk = [each["name"] for each in news["tables_at_risk"]["nearest"]]
    assert at_risk == ["shop.public.daily", "shop.public.kpi"]
    assert news["dashboards_at_risk"]["nearest"] == [
        {"urn": board.urn, "name": "Sales", "owners": ["ana"]}
    ]


def test_each_scan_is_one_message_grouped_by_table(hook):
    scan(0, mended="fail")
    first = scan_facts(1, a="fail", b="error", mended="pass", fine="pass")
    submit_facts(
        [*first, *scan_facts(1, table("users"), c="fail"), *scan_facts(2, table("kpi"), d="fail")]
    )
    assert hook.titles[1:] == [
        "shop.public.orders and 1 more table: 2 checks failed, 1 could not run, 1 recovered",
        "shop.public.kpi: 1 check failed",
    ]


def test_a_dbt_build_alerts_on_the_warehouse_table_once(hook, tmp_path):
    failed = tmp_path / "run_results.json"
    failed.write_text((DATA / failed.name).read_text().replace('"pass"', '"fail"'))
    for _ in range(2):
        ingest(
            "dbt",
            manifest_path=DATA / "manifest.json",
            run_results_paths=[str(failed)],
            target_platform="athena",
        )
    (post,) = hook.posts
    assert {news["platform"] for news in post["tables"]} == {"athena"}
    assert any(news["tables_at_risk"]["count"] for news in post["tables"])


def test_a_spool_with_several_scans_gives_a_message_for_each(hook):
    failed = json.loads((DATA / "scan.json").read_text().replace('"pass"', '"fail"'))
    for pipeline in ("hourly", "daily"):
        config = {"results_path": "scan", "pipeline": pipeline, "platform": "athena"}
        source = {"source": {"type": "soda", "config": config}, "files": {"scan": failed}}
        open_spool().write([{"lineferry": source}])
    lineferry.flush()
    heard = [post["tables"][0]["checks"][0]["pipeline"] for post in hook.posts]
    assert (heard, states(hook)) == (["hourly", "daily"], [["fail"] * 3] * 2)


def test_old_history_alerts_only_on_the_present(hook):
    past = ["fail", "pass", "fail", "pass"]
    submit_facts(
        [f for n, old in enumerate(past) for f in scan_facts(n, well=old, ill=past[n - 1])]
    )
    scan(-5, well="fail", ill="pass")
    assert [c["name"] for post in hook.posts for c in post["tables"][0]["checks"]] == ["ill"]


def test_a_new_channel_hears_the_present_in_one_message(hook, other_hook):
    scan(0, a="fail", b="fail")
    scan(1, b="pass", c="error")
    set_alerts(webhook(other_hook), webhook(hook))
    lineferry.flush()
    assert other_hook.titles == ["shop.public.orders: 1 check failed, 1 could not run"]
    assert len(hook.posts) == 2


def test_a_result_that_is_corrected_is_a_change(hook):
    scan(0, ids="error")
    scan(0, ids="pass")
    assert states(hook) == [["error"], ["pass"]]


def test_a_warning_that_counts_as_a_failure_alerts(hook):
    submit_facts([check("ids"), result("ids", Outcome.WARN, warning_fails=True)])
    assert states(hook) == [["fail"]]


def test_a_deleted_check_is_no_recovery(hook):
    scan(0, ids="fail")
    submit_facts([Retirement(check_urn("ids"))])
    assert states(hook) == [["fail"]]


@pytest.mark.parametrize(
    ("route", "hears"),
    [
        ({"tables": "shop.*"}, True),
        ({"tables": ["users", "ORDERS"]}, True),
        ({"tables": "postgres:public.ord*"}, True),
        ({"tables": ORDERS}, True),
        ({"tables": ["mysql:*", "ders"]}, False),
        ({"tags": "gold", "owners": "urn:li:corpuser:ana"}, True),
        ({"tags": "gold", "owners": "bo"}, False),
        ({"tags": "silver"}, False),
    ],
)
def test_routes(hook, route, hears):
    set_alerts(webhook(hook, **route))
    submit_facts([DESCRIBED, *scan_facts(0, ids="fail")])
    assert len(hook.posts) == hears


def test_readers_whom_two_routes_match_hear_once(hook):
    set_alerts(webhook(hook, tags="gold"), webhook(hook, tables="shop.*"))
    submit_facts(
        [DESCRIBED, *scan_facts(0, ids="fail"), *scan_facts(0, table("users"), names="fail")]
    )
    assert states(hook) == [["fail", "fail"]]


def test_whoever_heard_the_failure_hears_the_recovery(hook):
    scan(0, ids="fail")
    set_alerts(webhook(hook, tables="users"))
    scan(1, ids="pass")
    assert states(hook) == [["fail"], ["pass"]]


def test_silence_is_found_by_flush_and_only_for_those_who_ask(hook, other_hook, days_later):
    set_alerts(webhook(hook, outcomes=["fail", "silent"]), webhook(other_hook))
    start = clock.now() - 3 * HOUR
    submit_facts([fact for hour in range(4) for fact in scan_facts(hour, start=start, ids="pass")])
    lineferry.flush()
    days_later(1)
    scan(0, other="pass")
    assert hook.posts == []
    lineferry.flush()
    scan(1, other="pass")
    lineferry.flush()
    assert hook.titles == ["shop.public.orders: 1 check went silent"]
    assert hook.posts[0]["tables"][0]["checks"][0]["evidence"] == "no result for 24 h"
    submit_facts(scan_facts(0, start=clock.now(), ids="pass"))
    assert (states(hook), other_hook.posts) == ([["silent"], ["pass"]], [])


def in_task(name, at):
    urn = check_urn(name)
    definition = Check(urn, ORDERS, "airflow", "Python", name, pipeline="shop.validate")
    return [Statement(urn, (definition,)), result(name, Outcome.FAIL, at=at)]


def task_run(started, ended=None):
    job = Job(TASK, urns.job_parts(TASK)[0], "validate", labels=LABELS)
    return [Statement(TASK, (job,)), Run(urns.run("r"), TASK, "r", started, ended)]


def test_the_results_of_a_task_wait_for_its_end_and_go_to_its_owner(hook):
    set_alerts(webhook(hook, owners="ana"))
    now = clock.now()
    submit_facts(task_run(now) + in_task("a", now + 1))
    submit_facts(in_task("b", now + 2))
    assert hook.posts == []
    submit_facts(task_run(now, now + 3))
    assert hook.titles == ["shop.public.orders: 2 checks failed"]


def test_a_task_that_never_ends_holds_its_alert_only_so_long(hook, days_later):
    submit_facts(task_run(clock.now()) + in_task("a", clock.now() + 1))
    days_later(1)
    lineferry.flush()
    assert states(hook) == [["fail"]]


def test_a_dry_run_and_the_demo_send_nothing(hook):
    with Pipeline.open(None, load_settings(), None, dry_run=True) as pipeline:
        pipeline.deliver(pipeline.submit(submission_of(scan_facts(0, ids="fail"))))
    assert any(each.results["fail"] for each in run_demo(None, None).summaries.values())
    lineferry.flush()
    assert hook.posts == []


@pytest.mark.slow
def test_without_alerts_none_of_their_code_is_imported():
    write_settings(env="DEV")
    script = (
        "import sys, lineferry, lineferry.checks;"
        "lineferry.checks.record('s3://lake/a', 'a', False); lineferry.flush();"
        "print([name for name in sys.modules if name.startswith('lineferry.alerts')])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.parametrize(
    ("then", "heard"),
    [
        ([soda.check("row_count > 0")], "recovered"),
        ([soda.check("max(a) > 0", None)], "could not run"),
    ],
)
def test_the_end_of_a_scans_own_error_is_a_recovery_unless_it_goes_on(hook, then, heard):
    broken = soda.write_scan(0, soda.check("row_count > 0"), errors=["Invalid check"])
    soda.read_scans(None, broken)
    soda.read_scans(None, soda.write_scan(60, *then))
    lineferry.flush()
    assert [title.partition(" check ")[2] for title in hook.titles] == ["could not run", heard]
