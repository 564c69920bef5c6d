"""What only the live page does: the token, the policy, loading on demand and keeping current."""

import pytest
from playwright.sync_api import expect

from tests.queries import shop
from tests.report import morning
from tests.report.conftest import Site
from tests.report.looking import card
from tests.support.recipes import submit_facts
from tests.support.serving import READ_TOKEN, team_server

pytestmark = pytest.mark.tools


def sign_in(page, token):
    page.get_by_label("Read token").fill(token)
    page.keyboard.press("Enter")


def test_it_asks_for_the_token_and_keeps_it_out_of_addresses_and_logs(live, server):
    page, addresses = live.new_page(token=None), []
    page.on("request", lambda asked: addresses.append(asked.url + (asked.post_data or "")))
    live.morning(page=page, urn=morning.STG_ORDERS)
    assert "stg_orders" not in page.content()
    sign_in(page, "wröng 토큰")
    expect(page.locator("form")).to_contain_text("The server refused that token")
    sign_in(page, READ_TOKEN)
    expect(page.locator("h1")).to_have_text("dw.staging.stg_orders")
    page.reload()
    expect(page.locator("h1")).to_have_text("dw.staging.stg_orders")
    elsewhere = (page.url, page.content(), server.errors(), page.context.storage_state())
    assert READ_TOKEN not in str((addresses, elsewhere))

    page.get_by_label("Sign out").click()
    page.get_by_label("Remember it in this browser").check()
    sign_in(page, READ_TOKEN)
    other_tab = page.context.new_page()
    other_tab.goto(live.url)
    expect(other_tab.locator(".cause")).to_have_count(5)


def test_its_policy_lets_no_other_script_run_and_no_text_become_markup(live):
    page = live.open(shop.shop())
    with pytest.raises(Exception, match="TrustedHTML"):
        page.evaluate("document.body.innerHTML = '<b>markup</b>'")
    with pytest.raises(Exception, match=r"Content Security Policy|TrustedScript"):
        page.add_script_tag(content="document.title = 'ran'")
    assert page.title() != "ran"
    live.trouble.clear()


def test_it_loads_only_what_the_view_needs(live):
    page, asked = live.new_page(), []
    page.on("request", lambda each: each.method == "POST" and asked.append(each))
    live.morning(page=page, urn=morning.CUSTOMERS)
    assert not any("search" in each.url for each in asked)
    parts = [each.post_data_json for each in asked if each.url.endswith("part")]
    assert {(each["part"], *each["urns"]) for each in parts} == {
        ("schemas", morning.CUSTOMERS),
        ("code", morning.CUSTOMERS),
        ("details", morning.CUSTOMERS),
        ("explanations", morning.STG_ORDERS),
    }


def test_it_keeps_itself_current_and_says_when_it_cannot(live):
    page = live.new_page()
    page.clock.install()
    live.open(page=page)
    expect(page.locator("h1")).to_have_text("Nothing is recorded yet")
    submit_facts(shop.shop())
    page.get_by_label("Refresh").click()
    page.locator("#results a", has_text="revenue").click()
    expect(card(page, "orders_v2")).to_contain_text("unchecked")

    submit_facts(shop.checked(shop.RAW, "rows", "fail"))
    live.publish()
    page.clock.fast_forward(70_000)
    expect(page.locator("#warning")).to_contain_text("begins at orders_v2")

    page.context.set_offline(True)
    page.get_by_label("Refresh").click()
    expect(page.locator("#notices")).to_contain_text("does not answer. What you see is as of")
    page.context.set_offline(False)
    page.get_by_label("Refresh").click()
    expect(page.locator("#notices")).to_be_empty()


def test_an_overview_that_the_server_had_kept_is_marked_and_then_replaced(live):
    submit_facts(shop.shop())
    page, waiting = live.new_page(), []

    def answer(route):
        if route.request.url.endswith("max_age=1"):
            waiting.append(route)
        else:
            route.fulfill(response=route.fetch(), headers={"Age": "3600"})

    page.route("**/page/overview*", answer)
    live.publish()
    page.goto(live.url)
    expect(page.locator("h1")).to_have_text("Nothing is failing")
    expect(page.locator("#as-of")).to_contain_text("updating")
    submit_facts(shop.checked(shop.RAW, "rows", "fail"))
    live.publish()
    waiting[0].continue_()
    expect(page.locator("h1")).to_have_text("1 table is failing")
    expect(page.locator("#as-of")).not_to_contain_text("updating")


def test_on_loopback_without_a_token_it_opens_at_once(browser, workspace):
    submit_facts(shop.failing_shop(), home="open/home")
    tokens = dict.fromkeys(["LINEFERRY_SERVE_TOKEN", "LINEFERRY_SERVE_READ_TOKEN"], "")
    with team_server("open", "--no-flush", **tokens) as server:
        site = Site(browser, workspace, server)
        page = site.open(page=site.new_page(token=None))
        expect(page.locator(".cause h3")).to_have_text("orders_v2")
        site.close()
