"""A small run is not held up by another process's backlog."""

from concurrent.futures import ThreadPoolExecutor

from lineferry.config.server import Server
from lineferry.config.settings import load_settings
from lineferry.model import Outcome
from lineferry.pipeline.submit import Pipeline
from lineferry.summary import Summary
from tests.support.facts import NOON, ORDERS, check_urn, checks_with_results, result
from tests.support.recipes import submission_of, submit_facts
from tests.support.tools import wait_until


def test_a_result_passes_a_backlog_and_takes_its_definition_along(hub):
    hub.latency = 0.05
    with ThreadPoolExecutor() as pool:
        backlog = pool.submit(submit_facts, checks_with_results(1000), hub, max_per_batch=10)
        wait_until(lambda: hub.urns("assertion"))
        delivery = submit_facts([result("c999", Outcome.FAIL, at=NOON + 1)], hub).delivery
        assert hub.health(ORDERS) == "FAIL"
        hub.latency = 0
    assert (delivery.exit_code, backlog.result().exit_code) == (0, 0)
    assert delivery.left_to_others > 1000
    last = [aspect for urn, aspect, _ in hub.proposals if urn == check_urn("c999")]
    assert last == ["assertionInfo", "dataPlatformInstance", *["assertionRunEvent"] * 2]


def test_a_run_reports_its_proposals_though_another_process_sent_them_first(hub):
    hub.reject(lambda urn, _: urn == check_urn("c1"))
    sink, settings = Server(server=hub.url), load_settings()
    with Pipeline.open(None, settings, sink) as ours, Pipeline.open(None, settings, sink) as other:
        summary = ours.submit(submission_of(checks_with_results(3), "test"))
        theirs = other.deliver(Summary()).delivery
        delivery = ours.deliver(summary).delivery
    assert min(theirs.sent, len(theirs.rejected)) > 0
    assert (delivery.sent, delivery.rejected) == (theirs.sent, theirs.rejected)
