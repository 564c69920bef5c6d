"""Results that ran on another target's tables are not credited to the manifest's."""

import pytest

from tests.support.dbt import on_dbt
from tests.support.recipes import notices

PROD, CI = '"shop"."public"."orders"', '"shop"."ci"."orders"'


@pytest.fixture
def test(project):
    return project.test("has_id", project.model("orders", relation_name=PROD))


@pytest.fixture
def run(project, test):
    def write(status, table, minute):
        code = f"select id\nfrom {table}\nwhere id is null"
        file = f"runs/{minute}.json"
        return project.results({test: status}, file=file, minute=minute, compiled_code=code)

    return write


def test_a_pass_in_ci_does_not_mend_production(hub, project, run):
    project.ingest(hub, run_results_paths=[run("fail", PROD, 0)])
    summary = project.ingest(hub, run_results_paths=[run("pass", CI, 5)])
    assert "such as shop.ci.orders, so it is of another dbt target" in notices(summary)
    assert hub.health(on_dbt("orders")) == "FAIL"


def test_nor_does_it_in_a_history_whichever_comes_first(hub, project, run):
    run("pass", CI, 10), run("fail", PROD, 5), run("pass", CI, 0)
    assert project.ingest(hub, run_results_paths=["runs/*"]).results["pass"] == 0
    assert hub.health(on_dbt("orders")) == "FAIL"


def test_a_build_that_failed_in_ci_skips_no_check_of_production(project, test, run):
    project.ingest(run_results_paths=[run("pass", PROD, 0)])
    statuses = {"model.shop.orders": "error", test: "skipped"}
    summary = project.ingest(run_results_paths=[project.results(statuses, relation_name=CI)])
    assert (summary.results["skipped"], summary.runs) == (0, 0)


def test_a_team_that_only_tests_in_staging_keeps_its_results_and_is_told(hub, project, run):
    summary = project.ingest(hub, run_results_paths=[run("fail", CI, 0)])
    assert "warning runs/0.json: it ran on other tables" in notices(summary)
    assert hub.health(on_dbt("orders")) == "FAIL"


@pytest.mark.parametrize(
    "table",
    [
        "SHOP.PUBLIC.ORDERS",
        "`public`.`orders`",
        "`shop.public.orders`",
        f"(select * from {PROD} where id > 0) dbt_subquery",
        f"{PROD} join raw.orders using (id)",
        "unnest(orders)",
    ],
)
def test_another_spelling_is_no_other_table(hub, project, run, table):
    project.adapter = "bigquery"
    project.ingest(run_results_paths=[run("pass", PROD, 0)])
    summary = project.ingest(run_results_paths=[run("fail", table, 5)])
    assert (summary.results["fail"], notices(summary)) == (1, "")


def test_a_model_that_has_moved_costs_only_its_own_old_results(project, test):
    other = project.test("has_key", project.model("lines", relation_name="shop.public.lines"))
    code = f"select 1 from {CI} join shop.public.lines using (id)"
    path = project.results({test: "pass", other: "fail"}, compiled_code=code)
    summary = project.ingest(run_results_paths=[path])
    assert (summary.results["pass"], summary.results["fail"]) == (0, 1)
    assert "such as shop.ci.orders" in notices(summary)


@pytest.mark.parametrize("other", ["ci_shop.public.m", "shop.public.m_ci", "shop.dev.ann_m"])
def test_a_target_may_change_any_part_of_a_name(project, other):
    model = project.model("m", relation_name="shop.public.m")
    test = project.test("is_empty", model, sql="select 1 from shop.public.m")
    for minute, table in enumerate(["shop.public.m", other]):
        path = project.results(
            {test: "pass"}, minute=minute, compiled_code=f"select 1 from {table}"
        )
        assert project.ingest(run_results_paths=[path]).results["pass"] == (table != other)


def test_a_snapshot_that_all_targets_share_does_not_shut_out_staging(project, run):
    snapshot = project.add("nodes", "snapshot.shop.s", relation_name="shop.public.s")
    path = project.results({snapshot: "success"}, relation_name="shop.public.s")
    project.ingest(run_results_paths=[path])
    assert project.ingest(run_results_paths=[run("fail", CI, 5)]).results["fail"] == 1
