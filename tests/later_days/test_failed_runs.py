"""A table whose model or task has failed is not healthy, whatever its checks last said."""

import json

import pytest

from lineferry.queries import Health
from tests.support import events
from tests.support.dbt import DbtProject
from tests.support.events import checked, ingest_events, listener_event, mysql, task_event
from tests.support.recipes import gate, status

CRASH = {"errorMessage": {"message": "KeyError: 'id' at postgres://me:hunter2@db"}}


class Shop:
    def __init__(self, **options):
        self.project, self.options = DbtProject(), options
        self.model = self.project.model("orders")
        self.test = self.project.test("has_id", self.model)
        self.run(0, {self.model: "success", self.test: "pass"})

    def run(self, minute, statuses, **more):
        path = self.project.results(statuses, minute=minute, **more)
        return self.project.ingest(run_results_paths=[path], **self.options)


def run_of_task(day, ending, *, make=task_event, outputs=("out",), facets=None, **options):
    at, options["dag_run"] = 100 * day + 10 * options.get("attempt", 1), f"day-{day}"
    written = [mysql(name) for name in outputs]
    made = [make("START", at, outputs=written, **options)]
    if ending:
        made.append(make(ending, at + 5, outputs=written, **options))
        made[-1]["run"]["facets"] |= facets or {}
    return made


@pytest.fixture
def written():
    """The table `out`, with a check that passes and a task that has written it."""
    passing = checked(mysql("out"), {"assertion": "rows", "success": True})
    ingest_events([*run_of_task(0, "COMPLETE"), task_event(at=50, inputs=[passing], task="check")])
    assert gate("out").passed


@pytest.mark.parametrize("options", [{}, {"entities_enabled": {"model_performance": "NO"}}])
def test_a_failed_dbt_run_blocks_until_a_later_one_succeeds(cli, options):
    shop = Shop(**options)
    shop.run(5, {shop.model: "error"}, args={"which": "run"}, message="no column named idd")
    assert status("orders").health is Health.ERROR
    for command in ("gate", "status"):
        assert "its dbt build failed" in cli(command, "orders").stdout
        assert "no column named idd" in cli(command, "orders").stdout
    assert cli("gate", "orders").exit_code == 1
    assert cli("gate", "orders", "--allow-failed-runs").exit_code == 0
    (shown,) = json.loads(cli("status", "orders", "--json").stdout)["failed_runs"]
    assert (shown["kind"], shown["error"]) == ("model", "no column named idd")
    shop.run(3, {shop.model: "success"})
    shop.run(7, {shop.model: "skipped"})
    assert not gate("orders").passed
    shop.run(9, {shop.model: "success"})
    assert (gate("orders").passed, status("orders").health) == (True, Health.PASS)


def test_a_skipped_model_has_not_succeeded(hub, monkeypatch):
    monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
    shop = Shop()
    shop.run(5, {shop.model: "skipped"})
    assert status("orders").last_run == "skipped"
    assert list(map(str, gate("orders").remarks)) == [
        "shop.public.orders: its last run was skipped"
    ]
    assert len(hub.urns("dataProcessInstance")) == 1


def test_a_failed_build_is_the_failure_upstream_of_what_reads_it():
    shop = Shop()
    mart = shop.project.model("mart", "select id from shop.public.orders", shop.model)
    shop.run(5, {shop.model: "error", shop.project.test("t", mart): "pass"})
    assert status("mart").failing_upstream.name == "shop.public.orders"
    assert (gate("mart").passed, gate("mart", upstream=True).passed) == (True, False)


@pytest.mark.parametrize("outputs", [("out",), ()])
@pytest.mark.parametrize("make", [task_event, listener_event])
def test_a_failed_task_blocks_the_tables_that_it_writes(written, make, outputs):
    ingest_events(run_of_task(1, "FAIL", make=make, outputs=outputs, facets=CRASH))
    (blocker,) = gate("out").blockers
    assert "the task etl.load failed" in blocker.reason
    assert blocker.run.error == "KeyError: 'id' at postgres://me:***@db"
    assert not gate("etl.load", upstream=True).passed
    ingest_events(run_of_task(2, None, make=make))
    ingest_events(run_of_task(3, "ABORT", make=listener_event, ours={"state": "skipped"}))
    assert status("out").health is Health.ERROR
    ingest_events(run_of_task(4, "COMPLETE", make=make))
    assert gate("out").passed


def test_a_failed_job_of_any_producer_blocks():
    ingest_events([events.event("FAIL", outputs=[mysql("out")], producer=events.SPARK)])
    assert status("out").health is Health.ERROR


def with_retries(made, retries):
    for each in made:
        each["run"]["facets"]["airflow"]["task"]["retries"] = retries
    return made


@pytest.fixture(params=["listener", "provider"])
def try_to_retry(request):
    if request.param == "listener":
        return run_of_task(1, "FAIL", make=listener_event, ours={"state": "up_for_retry"})
    return with_retries(run_of_task(1, "FAIL"), 1)


def test_a_try_that_will_be_retried_is_no_failure(written, try_to_retry):
    ingest_events(try_to_retry)
    assert (gate("out").passed, status("etl.load").last_run) == (True, "up_for_retry")
    ingest_events(with_retries(run_of_task(1, "FAIL", attempt=2), 1))
    assert not gate("out").passed


def test_a_retry_that_never_came_is_a_failure_once_the_dag_run_has_ended(written, try_to_retry):
    facets = {"airflowDagRun": {"dag": {"dag_id": "etl"}, "dagRun": {"run_id": "day-1"}}}
    end = events.event("FAIL", 190, job="etl", producer=events.PROVIDER, run_facets=facets)
    ingest_events([*try_to_retry, end])
    assert not gate("out").passed
    ingest_events(run_of_task(1, "COMPLETE", attempt=2))
    assert gate("out").passed


def test_an_error_that_airflow_never_retries_is_a_failure_at_once(written):
    final = {"errorMessage": {"message": "no", "stackTrace": "AirflowFailException: no"}}
    ingest_events(with_retries(run_of_task(1, "FAIL", facets=final), 3))
    assert [each.run.error for each in gate("out").blockers] == ["no"]


def test_one_failed_instance_fails_a_mapped_task(written):
    later = run_of_task(1, "COMPLETE", index=1, attempt=3)
    ingest_events([*run_of_task(1, "FAIL", index=0), *later])
    assert (gate("out").passed, status("etl.load").last_run) == (False, "failure")
    ingest_events(run_of_task(1, "COMPLETE", index=0, attempt=2))
    assert gate("out").passed


def test_an_instance_that_names_its_own_table_leaves_the_others_alone(written):
    ingest_events(
        run_of_task(1, "FAIL", index=0, outputs=["eu"]) + run_of_task(1, "COMPLETE", index=1)
    )
    assert (status("eu").health, status("out").health) == (Health.ERROR, Health.PASS)


def test_a_run_that_never_ended_has_not_succeeded(written):
    ingest_events(run_of_task(1, None))
    assert status("etl.load").last_run is None
    assert list(map(str, gate("out").remarks)) == ["etl.load: its last run has not ended"]


def test_a_failure_outlasts_the_retention_period(days_later):
    shop = Shop()
    shop.run(5, {shop.model: "error"})
    days_later(200)
    shop.project.ingest()
    assert status("orders").health is Health.ERROR
