import os
import subprocess
import uuid
from configparser import ConfigParser

import pytest
from openlineage.client.event_v2 import Job, Run, RunEvent
from openlineage.client.generated.sql_job import SQLJobFacet

from lineferry import InputError
from lineferry.spool import open_spool
from lineferry_airflow import SpoolTransport, compat, options
from tests.support.tools import tool


@pytest.fixture
def conf(monkeypatch):
    parser = ConfigParser()
    monkeypatch.setattr(compat, "find", {"conf": parser}.get)
    return parser


def test_the_datahub_section_counts_where_ours_is_silent_but_cannot_turn_us_off(conf):
    conf["datahub"] = {"enabled": "False", "cluster": "old", "conn_id": "rest, kafka"}
    conf["lineferry"] = {"cluster": "new"}

    assert options.is_enabled()
    assert (options.flow_placement(), options.conn_id()) == ({"cluster": "new"}, "rest")


def test_dags_that_datahubs_plugin_was_told_to_leave_out_stay_out(conf):
    conf["datahub"] = {"dag_filter_str": '{"allow": ["shop"], "deny": [".*_PRIVATE"]}'}
    dags = ("shop_kpi", "shop_private", "crm")
    assert list(filter(options.reports_dag, dags)) == ["shop_kpi"]


def test_one_pattern_needs_no_list(conf):
    conf["lineferry"] = {"dag_filter_str": '{"allow": "shop", "deny": ".+_private"}'}
    dags = ("shop_kpi", "shop_private", "hr")
    assert list(filter(options.reports_dag, dags)) == ["shop_kpi"]


@pytest.mark.parametrize(
    "text", ["shop.*", '["shop"]', '{"deny": ["*_private"]}', '{"allow": [1]}', '{"allow": null}']
)
def test_a_filter_that_cannot_be_read_is_named(conf, text):
    conf["lineferry"] = {"dag_filter_str": text}
    with pytest.raises(InputError, match=r'`dag_filter_str` .* Write it like \{"allow"'):
        options.reports_dag("shop")


def test_a_key_that_means_nothing_is_named_with_the_nearest_that_does(conf, monkeypatch):
    conf["DEFAULT"] = {"everywhere": "1"}
    conf["datahub"] = {"capture_executions": "True"}
    conf["lineferry"] = {"cluster": "eu", "enable": "False"}
    monkeypatch.setenv("AIRFLOW__LINEFERRY__CONN_ID", "rest")
    monkeypatch.setenv("AIRFLOW__LINEFERRY__TIMEOUT", "5")

    in_file, in_variable = options.mistakes()

    assert "`enable` in [lineferry] of airflow.cfg" in in_file
    assert in_file.endswith("Did you mean `enabled`?")
    assert "AIRFLOW__LINEFERRY__TIMEOUT, and ignores it. The options are enabled," in in_variable


@pytest.mark.tools
@pytest.mark.parametrize(
    ("environment", "version", "listeners", "warning"),
    [
        ("airflow2", None, 1, "`clustre` in [lineferry]"),
        ("airflow3", None, 1, "`clustre` in [lineferry]"),
        ("airflow2", "2.9.3", 0, "needs Airflow 2.11 or newer, and this is 2.9.3"),
    ],
)
def test_the_plugin_warns_as_it_loads(workspace, environment, version, listeners, warning):
    (workspace / "airflow.cfg").write_text("[lineferry]\nclustre = eu\n")
    program = (
        f"import airflow; airflow.__version__ = {version!r} or airflow.__version__;"
        "from lineferry_airflow.plugin import LineferryPlugin as plugin;"
        "print('listeners:', len(plugin.listeners))"
    )
    output = subprocess.check_output(
        [tool(environment, "python"), "-c", program],
        env=os.environ | {"AIRFLOW_HOME": str(workspace)},
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert f"listeners: {listeners}" in output
    assert warning in output


def test_the_transport_masks_what_the_provider_gives_it(conf, monkeypatch):
    monkeypatch.setattr("lineferry_airflow.handover._ensure_courier", lambda: None)
    monkeypatch.setattr("lineferry_airflow.compat.redact", str)
    sql = SQLJobFacet("copy t from 's3://lake/a' credentials as 'hunter2'")
    job, run = Job("default", "shop.load", {"sql": sql}), Run(str(uuid.uuid4()))

    SpoolTransport().emit(RunEvent(eventTime="2026-01-15T00:00:00Z", run=run, job=job))

    (name,) = open_spool().names()
    assert b"credentials as '***'" in open_spool().read(name)
