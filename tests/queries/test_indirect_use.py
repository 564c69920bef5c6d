"""A column that only decides rows is still used."""

import json

import pytest

from tests.support.dbt import DbtProject, on_dbt


@pytest.fixture
def project():
    project = DbtProject()
    orders = project.model("orders", "select 1 as id, 2 as status", columns=("id", "status"))
    paid = project.model("paid", "select id from shop.public.orders where status = 1", orders)
    project.model("total", "select count(*) as id from shop.public.paid", paid)
    project.model("ids", "select id from shop.public.orders", orders)
    project.test("status_is_set", orders, column="status")
    project.test("id_is_set", orders)
    project.test("paid_has_ids", paid)
    return project


def test_downstream_shows_the_tables_whose_rows_it_decides_and_the_checks(project, cli):
    project.ingest()
    command = ("downstream", "orders", "--column", "status")
    steps = json.loads(cli(*command, "--json").stdout)
    assert [(s["name"], s["column"], s["uses"], s["checks"]) for s in steps] == [
        ("shop.public.paid", None, ["filter"], ["paid_has_ids"]),
        ("shop.public.total", None, ["rows"], []),
    ]
    first, second, *_, last = cli(*command).stdout.splitlines()
    assert first.endswith("checked by status_is_set")
    assert second.endswith("[filter]  checked by paid_has_ids")
    assert last == "Downstream: 2 tables; it decides the rows of 2 tables"
    assert "<br>filter" in cli(*command, "--mermaid").stdout


def test_a_filter_that_is_removed_is_forgotten(project, cli):
    project.ingest()
    project.minute = 1
    project.model("paid", "select id from shop.public.orders", "model.shop.orders")
    assert project.ingest().column_edges
    assert json.loads(cli("downstream", "orders", "--column", "status", "--json").stdout) == []


def test_datahub_gets_no_edge_for_it(project, hub):
    project.ingest(hub)
    sent = json.dumps(hub.aspect(on_dbt("paid"), "upstreamLineage"))
    assert ",id)" in sent
    assert "status" not in sent
