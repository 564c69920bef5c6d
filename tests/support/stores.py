"""`pytest --store postgres` runs the same tests with every store in a real PostgreSQL."""

import hashlib
import os

import pytest

from lineferry.config.home import find_home
from lineferry.config.store import parse_store_url
from lineferry.store import Store


def pytest_addoption(parser):
    parser.addoption("--store", choices=["sqlite", "postgres"], default="sqlite")


def pytest_collection_modifyitems(config, items):
    if config.getoption("store") == "postgres":
        config.hook.pytest_deselected(items=[e for e in items if e.get_closest_marker("sqlite")])
        items[:] = [each for each in items if not each.get_closest_marker("sqlite")]


@pytest.fixture(autouse=True)
def _store_of_each_home(request, workspace, monkeypatch):
    """In this process each home has a schema of its own. Other processes get the first home's."""
    if request.config.getoption("store") == "sqlite":
        yield
        return
    postgres, schemas = request.getfixturevalue("postgres"), set()

    def url_for(home):
        schema = f"s{hashlib.sha256(os.fsencode(find_home(home).absolute())).hexdigest()[:16]}"
        schemas.add(schema)
        return f"{postgres.url('postgres')}?schema={schema}"

    def find_store(home=None):
        if "LINEFERRY_STORE" not in os.environ or find_home(home).name == "demo":
            return find_home(home) / "store.sqlite"
        return parse_store_url(url_for(home), "the test's store")

    monkeypatch.setenv("LINEFERRY_STORE", url_for(None))
    monkeypatch.setattr("lineferry.store.database.find_store", find_store)
    yield
    postgres.execute("postgres", f"DROP SCHEMA IF EXISTS {', '.join(schemas)} CASCADE")


def in_the_store(sql):
    """The rows of a query, on whichever engine the tests run."""
    with Store.snapshot(None) as store:
        return store.db.execute(sql).fetchall()
