"""What a run that crashes does to the checks that earlier runs reported."""

import pytest

from tests.support.check_names import check_name
from tests.support.events import checked, ingest_events, listener_event, mysql, task_event
from tests.support.recipes import dataset, write_settings

TABLE = dataset("mysql", "shop.a")


def passing(*names):
    return [checked(mysql("a"), *({"assertion": name, "success": True} for name in names))]


def day(number, ending, *names, make=task_event, **options):
    """A run of the task, whose ending has the checks `names`."""
    options["dag_run"], at = f"day-{number}", 100 * number
    inputs = passing(*names) if names else []
    return [make("START", at, **options), make(ending, at + 5, inputs, **options)]


def histories(hub):
    return {
        check_name(info).partition("] ")[2]: [each["result"]["type"] for each in hub.events(urn)]
        for urn, info in hub.assertions(TABLE).items()
    }


@pytest.fixture(params=["apart", "together", "twice"])
def take(request, hub):
    def run(*days):
        whole = [event for each in days for event in each]
        batches = {"apart": [[e] for e in whole], "together": [whole], "twice": [whole, whole]}
        for batch in batches[request.param]:
            assert ingest_events(batch, hub).exit_code == 0
        return histories(hub)

    return run


def test_a_crash_is_an_error_on_each_check_that_it_lacks(take, hub):
    found = take(day(1, "COMPLETE", "ids", "rows"), day(2, "FAIL", "ids"))
    assert found == {"ids": ["SUCCESS", "SUCCESS"], "rows": ["ERROR", "SUCCESS"]}
    assert hub.health(TABLE) == "FAIL"


def test_the_next_good_run_mends_it_or_shows_that_it_was_deleted(take):
    found = take(day(1, "COMPLETE", "ids", "rows"), day(2, "FAIL"), day(3, "COMPLETE", "ids"))
    assert found == {"ids": ["SUCCESS", "ERROR", "SUCCESS"]}


def test_a_check_that_a_good_run_lacked_is_no_longer_expected(take):
    found = take(day(1, "COMPLETE", "ids", "rows"), day(2, "COMPLETE", "ids"), day(3, "FAIL"))
    assert found["rows"] == ["SUCCESS"]


def test_the_listeners_failure_waits_for_the_providers_results(take):
    crash = day(2, "FAIL", make=listener_event) + day(2, "FAIL", "ids")
    assert take(day(1, "COMPLETE", "ids"), crash) == {"ids": ["SUCCESS", "SUCCESS"]}


@pytest.mark.parametrize(("state", "latest"), [("failed", "ERROR"), ("up_for_retry", "SUCCESS")])
def test_a_python_check_needs_only_the_listener_and_waits_for_retries(take, state, latest):
    crash = day(2, "FAIL", make=listener_event, ours={"state": state})
    assert take(day(1, "COMPLETE", "ids", make=listener_event), crash)["ids"][0] == latest


def test_the_providers_failure_waits_for_the_listeners_word_on_a_retry(take):
    start, retry = day(2, "FAIL", make=listener_event, ours={"state": "up_for_retry"})
    assert take(day(1, "COMPLETE", "ids"), [start, *day(2, "FAIL"), retry]) == {"ids": ["SUCCESS"]}


def test_a_failure_outlives_a_crash_and_a_run_on_another_table(take):
    failing = checked(mysql("a"), {"assertion": "ids", "success": False})
    first = [task_event("COMPLETE", 10, [failing])]
    assert take(first, day(2, "FAIL"), day(3, "COMPLETE")) == {"ids": ["FAILURE"]}


def test_nothing_is_expected_of_a_map_index(take):
    assert take(day(1, "COMPLETE", "ids", index=1), day(2, "FAIL", index=1)) == {"ids": ["SUCCESS"]}


def test_a_crash_does_not_redden_a_name_that_an_alias_has_replaced(hub):
    ingest_events(day(1, "COMPLETE", "ids"), hub)
    write_settings(aliases={"mysql:shop.a": "mysql:shop.b"})
    assert ingest_events(day(2, "FAIL"), hub).results["error"] == 0
