"""`lineferry serve` as a process, and the commands of its page."""

import itertools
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
from tests.support.tools import DATA, ROOT, wait_until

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


def test_the_openlineage_guide(manual, hub, monkeypatch):
    monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
    shutil.copytree(ROOT / "recipes", "recipes")
    shutil.copy(DATA / "openlineage" / "airflow3.jsonl", "events.jsonl")
    manual("docs/guides/openlineage.md").follow()
    assert task_urn("publish", "shop_kpi") in hub.urns()
    wait_until(lambda: dataset("athena", "analytics.daily_kpi") in hub.urns())


def test_the_servers_guide(manual, hub):
    shutil.copytree(demo.DATA, "target")
    os.environ.update(DATAHUB_GMS_URL=hub.url, LINEFERRY_HOME="central")
    reader = manual("docs/guides/server.md").follow(until="LINEFERRY_URL")
    del os.environ["DATAHUB_GMS_URL"]
    os.environ["LINEFERRY_HOME"] = "laptop"
    assert "revenue_by_tier" in reader.follow().output
    assert hub.urns("dataset")
    assert not Path("laptop").exists()
