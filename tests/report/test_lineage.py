"""The graph, the lists and the trail of a column, in Chromium, as a file and live."""

import random

import pytest
from playwright.sync_api import expect

import lineferry
from lineferry.model import Job, Lineage, Statement, Table, Upstream
from lineferry.naming import urns
from tests.queries import shop
from tests.report import morning
from tests.report.looking import address_of, card, covered_cards, go, open_tab, saved_rows
from tests.support.dbt import DbtProject
from tests.support.facts import reads, table
from tests.support.recipes import dataset, ingest
from tests.support.tools import shared

pytestmark = pytest.mark.tools


def hub():
    """It has 74 children, and feeds 290 tables."""
    children = [reads(f"c{n}", f"c{n}", "hub") for n in range(74)]
    return [*children, *(reads(f"g{n}", f"g{n}", f"c{n % 74}") for n in range(216))]


def ingest_from_the_corpus(name, platform):
    project = shared(f"corpus/dbt/{name}")
    files = {"manifest_path": project / "manifest.json", "catalog_path": project / "catalog.json"}
    ingest("dbt", target_platform=platform, **files)


def tables_in_the_graph(page):
    names = page.locator(".node b").all_text_contents()
    return sum(int(name.split()[0]) if name.endswith(" tables") else 1 for name in names)


def assert_the_lists_are_the_walks(page, urn, column=None):
    for side in ("upstream", "downstream"):
        with lineferry.open_catalog() as catalog:
            walk = getattr(catalog, side)(urn, column=column)
        go(page, urn=urn, tab=side, **{"column": column} if column else {})
        expect(page.locator(f"#tab-{side} span")).to_have_text(f"{len(walk.steps):,}")
        rows = saved_rows(page) if walk.steps else []
        listed = {(e["urn"], e.get("column", "").lower(), int(e["depth"])) for e in rows}
        assert listed == {(e.urn, (e.column or "").lower(), e.depth) for e in walk.steps}
        while page.locator("#graph-footer button").count():
            page.locator("#graph-footer button").first.click()
        named = page.locator("#graph-footer a").evaluate_all("all => all.map(a => a.title)")
        assert {e.name for e in (*walk.untraced, *walk.incomplete)} <= set(named)


def test_all_that_a_table_feeds_is_listed_and_can_be_filtered_and_saved(site):
    formula = dataset("file", urns.escape('=HYPERLINK("x")'))
    owned = Table(formula, labels=shop.owned_by("@민아"))
    odd = Statement("odd", (owned, Lineage(formula, (Upstream(table("c1")),))))
    page = site.open([*hub(), odd, *shop.checked(table("g7"), "ids", "fail")], urn=table("hub"))
    open_tab(page, "downstream")
    expect(page.locator("#downstream")).to_contain_text("291 tables, up to 2 steps away")
    rows = saved_rows(page)
    assert len(rows) == 291
    (last,) = (row for row in rows if row["urn"] == formula)
    assert (last["name"], last["owners"], last["depth"]) == ('\'=HYPERLINK("x")', "'@민아", "2")

    page.get_by_label("Depth").select_option("1")
    expect(page.locator("tbody tr")).to_have_count(74)
    page.get_by_label("Depth").select_option("")
    page.get_by_label("Filter what is downstream").fill("민아")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_label("Filter what is downstream").fill("")
    page.get_by_label("Health", exact=True).select_option("fail")
    assert [(row["name"], row["health"]) for row in saved_rows(page)] == [
        ("shop.public.g7", "failing")
    ]


def test_expand_all_keeps_a_large_graph_small_and_back_keeps_the_expansion(site):
    page = site.open([*hub(), *shop.checked(table("g7"), "ids", "fail")], urn=table("hub"))
    assert tables_in_the_graph(page) == 75
    page.get_by_role("button", name="Expand all").click()
    expect(card(page, "g7")).to_be_in_viewport()
    assert (tables_in_the_graph(page), page.locator(".node").count() < 15) == (291, True)
    card(page, "215 tables").click()
    expect(card(page, "190 tables")).to_be_attached()
    before = page.locator(".node b").all_text_contents()

    page.locator("#results a", has_text="g7").first.click()
    expect(page.locator(".node")).to_have_count(3)
    page.go_back()
    expect(page.locator(".node b")).to_have_text(before)
    page.reload()
    expect(page.locator(".node b")).to_have_text(before)
    page.get_by_role("button", name="Collapse").click()
    assert tables_in_the_graph(page) == 75


