"""What a scan's errors and omissions do to the checks that earlier scans reported."""

import itertools

import pytest

from tests.support.recipes import notices
from tests.support.soda import (
    QUERY_ERROR,
    SAMPLES,
    SCAN_ERROR,
    check,
    latest_results,
    outcomes,
    read_scans,
    table,
    write_scan,
)

ORDERS, USERS = table("orders"), table("users")
REFUSED = 'Could not connect to data source "shop": connection refused'


def named(*names, **shared):
    return [check("row_count > 0", name=name, **shared) for name in names]


def each_in_turn(hub, *scans):
    return [read_scans(hub, scan) for scan in scans][-1]


def test_a_check_that_an_error_swallowed_is_an_error_until_it_runs_again(hub):
    broken = write_scan(1, *named("a"), errors=[QUERY_ERROR], lost=[("orders", "b")])
    each_in_turn(hub, write_scan(0, *named("a", "b")), broken)
    assert outcomes(hub, ORDERS) == {"a": "pass", "b": "error"}
    assert "does not exist" in latest_results(hub, ORDERS)["b"]["error"]["properties"]["message"]
    read_scans(hub, write_scan(2, *named("a", "b")))
    assert hub.health(ORDERS) == "PASS"


def test_with_nothing_known_the_scanned_tables_get_the_scans_error(hub):
    read_scans(hub, SAMPLES / "errored_checks.json")
    for name in ("customers", "refunds", "dim_product"):
        assert outcomes(hub, table(name))[SCAN_ERROR] == "error"


@pytest.mark.parametrize("survivors", [["a"], []])
def test_the_next_clean_scan_clears_the_scans_error_and_another_raises_it(hub, survivors):
    def broken(second):
        return write_scan(second, *named(*survivors), errors=[QUERY_ERROR], lost=[("orders", "x")])

    read_scans(hub, broken(0))
    assert hub.health(ORDERS) == "FAIL"
    read_scans(hub, write_scan(1, *named("a")))
    assert outcomes(hub, ORDERS) == {"a": "pass"}
    read_scans(hub, broken(2))
    assert outcomes(hub, ORDERS)[SCAN_ERROR] == "error"


def test_a_file_whose_checks_all_errored_is_known_by_their_names(hub):
    dropped = write_scan(1, errors=[QUERY_ERROR], lost=[("orders", "a"), ("orders", "b")])
    each_in_turn(hub, write_scan(0, *named("a", "b")), dropped)
    assert outcomes(hub, ORDERS) == {"a": "error", "b": "error"}


def test_a_new_broken_check_reddens_its_table_beside_a_known_one(hub):
    lost = [("orders", "b"), ("users", "new")]
    broken = write_scan(1, *named("a"), errors=[QUERY_ERROR], lost=lost)
    each_in_turn(hub, write_scan(0, *named("a", "b")), broken)
    assert outcomes(hub, USERS) == {SCAN_ERROR: "error"}


def test_a_failed_connection_reddens_the_tables_of_its_scan_name(hub):
    other = write_scan(0, *named("u", on="users", file="users.yml"), name="other")
    each_in_turn(hub, write_scan(0, *named("a")), other, write_scan(1, errors=[REFUSED]))
    assert outcomes(hub, ORDERS) == {"a": "pass", SCAN_ERROR: "error"}
    assert hub.health(USERS) == "PASS"
    read_scans(hub, write_scan(2, *named("a")))
    assert hub.health(ORDERS) == "PASS"


def test_a_failed_connections_error_goes_with_the_tables_last_check(hub):
    both = write_scan(0, *named("a"), *named("u", on="users"))
    each_in_turn(hub, both, write_scan(1, errors=[REFUSED]), write_scan(2, *named("a")))
    assert (hub.assertions(USERS), outcomes(hub, ORDERS)) == ({}, {"a": "pass"})


def test_a_scans_error_goes_when_its_file_is_mended_under_a_new_name(hub):
    broken = write_scan(0, *named("a", "b", "c"), errors=["Invalid check"])
    each_in_turn(hub, broken, write_scan(1, *named("a", "b", file="new.yml")))
    assert hub.health(ORDERS) == "PASS"


