import json
from pathlib import Path

import pytest

import lineferry
from lineferry.sources.files.s3 import S3
from tests.support.dbt import DbtProject, assertion, millis, on_dbt, warehouse
from tests.support.recipes import dataset, field, ingest, notices

DAILY = {"error_after": {"count": 1, "period": "day"}}


def verdicts(hub, urn):
    return [event["result"]["type"] for event in hub.events(urn)]


@pytest.fixture
def test(project):
    return project.test("has_id", project.model("orders"))


@pytest.mark.parametrize(
    ("status", "strict", "kept", "sent"),
    [
        ("pass", False, "pass", ["SUCCESS"]),
        ("warn", False, "warn", ["SUCCESS"]),
        ("warn", True, "warn", ["FAILURE"]),
        ("fail", False, "fail", ["FAILURE"]),
        ("error", False, "error", ["ERROR"]),
        ("something new", False, "error", ["ERROR"]),
        ("skipped", False, "skipped", []),
    ],
)
def test_outcomes_follow_the_table(hub, project, test, status, strict, kept, sent):
    results = project.results({test: status}, failures=3, message="dbt's words")
    summary = project.ingest(hub, run_results_paths=[results], test_warnings_are_errors=strict)
    assert summary.results[kept] == 1
    assert verdicts(hub, assertion(test)) == sent
    for event in hub.events(assertion(test)):
        native = event["result"]["nativeResults"]
        assert (native["outcome"], native["failures"]) == (kept, "3")
        assert "dbt's words" in native["message"]
        assert (event["timestampMillis"], event["asserteeUrn"]) == (millis(), on_dbt("orders"))


@pytest.mark.parametrize(
    ("args", "status"),
    [
        ({"which": "generate"}, "success"),
        ({"which": "compile"}, "success"),
        ({"rpc_method": "docs.generate"}, "success"),
        ({"which": "retry"}, "success"),
        ({}, "success"),
        ({"which": "build", "empty": True}, "pass"),
    ],
)
def test_a_test_that_saw_no_data_is_never_green(hub, project, test, args, status):
    results = project.results({test: status, "model.shop.orders": "success"}, args=args)
    assert f"skipped {results}" in notices(project.ingest(hub, run_results_paths=[results]))
    assert hub.health(on_dbt("orders")) is None
    assert hub.urns("dataProcessInstance") == set()


def test_results_without_arguments_still_count(hub, project, test):
    project.ingest(hub, run_results_paths=[project.results({test: "pass"}, args={})])
    assert hub.health(on_dbt("orders")) == "PASS"


@pytest.mark.parametrize("order", [1, -1])
def test_the_later_execution_is_current_whichever_is_read_first(hub, project, test, order):
    early = project.results({test: "pass"}, file="early.json")
    late = project.results({test: "fail"}, file="late.json", minute=5)
    for path in [early, late][::order]:
        project.ingest(hub, run_results_paths=[path])
    assert verdicts(hub, assertion(test)) == ["FAILURE", "SUCCESS"]


def test_two_invocations_in_one_millisecond_stay_two_results(hub, project, test):
    paths = [project.results({test: "pass"}, file=name) for name in ("a.json", "b.json")]
    project.ingest(hub, run_results_paths=paths)
    project.ingest(hub, run_results_paths=paths[::-1])
    # The first has no messageId, so it replaces what DataHub's own source sent for it.
    assert sorted(e.get("messageId", "") for e in hub.events(assertion(test))) == ["", "b.json-0"]


def test_only_the_latest_result_is_sent_on_request(hub, project, test):
    for minute, status in enumerate(["fail", "pass", "skipped"]):
        project.results({test: status}, file=f"runs/{minute}.json", minute=minute)
    project.ingest(hub, run_results_paths=["runs/*.json"], only_emit_latest_test_result=True)
    assert verdicts(hub, assertion(test)) == ["SUCCESS"]


