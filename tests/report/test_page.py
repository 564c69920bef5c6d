import re
from urllib.parse import quote, urlencode

import pytest
from playwright.sync_api import expect

from lineferry.model import Check, Column, Dashboard, Job, Statement
from lineferry.naming import urns
from lineferry.report import write_report
from tests.queries import shop
from tests.report.browser import running_chromium
from tests.support.dbt import DbtProject
from tests.support.facts import reads, table
from tests.support.recipes import carry, ingest, write_settings
from tests.support.tools import shared

pytestmark = pytest.mark.tools

HOSTILE = '</script><!--<script><img src=x onerror="alert(1)">{{7*7}}&amp;\u2028주문'


@pytest.fixture(scope="module")
def browser():
    with running_chromium() as running:
        yield running


@pytest.fixture
def open_report(browser, workspace):
    """No page may raise an error, open a dialog, break its policy or ask for another file."""
    context, trouble = (
        browser.new_context(offline=True, viewport={"width": 1440, "height": 900}),
        [],
    )
    page, file = context.new_page(), workspace / "report.html"
    page.on("pageerror", lambda error: trouble.append(error.stack))
    page.on("console", lambda message: trouble.append(message.text))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda asked: asked.url.startswith(file.as_uri()) or trouble.append(asked))

    def opened(facts, **address):
        carry(facts)
        write_report(None, file)
        page.goto(f"{file.as_uri()}#{urlencode(address)}")
        expect(page.locator(".node").first).to_be_attached()
        return page

    yield opened
    context.close()
    assert trouble == []


def node(page, name):
    return page.locator(".node").filter(has=page.locator("b").get_by_text(name, exact=True))


def test_it_opens_on_the_first_failure_with_the_graph_coloured_by_health(open_report):
    page = open_report(shop.failing_shop())
    expect(page.locator("h1")).to_have_text("dw.raw.orders_v2")
    expect(page.locator("#warning")).to_contain_text("puts 3 tables and 1 dashboard at risk")
    expect(page.locator(".node")).to_have_count(7)
    expect(page.locator(".edge")).to_have_count(6)
    expect(page.locator(".edge.tainted")).to_have_count(4)
    colours = {
        node(page, name).evaluate("node => getComputedStyle(node).backgroundColor")
        for name in ("orders_v2", "revenue", "paid")
    }
    assert len(colours) == 3
    expect(page.locator(".chart rect")).to_have_class(["pass", "pass", "fail"])
    page.get_by_text("no negative amounts").click()
    expect(page.locator(".check li").first).to_contain_text("value 3")


def test_clicking_chooses_a_node_and_back_returns(open_report):
    page = open_report(shop.failing_shop())
    node(page, "revenue").click()
    expect(page.locator("#warning")).to_contain_text("upstream, first at dw.raw.orders_v2")
    expect(page.locator(".check")).to_have_count(2)
    node(page, "Weekly").click()
    expect(page.locator("#warning")).to_contain_text("upstream, first at dw.raw.orders_v2")
    page.go_back()
    expect(page.locator("h1")).to_have_text("dw.marts.revenue")


def test_a_wide_graph_starts_small_and_expands_on_click(open_report):
    fan = [reads(f"t{n}", f"t{n}", "hub") for n in range(150)]
    page = open_report([*fan, reads("side", "t0", "aside"), reads("loop", "hub", "t1")])
    expect(page.locator(".node")).to_have_count(7)
    page.get_by_label("Show more downstream of shop.public.hub: 144 hidden").click()
    expect(page.locator(".node")).to_have_count(17)
    page.get_by_role("button", name="Fit").click()
    node(page, "t0").click()
    expect(node(page, "aside")).to_be_in_viewport()
    page.get_by_role("button", name="52 more").click()
    expect(page.locator("#results a")).to_have_count(152)


def test_dragging_and_zooming_move_the_graph(open_report):
    page = open_report(shop.shop())
    before, frame = node(page, "paid").bounding_box(), page.locator("#viewport").bounding_box()
    page.mouse.move(frame["x"] + 20, frame["y"] + 20)
    page.mouse.down()
    page.mouse.move(frame["x"] + 70, frame["y"] + 20)
    page.mouse.up()
    page.mouse.move(frame["x"] + 200, frame["y"] + 20)
    assert node(page, "paid").bounding_box()["x"] == pytest.approx(before["x"] + 50, abs=1)
    page.get_by_label("Zoom in").click()
    assert node(page, "paid").bounding_box()["width"] == pytest.approx(
        before["width"] * 1.25, abs=1
    )


def test_search_and_filters_narrow_the_list(open_report):
    page = open_report(shop.failing_shop())
    names = page.locator("#results b")
    for text, expected in {"TAKINGS": ["revenue"], "joon": ["Weekly"], "zzz": []}.items():
        page.fill("#search", text)
        expect(names).to_have_text(expected)
    page.fill("#search", "")
    page.get_by_role("button", name="2 failing").click()
    expect(names).to_have_text(["stg_orders", "orders_v2"])


