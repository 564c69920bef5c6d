"""A large outbox goes over two connections. DataHub must end up as it would with one."""

import json
import signal
import subprocess
import sys
import threading
import time
from collections import defaultdict

import psutil
import pytest

import lineferry
from lineferry.config.server import Server
from lineferry.config.settings import Settings
from lineferry.datahub.delivery.client import Client
from lineferry.model import Statement
from lineferry.pipeline.submit import Pipeline
from tests.support.datahub import FakeDataHub
from tests.support.dbt import DbtProject
from tests.support.facts import check, check_urn, checks_with_results, reads, result, table
from tests.support.recipes import recipe, submission_of, submit_facts, write_yaml
from tests.support.tools import wait_until

WITH_A_WORKER = """
import os, signal
from lineferry.datahub.delivery import second_connection
from lineferry.cli import main

second_connection._PROPOSALS_WORTH_A_WORKER = 0
os.sched_getaffinity = lambda _: range(2)
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job would ignore it.
main()
"""
SODA = {"name": "soda", "type": "OTHERS", "datasetNameDelimiter": "."}


class WatchedHub(FakeDataHub):
    """Notes how many requests it has worked on at once."""

    def __init__(self, **options):
        super().__init__(**options)
        self.open_requests, self.most_at_once = set(), 0

    def _answer(self, request, stopped):
        self.open_requests.add(threading.get_ident())
        self.most_at_once = max(self.most_at_once, len(self.open_requests))
        try:
            return super()._answer(request, stopped)
        finally:
            self.open_requests.discard(threading.get_ident())


@pytest.fixture
def hub():
    with WatchedHub(latency=0.02) as watched:
        yield watched


def shop(hub, **server):
    project, statuses = DbtProject(adapter="duckdb"), {}
    parent = project.source("m0")
    for number in range(1, 13):
        sql = f"select id from shop.public.m{number - 1}"
        parent = project.model(f"m{number}", sql, parent, tags=["daily"], meta={"owner": "ops"})
        statuses |= {parent: "success", project.test(f"not_null_m{number}", parent): "pass"}
    content = recipe("dbt", hub, **project.write(), run_results_paths=[project.results(statuses)])
    content["sink"]["config"] |= {"max_per_batch": 4, **server}
    return content


