"""What stands after many events."""

import random

import pytest

from lineferry.model import Job, Profile, Run, RunOutcome, Table, Update
from lineferry.sources.openlineage.rounds import RECENT_ROUNDS
from lineferry.sources.openlineage.state import JobState
from tests.support.events import (
    SPARK,
    checked,
    declared,
    event,
    ingest_events,
    listener_event,
    millis,
    moment,
    mysql,
    old_integration_events,
    parent,
    query_event,
    task_event,
    task_urn,
)
from tests.support.recipes import dataset, write_settings

A, B, C = "mysql:shop.a", "mysql:shop.b", "mysql:shop.c"


def day(number, kind, *names, make=task_event, second=0, **options):
    inputs = map(mysql, names)
    return make(kind, number * 100 + second, inputs, dag_run=f"day-{number}", **options)


def test_a_success_retires_our_old_edge_and_leaves_another_writers(hub):
    theirs = dataset("mysql", "shop.theirs")
    hub.put(task_urn(), "dataJobInputOutput", _edges_to(theirs))
    ingest_events([day(1, "COMPLETE", "a", "b")], hub)
    ingest_events([day(2, "COMPLETE", "a")], hub)
    assert hub.edges(hidden=True) == {
        (theirs, task_urn()),
        (dataset("mysql", "shop.a"), task_urn()),
    }


def _edges_to(urn):
    return {
        "inputDatasets": [],
        "outputDatasets": [],
        "inputDatasetEdges": [{"destinationUrn": urn}],
    }


@pytest.mark.parametrize(
    "later",
    [
        [day(2, "START", "b")],
        [day(2, "FAIL", "b")],
        [day(2, "ABORT", "b", make=listener_event, ours={"state": "skipped"})],
        [day(2, "COMPLETE", "b", make=listener_event, ours={"partial": True})],
        [day(2, "COMPLETE", "b", index=0), day(2, "FAIL", index=1)],
        [day(2, "COMPLETE", "b"), day(2, "ABORT", make=listener_event, ours={"state": "skipped"})],
    ],
    ids=["running", "failed", "skipped", "partial", "one instance failed", "found to be a skip"],
)
def test_a_run_that_has_not_succeeded_retires_nothing(graph, later):
    for each in [day(1, "COMPLETE", "a", after=["extract"]), *later]:
        graph.take(each)
    assert (graph.inputs, graph.job.after) == ({A, B}, (task_urn("extract"),))


def test_tries_instances_and_both_reporters_add_up(graph):
    graph.take(day(1, "COMPLETE", "old"), day(2, "FAIL", index=0))
    graph.take(day(2, "COMPLETE", "a", index=0, attempt=2), day(2, "COMPLETE", "b", index=1))
    graph.take(day(2, "COMPLETE", "c", index=1, make=listener_event))
    assert graph.inputs == {A, B, C}


def test_a_late_event_of_an_older_run_changes_no_edge(graph):
    assert graph.take(day(2, "COMPLETE", "b")).take(day(1, "COMPLETE", "a")).inputs == {B}


def test_memory_is_bounded_yet_endless_failures_keep_the_last_success(graph):
    graph.take(day(1, "COMPLETE", "a"))
    for number in range(2, 3 * RECENT_ROUNDS):
        graph.take(day(number, "FAIL", "b"))
    assert graph.inputs == {A, B}
    state = graph.memory.recall(JobState, task_urn())
    assert len(state.rounds) == RECENT_ROUNDS + 1


def test_rerunning_one_instance_of_an_old_dag_run_keeps_the_other_instances_edges(graph):
    graph.take(day(1, "COMPLETE", "a", index=0), day(1, "COMPLETE", "b", index=1))
    graph.take(*(day(number, "COMPLETE", "c") for number in range(2, 2 * RECENT_ROUNDS)))
    graph.take(day(1, "COMPLETE", "a", index=0, attempt=2, second=10**6))
    assert graph.inputs == {A, B}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("provider", "kind", "state"),
    [("COMPLETE", "ABORT", RunOutcome.SKIPPED), ("FAIL", "FAIL", RunOutcome.UP_FOR_RETRY)],
)
def test_the_listeners_verdict_refines_the_providers(graph, order, provider, kind, state):
    events = [
        listener_event(kind, 5, ours={"state": state.value}),
        task_event(provider, 6, outputs=[mysql("a")], ours={"listening": True}),
    ]
    for each in events[::order]:
        graph.take(each)
    assert (graph.run.outcome, graph.updated) == (state, set())


