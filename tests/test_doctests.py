"""Runs the examples in the docstrings of the source."""

import doctest
from importlib import import_module
from pathlib import Path

import pytest

import lineferry
import lineferry_airflow

MODULES = [
    ".".join(file.relative_to(folder.parent).with_suffix("").parts).removesuffix(".__init__")
    for folder in (Path(each.__file__).parent for each in (lineferry, lineferry_airflow))
    for file in sorted(folder.rglob("*.py"))
    if ">>> " in file.read_text(encoding="utf-8")
]


def test_the_examples_are_found():
    assert "lineferry.sql" in MODULES


@pytest.mark.parametrize("name", MODULES)
def test_each_example_gives_what_it_shows(name):
    module = import_module(name)
    written = Path(module.__file__).read_text(encoding="utf-8").count(">>> ")
    failed, attempted = doctest.testmod(module)
    assert (failed, attempted) == (0, written)
