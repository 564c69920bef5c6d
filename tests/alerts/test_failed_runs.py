"""A failed model or task is an error: one alert, one incident and a recovery."""

import json

import pytest

import lineferry
from tests.alerts.scans import query, set_alerts, webhook
from tests.support import events
from tests.support.dbt import DbtProject, millis, warehouse
from tests.support.events import checked, ingest_events, listener_event, mysql, task_event
from tests.support.recipes import dataset
from tests.support.tools import DATA

LOG_PAGE = "https://airflow.example.com/dags/etl/runs/1/tasks/load"
CRASH = {"errorMessage": {"message": "KeyError: 'id'"}}


@pytest.fixture(autouse=True)
def settings(hook, hub):
    log = {"type": "sql", "url": "sqlite:///log.db"}
    set_alerts(webhook(hook), log, incidents=True, datahub={"server": hub.url})


def build(*endings, start=0, test="pass"):
    project = DbtProject()
    model = project.model("orders", meta={"owner": "ana"})
    other = project.test("has_id", project.model("users"))
    paths = [
        project.results({model: ending, other: test}, file=f"{n}.json", minute=n, message="no idd")
        for n, ending in enumerate(endings, start)
    ]
    project.ingest(run_results_paths=paths)


def task(day, ending, outputs=("out",), *, make=task_event, attempt=1, **options):
    at, written = 100 * day + 10 * attempt, [mysql(name) for name in outputs]
    options |= {"outputs": written, "dag_run": f"day-{day}", "attempt": attempt}
    made = [make("START", at, **options), make(ending, at + 5, **options)]
    for each in made:
        each["run"]["facets"]["airflow"]["taskInstance"]["log_url"] = LOG_PAGE
        each["job"]["facets"]["ownership"] = {"owners": [{"name": "bo"}]}
    made[1]["run"]["facets"] |= CRASH if ending == "FAIL" else {}
    return made


def incidents(hub, table):
    return sorted(each["status"]["state"] for each in hub.incidents(table).values())


def logged():
    return query("log.db", "SELECT table_name, outcome, message FROM lineferry_failures")


def test_a_model_that_fails_twice_and_is_mended(hook, hub):
    for minute, ending in enumerate(["success", "error", "skipped", "error"]):
        build(ending, start=minute)
    assert hook.titles == ["shop.public.orders: 1 model failed"]
    ((news,),) = (post["tables"] for post in hook.posts)
    (told,) = news["checks"]
    assert (news["owners"], told["name"]) == (["ana"], "dbt model orders")
    assert (told["kind"], told["state"], told["message"]) == ("model", "error", "no idd")
    assert (told["urn"], told["since"]) == (dataset("dbt", "shop.public.orders"), millis(1))
    (incident,) = hub.incidents(warehouse("orders")).values()
    assert (incident["title"], incident["status"]["state"]) == ("dbt model orders failed", "ACTIVE")
    assert "no idd" in incident["description"]
    assert logged() == [("shop.public.orders", "error", "no idd")] * 2

    build("success", start=9)
    assert hook.titles[1:] == ["shop.public.orders: 1 model recovered"]
    assert incidents(hub, warehouse("orders")) == ["RESOLVED"]
    build("error", start=10)
    build("success", "error", start=11)
    assert incidents(hub, warehouse("orders")) == ["ACTIVE", "RESOLVED", "RESOLVED"]


def test_a_builds_models_and_tests_are_one_message(hook):
    build("success")
    build("error", start=1, test="fail")
    assert hook.titles == ["shop.public.users and 1 more table: 1 check failed, 1 model failed"]


def test_a_failure_that_is_already_mended_is_only_logged(hook, hub):
    build("error", "success", start=5)
    build("error", start=1)
    assert (hook.posts, incidents(hub, warehouse("orders")), len(logged())) == ([], [], 2)


