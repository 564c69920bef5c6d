"""The built site, in a browser: it can be searched, and asks no other host for anything."""

import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.report.browser import running_chromium
from tests.support.manual import text_of
from tests.support.tools import ROOT, tool

pytestmark = pytest.mark.tools


@pytest.fixture
def site():
    folder = Path("site").absolute()
    subprocess.run([tool("docs", "mkdocs"), "build", "--site-dir", folder], cwd=ROOT, check=True)
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_a_reader_searches_and_opens_a_linked_file(site):
    elsewhere = []

    def refuse(route):
        elsewhere.append(route.request.url)
        route.abort()

    with running_chromium() as browser:
        page = browser.new_page()
        page.route(lambda url: not url.startswith(site), refuse)
        page.goto(site)
        page.get_by_placeholder("Search").press_sequentially("outliers")
        page.locator(".md-search-result__link[href*='ready-checks']").click()
        page.get_by_role("link", name="freshness.yml", exact=True).click()
        expect(page.locator("body")).to_contain_text(text_of("soda_checks/freshness.yml"))
    assert elsewhere == []
