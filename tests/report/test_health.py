"""What the page says of health, in Chromium, as a file and live."""

import re

import pytest
from playwright.sync_api import expect

import lineferry
from lineferry import clock
from lineferry.model import Check, Inventory, Outcome, Result, Statement
from lineferry.naming import urns
from tests.queries import shop
from tests.report import morning
from tests.report.looking import card, go, open_tab
from tests.support.dbt import DbtProject, warehouse
from tests.support.recipes import dataset, submit_facts

pytestmark = pytest.mark.tools


def shown_time(at):
    moment = clock.to_datetime(at)
    return re.compile(rf"since {moment.day} \w+ {moment:%Y, %H:%M}")


def test_the_front_view_groups_what_is_wrong_by_cause_with_owners(site):
    page = site.morning()
    expect(page.locator("h1")).to_have_text("5 tables and 2 tasks are failing, from 5 causes")
    causes = page.locator(".cause")
    expect(causes.locator("h3")).to_have_text(
        ["stg_orders", "load", "stg_payments", "notify", "ledger"]
    )
    owners = ["Owner mina", "Owner treasury", "Owner joon", "Owner platform", "No owner"]
    expect(causes.locator(".owners")).to_have_text(owners)
    for words in ("32 failing rows", "SQL changed", "-where is_latest", "Failing too: paid_orders"):
        expect(causes.first).to_contain_text(words)
    expect(page.locator("#mutes")).to_contain_text("moving to the new ERP")
    expect(page.locator("#doubts")).to_contain_text("has not ended 1 tasknightly.export")

    page.get_by_label("Owner").select_option("finance")
    expect(causes.locator("h3")).to_have_text(["stg_orders"])


def test_failed_tasks_are_counted_and_listed_among_the_worst(site):
    page = site.morning()
    chips = ["2 failing", "2 failed tasks", "3 errored", "1 silent", "2 warning", "4 at risk"]
    expect(page.locator(".chip")).to_have_text([*chips, "2 passing", "4 unchecked"])
    names = page.locator("#results b")
    assert names.all_text_contents()[:4] == ["stg_orders", "paid_orders", "load", "notify"]
    page.get_by_role("button", name="2 failed tasks").click()
    expect(names).to_have_text(["load", "notify"])


def test_a_run_that_did_not_succeed_never_reads_as_one_that_did(site):
    page = site.morning(urn=morning.STG_PAYMENTS)
    heading = page.locator("#heading")
    expect(heading.locator(".pill")).to_have_text("build failed")
    assert page.locator("#why .message").text_content() == morning.LONG_MESSAGE
    assert "is no number\nLINE 4" in page.locator("#why .message").inner_text()
    for urn, words in {
        morning.CASH: "Last build was skipped",
        morning.LOAD_RATES: "Last run failed",
        morning.EXPORT: "Last run has not ended",
        morning.LOAD: "Last run succeeded",
    }.items():
        go(page, urn=urn)
        expect(heading).to_contain_text(words)


def test_a_task_shows_its_runs_and_its_outputs_carry_its_failure(site):
    page = site.morning(urn=morning.RATES)
    expect(page.locator("#heading .pill")).to_have_text("task failed")
    expect(page.locator("#warning")).to_contain_text("The task that writes it failed: hourly.load")
    page.locator("#warning a").click()
    runs = page.locator("#runs .event")
    expect(page.locator("h1")).to_have_text("hourly.load")
    expect(runs).to_contain_text(["Run succeeded instance 0", "failed instance 1", "succeeded"])
    expect(runs.nth(1)).to_contain_text(re.compile(r"took 2 min 34 s.*HTTP 503.*\d\d:\d\d$"))
    expect(runs.nth(1).get_by_role("link")).to_have_attribute(
        "href", "https://airflow.example/runs/2"
    )


def test_why_is_that_of_the_command_line(site):
    page = site.morning(urn=morning.REVENUE)
    with lineferry.open_catalog() as catalog:
        (cause,) = catalog.why(morning.REVENUE).causes
    why = page.locator("#why")
    expect(why.locator("h3")).to_have_text("It begins at stg_orders")
    expect(why).to_contain_text(shown_time(cause.since))
    expect(why.locator(".diff .removed")).to_have_text("-where is_latest")
    expect(page.locator("#checks .message")).to_have_text("value 0.9999996")
    go(page, urn=morning.BOARD)
    expect(page.locator("#warning a")).to_have_text(["hourly.load", "stg_orders", "stg_payments"])


def test_each_state_has_its_own_words_shape_and_colour(site):
    page = site.morning()
    looks = []
    for urn, words in {
        morning.STG_ORDERS: "failing",
        morning.LEDGER: "errored",
        morning.CUSTOMERS: "warning",
        morning.EVENTS: "check silent",
    }.items():
        go(page, urn=urn)
        pill = page.locator("#heading .pill").first
        expect(pill).to_have_text(words)
        expect(page.locator(".node[aria-current=true]")).to_contain_text(words)
        colour = pill.evaluate("pill => getComputedStyle(pill).color")
        looks.append((colour, pill.locator(".shape").get_attribute("d")))
    assert len({colour for colour, _ in looks}) == 4
    assert len({shape for _, shape in looks[:3]}) == 3

    expect(page.locator(".check")).to_contain_text("used to report every 1 d")
    expect(page.locator(".bars")).to_contain_text("silent")
    assert (page.locator(".bars rect").count(), page.locator(".bars .tone-green").count()) == (8, 0)
    go(page, urn=morning.LEDGER)
    *passes, error = (float(e.get_attribute("height")) for e in page.locator(".bars rect").all())
    assert error < min(passes)
    expect(page.locator("#heading .mute")).to_contain_text("moving to the new ERP")


