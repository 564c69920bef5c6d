"""A short pass in the machine's own Firefox, as a file and live."""

import pytest
from marionette_driver import Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from lineferry.report import write_report
from tests.report import morning
from tests.report.browser import program
from tests.report.looking import COVERED_CARDS
from tests.support.serving import READ_TOKEN
from tests.support.tools import free_port

pytestmark = pytest.mark.tools


@pytest.fixture
def firefox(workspace):
    """Playwright needs a patched build, so this one is driven by Mozilla's own protocol."""
    browser = Marionette(
        bin=program("firefox-esr", "LINEFERRY_FIREFOX"),
        port=free_port(),
        headless=True,
        gecko_log=str(workspace / "firefox.log"),
    )
    try:
        browser.start_session()
        browser.set_window_rect(width=1440, height=900)
        browser.timeout.implicit = 30
        yield browser
    finally:
        browser.cleanup()


def walk_through(firefox):
    def find(selector):
        return firefox.find_element("css selector", selector)

    def shows(selector, *texts):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        Wait(firefox, timeout=30).until(
            lambda _: firefox.execute_script(script, [selector]) == list(texts),
            message=f"{selector} does not show {texts}",
        )

    shows(".cause h3", "stg_orders", "load", "stg_payments", "notify", "ledger")
    find(".cause h3 a").click()
    find(".node[title^='dw.marts.paid_orders']").click()
    shows("#why h3", "It begins at stg_orders")
    assert firefox.execute_script(f"return ({COVERED_CARDS})()") == []
    firefox.go_back()
    shows("#why h3", "It begins here")
    find("#tab-upstream").click()
    shows("tbody a", "orders", "load", "orders", "orders")
    find("#search").send_keys("customers spend", Keys.ENTER)
    shows("h1", "dw.marts.customers.spend")
    shows(".node.is-column b", "spend", "amount", "amount", "Amount", "Amount")
    before = find("body").value_of_css_property("background-color")
    find("[aria-label^=Switch]").click()
    assert find("body").value_of_css_property("background-color") != before


def test_the_file_and_the_live_page_work(server, workspace, firefox):
    morning.record()
    write_report(None, workspace / "report.html")
    firefox.navigate((workspace / "report.html").as_uri())
    walk_through(firefox)
    firefox.navigate(server.url)
    firefox.find_element("id", "token").send_keys(READ_TOKEN, Keys.ENTER)
    walk_through(firefox)
