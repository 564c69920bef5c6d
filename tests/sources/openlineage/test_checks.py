"""No false green."""

import pytest

from lineferry.model import Outcome, Result
from tests.support.check_names import check_name
from tests.support.events import checked, declared, event, ingest_events, millis, mysql, task_event
from tests.support.recipes import dataset


def checking(*assertions, kind="COMPLETE", at=10, make=event, **options):
    return make(kind, at, [checked(mysql("a"), *assertions)], **options)


@pytest.mark.parametrize(
    ("fields", "outcome"),
    [
        ({"success": True}, Outcome.PASS),
        ({"success": False}, Outcome.FAIL),
        ({"success": False, "severity": "warn"}, Outcome.WARN),
        ({"success": False, "status": "error", "severity": "warn"}, Outcome.ERROR),
        ({"success": False, "status": "skip"}, Outcome.SKIPPED),
        ({"success": True, "outcome": "warn"}, Outcome.WARN),
        ({"success": True, "outcome": "error"}, Outcome.ERROR),
        ({"success": False, "outcome": "pass"}, Outcome.FAIL),
        ({"success": True, "outcome": "fine"}, Outcome.ERROR),
        ({}, Outcome.ERROR),
    ],
)
def test_outcomes(graph, fields, outcome):
    assert graph.take(checking({"assertion": "unique", **fields})).the(Result).outcome is outcome


@pytest.mark.parametrize(
    ("actual", "value"),
    [("25", 25), ("0.5", 0.5), (2**53 + 1, 2**53 + 1), ("NaN", None), ("x", None)],
)
def test_measured_values(graph, actual, value):
    graph.take(checking({"assertion": "min", "success": True, "actual": actual}))
    assert graph.the(Result).value == value


def test_each_expectation_shows_its_type_and_column_in_datahub(hub):
    kind = "expect_column_values_to_not_be_null"
    ingest_events(
        [
            checking(
                {"assertion": kind, "column": "id", "success": True},
                {"expectationType": kind, "column": "day", "success": True},
                {
                    "assertion": kind,
                    "column": "day",
                    "outcome": "fail",
                    "value": 3,
                    "message": "3!",
                },
                kind="FAIL",
            )
        ],
        hub,
    )
    urn = dataset("mysql", "shop.a")
    found = {check_name(info): check for check, info in hub.assertions(urn).items()}
    assert set(found) == {f"[nightly] {kind} on {end}" for end in ("id", "day", "day (2)")}
    (failure,) = hub.events(found[f"[nightly] {kind} on day (2)"])
    assert failure["result"]["nativeResults"] == {
        "column": "day",
        "value": "3",
        "message": "3!",
        "outcome": "fail",
    }
    assert hub.health(urn) == "FAIL"


def test_a_check_keeps_its_urn_across_days_and_thresholds_but_not_across_tasks(graph):
    def row_count(least, **options):
        assertion = {"assertion": "row_count", "success": True, "expected": f">{least}"}
        return checking(assertion, at=least, make=task_event, dag_run=f"day-{least}", **options)

    graph.take(row_count(1), row_count(2))
    assert [check.urn for check in graph.checks] == [
        "urn:li:assertion:00af74317e630e8133baa3c019caaa5e"
    ]
    assert len(graph.take(row_count(3, task="other")).checks) == 2


def test_a_result_that_the_start_event_carries_counts_once(graph):
    both, early = ({"assertion": name, "success": True} for name in ("both", "early"))
    graph.take(checking(both, early, kind="START", at=1)).take(checking(both, at=2))
    assert sorted(result.at for result in graph.all(Result)) == [millis(1), millis(2)]


def test_a_table_that_a_task_only_checks_is_not_its_input(graph):
    own = declared(platform="mysql", name="shop.a", checked=True)
    graph.take(task_event("OTHER", 1, [checked(own, {"assertion": "unique", "success": True})]))
    assert (graph.inputs, graph.the(Result).table) == (set(), dataset("mysql", "shop.a"))


def test_a_malformed_facet_is_reported_and_costs_only_itself(graph):
    graph.take(checking({"assertion": "unique", "success": "perhaps"}))
    assert (graph.inputs, graph.checks) == ({"mysql:shop.a"}, [])
    assert "its `dataQualityAssertions` facet cannot be read" in graph.notices


@pytest.mark.parametrize("order", [1, -1])
def test_a_mapped_instances_pass_does_not_hide_anothers_failure(hub, order):
    def instance(index, success, at, **options):
        assertion = {"assertion": "unique", "success": success}
        return checking(assertion, make=task_event, index=index, at=at, **options)

    def verdicts():
        (check,) = hub.urns("assertion")
        return [each["result"]["type"] for each in hub.events(check)]

    for each in [instance(0, False, 10), instance(1, True, 20)][::order]:
        ingest_events([each], hub)
    assert verdicts() == ["FAILURE", "FAILURE"]
    ingest_events([instance(0, True, 30, attempt=2)], hub)
    assert verdicts()[0] == "SUCCESS"


@pytest.mark.parametrize(
    ("tool", "fields", "outcome"),
    [
        ("dbt", {"severity": "warn"}, Outcome.ERROR),
        ("dbt", {"severity": "error"}, Outcome.ERROR),
        ("dbt", {"severity": "warn", "actual": "3"}, Outcome.WARN),
        ("dbt", {"severity": "error", "name": None}, Outcome.FAIL),
        ("airflow", {"severity": "warn"}, Outcome.ERROR),
        ("airflow", {"severity": "error"}, Outcome.FAIL),
    ],
)
def test_a_failure_that_measured_nothing_never_ran(graph, tool, fields, outcome):
    assertion = {"assertion": "unique", "name": "ids", "success": False, **fields}
    options = {"make": task_event} if tool == "airflow" else {"jobType": {"integration": "DBT"}}
    assert graph.take(checking(assertion, **options)).the(Result).outcome is outcome


def test_the_fuller_of_two_copies_of_the_facet_counts(graph):
    brief = {"assertion": "unique", "success": False, "severity": "warn"}
    full = {"assertions": [brief | {"status": "error", "content": "select 1"}]}
    graph.take(event(inputs=[checked(mysql("a", dataQualityAssertions=full), brief)]))
    assert (graph.the(Result).outcome, graph.checks[0].logic) == (Outcome.ERROR, "select 1")


def test_a_runs_tests_are_checks_on_the_tables_that_it_reads(graph):
    tests = [
        {"name": "has_rows", "type": "not_null", "status": "fail", "severity": "error"},
        {"name": "is_weekend", "status": "fail", "severity": "info"},
    ]
    graph.take(event("FAIL", inputs=[mysql("a")], run_facets={"test": {"tests": tests}}))
    assert [(each.name, each.table) for each in graph.checks] == [
        ("[nightly] has_rows", dataset("mysql", "shop.a"))
    ]
    assert graph.the(Result).outcome is Outcome.FAIL
    graph.take(event(job="blind", run="2", run_facets={"test": {"tests": tests}}))
    assert "blind: its checks are left out" in graph.notices
