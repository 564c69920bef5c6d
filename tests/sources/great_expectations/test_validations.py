"""Saved validation results. Those in tests/data came from checkpoint.py, beside this file."""

import copy
import json
from pathlib import Path

import pytest

import lineferry
from lineferry import InputError
from lineferry.sources.great_expectations.samples import safe_cause, safe_observation
from lineferry.spool import open_spool
from tests.alerts.receivers import Hook
from tests.support.recipes import dataset, gate, ingest, notices, recipe, write_settings
from tests.support.serving import team_server
from tests.support.tools import DATA, ROOT, files_with

SAVED = DATA / "great_expectations"
PLACE = {"pipeline": "nightly", "platform": "postgres", "database": "shop"}
ORDERS = dataset("postgres", "shop.public.orders")
SAMPLES = ("ann@private.test", "sample-status")
BETWEEN = "expect_column_values_to_be_between"


def expectation(success=True, kind=BETWEEN, id=None, severity="critical", **kwargs):
    config = {
        "type": kind,
        "kwargs": {"column": "amount", **kwargs},
        "severity": severity,
        "id": id,
    }
    return {"success": success, "expectation_config": config, "result": {"unexpected_count": 0}}


def saved(day, *results, suite="orders", batch=(), **spec):
    validation = json.loads((SAVED / "paid.json").read_text())
    meta = validation["meta"]
    meta["validation_time"] = f"2026-02-{day:02}T00:00:00+00:00"
    meta["batch_spec"] = spec or {"table_name": "orders", "schema_name": "public"}
    meta["active_batch_definition"]["batch_identifiers"] = dict(batch)
    path = Path(f"runs/{len(list(Path().glob('runs/*')))}.json")
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(validation | {"results": results, "suite_name": suite}))
    return path


def read(hub, path, **options):
    return ingest("great-expectations", hub, results_path=path, **PLACE | options)


def latest(hub, table=ORDERS):
    """Each title, with its latest result."""
    return {
        info["description"].removeprefix("[nightly] "): max(
            hub.events(urn), key=lambda each: each["timestampMillis"]
        )["result"]
        for urn, info in hub.assertions(table).items()
    }


def histories(hub):
    return {
        info["description"].removeprefix("[nightly] Expect amount values to be "): len(
            hub.events(urn)
        )
        for urn, info in hub.assertions(ORDERS).items()
    }


def test_each_expectation_is_a_check_with_a_title_a_column_and_a_value(hub):
    summary = read(hub, SAVED / "orders.json")

    assert summary.results == {"pass": 6, "fail": 4, "warn": 2, "error": 2, "skipped": 0}
    results = latest(hub)
    assert {title: each["type"] for title, each in results.items()} == {
        "email is never null": "FAILURE",
        "id is unique": "SUCCESS",
        "missing is never null": "ERROR",
        "amount is never null, where status == 'paid'": "SUCCESS",
        "Expect amount values to be between 0 and 100, in at least 90% of rows": "SUCCESS",
        "Expect amount mean to be at least 1": "SUCCESS",
        "Expect amount max to be at most 100": "SUCCESS",
        "Expect email values to match regex: @example[.]com$": "FAILURE",
        "Expect status distinct values to be in set: paid, open": "FAILURE",
        "Expect column pair values a to be greater than b (amount, id)": "SUCCESS",
        "Expect table row count to be at least 1": "SUCCESS",
        "Expect table columns to match set (id, email, amount, status)": "SUCCESS",
        "No order is above 500": "FAILURE",
        "No rows from: select * from {batch} where email::int > 0": "ERROR",
    }
    assert results["Expect table row count to be at least 1"]["actualAggValue"] == 3
    assert results["email is never null"]["unexpectedCount"] == 1
    assert results["Expect amount max to be at most 100"]["nativeResults"]["severity"] == "info"
    assert 'column \\"missing\\" in BatchData does not exist' in json.dumps(results)
    assert f"urn:li:schemaField:({ORDERS},email)" in json.dumps(hub.assertions(ORDERS))
    assert len({each["runId"] for urn in hub.assertions(ORDERS) for each in hub.events(urn)}) == 1


def test_warnings_can_count_as_failures(hub):
    read(hub, saved(1, expectation(False, severity="warning")), test_warnings_are_errors=True)
    assert (hub.health(ORDERS), gate("orders").passed) == ("FAIL", False)


