"""What a run leaves out is unknown, not empty, and what comes late does not undo what is newer."""

import pytest

import lineferry
from lineferry.spool import open_spool
from tests.support import soda
from tests.support.dbt import DbtProject, on_dbt
from tests.support.events import dag_start, ingest_events, mysql, task_event, write_events
from tests.support.recipes import dataset, gate, ingest, notices, recipe
from tests.support.tools import shared

STALE = {"stateful_ingestion": {}}
ORDERS = on_dbt("orders")


@pytest.fixture
def project():
    project = DbtProject()
    raw = project.source("raw", columns=["id", "amount"], docs={"id": {"description": "The key"}})
    project.model("orders", "select * from shop.public.raw", raw, columns=["id", "amount"])
    return project


def without_catalog(project, hub, **options):
    return ingest("dbt", hub, manifest_path=project.write()["manifest_path"], **options)


def columns(hub):
    return {
        e["fieldPath"]: e["nativeDataType"] for e in hub.aspect(ORDERS, "schemaMetadata")["fields"]
    }


def test_a_run_without_a_catalog_changes_nothing(hub, project):
    project.ingest(hub)
    project.minute = 5
    assert without_catalog(project, hub).delivery.sent == 0
    assert (columns(hub), len(hub.column_edges())) == ({"id": "integer", "amount": "integer"}, 6)


def test_nor_does_one_without_compiled_sql(hub, project):
    project.test("t", "model.shop.orders", sql="select 1", raw_code="select {{ 1 }}")
    project.ingest(hub)
    project.minute = 5
    for node in project.sections["nodes"].values():
        node["compiled_code"] = None
    assert without_catalog(project, hub).delivery.sent == 0


def test_a_column_that_is_added_before_the_next_catalog_joins_the_known_ones(hub, project):
    project.ingest(hub)
    project.minute = 5
    project.model("orders", "select *, id as key from shop.public.raw", "source.shop.raw.raw")
    without_catalog(project, hub)
    assert columns(hub) == {"id": "integer", "amount": "integer", "key": ""}
    assert any(target.endswith(",key)") for _, target in hub.column_edges())


def test_a_catalog_that_comes_late_completes_the_newer_manifest(hub, project):
    project.minute = 5
    project.node("model.shop.orders")["description"] = "new"
    without_catalog(project, hub)
    project.minute = 0
    project.node("model.shop.orders")["description"] = "old"
    project.ingest(hub)
    assert (columns(hub), len(hub.column_edges())) == ({"id": "integer", "amount": "integer"}, 6)
    assert hub.aspect(ORDERS, "datasetProperties")["description"] == "new"


@pytest.mark.corpus
def test_real_artifacts_lose_nothing_without_their_catalog(hub):
    paths = {f"{e}_path": shared("samples/dbt/shop", f"{e}.json") for e in ("manifest", "catalog")}
    whole = ingest("dbt", hub, **paths)
    partial = ingest("dbt", hub, manifest_path=paths["manifest_path"])
    assert (partial.column_edges, partial.delivery.sent) == (whole.column_edges, 0)


def test_an_event_without_a_schema_keeps_the_columns():
    ingest_events([task_event(inputs=[mysql("a", "id")])])
    ingest_events([task_event(at=20, inputs=[mysql("a")], dag_run="2")])
    with lineferry.open_catalog() as catalog:
        assert [column.name for column in catalog.schema("a").columns] == ["id"]


def test_an_older_manifest_removes_and_revives_nothing(hub, project):
    old = DbtProject(folder="old")
    for name in ("orders", "deleted"):
        old.model(name, description="old")
    old_results = old.results({old.test("gone", "model.shop.orders"): "fail"})
    project.minute = 60
    test = project.test("has_id", project.model("newer"))
    project.ingest(hub, run_results_paths=[project.results({test: "fail"}, minute=60)], **STALE)
    edges = hub.edges()
    late = old.ingest(hub, run_results_paths=[old_results], **STALE)
    assert (late.retired, hub.edges()) == (0, edges)
    assert "older than one that is already recorded" in notices(late)
    assert (hub.health(on_dbt("newer")), gate("newer").passed) == ("FAIL", False)
    assert hub.aspect(ORDERS, "datasetProperties")["description"] == ""
    assert hub.assertions(ORDERS) == {}
    with pytest.raises(lineferry.InputError, match="Nothing is called"):
        gate("deleted")


def test_in_a_glob_each_project_has_its_own_time(hub):
    shop, ads = DbtProject(folder="p/shop"), DbtProject("ads", database="ads", folder="p/ads")
    for name in "abcd":
        shop.model(name), ads.model(name)
    for shop.minute, ads.minute in [(10, 10), (5, 20)]:
        shop.write(), ads.write()
        assert ingest("dbt", hub, manifest_path="p/*/manifest.json", **STALE).retired == 0
        shop.remove("model.shop.a")


def test_an_older_list_of_tasks_removes_no_newer_task(hub):
    new = [dag_start(100, "load", "more"), task_event(at=110, inputs=[mysql("a")], task="more")]
    ingest_events(new, hub)
    assert ingest_events([dag_start(10, "load", dag_run="day-0")], hub).retired == 0
    assert len(hub.edges()) == 1


TAGGERS = {
    "ours": {"type": "simple_add_dataset_tags", "config": {"tag_urns": ["urn:li:tag:gold"]}},
    "DataHub's": {
        "type": "pattern_add_dataset_tags",
        "config": {"tag_pattern": {"rules": {".*": ["urn:li:tag:gold"]}}},
    },
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("tagger", TAGGERS)
@pytest.mark.parametrize("source", ["soda", "openlineage", "dbt"])
def test_taking_a_transformer_out_takes_its_tag_back(hub, project, source, tagger):
    scan = str(soda.write_scan(0, soda.check("row_count > 0")))
    place = {"pipeline": "daily", "platform": "postgres", "database": "shop", "schema": "sales"}
    path = str(write_events([task_event(inputs=[mysql("a")])]))
    table, config = {
        "soda": (soda.table("orders"), {"results_path": scan, **place}),
        "openlineage": (dataset("mysql", "shop.a"), {"events_path": path}),
        "dbt": (ORDERS, project.write()),
    }[source]
    hub.put(table, "globalTags", {"tags": [{"tag": "urn:li:tag:theirs"}]})
    for transformers, tags in [([TAGGERS[tagger]], {"gold", "theirs"}), ([], {"theirs"})] * 2:
        lineferry.ingest(recipe(source, hub, **config) | {"transformers": transformers})
        assert {
            e["tag"].rpartition(":")[2] for e in hub.aspect(table, "globalTags")["tags"]
        } == tags


def test_the_spool_takes_back_no_tag_of_a_recipe(hub):
    path = write_events([task_event(inputs=[mysql("a")])])
    whole = recipe("openlineage", hub, events_path=path)
    lineferry.ingest(whole | {"transformers": [TAGGERS["ours"]]})
    open_spool().write([task_event(at=20, inputs=[mysql("a")], dag_run="2")])
    lineferry.flush(whole)
    assert hub.aspect(dataset("mysql", "shop.a"), "globalTags")["tags"]