def test_a_column_is_followed_through_the_task_in_both_directions(open_report):
    page = open_report(shop.shop(), urn=shop.REVENUE)
    page.locator("#columns").get_by_role("link", name="total").click()
    expect(page.locator("#graph-title")).to_have_text("Column lineage")
    names = page.locator(".node b")
    expect(names).to_have_text(["total", "amount", "amount", "amount", "load", "Amount"])
    node(page, "Amount").click()
    page.reload()
    expect(names).to_have_text(["Amount", "load", "AMOUNT", "amount", "amount", "total"])
    page.get_by_role("button", name="Back to tables").click()
    expect(node(page, "Weekly")).to_be_attached()


def test_a_column_leads_to_the_tables_whose_rows_it_decides(open_report):
    project = DbtProject()
    orders = project.model("orders", "select 1 as id, 2 as status", columns=("id", "status"))
    paid = project.model("paid", "select id from shop.public.orders where status = 1", orders)
    project.model("total", "select count(*) as id from shop.public.paid", paid)
    project.ingest()
    page = open_report([], urn=table("orders"))
    page.locator("#columns").get_by_role("link", name="status").click()
    expect(page.locator(".node b")).to_have_text(["status", "paid", "total"])
    captions = ["orders", "Indirect: filter", "Indirect: rows"]
    expect(page.locator(".node small")).to_have_text(captions)


def test_the_keyboard_is_enough(open_report):
    page = open_report(shop.failing_shop())
    page.keyboard.press("/")
    page.keyboard.type("marts")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("dw.marts.revenue")
    for _ in range(5):  # The warning's link and three tools come first.
        page.keyboard.press("Tab")
    expect(node(page, "revenue")).to_be_focused()
    for key in ("ArrowLeft", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("dw.staging.stg_orders")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".check li").first).to_be_visible()


def test_links_lead_to_datahub_and_airflow(open_report):
    write_settings(datahub_ui="https://datahub.example/")
    page = open_report(shop.shop(), urn=shop.LOAD)
    expect(page.get_by_role("link", name="Open in Airflow")).to_have_attribute(
        "href", "https://airflow.example/dags/nightly"
    )
    node(page, "revenue").click()
    expect(page.get_by_role("link", name="Open in DataHub")).to_have_attribute(
        "href", f"https://datahub.example/dataset/{quote(shop.REVENUE, safe='()')}"
    )


def test_the_theme_follows_the_system_and_the_switch(open_report):
    page = open_report(shop.shop())
    light, dark = "rgb(244, 246, 249)", "rgb(13, 18, 24)"
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    page.get_by_label("Switch between light and dark").click()
    expect(page.locator("body")).to_have_css("background-color", light)


def test_hostile_text_stays_text(open_report):
    write_settings(datahub_ui="javascript:alert(1)//")
    evil, script = table(urns.escape(HOSTILE)), "javascript:alert(1)"
    described = {"description": HOSTILE, "labels": shop.owned_by(HOSTILE, HOSTILE), "url": script}
    check, *results = shop.checked(evil, HOSTILE, "fail", message=HOSTILE, url=script)
    dangerous = Check(check.subject, evil, HOSTILE, HOSTILE, HOSTILE, HOSTILE, HOSTILE, HOSTILE)
    task = Job(urns.job(shop.FLOW, HOSTILE), shop.FLOW, HOSTILE, outputs=(evil,), **described)
    columns = (Column(HOSTILE, HOSTILE, HOSTILE), Column("__proto__"))
    page = open_report(
        [
            shop.model(shop.DBT_RAW, evil, sql=HOSTILE, columns=columns, **described),
            Statement(check.subject, (dangerous,)),
            Statement("ends", (task, Dashboard(shop.BOARD, HOSTILE, inputs=(evil,), **described))),
            *results,
        ]
    )
    assert page.locator("h1").text_content() == f"shop.public.{HOSTILE}"
    for place in ("#description", ".check b", ".check pre", "#columns small", "pre.text"):
        assert page.locator(place).text_content() == HOSTILE
    page.fill("#search", HOSTILE)
    expect(page.locator("#results a")).to_have_count(3)
    for link in page.locator("#results a").all():
        link.click()
        expect(link).to_have_attribute("aria-current", "true")
        expect(page.locator("img, main script, a:not([href^='#'])")).to_have_count(0)


@pytest.mark.corpus
def test_the_largest_public_project_can_be_explored(open_report):
    project = shared("corpus/dbt/fivetran-adreporting-v6-bigquery")
    files = {"manifest_path": project / "manifest.json", "catalog_path": project / "catalog.json"}
    ingest("dbt", target_platform="bigquery", **files)
    page = open_report([])
    page.fill("#search", "ad_reporting__ad_report")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text(re.compile(r"\.ad_reporting__ad_report$"))
    page.locator("#columns").get_by_role("link", name="clicks").click()
    expect(page.locator("#graph-title")).to_have_text("Column lineage")
    assert page.locator(".node").count() > 5
