import http.client
import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from email.utils import formatdate
from pathlib import Path

import pytest
import trustme

import lineferry
from lineferry import clock
from lineferry.config.server import Server
from lineferry.datahub.delivery.client import Change, Client
from lineferry.model import Labels, Outcome, Statement, Table
from tests.support.datahub import FakeDataHub, admin, editor
from tests.support.facts import ORDERS, check, check_urn, checks_with_results, reads, result, table
from tests.support.recipes import submit_facts, write_settings
from tests.support.tools import wait_until

pytestmark = pytest.mark.usefixtures("pauses")

PASSING = [
    *(408, 429, 500, 502, 503, 504, "html", "json"),
    *("reset", "reset_after_write", "timeseries_only"),
]


def flush(hub, **server):
    return lineferry.flush(
        {"sink": {"type": "datahub-rest", "config": {"server": hub.url, **server}}}
    )


def results_in(hub):
    return sum(len(hub.events(urn)) for urn in hub.urns("assertion"))


@pytest.mark.parametrize("fault", PASSING)
def test_a_brief_fault_is_ridden_out(hub, fault):
    hub.fail(fault, times=3)
    assert submit_facts(checks_with_results(5), hub).exit_code == 0
    assert results_in(hub) == 5


@pytest.mark.parametrize("fault", [*PASSING, "gateway", 400, 401, 403, 404, 413, 422])
def test_a_lasting_fault_keeps_everything_for_flush(hub, fault, pauses):
    hub.fail(fault, times=None)
    delivery = submit_facts(checks_with_results(5), hub).delivery
    assert (delivery.exit_code, delivery.waiting, delivery.rejected) == (75, 16, [])
    assert sum(pauses) <= 2
    hub.heal()
    assert flush(hub).delivery.sent == 16
    assert results_in(hub) == 5


def test_a_server_that_is_down_is_named(hub):
    hub.stop()
    assert submit_facts([check("a")], hub).delivery.problem == "no connection (Connection refused)"


def test_a_hanging_server_gets_one_time_out_and_then_smaller_batches(hub):
    write_settings(retry_seconds=0.2)
    submit_facts([check("warm")], hub)
    hub.requests.clear()
    hub.fail("hang", times=None)
    delivery = submit_facts(checks_with_results(100), hub, timeout_sec=0.2).delivery
    assert (delivery.problem, len(hub.writes)) == ("no answer within 0.2 s", 1)
    hub.heal()
    assert flush(hub).exit_code == 0
    assert hub.writes[1].body.count(b'"changeType"') == 100
    assert results_in(hub) == 100


@pytest.mark.parametrize("fault", ["drip", "drip_head"])
def test_a_reply_that_drips_is_cut_off_at_the_time_out(hub, fault):
    hub.fail(fault, times=None)
    delivery = submit_facts([reads("s", "b", "a")], hub, timeout_sec=0.3).delivery
    assert (delivery.exit_code, delivery.problem) == (75, "no answer within 0.3 s")
    if fault == "drip":
        wait_until(lambda: "lineferry-request" not in {t.name for t in threading.enumerate()}, 5)


@pytest.mark.parametrize("fault", ["json", "html", "gateway"])
def test_a_proxys_answer_to_a_read_is_not_taken_for_datahubs(hub, monkeypatch, fault):
    monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
    submit_facts([result("a")], hub)
    hub.fail(fault, times=None, reads=True)
    verification = lineferry.verify()
    assert (verification.exit_code, verification.missing) == (75, [])
    assert submit_facts(checks_with_results(2), hub).delivery.rejected == []


def test_a_server_that_names_no_version_gets_what_all_servers_take():
    labelled = Statement("t", (Table(ORDERS, labels=Labels(tags=("urn:li:tag:a",))),))
    with FakeDataHub(version=None) as hub:
        assert submit_facts([labelled, check("a"), result("a", Outcome.FAIL)], hub).exit_code == 0
        assert hub.aspect(ORDERS, "globalTags") == {"tags": [{"tag": "urn:li:tag:a"}]}
        assert "severity" not in hub.events(check_urn("a"))[0]["result"]


