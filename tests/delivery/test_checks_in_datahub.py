"""How a check reads on its table's page, and what is left of it once it is retired."""

import sqlite3
import tarfile
from contextlib import closing

import pytest

import lineferry
from lineferry.model import Check, Outcome, Retirement, Statement
from lineferry.sources.titles import category_of, title_of
from tests.support import soda
from tests.support.datahub import VERSIONS, FakeDataHub
from tests.support.dbt import DbtProject, on_dbt, warehouse
from tests.support.facts import NOON, ORDERS, check, check_urn, result
from tests.support.recipes import field, submit_facts, write_settings
from tests.support.tools import DATA

every_version = pytest.mark.parametrize("version", VERSIONS)


def page(hub, table):
    return {
        (info["customAssertion"]["type"], info["description"])
        for info in hub.assertions(table).values()
    }


@every_version
def test_a_retired_failure_leaves_the_health_mark_and_no_pass_is_invented(version, days_later):
    with FakeDataHub(version) as hub:
        submit_facts([check("a"), result("a"), check("b"), result("b", Outcome.FAIL)], hub)
        assert hub.health(ORDERS) == "FAIL"
        assert submit_facts([Retirement(check_urn("b"))], hub).exit_code == 0
        assert hub.health(ORDERS) == "PASS"
        assert [each["result"]["type"] for each in hub.events(check_urn("b"))] == ["FAILURE"]
        days_later(8)
        assert submit_facts([], hub).delivery.sent > 0
        assert hub.health(ORDERS) == "PASS"
        submit_facts([check("b")], hub)
        assert (hub.health(ORDERS), len(hub.assertions(ORDERS))) == ("FAIL", 2)


@pytest.mark.sqlite
def test_a_failure_that_format_1_retired_leaves_the_health_mark(hub):
    with tarfile.open(DATA / "formats/1.tar.xz") as archive:
        archive.extractall(".", filter="data")
    with closing(sqlite3.connect("home/store.sqlite")) as store, store:
        store.execute("UPDATE destinations SET address = ?", [hub.url])
        failed = "SELECT subject FROM checks JOIN results ON urn = check_urn WHERE outcome = 'fail'"
        store.execute(
            f"UPDATE statements SET retired = 1, digest = NULL WHERE subject = ({failed})"
        )
        store.execute(f"DELETE FROM checks WHERE subject = ({failed})")
    write_settings(datahub={"server": hub.url}, retention_days=100_000)
    assert lineferry.flush().exit_code == 0
    assert hub.health(soda.table("orders")) == "PASS"


def test_a_scan_that_errored_once_does_not_keep_its_tables_red(hub):
    rows = soda.check("row_count > 0")
    soda.read_scans(hub, soda.write_scan(0, rows))
    soda.read_scans(hub, soda.write_scan(1, errors=[soda.QUERY_ERROR]))
    assert hub.health(soda.table("orders")) == "FAIL"
    soda.read_scans(hub, soda.write_scan(2, rows))
    assert hub.health(soda.table("orders")) == "PASS"


@pytest.mark.parametrize(
    ("line", "options", "category", "title"),
    [
        ("missing_count(id) = 0", {}, "FIELD", "id is never missing"),
        ("duplicate_count(a, b) = 0", {}, "FIELD", "a, b is unique"),
        (
            "invalid_percent(tier) < 5%",
            {},
            "FIELD",
            "The share of invalid values in tier is below 5%",
        ),
        ("avg(total) between 1 and 9", {}, "FIELD", "The average of total is between 1 and 9"),
        ("row_count > 0", {"filter": "paid"}, "VOLUME", "The table has rows where paid"),
        ("row_count > 0", {"name": "Orders came"}, "VOLUME", "Orders came"),
        (
            "row_count",
            {"warn": "when < 9"},
            "VOLUME",
            "The row count is within its limits (warn when < 9)",
        ),
        ("row_count same as feed", {}, "VOLUME", "The row count equals that of feed"),
        ("change for row_count < 50", {}, "VOLUME", "change for row_count < 50"),
        ("freshness(at) < 6h", {}, "FRESHNESS", "The age of the newest at is below 6h"),
        ("schema", {}, "DATA_SCHEMA", "The columns are as expected"),
        ("late = 0", {"late_query": "select 0"}, "SQL", "late = 0"),
    ],
)
def test_a_soda_check_is_a_sentence_under_a_heading(hub, line, options, category, title):
    soda.read_scans(hub, soda.write_scan(0, soda.check(line, **options)))
    assert page(hub, soda.table("orders")) == {(category, f"[daily] {title}")}