def test_each_file_of_a_history_on_s3_is_downloaded_once(hub, project, test, bucket, monkeypatch):
    downloads, download = [], S3._download
    monkeypatch.setattr(S3, "_download", lambda *a: downloads.append(a[2]) or download(*a))

    def upload_and_ingest(minute):
        content = Path(project.results({test: "pass"}, minute=minute)).read_bytes()
        bucket.put(f"dbt/{minute}/run_results.json", content)
        paths = [f"s3://{bucket.name}/dbt/*/run_results.json"]
        project.ingest(hub, run_results_paths=paths, aws_connection=bucket.aws_connection)

    for minute in range(3):
        upload_and_ingest(minute)
    assert downloads == [f"dbt/{minute}/run_results.json" for minute in range(3)]
    times = [event["timestampMillis"] for event in hub.events(assertion(test))]
    assert times == [millis(2), millis(1), millis(0)]


def test_a_result_that_came_before_its_test_is_picked_up_later(hub, project, test):
    project.results({"test.shop.new": "fail"}, file="runs/1.json")
    summary = project.ingest(hub, run_results_paths=["runs/*.json"])
    assert "test.shop.new: it has a result, but is not in the manifest" in notices(summary)
    project.test("new", "model.shop.orders")
    project.ingest(hub, run_results_paths=["runs/*.json"])
    assert hub.health(on_dbt("orders")) == "FAIL"


def test_a_test_over_two_tables_shows_on_both_with_each_ones_column(hub, project):
    customers, orders = project.model("customers"), project.model("orders", columns=["Customer"])
    arguments = {"column_name": "customer", "field": "id"}
    generic = {"name": "relationships", "kwargs": arguments}
    test = project.test("related", customers, orders, attached_node=orders, test_metadata=generic)
    project.ingest(hub, run_results_paths=[project.results({test: "fail"})])
    for model, name, column in [(customers, "customers", "id"), (orders, "orders", "Customer")]:
        info = hub.assertions(on_dbt(name))[assertion(test, on_dbt_upstream=model)]
        assert info["customAssertion"]["field"] == field(on_dbt(name), column)
        assert hub.health(on_dbt(name)) == "FAIL"


def test_a_singular_test_is_attached_to_what_its_sql_reads(hub, project):
    orders = project.model("orders")
    alone = project.test("alone", sql="select * from public.a join public.b using (id)")
    mixed = project.test("mixed", orders, sql="select * from shop.public.orders, public.c")
    project.ingest(hub, run_results_paths=[project.results({alone: "fail", mixed: "pass"})])
    assert [hub.health(warehouse(name)) for name in "abc"] == ["FAIL", "FAIL", "PASS"]
    assert list(hub.assertions(on_dbt("orders"))) == [assertion(mixed)]


def test_a_test_that_reads_no_table_is_kept_under_the_project(hub, project):
    test = project.test("canary", sql="select 1 from information_schema.columns")
    summary = project.ingest(hub, run_results_paths=[project.results({test: "fail"})])
    assert "test.shop.canary: it reads no table" in notices(summary)
    assert hub.health(dataset("dbt", "shop")) == "FAIL"


def test_stored_failures_are_named(hub, project, test, cli):
    results = project.results({test: "fail"}, failures=1, relation_name='"shop"."audit"."has_id"')
    project.ingest(hub, run_results_paths=[results])
    (event,) = hub.events(assertion(test))
    assert event["result"]["nativeResults"]["failing_rows_table"] == "shop.audit.has_id"
    assert "1 failing row in shop.audit.has_id" in cli("status").stdout


def test_a_model_that_dbt_skipped_keeps_its_lineage_without_a_warning(hub, project):
    mart = project.model("mart", "select id from shop.public.raw", project.source("raw"))
    project.ingest(hub)
    known = hub.column_edges()
    project.node(mart)["compiled_code"] = None
    assert project.ingest(hub, run_results_paths=[project.results({mart: "skipped"})]).notices == []
    assert hub.column_edges() == known


def test_a_models_run_has_its_outcome(hub, project):
    results = project.results({project.model("orders"): "error", project.model("b"): "skipped"})
    project.ingest(hub, run_results_paths=[results])
    (run,) = hub.urns("dataProcessInstance")
    assert hub.aspect(run, "dataProcessInstanceOutput") == {"outputs": [on_dbt("orders")]}
    end, start = hub.events(run, "dataProcessInstanceRunEvent")
    assert (start["status"], end["result"]["type"]) == ("STARTED", "FAILURE")


