"""What is gone at its source goes: by an inventory where there is one, and else by `retire`."""

import itertools
import json
import shlex

import pytest

import lineferry
from lineferry import checks
from tests.support import soda
from tests.support.dbt import DbtProject, warehouse
from tests.support.events import (
    checked,
    dag_start,
    event,
    ingest_events,
    listener_event,
    mysql,
    task_event,
    task_urn,
)
from tests.support.recipes import dataset, gate, status, write_settings

TABLE = dataset("mysql", "shop.a")
REMOVED = {"removed": True}


@pytest.fixture(autouse=True)
def server(hub):
    write_settings(datahub={"server": hub.url}, incidents=True)


def with_checks(name="a", **outcomes):
    return [checked(mysql(name), *({"assertion": k, "success": v} for k, v in outcomes.items()))]


def day(number, inputs, make=task_event, **options):
    return make(at=100 * number, inputs=inputs, dag_run=f"day-{number}", **options)


def incidents(hub):
    return [hub.aspect(urn, "incidentInfo")["status"]["state"] for urn in hub.urns("incident")]


def names(table="shop.a"):
    return sorted(check.name.rpartition("] ")[2] for check in status(table).checks)


@pytest.mark.parametrize("make", [task_event, listener_event])
def test_a_check_that_a_good_run_has_renamed_is_retired(hub, make):
    ingest_events([day(1, with_checks(old=False, rows=True), make)])
    assert ingest_events([day(2, with_checks(new=True, rows=True), make)]).retired == 1
    assert (gate("shop.a").passed, names(), incidents(hub)) == (True, ["new", "rows"], ["RESOLVED"])


@pytest.mark.parametrize(
    "later",
    [
        day(2, with_checks(rows=True)),
        day(2, with_checks("b", new=True)),
        day(2, with_checks(new=True), kind="FAIL"),
        day(2, with_checks(new=True), task="other"),
        day(2, with_checks(new=True), index=0),
    ],
    ids=["left out", "another table", "failed run", "another task", "mapped"],
)
def test_nothing_else_shows_that_a_failing_check_is_gone(later):
    ingest_events([day(1, with_checks(weekly=False, rows=True))])
    assert ingest_events([later]).retired == 0
    assert not gate("shop.a").passed


def test_a_run_of_selected_dbt_tests_retires_no_other():
    producer = "https://github.com/OpenLineage/OpenLineage/tree/1.40.0/integration/dbt"
    for run, inputs in enumerate([with_checks(one=False), with_checks(other=True)], 1):
        ingest_events([event(at=100 * run, inputs=inputs, run=str(run), producer=producer)])
    assert names() == ["one", "other"]


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_renamed_task_goes_with_its_edges_and_checks(hub, order):
    batches = [
        [dag_start(90, "old"), day(1, with_checks(ids=False), task="old", outputs=[mysql("b")])],
        [dag_start(190, "new", dag_run="day-2")],
        [day(2, with_checks(ids=True), task="new", outputs=[mysql("b")])],
    ]
    for number in order:
        ingest_events(batches[number])
    new = task_urn("new")
    assert hub.edges(hidden=True) == {(TABLE, new), (new, dataset("mysql", "shop.b"))}
    assert hub.aspect(task_urn("old"), "status") == REMOVED
    assert (gate("shop.a").passed, len(hub.assertions(TABLE))) == (True, 1)
    assert "ACTIVE" not in incidents(hub)


def test_a_task_that_returns_is_shown_again(hub):
    ingest_events([day(1, [mysql("a")]), dag_start(190, "other", dag_run="day-2")])
    ingest_events([dag_start(290, "load", dag_run="day-3"), day(3, [mysql("a")])])
    assert hub.edges() == {(TABLE, task_urn())}


def test_a_renamed_python_check_is_retired_by_hand(cli, hub):
    checks.record("mysql:shop.a", "Old", False, pipeline="daily")
    checks.record("mysql:shop.a", "New", True, pipeline="daily")
    preview = cli("retire", "shop.a", "--check", "old")
    assert (preview.exit_code, "[daily] Old" in preview.stdout) == (0, True)
    assert (gate("shop.a").passed, incidents(hub)) == (False, ["ACTIVE"])
    done = json.loads(cli("retire", "shop.a", "--check", "Old", "--yes", "--json").stdout)
    assert (done["done"], [e["name"] for e in done["checks"]]) == (True, ["[daily] Old"])
    assert (gate("shop.a").passed, incidents(hub)) == (True, ["RESOLVED"])
    assert len(hub.assertions(TABLE)) == 1
    checks.record("mysql:shop.a", "Old", False, pipeline="daily")
    assert (names(), len(hub.assertions(TABLE))) == (["New", "Old"], 2)