def test_a_scan_from_long_ago_adds_nothing_when_read_again(hub):
    old = [
        write_scan(0, *named("a", "gone")),
        write_scan(1, errors=[QUERY_ERROR], lost=[("users", "typo")]),
        write_scan(2, *named("a"), errors=[QUERY_ERROR]),
        write_scan(3, *named("a"), *named("u", on="users")),
    ]
    read_scans(hub, *old, *(write_scan(second, *named("a")) for second in range(4, 40)))
    assert [read_scans(hub, scan).delivery.sent for scan in reversed(old)] == [0] * 4
    assert (outcomes(hub, ORDERS), hub.assertions(USERS)) == ({"a": "pass"}, {})


def test_a_first_scan_that_cannot_connect_is_reported(hub):
    summary = read_scans(hub, SAMPLES / "connection_failure.json")
    assert "no table is known" in notices(summary)
    assert "password authentication failed" in notices(summary)


@pytest.mark.parametrize("known", [True, False])
def test_a_filter_that_matches_no_rows_is_never_a_pass(hub, known):
    if known:
        read_scans(hub, write_scan(0, *named("a", "average")))
    read_scans(
        hub, write_scan(1, *named("a"), *named("u", on="users"), lost=[("orders", "average")])
    )
    assert outcomes(hub, ORDERS) == {"a": "pass", "average" if known else SCAN_ERROR: "error"}
    assert hub.health(USERS) == "PASS"


def test_a_check_without_an_outcome_is_an_error_with_sodas_reason(hub):
    reasons = {"outcomeReasons": [{"message": "no historic schema"}]}
    read_scans(hub, write_scan(0, check("schema", None) | reasons, lost=[("orders", "schema")]))
    [result] = latest_results(hub, ORDERS).values()
    assert result["error"]["properties"]["message"] == "no historic schema"


def test_a_deleted_check_is_retired_and_comes_back_with_its_history(hub):
    first = write_scan(0, *named("a"), *named("b", outcome="fail"), *named("u", on="users"))
    assert each_in_turn(hub, first, write_scan(1, *named("a"))).retired == 2
    assert (outcomes(hub, ORDERS), hub.health(USERS)) == ({"a": "pass"}, None)
    read_scans(hub, write_scan(2, *named("a", "b")))
    assert sorted(len(hub.events(urn)) for urn in hub.assertions(ORDERS)) == [2, 3]


def test_a_check_deleted_after_its_file_was_renamed_is_retired(hub):
    renamed = write_scan(1, *named("a", "b", file="new.yml"))
    each_in_turn(hub, write_scan(0, *named("a", "b")), renamed)
    read_scans(hub, write_scan(2, *named("a", file="./new.yml")))
    assert outcomes(hub, ORDERS) == {"a": "pass"}


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        ({"file": "a.yml"}, {"file": "b.yml"}),
        ({"file": "sales/checks.yml"}, {"file": "finance/checks.yml"}),
        ({"file": "checks.yml", "name": "a"}, {"file": "checks.yml", "name": "b"}),
        ({"file": "sodacl_string.yml"}, {"file": "sodacl_string.yml"}),
    ],
)
def test_one_scan_never_reddens_or_retires_anothers_checks(hub, mine, theirs):
    def scan(second, names, file, errors=(), name="same"):
        return write_scan(second, *named(*names, file=file), errors=errors, name=name)

    each_in_turn(hub, scan(0, ["theirs"], **theirs), scan(1, ["a", "b"], **mine))
    read_scans(hub, scan(2, ["a"], errors=[QUERY_ERROR], **mine))
    assert (outcomes(hub, ORDERS)["theirs"], hub.health(ORDERS)) == ("pass", "FAIL")
    read_scans(hub, scan(3, ["a"], **mine))
    assert (outcomes(hub, ORDERS)["theirs"], hub.health(ORDERS)) == ("pass", "PASS")


def test_another_files_clean_scan_does_not_clear_an_error(hub):
    broken = write_scan(0, *named("a"), errors=["Invalid check"])
    each_in_turn(hub, broken, write_scan(1, *named("b", file="other.yml")))
    assert outcomes(hub, ORDERS)[SCAN_ERROR] == "error"


