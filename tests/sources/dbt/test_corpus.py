"""Public projects, against what DataHub's own source made of them."""

import gzip
import json
from collections import Counter

import pytest

from lineferry.naming import urns
from tests.support.recipes import ingest
from tests.support.tools import shared

pytestmark = pytest.mark.corpus

DATAHUBS_NAMES = {
    "use_identifiers": False,
    "convert_urns_to_lowercase": True,
    "include_database_name": True,
}
# The column edges that DataHub's source gets wrong, by model. docs/benchmarks.md says how.
FAULTS = {
    "apple_search_ads__ad_group_report": 7,
    "apple_search_ads__campaign_report": 6,
    "apple_search_ads__keyword_report": 5,
    "dev_db.dbt_dev.order_items": 4,
    "postgres.public.orders": 4,
    "jaffle_shop.customers": 2,
    "jaffle_shop.orders": 4,
    "workspace.dbt.stg_orders": 1,
}


def sets(monkeypatch):
    folders = sorted(shared("corpus", "dbt").iterdir())
    assert folders
    for folder in folders:
        monkeypatch.chdir(folder)
        (path,) = folder.glob("official.json*")
        data = path.read_bytes()
        yield folder.name, json.loads(gzip.decompress(data) if path.suffix == ".gz" else data)


def holdings(hub):
    checks = {
        (urn, hub.aspect(urn, "assertionInfo")["customAssertion"]["entity"])
        for urn in hub.urns("assertion")
    }
    return {
        "datasets": hub.urns("dataset"),
        "edges": hub.edges(),
        "column_edges": hub.column_edges(),
        "assertions": checks,
        "results": {
            (urn, event["timestampMillis"], event["result"]["type"])
            for urn, _ in checks
            for event in hub.events(urn)
        },
    }


def missing(hub, official):
    return {
        kind: {item if isinstance(item, str) else tuple(item) for item in official[kind]} - ours
        for kind, ours in holdings(hub).items()
    }


def test_all_that_datahubs_source_finds_comes_out(hub, monkeypatch, tmp_path):
    wrong = Counter()
    for name, official in sets(monkeypatch):
        hub.wipe()
        monkeypatch.setenv("LINEFERRY_HOME", str(tmp_path / name))
        assert ingest("dbt", hub, **official["recipe"], **DATAHUBS_NAMES).exit_code == 0
        lacking = missing(hub, official)
        for _, column in lacking.pop("column_edges"):
            wrong[next((model for model in FAULTS if f"{model},PROD" in column), column)] += 1
        assert not any(lacking.values()), name
    assert wrong == FAULTS


def test_by_default_only_the_names_in_the_summary_differ(hub, monkeypatch, tmp_path):
    for name, official in sets(monkeypatch):
        hub.wipe()
        monkeypatch.setenv("LINEFERRY_HOME", str(tmp_path / name))
        summary = ingest("dbt", hub, **official["recipe"])
        assert summary.exit_code == 0
        renamed = {each.subject.rpartition("(was ")[2][:-1] for each in summary.notices}
        lacking = missing(hub, official)
        for item in (*lacking["datasets"], *lacking["edges"], *lacking["assertions"]):
            ends = [item] if isinstance(item, str) else item
            assert renamed & set(map(urns.readable_name, ends)), (name, item)


@pytest.mark.parametrize("manifest", ["manifest.json", "manifest.build.json"])
@pytest.mark.parametrize(
    ("results", "count"), [("run_results.json", 20), ("run_results.docs.json", 2)]
)
def test_the_sample_project_ingests(hub, monkeypatch, manifest, results, count):
    monkeypatch.chdir(shared("samples", "dbt", "shop"))
    files = {"catalog_path": "catalog.json", "sources_path": "sources.json"}
    summary = ingest("dbt", hub, manifest_path=manifest, run_results_paths=[results], **files)
    assert summary.exit_code == 0
    assert len(holdings(hub)["results"]) == count
