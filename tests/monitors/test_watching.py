"""Monitors as a user has them: from the tools' files to the status, DataHub and the alerts."""

import json
import random
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

import lineferry
from lineferry.errors import InputError
from lineferry.queries import Health
from tests.alerts.receivers import Hook
from tests.monitors.test_measurements import DAY, measured
from tests.support import events, soda
from tests.support.dbt import DbtProject, warehouse
from tests.support.manual import blocks
from tests.support.recipes import dataset, gate, recipe, status, write_settings

ORDERS = soda.table("orders")
OUT = dataset("mysql", "shop.out")
# The scans start on a Thursday.
WEEK = (10_000, 10_000, 3000, 3000, 10_000, 10_000, 10_000)
TUESDAY = 33


def usual(day):
    return WEEK[day % 7] + random.Random(day).randint(-300, 300)


def scans(days, odd=None, *more, on="orders", line="row_count > 0"):
    values = {day: (odd or {}).get(day, usual(day)) for day in days}
    return [
        soda.write_scan(day * DAY + 6 * 3600, soda.check(line, value=rows, on=on), *more)
        for day, rows in values.items()
    ]


def monitors_of(table, env=None):
    return [each for each in status(table, env).checks if each.tool == "lineferry"]


def unusual_days(table=ORDERS):
    return [(e.at - events.millis(0)) // 1000 // DAY for e in measured(table) if e.unusual]


@pytest.fixture
def today(monkeypatch):
    """Call it with the days since the first scan, to set lineferry's clock."""

    def set_clock(days):
        now = SimpleNamespace(time_ns=lambda: events.millis(days * DAY) * 10**6)
        monkeypatch.setattr("lineferry.clock.time", now)

    set_clock(TUESDAY + 0.5)
    write_settings(monitors=True)
    return set_clock


pytestmark = pytest.mark.usefixtures("today")


def test_a_half_empty_load_is_a_warning_of_its_own_in_plain_words(hub):
    soda.read_scans(hub, *scans(range(TUESDAY + 1), {TUESDAY: 4120}))
    (check,) = monitors_of("orders")
    low, high = measured(ORDERS)[-1].expected
    words = f"4,120 rows; Tuesdays usually have {low:,} to {high:,}"
    assert 6000 < low < 9700 < 10_300 < high < 16_000
    assert (check.health, check.history[0].message) == (Health.WARN, words)
    shown = hub.events(check.urn)[0]["result"]["nativeResults"]
    assert (shown["outcome"], shown["message"]) == ("warn", words)
    assert len(hub.assertions(ORDERS)) == 2
    assert gate("orders").passed
    assert not gate("orders", fail_on_warn=True).passed


def test_it_says_that_it_is_learning_and_neither_blocks_nor_vouches(hub):
    soda.read_scans(hub, *scans(range(10), {9: 1}))
    assert {(e.expected, e.unusual, e.learning) for e in measured(ORDERS)} == {(None, False, True)}
    assert (monitors_of("orders"), gate("orders").passed) == ([], True)
    titles = [each["description"] for each in hub.assertions(ORDERS).values()]
    assert "[monitor] The row count is as usual (daily): still learning" in titles
    soda.read_scans(hub, *scans(range(10, 15)))
    assert not any("learning" in each["description"] for each in hub.assertions(ORDERS).values())
    assert [each.health for each in monitors_of("orders")] == [Health.PASS]


@pytest.mark.parametrize("arrival", ["by day", "shuffled", "twice", "switched on late"])
def test_the_verdicts_are_those_of_the_whole_archive(arrival, monkeypatch):
    files = scans(range(TUESDAY), {20: 0, 26: 5000, 31: 6000})

    def verdicts():
        with lineferry.open_catalog() as catalog:
            checks = catalog.status("orders", history=100).checks
        return measured(ORDERS), [each.history for each in checks if each.tool == "lineferry"]

    soda.read_scans(None, *files)
    at_once = verdicts()
    assert unusual_days() == [20, 26, 31]
    monkeypatch.setenv("LINEFERRY_HOME", "second")
    if arrival == "shuffled":
        random.Random(1).shuffle(files)
    if arrival == "switched on late":
        write_settings()
        soda.read_scans(None, *files)
        assert unusual_days() == []
        write_settings(monitors=True)
        files = files[-1:]
    for number, file in enumerate(files):
        soda.read_scans(None, *(files[: number + 1] if arrival == "twice" else [file]))
    assert verdicts() == at_once


def test_only_the_present_alerts_and_so_does_its_end(today):
    with Hook() as hook:
        route = {"type": "webhook", "url": hook.url, "outcomes": ["fail", "warn"]}
        write_settings(monitors=True, alerts=[route])
        soda.read_scans(None, *scans(range(TUESDAY), {20: 0, 26: 5000}))
        assert hook.posts == []
        bad = scans([TUESDAY], {TUESDAY: 4120})
        soda.read_scans(None, *bad)
        soda.read_scans(None, *bad, *scans([5]))
        assert "4,120 rows; Tuesdays usually have" in json.dumps(*hook.posts)
        today(TUESDAY + 1.5)
        soda.read_scans(None, *scans([TUESDAY + 1]))
        assert hook.titles[1:] == ["shop.sales.orders: 1 check recovered"]


def test_options_choose_the_tables_the_metrics_and_failing():
    options = {"tables": "sales.*", "exclude": ["*_TMP"], "watch": "metrics", "fail": True}
    write_settings(monitors=options)
    for day in range(20):
        price = 9.5 if day == 19 else 2.5
        checks = [soda.check("avg(price) > 0", value=price, on=on) for on in ("orders", "a_tmp")]
        soda.read_scans(None, *scans([day], {19: 0}, *checks))
    (check,) = monitors_of("orders")
    assert check.history[0].message == "avg(price) is 9.500; most days have 2.450 to 2.551"
    assert (check.health, gate("orders").passed) == (Health.FAIL, False)
    assert monitors_of("a_tmp") == []


@pytest.mark.parametrize(("sensitivity", "days"), [("high", [20, 27]), ("low", [])])
def test_sensitivity(sensitivity, days):
    write_settings(monitors={"sensitivity": sensitivity})
    soda.read_scans(None, *scans(range(30), {20: 7700, 27: 6500}))
    assert unusual_days() == days


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        ({"watch": ["row_counts"]}, "Did you mean `row_count`"),
        ({"watch": []}, "`watch` is empty"),
        ({"sensitivity": "extreme"}, "Use one of: low, normal, high"),
        ({"table": "x"}, "write `tables`"),
    ],
)
def test_a_wrong_option_is_named(options, remedy):
    write_settings(monitors=options)
    with pytest.raises(InputError, match=f"lineferry.yml, monitors.*{remedy}"):
        soda.read_scans(None, *scans([0]))