@pytest.mark.parametrize("names_urns", [True, False])
def test_an_editors_token_delivers_all_but_the_checks(hub, names_urns):
    if names_urns:
        hub.may_edit = editor
    else:
        hub.reject(lambda urn, _: not editor(urn), 403)
    facts = [reads("s", "b", "a"), *checks_with_results(150), reads("t", "c", "b")]
    delivery = submit_facts(facts, hub).delivery
    assert hub.edges() == {(table("a"), table("b")), (table("b"), table("c"))}
    assert (delivery.exit_code, delivery.sent, delivery.waiting) == (75, 6, 450)
    assert ("Edit Entity on assertion" if names_urns else "for assertion") in delivery.problem
    assert len(hub.writes) < 12
    hub.may_edit = admin
    hub.heal()
    assert (flush(hub).exit_code, results_in(hub)) == (0, 150)


def test_one_forbidden_table_holds_up_no_other(hub):
    hub.may_edit = lambda urn: urn != table("b")
    delivery = submit_facts([reads("s", "b", "a"), reads("t", "b2", "a")], hub).delivery
    assert (delivery.waiting, hub.edges()) == (2, {(table("a"), table("b2"))})


def test_long_sql_in_any_script_fits_the_servers_limit(hub):
    assert submit_facts([check("a", logic="주😀" * 400_000)], hub).exit_code == 0
    logic = hub.aspect(check_urn("a"), "assertionInfo")["customAssertion"]["logic"]
    assert logic.startswith("주😀" * 50_000)
    assert logic.endswith("Cut short by lineferry.")


def test_a_time_out_is_retried_when_the_budget_has_room(hub):
    write_settings(retry_seconds=30)
    hub.fail("hang")
    assert submit_facts(checks_with_results(1), hub, timeout_sec=0.5).exit_code == 0


@pytest.mark.parametrize(
    "header", [lambda: 5, lambda: formatdate(clock.now() / 1000 + 6, usegmt=True)]
)
def test_retry_after_is_honoured(hub, pauses, header):
    hub.fail(429, retry_after=header())
    assert submit_facts([check("a")], hub).exit_code == 0
    assert 2 < pauses[0] <= 6


def test_a_long_retry_after_is_left_to_flush(hub, pauses):
    hub.fail(429, retry_after=600)
    delivery = submit_facts([check("a")], hub).delivery
    assert (delivery.exit_code, delivery.retry_after, pauses) == (75, 600, [])


def test_a_refused_token_is_named_but_never_stored(hub):
    hub.token, wrong = "the-right-token", "the-wrong-token"
    secrets = {"token": wrong, "extra_headers": {"X-Key": "a-proxy-key"}}
    assert "DATAHUB_GMS_TOKEN" in submit_facts([check("a")], hub, **secrets).delivery.problem
    assert len([each for each in hub.requests if each.path != "/config"]) == 1
    assert hub.requests[0].headers["X-Key"] == "a-proxy-key"
    assert flush(hub, token=hub.token).exit_code == 0
    stored = b"".join(path.read_bytes() for path in Path("home").rglob("*") if path.is_file())
    assert not [secret for secret in (wrong, hub.token, "a-proxy-key") if secret.encode() in stored]


@pytest.mark.parametrize("status", [422, 500])
@pytest.mark.parametrize("position", [0, 57, 99])
def test_one_bad_proposal_is_set_aside_and_the_rest_delivered(hub, status, position):
    bad = check_urn(f"c{position}")
    hub.reject(lambda urn, aspect: (urn, aspect) == (bad, "assertionRunEvent"), status)
    delivery = submit_facts(checks_with_results(100), hub).delivery
    (rejection,) = delivery.rejected
    assert (delivery.exit_code, delivery.sent, rejection.urn) == (1, 300, bad)
    assert rejection.reason.startswith(f"HTTP {status}")
    assert results_in(hub) == 99


def test_a_500_on_the_very_first_proposal_blocks_nothing(hub):
    hub.reject(lambda _, aspect: aspect == "datasetKey", 500)
    assert [each.urn for each in submit_facts(checks_with_results(3), hub).delivery.rejected] == [
        ORDERS
    ]
    assert results_in(hub) == 3


