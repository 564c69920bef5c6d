"""The GitHub Actions workflow and the manual's commands, with real dbt on DuckDB."""

import json
import os
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
import yaml

from tests.impact.executing import load_sources
from tests.impact.rentals import Rentals
from tests.support.tools import ROOT, tool

pytestmark = pytest.mark.tools


def checkout(project, folder):
    project.write(folder)
    (folder / "rentals.duckdb").unlink(missing_ok=True)
    with duckdb.connect(folder / "rentals.duckdb") as db:
        load_sources(db)


def run(script, folder):
    return subprocess.run(["bash", "-ec", script], cwd=folder, capture_output=True, text=True)


def run_workflow(folder):
    """Return the name of the step that failed, if one did."""
    workflow = yaml.safe_load((ROOT / "examples/github/impact.yml").read_text())
    for step in workflow["jobs"]["impact"]["steps"]:
        is_command = "run" in step and not step["run"].startswith("pip ")
        if is_command and run(step["run"], folder).returncode:
            return step["name"]
    return None


def test_a_pull_request_is_stopped_until_it_is_mended(manual, tmp_path, monkeypatch):
    production, branch, programs = (tmp_path / name for name in ("prod", "branch", "bin"))
    programs.mkdir()
    (programs / "dbt").symlink_to(tool("dbt", "dbt"))
    (programs / "gh").write_text('#!/bin/sh\ncp "$5" comment.md\n')
    (programs / "gh").chmod(0o755)
    monkeypatch.setenv("PATH", f"{programs}:{Path(sys.executable).parent}", prepend=os.pathsep)
    monkeypatch.setenv("PRODUCTION", str(production / "target"))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    checkout(Rentals(), production)
    assert run("dbt build && dbt docs generate", production).returncode == 0

    project = Rentals(schema="ci_7")
    project.models["stg_bikes"] = project.models["stg_bikes"].replace(", km", ", km as distance")
    checkout(project, branch)
    assert run_workflow(branch) == "Stop if something breaks"
    reason = "filters on stg_bikes.km, which is removed"
    assert reason in (branch / "comment.md").read_text()
    assert reason in (tmp_path / "summary.md").read_text()

    (branch / "prod").symlink_to(production / "target")
    monkeypatch.chdir(branch)
    manual("docs/guides/impact.md").follow()

    project.models["bike_use"] = project.models["bike_use"].replace("km > 200", "distance > 900")
    checkout(project, branch)
    assert run_workflow(branch) is None
    results = json.loads((branch / "target/run_results.json").read_text())["results"]
    built = {each["unique_id"].split(".")[-1] for each in results}
    assert built == {"stg_bikes", "bike_use", "trips", "stg_trips", "stg_charges"}