def test_each_env_learns_alone():
    soda.read_scans(None, *scans(range(20)))
    soda.read_scans(None, *scans(range(20), dict.fromkeys(range(20), 50)), env="DEV")
    for env in ("PROD", "DEV"):
        assert [each.health for each in monitors_of("orders", env)] != []
        assert unusual_days(ORDERS.replace("PROD", env)) == []


@pytest.mark.parametrize("setting", [False, {"exclude": "orders"}, {"watch": "lateness"}])
def test_switching_off_retires_the_checks_and_on_brings_them_back(setting, hub):
    files = scans(range(20), {19: 0})
    write_settings(monitors={"fail": True}, datahub={"server": hub.url})
    soda.read_scans(hub, *files)
    assert hub.health(ORDERS) == "FAIL"
    write_settings(monitors=setting, datahub={"server": hub.url})
    lineferry.flush()
    assert (monitors_of("orders"), hub.health(ORDERS)) == ([], "PASS")
    assert {each.expected for each in measured(ORDERS)} == {None}
    write_settings(monitors={"fail": True})
    soda.read_scans(hub, *files)
    assert (unusual_days(), hub.health(ORDERS)) == ([19], "FAIL")


def test_a_monitor_outlives_a_changed_check_but_not_a_deleted_one(hub, today):
    today(21.5)
    soda.read_scans(hub, *scans(range(20)))
    soda.read_scans(hub, *scans([20], {20: 10}, line="row_count between 1 and 99999"))
    assert [each.health for each in monitors_of("orders")] == [Health.WARN]
    soda.read_scans(hub, *scans([21], line="missing_count(id) = 0"))
    assert (monitors_of("orders"), len(hub.assertions(ORDERS))) == ([], 1)
    soda.read_scans(hub, *scans([18]))
    assert monitors_of("orders") == []


def test_what_a_person_retires_returns_only_with_a_later_measurement():
    files = scans(range(20), {19: 0})
    soda.read_scans(None, *files)
    lineferry.retire("orders", check=monitors_of("orders")[0].urn, yes=True)
    soda.read_scans(None, *files[10:])
    assert monitors_of("orders") == []
    soda.read_scans(None, *scans([20]))
    assert len(monitors_of("orders")) == 1
    lineferry.retire("orders", yes=True)
    soda.read_scans(None, *files[5:])
    with lineferry.open_catalog() as catalog:
        assert catalog.is_empty


def test_it_learns_under_a_short_retention_and_keeps_no_more_than_it_needs(today):
    write_settings(monitors=True, retention_days=3)
    for day in range(70):
        today(day + 0.5)
        soda.read_scans(None, *scans([day], {68: 5000}))
    assert unusual_days() == [68]
    assert len(measured(ORDERS)) < 66


def test_a_file_sink_gets_every_verdict_each_time():
    config = {"results_path": list(map(str, scans(range(20)))), "platform": "postgres"}
    config |= {"pipeline": "daily", "database": "shop", "schema": "sales"}
    sink = {"sink": {"type": "file", "config": {"filename": "out.json"}}}
    for _ in range(2):
        lineferry.ingest(recipe("soda", **config) | sink)
        assert Path("out.json").read_text().count(" usually have ") == 6