def test_clicking_chooses_a_node_and_shows_its_neighbours_and_back_returns(site):
    page = site.morning(urn=morning.STG_ORDERS)
    expect(page.locator(".edge.tainted")).to_have_count(5)
    card(page, "Weekly Sales").click()
    expect(page.locator("h1")).to_have_text("Weekly Sales")
    page.get_by_label("Show 2 more upstream of dw.marts.cash_flow").click()
    expect(card(page, "fx_rates")).to_be_attached()
    expect(card(page, "stg_orders")).to_be_attached()
    page.go_back()
    expect(page.locator("h1")).to_have_text("dw.staging.stg_orders")
    page.go_forward()
    expect(card(page, "fx_rates")).to_be_attached()


def test_the_lists_are_the_walks_of_the_command_line(site):
    page = site.morning()
    assert_the_lists_are_the_walks(page, morning.STG_ORDERS)
    assert_the_lists_are_the_walks(page, morning.RAW_ORDERS, "amount")
    assert_the_lists_are_the_walks(page, morning.STG_ORDERS, "status")


def test_a_column_is_followed_through_a_task_which_keeps_it_in_the_address(site):
    page = site.open(shop.shop(), urn=shop.REVENUE, tab="columns")
    page.locator("#columns").get_by_role("link", name="total").click()
    expect(page.locator("#graph-title")).to_have_text("Column lineage")
    names = page.locator(".node:not(.is-indirect) b")
    expect(names).to_have_text(["total", "amount", "amount", "amount", "load", "Amount"])
    card(page, "load").click()
    expect(page.locator("h1")).to_have_text("nightly.load")
    assert address_of(page) == {"urn": shop.REVENUE, "column": "total", "at": shop.LOAD}
    page.reload()
    expect(card(page, "load")).to_have_attribute("aria-current", "true")
    card(page, "Amount").click()
    expect(page.locator("h1")).to_have_text("shop.orders.Amount")
    page.get_by_role("link", name="Back to tables").click()
    expect(page.locator("#graph-title")).to_have_text("Lineage")


def test_a_column_leads_to_the_tables_whose_rows_it_decides(site):
    project = DbtProject()
    orders = project.model("orders", "select 1 as id, 2 as status", columns=("id", "status"))
    paid = project.model("paid", "select id from shop.public.orders where status = 1", orders)
    project.model("total", "select count(*) as id from shop.public.paid", paid)
    project.ingest()
    page = site.open(urn=table("orders"), column="status", tab="downstream")
    expect(page.locator(".node b")).to_have_text(["status", "paid", "total"])
    captions = ["orders", "Indirect: filter", "Indirect: rows"]
    expect(page.locator(".node small")).to_have_text(captions)
    assert [row["how"] for row in saved_rows(page)] == ["indirect: filter", "indirect: rows"]


def test_the_column_view_names_where_its_trail_is_incomplete(site):
    page = site.morning(urn=morning.PAID, column="amount")
    footer = page.locator("#graph-footer")
    expect(footer).to_contain_text("The SQL of dw.marts.revenue (PROD) was traced only in part")
    expect(footer).to_contain_text("may pass through Weekly Sales, where no column lineage")
    expect(card(page, "Weekly Sales")).to_contain_text("No column lineage")
    go(page, urn=morning.STG_ORDERS, column="status")
    expect(footer).to_be_empty()


def test_the_address_of_what_is_gone_says_so(site):
    page = site.morning(urn=morning.dw("old.stg_orders"))
    expect(page.locator("h1")).to_have_text("dw.old.stg_orders is not here")
    expect(page.locator(".node")).to_have_count(0)
    expect(page.locator("#similar a")).to_have_text(["stg_orders"])
    go(page, urn=morning.STG_ORDERS, column="discount")
    expect(page.locator("#gone")).to_contain_text("has no column “discount”")
    expect(page.locator("#graph-title")).to_have_text("Lineage")
    expect(card(page, "discount")).to_have_count(0)


