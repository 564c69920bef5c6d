"""`ignore` leaves datasets out of every source, and follows changes to its list."""

import itertools
import json

import pytest

import lineferry
from lineferry.model import Statement, Table
from lineferry.naming.dbt_files import is_dbt_file
from tests.support import facts
from tests.support.dbt import DbtProject, assertion, on_dbt, warehouse
from tests.support.events import (
    checked,
    ingest_events,
    mysql,
    table,
    task_event,
    task_urn,
    write_events,
)
from tests.support.recipes import (
    dataset,
    field,
    recipe,
    status,
    submit_facts,
    write_settings,
    write_yaml,
)

TMP = dataset("s3", "lake/tmp/orders")
RAW, MART = dataset("mysql", "shop.raw"), dataset("mysql", "shop.mart")


@pytest.fixture
def ignore(hub):
    def write(*patterns):
        write_settings(datahub={"server": hub.url}, ignore=list(patterns))

    write()
    return write


def copying(source, target, read, written):
    origin = {"namespace": source["namespace"], "name": source["name"], "field": read}
    lineage = {"columnLineage": {"fields": {written: {"inputFields": [origin]}}}}
    return {"inputs": [source], "outputs": [target | {"facets": lineage}]}


def tasks():
    tmp = table("s3://lake", "tmp/orders")
    failing = checked(tmp, {"assertion": "rows", "success": False})
    return [
        task_event(task="export", **copying(mysql("raw"), tmp, "id", "key")),
        task_event(task="load", **copying(failing, mysql("mart"), "key", "order_id")),
    ]


def project():
    shop = DbtProject()
    raw = shop.source("raw")
    tmp = shop.model("tmp", "select id as key from shop.public.raw", raw, columns=["key"])
    shop.model("mart", "select key as order_id from shop.public.tmp", tmp, columns=["order_id"])
    results = shop.results({shop.test("has_key", tmp, column="key"): "fail", tmp: "success"})
    return shop, {"run_results_paths": [results]}


def shown(hub):
    live = {urn for kind in ("dataset", "assertion") for urn in hub.urns(kind)}
    live = {urn for urn in live if not (hub.aspect(urn, "status") or {}).get("removed")}
    return live, hub.edges(), hub.column_edges()


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_lineage_passes_from_task_to_task_in_either_order(hub, ignore, order):
    ignore("s3:lake/tmp/*")
    assert [ingest_events([tasks()[n]]).ignored for n in order] == [1, 1]
    export, load = task_urn("export"), task_urn("load")
    assert shown(hub) == (
        {RAW, MART},
        {(RAW, export), (RAW, load), (load, MART)},
        {(field(RAW, "id"), field(MART, "order_id"))},
    )
    assert "lake/tmp" not in json.dumps(hub.aspect(load, "dataJobInputOutput"))


def test_a_dbt_model_goes_with_its_table_and_its_tests(hub, ignore):
    ignore("postgres:public.tmp")
    shop, options = project()
    summary = shop.ingest(**options)
    live, edges, columns = shown(hub)
    assert (summary.ignored, summary.tables, summary.checks, summary.runs) == (1, 2, 0, 0)
    assert live == {name(each) for each in ("raw", "mart") for name in (on_dbt, warehouse)}
    assert (on_dbt("raw"), on_dbt("mart")) in edges
    assert (field(on_dbt("raw"), "id"), field(on_dbt("mart"), "order_id")) in columns


def test_patterns_take_back_and_bring_back_though_no_source_is_read_again(hub, ignore):
    shop, options = project()
    shop.ingest(**options)
    ingest_events(tasks())
    before = shown(hub)
    assert {TMP, on_dbt("tmp"), assertion("test.shop.has_key")} <= before[0]

    ignore("s3:lake/tmp/*", "*.tmp")
    assert [lineferry.flush().ignored for _ in range(2)] == [2, 0]
    live, edges, columns = shown(hub)
    assert not [urn for urn in live if "tmp" in urn or "assertion" in urn]
    assert {(on_dbt("raw"), on_dbt("mart")), (RAW, task_urn("load"))} <= edges
    assert not [edge for edge in edges if "tmp" in repr(edge)]
    assert not [edge for edge in columns if "tmp" in edge[0] and "tmp" not in edge[1]]
    with pytest.raises(lineferry.LineferryError):
        status("public.tmp")

    ignore("s3:lake/tmp/*")
    lineferry.flush()
    assert (status("public.tmp").health.value, TMP in shown(hub)[0]) == ("fail", False)
    ignore()
    lineferry.flush()
    assert shown(hub) == before
    assert "older" not in repr(shop.ingest(**options).notices)


