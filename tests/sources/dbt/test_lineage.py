from itertools import pairwise

import pytest

from tests.support.dbt import DbtProject, on_dbt, warehouse
from tests.support.recipes import dataset, field, ingest, notices, write_settings


def into(hub, urn):
    return {upstream for upstream, downstream in hub.edges() if downstream == urn}


def origins(hub, urn, column):
    return {up for up, down in hub.column_edges() if down == field(urn, column)}


def test_sources_and_models_are_read_as_in_datahubs_source(hub, project):
    raw = project.source("raw")
    staged = project.model("staged", "select id from shop.public.raw", raw)
    project.model("mart", "select id from shop.public.staged", staged)
    project.ingest(hub)
    path = [warehouse("raw"), on_dbt("raw"), on_dbt("staged"), warehouse("staged"), on_dbt("mart")]
    path.append(warehouse("mart"))
    assert hub.edges() == set(pairwise(path))
    assert hub.column_edges() == {(field(up, "id"), field(down, "id")) for up, down in hub.edges()}


def test_column_edges_use_the_schemas_spelling(hub):
    project = DbtProject(adapter="duckdb")
    raw = project.source("raw", columns=["Region"])
    project.model("mart", "select region as area from shop.public.raw", raw, columns=["Area"])
    project.ingest(hub)
    assert origins(hub, on_dbt("mart"), "Area") == {field(on_dbt("raw"), "Region")}


def test_snowflake_columns_are_lower_case(hub):
    project = DbtProject(adapter="snowflake")
    raw = project.source("raw", columns=["ID"])
    project.model("mart", "select id from shop.public.raw", raw, columns=["ID"])
    project.ingest(hub)
    assert origins(hub, on_dbt("mart"), "id") == {field(on_dbt("raw"), "id")}


def test_a_column_passes_through_an_ephemeral_model(hub, project):
    raw, inner = project.source("raw"), "select id as key from shop.public.raw"
    step = project.model("step", inner, raw, columns=None, config={"materialized": "ephemeral"})
    sql = f"with __dbt__cte__step as ({inner}) select key as id from __dbt__cte__step"
    project.model("mart", sql, step)
    project.ingest(hub)
    assert into(hub, on_dbt("mart")) == {on_dbt("step")}
    assert origins(hub, on_dbt("mart"), "id") == {field(on_dbt("step"), "key")}
    assert origins(hub, on_dbt("step"), "key") == {field(on_dbt("raw"), "id")}
    assert warehouse("step") not in hub.urns()


def test_without_a_catalog_columns_come_from_sql_and_partial_docs(hub, project):
    raw = project.source("raw", columns=None, docs={"id": {}})
    staged = project.model("staged", "select id, amount from shop.public.raw", raw, columns=None)
    project.model("mart", "select * from shop.public.staged", staged, columns=None)
    project.ingest(hub, catalog_path=None)
    assert origins(hub, on_dbt("staged"), "amount") == {field(on_dbt("raw"), "amount")}
    assert origins(hub, on_dbt("mart"), "amount") == {field(warehouse("staged"), "amount")}
    fields = hub.aspect(on_dbt("mart"), "schemaMetadata")["fields"]
    assert [each["fieldPath"] for each in fields] == ["id", "amount"]


def test_a_hard_coded_table_gets_table_and_column_lineage(hub, project):
    project.model("mart", "select View_Id as id from Events.Page_Views")
    project.ingest(hub)
    views = dataset("postgres", "shop.events.page_views")
    assert into(hub, on_dbt("mart")) == {views}
    assert origins(hub, on_dbt("mart"), "id") == {field(views, "view_id")}


def test_an_unqualified_table_is_reported_and_not_guessed(hub, project):
    project.model("mart", "select id from page_views")
    assert "set `schema` for `dbt` under `connections`" in notices(project.ingest(hub))
    assert into(hub, on_dbt("mart")) == set()
    write_settings(connections={"dbt": {"schema": "public"}})
    project.ingest(hub)
    assert into(hub, on_dbt("mart")) == {warehouse("page_views")}


def test_an_incremental_model_is_not_its_own_upstream(hub, project):
    sql = "select id from shop.public.raw where id > (select max(id) from shop.public.mart)"
    project.model("mart", sql, project.source("raw"))
    project.ingest(hub)
    assert into(hub, on_dbt("mart")) == {on_dbt("raw")}


