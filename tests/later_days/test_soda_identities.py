"""Checks that differ never share an assertion, and a check that stays keeps its own."""

import pytest

from tests.support.recipes import gate, status
from tests.support.soda import check, read_scans, table, write_scan

ORDERS = table("orders")
PAIRS = {
    "conditions": (
        "failed rows",
        {"fail_condition": "amount = 0"},
        {"fail_condition": "day is null"},
    ),
    "queries": ("failed rows", {"fail_query": "select 1"}, {"fail_query": "select 2"}),
    "filters": ("missing_count(id) = 0", {"filter": "eu"}, {"filter": "us"}),
    "one filter": ("missing_count(id) = 0", {"filter": "eu"}, {}),
    "one name": ("row_count > 0", {"name": "Rows", "filter": "a"}, {"name": "Rows", "filter": "b"}),
    "thresholds": ("row_count", {"fail": "when < 1000"}, {"fail": "when < 1"}),
}


def scan(hub, second, *checks):
    return read_scans(hub, write_scan(second, *checks))


def histories():
    return sorted([each.outcome for each in own.history] for own in status("orders").checks)


@pytest.mark.parametrize("kind", PAIRS)
def test_checks_of_two_files_stay_apart(hub, kind):
    line, one, other = PAIRS[kind]
    scan(hub, 0, check(line, "fail", file="a.yml", **one))
    (first,) = hub.assertions(ORDERS)
    for second in (1, 3):
        scan(hub, second, check(line, file="b.yml", **other))
        assert (gate("orders").passed, hub.health(ORDERS)) == (False, "FAIL")
        scan(hub, second + 1, check(line, "fail", file="a.yml", **one))
    assert (len(hub.assertions(ORDERS)), len(hub.events(first))) == (2, 3)


def test_the_first_keeps_the_urn_that_it_has_alone(hub, monkeypatch):
    line, one, other = PAIRS["conditions"]
    scan(None, 0, check(line, "fail", file="a.yml", **one))
    (alone,) = status("orders").checks
    monkeypatch.setenv("LINEFERRY_HOME", "another")
    scan(None, 0, check(line, "fail", file="a.yml", **one))
    scan(None, 1, check(line, file="b.yml", **other))
    assert status("orders").checks[0].urn == alone.urn


def test_strings_without_a_file_name_are_told_apart_by_their_conditions():
    line, one, other = PAIRS["conditions"]
    scan(None, 0, check(line, "fail", file="sodacl_string.yml", **one))
    scan(None, 1, check(line, file="sodacl_string.yml", **other))
    scan(None, 2, check("row_count > 5", "fail", file="sodacl_string.yml"))
    scan(None, 3, check("row_count > 1", file="sodacl_string.yml"))
    assert histories() == [["fail"], ["pass"], ["pass", "fail"]]


def test_renaming_either_file_keeps_its_history():
    line, one, other = PAIRS["conditions"]
    for second, (file, options) in enumerate([("a", one), ("b", other), ("d", other), ("c", one)]):
        scan(None, second, check(line, "fail" if options is one else "pass", file=file, **options))
    assert histories() == [["fail", "fail"], ["pass", "pass"]]


def test_an_edit_in_its_file_keeps_a_checks_history():
    line, one, other = PAIRS["conditions"]
    scan(None, 0, check(line, "fail", **one))
    scan(None, 1, check(line, **other))
    assert histories() == [["pass", "fail"]]


def test_so_does_an_edit_in_a_file_that_is_known_by_its_other_checks():
    scan(None, 0, check("row_count > 9", "fail", file="v1/a.yml"), check("schema", file="v1/a.yml"))
    scan(None, 1, check("row_count > 1", file="v2/a.yml"), check("schema", file="v2/a.yml"))
    assert histories() == [["pass", "fail"], ["pass", "pass"]]


def test_a_check_that_is_written_anew_each_day_is_one_check():
    for day in (1, 2):
        scan(
            None, day, check("row_count > 0", file=f"tmp{day}.yml", filter=f"d = '2026-01-0{day}'")
        )
    assert histories() == [["pass", "pass"]]


def test_a_copy_that_is_then_edited_parts_from_its_original():
    scan(None, 0, check("row_count > 9", "fail", file="a.yml"))
    scan(None, 1, check("row_count > 9", "fail", file="b.yml"))
    for second in (2, 4):
        scan(None, second, check("row_count > 1", file="b.yml"))
        scan(None, second + 1, check("row_count > 9", "fail", file="a.yml"))
    scan(None, 6, check("row_count > 1", file="b.yml"))
    assert [each.check.name for each in gate("orders").blockers] == ["[daily] row_count > 9"]


def test_an_identity_joins_checks_on_purpose():
    scan(None, 0, check("row_count > 9", "fail", file="a.yml", identity="rows"))
    scan(None, 1, check("row_count > 1", file="b.yml", identity="rows"))
    assert histories() == [["pass", "fail"]]