def test_one_validation_is_one_alert_and_no_sample_goes_anywhere(hub):
    assert all(sample in (SAVED / "orders.json").read_text() for sample in SAMPLES)
    with Hook() as hook:
        write_settings(alerts=[{"type": "webhook", "url": hook.url}])
        source = recipe("great-expectations", results_path=SAVED / "orders.json", **PLACE)
        lineferry.ingest(source, to_spool=True)
        assert (len(open_spool().names()), files_with("home", *SAMPLES)) == (1, [])
        lineferry.flush(recipe("dbt", hub))
        through_the_spool = hub.snapshot()
        read(hub, SAVED / "orders.json")

    assert (len(hook.posts), hub.snapshot()) == (1, through_the_spool)
    sent = json.dumps([hook.posts, hub.snapshot(), latest(hub)])
    assert "InvalidTextRepresentation" in sent
    assert [sample for sample in SAMPLES if sample in sent] == []


@pytest.mark.slow
def test_through_the_server(hub, monkeypatch):
    with team_server("server", DATAHUB_GMS_URL=hub.url) as server:
        server.use(monkeypatch)
        assert read(None, SAVED / "*.json").results["fail"] == 4
        assert (len(hub.assertions(ORDERS)), gate("orders").passed) == (15, False)


@pytest.mark.parametrize(
    "message",
    [
        "could not convert string to float: 'ann'",
        "Could not convert ann to numeric",
        "400 Bad int64 value: ann timed out",
        '(psycopg2.errors.Invalid) invalid input syntax for type integer: "ann does not exist"',
        'invalid input syntax for type integer: "ann timed out\nagain"',
        "permission denied for table orders\nDETAIL: ann",
    ],
)
def test_an_error_never_quotes_a_row(message):
    cause = safe_cause(message, f"Traceback:\n  File x\nValueError: {message}")
    assert "ann" not in cause
    assert safe_cause(cause, "") == cause


@pytest.mark.parametrize(
    ("kind", "observed", "kept"),
    [
        ("expect_column_distinct_values_to_be_in_set", ["ann", "bo"], None),
        ("expect_column_most_common_value_to_be_in_set", [4111], None),
        ("expect_column_max_to_be_between", "ann", None),
        ("expect_column_max_to_be_between", "4111111111111111", None),
        ("expect_column_max_to_be_between", "2026-01-15T09:30:00", "2026-01-15T09:30:00"),
        ("expect_column_values_to_be_of_type", "INTEGER", "INTEGER"),
        ("expect_something_of_our_own", {"rows": ["ann"]}, None),
        ("expect_table_row_count_to_equal", "3", 3),
        ("expect_table_row_count_to_equal_other_table", {"self": 3}, {"self": 3}),
        ("expect_column_quantile_values_to_be_between", {"v": [2, "ann"]}, {"v": [2, None]}),
    ],
)
def test_only_statistics_are_kept_of_what_was_observed(kind, observed, kept):
    assert safe_observation(kind, observed) == kept


@pytest.mark.parametrize("ids", [("a", "b", "a", "b", "b"), tuple("abcde"), (None,) * 5])
def test_a_check_survives_a_new_threshold_and_the_loss_of_its_twin(hub, ids):
    def mild(id, limit):
        return expectation(id=id, max_value=limit, severity="warning")

    read(hub, saved(1, expectation(id=ids[0], max_value=900), mild(ids[1], 100)))
    first = set(hub.assertions(ORDERS))
    read(hub, saved(2, mild(ids[3], 950), expectation(id=ids[2], max_value=90)))
    assert (set(hub.assertions(ORDERS)), histories(hub)) == (
        first,
        {"at most 950": 2, "at most 90": 2},
    )
    (twin,) = (urn for urn, info in hub.assertions(ORDERS).items() if "950" in info["description"])

    read(hub, saved(3, expectation(id=ids[4], max_value=950)))
    assert (list(hub.assertions(ORDERS)), histories(hub)) == ([twin], {"at most 950": 3})


def test_another_spelling_of_a_name_or_a_limit_changes_nothing(hub):
    read(hub, saved(1, expectation(max_value=100.0), suite="caf\u00e9 orders"))
    read(hub, saved(2, expectation(max_value="100.0"), suite="cafe\u0301\u00a0orders"))
    assert histories(hub) == {"at most 100": 2}


def test_a_query_keeps_its_check_when_its_limit_changes(hub):
    for day in (1, 2):
        query = f"select * from {{batch}} where amount > {day}00"
        read(
            hub,
            saved(
                day, expectation(kind="unexpected_rows_expectation", unexpected_rows_query=query)
            ),
        )
    assert list(histories(hub).values()) == [2]


def test_the_latest_validation_decides_in_any_order(hub):
    old = saved(1, expectation(False, max_value=1), expectation(False, column="gone"))
    for path in (saved(2, expectation(max_value=2)), old, "runs/*.json"):
        read(hub, path)
    assert (histories(hub), hub.health(ORDERS)) == ({"at most 2": 2}, "PASS")
    saved(3, expectation(max_value=2))
    assert sum(read(hub, "runs/*.json").results.values()) == 1


