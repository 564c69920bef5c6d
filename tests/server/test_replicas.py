"""Two replicas and eight writers on a real PostgreSQL, while both are killed at random moments."""

import os
import random
import subprocess
import sys
import time
from collections import Counter

import pytest

import lineferry
from tests.alerts.receivers import Hook
from tests.support import soda
from tests.support.postgres import running_postgres
from tests.support.recipes import write_settings
from tests.support.replicas import TOKEN, Replica
from tests.support.tools import ROOT

pytestmark = pytest.mark.tools

WRITERS = 8
# Each scans a table of its own, which fails at the second scan and recovers at the last. Six of
# them use the server, and two write to PostgreSQL themselves.
WRITER = """
import os, sys, time
import lineferry
from tests.support import soda

table, second = sys.argv[1], 0

def scan(outcome):
    global second
    path = soda.write_scan(second, soda.check("row_count > 0", outcome, on=table))
    second += 1
    summary = soda.read_scans(None, path, pipeline=table)
    while summary.exit_code:
        time.sleep(0.3)
        summary = lineferry.flush()

scan("pass")
scan("fail")
while not os.path.exists("calm"):
    scan("fail")
    time.sleep(0.3)
scan("pass")
print(second)
"""


@pytest.mark.parametrize("seed", [int(os.environ.get("LINEFERRY_TEST_SEED", "1"))])
def test_nothing_is_lost_or_doubled(seed, hub, workspace, monkeypatch):
    rng, tables = random.Random(seed), [f"t{number}" for number in range(WRITERS)]
    with running_postgres() as postgres, Hook() as hook:
        alerts = [{"type": "webhook", "url": hook.url, "timeout_sec": 3}]
        write_settings(datahub={"server": hub.url}, alerts=alerts, incidents=True)
        monkeypatch.setenv("LINEFERRY_STORE", postgres.url("postgres"))
        monkeypatch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)
        with Replica() as first, Replica() as second:
            replicas = [first, second]

            def start(number, table):
                through = {"LINEFERRY_URL": replicas[number % 2].url, "LINEFERRY_TOKEN": TOKEN}
                own = {"LINEFERRY_HOME": table, **(through if number < WRITERS - 2 else {})}
                command = [sys.executable, "-c", WRITER, table]
                return subprocess.Popen(command, env=os.environ | own, stdout=subprocess.PIPE)

            writers = [start(number, table) for number, table in enumerate(tables)]
            try:
                faults = [postgres.restart, first.kill_and_replace, second.kill_and_replace] * 2
                for fault in rng.sample(faults, len(faults)):
                    time.sleep(rng.uniform(1, 4))
                    fault()
                (workspace / "calm").touch()
                scans = [int(each.communicate(timeout=300)[0]) for each in writers]
            finally:
                for each in writers:
                    each.kill()
            assert lineferry.flush().exit_code == 0
        assert "Traceback" not in first.log.read_text() + second.log.read_text()

        for table, count in zip(tables, scans, strict=True):
            outcomes = ["SUCCESS", *["FAILURE"] * (count - 2), "SUCCESS"]
            (check,) = hub.assertions(soda.table(table))
            assert [each["result"]["type"] for each in hub.events(check)] == outcomes
            with lineferry.open_catalog() as catalog:
                assert len(catalog.status(table, history=10_000).checks[0].history) == count
            incidents = hub.incidents(soda.table(table)).values()
            assert [each["status"]["state"] for each in incidents] == ["RESOLVED"]
    # Only a replica that is killed just after the channel has accepted a message may repeat it.
    messages = {post["id"]: post["title"] for post in hook.posts}
    assert Counter(messages.values()) == {
        f"shop.sales.{table}: 1 check {verb}": 1
        for table in tables
        for verb in ("failed", "recovered")
    }
    assert len(hook.posts) - len(messages) <= 4
