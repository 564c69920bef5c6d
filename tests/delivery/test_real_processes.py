"""Ten thousand results through real processes: none is lost and none is doubled."""

import json
import random
import resource
import subprocess
import sys
import time
from pathlib import Path

import pytest

from lineferry.store import Store
from tests.support.recipes import recipe, write_yaml
from tests.support.tools import wait_until

pytestmark = pytest.mark.slow

CHECKS, SCANS = 50, 200
LINEFERRY = [sys.executable, "-m", "lineferry"]


def write_scans(folder, numbers):
    """Each result's value is its own serial number."""
    Path(folder).mkdir()
    for scan in numbers:
        at = f"2026-01-15T{scan // 60:02}:{scan % 60:02}:00+00:00"
        checks = [
            {
                "name": f"missing_count(c{n}) = 0",
                "definition": f"checks for orders:\n  missing_count(c{n}) = 0",
                "location": {"filePath": "orders.yml", "line": n + 2, "col": 5},
                "dataSource": "shop",
                "table": "orders",
                "outcome": "fail",
                "diagnostics": {"value": scan * CHECKS + n},
            }
            for n in range(CHECKS)
        ]
        times = dict.fromkeys(["scanStartTimestamp", "scanEndTimestamp", "dataTimestamp"], at)
        content = {"defaultDataSource": "shop", "hasErrors": False, "checks": checks, **times}
        Path(folder, f"{scan}.json").write_text(json.dumps(content))


def ingest_command(hub, folder="scans", numbers=range(SCANS), **server):
    write_scans(folder, numbers)
    place = {"platform": "postgres", "database": "shop", "schema": "public"}
    content = recipe("soda", hub, results_path=f"{folder}/*.json", pipeline="daily", **place)
    content["sink"]["config"] |= server
    return [*LINEFERRY, "ingest", "-c", write_yaml(f"{folder}.yml", content)]


def run(command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def flush(hub):
    write_yaml("flush.yml", recipe("soda", hub))
    return run([*LINEFERRY, "flush", "-c", "flush.yml"]).returncode


def assert_each_result_once(hub):
    values = [
        int(event["result"]["nativeResults"]["value"])
        for urn in hub.urns("assertion")
        for event in hub.events(urn)
    ]
    assert sorted(values) == list(range(CHECKS * SCANS))
    defined = set()
    for urn, aspect, _ in hub.proposals:
        if aspect == "assertionInfo":
            defined.add(urn)
        assert aspect != "assertionRunEvent" or urn in defined


def recorded():
    with Store.snapshot(None) as store:
        store.check()
        return store.db.execute("SELECT count(*) FROM results").fetchone()[0]


@pytest.mark.parametrize(
    "fault",
    [
        "down",
        "hang",
        "reset",
        "reset_after_write",
        "timeseries_only",
        "html",
        429,
        500,
        503,
        401,
        403,
    ],
)
def test_a_fault_in_the_middle_of_delivery(hub, fault):
    if fault == "down":
        hub.stop()
    else:
        hub.fail(fault, None, after=20, **({"retry_after": 60} if fault == 429 else {}))
    assert run(ingest_command(hub, timeout_sec=3 if fault == "hang" else 60)).returncode == 75
    hub.start() if fault == "down" else hub.heal()
    assert flush(hub) == 0
    assert_each_result_once(hub)


def test_a_proxy_with_a_small_limit(hub):
    hub.max_body_bytes = 40_000
    assert run(ingest_command(hub)).returncode == 0
    assert_each_result_once(hub)


@pytest.mark.parametrize("status", [422, 500])
def test_rejected_proposals_arrive_after_a_retry(hub, status):
    hub.reject(lambda urn, aspect: aspect == "assertionInfo" and urn.endswith("7"), status)
    command = ingest_command(hub)
    assert run(command).returncode == 1
    hub.heal()
    assert run([*LINEFERRY, "outbox", "retry", *command[-2:]]).returncode == 0
    assert_each_result_once(hub)


def test_kill_9_at_fifty_moments(hub):
    """Each process brings new results, and dies while starting, recording or sending."""
    chance, share = random.Random(9), SCANS // 50
    hub.latency = 0.01
    assert run(ingest_command(hub, "first", [0])).returncode == 0
    killed = {"before recording": 0, "after recording": 0}
    for turn in range(50):
        numbers = range(turn * share, (turn + 1) * share)
        command = ingest_command(hub, f"scans{turn}", numbers, max_per_batch=20)
        requests, moment = len(hub.requests), chance.random()
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            if turn % 2:
                target = requests + 1 + int(moment * 8)
                wait_until(lambda target=target: len(hub.requests) >= target)
            else:
                time.sleep(moment * 0.6)
            process.kill()
        is_recorded = recorded() == (turn + 1) * share * CHECKS
        killed["after recording" if is_recorded else "before recording"] += 1
        if not is_recorded:
            assert recorded() == max(turn * share, 1) * CHECKS
            assert run(command).returncode == 0
    assert min(killed.values()) > 0
    assert flush(hub) == 0
    assert_each_result_once(hub)


def test_eight_writers_at_once(hub):
    commands = [ingest_command(hub, f"scans{n}", range(n, SCANS, 8)) for n in range(8)]
    processes = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    assert [process.wait(300) for process in processes] == [0] * 8
    assert_each_result_once(hub)
    events = [aspect for _, aspect, _ in hub.proposals if aspect == "assertionRunEvent"]
    assert len(events) == CHECKS * SCANS


@pytest.mark.sqlite
def test_a_full_disk_leaves_the_store_intact(hub):
    assert run(ingest_command(hub, "first", [0])).returncode == 0
    command = ingest_command(hub)

    def shrink_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, 1_000_000))

    refused = run(command, preexec_fn=shrink_disk)
    assert refused.returncode == 2
    assert "store.sqlite" in refused.stderr
    assert "room" in refused.stderr
    assert recorded() == CHECKS
    assert run(command).returncode == 0
    assert_each_result_once(hub)


def test_watch_delivers_once_datahub_is_back(hub):
    hub.stop()
    command = ingest_command(hub, numbers=[0])
    assert run(command).returncode == 75
    watch = [*LINEFERRY, "flush", "--watch", "--interval", "0.2", *command[-2:]]
    with subprocess.Popen(watch, stdout=subprocess.PIPE) as watcher:
        try:
            assert b"Sent" in watcher.stdout.readline()
            hub.start()
            wait_until(lambda: len(hub.urns("assertion")) == CHECKS)
        finally:
            watcher.terminate()
    assert watcher.returncode == 0
