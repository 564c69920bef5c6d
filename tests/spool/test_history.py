"""What an operator leaves in an S3 spool, from workers whose disks do not last."""

import json
from pathlib import Path

import pytest

import lineferry
from lineferry.spool import open_spool
from lineferry_airflow.operators.submitting import run_written_recipe
from tests.support.dbt import DbtProject
from tests.support.recipes import recipe


@pytest.fixture
def project(bucket, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", bucket.endpoint)
    monkeypatch.setenv("LINEFERRY_SPOOL", f"s3://{bucket.name}/spool")
    project = DbtProject()
    project.test("not_null", project.model("orders"))
    project.write()
    return project


def build(project, *minutes):
    for minute in minutes:
        project.results({"test.shop.not_null": "pass"}, file=f"runs/{minute}.json", minute=minute)


def run_task(**options):
    given = recipe("dbt", manifest_path="manifest.json", run_results_paths="runs/*.json", **options)
    run_written_recipe(given, None)


def results_in_each_entry():
    spool = open_spool()
    lines = (json.loads(spool.read(name))["lineferry"] for name in spool.names())
    return [len(line["files"]) - 1 for line in lines]


def test_an_entry_carries_only_new_results_until_the_recipe_changes(project):
    build(project, 1, 2, 3)
    run_task()
    build(project, 4)
    run_task()
    assert not Path("home").exists()
    assert lineferry.flush().results["pass"] == 4

    run_task(test_warnings_are_errors=True)

    assert results_in_each_entry() == [3, 1, 4]


def test_a_bad_file_fails_the_task_after_the_others_have_travelled(project):
    build(project, 1, 3)
    Path("runs/2.json").write_text("{")
    with pytest.raises(lineferry.InputError, match=r"runs/2\.json"):
        run_task()

    build(project, 2)
    run_task()

    assert results_in_each_entry() == [2, 1]
