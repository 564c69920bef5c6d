"""Real Airflow, dbt, Soda and PostgreSQL, where no task has a disk that lasts."""

import shutil
from contextlib import ExitStack

import pytest

import lineferry
from tests.airflow.seen import job, runs, table
from tests.airflow.shop import DAGS, HERE, open_shop
from tests.alerts.receivers import Hook
from tests.support.airflow import installed
from tests.support.recipes import write_settings
from tests.support.replicas import TOKEN, Replica
from tests.support.tools import wait_until

pytestmark = pytest.mark.tools

ORDERS = table("postgres", "shop.public.orders")


@pytest.mark.parametrize(("version", "way"), [(3, "server"), (2, "postgres")])
def test_the_gate_alerts_and_incident_follow_each_step(
    version, way, hub, postgres, workspace, monkeypatch
):
    with ExitStack() as stack:
        hook = stack.enter_context(Hook())
        alerts = [{"type": "webhook", "url": hook.url}]
        settings = write_settings(datahub={"server": hub.url}, alerts=alerts, incidents=True)
        variables = {
            "LINEFERRY_STORE": postgres.url(postgres.create_database()),
            "LINEFERRY_CONFIG": str(settings.absolute()),
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        if way == "server":
            variables = {
                "LINEFERRY_URL": stack.enter_context(Replica()).url,
                "LINEFERRY_TOKEN": TOKEN,
            }
        airflow = stack.enter_context(installed(version, workspace, postgres, **variables))
        open_shop(airflow, postgres)
        shutil.copytree(HERE / "plugins", airflow.folder / "plugins")
        airflow.add_dags(DAGS / "pods.py")

        with airflow.scheduler():
            run = airflow.run_dag("pods")
        if way == "postgres":
            lineferry.flush()  # For the last task's own events; a schedule would do this.

        failed = {task for task, state in run.states.items() if state != "success"}
        assert failed == {"scan_0", "gate_0", "scan_1", "gate_1"}
        assert "row_count > 0: failed" in run.log("gate_1")
        assert len(list((airflow.folder / "homes").iterdir())) == len(run.states) == 8
        for task, state in run.states.items():
            ending = [("on_2026-01-15", "SUCCESS" if state == "success" else "FAILURE")]
            wait_until(lambda task=task, ending=ending: runs(hub, job("pods", task)) == ending)
        assert hook.titles == [f"shop.public.orders: 1 check {e}" for e in ("failed", "recovered")]
    assert [hub.aspect(e, "incidentInfo")["status"]["state"] for e in hub.urns("incident")] == [
        "RESOLVED"
    ]
    (check,) = hub.assertions(ORDERS)
    assert [each["result"]["type"] for each in hub.events(check)] == [
        "SUCCESS",
        "FAILURE",
        "FAILURE",
    ]
    assert hub.health(table("dbt", "warehouse.main.orders")) == "PASS"
