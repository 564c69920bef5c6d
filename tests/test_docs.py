"""The README and the general pages, followed as a reader would. The others have their own."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import lineferry
from lineferry.cli import main
from lineferry.config.server import Server
from lineferry.config.settings import Settings
from lineferry.demo import DATA
from lineferry.sources.files import AwsConnection, connections
from tests.support.tools import ROOT

PAGES = [
    "README.md",
    *(
        f"docs/{name}.md"
        for name in ("recipes", "dbt", "naming", "ignore", "delivery", "moving", "reference")
    ),
]
PROGRAMS = {"python": [sys.executable, "-c"], "bash": ["bash", "-ec"]}
ALL_PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/README.md")]


def text(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", text(page), re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_examples_work(page, hub, cli, monkeypatch):
    monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    for folder in ("target", "runs/1"):
        shutil.copytree(DATA, folder)
    Path("dbt.yml").write_text("source: {type: dbt, config: {manifest_path: target/manifest.json}}")
    assert lineferry.ingest("dbt.yml").exit_code == 0
    for language, block in blocks(page):
        if language == "yaml":
            Path("dbt.yml" if "source:" in block else "lineferry.yml").write_text(block)
            assert lineferry.ingest("dbt.yml").exit_code == 0
        elif language == "sh":
            for line in block.splitlines():
                program, *arguments = line.partition("#")[0].split()
                assert (program, cli(*arguments).exit_code) == ("lineferry", 0), line
        elif language in PROGRAMS:
            subprocess.run([*PROGRAMS[language], block], check=True)
        elif language == "text":
            assert block in cli("demo").stdout


def test_ci_runs_the_readmes_commands():
    commands = re.findall(r"^make \w+", text("README.md"), re.MULTILINE)
    assert commands == ["make demo", "make test"]
    assert set(commands) <= set(text(".ci/run").splitlines())


def test_the_reference_is_complete():
    reference, recipes = text("docs/reference.md"), text("docs/recipes.md")
    names = [*main.list_commands(None), *Settings.__struct_fields__]
    names += [f"lineferry.{name}" for name in lineferry.__all__]
    assert [name for name in names if f"`{name}" not in reference] == []
    others = (connections.GcsConnection, connections.AzureConnection, connections.HttpConnection)
    options = [name for kind in (Server, AwsConnection, *others) for name in kind.__struct_fields__]
    assert [name for name in options if f"`{name}`" not in recipes] == []


@pytest.mark.parametrize("page", ALL_PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", text(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
