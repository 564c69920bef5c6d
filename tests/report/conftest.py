import shutil
from urllib.parse import urlencode

import pytest
import requests
from playwright.sync_api import expect

from lineferry.report import write_report
from tests.report import morning
from tests.report.browser import running_chromium
from tests.support.recipes import submit_facts
from tests.support.serving import READ_TOKEN, team_server


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running, which the tests of other modules must not meet."""
    expect.set_options(timeout=20_000)
    with running_chromium() as running:
        yield running


@pytest.fixture(scope="package")
def _page_server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    isolated = dict.fromkeys(["LINEFERRY_STORE", "LINEFERRY_SPOOL", "LINEFERRY_CONFIG"], "")
    with team_server(folder, "--no-flush", HOME=str(folder), **isolated) as running:
        yield running


@pytest.fixture
def server(_page_server, monkeypatch):
    """A server with an empty store and no settings, both of which this process shares."""
    shutil.rmtree(_page_server.home, ignore_errors=True)
    _page_server.configure()
    monkeypatch.setenv("LINEFERRY_HOME", str(_page_server.home))
    monkeypatch.chdir(_page_server.folder)
    return _page_server


class Site:
    """The page of the test's store, as a file or from the server."""

    def __init__(self, browser, folder, server=None):
        self._browser, self._server, self._contexts = browser, server, []
        self._file = folder / "report.html"
        self.url = f"{server.url}/" if server else self._file.as_uri()
        self.trouble = []

    def new_page(self, token=READ_TOKEN, **options):
        """It may not raise an error, open a dialog, break its policy or ask another address."""
        options = {"viewport": {"width": 1440, "height": 900}, "timezone_id": "UTC"} | options
        context = self._browser.new_context(offline=not self._server, **options)
        self._contexts.append(context)
        if self._server and token:
            context.add_init_script(f"sessionStorage.setItem('lineferry-token', '{token}')")
        page, note = context.new_page(), self.trouble.append
        page.on("pageerror", lambda error: note(error.stack))
        page.on("console", lambda said: "Failed to load resource" in said.text or note(said.text))
        page.on("dialog", lambda dialog: (note(dialog.message), dialog.dismiss()))
        page.on("request", lambda asked: asked.url.startswith(self.url) or note(asked.url))
        return page

    def publish(self):
        if not self._server:
            write_report(None, self._file)
            return
        # On a busy machine, the server would keep those of the test before.
        for answer in ("overview", "search"):
            headers = {"Authorization": f"Bearer {READ_TOKEN}"}
            requests.post(f"{self.url}page/{answer}", headers=headers, timeout=60)

    def open(self, facts=(), page=None, **address):
        if facts:
            submit_facts(facts)
        self.publish()
        page = page or self.new_page()
        page.goto(f"{self.url}#{urlencode(address)}")
        expect(page.locator("h1")).to_be_visible()
        expect(page.locator("#as-of b")).to_have_count(0)
        return page

    def morning(self, page=None, **address):
        morning.record()
        return self.open(page=page, **address)

    def close(self):
        for context in self._contexts:
            context.close()
        assert self.trouble == []


@pytest.fixture
def offline(browser, workspace):
    yield (site := Site(browser, workspace))
    site.close()


@pytest.fixture
def live(browser, workspace, server):
    yield (site := Site(browser, workspace, server))
    site.close()


@pytest.fixture(params=["offline", "live"])
def site(request):
    return request.getfixturevalue(request.param)
