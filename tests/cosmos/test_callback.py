"""What the callback hands over, and how the runs of single tasks add up to the project."""

import itertools
import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import pytest

import lineferry
from lineferry.spool import open_spool
from lineferry_airflow.cosmos import report
from tests.cosmos import shop
from tests.cosmos.shop import live
from tests.support.dbt import DbtProject, assertion, on_dbt, warehouse
from tests.support.recipes import field, status, write_settings
from tests.support.serving import team_server


@pytest.fixture
def connected(hub):
    write_settings(datahub={"server": hub.url})
    return hub


def spooled():
    spool = open_spool()
    return b"".join(map(spool.read, spool.names()))


def run_task(project, statuses, *, freshness=False, flush=True, context=None, **arguments):
    """As dbt leaves it: only what ran is compiled."""
    project.minute += 1
    project.folder = Path(f"task{project.minute}", "target")
    (project.freshness if freshness else project.results)(statuses, minute=project.minute)
    path = Path(project.write()["manifest_path"])
    manifest = json.loads(path.read_text())
    nodes = {k: v for name in project.sections for k, v in manifest[name].items()}
    manifest["child_map"] = {name: [] for name in nodes}
    for name, node in nodes.items():
        if name not in statuses and node.get("config", {}).get("materialized") != "ephemeral":
            node.pop("compiled_code", None)
        for parent in node["depends_on"]["nodes"]:
            manifest["child_map"][parent].append(name)
    path.write_text(json.dumps(manifest))
    report(project.folder.parent, context=context, **arguments)
    return lineferry.flush() if flush else None


def chain():
    project = DbtProject()
    raw = project.source("raw")
    a = project.model("a", "select id as key from shop.public.raw", raw, columns=["key"])
    b = project.model("b", "select * from shop.public.a", a, columns=["key"])
    inner = "select * from shop.public.b"
    e = project.model("e", inner, b, columns=(), config={"materialized": "ephemeral"})
    sql = f"with __dbt__cte__e as ({inner}) select * from __dbt__cte__e"
    return project, [a, b, project.model("c", sql, e, columns=["key"])]


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_tasks_in_any_order_add_up_to_what_a_whole_manifest_gives(connected, order):
    project, models = chain()
    project.add("exposures", "exposure.shop.board", [models[0], models[2]])
    for number in order:
        assert run_task(project, {models[number]: "success"}).retired == 0
    added_up = connected.edges(), connected.column_edges(), live(connected, "dataset")
    assert (field(on_dbt("e"), "key"), field(on_dbt("c"), "key")) in added_up[1]
    project.minute += 1
    project.ingest(catalog_path=None)
    assert (connected.edges(), connected.column_edges(), live(connected, "dataset")) == added_up


def test_a_line_does_not_grow_with_the_project():
    project, (_, b, _) = chain()
    run_task(project, {b: "success"}, flush=False)
    small = len(spooled())
    for number in range(500):
        project.model(f"other_{number}")
    run_task(project, {b: "success"}, flush=False)
    assert len(spooled()) == 2 * small


def test_a_task_keeps_what_a_recipe_knows_and_takes_its_options(connected):
    project, (a, _, _) = chain()
    test = project.test("has_key", a, column="key", attached_node=a)
    options = {"platform_instance": "eu", "git_info": {"repo": "acme/shop"}}
    project.ingest(**options)
    before = live(connected, "dataset"), live(connected, "assertion"), connected.column_edges()
    project.node(a)["raw_code"] += " -- edited"
    run_task(project, {a: "success", test: "fail"})

    after = live(connected, "dataset"), live(connected, "assertion"), connected.column_edges()
    assert (after, status("public.a").health.value) == (before, "fail")
    with lineferry.open_catalog() as catalog:
        schema = catalog.schema("public.a")
    assert (schema.sql[-6:], schema.columns[0].type) == ("edited", "integer")
    assert "acme/shop" in schema.url


def test_the_callback_takes_options_of_its_own(connected):
    project, (a, _, _) = chain()
    run_task(project, {a: "success"}, lineferry_config={"env": "DEV"}, bucket_name="for others")
    assert {urn[-4:] for urn in connected.urns("dataset")} == {"DEV)"}


def test_a_task_retires_only_the_deleted_tests_of_its_own_model(connected):
    project, (a, b, c) = chain()
    gone, idle = (project.test(name, a, column="key") for name in ("gone", "idle"))
    other = project.test("other", b, column="key")
    run_task(
        project, dict.fromkeys((a, b, c), "success") | {gone: "fail", idle: "pass", other: "pass"}
    )
    run_task(project, {a: "success"}, flush=False)
    spool = open_spool()
    late = spooled()
    lineferry.flush()
    for node in (gone, other, c):
        project.remove(node)
    added = project.test("added", a, column="key")

    assert run_task(project, {added: "pass"}).retired == 1
    spool.write([late])
    lineferry.flush()
    assert live(connected, "assertion") == set(map(assertion, (idle, added, other)))
    assert status("public.a").health.value == "pass"

    project.minute += 1
    project.ingest(stateful_ingestion={})
    assert assertion(other) not in live(connected, "assertion")
    assert on_dbt("c") not in live(connected, "dataset")


