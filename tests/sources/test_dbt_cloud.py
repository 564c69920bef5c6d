"""`type: dbt-cloud`, against a double of its API."""

from types import SimpleNamespace

import pytest

import lineferry
from lineferry import InputError, clock
from lineferry.spool import open_spool
from lineferry.spool.packing import source_line
from tests.support.dbt import DbtProject, assertion, on_dbt, warehouse
from tests.support.dbt_cloud import CANCELLED, ERROR, RUNNING, SUCCESS, TOKEN, FakeDbtCloud, step
from tests.support.recipes import gate, ingest, notices, recipe
from tests.support.serving import team_server
from tests.support.tools import ROOT, files_with

MODEL, TEST = "model.shop.orders", "test.shop.ids"


@pytest.fixture
def cloud():
    with FakeDbtCloud() as double:
        yield double


@pytest.fixture
def waits(monkeypatch):
    taken = []
    monkeypatch.setattr("lineferry.sources.dbt_cloud.api.time", SimpleNamespace(sleep=taken.append))
    return taken


def build(cloud, outcome, *, docs=False, **fields):
    project = DbtProject(folder="work")
    project.minute = minute = len(cloud.runs)
    project.test(
        "ids", project.model("orders", "select id from shop.public.raw", project.source("raw"))
    )
    manifest, catalog = project.write().values()
    args = {"which": "build", "vars": {"key": "secret-var"}}
    results = project.results({MODEL: "success", TEST: outcome}, minute=minute, args=args)
    steps = [step("build", manifest, results, status=SUCCESS if outcome == "pass" else ERROR)]
    if docs:
        fresh = project.freshness({"source.shop.raw.raw": "pass"}, minute=minute)
        steps.append(step("source freshness", manifest, results, fresh))
        compiled = project.results(
            {TEST: "success"}, minute=minute + 0.5, args={"which": "generate"}
        )
        steps.append(step("docs generate", manifest, catalog, compiled, fresh))
    return cloud.add_run(*steps, **fields)


def outcomes(hub):
    events = sorted(hub.events(assertion(TEST)), key=lambda each: each["timestampMillis"])
    return [each["result"]["type"] for each in events]


def downloads(cloud):
    found = [each for each in cloud.requests if "/artifacts/" in each]
    cloud.requests.clear()
    return {int(each.split("/runs/")[1].split("/")[0]) for each in found}


def test_each_run_is_read_once_and_failed_ones_too(cloud, hub):
    build(cloud, "pass", docs=True)
    build(cloud, "fail")

    summary = ingest("dbt-cloud", hub, **cloud.config)

    assert not [each for each in cloud.requests if each.endswith(("step=1", "step=2", "step=3"))]
    assert (outcomes(hub), downloads(cloud)) == (["SUCCESS", "FAILURE"], {1, 2})
    # One pass is the source's freshness.
    assert (summary.results["pass"], summary.results["fail"], summary.notices) == (2, 1, [])
    assert not gate("orders").passed
    assert hub.aspect(on_dbt("orders"), "schemaMetadata")["fields"][0]["fieldPath"] == "id"
    link = f"{cloud.url}/explore/7/projects/70/environments/production/details/{MODEL}"
    assert hub.aspect(on_dbt("orders"), "datasetProperties")["externalUrl"] == link

    before = hub.snapshot()
    assert "no run has finished" in notices(ingest("dbt-cloud", hub, **cloud.config))
    assert (downloads(cloud), hub.snapshot()) == (set(), before)

    build(cloud, "pass")
    ingest("dbt-cloud", hub, **cloud.config)
    assert (downloads(cloud), outcomes(hub)[2:], gate("orders").passed) == ({3}, ["SUCCESS"], True)
    assert hub.aspect(on_dbt("orders"), "schemaMetadata")["fields"]

    lineferry.ingest(recipe("dbt-cloud", hub, **cloud.config), full=True)
    assert (downloads(cloud), len(outcomes(hub))) == ({1, 2, 3}, 3)
    assert files_with("home", TOKEN) == []


