"""The reference says what the code does now, and each command's examples work."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import click
import pytest
from msgspec import inspect

import lineferry
from lineferry.cli import main
from lineferry.cli.examples import EXAMPLES
from lineferry.config.settings import Settings
from lineferry.demo import DATA
from lineferry.sources.registry import SOURCES, find_source
from tests.support.manual import text_of
from tests.support.tools import ROOT

GENERATOR = runpy.run_path(str(ROOT / "docs/reference/generate.py"))
# These need Soda, or run until they are stopped. Other tests run them, and here they are parsed.
ONLY_PARSED = ("scan", "serve", "mcp", "flush --watch")


@pytest.mark.parametrize("name", ["commands", "settings", "sources", "recipes", "http", "python"])
def test_the_generated_parts_are_current(name):
    page = text_of(f"docs/reference/{name}.md")
    assert "<!-- generated: " in page
    assert GENERATOR["regenerated"](page) == page, "Run `make reference`."


def option_names(kind):
    if isinstance(kind, inspect.StructType):
        for field in kind.fields:
            yield field.encode_name
            yield from option_names(field.type)
    inner = [getattr(kind, name, None) for name in ("item_type", "value_type")]
    for each in filter(None, [*inner, *getattr(kind, "types", ())]):
        yield from option_names(each)


def test_no_option_variable_or_public_name_is_missing():
    reference = "".join(map(text_of, ROOT.glob("docs/reference/*.md")))
    kinds = [Settings, *(find_source(name).options for name in SOURCES)]
    names = {name for kind in kinds for name in option_names(inspect.type_info(kind))}
    names |= {f"lineferry.{name}" for name in lineferry.__all__}
    for file in [*ROOT.glob("emitters/**/*.py"), *ROOT.glob("airflow_plugins/**/*.py")]:
        names.update(re.findall(r'"(LINEFERRY_[A-Z_]+)"', text_of(file)))
    assert {"hmac_access_id", "LINEFERRY_HOME"} < names
    assert names - set(re.findall(r"`([\w.]+)", reference)) == set()


def test_each_commands_help_has_an_example(cli):
    for name in GENERATOR["all_commands"]():
        assert f"Examples:\n    lineferry {name}" in cli(*name.split(), "--help").stdout


def test_the_examples_work(hub, cli, monkeypatch):
    cli("demo", "--home", "tour")
    monkeypatch.setenv("LINEFERRY_HOME", "tour/demo")
    monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
    for folder in ("target", "prod"):
        shutil.copytree(DATA, folder)
    Path("lineferry.yml").write_text("alerts: [{type: sql, url: 'sqlite:///log.db'}]")
    for example in (each for examples in EXAMPLES.values() for each in examples):
        arguments = shlex.split(example.partition(" > ")[0])
        if example.startswith(ONLY_PARSED):
            main.get_command(click.Context(main), arguments[0]).make_context("", arguments[1:])
        else:
            # Ingested without its recipe, the demo's project would get a second set of names.
            done = cli(*arguments, *(["--home", "other"] if arguments[0] == "ingest" else []))
            assert done.exit_code == example.startswith("gate"), f"{example}\n{done.output}"
