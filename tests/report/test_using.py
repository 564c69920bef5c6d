"""Search, the keyboard, themes, phones, paper and hostile text, in Chromium."""

import re
from pathlib import Path
from urllib.parse import quote

import pytest
from playwright.sync_api import expect

from lineferry.model import Check, Column, Dashboard, Job, Statement
from lineferry.naming import urns
from tests.queries import shop
from tests.report import morning
from tests.report.looking import address_of, card, covered_cards, go, open_tab
from tests.support.dbt import DbtProject
from tests.support.facts import table
from tests.support.recipes import submit_facts, write_settings

pytestmark = pytest.mark.tools

HOSTILE = '</script><!--<script><img src=x onerror="alert(1)">{{7*7}}$data&amp;\u2028주문'
FIRST_HITS = {
    "customers spend": "customers.spend",
    "customers.spend": "customers.spend",
    "dw.marts.customers.spend_micro": "customers.spend_micro",
    "first order": "customers.First Order",
    "customers.First Order": "customers.First Order",
    "Weekly Sales": "Weekly Sales",
    "platform": "customers.platform",
    "pii": "customers.email",
    "\u110c\u116e\u1106\u116e\u11ab": "customers.주문",
    "TAKINGS": "revenue.total",
    "orders": "orders",
    "joon": "stg_payments",
    morning.PAID: "paid_orders",
}
# Whatever reaches beyond the screen or is cut by its own box, outside the graph's canvas.
CUT_TEXT = """() => [...document.querySelectorAll("body *")].filter((e) =>
    e instanceof HTMLElement && e.checkVisibility() && !e.closest("#viewport, select") &&
    (e.getBoundingClientRect().right > innerWidth + 1 ||
     (e.clientWidth > 0 && e.scrollWidth > e.clientWidth + 1)))
    .map((e) => e.outerHTML.slice(0, 80))"""


def test_search_finds_what_was_meant_first(site):
    page = site.morning()
    for text, first in FIRST_HITS.items():
        page.fill("#search", "zzz")
        expect(page.locator("#found")).to_have_text("Nothing matches")
        page.fill("#search", text)
        expect(page.locator("#results b").first).to_have_text(first)
    page.fill("#search", "customers spend")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("dw.marts.customers.spend")


def test_nothing_matches_names_the_active_filter(site):
    page = site.morning()
    page.get_by_role("button", name="2 failing").click()
    page.fill("#search", "cash")
    expect(page.locator("#found")).to_contain_text("Nothing matches among what is failing")
    page.get_by_role("button", name="Search everything").click()
    expect(page.locator("#results b")).to_have_text(["cash_flow"])


def test_the_keyboard_is_enough(site):
    page = site.open(shop.failing_shop())
    page.keyboard.press("/")
    page.keyboard.type("marts")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("dw.marts.revenue")
    for _ in range(6):  # The warning's link and four tools come first.
        page.keyboard.press("Tab")
    expect(card(page, "revenue")).to_be_focused()
    for key in ("ArrowLeft", "ArrowLeft", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text("dw.staging.stg_orders")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#columns")).to_be_visible()
    expect(page.locator("#tab-columns")).to_be_focused()


@pytest.mark.parametrize(
    ("setting", "start"),
    [
        ("https://me:secret@datahub.example/", "https://datahub.example"),
        ("datahub.example/ui", "https://datahub.example/ui"),
        ("localhost:9002", "http://localhost:9002"),
    ],
)
def test_links_lead_to_datahub_and_airflow(site, setting, start):
    write_settings(datahub_ui=setting)
    page = site.open(shop.shop(), urn=shop.LOAD)
    expect(page.get_by_role("link", name="Open in Airflow")).to_have_attribute(
        "href", "https://airflow.example/dags/nightly"
    )
    card(page, "revenue").click()
    expect(page.get_by_role("link", name="Open in DataHub")).to_have_attribute(
        "href", f"{start}/dataset/{quote(shop.REVENUE, safe='()')}"
    )


def test_the_theme_follows_the_system_and_the_switch_is_remembered(site):
    page = site.open(shop.shop())
    light, dark = "rgb(244, 246, 249)", "rgb(13, 18, 24)"
    expect(page.locator("body")).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", dark)
    page.get_by_label("Switch between light and dark").click()
    page.reload()
    expect(page.locator("h1")).to_be_visible()
    expect(page.locator("body")).to_have_css("background-color", light)


def test_on_a_phone_no_text_is_cut_and_the_graph_lets_the_page_scroll(site):
    phone = site.new_page(viewport={"width": 390, "height": 700}, has_touch=True)
    page = site.morning(page=phone)
    assert page.evaluate(CUT_TEXT) == []
    for tab in ("columns", "downstream", "timeline", "sql", "health"):
        go(page, urn=morning.STG_ORDERS if tab == "sql" else morning.RAW_ORDERS, tab=tab)
        assert page.evaluate(CUT_TEXT) == []

    frame, touch = page.locator("#viewport").bounding_box(), page.context.new_cdp_session(page)

    def swipe(right, down):
        x, y = 195, frame["y"] + frame["height"] / 2
        for step, kind in enumerate(["touchStart", *["touchMove"] * 5]):
            points = [{"x": x + right * step / 5, "y": y + down * step / 5}]
            touch.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})

    before = card(page, "stg_orders").bounding_box()["x"]
    swipe(-100, 0)
    assert card(page, "stg_orders").bounding_box()["x"] < before - 50
    swipe(0, -150)
    expect(page.locator(".bar")).not_to_be_in_viewport(ratio=0.5)