def test_a_run_that_finishes_after_a_later_one_is_not_missed(cloud, hub):
    slow, saving = build(cloud, "fail", status=RUNNING), build(cloud, "pass", artifacts_saved=False)
    saving["finished_at"] = clock.to_datetime(clock.now()).isoformat()
    build(cloud, "pass")
    ingest("dbt-cloud", hub, **cloud.config)
    assert downloads(cloud) == {3}

    slow["status"], saving["artifacts_saved"] = ERROR, True
    ingest("dbt-cloud", hub, **cloud.config)

    assert (downloads(cloud), outcomes(hub)) == ({1, 2}, ["FAILURE", "SUCCESS", "SUCCESS"])
    assert gate("orders").passed


def test_a_long_history_comes_in_pages_and_only_its_start_is_limited(cloud):
    def queue(count):
        for _ in range(count):
            cloud.add_run(status=CANCELLED, run_steps=[])

    queue(130)
    first = notices(ingest("dbt-cloud", **cloud.config, max_first_runs=110))
    assert (first.count("was cancelled"), "its runs up to 20," in first) == (110, True)
    queue(115)
    assert notices(ingest("dbt-cloud", **cloud.config, max_first_runs=110)).count("cancel") == 115
    cloud.requests.clear()
    ingest("dbt-cloud", **cloud.config, max_first_runs=110)
    assert len(cloud.requests) == 1


def test_what_does_not_fit_in_one_ingest_comes_with_the_next(cloud, hub, monkeypatch):
    monkeypatch.setattr("lineferry.sources.dbt_cloud.artifacts._MOST_BYTES_OF_RESULTS", 1)
    for outcome in ("pass", "pass", "fail"):
        build(cloud, outcome)
    assert "2 older runs will be read" in notices(ingest("dbt-cloud", hub, **cloud.config))
    assert (downloads(cloud), gate("orders").passed) == ({3}, False)
    for expected in ({2}, {1}, set()):
        ingest("dbt-cloud", hub, **cloud.config)
        assert (downloads(cloud), gate("orders").passed) == (expected, False)
    assert outcomes(hub) == ["SUCCESS", "SUCCESS", "FAILURE"]


def test_reading_one_run_forgets_none_that_were_left_for_later(cloud, hub, monkeypatch):
    monkeypatch.setattr("lineferry.sources.dbt_cloud.artifacts._MOST_BYTES_OF_RESULTS", 1)
    for outcome in ("fail", "pass"):
        build(cloud, outcome)
    ingest("dbt-cloud", hub, **cloud.config)
    ingest("dbt-cloud", hub, **cloud.config, run_id=2)
    assert downloads(cloud) == {2}

    ingest("dbt-cloud", hub, **cloud.config)

    assert (downloads(cloud), outcomes(hub)) == ({1}, ["FAILURE", "SUCCESS"])


def test_a_run_whose_steps_are_not_listed_gives_its_last_artifacts(cloud, hub):
    build(cloud, "fail")
    cloud.lists_steps = False
    ingest("dbt-cloud", hub, **cloud.config, auto_discovery=None)
    assert outcomes(hub) == ["FAILURE"]


def test_runs_that_say_nothing_of_production_are_named(cloud, hub):
    build(cloud, "fail")
    build(cloud, "pass", trigger={"schema_override": "dbt_cloud_pr_1"})
    cloud.add_run(step("build", status=ERROR))

    said = notices(ingest("dbt-cloud", hub, **cloud.config))

    assert "run 2: it built into another schema" in said
    assert "run 3: it failed where dbt wrote no results: Invoke dbt with `dbt build`" in said
    assert outcomes(hub) == ["FAILURE"]


def test_one_run_or_every_production_job(cloud):
    cloud.jobs += [{"id": n, "environment_id": 1 + n % 2, "generate_docs": n < 4} for n in range(6)]
    for job in range(6):
        build(cloud, "pass", job_definition_id=job)
    ingest("dbt-cloud", **cloud.config, run_id=5)
    assert downloads(cloud) == {5}

    found = {"enabled": True, "require_generate_docs": True, "job_id_pattern": {"deny": ["3"]}}
    ingest("dbt-cloud", **cloud.config | {"job_id": None}, auto_discovery=found)
    assert downloads(cloud) == {2}