def test_a_check_has_its_whole_history_and_says_since_when_it_fails(site):
    page = site.morning(urn=morning.STG_ORDERS)
    with lineferry.open_catalog() as catalog:
        since = catalog.status(morning.STG_ORDERS).failing_since
    check = page.locator(".check").first
    expect(check).to_contain_text(shown_time(since))
    check.locator("summary").click()
    check.get_by_role("button", name="Show more").click()
    expect(check.locator(".event")).to_have_count(morning.DAYS)


def test_a_file_with_too_many_results_says_what_it_leaves_out(offline, monkeypatch):
    monkeypatch.setattr("lineferry.report.content._RESULTS_IN_A_FILE", 1)
    page = offline.morning(urn=morning.STG_ORDERS)
    for check in page.locator(".check summary").all():
        check.click()
    expect(page.locator(".check h4")).to_have_text(
        ["45 results", re.compile("^The last 10 results")]
    )


def test_the_timeline_has_results_runs_and_changes_and_those_of_a_removed_check(site):
    gone = shop.checked(morning.STG_ORDERS, "old rule", "warn", "pass", age=3 * clock.DAY, value=7)
    morning.record()
    submit_facts(gone, origin="soda")
    submit_facts([Inventory(clock.now() + 1, [])], origin="soda")
    page = site.open(urn=morning.STG_ORDERS, tab="timeline")
    events = page.locator("#timeline .event")
    expect(page.locator("#timeline")).to_contain_text("2 checks passed")
    page.get_by_label("Show", exact=True).select_option("trouble")
    expect(events).to_contain_text(["32 failing", "23 failing", "old rule warned since removed"])
    page.get_by_label("Show", exact=True).select_option("changes")
    expect(events).to_contain_text(["Check old rule removed", "SQL changed"])
    go(page, urn=morning.STG_PAYMENTS)
    open_tab(page, "timeline")
    expect(events).to_contain_text(["dbt build failed", "dbt build succeeded"])


def test_a_monitor_is_drawn_with_its_usual_range(site):
    page = site.morning(urn=morning.RAW_ORDERS)
    with lineferry.open_catalog() as catalog:
        entries = catalog.history(morning.RAW_ORDERS)
    low, high = [each for each in entries if each.kind == "measurement"][-1].expected
    monitor = page.locator(".monitor", has_text="Row count")
    expect(monitor.locator("figcaption p")).to_have_text(f"4,120, usually {low:,} to {high:,}")
    expect(monitor.locator(".dot")).to_have_count(45)
    band, unusual = (
        monitor.locator(e).evaluate("e => e.getBBox().y + e.getBBox().height")
        for e in (".band", ".unusual")
    )
    assert unusual > band


def test_the_reason_and_the_description_of_a_check_are_shown(site):
    urn = urns.assertion({"name": "fresh"})
    about = {"description": "Orders come hourly."}
    check = Check(urn, shop.RAW, "soda", "Freshness", "fresh", properties=about)
    late = Result(urn, shop.RAW, clock.now(), "r", Outcome.FAIL, 11_520_000, unit="milliseconds")
    page = site.open([Statement(urn, (check,)), late], urn=shop.RAW)
    said = ["Orders come hourly.", "the newest row is 3 h 12 min old"]
    expect(page.locator("#checks .message")).to_have_text(said)


def test_a_failure_in_one_env_puts_nothing_at_risk_in_another(site):
    raw, clean = ([dataset("mysql", n, env) for env in ("PROD", "DEV")] for n in ("raw", "clean"))
    facts = [shop.job("load", raw, clean, in_several_envs=True), *shop.checked(raw[1], "a", "fail")]
    page = site.open([*facts, *shop.checked(clean[0], "b", "fail")], urn=clean[0])
    expect(page.locator("#why h3")).to_have_text("It begins here")
    expect(card(page, "raw")).to_contain_text("PROD")
    go(page, urn=clean[1])
    expect(page.locator("#why h3")).to_have_text("It begins at raw (DEV)")


def test_with_nothing_wrong_the_front_view_says_how_much_is_checked(site):
    page = site.open([*shop.shop(), *shop.checked(shop.RAW, "rows", "pass")])
    expect(page.locator("h1")).to_have_text("Nothing is failing")
    expect(page.locator("#heading")).to_contain_text("1 of 5 tables all pass, and no tool checks 4")


def test_a_freshness_check_that_could_not_run_reads_errored(offline):
    project = DbtProject()
    limits = {"error_after": {"count": 1, "period": "day"}}
    source = project.source("orders", freshness=limits, loaded_at_field="at")
    project.ingest(sources_path=project.freshness({source: "runtime error"}))
    page = offline.open(urn=warehouse("orders"))
    expect(page.locator("#heading .pill")).to_have_text("errored")
