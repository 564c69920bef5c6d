"""DataHub's own Pipeline runs lineferry's sources, found through their entry points."""

import json
import sqlite3
from contextlib import closing
from datetime import datetime, timezone
from pathlib import Path

import pytest

from lineferry import clock
from tests.support.recipes import dataset, recipe, write_settings
from tests.support.soda import SAMPLES, check, outcomes, read_scans, table, write_scan

pytestmark = pytest.mark.slow

ORDERS = table("orders")
PLACE = {"pipeline": "daily", "platform": "postgres", "database": "shop", "schema": "sales"}


@pytest.fixture
def run(monkeypatch):
    from datahub.ingestion.run.pipeline import Pipeline

    # It would look online for a newer release.
    monkeypatch.setattr(Pipeline, "_warn_old_cli_version", lambda self: None)

    def run_pipeline(document, **options):
        pipeline = Pipeline.create(document, report_to=None, no_progress=True, **options)
        pipeline.run()
        return pipeline

    return run_pipeline


def soda(hub, path):
    return recipe("soda", hub, results_path=path, **PLACE)


def removals(hub):
    return sum(aspect == "status" for _, aspect, _ in hub.proposals)


def test_a_soda_recipe_gives_what_lineferry_itself_sends(hub, run):
    scans = [str(SAMPLES / name) for name in ("daily_fail.json", "korean.json")]
    run(soda(hub, scans)).raise_from_status(raise_warnings=True)
    assert hub.health(ORDERS) == "FAIL"
    through_the_pipeline = hub.snapshot()
    hub.wipe()
    read_scans(hub, *scans)
    ours = hub.snapshot()
    # A token that may not name platforms would fail a whole batch of DataHub's sink.
    assert through_the_pipeline.keys() == ours.keys() - {"urn:li:dataPlatform:soda"}
    for urn in hub.urns("assertion"):
        for aspect in ("assertionInfo", "assertionRunEvent"):
            assert through_the_pipeline[urn][aspect] == ours[urn][aspect]
    assert "status" not in through_the_pipeline[ORDERS]


def test_a_retirement_outlasts_a_trial_and_a_failed_run(hub, run, monkeypatch):
    run(soda(hub, write_scan(0, check("row_count > 0"), check("max(a) < 5", "fail"))))
    later = soda(hub, write_scan(1, check("row_count > 0")))
    run(later, dry_run=True)
    hub.reject(lambda urn, aspect: aspect == "status")
    assert run(later).has_failures()
    assert hub.health(ORDERS) == "FAIL"
    hub.heal()
    run(later).raise_from_status()
    assert outcomes(hub, ORDERS) == {"row_count > 0": "pass"}
    assert removals(hub) == 1
    next_week = clock.now() + 8 * clock.DAY
    monkeypatch.setattr(clock, "now", lambda: next_week)
    run(later)
    hub.proposals.clear()
    run(later)
    assert removals(hub) == 0


def test_any_sink_will_do_and_notices_reach_the_report(run):
    sink = {"sink": {"type": "file", "config": {"filename": "out.json"}}}
    pipeline = run(soda(None, SAMPLES / "tableless_query.json") | sink)
    aspects = [each["aspectName"] for each in json.loads(Path("out.json").read_text())]
    assert aspects.count("assertionRunEvent") == 4
    assert "clock_ok" in pipeline.source.get_report().as_string()


def test_a_run_sends_its_alerts(hub, run):
    write_settings(alerts=[{"type": "sql", "url": "sqlite:///failures.db"}])
    now = datetime.now(timezone.utc).isoformat()
    run(soda(hub, write_scan(0, check("max(a) < 5", "fail"), scanStartTimestamp=now)))
    with closing(sqlite3.connect("failures.db")) as log:
        assert "max(a) < 5" in "".join(log.iterdump())


def test_bad_input_fails_the_pipeline_with_its_message(hub, run):
    pipeline = run(soda(hub, "absent.json"))
    assert pipeline.has_failures()
    assert "absent.json does not exist" in str(list(pipeline.source.get_report().failures))


def test_an_openlineage_recipe_runs(hub, run):
    event = {
        "eventType": "COMPLETE",
        "eventTime": "2026-01-15T00:00:00Z",
        "producer": "https://example.com/etl",
        "run": {"runId": "0194695d-0000-7000-8000-000000000001"},
        "job": {"namespace": "etl", "name": "load"},
        "outputs": [{"namespace": "postgres://db:5432", "name": "shop.sales.orders"}],
    }
    Path("events.jsonl").write_text(json.dumps(event))
    run(recipe("openlineage", hub, events_path="events.jsonl")).raise_from_status()
    [job] = hub.urns("dataJob")
    assert (job, ORDERS) in hub.edges()


def test_a_dbt_recipe_runs_and_spares_what_others_wrote(hub, run):
    def node(name, *parents):
        return {
            "unique_id": f"model.shop.{name}",
            "resource_type": "model",
            "package_name": "shop",
            "name": name,
            "database": "shop",
            "schema": "sales",
            "config": {"materialized": "table"},
            "depends_on": {"nodes": [f"model.shop.{parent}" for parent in parents]},
            "tags": ["nightly"],
        }

    nodes = [node("orders"), node("totals", "orders")]
    manifest = {
        "metadata": {
            "dbt_schema_version": "https://schemas.getdbt.com/dbt/manifest/v12.json",
            "adapter_type": "postgres",
            "project_name": "shop",
        },
        "nodes": {each["unique_id"]: each for each in nodes},
        "sources": {},
    }
    Path("manifest.json").write_text(json.dumps(manifest))
    totals = dataset("dbt", "shop.sales.totals")
    hub.put(totals, "globalTags", {"tags": [{"tag": "urn:li:tag:theirs"}]})
    options = {"manifest_path": "manifest.json", "target_platform": "postgres"}
    run(recipe("lineferry-dbt", hub, **options)).raise_from_status()
    assert (ORDERS, totals) in hub.edges()
    tags = {each["tag"] for each in hub.aspect(totals, "globalTags")["tags"]}
    assert tags == {"urn:li:tag:theirs", "urn:li:tag:dbt:nightly"}
