"""Results files that the real Soda wrote, as DataHub shows them."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import lineferry
from tests.support.check_names import check_name
from tests.support.recipes import dataset, field, notices, write_settings, write_yaml
from tests.support.soda import (
    SAMPLES,
    SCAN_ERROR,
    check,
    latest_results,
    outcomes,
    read_scans,
    table,
    write_scan,
)
from tests.support.tools import ROOT, shared

ORDERS = table("orders")
PASSING, FAILING = SAMPLES / "daily_pass.json", SAMPLES / "daily_fail.json"


def described(hub, table_urn, name):
    infos = hub.assertions(table_urn).values()
    return next(info for info in infos if check_name(info) == f"[daily] {name}")


def test_results_files_alone_give_assertions_with_history(hub):
    read_scans(hub, PASSING)
    assert hub.health(ORDERS) == "PASS"
    read_scans(hub, FAILING)
    assert hub.health(ORDERS) == "FAIL"
    assert hub.health(table("dim_product")) == "PASS"
    assert hub.health(table("dim_store")) == "FAIL"
    assert [len(hub.events(urn)) for urn in hub.assertions(ORDERS)] == [2] * 10


def test_a_result_has_the_scans_time_and_what_was_measured(hub):
    read_scans(hub, FAILING)
    results = latest_results(hub, ORDERS)
    times = {hub.events(urn)[0]["timestampMillis"] for urn in hub.assertions(ORDERS)}
    assert times == {1798227518000}
    assert results["volume_vs_previous_day >= 0.6"]["actualAggValue"] == 0.25
    assert results["volume_vs_previous_day >= 0.6"]["nativeResults"]["fail_when"] == "< 0.6"
    assert results["units_must_be_positive"]["unexpectedCount"] == 1
    assert results["freshness(placed_at) < 6h"]["nativeResults"]["age"] == "18:30:00"
    assert results["row_count same as orders_feed"]["nativeResults"]["other_row_count"] == "80"


def test_an_assertion_has_its_kind_column_threshold_and_filter(hub):
    read_scans(hub, PASSING)
    info = described(hub, ORDERS, "missing_count(order_no) = 0")
    assert info["customAssertion"]["type"] == "FIELD"
    assert info["customAssertion"]["field"] == field(ORDERS, "order_no")
    assert info["customProperties"].items() >= {("threshold", "= 0"), ("filter_name", "one_day")}


@pytest.mark.parametrize(("strict", "verdict"), [(False, "SUCCESS"), (True, "FAILURE")])
def test_a_warning_stays_a_warning(hub, strict, verdict):
    read_scans(hub, FAILING, test_warnings_are_errors=strict)
    result = latest_results(hub, ORDERS)["missing_percent(coupon) warn when > 20 fail when > 80"]
    assert (result["type"], result["nativeResults"]["outcome"]) == (verdict, "warn")
    assert result["unexpectedCount"] == 5


@pytest.mark.parametrize(
    "names",
    [
        ("daily_pass", "threshold_changed", "file_renamed", "daily_fail"),
        ("variable_in_check_a", "variable_in_check_b"),
    ],
)
def test_history_survives_days_variables_thresholds_and_file_names(hub, names):
    for name in names:
        read_scans(hub, SAMPLES / f"{name}.json")
    assert {len(hub.events(urn)) for urn in hub.urns("assertion")} == {len(names)}


def test_both_of_sodas_shapes_give_the_same_checks(hub):
    read_scans(hub, SAMPLES / "errored_checks.json")
    from_the_file = hub.assertions(table("customers")).keys()
    read_scans(hub, SAMPLES / "python_api.json")
    assert hub.assertions(table("customers")).keys() == from_the_file
    assert outcomes(hub, table("customers"))[SCAN_ERROR] == "error"


def test_a_query_without_a_table_shows_on_every_table_it_reads(hub):
    summary = read_scans(hub, SAMPLES / "tableless_query.json")
    feed = dataset("postgres", "shop.landing.orders_feed")
    assert outcomes(hub, feed) == outcomes(hub, ORDERS) == {"every fed order was loaded": "pass"}
    assert outcomes(hub, table("OrderItems")) == {"items without a product": "fail"}
    assert "skipped clock_ok = 1 (pass): no table was found" in notices(summary)


def test_a_variable_in_a_querys_table_is_read_from_the_sql_that_ran(hub):
    counted = check("n > 0", on=None, n_query="select count(*) from ${source} where a = ${a}")
    ran = {
        "name": "1.shop.user_defined_query[n > 0]",
        "sql": "select count(*) from orders where a = 1",
    }
    read_scans(hub, write_scan(0, counted, queries=[ran]))
    assert outcomes(hub, ORDERS) == {"n > 0": "pass"}


def test_quoted_and_korean_names_arrive_intact(hub):
    read_scans(hub, SAMPLES / "korean.json", SAMPLES / "schema_qualified.json")
    grades = table("회원등급")
    assert described(hub, grades, "등급 누락 없음")["customAssertion"]["field"] == field(
        grades, "등급"
    )
    assert {table("OrderItems"), table("dim_product")} <= hub.urns("dataset")


def test_spellings_of_one_table_are_one_check(hub):
    for second, spelling in enumerate(["orders", "ORDERS", '"orders"', "D being orders"]):
        read_scans(hub, write_scan(second, check("row_count > 0", on=spelling)))
    assert [len(hub.events(urn)) for urn in hub.urns("assertion")] == [4]


def test_settings_move_a_check_without_changing_it(hub):
    scan = write_scan(0, check("row_count > 0"))
    read_scans(hub, scan)
    [urn] = hub.assertions(ORDERS)
    write_settings(connections={"shop": {"platform": "athena", "database": "lake"}})
    read_scans(hub, scan, platform=None, database=None, schema=None, platform_instance="eu")
    moved = dataset("athena", "eu.lake.orders")
    assert (list(hub.assertions(moved)), hub.health(moved)) == ([urn], "PASS")
    assert hub.assertions(ORDERS) == {}


def test_envs_and_pipelines_keep_their_checks_apart(hub):
    scan = write_scan(0, check("row_count > 0"))
    read_scans(hub, scan)
    read_scans(hub, scan, env="dev")
    read_scans(hub, scan, pipeline="hourly")
    assert len(hub.assertions(ORDERS)) == 2
    assert len(hub.assertions(dataset("postgres", "shop.sales.orders", "DEV"))) == 1


def test_a_file_adds_nothing_when_read_again_or_saved_another_way(hub):
    read_scans(hub, FAILING)
    pretty = json.dumps(json.loads(FAILING.read_text()), indent=2, sort_keys=True)
    Path("copy.json").write_text(pretty, encoding="utf-8-sig", newline="\r\n")
    assert read_scans(hub, FAILING, "copy.json").delivery.sent == 0


def test_two_scans_in_one_second_are_two_results(hub):
    read_scans(hub, *(write_scan(0, check("row_count > 0", value=n)) for n in (1, 2)))
    assert [len(hub.events(urn)) for urn in hub.assertions(ORDERS)] == [2]


def test_rows_never_leave_the_file(hub):
    duplicated = check("duplicate_count(email) = 0", "fail")
    duplicated["diagnostics"]["blocks"] = [{"type": "csv", "text": "email,frequency\nkim@x.io,2"}]
    read_scans(hub, write_scan(0, duplicated, check("min(email) > 0", None, value="kim@x.io")))
    assert set(outcomes(hub, ORDERS).values()) == {"fail", "error"}
    assert "kim@" not in json.dumps(hub.snapshot())


def test_a_definition_that_cannot_be_read_still_shows(hub):
    odd = check("odd", "fail") | {"definition": "checks for orders:\n  - [", "table": "orders"}
    summary = read_scans(hub, write_scan(0, odd))
    assert outcomes(hub, ORDERS) == {"odd": "fail"}
    assert "its definition is not SodaCL" in notices(summary)


@pytest.mark.slow
def test_files_are_read_from_s3(hub, bucket):
    bucket.put("scans/1.json", PASSING.read_bytes())
    bucket.put("scans/2.json", FAILING.read_bytes())
    glob = f"s3://{bucket.name}/scans/*.json"
    assert sum(read_scans(hub, glob, aws_connection=bucket.aws_connection).results.values()) == 24


def test_the_ready_recipe_runs(hub, monkeypatch):
    monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
    write_scan(0, check("row_count > 0"))
    lineferry.ingest(ROOT / "recipes" / "soda.yml")
    assert hub.health(dataset("postgres", "shop.public.orders")) == "PASS"


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"", {}, "bad.json is empty. Write it with `soda scan -srf FILE`"),
        (PASSING.read_bytes()[:900], {}, "the file is cut off"),
        (b'{"nodes": {}}', {}, "bad.json is not a Soda scan's results"),
        (b'{"checks": [], "scanStartTimestamp": "today"}', {}, "is not a time"),
        (None, {}, "bad.json does not exist"),
        (None, {"results_path": []}, "results_path: this is empty"),
        (None, {"pipeline": " "}, "source.config.pipeline: name the pipeline"),
        (None, {"shema": "a"}, "Did you mean `schema`?"),
        (b"{}", {"schema": None}, "Set `schema` in the recipe, or under `connections.shop_pg`"),
        (b"{}", {"platform": None}, "Set `platform` in the recipe"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_bad_input_gives_one_message_and_records_nothing(hub, cli, content, options, message):
    if content is not None:
        Path("bad.json").write_bytes(content)
    config = {"results_path": [str(PASSING), "bad.json"], "pipeline": "daily"}
    config |= {"platform": "postgres", "database": "shop", "schema": "sales"} | options
    sink = {"type": "datahub-rest", "config": {"server": hub.url}}
    recipe = write_yaml("recipe.yml", {"source": {"type": "soda", "config": config}, "sink": sink})
    ran = cli("ingest", "-c", recipe)
    assert (ran.exit_code, message in ran.output) == (2, True), ran.output
    assert lineferry.flush(recipe=recipe).delivery.sent == 0


@pytest.mark.slow
def test_checks_on_named_tables_load_no_sql_parser():
    config = {"results_path": str(PASSING), "pipeline": "p", "platform": "mysql", "database": "d"}
    write_yaml("recipe.yml", {"source": {"type": "soda", "config": config}})
    program = "import sys, lineferry; lineferry.ingest('recipe.yml')"
    program += "; print({'sqlglot', 'datahub', 'boto3'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"


@pytest.mark.corpus
def test_every_sample_ingests_and_no_error_leaves_a_table_green(hub):
    paths = sorted(shared("samples", "soda3").glob("*/*scan*.json"))
    assert len(paths) >= 17
    for path in paths:
        hub.wipe()
        scan = json.loads(path.read_text())
        summary = read_scans(hub, path, pipeline=path.parent.name)
        assert summary.exit_code == 0
        descriptions = {
            check_name(hub.aspect(urn, "assertionInfo")) for urn in hub.urns("assertion")
        }
        for each in scan["checks"]:
            shown = f"[{path.parent.name}] {each['name']}" in descriptions
            assert shown or each["name"] in notices(summary)
        if scan["hasErrors"]:
            assert "PASS" not in {hub.health(urn) for urn in hub.urns("dataset")}
