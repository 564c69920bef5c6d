import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.dbt import DbtProject, assertion, on_dbt
from tests.support.recipes import recipe, write_yaml

pytestmark = pytest.mark.usefixtures("pauses")

TEST = "test.shop.has_id"


@pytest.fixture
def project():
    project = DbtProject()
    project.test(
        "has_id", project.model("orders", "select id from shop.public.raw", project.source("raw"))
    )
    project.add("nodes", "analysis.shop.\x1b[31mloud")
    return project


@pytest.fixture
def files(project):
    return project.write() | {"run_results_paths": [project.results({TEST: "fail"})]}


@pytest.fixture
def path(files, hub):
    return write_yaml("recipe.yml", recipe("dbt", hub, **files))


def test_the_summary_says_what_was_read_skipped_and_sent(cli, path, hub):
    done = cli("ingest", "-c", path)
    assert done.exit_code == 0
    assert done.stdout.splitlines() == [
        "Read     2 tables, 1 edge, 1 column edge, 1 check",
        "Results  1 fail",
        "Skipped  analysis.shop. [31mloud: it builds no table",
        f"Sent     {len(hub.proposals)} proposals to {hub.url}; none waiting",
    ]


def test_json_is_all_that_is_printed(cli, path, hub):
    summary = json.loads(cli("ingest", "-c", path, "--json").stdout)
    assert (summary["tables"], summary["results"]["fail"]) == (2, 1)
    assert summary["delivery"]["sent"] == len(hub.proposals)


def test_a_dry_run_leaves_no_trace(cli, path, hub):
    assert "nothing was recorded or sent" in cli("ingest", "-c", path, "--dry-run").stdout
    assert (hub.requests, Path("home").exists()) == ([], False)
    hub.stop()
    cli("ingest", "-c", path)
    before = cli("outbox", "--json").stdout
    assert cli("ingest", "-c", path, "--dry-run", "--full").exit_code == 0
    assert cli("outbox", "--json").stdout == before


def test_without_a_server_the_run_is_local_and_never_loads_the_sdk(files):
    path = write_yaml("recipe.yml", recipe("dbt", **files))
    command = [sys.executable, "-X", "importtime", "-m", "lineferry", "ingest", "-c", path]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "local only" in done.stdout
    assert " datahub" not in done.stderr


@pytest.mark.parametrize(
    "order", [["--home", "elsewhere", "ingest"], ["ingest", "--home", "elsewhere"]]
)
@pytest.mark.sqlite
def test_home_may_stand_on_either_side_of_the_command(cli, path, order):
    cli(*order, "-c", path)
    assert Path("elsewhere/store.sqlite").exists()


@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-40]])
def test_bad_input_exits_2_with_one_message_and_records_nothing(cli, path, hub, damage):
    results = Path("run_results.json")
    results.write_bytes(damage(results.read_bytes()))
    done = cli("ingest", "-c", path)
    (message,) = done.stderr.splitlines()
    assert (done.exit_code, done.stdout, hub.requests) == (2, "", [])
    assert "run_results.json" in message
    assert "run `dbt build` again" in message
    assert cli("outbox").stdout == "The outbox is empty.\n"


def test_after_an_outage_flush_needs_only_the_recipes_sink(cli, path, hub):
    hub.stop()
    done = cli("ingest", "-c", path)
    assert done.exit_code == 75
    assert "`lineferry flush` delivers them" in done.stdout
    assert "Connection refused" in cli("outbox").stdout
    assert cli("flush").exit_code == 2
    hub.start()
    write_yaml(path, recipe("dbt", hub, manifest_path="${SET_ONLY_AT_NIGHT}"))
    assert cli("flush", "-c", path).exit_code == 0
    assert hub.health(on_dbt("orders")) == "FAIL"
    assert cli("verify", "-c", path).exit_code == 0


def test_a_rejected_proposal_can_be_retried(cli, path, hub):
    hub.reject(lambda _, aspect: aspect == "assertionRunEvent")
    assert cli("ingest", "-c", path).exit_code == 1
    assert "1 in earlier runs" in cli("ingest", "-c", path).stdout
    (backlog,) = json.loads(cli("outbox", "--json").stdout)["servers"]
    (rejection,) = backlog["rejected"]
    assert (rejection["urn"], rejection["reason"][:8]) == (assertion(TEST), "HTTP 422")
    assert cli("outbox", "retry", "-c", path).exit_code == 1
    hub.heal()
    assert cli("outbox", "retry", rejection["id"] + 1).exit_code == 2
    assert cli("outbox", "retry", rejection["id"], "-c", path).exit_code == 0
    assert hub.health(on_dbt("orders")) == "FAIL"


def test_a_dropped_proposal_returns_only_with_full(cli, path, hub, days_later):
    hub.reject(lambda _, aspect: aspect == "assertionRunEvent")
    cli("ingest", "-c", path)
    hub.heal()
    assert cli("outbox", "drop").stdout == "Dropped  1 proposal\n"
    days_later(8)
    cli("ingest", "-c", path)
    assert hub.health(on_dbt("orders")) is None
    cli("ingest", "-c", path, "--full")
    assert hub.health(on_dbt("orders")) == "FAIL"


def test_what_waits_is_dropped_only_on_request(cli, path, hub):
    hub.stop()
    cli("ingest", "-c", path)
    cli("outbox", "drop")
    cli("outbox", "drop", "--waiting", "--server", "http://localhost:1")
    assert "Waiting" in cli("outbox").stdout
    cli("outbox", "drop", "--waiting", "--server", hub.url)
    assert cli("outbox").stdout == "The outbox is empty.\n"


def test_a_file_that_cannot_be_written_records_nothing(cli, files):
    Path("taken").mkdir()
    sink = {"sink": {"type": "file", "config": {"filename": "taken"}}}
    done = cli("ingest", "-c", write_yaml("recipe.yml", recipe("dbt", **files) | sink))
    assert (done.exit_code, done.stderr[:13]) == (2, "Error: taken:")
    assert cli("gate", "orders").exit_code != 0
    assert cli("outbox").stdout == "The outbox is empty.\n"