def test_a_check_in_two_files_lasts_until_both_drop_it(hub):
    theirs = write_scan(0, *named("both", "t", file="other.yml"))
    each_in_turn(hub, theirs, write_scan(1, *named("both", "a")), write_scan(2, *named("a")))
    assert "both" in outcomes(hub, ORDERS)
    read_scans(hub, write_scan(3, *named("t", file="other.yml")))
    assert "both" not in outcomes(hub, ORDERS)


def test_one_file_run_for_table_after_table_keeps_them_all(hub):
    runs = [
        write_scan(second, *named("a", "b", on=on), *named("c", on="calendar"))
        for second, on in enumerate(["orders", "users", "orders", "users"])
    ]
    each_in_turn(hub, *runs, write_scan(5, *named("a", on="users"), errors=[QUERY_ERROR]))
    assert outcomes(hub, ORDERS) == {"a": "pass", "b": "pass"}
    assert outcomes(hub, USERS) == {"a": "pass", "b": "error"}


def test_checks_that_tie_are_numbered_in_file_order(hub):
    low, high = check("row_count > 0"), check("row_count > 100", "fail")
    read_scans(hub, write_scan(0, low, high))
    read_scans(hub, write_scan(1, high, low))  # Soda's order changes, the lines do not.
    histories = [[e["result"]["type"] for e in hub.events(urn)] for urn in hub.assertions(ORDERS)]
    assert histories == [["SUCCESS"] * 2, ["FAILURE"] * 2]


def test_a_swallowed_check_does_not_pass_its_number_on(hub):
    low, high = check("avg(a) > 0", filter="x > 1"), check("avg(a) > 100")
    each_in_turn(hub, write_scan(0, low, high), write_scan(1, high, errors=[QUERY_ERROR]))
    assert outcomes(hub, ORDERS) == {"avg(a) > 0": "error", "avg(a) > 100": "pass"}


STORIES = {
    "ends broken": (
        lambda: [
            write_scan(0, check("row_count > 0"), *named("gone", "b")),
            write_scan(1, check("row_count > 5"), *named("b")),
            write_scan(2, check("row_count > 9"), errors=[QUERY_ERROR], lost=[("orders", "b")]),
        ],
        {"row_count > 9": "pass", "b": "error"},
    ),
    "ends mended": (
        lambda: [
            write_scan(0, *named("a", "b", outcome="fail")),
            write_scan(1, errors=[REFUSED]),
            write_scan(2, *named("a")),
        ],
        {"a": "pass"},
    ),
    "ends unreachable": (
        lambda: [write_scan(0, *named("a")), write_scan(1, errors=[REFUSED])],
        {"a": "pass", SCAN_ERROR: "error"},
    ),
    "within one second": (
        lambda: [
            write_scan(
                0, check("avg(a) > 0"), *named("b"), scanEndTimestamp="2026-01-15T00:00:00Z"
            ),
            write_scan(0, check("avg(a) > 5"), scanEndTimestamp="2026-01-15T00:00:01Z"),
        ],
        {"avg(a) > 5": "pass"},
    ),
}


@pytest.mark.parametrize("story", STORIES)
def test_neither_the_order_of_reading_nor_reading_again_changes_the_page(hub, story):
    write, expected = STORIES[story]
    scans = write()
    for number, order in enumerate(itertools.permutations(scans)):
        place = {"pipeline": f"p{number}", "schema": f"s{number}"}
        for scan in order:
            read_scans(hub, scan, **place)
        assert outcomes(hub, ORDERS.replace("sales", f"s{number}")) == expected, order
        for scan in order:
            assert read_scans(hub, scan, **place).delivery.sent == 0
    read_scans(hub, *scans)
    assert outcomes(hub, ORDERS) == expected
    assert read_scans(hub, *scans).delivery.sent == 0


def test_checks_that_move_to_another_database_say_so():
    assert notices(read_scans(None, write_scan(0, check("row_count > 0")))) == ""
    moved = read_scans(None, write_scan(60, check("row_count > 0")), database="eu")
    assert "shop.sales.orders to eu.sales.orders: its checks have moved" in notices(moved)
