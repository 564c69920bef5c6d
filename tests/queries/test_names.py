import subprocess
import sys

import pytest

from lineferry.model import Column, Statement, Table
from lineferry.queries import UnknownNameError, open_catalog
from tests.queries import shop
from tests.support.recipes import dataset, submit_facts

LAKE = dataset("s3", "lake/in/clicks")
OTHERS = [
    LAKE,
    dataset("postgres", "dw.shop.orders"),
    dataset("postgres", "dw.raw.Users"),
    dataset("postgres", "dw.raw.users"),
    dataset("postgres", "dw.raw.load"),
    dataset("postgres", "dw.raw.주문%2C 100%"),
    dataset("postgres", "dw.raw.Äpfel"),
    dataset("postgres", "dw.raw.twin"),
    dataset("postgres", "dw.raw.twin", "DEV"),
]


@pytest.fixture
def catalog():
    amount = Table(shop.REVENUE, (Column("TOTAL", "decimal"), Column("note", "text")))
    others = [Statement(urn, (Table(urn),)) for urn in OTHERS]
    submit_facts([*shop.shop(), *others, Statement("soda", (amount,))])
    with open_catalog() as opened:
        yield opened


def test_names_that_fit_one_node(catalog):
    cases = {
        "revenue": shop.REVENUE,
        " MARTS.Revenue ": shop.REVENUE,
        shop.DBT_REVENUE: shop.REVENUE,
        "landed_orders": shop.RAW,
        "shop.orders": shop.MYSQL,
        "postgresql:orders": OTHERS[1],
        "s3://lake/in/clicks/": LAKE,
        "clicks": LAKE,
        "dw.raw.Users": OTHERS[2],
        "load": OTHERS[4],
        "nightly.load": shop.LOAD,
        "weekly": shop.BOARD,
        "주문, 100%": OTHERS[5],
        "äpfel": OTHERS[6],
    }
    assert {text: catalog.node(text).urn for text in cases} == cases


def test_an_ambiguous_name_lists_what_it_fits(catalog):
    cases = {"orders": {shop.MYSQL, OTHERS[1]}, "users": OTHERS[2:4]}
    for text, expected in cases.items():
        with pytest.raises(UnknownNameError, match="fits 2 names") as raised:
            catalog.node(text)
        assert set(raised.value.candidates) == set(expected)


def test_a_part_of_a_word_or_a_pattern_names_nothing(catalog):
    odd = ["", "%", "revenu_", "%venue", "' OR 1=1 --", "x" * 60_000, "urn:li:", "\udcff", "a\0b"]
    for text in ("venue", "mysql:revenue", shop.FLOW, *odd):
        with pytest.raises(UnknownNameError, match="Nothing is called"):
            catalog.node(text)


def test_a_slip_is_answered_with_similar_names(catalog, cli):
    printed = cli("gate", "revnue")
    assert printed.exit_code == 2
    assert printed.stderr.splitlines()[1:] == [f"  {shop.REVENUE}"]


def test_search_ranks_names_before_columns_and_prose(catalog):
    def found(text, **options):
        return [node.urn for node in catalog.search(text, **options)]

    assert found("orders") == [shop.MYSQL, OTHERS[1], shop.RAW, shop.STAGED]
    assert found("orders", limit=1) == found("mysql orders") == [shop.MYSQL]
    assert found("total") == found("EARNED day") == found("takings") == [shop.REVENUE]
    assert found("%") == [OTHERS[5]]


def test_a_schema_joins_what_each_tool_knows(catalog):
    revenue = catalog.schema("revenue")
    assert [(each.name, each.type) for each in revenue.columns] == [
        *(("day", "date"), ("total", "numeric"), ("note", "text"))
    ]
    assert (revenue.description, revenue.ephemeral) == ("What we earned each day", False)
    paid = catalog.schema("paid")
    assert ([each.name for each in paid.columns], paid.ephemeral) == (["amount", "day"], True)


@pytest.mark.slow
def test_the_queries_and_the_help_import_nothing_heavy():
    script = """
import sys, click, lineferry.cli.rendering.checks
from lineferry.cli import main
main.get_help(click.Context(main))
heavy = {"datahub", "sqlglot", "boto3", "requests", "jinja2", "mcp", "rich", "yaml"}
print(heavy & sys.modules.keys())"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert printed.stdout == "set()\n", printed.stderr
