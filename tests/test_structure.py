"""Rules for the source as a whole, beyond the layers that import-linter holds."""

import ast
import json
import re
import sys
from collections import Counter
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import lineferry
import lineferry_airflow
from lineferry.config.recipe import load_recipe
from lineferry.sources.registry import SOURCES
from lineferry.spool import open_spool
from lineferry.spool.packing import pack
from lineferry.summary import Notices
from tests.support.manual import blocks
from tests.support.recipes import dataset, gate, recipe

ROOT = Path(__file__).parent.parent
STORE_SQL = re.compile(r"^\s*(SELECT .* FROM|INSERT INTO|UPDATE \w+ SET|DELETE FROM|PRAGMA) ", re.S)


@pytest.fixture(scope="module")
def modules():
    trees = {}
    for package in (lineferry, lineferry_airflow):
        folder = Path(package.__file__).parent
        for file in folder.rglob("*.py"):
            name = ".".join(file.relative_to(folder.parent).with_suffix("").parts)
            trees[name.removesuffix(".__init__")] = ast.parse(file.read_text(encoding="utf-8"))
    assert "lineferry.store.outbox" in trees
    return trees


def imports_in(tree, known):
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (each.name for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            for each in node.names:
                member = f"{node.module}.{each.name}"
                yield member if member in known else node.module


def test_no_import_circle_even_for_types_or_inside_functions(modules):
    graph = {name: set(imports_in(tree, modules)) for name, tree in modules.items()}
    del graph["lineferry"]  # It names the public API for type checkers, and imports it on use.
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("lineferry.model") < order.index("lineferry.pipeline.submit")


def test_no_class_name_is_used_twice(modules):
    nodes = (node for tree in modules.values() for node in ast.walk(tree))
    names = Counter(node.name.lstrip("_") for node in nodes if isinstance(node, ast.ClassDef))
    assert names["Pipeline"] == 1
    assert [name for name, count in names.items() if count > 1] == []


def test_private_names_of_other_libraries_are_used_only_where_a_test_guards_them(modules):
    nodes = [(name, node) for name, tree in modules.items() for node in ast.walk(tree)]
    ours = {"_replace", "_asdict", "_fields", "_make", "_exit"}  # Public, despite their spelling.
    ours |= {node.name for _, node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    ours |= {node.id for _, node in nodes if isinstance(node, ast.Name)}
    attributes = [(name, node) for name, node in nodes if isinstance(node, ast.Attribute)]
    ours |= {node.attr for _, node in attributes if ast.unparse(node.value) == "self"}
    private = re.compile(r"(?:^|\.)_[a-z]")
    users = {
        name for name, node in attributes if private.match(node.attr) and node.attr not in ours
    }
    for name, tree in modules.items():
        foreign = (each for each in imports_in(tree, ()) if not each.startswith("lineferry"))
        users.update(name for each in foreign if private.search(each))
    # The tests of delivery compare our requests with those of DataHub's own emitter.
    users = {name for name in users if not name.startswith("lineferry.datahub.delivery.")}
    assert users == {"lineferry.soda.probe", "lineferry.soda.verifications"}


def test_only_the_store_speaks_to_its_database(modules):
    def does_so(tree):
        texts = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
        return (
            "sqlite3" in imports_in(tree, modules)
            or any(isinstance(node, ast.Attribute) and node.attr == "db" for node in ast.walk(tree))
            or any(isinstance(text, str) and STORE_SQL.match(text) for text in texts)
        )

    # The parser's nodes have a `db` too, and the SQL log is a table in the user's own database.
    others = ("lineferry.sql.", "lineferry.alerts.channels.sql")
    found = {
        name for name, tree in modules.items() if does_so(tree) and not name.startswith(others)
    }
    assert {name.split(".")[1] for name in found} == {"store"}, sorted(found)


def test_the_architecture_pages_source_is_one_folder_and_one_line(hub, cli, monkeypatch):
    (code,) = blocks("docs/architecture.md", "python")
    Path("probes").mkdir()
    Path("probes/__init__.py").write_text(code)
    monkeypatch.syspath_prepend(".")
    monkeypatch.delitem(sys.modules, "probes", raising=False)
    monkeypatch.setitem(SOURCES, "probes", "probes")
    orders = dataset("postgres", "shop.public.orders")

    def report(at, **passed):
        probes = [
            {"name": k, "table": "shop.public.orders", "passed": v} for k, v in passed.items()
        ]
        Path("probes.json").write_text(json.dumps({"at": at, "probes": probes}))
        return recipe("probes", hub, path="probes.json", platform="postgres")

    lineferry.ingest(report(2000, rows=True, ids=False))
    assert (gate("orders").passed, hub.health(orders)) == (False, "FAIL")
    open_spool().write([pack(load_recipe(report(3000, rows=True), Notices()))])
    Path("probes.json").unlink()
    lineferry.flush(recipe("probes", hub))
    assert (gate("orders").passed, hub.health(orders)) == (True, "PASS")
    assert "ProbeOptions" in json.loads(cli("schema", "recipe").stdout)["$defs"]
