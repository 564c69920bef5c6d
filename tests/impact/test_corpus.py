"""Public projects, every model of which is edited without any change of meaning."""

import json
import shutil
from pathlib import Path

import pytest

import lineferry
from lineferry.impact.pairing import Pairing
from lineferry.impact.tables import Tables
from lineferry.impact.versions import read_versions
from lineferry.sql.platforms import platform_named
from tests.support.tools import shared

pytestmark = pytest.mark.corpus


def projects():
    found = sorted(shared("corpus", "dbt").iterdir())
    assert len(found) > 10
    return found


def test_comments_change_nothing():
    edited = 0
    for folder in projects():
        manifest = json.loads((folder / "manifest.json").read_bytes())
        for node in manifest["nodes"].values():
            for key in ("compiled_code", "compiled_sql"):
                if node.get(key) and node.get("language", "sql") == "sql":
                    node[key] = f"-- An edit.\n{node[key]}"
                    edited += 1
        shutil.rmtree("head", ignore_errors=True)
        Path("head").mkdir()
        Path("head/manifest.json").write_text(json.dumps(manifest))
        impact = lineferry.assess_impact("head", base=folder)
        # What uses variables and was never compiled may have changed.
        is_compiled = "no compiled SQL" not in " ".join(impact.notices)
        found = [each for each in impact.models if is_compiled or each.effect.value != "unknown"]
        assert found == [], folder.name
    assert edited > 200


def test_no_model_that_was_built_is_thought_to_be_flawed():
    evaluated, faults = 0, {}
    for folder in projects():
        head, base = read_versions(str(folder), str(folder))
        tables = Tables(Pairing(base, head), platform_named(head.manifest.metadata.adapter_type))
        for node in base.nodes.values():
            if node.sql and node.columns:
                found = tables.evaluate(node.sql, node, in_head=False)
                evaluated += 1
                if found.error or found.flaws:
                    faults[folder.name, node.id] = found.error or list(found.flaws)
    assert evaluated > 200
    assert faults == {}
