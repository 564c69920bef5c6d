"""Each private name of Airflow and Soda that lineferry uses is still there, in the real tools."""

import subprocess

import pytest

from tests.support.tools import tool

pytestmark = pytest.mark.tools

IN_AIRFLOW = """
import functools, importlib, inspect
import airflow
from lineferry_airflow import compat

module, *path = compat.starting_function()
starts = inspect.unwrap(functools.reduce(getattr, path, importlib.import_module(module))).__code__
assert "on_task_instance_running" in starts.co_names
assert "context" in starts.co_varnames + starts.co_cellvars

assert compat.redact("plain") == "plain"
if airflow.__version__.startswith("2."):
    from airflow.utils import dag_parsing_context
    assert '"_AIRFLOW_PARSING_CONTEXT_TASK_ID"' in inspect.getsource(dag_parsing_context)
else:
    assert "SUPERVISOR_COMMS" in importlib.import_module(module).__annotations__
"""

IN_SODA_3 = """
import inspect, re
from soda.execution.check.check import Check
from soda.scan import Scan
from lineferry.soda import probe

owners = {"scan": Scan(), "check": Check}
used = re.findall(r"(\\w+)\\.(_[a-z]\\w+)", inspect.getsource(probe))
assert {owner for owner, _ in used} == set(owners), used
assert [name for owner, name in used if not hasattr(owners[owner], name)] == []
"""

IN_SODA_4 = """
from soda_core.contracts.impl.contract_verification_impl import CheckImpl

assert callable(CheckImpl._build_check_info)
"""


@pytest.mark.parametrize(
    ("environment", "program"),
    [
        ("airflow2", IN_AIRFLOW),
        ("airflow3", IN_AIRFLOW),
        ("soda3", IN_SODA_3),
        ("soda4", IN_SODA_4),
    ],
    ids=["airflow2", "airflow3", "soda3", "soda4"],
)
def test_the_tool_still_has_them(environment, program):
    done = subprocess.run(
        [tool(environment, "python"), "-c", program], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