def test_the_part_of_a_name_that_differs_is_always_shown(site):
    long = "a_name_that_goes_on_" * 6
    flows = (urns.flow("airflow", "twice", cluster) for cluster in ("east", "west"))
    tasks = [Job(urns.job(flow, "run"), flow, "run") for flow in flows]
    morning.record()
    page = site.open(
        [*(reads(e, long + e, "x") for e in ("v1", "v2")), Statement("tasks", tuple(tasks))],
        urn=morning.RAW_ORDERS,
    )
    expect(card(page, "orders")).to_contain_text(["dw.raw", "shop_eu.public", "shop_us.public"])
    rows = page.locator("#results a").all_text_contents()
    assert len(set(rows)) == len(rows) == 25
    for name, parts in {"revenue": ["PROD", "DEV"], "load": ["hourly", "nightly"]}.items():
        expect(page.locator("#results a", has_text=name)).to_contain_text(parts)
    go(page, urn=table("x"))
    names = page.get_by_text(long + "v2", exact=True)
    expect(names).to_have_count(2)  # In the list and in the graph.
    for name in names.all():
        assert name.evaluate("e => e.scrollHeight <= e.clientHeight + 1 && e.clientHeight > 40")


def test_no_edge_runs_behind_a_card_in_a_tangled_graph(offline):
    chance = random.Random(1)
    sources = {n: {f"t{chance.randrange(n + 3)}" for _ in range(3)} for n in range(1, 40)}
    page = offline.open([reads(f"t{n}", f"t{n}", *sorted(own)) for n, own in sources.items()])
    edges = 0
    for start in (0, 9, 20, 39):
        go(page, urn=table(f"t{start}"))
        assert covered_cards(page) == []
        for button in page.get_by_role("button", name="Expand all").all():
            button.click()
        assert covered_cards(page) == []
        edges += page.locator(".edge").count()
    assert edges > 100


def test_a_task_s_edge_back_to_the_table_that_it_reads_lies_apart(site):
    page = site.morning(urn=morning.EVENTS)
    there, back = (page.locator(e).bounding_box() for e in (".edge:not(.backward)", ".backward"))
    assert back["y"] >= there["y"] + there["height"] - 2
    assert covered_cards(page) == []


def test_dragging_and_zooming_move_the_graph_and_minus_never_zooms_in(offline):
    chain = [reads(f"t{n}", f"t{n + 1}", f"t{n}") for n in range(90)]
    page = offline.open(chain, urn=table("t0"))
    first, frame = card(page, "t0"), page.locator("#viewport").bounding_box()
    before = first.bounding_box()
    page.mouse.move(frame["x"] + 10, frame["y"] + 10)
    page.mouse.down()
    page.mouse.move(frame["x"] + 60, frame["y"] + 10)
    page.mouse.up()
    page.mouse.move(frame["x"] + 200, frame["y"] + 10)
    assert first.bounding_box()["x"] == pytest.approx(before["x"] + 50, abs=1)
    page.get_by_label("Zoom in").click()
    assert first.bounding_box()["width"] == pytest.approx(before["width"] * 1.25, abs=1)

    page.get_by_role("button", name="Expand all").click()
    page.get_by_role("button", name="Fit").click()
    expect(card(page, "t90")).to_be_in_viewport()
    fitted = first.bounding_box()["width"]
    page.get_by_label("Zoom out").click()
    assert first.bounding_box()["width"] < fitted < before["width"] / 7.2


@pytest.mark.corpus
def test_no_edge_runs_behind_a_card_in_any_view_of_netsuite(offline):
    ingest_from_the_corpus("fivetran-netsuite-v12-postgres", "postgres")
    with lineferry.open_catalog() as catalog:
        tables = [each.urn for each in catalog.statuses(history=0)]
    page, edges = offline.open(), 0
    for urn in tables:
        go(page, urn=urn)
        edges += page.locator(".edge").count()
        assert covered_cards(page) == [], urn
    assert edges > 1000


@pytest.mark.corpus
def test_the_largest_public_project_can_be_searched_and_walked(offline):
    ingest_from_the_corpus("fivetran-adreporting-v6-bigquery", "bigquery")
    page = offline.open()
    page.fill("#search", "stg_twitter_ads__campaign_report spend")
    page.keyboard.press("Enter")
    expect(page.locator("h1 code")).to_have_text(".spend")
    found = address_of(page)
    assert ".stg_twitter_ads__campaign_report," in found["urn"]
    assert_the_lists_are_the_walks(page, found["urn"], "spend")
    with lineferry.open_catalog() as catalog:
        report = catalog.node("ad_reporting__ad_report").urn
    assert_the_lists_are_the_walks(page, report)
    assert_the_lists_are_the_walks(page, report, "clicks")
