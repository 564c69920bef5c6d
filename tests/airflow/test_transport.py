"""The transport in real Airflow's process, given an event of the real OpenLineage client."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.support.airflow import VERSIONS
from tests.support.tools import tool

pytestmark = pytest.mark.tools

EMIT = """
import importlib, uuid
from openlineage.client.event_v2 import Job, Run, RunEvent, RunState
from openlineage.client.facet_v2 import error_message_run, sql_job
from lineferry_airflow import SpoolTransport, compat, handover

handover._ensure_courier = lambda: None
importlib.import_module(compat.find("redact").__module__)._secrets_masker().add_mask("warehouse")
error = error_message_run.ErrorMessageRunFacet("refused warehouse", "python", "at warehouse")
sql = sql_job.SQLJobFacet("select f('warehouse') from warehouse.orders")
run, job = Run(str(uuid.uuid4()), {"errorMessage": error}), Job("n", "shop.load", {"sql": sql})
at = "2026-01-15T00:00:00Z"
SpoolTransport().emit(RunEvent(eventTime=at, run=run, job=job, eventType=RunState.FAIL))
"""


@pytest.mark.parametrize("version", VERSIONS)
def test_a_secret_that_the_task_has_fetched_is_hidden_before_the_spool(version):
    variables = {"AIRFLOW_HOME": str(Path("airflow").resolve()), "LINEFERRY_HOME": "home"}
    command = [tool(f"airflow{version}", "python"), "-c", EMIT]
    subprocess.run(command, env=os.environ | variables, check=True)
    (entry,) = [path.read_text() for path in Path("home/spool").rglob("*.jsonl")]
    for text in ("refused ***", "at ***", "select f('***') from warehouse.orders"):
        assert text in entry
