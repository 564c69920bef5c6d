"""The main job: Airflow, dbt and Soda become one graph with a check mark."""

import json
from pathlib import Path

import pytest

from lineferry.demo import DATA
from tests.support.datahub import VERSIONS, FakeDataHub
from tests.support.recipes import dataset, recipe, write_yaml
from tests.support.tools import ROOT

RESULT_TABLE = dataset("athena", "lineferry_demo.result_table")
LAST_TABLE = dataset("athena", "lineferry_demo.revenue_by_tier")
TASK = "urn:li:dataJob:(urn:li:dataFlow:(airflow,lineferry_demo_daily,prod),build_result_table)"


@pytest.fixture(params=VERSIONS)
def hub(request):
    with FakeDataHub(request.param) as double:
        yield double
        assert double.skipped == []


def downstream_of(hub, urn):
    found, edges = [urn], hub.edges()
    for each in found:
        found += [down for up, down in edges if up == each and down not in found]
    return found


def assert_the_story_holds(hub):
    tables = {urn for urn in hub.urns("dataset") if "result_table" in urn and ":dbt," not in urn}
    assert tables == {RESULT_TABLE}
    for name in ("orders", "customers"):
        path = downstream_of(hub, dataset("mysql", f"lineferry_demo.{name}"))
        assert path[1:3] == [TASK, RESULT_TABLE]
        assert LAST_TABLE in path
    assert hub.health(RESULT_TABLE) == "PASS"
    assert hub.aspect("urn:li:dataPlatform:soda", "dataPlatformInfo")["displayName"] == "Soda"
    checks = hub.assertions(RESULT_TABLE)
    assert len(checks) == 4
    assert "[lineferry_demo] the table has rows" in [
        each["description"] for each in checks.values()
    ]
    for urn in checks:
        (event,) = hub.events(urn)
        assert (event["status"], event["asserteeUrn"]) == ("COMPLETE", RESULT_TABLE)


def test_the_story_with_dbts_artifacts_on_s3(cli, hub, bucket, monkeypatch):
    uploads = {
        "DBT_MANIFEST_PATH": "manifest.json",
        "DBT_CATALOG_PATH": "catalog.json",
        "DBT_RUN_RESULTS_PATH": "run_results.json",
    }
    for variable, name in uploads.items():
        monkeypatch.setenv(variable, bucket.put(f"dbt/{name}", (DATA / name).read_bytes()))
    monkeypatch.setenv("AWS_ENDPOINT_URL", bucket.endpoint)
    monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
    airflow = recipe("openlineage", events_path=DATA / "events.jsonl")
    soda = recipe(
        "soda", results_path=DATA / "scan.json", pipeline="lineferry_demo", platform="athena"
    )
    recipes = [
        write_yaml("airflow.yml", airflow),
        ROOT / "recipes/dbt_from_s3.yml",
        write_yaml("soda.yml", soda),
    ]
    for path in recipes:
        assert cli("ingest", "-c", path).exit_code == 0

    assert_the_story_holds(hub)
    (source,) = hub.siblings(RESULT_TABLE)
    assert {"tag": "urn:li:tag:dbt"} in hub.aspect(source, "globalTags")["tags"]
    assert hub.health(dataset("dbt", "awsdatacatalog.lineferry_demo.customer_spend")) == "FAIL"
    sent = len(hub.proposals)
    for path in recipes:
        cli("ingest", "-c", path)
    assert len(hub.proposals) == sent


def test_the_demo_sends_nothing_and_touches_no_other_store(cli, hub, monkeypatch):
    monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
    done = cli("demo")
    assert (done.exit_code, hub.requests) == (0, [])
    for words in (
        "lineferry_demo.orders",
        "build_result_table",
        "the table has rows",
        "tier_is_known",
    ):
        assert words in done.stdout
    assert [path.name for path in Path("home").iterdir()] == ["demo"]
    assert Path(json.loads(cli("demo", "--json").stdout)["report"]).exists()


@pytest.mark.parametrize("days", [-400, 400])
def test_the_demo_ran_within_the_last_day_on_any_day(cli, days_later, monkeypatch, days):
    days_later(days)
    assert "silent" not in cli("demo").stdout
    monkeypatch.setenv("LINEFERRY_HOME", "home/demo")
    history = json.loads(cli("history", "result_table", "--since", "25h", "--json").stdout)
    assert {each["kind"] for each in history} >= {"result", "run"}
    assert cli("gate", "revenue_by_tier", "--max-age", "25h").exit_code == 0
    summaries = json.loads(cli("demo", "--json").stdout)["sources"].values()
    assert [each["notices"] for each in summaries] == [[], [], []]


def test_the_demo_can_be_sent_removed_and_sent_again(cli, hub, days_later):
    assert cli("demo", "--server", hub.url).exit_code == 0
    assert_the_story_holds(hub)
    ours = hub.urns() - hub.urns("dataPlatform")
    digests = hub.urns("assertion") | hub.urns("dataProcessInstance")
    assert all("lineferry_demo" in urn for urn in ours - digests)

    days_later(3)
    assert cli("demo", "--server", hub.url, "--remove").exit_code == 0
    assert all(hub.aspect(urn, "status") == {"removed": True} for urn in ours)
    days_later(0)
    cli("demo", "--server", hub.url)
    assert_the_story_holds(hub)
