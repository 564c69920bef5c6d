"""Envs share nothing, and a name that several of them have means the configured one."""

import json

import pytest

import lineferry
from lineferry.queries import Health, UnknownNameError
from tests.support import soda
from tests.support.dbt import DbtProject, assertion
from tests.support.events import checked, ingest_events, mysql, task_event, task_urn
from tests.support.recipes import dataset, gate, status, write_settings


def on_dbt(env):
    return dataset("dbt", "shop.public.orders", env)


@pytest.fixture
def project():
    project = DbtProject()
    project.test("has_id", project.model("orders"))
    return project


def build(project, hub, outcome, **options):
    paths = [project.results({"test.shop.has_id": outcome})] if outcome else []
    return project.ingest(hub, run_results_paths=paths, **options)


@pytest.mark.parametrize(("first", "second"), [("DEV", "PROD"), ("PROD", "DEV"), ("DEV", "QA")])
def test_an_env_without_results_does_not_show_anothers(project, hub, first, second):
    build(project, hub, "pass", env=first)
    build(project, hub, None, env=second)
    assert (status("orders", first).health, status("orders", second).health) == ("pass", "unrun")
    assert list(hub.assertions(on_dbt(first))) == [assertion("test.shop.has_id")]
    (own,) = hub.assertions(on_dbt(second))
    assert (hub.events(own), hub.health(on_dbt(first))) == ([], "PASS")


@pytest.mark.parametrize("order", [1, -1])
def test_envs_that_are_told_to_share_a_urn_still_share_no_result(project, order):
    for env, outcome in [("DEV", "pass"), ("PROD", None)][::order]:
        build(project, None, outcome, env=env, include_env_in_assertion_guid=False)
    assert status("orders", "PROD").health is Health.UNRUN


def test_soda_keeps_envs_apart():
    for env, outcome in [("PROD", "fail"), ("DEV", "pass")]:
        soda.read_scans(None, soda.write_scan(0, soda.check("row_count > 0", outcome)), env=env)
    assert (gate("orders", "PROD").passed, gate("orders", "DEV").passed) == (False, True)


@pytest.mark.parametrize("order", [1, -1])
def test_one_task_in_two_envs_shares_neither_runs_nor_edges(order):
    table = checked(mysql("out"), {"assertion": "rows", "success": True})
    for env, ending, at in [("PROD", "FAIL", 10), ("DEV", "COMPLETE", 20)][::order]:
        ingest_events([task_event(ending, at, [mysql("in")], [table])], env=env)
    assert (status("out", "PROD").health, status("out", "DEV").health) == ("error", "pass")
    with lineferry.open_catalog() as catalog:
        steps = catalog.upstream("out").steps
    assert [step.urn for step in steps] == [task_urn(), dataset("mysql", "shop.in")]


@pytest.mark.parametrize("order", [1, -1])
def test_an_exposure_shows_production(project, order):
    project.add("exposures", "exposure.shop.board", ["model.shop.orders"])
    for minute, env in enumerate(["PROD", "DEV"][::order]):
        project.minute = minute
        project.ingest(env=env)
    with lineferry.open_catalog() as catalog:
        assert [step.env for step in catalog.upstream("board").steps] == ["PROD"]


@pytest.fixture
def moved(project, hub):
    """The project ran as DEV and failed. Then `env` became PROD, and it passed."""
    for env, outcome in [("DEV", "fail"), ("PROD", "pass")]:
        write_settings(env=env, datahub={"server": hub.url}, incidents=True)
        build(project, None, outcome)


def test_the_configured_env_settles_a_name(moved, cli):
    assert cli("gate", "orders").exit_code == 0
    assert cli("gate", "orders", "--env", "dev").exit_code == 1
    assert "orders (PROD)" in cli("gate", "orders").stdout
    for command in ("upstream", "downstream", "status"):
        assert "postgres DEV" in cli(command, "orders", "--env", "DEV").stdout
    write_settings(env="QA")
    with pytest.raises(UnknownNameError, match=r"fits 2 names.*--env"):
        gate("orders")
    assert "Nothing in QA is called" in cli("gate", "orders", "--env", "QA").stderr
    assert "DataHub has no env `live`" in cli("status", "--env", "live").stderr


def test_lists_show_the_env_only_where_there_are_several(moved, cli):
    assert all(f"postgres {env}" in cli("status").stdout for env in ("DEV", "PROD"))
    assert [e["env"] for e in json.loads(cli("status", "--env", "DEV", "--json").stdout)] == ["DEV"]
    assert "lineferry retire --env DEV" in cli("doctor").stdout
    assert cli("retire", "--env", "DEV", "--yes").exit_code == 0
    assert "PROD" not in cli("status").stdout


def test_retiring_an_env_clears_it_here_and_in_datahub(moved, hub):
    old, new = (dataset("postgres", "shop.public.orders", env) for env in ("DEV", "PROD"))
    ingest_events([task_event("FAIL", 10, [mysql("in")], [mysql("out")])], env="DEV")
    ingest_events([task_event("COMPLETE", 20, [mysql("in")], [mysql("out")], dag_run="2")])
    lineferry.retire(env="DEV", yes=True)
    ingest_events([task_event("START", 30, dag_run="3")])
    with lineferry.open_catalog() as catalog:
        assert catalog.envs == ["PROD"]
    assert not any("DEV" in end for edge in hub.edges(hidden=True) for end in edge)
    assert len(hub.edges()) == 3
    assert [hub.aspect(e, "status") for e in (on_dbt("DEV"), old)] == [{"removed": True}] * 2
    assert (hub.aspect(new, "status"), hub.health(on_dbt("PROD"))) == (None, "PASS")
    of_the_check_and_the_task = [hub.aspect(e, "incidentInfo") for e in hub.urns("incident")]
    assert [each["status"]["state"] for each in of_the_check_and_the_task] == ["RESOLVED"] * 2


@pytest.mark.parametrize("with_a_connector", [False, True])
def test_doctor_takes_another_homes_env_for_a_copy(project, hub, monkeypatch, with_a_connector):
    for env in ("DEV", "PROD"):
        monkeypatch.setenv("LINEFERRY_HOME", env)
        write_settings(env=env, datahub={"server": hub.url})
        project.ingest()
        ingest_events([task_event(inputs=[mysql("in")])])
    if with_a_connector:
        hub.put(dataset("postgres", "shop.public.orders", "DEV"), "status", {"removed": False})
    assert lineferry.diagnose().splits == []
