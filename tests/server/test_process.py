"""`lineferry serve` as a process, and the commands of its page."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import requests

import lineferry
from lineferry import demo
from tests.support.events import event, job_urn, mysql, task_urn
from tests.support.recipes import dataset, write_settings
from tests.support.tools import DATA, ROOT, free_port, wait_until

pytestmark = pytest.mark.slow


@contextmanager
def serving(*options):
    command = [sys.executable, "-m", "lineferry", "serve", "--port", "0", *options]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            yield process, process.stdout.readline().split()[1]
        finally:
            process.kill()


def test_kill_9_loses_no_acknowledged_event(hub):
    write_settings(datahub={"server": hub.url})
    numbers, acknowledged = itertools.count(), []

    def send_until_refused(url):
        with requests.Session() as session, suppress(requests.RequestException):
            for number in numbers:
                session.post(url, json=event(run=str(number))).raise_for_status()
                acknowledged.append(number)

    for goal in (100, 200, 300):
        with ThreadPoolExecutor(8) as senders, serving() as (process, url):
            for _ in range(8):
                senders.submit(send_until_refused, url)
            wait_until(lambda goal=goal: len(acknowledged) >= goal)
            process.kill()
            # The flusher shares this pipe, so its end shows that no orphan is left.
            assert "Traceback" not in process.communicate(timeout=60)[1]
    assert lineferry.flush().exit_code == 0
    runs = {f"urn:li:dataProcessInstance:{number}" for number in acknowledged}
    assert runs <= hub.urns("dataProcessInstance")


def test_it_delivers_after_an_outage_and_stops_cleanly(hub):
    write_settings(datahub={"server": hub.url}, retry_seconds=0)
    hub.stop()
    with serving() as (process, url):
        base = url.removesuffix("/api/v1/lineage")
        assert base.startswith("http://127.0.0.1:")
        assert requests.post(url, json=event(inputs=[mysql("a")])).status_code == 200
        waiting = re.compile(r"^lineferry_proposals_waiting [1-9]", re.MULTILINE)
        wait_until(lambda: waiting.search(requests.get(f"{base}/metrics").text))
        assert requests.get(f"{base}/health").json() == {"status": "ok"}
        hub.start()
        wait_until(lambda: hub.edges() == {(dataset("mysql", "shop.a"), job_urn())})
        process.terminate()
        assert (process.communicate(timeout=60)[1], process.returncode) == ("", 0)


def test_the_commands_of_the_page(hub, monkeypatch):
    page = (ROOT / "docs" / "openlineage.md").read_text(encoding="utf-8")
    ingesting, serve, sending = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    port = str(free_port())
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
    shutil.copytree(ROOT / "recipes", "recipes")
    shutil.copy(DATA / "openlineage" / "airflow3.jsonl", "events.jsonl")
    subprocess.run(["sh", "-ec", ingesting], check=True)
    assert task_urn("publish", "shop_kpi") in hub.urns()
    with subprocess.Popen(
        ["sh", "-ec", "exec " + serve.replace("5000", port)], stdout=subprocess.PIPE
    ) as process:
        try:
            assert port.encode() in process.stdout.readline()
            answer = subprocess.check_output(["sh", "-ec", sending.replace("5000", port)])
            assert json.loads(answer)["status"] == "success"
            wait_until(lambda: dataset("athena", "analytics.daily_kpi") in hub.urns())
        finally:
            process.terminate()


def test_the_commands_of_the_servers_page(hub, monkeypatch):
    page = (ROOT / "docs" / "server.md").read_text(encoding="utf-8")
    port = str(free_port())
    serve, using, asking = re.findall(r"```sh\n(.*?)```", page.replace("5000", port), re.DOTALL)
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    shutil.copytree(demo.DATA, "target")
    Path("dbt.yml").write_text("source: {type: dbt, config: {manifest_path: target/manifest.json}}")
    with subprocess.Popen(
        ["sh", "-ec", serve.replace("lineferry serve", "exec lineferry serve")],
        stdout=subprocess.PIPE,
        env=os.environ | {"DATAHUB_GMS_URL": hub.url, "LINEFERRY_HOME": "central"},
    ) as process:
        try:
            assert port.encode() in process.stdout.readline()
            assert b"revenue_by_tier" in subprocess.check_output(["sh", "-ec", using])
            verdict = json.loads(subprocess.check_output(["sh", "-ec", asking]))["result"]
            assert (verdict["passed"], Path("home").exists()) == (False, False)
            assert hub.urns("dataset")
        finally:
            process.terminate()