def test_what_was_never_sent_comes_once_its_pattern_is_removed(hub, ignore):
    ignore("*tmp*")
    shop, options = project()
    shop.ingest(**options)
    ingest_events(tasks())
    ignore()
    lineferry.flush()
    assert {TMP, on_dbt("tmp"), assertion("test.shop.has_key")} <= shown(hub)[0]
    assert (on_dbt("raw"), on_dbt("mart")) not in hub.edges()
    shop.ingest(**options)
    assert hub.health(on_dbt("tmp")) == "FAIL"


def test_what_a_person_retired_stays_retired(ignore):
    submit_facts([facts.check("rows", at=1), facts.check("ids", at=1)])
    lineferry.retire("orders", check="rows", yes=True)
    for patterns in (["orders"], []):
        ignore(*patterns)
        submit_facts([facts.check("rows", at=1)])
    assert [check.name for check in status("orders").checks] == ["ids"]


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_chain_and_a_cycle_of_ignored_tables_are_passed_through(hub, ignore, order):
    ignore("tmp?")
    steps = [("a", "tmp1", "raw", "tmp2"), ("b", "tmp2", "tmp1"), ("c", "orders", "tmp2")]
    for number in order:
        submit_facts([facts.reads(*steps[number])], hub)
    assert hub.edges() == {(facts.table("raw"), facts.ORDERS)}
    submit_facts([facts.reads("a", "tmp1", "other")], hub)
    assert hub.column_edges() == {(field(facts.table("other"), "id"), field(facts.ORDERS, "id"))}


def test_the_summary_counts_them(ignore, cli):
    ignore("s3://lake/tmp/*")
    write_yaml("events.yml", recipe("openlineage", events_path=write_events(tasks())))
    assert "Ignored  1 dataset" in cli("ingest", "-c", "events.yml").stdout


@pytest.mark.parametrize("pattern", ["s3:lake/tmp/*", "TMP/*", "s3://lake/*", "*,prod)", "order?"])
def test_patterns_are_those_of_alert_routes(hub, ignore, pattern):
    ignore(pattern)
    other = dataset("gcs", "sea/orders/x", "DEV")
    submit_facts([Statement(urn, (Table(urn),)) for urn in (TMP, other)], hub)
    assert hub.urns("dataset") == {other}


UPLOADED = [
    *("manifest.json", "run_results.json", "graph.gpickle", "graph_summary.json"),
    *("partial_parse.msgpack", "compiled/shop/models/a.sql", "run/shop/seeds/b.csv"),
]


def test_dbts_own_files_are_never_datasets(hub, ignore):
    folder = "shop/manual__2026-01-15T00:00:00+00:00/orders.run/1/target"
    files = [table("s3://artifacts", f"{folder}/{name}") for name in UPLOADED]
    summary = ingest_events([task_event(outputs=[mysql("mart"), *files])])
    assert (hub.urns("dataset"), summary.ignored) == ({MART}, len(UPLOADED))


@pytest.mark.parametrize(
    "folder", ["tmp/tmp42t38ew2", "lake/shop/scheduled__2026-01-15T00:00:00+00:00/codes_seed/2"]
)
def test_so_is_all_else_that_cosmos_uploads(folder):
    assert is_dbt_file("s3", f"{folder}/target/run/shop/lookups/codes.csv")


@pytest.mark.parametrize("path", ["a/manifest.json", "a/target/x.json", "a/target/run/1/x.csv"])
def test_other_files_with_like_names_are(path):
    assert not is_dbt_file("s3", path)