def test_a_500_on_the_only_proposal_is_told_from_an_outage(hub):
    submit_facts([check("a")], hub)
    hub.fail(500, times=None)
    assert submit_facts([result("a")], hub).exit_code == 75
    hub.heal()
    hub.reject(lambda _, aspect: aspect == "assertionRunEvent", 500)
    assert flush(hub).exit_code == 1


def test_an_outage_in_the_middle_of_narrowing_rejects_nothing(hub):
    hub.fail(422)
    hub.fail(500, times=None)
    delivery = submit_facts(checks_with_results(20), hub).delivery
    assert (delivery.waiting, delivery.rejected) == (61, [])


def test_results_wait_for_a_rejected_definition(hub):
    hub.reject(lambda _, aspect: aspect == "assertionInfo")
    assert len(submit_facts([check("a"), result("a", Outcome.FAIL)], hub).delivery.rejected) == 2
    assert results_in(hub) == 0
    hub.heal()
    assert submit_facts([check("a", logic="mended")], hub).delivery.rejected_earlier == 0
    assert hub.health(ORDERS) == "FAIL"


def test_a_batch_that_is_too_large_is_split(hub):
    hub.max_body_bytes = 8000
    facts = [check("huge", logic="x" * 9000), *checks_with_results(50)]
    assert [each.urn for each in submit_facts(facts, hub).delivery.rejected] == [check_urn("huge")]
    assert results_in(hub) == 50


def test_what_the_server_would_drop_in_silence_is_caught_first(hub):
    long = "주문" * 30
    delivery = submit_facts(
        [check("a", on=table(long)), reads("s", "mart", long, "raw")], hub
    ).delivery
    assert {each.aspect for each in delivery.rejected} == {"datasetKey", "assertionInfo"}
    assert all("512" in each.reason for each in delivery.rejected)
    assert hub.edges(hidden=True) == {(table("raw"), table("mart"))}


@pytest.mark.parametrize("value", [float("nan"), float("inf"), 1e300, 10**400])
def test_a_value_that_datahub_cannot_hold_travels_as_text(hub, value):
    assert submit_facts([check("a"), result("a", value=value)], hub).exit_code == 0
    verdict = hub.events(check_urn("a"))[0]["result"]
    assert "actualAggValue" not in verdict
    assert verdict["nativeResults"]["value"] == str(value)


def test_what_waits_for_one_server_never_goes_to_another(hub):
    hub.stop()
    submit_facts([check("a")], hub)
    with FakeDataHub() as other:
        assert hub.url in flush(other).notices[0].subject
        submit_facts([check("b")], other)
        assert other.urns("assertion") == {check_urn("b")}
    hub.start()
    flush(hub)
    assert hub.urns("assertion") == {check_urn("a")}


def test_tls_trusts_the_named_authority_and_no_other():
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("ca.pem")
    with FakeDataHub(ssl_context=context) as hub:
        assert "ca_certificate_path" in submit_facts([check("a")], hub).delivery.problem
        assert flush(hub, ca_certificate_path="ca.pem").exit_code == 0
        with pytest.warns(match="Unverified"):
            assert submit_facts([check("b")], hub, disable_ssl_verification=True).exit_code == 0


def test_a_batch_is_capped_by_its_bytes(hub):
    assert (
        submit_facts([check(f"c{n}", logic="x" * 900_000) for n in range(10)], hub).exit_code == 0
    )
    assert len(hub.urns("assertion")) == 10
    assert 3 * 2**20 < max(len(each.body) for each in hub.requests) < 4.1 * 2**20


@pytest.mark.slow
def test_a_slow_upload_may_take_longer_than_connecting_may():
    """The server pauses between reads, and the body takes over 3 s in all."""

    def read_slowly(listener):
        with listener.accept()[0] as connection, connection.makefile("rb") as request:
            request.readline()
            left = int(http.client.parse_headers(request)["Content-Length"])
            while left and (part := request.read(min(left, 2**20))):
                left -= len(part)
                time.sleep(0.1 if left > 2**23 else 0)
            connection.sendall(
                b"HTTP/1.1 200 OK\r\nContent-Length: 19\r\n\r\n" + b'{"value":"success"}'
            )

    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(30)
        reading = pool.submit(read_slowly, listener)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with closing(Client(Server(server=url))) as client:
            client.send([Change(ORDERS, "status", b"x" * 40 * 2**20)])
        assert reading.exception() is None