def test_a_task_with_two_tables_is_one_alert_and_one_incident(hook, hub):
    for each in task(1, "FAIL", ["a", "b"]) * 2:
        ingest_events([each])
    assert hook.titles == ["shop.a and 1 more table: 1 task failed"]
    news = hook.posts[0]["tables"][0]
    (told,) = news["checks"]
    assert (told["urn"], told["url"], news["owners"]) == (events.task_urn(), LOG_PAGE, ["bo"])
    assert (told["name"], told["message"]) == ("Task etl.load", "KeyError: 'id'")
    assert len(hub.urns("incident")) == 1
    assert [incidents(hub, dataset("mysql", f"shop.{e}")) for e in "ab"] == [["ACTIVE"]] * 2
    assert [row[0] for row in logged()] == ["shop.a", "shop.b"]
    ingest_events(task(2, "COMPLETE", ["a", "b"]))
    assert hook.titles[1:] == ["shop.a and 1 more table: 1 task recovered"]
    assert incidents(hub, dataset("mysql", "shop.a")) == ["RESOLVED"]


def test_slack_and_mail_link_to_the_run(hook, mail):
    set_alerts({"type": "slack", "webhook_url": hook.url}, mail.settings())
    ingest_events(task(1, "FAIL"))
    assert f"<{LOG_PAGE}|Open the run>" in str(hook.posts[0])
    assert f'href="{LOG_PAGE}"' in mail.mails[0].get_body(["html"]).get_content()
    text = mail.mails[0].get_body(["plain"]).get_content()
    for part in (LOG_PAGE, "Task etl.load failed: KeyError: 'id'", "Owner: bo", "Failing since"):
        assert part in text


def test_only_the_last_try_alerts(hook):
    ingest_events(task(1, "FAIL", make=listener_event, ours={"state": "up_for_retry"}))
    assert hook.posts == []
    ingest_events(task(1, "FAIL", make=listener_event, attempt=2))
    assert hook.titles == ["shop.out: 1 task failed"]


def test_real_airflows_events_alert_on_the_second_try_alone(hook):
    for line in (DATA / "openlineage/airflow3.jsonl").read_text(encoding="utf-8").splitlines():
        ingest_events([json.loads(line)])
    changes = (each for post in hook.posts for table in post["tables"] for each in table["checks"])
    (told,) = (each for each in changes if each["kind"] == "task")
    assert told["message"] == "report server refused the upload"
    assert told["url"].endswith("/tasks/publish?try_number=2")


def test_a_failure_that_turns_out_to_be_retried_still_gets_its_recovery(hook):
    ingest_events(task(1, "FAIL"))
    ingest_events(task(1, "FAIL", make=listener_event, ours={"state": "up_for_retry"}))
    ingest_events(task(1, "COMPLETE", attempt=2))
    assert hook.titles == ["shop.out: 1 task failed", "shop.out: 1 task recovered"]


def test_a_task_that_writes_nothing_alerts_nobody(hook, hub):
    ingest_events(task(1, "FAIL", []))
    assert (hook.posts, hub.urns("incident")) == ([], set())


def test_a_crash_and_the_checks_that_it_cut_short_are_one_message(hook):
    passing = checked(mysql("out"), {"assertion": "rows", "success": True})
    ingest_events(task(1, "COMPLETE", inputs=[passing]))
    ingest_events(task(2, "FAIL"))
    assert hook.titles == ["shop.out: 1 task failed, 1 check could not run"]


def test_a_retired_task_has_not_recovered(hook, hub):
    ingest_events(task(1, "FAIL"))
    lineferry.retire("etl.load", yes=True)
    assert len(hook.posts) == 1
    (urn,) = hub.urns("incident")
    assert hub.aspect(urn, "incidentInfo")["status"]["state"] == "RESOLVED"


def test_a_channel_hears_of_runs_only_if_it_wants_errors_of_that_table(hook, other_hook):
    set_alerts(webhook(hook, outcomes="fail"), webhook(other_hook, tables="b"))
    ingest_events(task(1, "FAIL", ["a", "b"]))
    assert (hook.titles, other_hook.titles) == ([], ["shop.b: 1 task failed"])
