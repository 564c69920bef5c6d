"""The routes of the live page. tests/report tries them in a browser."""

import asyncio

import pytest
import requests
from aiohttp.test_utils import make_mocked_request

import lineferry
from lineferry.server.access import Access
from lineferry.server.bodies import RefusalError
from lineferry.server.jobs import JobResult
from lineferry.server.page import KeptAnswer
from tests.support.dbt import warehouse
from tests.support.serving import READ_TOKEN


def ask(team, path, token=READ_TOKEN, **request):
    headers = {"Authorization": f"Bearer {token}"}
    return requests.post(f"{team.url}/page/{path}", headers=headers, timeout=60, **request)


def test_the_document_holds_no_data_and_has_a_strict_policy(team, shop):
    lineferry.ingest(shop())
    document = requests.get(team.url, timeout=60)
    policy = document.headers["Content-Security-Policy"]
    for rule in ("default-src 'none'", "frame-ancestors 'none'", "connect-src 'self'"):
        assert rule in policy
    assert ("unsafe" in policy, "raw_orders" in document.text) == (False, False)
    assert "raw_orders" in ask(team, "overview").text
    for path in ("overview", "search", "part"):
        assert ask(team, path, token="wrong").status_code == 401


def test_a_part_leaves_out_what_is_not_known_and_bad_input_is_named(team, shop):
    lineferry.ingest(shop())
    urns = [warehouse("orders"), warehouse("gone"), "no urn"]
    for part in ("schemas", "links", "details", "explanations"):
        assert list(ask(team, "part", json={"part": part, "urns": urns}).json()) == urns[:1]
    wrong = (ask(team, "part", json={"part": "all"}), ask(team, "overview?max_age=soon"))
    assert [each.status_code for each in wrong] == [400, 400]


@pytest.mark.parametrize(
    ("host", "origin", "is_let_in"),
    [
        ("localhost:5000", "http://localhost:5000", True),
        ("[::1]:5000", "http://[::1]:5000", True),
        ("127.0.0.1:5000", "http://127.0.0.1:8080", False),
        ("site.example:5000", "http://site.example:5000", False),
    ],
)
def test_without_a_token_only_the_server_s_own_page_is_let_in(host, origin, is_let_in):
    request = make_mocked_request("POST", "/page/overview", {"Host": host, "Origin": origin})
    if is_let_in:
        Access().check_page(request)
    with pytest.raises(RefusalError):
        Access(is_loopback=not is_let_in).check_page(request)


@pytest.mark.parametrize(("seconds", "is_reused"), [(0.01, False), (2, True)])
def test_only_a_slow_answer_is_reused_and_only_if_its_age_will_do(seconds, is_reused):
    made = []

    async def make():
        made.append(b"%d" % len(made))
        await asyncio.sleep(0)
        return JobResult(200, made[-1], seconds)

    async def story():
        kept = KeptAnswer(make)
        await kept.get()
        _, headers = await kept.get(60)
        assert (len(made) == 1, "Age" in headers) == (is_reused, is_reused)
        before = len(made)
        await asyncio.gather(*(kept.get() for _ in range(5)))
        assert len(made) == before + 2

    asyncio.run(story())