def start(content, home="home"):
    path = write_yaml(f"{home}.yml", content)
    command = [sys.executable, "-c", WITH_A_WORKER, "ingest", "-c", path, "--home", home, "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def delivery_of(process):
    output, errors = process.communicate(timeout=120)
    assert "Traceback" not in errors, errors
    return json.loads(output)["delivery"]


def by_entity(hub):
    aspects = defaultdict(list)
    for urn, aspect, _ in hub.proposals:
        if not urn.startswith("urn:li:dataPlatform:"):  # Either connection may name it first.
            aspects[urn].append(aspect)
    return aspects


def state_after_one_connection():
    with FakeDataHub() as calm:
        lineferry.ingest(shop(calm), home="calm")
        return calm.snapshot()


def test_each_entity_gets_the_same_in_the_same_order_and_max_threads_can_forbid_it(hub):
    with WatchedHub(latency=0.02) as alone:
        processes = start(shop(hub)), start(shop(alone, max_threads=1), "alone")
        two, one = map(delivery_of, processes)
        assert (hub.most_at_once, alone.most_at_once) == (2, 1)
        assert (two["sent"], two["waiting"]) == (one["sent"], 0)
        assert by_entity(hub) == by_entity(alone)
        assert hub.snapshot() == alone.snapshot()
    assert [each.path for each in hub.requests].count("/config") <= 2


def test_an_outage_loses_nothing_and_sends_nothing_twice(hub, cli):
    hub.fail(401, None, after=12)
    content = shop(hub)
    assert "token" in delivery_of(start(content))["problem"]
    assert "token" in cli("outbox").stdout
    hub.heal()
    assert lineferry.flush(content).exit_code == 0
    assert hub.snapshot() == state_after_one_connection()
    assert [aspect for _, aspect, _ in hub.proposals].count("assertionRunEvent") == 12


def test_a_killed_workers_share_is_sent_all_the_same(hub):
    hub.latency = 0.5
    process = start(shop(hub))
    wait_until(lambda: hub.most_at_once == 2)
    (worker,) = psutil.Process(process.pid).children()
    worker.kill()
    hub.latency = 0
    assert delivery_of(process)["waiting"] == 0
    assert hub.snapshot() == state_after_one_connection()


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_worker_sends_nothing_after_its_sender_has_ended(hub, ending):
    hub.latency = 0.5
    content = shop(hub)
    process = start(content)
    wait_until(lambda: hub.most_at_once == 2)
    begun = len(hub.requests)
    process.send_signal(ending)
    _, errors = process.communicate(timeout=60)  # The worker holds these pipes too.
    time.sleep(hub.latency)
    assert ("Traceback" in errors, len(hub.requests) <= begun + 2) == (False, True)
    hub.latency = 0
    assert lineferry.flush(content).exit_code == 0
    assert hub.snapshot() == state_after_one_connection()


def test_results_never_overtake_a_definition_even_one_that_is_rejected(hub, overtaking):
    hub.reject(lambda urn, aspect: (urn, aspect) == (check_urn("c0"), "assertionInfo"))
    facts = [*(check(f"c{n}") for n in range(6)), *(result(f"c{n}") for n in range(6))]
    delivery = submit_facts(facts, hub, max_per_batch=10).delivery
    assert [each.aspect for each in delivery.rejected] == ["assertionInfo", "assertionRunEvent"]
    assert hub.events(check_urn("c0")) == []
    assert by_entity(hub)[check_urn("c1")][::2] == ["assertionInfo", "assertionRunEvent"]


def test_a_result_is_held_back_if_its_definition_was_rejected_earlier(hub, overtaking):
    hub.reject(lambda urn, aspect: (urn, aspect) == (check_urn("a"), "assertionInfo"))
    submit_facts([check("a")], hub)
    delivery = submit_facts([check("b"), result("a")], hub, max_per_batch=2).delivery
    assert [each.aspect for each in delivery.rejected][-1:] == ["assertionRunEvent"]
    assert hub.events(check_urn("a")) == []


def test_what_fails_on_the_second_connection_is_judged_on_the_first(hub, overtaking):
    hub.reject(lambda urn, _: urn == check_urn("c2"))
    delivery = submit_facts(checks_with_results(8), hub, max_per_batch=4).delivery
    assert ({each.urn for each in delivery.rejected}, delivery.sent) == ({check_urn("c2")}, 22)
    assert len(overtaking) == 1


def test_a_value_that_changes_while_the_worker_has_it_is_sent_again(hub, overtaking, monkeypatch):
    send = Client.send

    def send_while_another_process_records(client, changes):
        monkeypatch.setattr(Client, "send", send)
        assert changes[0].urn == check_urn("b")
        with Pipeline.open(None, Settings(), Server(server=hub.url)) as other:
            other.submit(submission_of([check("b", logic="new")]))
        send(client, changes)

    hub.put("urn:li:dataPlatform:soda", "dataPlatformInfo", SODA)
    monkeypatch.setattr(Client, "send", send_while_another_process_records)
    submit_facts([check(name, logic="old") for name in "ab"], hub, max_per_batch=3)
    assert hub.aspect(check_urn("b"), "assertionInfo")["customAssertion"]["logic"] == "new"


def test_an_edge_that_another_statement_still_has_is_not_taken_back(hub, overtaking):
    others = [check(name) for name in "ab"]
    submit_facts([*others, reads("one", "mart", "raw"), reads("two", "mart", "raw")], hub)
    changed = [check(name, logic="new") for name in "ab"]
    submit_facts([*changed, Statement("one", ())], hub, max_per_batch=2)
    assert hub.edges() == {(table("raw"), table("mart"))}