def test_one_suite_or_region_never_hides_another(hub):
    saved(1, expectation(False), batch={"region": "eu", "day": 1})
    saved(2, expectation(), batch={"region": "us", "day": 2})
    saved(3, expectation(), suite="other")
    read(hub, "runs/*.json")
    assert (len(hub.assertions(ORDERS)), hub.health(ORDERS)) == (3, "FAIL")
    read(hub, saved(4, expectation(), batch={"region": "eu", "day": 4}))
    assert (len(hub.assertions(ORDERS)), hub.health(ORDERS)) == (3, "PASS")


@pytest.mark.parametrize(
    ("spec", "tables"),
    [
        ({"table_name": "Orders", "schema_name": "sales"}, ["postgres shop.sales.Orders"]),
        (
            {"query": "select * from a join b using (id)"},
            [f"postgres shop.public.{t}" for t in "ab"],
        ),
        ({"batch_data": "PandasDataFrame"}, ["postgres shop.public.paid"]),
        ({"path": "s3://lake/orders/dt=1/0.parquet"}, ["s3 lake/orders"]),
        ({"reader_options": {"filepath_or_buffer": "/tmp/1.csv"}}, ["file warehouse.paid"]),
        ({"query": "select 1"}, []),
    ],
)
def test_the_tables_of_each_kind_of_asset(hub, spec, tables):
    summary = read(hub, saved(1, expectation(), **spec), schema="public")
    assert hub.urns("dataset") == {dataset(*each.split()) for each in tables}
    assert ("no table was found" in notices(summary)) == (not tables)


def test_a_data_frame_with_no_platform_is_a_dataset_of_its_own(hub):
    path = saved(1, expectation(False), batch_data="PandasDataFrame")
    assert "set `platform`" in notices(read(hub, path, platform=None))
    assert hub.health(dataset("great-expectations", "warehouse.paid")) == "FAIL"


@pytest.mark.parametrize(
    ("kind", "arguments", "title"),
    [
        (BETWEEN, {"min_value": 0, "strict_min": True}, "to be above 0"),
        (BETWEEN, {"min_value": 0, "max_value": 9, "strict_max": True}, "at least 0 and below 9"),
        ("expect_column_values_to_match_like_pattern", {"like_pattern": "a%"}, "pattern: a%"),
        ("expect_column_values_to_be_in_type_list", {"type_list": ["A", "B"]}, "list: A, B"),
        ("expect_column_value_z_scores_to_be_less_than", {"threshold": 2}, "less than: 2"),
    ],
)
def test_a_title_says_what_is_expected(hub, kind, arguments, title):
    read(hub, saved(1, expectation(kind=kind, **arguments)))
    assert next(iter(latest(hub))).endswith(title)


def test_bad_input_is_named(hub):
    good = json.loads((SAVED / "paid.json").read_text())
    timeless = copy.deepcopy(good)
    for name in ("validation_time", "run_id", "batch_markers"):
        del timeless["meta"][name]
    for content, words in [([], "no validation"), ({"a": 1}, "`meta`"), (timeless, "_time")]:
        Path("bad.json").write_text(json.dumps(content))
        with pytest.raises(InputError, match=rf"bad\.json .*{words}"):
            read(hub, "bad.json")
    with pytest.raises(
        InputError, match=r"Set `database` as an option, or under `connections\.wareh"
    ):
        read(hub, SAVED / "paid.json", database=None)
    for options, words in [({"results_path": ""}, "is empty"), ({"pipeline": " "}, "name the")]:
        with pytest.raises(InputError, match=rf"{next(iter(options))}: .*{words}"):
            ingest("great-expectations", hub, **PLACE | {"results_path": "bad.json"} | options)
    assert hub.urns() == set()


def test_a_file_that_was_read_as_a_validation_is_still_no_soda_scan(hub):
    read(hub, SAVED / "paid.json")
    with pytest.raises(InputError, match="is not a Soda scan"):
        ingest("soda", hub, results_path=SAVED / "paid.json", **PLACE)


def test_the_ready_recipe_and_the_guide(manual, hub, cli, monkeypatch):
    monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
    folder = Path("gx/uncommitted/validations/orders/run")
    folder.mkdir(parents=True)
    (folder / "a.json").write_bytes((SAVED / "orders.json").read_bytes())
    manual("docs/guides/great-expectations.md").follow()
    assert len(hub.assertions(ORDERS)) == 14
    assert cli("ingest", "-c", ROOT / "recipes/great_expectations.yml").exit_code == 0
    assert len(hub.assertions(ORDERS)) == 14
