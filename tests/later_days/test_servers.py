"""Facts belong to the store. Setting or changing the server changes no answer."""

from pathlib import Path

import pytest

import lineferry
from tests.support import soda
from tests.support.datahub import FakeDataHub
from tests.support.dbt import DbtProject, on_dbt
from tests.support.events import checked, ingest_events, mysql, task_event
from tests.support.recipes import dataset, gate, recipe, status, write_settings

ORDERS = soda.table("orders")
STALE = {"stateful_ingestion": {}}


def by_dbt(hub, minute, outcome):
    project = DbtProject()
    test = project.test("has_id", project.model("orders"))
    project.ingest(hub, run_results_paths=[project.results({test: outcome}, minute=minute)])
    return on_dbt("orders")


def by_soda(hub, second, outcome):
    soda.read_scans(hub, soda.write_scan(second, soda.check("row_count > 0", outcome)))
    return ORDERS


def by_openlineage(hub, second, outcome):
    table = checked(mysql("orders"), {"assertion": "rows", "success": outcome == "pass"})
    ingest_events([task_event(at=second + 1, inputs=[table], dag_run=str(second))], hub)
    return dataset("mysql", "shop.orders")


def flush(hub):
    return lineferry.flush(recipe("dbt", hub))


@pytest.mark.parametrize("report", [by_dbt, by_soda, by_openlineage])
def test_what_a_local_run_found_reaches_the_usual_server(hub, report):
    table = report(hub, 0, "fail")
    report(None, 5, "pass")
    assert (gate("orders").passed, hub.health(table)) == (True, "FAIL")
    with FakeDataHub() as other:
        assert flush(other).delivery.sent == 0
    flush(hub)
    assert hub.health(table) == "PASS"
    assert flush(hub).delivery.sent == 0


@pytest.mark.parametrize("report", [by_dbt, by_soda, by_openlineage])
def test_a_new_server_gets_all_that_is_read_for_it(hub, report):
    table = report(hub, 0, "fail")
    with FakeDataHub() as new:
        report(new, 0, "fail")
        assert (new.health(table), new.edges()) == ("FAIL", hub.edges())
    assert len(status("orders").checks[0].history) == 1


def test_a_check_that_was_scanned_locally_is_retired_after_a_server_is_set(hub):
    rows = soda.check("row_count > 0")
    soda.read_scans(None, soda.write_scan(0, rows, soda.check("schema", "fail")))
    assert soda.read_scans(hub, soda.write_scan(60, rows)).retired == 1
    assert (gate("orders").passed, soda.outcomes(hub, ORDERS)) == (True, {"row_count > 0": "pass"})


def test_a_model_that_was_read_locally_is_retired_after_a_server_is_set(hub):
    project = DbtProject()
    models = [project.model(name) for name in "abc"]
    project.ingest(**STALE)
    project.remove(models[0])
    assert project.ingest(hub, **STALE).retired == 1


def test_a_retirement_reaches_every_server_that_had_the_subject(hub):
    project = DbtProject()
    models = [project.model(name) for name in "abc"]
    with FakeDataHub() as other:
        for _ in range(3):
            for name, server in [("one", hub), ("other", other)]:
                whole = recipe("dbt", server, **project.write(), **STALE)
                lineferry.ingest(whole | {"pipeline_name": name})
            project.remove(models[0])
        assert [e.aspect(on_dbt("a"), "status") for e in (hub, other)] == [{"removed": True}] * 2


def test_what_datahubs_transformers_rewrite_is_sent_only_with_them(hub):
    project = DbtProject()
    project.model("orders", meta={"owner": "ann"})
    stripping = {"transformers": [{"type": "simple_remove_dataset_ownership", "config": {}}]}
    lineferry.ingest(recipe("dbt", **project.write()) | stripping)
    assert flush(hub).delivery.sent == 0
    lineferry.ingest(recipe("dbt", hub, **project.write()) | stripping)
    assert not (hub.aspect(on_dbt("orders"), "ownership") or {}).get("owners")
    assert hub.aspect(on_dbt("orders"), "datasetProperties")


def test_a_local_run_keeps_instances_and_filters_for_the_server(hub, monkeypatch):
    project = DbtProject()
    project.model("orders", "select id from shop.public.raw", project.source("raw"))
    options = {
        "platform_instance": "one",
        "target_platform_instance": "eu",
        "node_name_pattern": {"deny": ["source.*"]},
    }
    project.ingest(**options)
    write_settings(datahub={"server": hub.url})
    lineferry.flush()
    Path("lineferry.yml").unlink()
    monkeypatch.setenv("LINEFERRY_HOME", "another")
    with FakeDataHub() as direct:
        project.ingest(direct, **options)
        assert hub.snapshot() == direct.snapshot()
