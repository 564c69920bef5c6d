"""A small run is not held up by another process's backlog."""

from concurrent.futures import ThreadPoolExecutor

from lineferry.model import Outcome
from tests.support.facts import NOON, ORDERS, check_urn, checks_with_results, result
from tests.support.recipes import submit_facts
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
