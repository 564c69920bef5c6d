"""One dbt test is one assertion, and one execution one result, by whichever ways they come."""

import itertools
import json
import shutil

import pytest

import lineferry
from lineferry.spool import open_spool
from tests.cosmos import shop
from tests.cosmos.shop import NOT_NULL, RELATED, UNIQUE, health, live, outcomes
from tests.support.recipes import status, write_settings
from tests.support.tools import ROOT

WAYS = ("callback", "events", "recipe")
AS_IT_RAN = {UNIQUE: ["fail"], **{urn: ["pass"] for urn in NOT_NULL}}


@pytest.fixture
def connected(hub, hook):
    alerts = [{"type": "webhook", "url": hook.url}]
    write_settings(datahub={"server": hub.url}, alerts=alerts, incidents=True)


def alerted(hook):
    tables = [table for post in hook.posts for table in post["tables"]]
    return [(e["name"], e["state"], table["owners"]) for table in tables for e in table["checks"]]


def as_released(lines):
    """Events in which dbt cannot be recognised give the checks that the first release made."""
    events = [json.loads(line) for line in lines]
    for event in events:
        facets = event["run"]["facets"]
        facets.pop("dbt_run", None), facets.pop("dbt_version", None)
        facets.get("airflow", {}).get("task", {}).pop("operator_class", None)
    return events


@pytest.mark.usefixtures("connected")
@pytest.mark.parametrize("ways", list(itertools.permutations(WAYS)), ids="-".join)
def test_any_order_gives_the_same_assertions_and_results(runs, hub, ways):
    for way in ways:
        getattr(runs["airflow2"], way)()
    assert outcomes() == AS_IT_RAN | {RELATED["orders"]: []}
    assert live(hub, "assertion") == shop.ALL_CHECKS
    assert [len(hub.events(urn)) for urn in AS_IT_RAN] == [1, 1, 1]
    assert hub.health(shop.model("orders")) == "FAIL"
    assert (health("refunds"), hub.column_edges() >= shop.COLUMN_EDGES) == ("error", True)


@pytest.mark.parametrize("ways", [WAYS[:2], WAYS[1::-1], WAYS[1:]], ids="-".join)
@pytest.mark.parametrize("name", ["bad", "watcher", "build"])
def test_each_mode_and_behaviour_names_the_test_that_failed(runs, name, ways):
    for way in ways:
        getattr(runs[name], way)()
    found = outcomes()
    assert found.pop(RELATED["orders"]) == (["pass"] if name == "watcher" else [])
    assert found == AS_IT_RAN
    assert (health(), health("refunds")) == ("fail", "error")
    assert not status("shop.main.stg_orders").health.failing


@pytest.mark.usefixtures("connected")
def test_the_alert_names_one_test_one_model_and_their_own_owners(runs, hook, hub):
    for name in ("good", "bad"):
        runs[name].callback()
        runs[name].events()
    assert [each[1:] for each in alerted(hook)] == [
        ("error", ["refunds_team"]),
        ("fail", ["orders_team"]),
    ]
    assert alerted(hook)[1][0] == "unique_orders_id"
    assert len(hub.urns("incident")) == 2
    assert not [urn for urn in hub.urns("dataset") if "dataPlatform:airflow" in urn]


@pytest.mark.usefixtures("connected")
def test_a_task_that_failed_with_its_model_or_its_test_is_no_second_alert(runs, hook, hub):
    """An earlier run has shown which table each task writes."""
    run = runs["build"]
    earlier = (
        line.replace(b"2026-01-15", b"2026-01-13").replace(b'"FAIL"', b'"COMPLETE"')
        for line in run.lines
    )
    run.events(list(earlier))
    run.callback()
    run.events()
    assert sorted(alerted(hook)) == [
        ("dbt model refunds", "error", ["refunds_team"]),
        ("unique_orders_id", "fail", ["orders_team"]),
    ]
    assert len(hub.urns("incident")) == 2


@pytest.mark.parametrize("name", ["good", "airflow2", "dbt-ol-logs"])
def test_events_alone_use_dbts_urns(runs, name):
    runs[name].events()
    assert outcomes().keys() - {RELATED["orders"]} == AS_IT_RAN.keys()
    assert outcomes()[UNIQUE] == ["pass" if name == "good" else "fail"]
    assert (RELATED["orders"] in outcomes()) == (name != "airflow2")


@pytest.mark.parametrize("ways", [("events", "recipe"), ("recipe", "events")], ids="-".join)
@pytest.mark.parametrize("name", ["dbt-ol", "dbt-ol-logs"])
def test_dbt_ol_and_a_recipe_tell_of_one_execution(runs, name, ways):
    for way in ways:
        getattr(runs[name], way)()
    assert [each.kind for each in status("shop.main.refunds").failed_runs] == ["model"]
    assert outcomes() == AS_IT_RAN | {RELATED["orders"]: ["pass"]}
    assert outcomes("stg_orders") == {RELATED["stg_orders"]: ["pass"]}
    assert outcomes("refunds") == {shop.OF_REFUNDS: ["skipped"]}