HOOKS = {
    "a delete reads the staging table": (
        "delete from {{ this }} where id in (select id from public.erased)",
        {(warehouse("erased"), on_dbt("mart"))},
    ),
    "ref and source are rendered": (
        "insert into {{ ref('audit') }} select id from {{ source('raw', 'raw') }}",
        {(warehouse("raw"), warehouse("audit"))},
    ),
    "a copy of the model": (
        "create table {{ this.schema }}.{{ this.name }}_copy as select * from {{ this }}",
        {(warehouse("mart"), warehouse("mart_copy"))},
    ),
    "both branches count": (
        "{% if is_incremental() %} delete from {{ this }} using public.a where true"
        "{% else %} delete from {{ this }} using public.b where true {% endif %}",
        {(warehouse("a"), on_dbt("mart")), (warehouse("b"), on_dbt("mart"))},
    ),
    "an audit row": (
        "insert into public.log values ('{{ invocation_id }}')",
        {(warehouse("mart"), warehouse("log"))},
    ),
    "emptying a parent makes no cycle": ("delete from {{ source('raw', 'raw') }}", set()),
    "updating itself": ("update {{ this }} set id = id + 1", set()),
    "a grant": ("grant select on {{ this }} to reporter", set()),
}


@pytest.mark.parametrize(("hook", "edges"), HOOKS.values(), ids=HOOKS)
def test_hooks_give_lineage_until_they_are_removed(hub, project, hook, edges):
    project.model("audit")
    mart = project.model("mart", "select id from shop.public.raw", project.source("raw"))
    project.ingest(hub)
    before = hub.edges()
    project.node(mart)["config"]["post-hook"] = [{"sql": hook}]
    assert project.ingest(hub).notices == []
    assert hub.edges() - before == edges
    assert hub.siblings(warehouse("audit")) == {on_dbt("audit")}
    project.node(mart)["config"]["post-hook"] = []
    project.ingest(hub)
    assert hub.edges() == before


@pytest.mark.parametrize("hook", ["{{ purge() }}", "delete from {{ this }} using {{ var('x') }}.t"])
def test_a_hook_that_only_dbt_can_render_is_named(hub, project, hook):
    project.model("mart", config={"pre_hook": hook})
    assert "model.shop.mart: a hook has Jinja" in notices(project.ingest(hub))
    assert hub.urns("dataset") == {on_dbt("mart"), warehouse("mart")}


@pytest.mark.parametrize(
    ("fields", "path"),
    [
        ({"external": {"location": "s3://lake/raw/dt=2026-01-15/"}}, ("s3", "lake/raw")),
        ({"external": {"options": {"uris": ["gs://lake/raw/*.json"]}}}, ("gcs", "lake/raw")),
        ({"meta": {"external_location": "s3://lake/{name}.parquet"}}, ("s3", "lake/raw.parquet")),
    ],
)
def test_an_external_table_links_to_its_files(hub, project, fields, path):
    project.source("raw", **fields)
    project.ingest(hub)
    assert into(hub, warehouse("raw")) == {dataset(*path)}


def test_sql_that_cannot_be_parsed_keeps_table_lineage(hub, project):
    project.model("mart", "select from where (", project.source("raw"))
    assert "model.shop.mart" in notices(project.ingest(hub))
    assert into(hub, on_dbt("mart")) == {on_dbt("raw")}


def test_a_cycle_is_named_and_kept(hub, project):
    project.model("a", "select id from shop.public.b", "model.shop.b")
    project.model("b", "select id from shop.public.a", "model.shop.a")
    (notice,) = project.ingest(hub).notices
    assert "cycle" in notice.reason
    assert set(notice.subject.split(" -> ")) == {"model.shop.a", "model.shop.b"}
    assert into(hub, on_dbt("a")) == {warehouse("b")}
    assert into(hub, on_dbt("b")) == {warehouse("a")}


def test_a_manifest_without_compiled_sql_keeps_the_known_column_edges(hub, project):
    a, b = project.source("a"), project.source("b")
    sql = "select a.id + b.id + c.id as id from shop.public.a, shop.public.b, public.c"
    mart = project.model("mart", sql, a, b)
    project.ingest(hub)
    known = hub.column_edges()
    project.node(mart)["compiled_code"] = None
    for description in ("once", "twice"):
        project.node(mart)["description"] = description
        assert "kept from an earlier manifest" in notices(project.ingest(hub))
        assert hub.column_edges() == known

    project.model("mart", "select id from {{ source('raw', 'a') }}", a, compiled_code=None)
    project.ingest(hub)
    assert into(hub, on_dbt("mart")) == {on_dbt("a")}
    assert origins(hub, on_dbt("mart"), "id") == {field(on_dbt("a"), "id")}


