"""The pages that need only dbt's artifacts, and what holds for every page.

A page that needs a tool or a story of its own is followed beside the tests of that subject.
"""

import re
import shutil
from pathlib import Path

import pytest

import lineferry
from lineferry.config.settings import load_settings
from lineferry.demo import DATA
from lineferry.naming import Namer
from tests.support.manual import NOT_RUN, blocks, shows, steps_in, text_of
from tests.support.tools import ROOT


def pages(pattern):
    return sorted(path.relative_to(ROOT).as_posix() for path in ROOT.glob(pattern))


MANUAL = ["README.md", *pages("docs/**/*.md")]
ALL_PAGES = [*MANUAL, "CONTRIBUTING.md", *pages("examples/**/README.md")]
PLAIN_PAGES = [
    "docs/install.md",
    "docs/troubleshooting.md",
    "docs/guides/ignore.md",
    "docs/guides/lineage.md",
    "docs/guides/naming.md",
    "docs/guides/page.md",
    "docs/guides/retire.md",
    "docs/guides/status.md",
    "docs/guides/switching.md",
    "docs/reference/python.md",
    "docs/reference/recipes.md",
]


@pytest.mark.parametrize("page", PLAIN_PAGES)
def test_a_page_does_what_it_shows(page, manual, hub, monkeypatch):
    monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
    shutil.copytree(DATA, "target")
    Path("dbt.yml").write_text("source: {type: dbt, config: {manifest_path: target/manifest.json}}")
    assert lineferry.ingest("dbt.yml").exit_code == 0
    manual(page).follow()


def test_the_demo_comes_to_datahub_and_goes_again(manual, hub):
    reader = manual("docs/guides/datahub.md").follow(until="--remove")
    assert len(hub.urns("assertion")) == 9
    reader.follow()
    assert all(hub.aspect(urn, "status")["removed"] for urn in hub.urns("assertion"))


def test_the_settings_that_the_pages_show_are_valid():
    shown = [block for page in MANUAL for block in blocks(page, "yaml") if "source:" not in block]
    assert len(shown) > 10
    for block in shown:
        if "alerts:" not in block:  # Those need their channels, and have a test of their own.
            Path("lineferry.yml").write_text(block)
            Namer(load_settings())


def test_every_page_with_a_command_is_followed_by_a_test():
    tests = "".join(map(text_of, ROOT.glob("tests/**/test_*.py")))
    with_commands = {
        page
        # The benchmarks take minutes, and test_reference.py runs the commands' examples.
        for page in set(MANUAL) - {"docs/benchmarks.md", "docs/reference/commands.md"}
        for step in steps_in(text_of(page))
        if step.language != "file" and not step.text.startswith(NOT_RUN)
    }
    assert [page for page in sorted(with_commands) if f'"{page}"' not in tests] == []


@pytest.mark.parametrize(
    ("shown", "fits"),
    [("b 3 h ago\n", True), ("a\n...\nc\n", True), ("a\nc\n", False), ("c\n...\na\n", False)],
)
def test_shown_output_may_differ_only_in_times_and_gaps(shown, fits):
    assert shows("a\nb 12 s ago\nc\n", shown) is fits


def test_ci_runs_the_readmes_commands():
    commands = re.findall(r"^make \w+", text_of("README.md"), re.MULTILINE)
    assert commands == ["make demo", "make test"]
    assert set(commands) <= set(text_of(".ci/run").splitlines())


def test_the_targets_and_extras_that_the_pages_name_exist():
    text = "".join(map(text_of, ALL_PAGES))
    targets = set(re.findall(r"(?:^|`)make ([\w-]+)(?: *#|`|$)", text, re.MULTILINE))
    assert {"test", "site"} < targets <= set(re.findall(r"(?m)^([\w-]+):", text_of("Makefile")))
    table = text_of("pyproject.toml").partition("optional-dependencies]")[2].partition("\n\n")[0]
    extras = set(re.findall(r"(?m)^([\w-]+) = \[", table))
    assert set(",".join(re.findall(r'pip install "\.\[(.*?)\]', text)).split(",")) <= extras
    assert {each for each in extras if f"`{each}`" not in text_of("docs/install.md")} == {"dev"}


@pytest.mark.parametrize("page", ALL_PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in titles]
            assert anchor in anchors, path


def test_the_pages_that_messages_and_comments_name_exist():
    files = [*ROOT.glob("emitters/**/*.py"), *ROOT.glob("recipes/*"), *ROOT.glob("deploy/*")]
    named = {page for file in files for page in re.findall(r"docs/[\w/-]+\.md", text_of(file))}
    assert named
    assert named <= set(MANUAL)
