"""Events that real producers wrote."""

import json
import random
from collections import Counter

import pytest

from lineferry.model import Run
from tests.support.events import task_urn
from tests.support.recipes import dataset, field, ingest
from tests.support.tools import DATA, shared

AIRFLOW = DATA / "openlineage" / "airflow3.jsonl"


def pg(name):
    return dataset("postgres", f"shop.public.{name}")


def task(name):
    return task_urn(name, "shop_kpi")


def events_in(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_a_real_dag_run_reaches_datahub(hub):
    summary = ingest("openlineage", hub, events_path=AIRFLOW)
    assert (summary.exit_code, summary.notices) == (0, [])
    assert hub.edges() >= {
        (pg("orders"), task("warehouse.multi_statement")),
        (task("warehouse.multi_statement"), pg("top_customers")),
        (task("templated_name"), dataset("s3", "shop-lake/events")),
        (task("choose"), task("full_refresh")),
    }
    assert (
        field(pg("orders"), "amount"),
        field(pg("top_customers"), "spent"),
    ) in hub.column_edges()
    assert (hub.health(pg("orders")), hub.health(pg("daily_sales"))) == ("PASS", "FAIL")
    assert hub.events(dataset("s3", "shop-lake/exports/kpi"), "operation")
    assert not hub.events(dataset("s3", "shop-lake/reports/kpi.csv"), "operation")
    flow = hub.aspect("urn:li:dataFlow:(airflow,shop_kpi,prod)", "dataFlowInfo")
    assert flow["externalUrl"] == "http://localhost:8080/dags/shop_kpi"
    assert ingest("openlineage", hub, events_path=AIRFLOW).delivery.sent == 0


def test_each_try_and_mapped_instance_has_its_true_outcome(graph):
    runs = graph.take(*events_in(AIRFLOW)).all(Run)
    outcomes = Counter((run.of, run.outcome.value) for run in runs)
    assert outcomes[task("export_region"), "success"] == 2
    assert outcomes[task("publish"), "up_for_retry"] == outcomes[task("publish"), "failure"] == 1
    (whole,) = (run for run in runs if run.parent is None)
    assert {run.parent for run in runs} == {None, whole.urn}


def public_files():
    files = [*shared("corpus", "openlineage").glob("*.jsonl")]
    files += shared("samples", "airflow").glob("openlineage-*.jsonl")
    assert len(files) >= 7
    return files


@pytest.mark.corpus
def test_every_public_file_ingests_with_nothing_rejected_or_skipped(hub):
    for path in public_files():
        summary = ingest("openlineage", hub, events_path=path)
        assert (summary.exit_code, summary.jobs > 0, summary.edges > 0) == (0, True, True), path
        assert [each for each in summary.notices if each.kind == "skipped"] == [], path
    assert hub.edges() == hub.edges(hidden=True)


@pytest.mark.corpus
def test_every_public_file_gives_the_same_in_any_order(new_graph):
    for path in public_files():
        events, graph = events_in(path), new_graph()
        for each in random.Random(0).sample(events, len(events)):
            graph.take(each)
        assert graph.facts == new_graph().take(*events).facts, path


@pytest.mark.corpus
def test_flows_and_jobs_have_the_urns_of_datahubs_plugin(hub):
    ingest(
        "openlineage", hub, events_path=shared("samples", "airflow", "openlineage-airflow2.jsonl")
    )
    lines = shared("samples", "airflow", "official-plugin.jsonl").read_text().split("\n")
    theirs = {
        proposal["entityUrn"]
        for proposal in map(json.loads, filter(None, lines))
        if proposal["aspectName"] in ("dataJobInfo", "dataFlowInfo")
    }
    assert theirs | {task("full_refresh")} == hub.urns("dataJob") | hub.urns("dataFlow")
