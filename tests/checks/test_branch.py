"""Python checks and the branch operator in real Airflow."""

from pathlib import Path

import pytest

from lineferry.demo import DATA
from tests.support.airflow import VERSIONS, installed
from tests.support.check_names import check_name
from tests.support.datahub import FakeDataHub
from tests.support.facts import ORDERS

pytestmark = pytest.mark.tools


@pytest.fixture(scope="module", params=VERSIONS, ids="airflow{}".format)
def ended(request, tmp_path_factory, postgres):
    folder = tmp_path_factory.mktemp("branches")
    with (
        FakeDataHub() as hub,
        installed(request.param, folder, postgres, DATAHUB_GMS_URL=hub.url, DEMO_DATA=DATA) as flow,
    ):
        flow.add_dags(Path(__file__).with_name("dags") / "branches.py")
        run = flow.test_dag("branches")
        flow.wait_for_delivery()
        yield run, hub


@pytest.mark.parametrize(
    ("branch", "path", "reason"),
    [
        ("good", "pass", "Taking the pass path"),
        ("mended", "pass", "Taking the pass path"),
        ("strict", "fail", "warns has 1 warn"),
        ("no_result", "fail", "no task before this one has a check result"),
        ("named_without_result", "fail", "nothing has no result"),
        ("crashed", "fail", "crashes did not succeed"),
        ("mapped", "fail", "report_one has 1 fail"),
        ("ingested", "fail", "ingests has 1 warn"),
        ("further_up", "fail", "fails has 1 fail"),
    ],
)
def test_the_path_follows_the_results(ended, branch, path, reason):
    run, _ = ended
    paths = {name: state for name, state in run.states.items() if name.startswith(f"{branch}.")}
    assert sorted(paths.values()) == ["skipped", "success"]
    assert paths[f"{branch}.{path}"] == "success"
    assert reason in run.output


def test_a_slip_in_the_path_not_taken_fails_the_branch(ended):
    run, _ = ended
    assert run.states["miswired"] == "failed"
    assert "No task `typo` comes directly after miswired." in run.output


def test_each_task_has_a_check_of_its_own_and_no_false_edge(ended):
    run, hub = ended
    results = {
        check_name(info): [event["result"]["type"] for event in hub.events(urn)]
        for urn, info in hub.assertions(ORDERS).items()
    }
    assert results["[branches.passes] Has rows"] == ["SUCCESS", "FAILURE"]
    assert results["[branches.crashes] Has rows"] == ["SUCCESS"]
    assert results["[branches.report_one] Part fail"] == ["FAILURE"]
    assert not [edge for edge in hub.edges() if edge[0] == ORDERS]
    assert "lineferry could not" not in run.output