def load(day, rows=1000, seconds=60):
    out = events.mysql("out") | {"outputFacets": {"outputStatistics": {"rowCount": rows}}}
    start, run = day * DAY + 7200, {"dag_run": f"day-{day}"}
    return [
        events.task_event("START", start, [], [events.mysql("out")], **run),
        events.task_event("COMPLETE", start + seconds, [], [out], **run),
    ]


def loads(days, hub=None):
    events.ingest_events([each for day in days for each in load(day)], hub)


def test_rows_written_and_durations_come_from_openlineage():
    write_settings(monitors={"watch": ["row_count", "duration"]})
    loads(range(20))
    events.ingest_events(load(20, rows=400, seconds=1200))
    assert {each.history[0].message for each in monitors_of("out")} == {
        "400 rows written; most days have 980 to 1,021",
        "took 20 min; most days take 30 s to 2 min",
    }


def test_a_table_is_late_before_its_update_comes(today, hub):
    with Hook() as hook:
        route = {"type": "webhook", "url": hook.url, "outcomes": "warn"}
        write_settings(monitors={"watch": "lateness"}, alerts=[route], datahub={"server": hub.url})
        loads([day for day in range(TUESDAY) if day % 7 not in (2, 3) and day != 26], hub)
        assert (hook.posts, unusual_days(OUT)) == ([], [27])
        today(TUESDAY + 0.2)
        lineferry.flush()
        assert hook.posts == []
        for now in (0.5, 0.6):
            today(TUESDAY + now)
            lineferry.flush()
        (check,) = monitors_of("out")
        words = "no update since Monday 2026-02-16 02:01 UTC; the next usually comes within 30 h"
        assert (check.health, check.history[0].message) == (Health.WARN, words)
        assert words in json.dumps(*hook.posts)
        assert hub.events(check.urn)[0]["result"]["nativeResults"]["outcome"] == "warn"
        today(TUESDAY + 1.2)
        loads([TUESDAY + 1], hub)
        assert hook.titles[1:] == ["shop.out: 1 check recovered"]
    outcomes = [each.outcome.value for each in monitors_of("out")[0].history[:3]]
    assert (outcomes, unusual_days(OUT)) == (["pass", "warn", "pass"], [27, TUESDAY + 1])


def test_an_update_that_is_only_reported_late_takes_the_warning_back():
    write_settings(monitors={"watch": "lateness"})
    loads(day for day in range(TUESDAY) if day != 25)
    lineferry.flush()
    loads([25])
    assert [each.health for each in monitors_of("out")] == [Health.WARN]
    loads([TUESDAY])
    lineferry.flush()
    (check,) = monitors_of("out")
    assert {each.outcome.value for each in check.history} == {"pass"}
    assert unusual_days(OUT) == []


def test_a_retired_task_leaves_no_table_late():
    loads(range(20))
    assert len(monitors_of("out")) == 2
    lineferry.retire("etl.load", yes=True)
    lineferry.flush()
    with lineferry.open_catalog() as catalog:
        assert [e for table in catalog.statuses() for e in table.checks] == []


def test_dbt_gives_rows_written_and_updates_until_the_model_goes(today):
    today(400)
    project = DbtProject()
    orders, view = project.model("orders"), project.model("summary")
    files = []
    for day in range(20):
        for model, rows in ((orders, 10 if day == 19 else 900), (view, -1)):
            file, response = f"runs/{model}{day}.json", {"rows_affected": rows}
            options = {"file": file, "minute": day * 1440, "adapter_response": response}
            files.append(project.results({model: "success"}, **options))
    project.ingest(run_results_paths=files)
    assert [(e.metric, e.value) for e in measured(warehouse("orders")) if e.unusual] == [
        ("rows_written", 10)
    ]
    assert (len(monitors_of("orders")), len(monitors_of("summary"))) == (2, 1)
    project.remove(orders)
    project.minute = 21 * 1440
    project.ingest(stateful_ingestion={"enabled": True, "remove_stale_metadata": True})
    with lineferry.open_catalog() as catalog:
        assert {e.urn: len(e.checks) for e in catalog.statuses()} == {warehouse("summary"): 1}


def test_nothing_of_the_monitors_is_imported_while_they_are_off():
    write_settings()
    config = {"results_path": str(*scans([0])), "pipeline": "daily", "platform": "mysql"}
    program = f"""
import sys, lineferry
lineferry.ingest({recipe("soda", database="shop", **config)!r}), lineferry.flush()
print("lineferry.pipeline.submit" in sys.modules, "lineferry.monitors" in sys.modules)"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True False\n"


def test_the_pages_settings_work_and_its_example_is_real():
    simple, full = blocks("docs/guides/monitors.md", "yaml")
    files = scans(range(TUESDAY + 1), {TUESDAY: 4120})
    for settings, health in ((full, Health.FAIL), (simple, Health.WARN)):
        Path("lineferry.yml").write_text(settings)
        soda.read_scans(None, *files)
        (check,) = monitors_of("orders")
        assert check.health is health
    assert blocks("docs/guides/monitors.md", "text") == [f"{check.history[0].message}\n"]