@pytest.mark.parametrize(
    ("status", "verdict"),
    [("pass", "SUCCESS"), ("warn", "SUCCESS"), ("error", "FAILURE"), ("runtime error", "ERROR")],
)
def test_stale_data_is_a_failure_and_a_crash_an_error(hub, project, status, verdict):
    raw = project.source("raw", freshness=DAILY)
    project.ingest(hub, sources_path=project.freshness({raw: status}))
    assert list(hub.assertions(warehouse("raw"))) == [assertion(f"{raw}_freshness")]
    assert verdicts(hub, assertion(f"{raw}_freshness")) == [verdict]


def test_a_source_that_vanishes_from_sources_json_turns_to_error(hub, project):
    raw = project.source("raw", freshness=DAILY, loaded_at_field="at")
    never = project.source("never", freshness=DAILY, loaded_at_field="at")
    assert never in notices(project.ingest(hub, sources_path=project.freshness({raw: "pass"})))
    for minute in (5, 5, -5):
        summary = project.ingest(hub, sources_path=project.freshness({}, minute=minute))
        assert f"{raw}: dbt left it out" in notices(summary)
    assert verdicts(hub, assertion(f"{raw}_freshness")) == ["ERROR", "SUCCESS"]
    assert hub.health(warehouse("never")) is None


def test_a_freshness_query_that_has_never_worked_is_no_pass(project, cli):
    raw = project.source("raw", freshness=DAILY, loaded_at_field="at")
    project.ingest(sources_path=project.freshness({}))
    assert "its freshness query failed or it was not selected" in cli("status", "raw").stdout
    assert cli("gate", "raw").exit_code == 1
    project.ingest(sources_path=project.freshness({raw: "pass"}, minute=1))
    (check,) = json.loads(cli("status", "raw", "--json").stdout)["checks"]
    assert (check["health"], check["description"]) == ("pass", None)


def test_status_gives_a_tests_description_and_a_whole_error(project, cli):
    model = project.model("orders")
    test = project.test("has_id", model, description="Billing joins on it.")
    error = f"Database Error\n  {'x' * 1500}\n  LINE 5: 👩‍👩‍👧"
    project.ingest(
        run_results_paths=[project.results({model: "error", test: "error"}, message=error)]
    )
    lines = [line.strip() for line in cli("status", "orders").stdout.splitlines()]
    assert (lines.count("LINE 5: 👩‍👩‍👧"), lines.count("Billing joins on it.")) == (2, 1)
    status = json.loads(cli("status", "orders", "--json").stdout)
    assert status["checks"][0]["evidence"] == status["failed_runs"][0]["error"] == error


def test_a_count_that_is_no_number_loses_no_result(hub, project, test):
    path = Path(project.results({test: "fail"}, failures="Test failure"))
    path.write_text(json.dumps(json.loads(path.read_text()) | {"elapsed_time": float("nan")}))
    project.ingest(hub, run_results_paths=[str(path)])
    assert hub.health(on_dbt("orders")) == "FAIL"


def test_a_contract_is_proven_by_a_build_and_broken_by_a_mismatch(hub, project):
    docs = {"id": {"data_type": "int", "constraints": [{"type": "primary_key"}]}}
    model = project.model("orders", docs=docs, config={"contract": {"enforced": True}})
    test = project.test("has_id", model)
    project.ingest(
        hub, ingest_contracts=True, run_results_paths=[project.results({model: "success"})]
    )
    (contract,) = hub.urns("dataContract")
    promised = [
        each["assertion"] for each in hub.aspect(contract, "dataContractProperties")["dataQuality"]
    ]
    assert [verdicts(hub, urn) for urn in promised] == [["SUCCESS"]] * 3 + [[]]
    assert promised[-1] == assertion(test)

    message = "This model has an enforced contract that failed."
    broken = project.results({model: "error"}, minute=5, message=message)
    project.ingest(hub, ingest_contracts=True, run_results_paths=[broken])
    assert hub.health(on_dbt("orders")) == "FAIL"


@pytest.mark.parametrize(
    ("materialized", "status", "command", "proven"),
    [
        ("view", "warn", "build", [["SUCCESS"]]),
        ("table", "success", "clone", [[]]),
        ("materialized_view", "success", "build", [[]]),
    ],
)
def test_only_a_build_that_compares_the_columns_proves_a_contract(
    hub, project, materialized, status, command, proven
):
    model = project.model(
        "m", config={"materialized": materialized, "contract": {"enforced": True}}
    )
    results = project.results({model: status}, args={"which": command})
    assert project.ingest(hub, ingest_contracts=True, run_results_paths=[results]).runs == 1
    assert [verdicts(hub, urn) for urn in hub.urns("assertion")] == proven