def test_dbts_tests_are_sentences_under_headings_and_keep_their_names_in_status(hub):
    project = DbtProject()
    orders = project.model("orders")
    source = project.source("raw", freshness={"warn_after": {"count": 1, "period": "hour"}})
    project.test("not_null_orders_id", orders)
    project.test("paid_have_ids", orders, config={"where": "paid"})
    project.test("totals_add_up", orders, sql="select 1")
    project.test("is_odd_orders_id", orders, test_metadata={"name": "is_odd"}, column_name="id")
    project.ingest(hub, sources_path=project.freshness({source: "warn"}))
    assert page(hub, on_dbt("orders")) == {
        ("FIELD", "id is never null"),
        ("FIELD", "id is never null where paid (paid_have_ids)"),
        ("FIELD", "id passes is_odd"),
        ("SQL", "totals_add_up finds no failing rows"),
    }
    assert page(hub, warehouse("raw")) == {("FRESHNESS", "raw.raw is fresh (warn after 1 hour)")}
    with lineferry.open_catalog() as catalog:
        names = {each.name for each in catalog.status(warehouse("orders")).checks}
    assert "not_null_orders_id" in names


@pytest.mark.parametrize(
    ("test", "column", "arguments", "category", "title"),
    [
        ("accepted_values", "tier", {"values": ["a", 1]}, "FIELD", "tier is one of a, 1"),
        (
            "relationships",
            "c",
            {"to": "ref('people')", "field": "id"},
            "FIELD",
            "Every c is in people.id",
        ),
        (
            "relationships",
            "c",
            {"to": 'source("s", "t")', "field": "id"},
            "FIELD",
            "Every c is in t.id",
        ),
        ("accepted_range", "n", {"min_value": 0}, "FIELD", "n is at least 0"),
        ("expression_is_true", None, {"expression": "{a} > b"}, "SQL", "{a} > b in every row"),
        (
            "equal_rowcount",
            None,
            {"compare_model": "ref('b')"},
            "VOLUME",
            "The row count equals that of b",
        ),
        (
            "expect_column_values_to_be_between",
            "n",
            {"max_value": 9},
            "FIELD",
            "Expect n values to be at most 9",
        ),
        ("expect_column_to_exist", "n", {}, "DATA_SCHEMA", "Expect n to exist"),
        ("recency", None, {}, "FRESHNESS", None),
        ("mine", None, {}, "CUSTOM", None),
    ],
)
def test_well_known_tests(test, column, arguments, category, title):
    assert (category_of(test, column), title_of(test, column, arguments)) == (category, title)


def test_a_result_shows_its_column_threshold_and_value(hub):
    missing = soda.check("missing_count(id) = 0", "fail", value=1200) | {"column": "id"}
    soda.read_scans(hub, soda.write_scan(0, missing))
    (shown,) = soda.latest_results(hub, soda.table("orders")).values()
    expected = {"column": "id", "threshold": "= 0", "observed": "1,200 rows", "value": "1200"}
    assert shown["nativeResults"].items() >= expected.items()


@pytest.mark.parametrize(
    ("value", "unit", "observed"),
    [(66_600_000, "milliseconds", "18.5 hours"), (60, "seconds", "1 minute"), (2.5, "%", "2.5 %")],
)
def test_a_value_is_shown_in_a_fitting_unit(hub, value, unit, observed):
    submit_facts([check("a"), result("a", value=value, unit=unit)], hub)
    assert hub.events(check_urn("a"))[0]["result"]["nativeResults"]["observed"] == observed


def test_an_error_is_told_where_the_ui_shows_it(hub):
    submit_facts([check("a"), result("a", Outcome.ERROR)], hub)
    shown = hub.events(check_urn("a"))[0]["result"]["nativeResults"]
    assert shown["message"] == "The check was not evaluated."


@pytest.mark.parametrize(
    ("version", "stage", "severity", "has_fields"),
    [
        ("v0.15.0", None, None, False),
        ("v1.0.0", "TRIAGE", None, False),
        ("v1.6.0", "TRIAGE", "HIGH", False),
        ("v1.7.0", "TRIAGE", "HIGH", True),
    ],
)
def test_each_server_gets_the_fields_that_it_knows(
    monkeypatch, version, stage, severity, has_fields
):
    write_settings(incidents=True)
    urn = check_urn("a")
    on_id = Statement(urn, (Check(urn, ORDERS, "soda", "Soda", "a", column="id"),))
    with FakeDataHub(version) as hub:
        monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
        assert submit_facts([on_id, result("a", Outcome.FAIL)], hub).exit_code == 0
        custom = hub.aspect(urn, "assertionInfo")["customAssertion"]
        assert custom.get("fields") == ([field(ORDERS, "id")] if has_fields else None)
        assert hub.events(urn)[0]["result"].get("severity") == severity
        (incident,) = hub.incidents(ORDERS).values()
        assert (incident["priority"], incident["status"].get("stage")) == (1, stage)
        assert lineferry.verify().missing == []
        assert submit_facts([result("a", at=NOON + 1)], hub).exit_code == 0
        (incident,) = hub.incidents(ORDERS).values()
        assert incident["status"].get("stage") == (stage and "FIXED")
