"""Projects, envs, recipes and nodes that meet on one name must not hide each other's failures."""

import json
from pathlib import Path

import pytest

import lineferry
from tests.support.dbt import DbtProject, moment, on_dbt, warehouse
from tests.support.recipes import dataset, notices, write_settings

DAILY = {"freshness": {"error_after": {"count": 1, "period": "day"}}, "loaded_at_query": "select 1"}


def passes(table, **options):
    with lineferry.open_catalog() as catalog:
        return catalog.gate(table, **options).passed


@pytest.mark.parametrize("order", [1, -1])
def test_another_projects_source_does_not_replace_a_model(hub, order):
    shop, bi = DbtProject(folder="shop"), DbtProject("bi", folder="bi")
    raw = shop.model("raw")
    orders = shop.model("orders", "select id from shop.public.raw", raw)
    results = shop.results({shop.test("a", raw): "fail", shop.test("b", orders): "pass"})
    bi.model("mart", "select id from shop.public.orders", bi.source("orders"))
    runs = [lambda: shop.ingest(hub, run_results_paths=[results]), lambda: bi.ingest(hub)]
    for run in runs[::order]:
        run()
    assert "another project's model" in notices(bi.ingest(hub))
    assert {(warehouse("raw"), on_dbt("orders")), (on_dbt("orders"), on_dbt("mart"))} < hub.edges()
    assert hub.aspect(on_dbt("orders"), "subTypes") == {"typeNames": ["Model"]}
    assert not passes("orders", upstream=True)


def test_a_pass_in_dev_does_not_clear_a_failure_in_prod(hub, project):
    test = project.test("has_id", project.model("orders"))
    project.ingest(hub, run_results_paths=[project.results({test: "fail"})])
    summary = project.ingest(
        hub, env="DEV", run_results_paths=[project.results({test: "pass"}, minute=5)]
    )
    assert "include_env_in_assertion_guid" in notices(summary)
    assert hub.health(on_dbt("orders")) == "FAIL"
    assert hub.health(dataset("dbt", "shop.public.orders", "DEV")) == "PASS"
    assert not passes(warehouse("orders"))


def test_a_singular_test_stays_on_its_table_when_a_manifest_has_not_compiled_it(hub, project):
    test = project.test(
        "t", sql="select * from public.a", raw_code="select * from {{ target.schema }}.a"
    )
    project.ingest(hub, run_results_paths=[project.results({test: "fail"})])
    project.node(test)["compiled_code"] = None
    project.ingest(hub)
    assert hub.health(warehouse("a")) == "FAIL"


def test_an_ephemeral_model_with_a_sources_name_does_not_hide_its_tests(hub, project):
    raw = project.source("orders")
    project.model(
        "orders", "select id from shop.public.orders", raw, config={"materialized": "ephemeral"}
    )
    summary = project.ingest(
        hub, run_results_paths=[project.results({project.test("t", raw): "fail"})]
    )
    assert "shares its URN" in notices(summary)
    assert hub.siblings(warehouse("orders")) == {on_dbt("orders")}
    with lineferry.open_catalog() as catalog:
        assert catalog.node(warehouse("orders")).health == "fail"


def test_a_recipe_without_sources_json_retires_no_freshness_check(hub, project):
    raw = project.source("raw", **DAILY)
    project.ingest(hub, sources_path=project.freshness({raw: "error"}))
    assert project.ingest(hub, stateful_ingestion={}).retired == 0
    assert hub.health(warehouse("raw")) == "FAIL"
    project.source("raw")
    assert project.ingest(hub, stateful_ingestion={}).retired == 1


def test_a_failed_freshness_query_outlasts_a_fast_clock_and_a_new_filter(hub, project):
    raw = project.source("raw", **DAILY)
    assert raw in notices(project.ingest(hub, sources_path=project.freshness({}, minute=-5)))
    path = Path(project.freshness({raw: "pass"}))
    content = json.loads(path.read_text())
    content["results"][0]["snapshotted_at"] = moment(9 * 60)
    path.write_text(json.dumps(content))
    project.ingest(hub, sources_path=path)
    project.ingest(
        hub, sources_path=project.freshness({}, minute=60), node_name_pattern={"deny": ["x"]}
    )
    assert hub.health(warehouse("raw")) == "FAIL"


def test_a_refresh_revives_neither_a_deleted_model_nor_an_old_name(hub, project, days_later):
    project.source("raw")
    gone = project.model("gone")
    project.ingest(hub)
    project.remove(gone)
    hub.put(on_dbt("gone"), "status", {"removed": True})
    write_settings(aliases={"postgres:shop.public.raw": "postgres:shop.public.landed"})
    project.ingest(hub)
    hub.proposals.clear()
    days_later(8)
    assert project.ingest(hub).delivery.sent > 0
    assert hub.aspect(on_dbt("gone"), "status") == {"removed": True}
    assert warehouse("raw") not in {urn for urn, _, _ in hub.proposals}


def test_a_model_that_reads_its_own_table_through_a_source_makes_no_cycle(hub, project):
    project.model("a", "select id from shop.public.a", project.source("previous", identifier="a"))
    project.ingest(hub)
    assert hub.edges() == {(on_dbt("a"), warehouse("a")), (warehouse("a"), on_dbt("previous"))}


def test_a_project_wide_hook_invents_no_table_for_an_ephemeral_model(hub, project):
    hook = "insert into audit.counts select count(*) from {{ this }}"
    project.model("step", config={"materialized": "ephemeral", "post-hook": [hook]})
    project.ingest(hub)
    assert hub.urns("dataset") == {on_dbt("step")}


def test_edges_go_with_a_model_that_became_a_seed_and_with_a_deleted_hook(hub, project):
    model = project.model("a", "select id from shop.public.raw", project.source("raw"))
    hook = project.add(
        "nodes", "operation.shop.end", raw_code="insert into public.x select * from public.y"
    )
    project.ingest(hub)
    assert (warehouse("y"), warehouse("x")) in hub.edges()
    project.remove(model)
    project.remove(hook)
    project.add("nodes", "seed.shop.a")
    project.ingest(hub)
    assert hub.edges() == {(warehouse("raw"), on_dbt("raw")), (on_dbt("a"), warehouse("a"))}


def test_odd_values_stop_nothing(hub, project):
    meta = {"team": "", "datahub": {"tags": ["urn:li:pii"]}}
    project.model("a", meta=meta, config={"where": ["x"], "external_location": "s3://"})
    rule = {"match": ".*", "operation": "add_tag", "config": {"tag": "{{ $match }}"}}
    project.ingest(hub, meta_mapping={"team": rule})
    assert hub.urns("tag") == {"urn:li:tag:urn:li:pii"}