def test_last_updated_follows_success_only(graph):
    dropped = mysql("b", lifecycleStateChange={"lifecycleStateChange": "DROP"})
    graph.take(task_event("START", 1, outputs=[mysql("c")]), task_event("FAIL", 2))
    graph.take(task_event("START", 3, outputs=[mysql("a"), dropped], attempt=2))
    assert graph.updated == set()
    graph.take(task_event("COMPLETE", 4, attempt=2))
    assert (graph.updated, graph.the(Update).at) == ({A}, millis(4))


def test_outside_airflow_a_failure_is_final(graph):
    graph.take(event("FAIL", 1), event("COMPLETE", 2, outputs=[mysql("a")]))
    assert (graph.run.outcome, graph.updated) == (RunOutcome.FAILURE, set())


def test_the_listener_describes_a_task_and_its_dag(graph):
    ours = {
        "dagUrl": "http://airflow/dags/etl",
        "taskUrl": "http://airflow/dags/etl/tasks/load",
        "dagDescription": "Daily",
        "dagOwners": ["data-eng"],
        "upstreamJobs": [task_urn("rates", "fx"), "rates"],
    }
    own = {"documentation": {"description": "Loads"}, "tags": {"tags": [{"key": "kpi"}]}}
    graph.take(listener_event("START", 1, ours=ours, **own))
    graph.take(task_event("COMPLETE", 2, documentation={"description": "Daily"}))
    job, flow = graph.job, graph.flow
    assert (job.description, job.url) == ("Loads", ours["taskUrl"])
    assert (job.labels.tags, job.after) == (("urn:li:tag:kpi",), (task_urn("rates", "fx"),))
    assert (flow.description, flow.url) == ("Daily", ours["dagUrl"])
    assert [owner.urn for owner in flow.labels.owners] == ["urn:li:corpuser:data-eng"]
    assert "rates: an upstream job must be a dataJob" in graph.notices
    assert graph.take(listener_event("START", 3, dag_run="day-2")).job.labels.tags == ()


@pytest.mark.parametrize("dag", ["etl", "etl.v2"])
@pytest.mark.parametrize("order", [1, -1])
def test_openlineage_airflows_bare_endings_join_their_starts(graph, dag, order):
    for each in old_integration_events([mysql("a")], [mysql("b")], dag=dag)[::order]:
        graph.take(each)
    assert (graph.job.urn, graph.inputs, graph.updated) == (task_urn(dag=dag), {A}, {B})
    whole, task = sorted(graph.all(Run), key=lambda run: run.started_at)
    assert (whole.of, whole.outcome) == (graph.flow.urn, RunOutcome.SUCCESS)
    assert (task.parent, task.outcome) == (whole.urn, RunOutcome.SUCCESS)


def test_an_ending_without_its_start_gives_edges_and_a_notice(graph):
    graph.take(old_integration_events([mysql("a")])[2])
    assert (graph.job.urn, graph.inputs, graph.all(Run)) == (task_urn(), {A}, [])
    assert "held back until the START event" in graph.notices


@pytest.mark.parametrize("order", [1, -1])
def test_a_tasks_queries_are_part_of_the_task(graph, order):
    end = task_event(task="group.load")
    done = query_event(end, "COMPLETE", 5, outputs=[mysql("a")])
    failed = query_event(end, "FAIL", 6, outputs=[mysql("b")])
    for each in [end, done, failed][::order]:
        graph.take(each)
    assert (graph.job.urn, graph.outputs) == (task_urn("group.load"), {A, B})
    assert (graph.run.outcome, graph.updated) == (RunOutcome.SUCCESS, {A})


@pytest.mark.parametrize("order", [1, -1])
def test_a_spark_run_finds_the_airflow_task_that_started_it(graph, order):
    task = task_event()
    child = event(producer=SPARK, run_facets=parent(task["run"]["runId"], "etl.load"))
    for each in [task, child][::order]:
        graph.take(each)
    runs = {run.tool: run for run in graph.all(Run)}
    assert runs["spark"].parent == runs["airflow"].urn