def test_a_run_that_arrives_after_its_tests_still_gives_column_lineage(connected):
    project, models = chain()
    for model in models:
        run_task(project, {model: "success"}, flush=False)
        run_task(project, {project.test(f"of_{model[-1]}", model): "pass"}, flush=False)
    lines, spool = spooled().splitlines(), open_spool()
    spool.delete(spool.names())
    for line in lines[::-1]:
        spool.write([line])
        lineferry.flush()
    edges = connected.column_edges()
    assert (field(on_dbt("raw"), "id"), field(on_dbt("a"), "key")) in edges
    assert (field(on_dbt("e"), "key"), field(on_dbt("c"), "key")) in edges


def test_a_recipe_finds_an_ephemeral_models_sql_in_the_results(connected):
    project, (_, _, c) = chain()
    inner = "select key, ')' as mark -- )\nfrom shop.public.b"
    sql = f"with __dbt__cte__e as (\n{inner}\n) select * from __dbt__cte__e"
    for node in ("model.shop.e", c):
        del project.node(node)["compiled_code"]
    path = Path(project.results({c: "success"}))
    results = json.loads(path.read_text())
    results["results"][0]["compiled_code"] = sql
    path.write_text(json.dumps(results))
    project.ingest(run_results_paths=[str(path)])
    assert (field(warehouse("b"), "key"), field(on_dbt("e"), "key")) in connected.column_edges()


def test_a_task_of_one_source_says_nothing_of_the_others():
    project = DbtProject()
    limits = {"freshness": {"error_after": {"count": 1, "period": "day"}}}
    one, other = (project.source(name, **limits) for name in ("one", "other"))
    for source in (one, other):
        run_task(project, {source: "pass"}, freshness=True)
    task = SimpleNamespace(dag_id="shop", extra_context={"dbt_node_config": {"unique_id": other}})
    run_task(project, {}, freshness=True, context={"task": task})
    health = [status(warehouse(name)).health.value for name in ("one", "other")]
    assert health == ["pass", "error"]


def test_ignored_models_are_passed_through_from_task_to_task(hub):
    write_settings(datahub={"server": hub.url}, ignore=["public.a"])
    project, (a, b, _) = chain()
    for model in (a, b):
        run_task(project, {model: "success"})
    assert (field(on_dbt("raw"), "id"), field(on_dbt("b"), "key")) in hub.column_edges()
    assert warehouse("a") not in hub.urns("dataset")


def test_variables_stay_behind():
    project, (a, _, _) = chain()
    project.folder = Path("target")
    project.write()
    project.results({a: "success"}, args={"which": "run", "vars": {"region": "a private value"}})
    report(".")
    assert b"shop.public.raw" in spooled()
    assert b"private" not in spooled()


@pytest.mark.parametrize("file", ["manifest.json", "run_results.json"])
@pytest.mark.parametrize("content", [None, "", '{"results": [', "[]", '{"results": 1}'])
def test_it_never_raises(runs, caplog, file, content):
    caplog.set_level("INFO")
    shutil.copytree(runs["bad"].tasks[0], "task")
    path = Path("task/target", file)
    path.unlink() if content is None else path.write_text(content)
    report("task")
    assert (spooled(), "lineferry" in caplog.text) == (b"", True)


def test_numbers_that_only_python_writes_cost_no_result():
    project, (a, _, _) = chain()
    project.node(a)["meta"] = {"limit": float("nan")}
    run_task(project, {project.test("has_key", a): "fail"})
    assert status("public.a").health.value == "fail"


def test_a_filtered_dag_and_a_mere_compile_are_not_reported(runs):
    report(runs["bad"].tasks[0], context={"task": SimpleNamespace(dag_id="hidden")})
    project, (a, _, _) = chain()
    project.folder = Path("target")
    project.write()
    project.results({a: "success"}, args={"which": "compile"})
    report(".")
    assert spooled() == b""


@pytest.mark.slow
def test_it_reports_to_the_teams_server_even_after_an_outage(runs, tmp_path, monkeypatch):
    with team_server(tmp_path / "server") as server:
        server.use(monkeypatch)
        *first, last = runs["bad"].tasks
        monkeypatch.setattr("lineferry_airflow.cosmos._SECONDS_FOR_THE_SERVER", 60)
        for task in first:
            report(task)
        assert spooled() == b""
        server.stop()
        report(last)
        assert b"unique_orders_id" in spooled()
        server.start()
        lineferry.flush()
        assert (shop.outcomes()[shop.UNIQUE], shop.health("refunds")) == (["fail"], "error")
