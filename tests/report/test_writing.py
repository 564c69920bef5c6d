import json
import resource
import sys
from pathlib import Path

import pytest

from lineferry.report.links import web_link
from tests.queries import shop
from tests.support.pages import unpacked_page
from tests.support.recipes import submit_facts, write_settings


def test_the_command_writes_one_file_with_no_secret_and_needs_no_extra(cli, monkeypatch):
    for module in ("jinja2", "aiohttp"):
        monkeypatch.setitem(sys.modules, module, None)
    write_settings(
        datahub={"server": "http://127.0.0.1:1", "token": "token-value"},
        datahub_ui="https://me:password-value@datahub.example/",
    )
    submit_facts(shop.failing_shop())
    written = json.loads(cli("report", "-o", "out/page.html", "--json").stdout)
    page = unpacked_page("out/page.html")
    assert (written["tables"], written["checks"]) == (5, 4)
    assert '"datahub":"https://datahub.example"' in page
    assert "token-value" not in page
    assert "password-value" not in page


@pytest.mark.parametrize(
    "url",
    ["javascript:alert(1)", " JavaScript://a/%0Aalert(1)", "data:text/html,x", "//a", "http://["],
)
def test_only_web_addresses_become_links(url):
    assert web_link(url) is None


def test_each_mistake_is_told_with_its_remedy(cli):
    def complaint(*arguments):
        printed = cli("report", *arguments)
        assert printed.exit_code == 2
        return printed.stderr

    assert "is empty" in complaint()
    submit_facts(shop.shop())
    Path("file").touch()
    assert "Choose another file" in complaint("-o", "file/page.html")
    assert not Path("lineferry-report.html").exists()


def test_a_report_that_cannot_be_written_whole_leaves_the_earlier_one(cli):
    submit_facts(shop.failing_shop())
    Path("out").mkdir()
    Path("out/page.html").write_text("yesterday")
    Path("out/page.html").chmod(0o640)
    Path("link.html").symlink_to("out/page.html")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        failed = cli("report", "-o", "link.html")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert (failed.exit_code, "link.html: File too large" in failed.output) == (2, True)
    assert [each.read_text() for each in Path("out").iterdir()] == ["yesterday"]
    assert cli("report", "-o", "link.html").exit_code == 0
    assert "<html" in Path("out/page.html").read_text(encoding="utf-8")
    assert Path("out/page.html").stat().st_mode & 0o777 == 0o640
