import json
from contextlib import closing
from pathlib import Path

import pytest
from datahub.emitter.rest_emitter import EmitMode
from datahub.ingestion.source.file import read_metadata_file
from datahub.metadata import schema_classes as sdk

import lineferry
from lineferry.config.recipe import FileSink
from lineferry.config.server import Server
from lineferry.config.settings import Settings
from lineferry.datahub.delivery.client import Change, Client
from lineferry.datahub.delivery.failures import ForeignReplyError
from lineferry.model import Column, Labels, Outcome, Statement, Table
from lineferry.pipeline.submit import Pipeline
from tests.alerts.receivers import Hook
from tests.support.datahub import FakeDataHub
from tests.support.facts import (
    NOON,
    ORDERS,
    check,
    check_urn,
    checks_with_results,
    reads,
    result,
    table,
)
from tests.support.recipes import submission_of, submit_facts

pytestmark = pytest.mark.usefixtures("pauses")


def logic(hub, name):
    return hub.aspect(check_urn(name), "assertionInfo")["customAssertion"]["logic"]


def test_a_request_equals_the_one_that_emit_mcps_makes(hub):
    urn = table("주문")
    patch = b'[{"op":"add","path":"/tags/urn:li:tag:a","value":{"tag":"urn:li:tag:a"}}]'
    changes = [
        Change(urn, "status", b'{"removed":false}'),
        Change(urn, "globalTags", patch, "PATCH"),
    ]
    with closing(Client(Server(server=hub.url, token="t", extra_headers={"X-A": "b"}))) as client:
        client.send(changes)
        at = json.loads(hub.requests[0].body)["proposals"][0]["systemMetadata"]["lastObserved"]
        kinds = {"UPSERT": "application/json", "PATCH": "application/json-patch+json"}
        proposals = [
            sdk.MetadataChangeProposalClass(
                entityType="dataset",
                entityUrn=urn,
                changeType=change.type,
                aspectName=change.aspect,
                aspect=sdk.GenericAspectClass(change.json, kinds[change.type]),
                systemMetadata=sdk.SystemMetadataClass(lastObserved=at, runId="lineferry"),
            )
            for change in changes
        ]
        client.emitter.emit_mcps(proposals, emit_mode=EmitMode.SYNC_PRIMARY)
    ours, theirs = (
        (each.method, each.path, {**each.headers, "Content-Length": ""}, json.loads(each.body))
        for each in hub.requests
    )
    assert ours == theirs
    assert hub.requests[0].body.isascii()


def test_requests_take_the_emitters_address_and_token_and_the_environments_proxy(hub, monkeypatch):
    """The client has the first two from private attributes of the emitter."""

    def send():
        with closing(Client(Server(server=f"{hub.url}/", token="t"))) as client:
            client.send([])

    with Hook() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "example.com")
        with pytest.raises(ForeignReplyError):
            send()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        send()
    assert (len(proxy.posts), len(hub.requests)) == (1, 1)
    assert hub.requests[0].path.startswith("/aspects")
    assert hub.requests[0].headers["Authorization"] == "Bearer t"


def test_an_outage_queues_only_the_latest_value_and_keeps_the_order(hub):
    hub.stop()
    submit_facts([check("a", logic="old"), result("a")], hub)
    assert submit_facts([check("a", logic="new")], hub).delivery.waiting == 4
    hub.start()
    submit_facts([], hub)
    sent = [aspect for urn, aspect, _ in hub.proposals if urn == check_urn("a")]
    assert sent == ["assertionInfo", "dataPlatformInstance", "assertionRunEvent"]
    assert logic(hub, "a") == "new"


def test_a_value_that_changes_in_flight_is_sent_again(hub, monkeypatch):
    send = Client.send

    def send_while_another_process_records(client, changes):
        monkeypatch.setattr(Client, "send", send)
        with Pipeline.open(None, Settings(), Server(server=hub.url)) as other:
            other.submit(submission_of([check("a", logic="new")]))
        send(client, changes)

    monkeypatch.setattr(Client, "send", send_while_another_process_records)
    submit_facts([check("a", logic="old")], hub)
    assert logic(hub, "a") == "new"


@pytest.mark.parametrize(("changed", "then"), [("a", ["a", "b", "c"]), ("b", ["b", "c"])])
def test_a_batch_that_was_read_ahead_gives_way_to_what_changed_since(
    hub, monkeypatch, changed, then
):
    send = Client.send

    def send_and_let_another_process_record(client, changes):
        send(client, changes)
        if any(each.urn == check_urn("a") for each in changes):
            monkeypatch.setattr(Client, "send", send)
            with Pipeline.open(None, Settings(), Server(server=hub.url)) as other:
                other.submit(submission_of([check(changed, logic="new")]))

    submit_facts([check("first")], hub)
    monkeypatch.setattr(Client, "send", send_and_let_another_process_record)
    submit_facts([check(name, logic="old") for name in "abc"], hub, max_per_batch=2)
    defined = [urn for urn, aspect, _ in hub.proposals if aspect == "assertionInfo"]
    assert defined == [check_urn(name) for name in ["first", "a", *then]]
    assert logic(hub, changed) == "new"


def test_an_older_statement_changes_nothing(hub):
    submit_facts([check("a", at=NOON, logic="new")], hub)
    submit_facts([check("a", at=NOON - 1, logic="old")], hub, full=True)
    assert logic(hub, "a") == "new"