def test_a_soda_file_that_is_no_longer_scanned_stays_retired(hub):
    old = soda.write_scan(0, soda.check("schema", "fail", file="old.yml"))
    soda.read_scans(None, old, soda.write_scan(1, soda.check("row_count > 0")))
    lineferry.retire("schema", yes=True)
    soda.read_scans(None, old, soda.write_scan(2, soda.check("row_count > 0")))
    assert (names("orders"), incidents(hub)) == (["row_count > 0"], ["RESOLVED"])


@pytest.mark.parametrize("command", [["status"], ["status", "a"], ["gate", "a"], ["doctor"]])
def test_what_has_long_been_silent_comes_with_the_command_that_retires_it(cli, days_later, command):
    checks.record("mysql:shop.a", "Old", False)
    assert "lineferry retire" not in cli(*command).stdout
    days_later(8)
    checks.record("mysql:shop.a", "New", True)
    (line,) = (each for each in cli(*command).stdout.splitlines() if "lineferry retire" in each)
    assert cli(*shlex.split(line.partition("run: lineferry ")[2]), "--yes").exit_code == 0
    assert gate("shop.a").passed


def test_a_task_that_failed_and_never_ran_again_is_retired_by_hand(cli, hub):
    ingest_events([day(1, with_checks(ids=True), kind="FAIL", outputs=[mysql("b")])])
    ingest_events([day(2, [mysql("a")], task="next", after=["load"])])
    assert f"lineferry retire '{task_urn()}'" in cli("status", "b").stdout
    retired = lineferry.retire("etl.load", yes=True)
    assert (retired.tasks, len(retired.checks), retired.edges) == ([task_urn()], 1, 3)
    assert hub.edges(hidden=True) == {(TABLE, task_urn("next"))}
    assert (status("b").health, hub.aspect(TABLE, "status")) == ("unchecked", None)


def test_a_dag_is_retired_with_all_its_tasks(hub):
    ingest_events([day(1, with_checks(ids=False)), day(1, [mysql("b")], task="other")])
    assert len(lineferry.retire("etl", yes=True).tasks) == 2
    assert (hub.edges(hidden=True), hub.assertions(TABLE)) == (set(), {})


@pytest.fixture
def project():
    project = DbtProject()
    orders = project.model("orders", "select id from shop.public.raw", project.source("raw"))
    project.model("mart", "select id from shop.public.orders", orders)
    results = project.results({project.test("has_id", orders): "fail"})
    project.ingest(run_results_paths=[results], platform_instance="one")
    return project


def test_a_table_goes_with_all_that_was_said_of_it_and_can_come_back(hub, project):
    edges, mart = hub.edges(), dataset("dbt", "one.shop.public.mart")
    described = hub.aspect(mart, "dataPlatformInstance")
    retired = lineferry.retire("orders", yes=True)
    assert (retired.tables, len(retired.checks), retired.edges) == ([warehouse("orders")], 1, 2)
    assert not any(
        "orders" in end
        for edge in hub.edges() | hub.column_edges()
        for end in edge
        if ".mart" in edge[1]
    )
    assert (hub.aspect(warehouse("orders"), "status"), incidents(hub)) == (REMOVED, ["RESOLVED"])
    assert hub.aspect(mart, "dataPlatformInstance") == described
    project.ingest(platform_instance="one", tag_prefix="read again")
    with pytest.raises(lineferry.InputError, match="Nothing is called"):
        gate("orders")
    project.minute = 5
    project.ingest(platform_instance="one")
    assert (hub.edges(), gate("orders").passed) == (edges, False)


@pytest.mark.parametrize(
    ("aspect", "value"),
    [
        ("datasetProperties", {"name": "orders", "description": "From the connector"}),
        ("subTypes", {"typeNames": ["Table"]}),
        ("globalTags", {"tags": [{"tag": "urn:li:tag:theirs"}]}),
    ],
)
def test_a_table_that_another_source_described_is_not_deleted(hub, project, aspect, value):
    hub.put(warehouse("orders"), aspect, value)
    assert lineferry.retire("orders", yes=True).exit_code == 0
    assert hub.aspect(warehouse("orders"), "status") is None
    assert hub.aspect(warehouse("orders"), aspect) == value
    assert lineferry.verify().missing == []


def test_in_an_outage_a_retirement_waits(hub, project, cli, pauses):
    hub.stop()
    assert cli("retire", "orders", "--yes").exit_code == 75
    hub.start()
    lineferry.flush()
    assert hub.aspect(dataset("dbt", "one.shop.public.orders"), "status") == REMOVED


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ([], "Name a table, task or check"),
        (["--check", "x", "--env", "PROD"], "Name a table, task or check"),
        (["ordrs"], "Nothing is called `ordrs`"),
        (["orders", "--check", "x"], "has no check called `x`. It has:\n  has_id"),
        (["--env", "QA"], "no table in QA. Its envs: PROD"),
    ],
)
def test_a_name_that_fits_nothing_is_explained(cli, project, arguments, said):
    printed = cli("retire", *arguments, "--yes")
    assert (printed.exit_code, said in printed.stderr) == (2, True)