@pytest.mark.parametrize("ways", [("events", "recipe"), ("recipe", "events")], ids="-".join)
def test_a_manifest_under_other_urns_takes_over_the_results(runs, ways):
    run = runs["dbt-ol"]
    steps = {
        "events": run.events,
        "recipe": lambda: run.recipe(platform_instance="eu", run_results_paths=[]),
    }
    for way in ways:
        steps[way]()
    assert sorted(outcomes().values()) == [["fail"], ["pass"], ["pass"], ["pass"]]
    assert outcomes().keys().isdisjoint(shop.ALL_CHECKS)
    run.recipe(platform_instance="eu")
    assert sorted(outcomes().values()) == [["fail"], ["pass"], ["pass"], ["pass"]]


@pytest.mark.usefixtures("connected")
def test_without_the_callback_a_failed_task_is_no_error_of_each_test(runs, hook, hub):
    runs["good"].events()
    runs["bad"].events()
    assert sorted(outcomes().values()) == [["fail"], *[["pass"]] * 4]
    assert [each[:2] for each in alerted(hook)] == [("The task shop.orders.test succeeds", "fail")]
    assert len(hub.urns("incident")) == 1

    runs["bad"].recipe()
    assert (outcomes()[UNIQUE], live(hub, "assertion")) == (["fail", "pass"], shop.ALL_CHECKS)
    assert "pass" not in [state for _, state, _ in alerted(hook)]


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_that_failure_ends_with_the_tasks_next_success(runs, order):
    later = [line.replace(b"2026-01-14", b"2026-01-16") for line in runs["good"].lines]
    for number in order:
        runs["bad"].events([runs["bad"].lines, later][number])
    assert (health(), len(outcomes())) == ("pass", 4)


@pytest.mark.parametrize("name", ["bad", "watcher", "build"])
def test_without_the_callback_only_the_tested_table_fails(runs, name):
    runs[name].events()
    assert status("shop.main.orders").health.failing
    assert not status("shop.main.stg_orders").health.failing


def test_the_producers_inputs_are_no_tables_since_an_ephemeral_model_looks_like_one(runs, hub):
    write_settings(datahub={"server": hub.url})
    runs["watcher"].events([e.replace(b"raw_orders", b"inlined") for e in runs["watcher"].lines])
    assert shop.table("stg_orders") in hub.urns("dataset")
    assert shop.table("inlined") not in hub.urns("dataset")


def test_a_watcher_waits_for_the_callback_of_a_dag_that_has_one(runs):
    runs["good"].callback()
    runs["watcher"].events()
    assert len(outcomes()) == 4


@pytest.mark.parametrize(("ending", "outcome"), [(b"FAIL", "fail"), (b"COMPLETE", "warn")])
def test_an_old_event_of_a_task_that_succeeded_tells_of_a_warning(runs, ending, outcome):
    run = runs["airflow2"]
    run.events([line.replace(b'"FAIL"', b'"%s"' % ending) for line in run.lines])
    assert outcomes()[UNIQUE] == [outcome]


@pytest.mark.usefixtures("connected")
@pytest.mark.parametrize("way", WAYS)
def test_the_released_twins_are_retired(runs, hub, way):
    good = runs["good"]
    good.events(as_released(good.lines))
    twins = live(hub, "assertion")
    assert (len(twins), twins & shop.ALL_CHECKS) == (4, set())

    later = [line.replace(b"2026-01-14", b"2026-01-15") for line in good.lines]
    good.events(later) if way == "events" else getattr(good, way)()
    runs["bad"].events([line.replace(b"2026-01-15", b"2026-01-16") for line in runs["bad"].lines])
    assert live(hub, "assertion").isdisjoint(twins)
    assert "error" not in repr(outcomes())


@pytest.mark.usefixtures("connected")
def test_the_released_twin_of_a_duckdb_table_is_retired(runs, hub):
    good = runs["good"]
    write_settings(datahub={"server": hub.url}, platforms={"airflow": {"legacy_names": True}})
    good.events()
    assert len([urn for urn in live(hub, "dataset") if "airflow" in urn]) == 2
    write_settings(datahub={"server": hub.url})
    good.events([line.replace(b"2026-01-14", b"2026-01-15") for line in good.lines])
    assert live(hub, "dataset") == set(map(shop.table, ("raw_orders", "stg_orders", "orders")))


@pytest.mark.parametrize("way", ["recipe", "path", "spool"])
def test_what_was_uploaded_is_read_with_one_manifest(manual, runs, hub, bucket, monkeypatch, way):
    for task in runs["bad"].tasks:
        for file in (task / "target").iterdir():
            bucket.put(f"shop/manual__1/{task.name}/1/target/{file.name}", file.read_bytes())
    monkeypatch.setenv("AWS_ENDPOINT_URL", bucket.endpoint)
    monkeypatch.setenv("DBT_ARTIFACTS", folder := f"s3://{bucket.name}/shop")
    monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
    shutil.copytree(ROOT / "recipes", "recipes")
    if way == "recipe":
        manual("docs/guides/cosmos.md", {"s3://artifacts/dbt/shop": folder}).follow()
    elif way == "path":
        assert lineferry.ingest(lineferry.recipe_for(f"{folder}/")).exit_code == 0
    else:
        assert lineferry.ingest("recipes/cosmos.yml", to_spool=True).exit_code == 0
        assert open_spool().read(open_spool().names()[0]).count(b"child_map") == 1
        lineferry.flush()
    assert (live(hub, "assertion"), outcomes()[UNIQUE]) == (shop.ALL_CHECKS, ["fail"])
    assert hub.column_edges() >= shop.COLUMN_EDGES
