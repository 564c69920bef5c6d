"""Dated inputs end the same in any order, however often, whenever a server is set."""

import random
from functools import partial

import pytest

import lineferry
from tests.support import soda
from tests.support.datahub import FakeDataHub
from tests.support.dbt import DbtProject
from tests.support.end_states import answers, differences, shown_in
from tests.support.events import checked, dag_start, ingest_events, mysql, task_event
from tests.support.recipes import ingest, write_settings

ENVS = ("PROD", "DEV")
DAYS = 3


def dbt_runs(rng, env):
    """Models and tests come and go, SQL changes, builds fail, and some runs have no catalog."""
    for day in range(DAYS):
        project = DbtProject(folder=f"dbt/{env}/{day}")
        project.minute = minute = 100 * day + ENVS.index(env)
        sources = {name: project.source(name, columns=["id", name]) for name in ("x", "y")}
        statuses = {}
        for name in ("kept", "too", *rng.sample("abc", 2)):
            parent = rng.choice("xy")
            sql = f"select * from shop.public.{parent}"
            model = project.model(name, sql, sources[parent], columns=["id", parent], tags=[parent])
            statuses[model] = rng.choice(["success", "success", "error", "skipped"])
            if name == "kept" or rng.random() < 0.7:
                statuses[project.test(f"of_{name}", model)] = rng.choice(["pass", "fail", "warn"])
            if rng.random() < 0.2:
                project.node(model)["compiled_code"] = None
        project.add("exposures", "exposure.shop.board", [rng.choice(list(statuses)[:1])])
        paths = project.write()
        if rng.random() < 0.5:
            del paths["catalog_path"]
        options = {"env": env, "include_env_in_assertion_guid": True, "stateful_ingestion": {}}
        results = [project.results(statuses, minute=minute)]
        yield partial(ingest, "dbt", **paths, run_results_paths=results, **options)


def soda_scans(rng, env):
    """Two files, whose checks come and go, and a last scan that may not connect."""
    for day in range(DAYS):
        for number, file in enumerate(["a.yml", "b.yml"]):
            found = [
                soda.check(
                    "row_count > 0", rng.choice(["pass", "fail"]), file=file, name=file + name
                )
                for name in rng.sample("pqr", 2)
            ]
            path = soda.write_scan(100 * day + number, *found)
            yield partial(soda.read_scans, None, path, env=env)
    if rng.random() < 0.5:
        path = soda.write_scan(100 * DAYS, errors=['Could not connect to data source "shop"'])
        yield partial(soda.read_scans, None, path, env=env)


def airflow_events(rng, env):
    """A task is renamed, a check is renamed, edges change, and tries fail."""
    dag = rng.choice(["etl", f"etl_{env}"])
    renamed_on, check_renamed_on = rng.randrange(1, DAYS + 1), rng.randrange(1, DAYS + 1)
    for day in range(DAYS):
        at, task = 100 * day + 10, "new" if day >= renamed_on and dag != "etl" else "old"
        who = {"dag": dag, "dag_run": f"day-{day}"}
        check = {"assertion": f"rows {day >= check_renamed_on}", "success": rng.random() < 0.5}
        tables = [checked(mysql("in"), check), mysql(rng.choice("uv"), "id")], [mysql("out")]
        # The error for a check that a failed run lacks is dated at the run's start, if known yet.
        ending = rng.choice([("COMPLETE", at + 2), ("COMPLETE", at + 2), ("FAIL", at + 1)])
        for each in (
            dag_start(at, task, **who),
            task_event("START", at + 1, outputs=tables[1], task=task, **who),
            task_event(*ending, *tables, task=task, **who),
        ):
            yield partial(ingest_events, [each], env=env)


def end_state(inputs, server_from, home, monkeypatch):
    monkeypatch.setenv("LINEFERRY_HOME", home)
    with FakeDataHub() as hub:
        write_settings(incidents=True)
        for number, read in enumerate([*inputs, lineferry.flush]):
            if number == server_from:
                write_settings(incidents=True, datahub={"server": hub.url})
            assert read().exit_code == 0
        assert hub.skipped == []
        return answers(), shown_in(hub)


@pytest.mark.parametrize(
    "seed", [*range(3), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 8))]
)
def test_order_repetition_and_the_server_change_nothing(seed, monkeypatch):
    rng = random.Random(seed)
    makers = (dbt_runs, soda_scans, airflow_events)
    inputs = [each for env in ENVS for make in makers for each in make(rng, env)]
    expected = end_state(inputs, 0, "in-order", monkeypatch)
    assert {each["status"]["health"] for each in expected[0].values()} >= {"fail", "unchecked"}
    shuffled = inputs + rng.sample(inputs, len(inputs) // 4)
    rng.shuffle(shuffled)
    found = end_state(shuffled, rng.randint(0, len(shuffled)), "shuffled", monkeypatch)
    assert list(differences(found, expected)) == []