def test_on_paper_it_is_light_and_has_the_whole_graph_and_no_controls(site):
    page = site.morning(page=site.new_page(color_scheme="dark"), urn=morning.STG_ORDERS)
    page.set_viewport_size({"width": 700, "height": 1000})
    page.emulate_media(media="print")
    expect(page.locator("body")).to_have_css("color", "rgb(24, 34, 48)")
    expect(page.locator("nav:visible, .tool:visible")).to_have_count(0)
    expect(card(page, "Weekly Sales")).to_be_attached()
    for each in page.locator(".node").all():
        expect(each).to_be_in_viewport(ratio=0.99)


def test_hostile_text_stays_text(site):
    write_settings(datahub_ui="javascript:alert(1)//")
    evil, script = table(urns.escape(HOSTILE)), "javascript:alert(1)"
    described = {"description": HOSTILE, "labels": shop.owned_by(HOSTILE, HOSTILE), "url": script}
    check, *results = shop.checked(evil, HOSTILE, "fail", message=HOSTILE, url=script)
    dangerous = Check(check.subject, evil, HOSTILE, HOSTILE, HOSTILE, HOSTILE, HOSTILE, HOSTILE)
    task = Job(urns.job(shop.FLOW, HOSTILE), shop.FLOW, HOSTILE, outputs=(evil,), **described)
    columns = (Column(HOSTILE, HOSTILE, HOSTILE), Column("__proto__"))
    facts = [
        shop.model(shop.DBT_RAW, evil, sql=HOSTILE, columns=columns, **described),
        Statement(check.subject, (dangerous,)),
        Statement("ends", (task, Dashboard(shop.BOARD, HOSTILE, inputs=(evil,), **described))),
        *results,
    ]
    page = site.open(facts, urn=evil)
    expect(page.locator("#notices")).to_contain_text("`datahub_ui` is no web address")
    assert page.locator("h1").text_content() == f"shop.public.{HOSTILE}"
    page.locator(".check summary").click()
    for place in ("#description", ".check summary b", ".check pre", "#why .message"):
        assert page.locator(place).text_content() == HOSTILE
    for tab, place in {"columns": ".text", "sql": "pre", "timeline": ".message"}.items():
        open_tab(page, tab)
        assert page.locator(f"#tab {place}").first.text_content() == HOSTILE
    page.fill("#search", HOSTILE)
    expect(page.locator("#found")).to_have_text("3 found")
    for link in page.locator("#results a").all():
        link.click()
        expect(link).to_have_attribute("aria-current", "true")
        expect(page.locator("img, main script, a:not([href^='#'])")).to_have_count(0)
    go(page, urn=evil, column="__proto__", tab="constructor")
    expect(page.locator("h1 code")).to_have_text(".__proto__")


def test_impact_draws_a_change_on_the_graph(offline, cli):
    for folder, columns in {"base": ("id", "status"), "head": ("id",)}.items():
        project = DbtProject(folder=folder)
        select = ", ".join(f"1 as {name}" for name in columns)
        orders = project.model("orders", f"select {select}", columns=columns)
        paid = project.model("paid", "select id from shop.public.orders where status = 1", orders)
        project.test("ids", project.model("total", "select id from shop.public.paid", paid))
        project.model("apart")
        project.write() if folder == "head" else project.ingest()
    board = Dashboard(shop.BOARD, "Weekly", inputs=(table("export"),))
    submit_facts(
        [shop.job("export", [table("total")], [table("export")]), Statement("board", (board,))]
    )

    printed = cli("impact", "--head", "head", "--html", "report.html", "--fail-on", "breaks")
    assert (printed.exit_code, printed.stdout.startswith("Affected: 3 models")) == (1, True)
    page = offline.new_page()
    page.goto(Path("report.html").absolute().as_uri())
    expect(page.locator("h1")).to_contain_text("4 tables, 1 task, 1 dashboard and 1 check")
    for name, effect in {"orders": "changes", "paid": "breaks", "total": "blocked"}.items():
        expect(card(page, name)).to_contain_text(effect)
    expect(page.locator(".edge")).to_have_count(5)
    assert covered_cards(page) == []
    card(page, "orders").click()
    expect(page.locator("#chosen")).to_contain_text("Lost columns status")
    assert address_of(page) == {"urn": table("orders")}
    expect(page.locator("#breaks")).to_contain_text(re.compile("paid .*status"))