def test_results_of_one_millisecond_stay_apart_and_a_resend_adds_none(hub):
    facts = [check("a"), result("a", run="1"), result("a", Outcome.FAIL, run="2")]
    submit_facts(facts, hub)
    assert submit_facts(facts, hub).delivery.sent == 0
    assert submit_facts(facts, hub, full=True).delivery.sent == 5
    assert len(hub.events(check_urn("a"))) == 2


def test_a_large_run_still_meets_what_it_or_an_earlier_run_has_recorded(hub):
    def told(name, at, logic):
        return [check(name, at=at, logic=logic), result(name, run=logic, shared=True)]

    submit_facts(told("a", 2, "new"), hub)
    facts = checks_with_results(500)
    facts[900:900] = told("a", 1, "old")
    facts[600:600] = told("b", 1, "old")
    facts[300:300] = told("b", 2, "new")
    submit_facts(facts, hub)
    assert [(logic(hub, e), len(hub.events(check_urn(e)))) for e in "ab"] == [("new", 2)] * 2


def test_an_edge_stays_while_any_statement_or_other_writer_has_it(hub):
    theirs = {"dataset": table("theirs"), "type": "VIEW"}
    hub.put(table("mart"), "upstreamLineage", {"upstreams": [theirs]})
    submit_facts([reads("one", "mart", "a", "b"), reads("two", "mart", "b")], hub)

    def upstreams():
        return {up for up, _ in hub.edges(hidden=True)}

    submit_facts([reads("one", "mart")], hub)
    assert upstreams() == {table("b"), table("theirs")}
    submit_facts([Statement("two", ())], hub)
    assert upstreams() == {table("theirs")}
    assert hub.column_edges() == set()


@pytest.mark.parametrize("version", ["v0.13.3", "v1.7.0"])
def test_a_schema_is_written_only_where_no_connector_has_one(version):
    def columns(name):
        return [each["fieldPath"] for each in hub.aspect(table(name), "schemaMetadata")["fields"]]

    def describe(name, column):
        assert (
            submit_facts([Statement(name, (Table(table(name), (Column(column),)),))], hub).exit_code
            == 0
        )

    with FakeDataHub(version=version) as hub:
        describe("ours", "first")
        hub.put(
            table("theirs"),
            "schemaMetadata",
            hub.aspect(table("ours"), "schemaMetadata") | {"hash": ""},
        )
        for name in ("ours", "theirs"):
            describe(name, "second")
        assert (columns("ours"), columns("theirs")) == (["second"], ["first"])


def test_a_table_that_a_person_deleted_is_not_revived(hub):
    hub.put(ORDERS, "status", {"removed": True})
    submit_facts([check("a")], hub, full=True)
    assert hub.aspect(ORDERS, "status") == {"removed": True}


def test_full_heals_a_restored_datahub_even_of_files_that_are_gone(hub):
    submit_facts(checks_with_results(3), hub)
    whole = hub.snapshot()
    hub.wipe()
    submit_facts([], hub, full=True)
    assert hub.snapshot() == whole


def test_a_periodic_refresh_heals_the_present_state(hub, days_later):
    submit_facts(
        [check("a"), result("a", at=NOON + 1), result("a", Outcome.FAIL), reads("s", "b", "a")], hub
    )
    hub.wipe()
    days_later(6)
    assert submit_facts([], hub).delivery.sent == 0
    days_later(8)
    submit_facts([], hub)
    assert (hub.health(ORDERS), len(hub.events(check_urn("a")))) == ("PASS", 1)
    assert hub.edges() == {(table("a"), table("b"))}
    assert submit_facts([], hub).delivery.sent == 0


def test_verify_finds_and_resends_what_is_missing_or_different(hub, monkeypatch):
    monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
    labels = Labels(tags=("urn:li:tag:a",), terms=("urn:li:glossaryTerm:b",))
    tagged = Statement("t", (Table(ORDERS, labels=labels),))
    submit_facts(
        [*checks_with_results(2), result("c0", at=NOON - 5), reads("s", "b", "a"), tagged], hub
    )
    whole, clean = hub.snapshot(), lineferry.verify()
    assert (clean.exit_code, clean.missing) == (0, [])

    hub.put(table("b"), "upstreamLineage", {"upstreams": []})
    info = hub.aspect(check_urn("c0"), "assertionInfo")
    hub.put(check_urn("c0"), "assertionInfo", info | {"description": "from a backup"})
    assert {each.aspect for each in lineferry.verify().missing} == {
        "upstreamLineage",
        "assertionInfo",
    }

    hub.wipe()
    healing = lineferry.verify()
    assert (healing.exit_code, len(healing.missing)) == (1, clean.checked)
    assert hub.snapshot() == whole
    hub.stop()
    assert lineferry.verify().exit_code == 75


def test_a_file_holds_all_of_each_run_and_datahub_can_read_it(hub):
    facts = [*checks_with_results(2), reads("s", "b", "주문")]
    for _ in range(2):
        with Pipeline.open(None, Settings(), FileSink(filename="out/mcps.json")) as pipeline:
            summary = pipeline.submit(submission_of(facts))
    proposals = list(read_metadata_file(Path("out/mcps.json")))
    assert len(proposals) == summary.delivery.sent == 10
    with closing(Client(Server(server=hub.url))) as client:
        client.emitter.emit_mcps(proposals)
    assert (hub.health(ORDERS), hub.edges()) == ("PASS", {(table("주문"), table("b"))})
