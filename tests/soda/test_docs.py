"""docs/soda.md, followed from top to bottom."""

import os
import re
import subprocess

import pytest

from lineferry.sources.soda.options import SodaOptions
from tests.support.recipes import dataset
from tests.support.tools import ROOT, tool

PAGE = (ROOT / "docs" / "soda.md").read_text(encoding="utf-8")


def test_every_option_and_ready_file_is_documented():
    files = [path.name for path in (ROOT / "soda_checks").glob("*.yml")]
    assert [
        name for name in (*SodaOptions.__struct_fields__, *files) if f"`{name}`" not in PAGE
    ] == []


@pytest.mark.tools
def test_the_page_leads_to_a_check_mark(hub, monkeypatch, workspace):
    monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
    monkeypatch.setenv("PATH", str(tool("soda3", "python").parent), prepend=os.pathsep)
    programs = {"sh": ["sh", "-ec"], "python": ["python", "-c"]}
    printed = ""
    for language, block in re.findall(r"^```(\w+)\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL):
        if language in programs:
            printed = subprocess.check_output([*programs[language], block], text=True)
        elif language == "text":
            assert block in printed
        elif language == "yaml":
            (workspace / "lineferry.yml").write_text(block)
    orders = dataset("duckdb", "shop.main.orders")
    assert hub.health(orders) == "PASS"
    assert [len(hub.events(urn)) for urn in hub.assertions(orders)] == [3, 3]