def test_a_rate_limit_and_a_passing_fault_are_waited_out(cloud, hub, waits):
    build(cloud, "pass")
    cloud.replies = [(429, {"Retry-After": 7}), (429, {}), (502, {})]
    ingest("dbt-cloud", hub, **cloud.config)
    assert (waits, outcomes(hub)) == ([7, 5, 0.5], ["SUCCESS"])


@pytest.mark.parametrize(
    ("replies", "options", "words"),
    [
        ([], {"token": "dbtc_wrong"}, "refused the token"),
        ([], {"token": ""}, "`token` is empty"),
        ([], {"token": "dbtc_a\nb"}, "garbled"),
        ([], {"account_id": 8}, "does not let this token read"),
        ([], {"project_id": 71}, "is of the project 70"),
        ([], {"run_id": 9}, "no such account, job or run"),
        ([], {"job_id": None}, "set `job_id`"),
        ([], {"acount_id": 7}, "account_id"),
        ([], {"manifest_path": "m.json"}, "manifest_path"),
        ([], {"write_semantics": "x"}, "PATCH or OVERRIDE"),
        ([(429, {"Retry-After": 200})] * 2, {}, "limits the rate"),
        ([(503, {})] * 4, {}, "answered 503"),
        ([(200, {})], {}, "Check `access_url`"),
    ],
)
def test_a_fault_is_named_and_costs_no_run(cloud, hub, waits, replies, options, words):
    build(cloud, "fail")
    cloud.replies = list(replies)
    with pytest.raises(InputError, match=words) as raised:
        ingest("dbt-cloud", hub, **cloud.config | options)
    assert "dbtc_" not in str(raised.value)
    ingest("dbt-cloud", hub, **cloud.config)
    assert outcomes(hub) == ["FAILURE"]


def test_through_the_spool_without_the_token(cloud, hub):
    build(cloud, "pass", docs=True)
    build(cloud, "fail")
    for _ in range(2):
        lineferry.ingest(recipe("dbt-cloud", **cloud.config), to_spool=True)
    assert (len(open_spool().names()), files_with("home", TOKEN, "secret-var")) == (1, [])
    cloud.requests.clear()

    lineferry.flush(recipe("dbt", hub))

    assert (outcomes(hub), cloud.requests) == (["SUCCESS", "FAILURE"], [])


@pytest.mark.slow
def test_through_the_server_which_never_calls_dbt_cloud(cloud, hub, monkeypatch):
    build(cloud, "fail")
    with team_server("server", DATAHUB_GMS_URL=hub.url) as server:
        server.use(monkeypatch)
        lineferry.ingest(recipe("dbt-cloud", **cloud.config), dry_run=True)
        ingest("dbt-cloud", **cloud.config)
        assert (outcomes(hub), hub.health(on_dbt("orders"))) == (["FAILURE"], "FAIL")
        build(cloud, "pass")
        cloud.requests.clear()
        ingest("dbt-cloud", **cloud.config)
        assert (downloads(cloud), gate("orders").passed) == ({2}, True)

        address = f"{cloud.url}/manifest.json"
        lines = [
            source_line("dbt-cloud", cloud.config | {"token": "another"}, {}),
            source_line("dbt", {"manifest_path": address}, {}),
            source_line("great-expectations", {"results_path": address, "pipeline": "p"}, {}),
        ]
        replies = [server.post("/uploads", data=line).text for line in lines]
        assert "cannot be spooled" in replies[0]
        assert all("names none of the line's" in reply for reply in replies[1:])
        assert cloud.requests == []
    assert files_with("server", TOKEN) == []


def test_the_ready_recipe_and_the_pages(manual, cloud, hub, cli, monkeypatch):
    build(cloud, "pass")
    for name, value in cloud.config.items():
        monkeypatch.setenv(f"DBT_CLOUD_{name.upper()}", str(value))
    monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
    assert cli("ingest", "-c", ROOT / "recipes/dbt_cloud.yml").exit_code == 0
    assert outcomes(hub) == ["SUCCESS"]
    assert warehouse("orders") in hub.urns()

    build(cloud, "fail")
    manual("docs/guides/dbt-cloud.md").follow()
    assert outcomes(hub) == ["SUCCESS", "FAILURE"]
