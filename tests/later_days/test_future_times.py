"""A time in the future counts as the time of its first recording."""

from datetime import timedelta

import pytest

import lineferry
from lineferry import clock
from tests.support import dbt, events, soda
from tests.support.events import checked, ingest_events, mysql, task_event
from tests.support.recipes import dataset, gate, notices, status

HOUR = 3600


def from_now(seconds, beginning):
    """The seconds since `beginning` of a time that far from now."""
    return (clock.now() + 1 - beginning) / 1000 + seconds


def by_soda(outcome, ahead):
    second = from_now(ahead, clock.to_millis(soda.START))
    path = soda.write_scan(second, soda.check("row_count > 0", outcome))
    return lambda: soda.read_scans(None, path)


def by_openlineage(outcome, ahead):
    table = checked(mysql("orders"), {"assertion": "rows", "success": outcome == "pass"})
    event = task_event(at=from_now(ahead, events.millis(0)), inputs=[table], dag_run=outcome)
    return lambda: ingest_events([event])


def by_dbt(outcome, ahead):
    project = dbt.DbtProject(folder=f"{outcome}{ahead}")
    test = project.test("has_id", project.model("orders"))
    project.minute = from_now(ahead, dbt.millis()) / 60
    path = project.results({test: outcome}, minute=project.minute)
    return lambda: project.ingest(run_results_paths=[path], tag_prefix=str(clock.now()))


def by_freshness(outcome, ahead):
    project = dbt.DbtProject(folder=f"{outcome}{ahead}")
    source = project.source("orders", freshness={"error_after": {"count": 1, "period": "day"}})
    word = "error" if outcome == "fail" else outcome
    path = project.freshness({source: word}, minute=from_now(ahead, dbt.millis()) / 60)
    return lambda: project.ingest(sources_path=path, tag_prefix=str(clock.now()))


@pytest.fixture(params=[by_soda, by_openlineage, by_dbt, by_freshness])
def report(request, hub, monkeypatch):
    monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
    return request.param


def times_in(hub):
    (urn,) = hub.urns("assertion")
    return [event["timestampMillis"] for event in hub.events(urn)]


def test_a_pass_from_the_future_hides_no_later_failure(report, hub):
    began = clock.now()
    assert "over five minutes ahead" in notices(report("pass", 9 * HOUR)())
    assert began - 10 <= times_in(hub)[0] <= clock.now()
    report("fail", 0)()
    assert not gate("orders", max_age=timedelta(hours=1)).passed
    (urn,) = hub.urns("assertion")
    assert hub.events(urn)[0]["result"]["type"] == "FAILURE"


def test_reading_it_again_adds_nothing_even_once_its_time_has_passed(report, hub, days_later):
    read = report("pass", 9 * HOUR)
    read()
    first = times_in(hub)
    for days in (0, 2):
        days_later(days)
        lineferry.flush()
        read()
        assert times_in(hub) == first
        assert len(status("orders").checks[0].history) == 1


def test_a_clock_that_is_a_little_fast_is_believed(report, hub):
    assert notices(report("pass", 240)()) == ""
    assert times_in(hub)[0] > clock.now()


def test_results_from_the_future_keep_their_order():
    second = from_now(9 * HOUR, clock.to_millis(soda.START))
    later = soda.write_scan(second + 60, soda.check("row_count > 0", "fail"))
    soda.read_scans(None, later, soda.write_scan(second, soda.check("row_count > 0")))
    assert [each.outcome for each in status("orders").checks[0].history] == ["fail", "pass"]


def test_a_future_event_does_not_pin_the_edges_of_its_job(hub):
    for ahead, name in [(9 * HOUR, "old"), (0, "new")]:
        at = from_now(ahead, events.millis(0))
        ingest_events([task_event(at=at, inputs=[mysql(name)], dag_run=name)], hub)
    assert hub.edges() == {(dataset("mysql", "shop.new"), events.task_urn())}


def test_a_future_manifest_does_not_pin_its_models(hub):
    project = dbt.DbtProject()
    for ahead, description in [(9 * HOUR, "old"), (0, "new")]:
        project.model("orders", description=description)
        project.minute = from_now(ahead, dbt.millis()) / 60
        project.ingest(hub)
    assert hub.aspect(dbt.on_dbt("orders"), "datasetProperties")["description"] == "new"