def test_like_actions_of_one_spark_application_add_up(graph):
    for at, (application, name) in enumerate([("old", "c"), ("new", "a"), ("new", "b")], 1):
        facets = parent(application, "app")
        graph.take(
            event("COMPLETE", at, [mysql(name)], run=name, producer=SPARK, run_facets=facets)
        )
    assert graph.inputs == {A, B}


def test_job_and_dataset_events(graph):
    def static(at, *names):
        return {k: v for k, v in event(None, at, map(mysql, names)).items() if k != "run"}

    nested = {"fields": [{"name": "buyer", "type": "struct", "fields": [{"name": "id"}]}]}
    owned = {
        "ownership": {"owners": [{"name": "team:sales"}]},
        "dataQualityMetrics": {"rowCount": 7},
    }
    graph.take(static(2, "b"), static(1, "a"), static(3))
    graph.take({"eventTime": moment(1), "dataset": mysql("b", schema=nested, **owned)})
    assert (graph.inputs, graph.all(Run), graph.the(Profile).rows) == ({B}, [], 7)
    described = graph.facts[Table, dataset("mysql", "shop.b")]
    assert [column.name for column in described.columns] == ["buyer", "buyer.id"]
    assert described.labels.owners[0].urn == "urn:li:corpGroup:sales"


def test_reading_a_file_again_under_new_settings_renames_its_edges(hub):
    events = [event(outputs=[mysql("old")])]
    ingest_events(events, hub)
    write_settings(aliases={"mysql:shop.old": "mysql:shop.new"})
    ingest_events(events, hub)
    assert [target for _, target in hub.edges()] == [dataset("mysql", "shop.new")]


def _history(rng):
    """Some days of a mapped task with retries, skips, checks, queries and a Spark child."""
    events, at = [], 0

    def tables():
        return [
            mysql(name, *rng.sample("xyz", rng.randrange(3))) for name in rng.sample("abcde", 2)
        ]

    for number in range(rng.choice([3, 5, RECENT_ROUNDS + 4])):
        at += 20
        for index in rng.choice([[None], [None], [0, 1]]):
            for attempt in range(1, rng.choice([2, 2, 3])):
                at += rng.randrange(3)
                who = {"dag_run": f"day-{number}", "index": index, "attempt": attempt}
                kind, state = rng.choice(
                    [("COMPLETE", None)] * 3
                    + [("COMPLETE", "skipped"), ("FAIL", None), ("FAIL", "up_for_retry")]
                )
                tags = {"tags": [{"key": rng.choice("pq")}]}
                inlet = declared(platform="mysql", name=f"shop.{rng.choice('fg')}")
                check = checked(mysql("a"), {"assertion": "unique", "success": rng.random() < 0.5})
                provider = who | {"ours": {"listening": True}, "after": [rng.choice("mn")]}
                end = task_event(kind, at + 3, [check], tables(), **provider)
                child = parent(end["run"]["runId"], "etl.load")
                events += [
                    listener_event("START", at, [inlet], tags=tags, **who),
                    task_event("START", at + 1, [check, *tables()], **provider),
                    query_event(end, "COMPLETE", at + 2, tables()),
                    event("COMPLETE", at, tables(), run=str(len(events)), run_facets=child),
                    listener_event(kind, at + 2, ours={"state": state}, **who),
                    end,
                ]
        events += old_integration_events(tables(), dag="old", at=at, dag_run=f"day-{number}")
    return events


@pytest.mark.parametrize("seed", range(12))
def test_order_batching_and_repetition_change_nothing(new_graph, seed):
    rng = random.Random(seed)
    events = _history(rng)
    expected = new_graph().take(*events)
    shuffled, graph = events + rng.sample(events, len(events) // 4), new_graph()
    rng.shuffle(shuffled)
    while shuffled:
        size = rng.choice([1, 1, 2, 15])
        graph.take(*shuffled[:size])
        del shuffled[:size]
    assert len(expected.all(Job)) == 3
    assert graph.facts == expected.facts