def test_a_changed_upstream_schema_is_traced_again(hub, project):
    project.model("mart", "select * from shop.public.raw", project.source("raw"), columns=None)
    project.ingest(hub)
    project.source("raw", columns=["id", "amount"])
    project.ingest(hub)
    assert origins(hub, on_dbt("mart"), "amount") == {field(on_dbt("raw"), "amount")}


def test_a_model_that_stops_reading_a_parent_loses_only_that_edge(hub, project):
    a, b = project.source("a"), project.source("b")
    project.model("mart", "select a.id from shop.public.a, shop.public.b", a, b)
    theirs = {"dataset": warehouse("b"), "type": "VIEW"}
    hub.put(warehouse("mart"), "upstreamLineage", {"upstreams": [theirs]})
    project.ingest(hub)
    project.model("mart", "select id from shop.public.a", a)
    project.ingest(hub)
    assert into(hub, on_dbt("mart")) == {on_dbt("a")}
    assert into(hub, warehouse("mart")) == {on_dbt("mart"), warehouse("b")}


def test_a_source_that_a_model_builds_is_that_model(hub, project):
    project.model("orders")
    project.model("mart", "select id from shop.public.orders", project.source("orders"))
    project.ingest(hub)
    assert into(hub, on_dbt("mart")) == {warehouse("orders")}
    assert into(hub, on_dbt("orders")) == set()


def test_a_source_that_shares_only_its_dbt_name_with_a_model_stays_apart(hub, project):
    raw = project.source("orders", identifier="raw_orders")
    project.model("orders", "select id from shop.public.raw_orders", raw)
    project.ingest(hub)
    assert into(hub, on_dbt("orders")) == {on_dbt("raw_orders")}


def test_sources_can_be_skipped_in_lineage(hub, project):
    project.model("mart", "select id from shop.public.raw", project.source("raw"))
    project.ingest(hub, skip_sources_in_lineage=True, entities_enabled={"sources": "No"})
    assert into(hub, on_dbt("mart")) == {warehouse("raw")}
    assert on_dbt("raw") not in hub.urns()


def test_the_sql_can_overrule_declared_parents(hub, project):
    project.model("mart", "select id from shop.public.a", project.source("a"), project.source("b"))
    project.ingest(hub, skip_sources_in_lineage=True, prefer_sql_parser_lineage=True)
    assert into(hub, on_dbt("mart")) == {warehouse("a")}


def test_column_lineage_can_be_turned_off(hub, project):
    project.model("mart", "select id from shop.public.raw", project.source("raw"))
    project.ingest(hub, include_column_lineage=False)
    assert len(hub.edges()) == 3
    assert hub.column_edges() == set()


def test_a_mesh_stub_never_overwrites_the_real_model(hub):
    core, finance = DbtProject("core", folder="core"), DbtProject("finance", folder="finance")
    core.model("orders", "select id from shop.public.raw", core.source("raw"), description="Real")
    stub = finance.add("nodes", "model.core.orders", original_file_path="")
    finance.model("mart", "select id from shop.public.orders", stub)
    core.ingest(hub)
    finance.ingest(hub)
    assert hub.aspect(on_dbt("orders"), "datasetProperties")["description"] == "Real"
    assert into(hub, on_dbt("orders")) == {on_dbt("raw")}
    assert into(hub, on_dbt("mart")) == {warehouse("orders")}


def test_a_glob_reads_each_project_as_an_instance(hub):
    for name in ("core", "finance"):
        project = DbtProject(name, folder=name)
        project.results({project.test("has_id", project.model(name)): "fail"})
        project.write()
    ingest("dbt", hub, manifest_path="*/manifest.json", run_results_paths=["*/run_results.json"])
    for name in ("core", "finance"):
        model = dataset("dbt", f"{name}.shop.public.{name}")
        assert hub.siblings(warehouse(name)) == {model}
        assert hub.health(model) == "FAIL"
