"""Nothing in the spool is lost, and nothing in it blocks the rest."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import lineferry
from lineferry.sources.openlineage.observing import Observer
from lineferry.spool import FolderSpool, SpoolError, open_spool
from tests.support.events import event, job_urn, mysql
from tests.support.recipes import dataset, notices, write_settings
from tests.support.tools import DATA


def reading(name):
    return event(inputs=[mysql(name)], job=name, run=name)


def edges_of(*names):
    return {(dataset("mysql", f"shop.{name}"), job_urn(name)) for name in names}


def spooled_scan(**config):
    scan = json.loads((DATA / "soda" / "daily_pass.json").read_bytes())
    place = {"pipeline": "${not_a_variable}", "platform": "mysql", "database": "shop"}
    source = {"type": "soda", "config": {"results_path": "scan.json", **place, **config}}
    return {"lineferry": {"source": source, "files": {"scan.json": scan}}}


@pytest.fixture
def server(hub):
    write_settings(datahub={"server": hub.url}, retry_seconds=0)
    return hub


@pytest.fixture
def s3_spool(bucket, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", bucket.endpoint)
    monkeypatch.setenv("LINEFERRY_SPOOL", f"s3://{bucket.name}/spool")
    return open_spool()


def test_flush_delivers_the_spool_in_batches_and_empties_it(server, monkeypatch):
    monkeypatch.setattr("lineferry.spool.entries._BATCH_ENTRIES", 2)
    for name in "abc":
        open_spool().write([reading(name)])
    summary = lineferry.flush()
    assert (summary.exit_code, summary.jobs) == (0, 3)
    assert (server.edges(), open_spool().names()) == (edges_of(*"abc"), [])


def test_a_local_entry_goes_once_it_is_recorded_for_a_server(server):
    open_spool().write([reading("a")])
    server.stop()
    assert (lineferry.flush().exit_code, open_spool().names()) == (75, [])
    server.start()
    assert (lineferry.flush().exit_code, server.edges()) == (0, edges_of("a"))


def test_events_taken_in_without_a_server_reach_the_one_set_later(hub, cli):
    open_spool().write([reading("a")])
    assert lineferry.flush().jobs == 1
    assert lineferry.flush().jobs == 0
    assert job_urn("a") in cli("downstream", "shop.a", "--json").output
    write_settings(datahub={"server": hub.url})
    lineferry.flush()
    assert hub.edges() == edges_of("a")


def test_what_format_1_kept_for_a_server_is_taken_in(server, workspace):
    kept = open_spool(workspace / "home" / "spool" / "awaiting-server")
    kept.write([reading("a")])
    lineferry.flush()
    assert (server.edges(), kept.names()) == (edges_of("a"), [])


def test_bad_lines_are_set_aside_and_their_neighbours_delivered(server):
    spool = open_spool()
    mixed = spool.write([reading("a"), b'{"eventTime": ', reading("b")])
    noise = spool.write([b"\xff\x00\xfe"])
    summary = lineferry.flush()
    assert (server.edges(), spool.names()) == (edges_of("a", "b"), [])
    assert spool.names_aside() == [mixed, noise]
    assert spool.read(f"set-aside/{mixed}") == b'{"eventTime":\n'
    assert f"{mixed}: 1 of 3 lines set aside" in notices(summary)
    assert "line 2" in spool.reason_aside(mixed)


def test_an_event_that_meets_a_bug_blocks_no_other(server, monkeypatch):
    observe = Observer.observe
    monkeypatch.setattr(
        Observer, "observe", lambda self, e: 1 / 0 if e.job.name == "b" else observe(self, e)
    )
    open_spool().write(map(reading, "abc"))
    assert "line 2: lineferry failed on it (ZeroDivisionError)" in notices(lineferry.flush())
    assert server.edges() == edges_of("a", "c")


def test_a_file_that_cannot_be_opened_stays_and_blocks_nothing(server, monkeypatch):
    locked, _ = (open_spool().write([reading(name)]) for name in "ab")
    read = FolderSpool.read

    def refusing(self, name):
        if name == locked:
            raise SpoolError("Permission denied.")
        return read(self, name)

    monkeypatch.setattr(FolderSpool, "read", refusing)
    assert f"{locked}: left in the spool. Permission denied." in notices(lineferry.flush())
    assert (server.edges(), open_spool().names()) == (edges_of("b"), [locked])


def test_bad_settings_set_nothing_aside():
    name = open_spool().write([reading("a")])
    write_settings(aliases={"nonsense": "mysql:a.b"})
    with pytest.raises(lineferry.InputError, match="names no table"):
        lineferry.flush()
    assert (open_spool().names(), open_spool().names_aside()) == ([name], [])


def test_a_spooled_source_reads_its_embedded_files(server):
    open_spool().write([spooled_scan(), reading("a")])
    summary = lineferry.flush()
    assert (summary.exit_code, summary.jobs, open_spool().names_aside()) == (0, 1, [])
    assert len(server.urns("assertion")) == summary.checks > 0


def test_a_spooled_source_reads_no_other_file(server):
    Path("other.json").write_text(json.dumps(spooled_scan()["lineferry"]["files"]["scan.json"]))
    name = open_spool().write([spooled_scan(results_path="other.json")])
    assert "results_path: this names none of the line's `files`" in notices(lineferry.flush())
    assert (server.urns(), open_spool().names_aside()) == (set(), [name])


@pytest.mark.slow
def test_an_s3_object_stays_until_datahub_has_it_even_if_the_home_is_lost(server, s3_spool):
    name = s3_spool.write([reading("a")])
    server.stop()
    assert (lineferry.flush().jobs, lineferry.flush().jobs, s3_spool.names()) == (1, 0, [name])
    server.start()
    assert lineferry.flush(home="new").exit_code == 0
    assert (server.edges(), s3_spool.names()) == (edges_of("a"), [])


@pytest.mark.slow
def test_an_s3_object_stays_while_no_server_is_set(hub, s3_spool):
    name = s3_spool.write([reading("a")])
    assert (lineferry.flush().jobs, s3_spool.names()) == (1, [name])
    write_settings(datahub={"server": hub.url})
    lineferry.flush()
    assert (hub.edges(), s3_spool.names()) == (edges_of("a"), [])


@pytest.mark.slow
def test_an_s3_object_that_datahub_rejects_is_set_aside(server, s3_spool):
    _, refused, noise = (s3_spool.write([each]) for each in (reading("a"), reading("b"), b"?"))
    server.reject(lambda urn, aspect: urn == job_urn("b") and aspect == "dataJobInfo")
    assert lineferry.flush().exit_code == 1
    assert (s3_spool.names(), s3_spool.names_aside()) == ([], [refused, noise])
    assert "DataHub rejected dataJobInfo" in s3_spool.reason_aside(refused)


@pytest.mark.slow
def test_concurrent_flushes_take_each_entry_once(server):
    names = [f"t{number}" for number in range(100)]
    for name in names:
        open_spool().write([reading(name)])
    command = [sys.executable, "-m", "lineferry", "flush", "--json"]
    flushes = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(3)]
    assert sum(json.loads(each.communicate()[0])["jobs"] for each in flushes) == len(names)
    assert [each.returncode for each in flushes] == [0, 0, 0]
    assert (server.edges(), open_spool().names()) == (edges_of(*names), [])
