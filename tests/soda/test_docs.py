"""The Soda guide, followed from top to bottom."""

import os

import pytest

from tests.support.manual import text_of
from tests.support.recipes import dataset
from tests.support.tools import ROOT, tool


def test_the_guide_lists_every_ready_file():
    files = [path.name for path in (ROOT / "soda_checks").glob("*.yml")]
    assert files
    assert [name for name in files if f"[{name}]" not in text_of("docs/guides/soda.md")] == []


@pytest.mark.tools
def test_the_guide_leads_to_a_check_mark(manual, hub):
    python = tool("soda3", "python")
    os.environ["PATH"] = f"{python.parent}{os.pathsep}{os.environ['PATH']}"
    os.environ["LINEFERRY_SODA_PYTHON"] = str(python)
    manual("docs/guides/soda.md", python=python).follow()
    orders = dataset("duckdb", "shop.main.orders")
    assert hub.health(orders) == "PASS"
    assert [len(hub.events(urn)) for urn in hub.assertions(orders)] == [3, 3]