@pytest.mark.parametrize(
    ("adapter", "materialized", "checks"),
    [("duckdb", "table", 3), ("snowflake", "table", 2), ("postgres", "incremental", 1)],
)
def test_a_constraint_that_no_build_proves_closes_no_gate(hub, adapter, materialized, checks):
    project = DbtProject(adapter=adapter)
    docs = {"id": {"data_type": "int", "constraints": [{"type": "primary_key"}]}}
    config = {"materialized": materialized, "contract": {"enforced": True}}
    results = project.results({project.model("orders", docs=docs, config=config): "success"})
    project.ingest(hub, ingest_contracts=True, run_results_paths=[results])
    assert len(hub.urns("assertion")) == 3
    with lineferry.open_catalog() as catalog:
        verdict = catalog.gate("orders")
    assert (verdict.passed, verdict.checks) == (True, checks)


def test_a_damaged_file_in_a_history_is_to_be_removed(project, test):
    project.results({test: "pass"}, file="runs/1.json")
    Path("runs/2.json").write_text('{"metadata": {')
    with pytest.raises(lineferry.InputError, match=r"2\.json, .* cut off\. Replace or remove"):
        project.ingest(run_results_paths=["runs/*"])


@pytest.mark.parametrize(("platform", "warns"), [("postgers", True), ("hive", False)])
def test_a_misspelt_platform_is_named(project, test, platform, warns):
    said = notices(project.ingest(target_platform=platform))
    assert ("is `postgres` meant?" in said) == warns


def test_neither_a_reused_nor_a_disabled_test_closes_a_gate(project, test):
    disabled = project.test("of_a_disabled_model", "model.shop.orders", config={"enabled": False})
    project.ingest(run_results_paths=[project.results({test: "pass"})])
    summary = project.ingest(run_results_paths=[project.results({test: "reused"}, minute=5)])
    assert {each.subject for each in summary.notices} == {test, disabled}
    with lineferry.open_catalog() as catalog:
        assert catalog.gate("orders").passed


def test_a_source_may_be_enabled_by_the_text_of_an_expression(project):
    project.source("raw", config={"enabled": "True and True"})
    assert project.ingest().tables == 1


def test_a_relationship_under_a_source_has_each_column_on_its_own_table(hub, project):
    raw, model = project.source("raw", ["customer_id"]), project.model("customers")
    kwargs = {"column_name": "customer_id", "field": "id", "model": "{{ source('raw', 'raw') }}"}
    project.test("related", raw, model, test_metadata={"name": "relationships", "kwargs": kwargs})
    project.ingest(hub)
    infos = [hub.aspect(urn, "assertionInfo") for urn in hub.urns("assertion")]
    assert {each["customAssertion"]["field"] for each in infos} == {
        field(on_dbt("raw"), "customer_id"),
        field(on_dbt("customers"), "id"),
    }


def test_lineage_passes_through_a_function(hub, project):
    function = project.add("functions", "function.shop.to_euro", [project.model("rates")])
    project.model("prices", "select to_euro(1) as id", function)
    summary = project.ingest(hub, run_results_paths=[project.results({function: "success"})])
    assert (warehouse("rates"), on_dbt("prices")) in hub.edges()
    assert notices(summary) == f"skipped {function}: functions are not sent; what they read is"


def test_projects_find_their_results_whether_a_glob_is_relative_or_absolute():
    project = DbtProject(folder="projects/shop")
    project.results({project.test("has_id", project.model("orders")): "fail"})
    project.write()
    manifests = f"{Path.cwd()}/projects/*/manifest.json"
    summary = ingest("dbt", manifest_path=manifests, run_results_paths=["projects/*/run_*.json"])
    assert summary.results["fail"] == 1


@pytest.mark.parametrize(("given", "platform"), [(None, "mssql"), ("sqlserver", "sqlserver")])
def test_an_adapter_gets_datahubs_platform_unless_the_recipe_names_one(hub, given, platform):
    project = DbtProject(adapter="sqlserver")
    project.model("orders")
    project.ingest(hub, target_platform=given)
    assert dataset(platform, "shop.public.orders") in hub.urns("dataset")
