"""The reason that a result gives, from what each tool reports."""

import pytest

import lineferry.checks
from lineferry.model import Outcome
from lineferry.queries.evidence import evidence
from lineferry.queries.wording import figure
from tests.support.facts import result
from tests.support.recipes import status
from tests.support.soda import check, read_scans, write_scan

STALE = {"value": 108_142_156, "measure": "time", "maxColumnTimestampUtc": "2026-01-13 18:00"}
WRONG_SCHEMA = {
    "valueLabel": "4 schema event(s)",
    "missing_column_names": ["zip", "city"],
    "column_type_mismatches": {"id": {"expected_type": "text", "actual_type": "bigint"}},
    "column_index_mismatches": {"email": {"expected_index": 3, "actual_index": 1}},
}
# The diagnostics are as Soda Core 3.5 writes them.
SODA = [
    (
        "row_count > ${n}",
        {"value": 9, "fail": {"lessThanOrEqual": 100.0}},
        "9 rows; fails when <= 100",
    ),
    (
        "ratio >= 1",
        {"value": 0.9999996, "fail": {"lessThan": 1.0}},
        "value 0.9999996; fails when < 1",
    ),
    (
        "flag = 1",
        {"value": False, "fail": {"greaterThan": 1.0, "lessThan": 1.0}},
        "value false; fails when not 1",
    ),
    (
        "missing_count(id) = 0",
        {"value": 2, "fail": {"greaterThan": 0.0, "lessThan": 0.0}},
        "2 failing rows",
    ),
    (
        "row_count same as old",
        {"value": 1, "rowCount": 1001, "otherRowCount": 1000},
        "1,001 rows here, 1,000 in old",
    ),
    ("freshness(at) < ${n}h", STALE, "the newest row is 1 d 6 h old; expected < 100h"),
    ("freshness(at) < 1d", {"value": 0, "measure": "time"}, "no row has a time; expected < 1d"),
    (
        "schema",
        WRONG_SCHEMA,
        "missing columns: zip, city; id is bigint, not text; email is at position 1, not 3",
    ),
]


@pytest.mark.parametrize(("line", "diagnostics", "said"), SODA, ids=[each[0] for each in SODA])
def test_a_soda_check_says_what_it_found(cli, line, diagnostics, said):
    reported = {"diagnostics": diagnostics, "name": line.replace("${n}", "100")}
    read_scans(None, write_scan(0, check(line, "fail") | reported))
    assert [each.evidence for each in status("orders").checks] == [said]
    assert said in cli("status").stdout


def test_a_python_check_may_measure_text():
    lineferry.checks.record("postgres:shop.public.orders", "state", False, value="late")
    assert status("orders").checks[0].evidence == "value late"


@pytest.mark.parametrize(
    "stored",
    [
        {"value": 5400.2, "message": "seconds since the last load"},
        {"value": 5_400_200, "details": {"unit": "milliseconds"}},
    ],
    ids=["dbt", "soda"],
)
def test_freshness_that_the_first_release_stored_is_an_age_too(stored):
    assert evidence(result("fresh", Outcome.FAIL, **stored)) == "the newest row is 1 h 30 min old"


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        (0.1 + 0.2, "0.3"),
        (0.05000001, "0.05000001"),
        (99.9999999, "99.9999999"),
        (1000.001, "1,000.001"),
        (2**63 - 1, "9,223,372,036,854,775,807"),
        (float("inf"), "inf"),
    ],
)
def test_a_near_miss_never_reads_as_the_threshold(value, shown):
    assert figure(value) == shown
