"""Every relation that dbt builds is in the graph, and no column lineage is lost in silence."""

import pytest

from lineferry.queries import open_catalog
from tests.support.dbt import DbtProject, on_dbt, warehouse
from tests.support.recipes import dataset, field, notices

REMOVING = {"stateful_ingestion": {"remove_stale_metadata": True, "fail_safe_threshold": 100}}


def versions(project, pointer):
    for version in (1, 2):
        config = {"latest_version_pointer": pointer}
        model = project.model(f"orders_v{version}", config=config, version=version)
        project.node(model).update(name="orders", latest_version="2")


@pytest.mark.parametrize(
    ("pointer", "view"),
    [({"enabled": True}, "orders"), ({"enabled": True, "alias": "now"}, "now"), (True, "orders")],
)
def test_the_view_of_the_latest_version_is_made_from_its_table(hub, project, pointer, view):
    versions(project, pointer)
    project.ingest(hub)
    assert {up for up, down in hub.edges() if down == warehouse(view)} == {warehouse("orders_v2")}
    assert (field(warehouse("orders_v2"), "id"), field(warehouse(view), "id")) in hub.column_edges()


@pytest.mark.parametrize("pointer", [None, {"enabled": None}, {"enabled": False, "alias": "x"}])
def test_no_view_is_invented(hub, project, pointer):
    versions(project, pointer)
    project.ingest(hub)
    assert len(hub.urns("dataset")) == 4


def test_stored_failures_are_made_from_the_tested_table_until_the_test_goes(hub, project):
    stored = {"relation_name": '"shop"."audit"."has_id"', "config": {"store_failures": True}}
    test = project.test("has_id", project.model("orders"), schema="audit", **stored)
    edge = (warehouse("orders"), dataset("postgres", "shop.audit.has_id"))
    project.ingest(hub, **REMOVING)
    assert edge in hub.edges()
    project.remove(test)
    project.ingest(hub, **REMOVING)
    assert edge not in hub.edges()


def test_no_field_path_is_sent_twice(hub):
    project = DbtProject(adapter="snowflake")
    project.model("orders", columns=["code", "id", "CODE"], docs={"CODE": {"description": "Ours"}})
    project.ingest(hub)
    fields = hub.aspect(on_dbt("orders"), "schemaMetadata")["fields"]
    assert [(e["fieldPath"], e.get("description")) for e in fields] == [
        ("code", "Ours"),
        ("id", None),
    ]


@pytest.mark.parametrize(
    ("sql", "named"),
    [
        ("select id, nowhere.x as total from shop.public.raw", "(total: "),
        ("select r.id, o.x as total from shop.public.raw r, other o", "(total: it comes from"),
        ("select r.id, f.* from shop.public.raw r, shop.public.far f", "(*: "),
        ("select 1 as id, 2 as total", "(*: the SQL reads none"),
    ],
)
def test_a_partly_traced_model_is_named_and_its_trail_is_incomplete(project, cli, sql, named):
    def incomplete(direction, table, column):
        with open_catalog() as catalog:
            walk = getattr(catalog, direction)(table, column=column)
        return [node.urn for node in walk.incomplete]

    mart = project.model("mart", sql, project.source("raw"), columns=["id", "total"])
    project.model("top", "select total from shop.public.mart", mart, columns=["total"])
    assert f"warning {mart} {named}" in notices(project.ingest())
    assert "The trail is incomplete" in cli("upstream", "top", "--column", "total").stdout
    assert incomplete("upstream", "top", "total") == [warehouse("mart")]
    assert incomplete("downstream", "raw", "id") == [warehouse("mart")]
    if ".id" in sql or "select id" in sql:
        assert incomplete("upstream", "mart", "id") == []
    project.node(mart)["compiled_code"] = "select id, id as total from shop.public.raw"
    assert project.ingest().notices == []
    assert incomplete("upstream", "top", "total") == []


def test_a_count_and_a_constant_are_traced_in_full(project):
    project.model(
        "n", "select count(*) as id, 1 as one from shop.public.raw", project.source("raw")
    )
    assert project.ingest().notices == []


@pytest.mark.parametrize(
    ("adapter", "relation", "sql"),
    [
        ("clickhouse", "`raw`.`hits`", "select id from raw.hits final"),
        ("fabricspark", "`raw`.`hits`", "select `id` from raw.hits distribute by id"),
    ],
)
def test_each_adapters_sql_gives_column_edges(hub, adapter, relation, sql):
    project = DbtProject(adapter=adapter, database=None)
    project.model("a", sql, project.source("hits", schema="raw", relation_name=relation))
    project.ingest(hub)
    ends = (field(dataset("dbt", name), "id") for name in ("raw.hits", "public.a"))
    assert tuple(ends) in hub.column_edges()


def test_the_projects_flag_is_learnt_from_run_results_and_kept(hub, project):
    versions(project, {"enabled": None})
    args = {"which": "build", "latest_version_pointer_enabled_by_default": True}
    project.ingest(hub, run_results_paths=[project.results({}, args=args)])
    project.ingest(hub)
    assert (warehouse("orders_v2"), warehouse("orders")) in hub.edges()


def test_a_tests_where_need_not_be_text(project):
    project.test("has_id", project.model("orders"), config={"where": True})
    assert project.ingest().checks == 1
