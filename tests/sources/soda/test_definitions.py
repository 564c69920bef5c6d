"""The keys and URNs here are released: a change would cut every check off from its history."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lineferry.sources.soda.definitions import parse_definition, parse_header
from tests.support.soda import check, read_scans, table, write_scan

LINES = [
    ("row_count > 0", "row_count >", "Row count"),
    ("row_count >= ${least}", "row_count >=", "Row count"),
    ("row_count between (1 and 5]", "row_count between", "Row count"),
    ("row_count not between -1.5 and 5", "row_count not between", "Row count"),
    ("missing_percent(a) < 5 %", "missing_percent(a) <", "Missing values"),
    ("invalid_count(a) <> 5", "invalid_count(a) !=", "Validity"),
    ("duplicate_count(a, b) = 0", "duplicate_count(a, b) =", "Duplicates"),
    ("percentile(a, 0.7) <= 1", "percentile(a, 0.7) <=", "Numeric metric"),
    ('avg("a < b") > 1', 'avg("a < b") >', "Numeric metric"),
    ("avg(`x between y`) > 1", "avg(`x between y`) >", "Numeric metric"),
    ("avg([a < b]) > 1", "avg([a < b]) >", "Numeric metric"),
    ("max(${column}) != 1", "max(${column}) !=", "Numeric metric"),
    ("freshness(at, TODAY) < 1d6h", "freshness(at, TODAY) <", "Freshness"),
    ("freshness using at with NOW < 1d", "freshness using at with NOW <", "Freshness"),
    ("change avg last 7 for max(a) < 5", "change avg last 7 for max(a) <", "Change over time"),
    ("anomaly score for row_count < default", "anomaly score for row_count <", "Anomaly"),
    ("anomaly detection for row_count", "anomaly detection for row_count", "Anomaly"),
    ("distribution_difference(a) < 0.1", "distribution_difference(a) <", "Distribution"),
    ("row_count same as b [day] in other", "row_count same as b [day] in other", "Cross check"),
    ("values in (a) must not exist in t (b)", "values in (a) must not exist in t (b)", "Reference"),
]
OPTIONS = [
    ("row_count > 0", {"name": "Has rows"}, "Has rows"),
    ("row_count > 0", {"name": "Has rows", "identity": "volume"}, "volume"),
    ("row_count > 0", {"name": "Rows on ${day}"}, "Rows on ${day}"),
    ("row_count > 0", {"name": "long " * 40}, ("long " * 40).strip()),
    ("row_count > 0", {"filter": "a > 1", "attributes": {"name": "no"}}, "row_count >"),
    ("row_count", {"warn": "when < 10"}, "row_count when <"),
    ("row_count", {"warn": "when between 5 and 9", "fail": "when < 5"}, "row_count when <"),
    ("failed rows", {"fail_condition": "a < 1", "fail": "when > 3"}, "failed rows"),
    ("schema", {"fail": {"when required column missing": ["a"]}}, "schema"),
    ("total > 5", {"name": "Big", "group_value": "[KR]"}, "Big [KR]"),
]


@pytest.mark.parametrize(("line", "key", "kind"), LINES)
def test_a_line_is_keyed_without_its_threshold(line, key, kind):
    definition = parse_definition(check(line)["definition"])
    assert (definition.key, definition.kind) == (key, kind)


@pytest.mark.parametrize(("line", "options", "key"), OPTIONS)
def test_identity_comes_before_name_and_name_before_expression(line, options, key):
    written = check(line, **options)["definition"].replace("group value", "group_value")
    assert parse_definition(written).key == key


@given(name=st.text(" \t:#'\"-$&*!|>{}[],%@a1가").filter(str.strip))
def test_a_name_is_read_alike_with_and_without_the_yaml_parser(name):
    written = f"checks for t:\n  - row_count > 0:\n      name: {name}\n"
    assert parse_definition(written) == parse_definition(f"{written}# only YAML reads this\n")


def test_a_name_may_come_through_a_yaml_merge():
    text = "checks for t:\n  - row_count > 0:\n      <<: &usual\n        name: Shared\n"
    assert parse_definition(text).key == "Shared"


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("checks for orders", ("orders", None)),
        ("checks for orders [day]", ("orders", "day")),
        ("checks for orders day", ("orders", "day")),
        ('checks for sales."Order Items" [day]', ('sales."Order Items"', "day")),
        ("checks for [order items] [day]", ("[order items]", "day")),
        ('checks for "a being b"', ('"a being b"', None)),
        ("checks for D being order items", ("order items", None)),
        ("checks", (None, None)),
    ],
)
def test_a_header_gives_the_table_and_filter(header, expected):
    assert parse_header(header) == expected


@pytest.mark.parametrize("text", ["", "checks for t:\n  - [", "a: b", "checks for t:\n  - x: y\n"])
def test_other_text_is_not_sodacl(text):
    assert parse_definition(text) is None


def test_urns_are_those_released(hub):
    twins = check("row_count > 0", on="orders [day]"), check("row_count > 5", on="orders [day]")
    read_scans(hub, write_scan(0, *twins, errors=["Invalid check"]))
    assert list(hub.assertions(table("orders"))) == [
        "urn:li:assertion:6cc8bd73a80f9c9c904364e703a5eb78",
        "urn:li:assertion:3d1d434f66e9c3048e279c992c8500a1",
        "urn:li:assertion:ad83bc6a09a84b697f47c8b2d4885fe4",
    ]
