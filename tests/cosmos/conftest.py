"""Runs of tests/airflow/dags/cosmos_shop.py, recorded with Cosmos 1.15.1 and dbt 1.12.

Each has its events, and each task's manifest (without macros) and results. In all but `good`, one
test of `orders` fails. In all of them `refunds` does not build. Two are of dbt-ol 1.54.
Those called `mart` are described in test_unusual_nodes.py.
"""

import json
import tarfile
from types import SimpleNamespace

import pytest

import lineferry
from lineferry.spool import open_spool
from lineferry_airflow import handover, options
from lineferry_airflow.cosmos import report
from tests.alerts.conftest import hook  # noqa: F401
from tests.support.recipes import ingest
from tests.support.tools import DATA


class RecordedRun:
    def __init__(self, folder):
        self.folder = folder
        targets = folder.glob("*/target/run_results.json")
        by_time = sorted(
            targets, key=lambda e: json.loads(e.read_text())["metadata"]["generated_at"]
        )
        self.tasks = [each.parents[1] for each in by_time]
        self.lines = (folder / "events.jsonl").read_bytes().splitlines()

    def callback(self, tasks=None, **arguments):
        for task in self.tasks if tasks is None else tasks:
            report(task, context={"task": SimpleNamespace(dag_id="shop")}, **arguments)
        return lineferry.flush()

    def events(self, lines=None):
        open_spool().write(self.lines if lines is None else lines)
        return lineferry.flush()

    def recipe(self, **options):
        """With the manifest of the last task, which has no other task's compiled SQL."""
        manifest, results = self.tasks[-1] / "target/manifest.json", "*/target/run_results.json"
        paths = {"manifest_path": manifest, "run_results_paths": [f"{self.folder}/{results}"]}
        return ingest("dbt", **paths | options)


@pytest.fixture(scope="session")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cosmos")
    with tarfile.open(DATA / "cosmos.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return {each.name: RecordedRun(each) for each in folder.iterdir()}


@pytest.fixture(autouse=True)
def without_airflow(monkeypatch):
    """The callback writes to the real spool, which the tests flush in the courier's place."""
    monkeypatch.setattr(options, "is_enabled", lambda: True)
    monkeypatch.setattr(options, "reports_dag", lambda dag_id: dag_id != "hidden")
    monkeypatch.setattr(handover, "_ensure_courier", lambda: None)
