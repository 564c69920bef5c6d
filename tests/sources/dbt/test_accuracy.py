"""Generated projects, whose true lineage is known by construction."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.recipes import recipe, write_yaml
from tests.support.tools import ROOT

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("adapter", ["postgres", "duckdb", "snowflake"])
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_column_edges_are_precise_and_complete(hub, adapter, seed):
    generator = [sys.executable, ROOT / "benchmarks/make_dbt_project.py", ".", "--models", "250"]
    subprocess.run([*generator, "--seed", str(seed), "--adapter", adapter], check=True)
    files = {"manifest_path": "manifest.json", "catalog_path": "catalog.json"}
    path = write_yaml("recipe.yml", recipe("dbt", hub, **files))
    # A process of its own, so that the parser forks its workers.
    subprocess.run([sys.executable, "-m", "lineferry", "ingest", "-c", path], check=True)

    truth = json.loads(Path("truth.json").read_text())
    name = truth["relations"]
    expected = {(name[up], a, name[down], b) for up, a, down, b in truth["column_edges"]}
    found = {(*place(up), *place(down)) for up, down in hub.column_edges()}
    found = {edge for edge in found if edge[0] != edge[2]}
    assert len(found & expected) / len(found) >= 0.995
    assert len(found & expected) / len(expected) >= 0.995


def place(field_urn):
    _, table, _, column = field_urn.rstrip(")").split(",")
    return table, column
