"""A home that an earlier release left in an outage must open, deliver, and go on where it was.

tests/data/formats has one for each format. `python -m tests.store.test_formats`, in the checkout,
adds that of the present format; the others are never written again.
"""

import json
import os
import sqlite3
import tarfile
import tempfile
from contextlib import closing

import pytest

import lineferry
from lineferry.spool import open_spool
from lineferry.store.engines import FORMAT_VERSION
from tests.alerts.receivers import Hook
from tests.support import events, soda
from tests.support.dbt import DbtProject, on_dbt, warehouse
from tests.support.recipes import dataset, write_settings
from tests.support.tools import DATA

NOBODY = "http://127.0.0.1:9"
IDS = "missing_count(id) = 0"


def set_up(server, hook):
    alerts = [{"type": "webhook", "name": "team", "url": hook}]
    lasting = {"retention_days": 100_000, "retry_seconds": 0}
    write_settings(datahub={"server": server}, alerts=alerts, incidents=True, **lasting)


def shop(*parents):
    project = DbtProject()
    sources = {name: project.source(name) for name in ("a", "b")}
    sql = " union all ".join(f"select id from shop.public.{name}" for name in parents)
    model = project.model("orders", sql, *map(sources.get, parents), tags=["gold"])
    return project, project.test("has_id", model)


def task(kind, at, *inputs, **options):
    return events.task_event(kind, at, map(events.mysql, inputs), [events.mysql("out")], **options)


def write_a_home():
    """The first day: all three tools report while DataHub and the alert channel are down."""
    set_up(NOBODY, NOBODY)
    project, test = shop("a", "b")
    config = project.write() | {"run_results_paths": [project.results({test: "pass"})]}
    lineferry.ingest({"source": {"type": "dbt", "config": config}})
    soda.read_scans(None, soda.write_scan(0, soda.check(IDS, "fail"), soda.check("row_count > 0")))
    events.ingest_events([task("START", 1, "x", "y")])
    scan = json.loads(soda.write_scan(5, soda.check("row_count > 0", on="refunds")).read_text())
    place = {"pipeline": "spooled", "platform": "postgres", "database": "shop", "schema": "sales"}
    source = {"type": "soda", "config": {"results_path": "scan", **place}}
    spooled = {"lineferry": {"source": source, "files": {"scan": scan}}}
    open_spool().write([task("COMPLETE", 2, "x", "y"), spooled])


def test_every_format_has_a_home():
    saved = sorted(each.name for each in (DATA / "formats").iterdir())
    assert saved == [f"{version}.tar.xz" for version in range(1, FORMAT_VERSION + 1)]
    assert saved[0] == "1.tar.xz"


def unpack_home(version):
    with tarfile.open(DATA / "formats" / f"{version}.tar.xz") as archive:
        archive.extractall(".", filter="data")


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.parametrize("command", [["copy"], ["copy", "home"], ["backup"]], ids=" ".join)
@pytest.mark.sqlite
def test_a_copy_leaves_the_format_as_it_is_and_tells_of_the_spool(version, command, cli):
    unpack_home(version)
    assert "the copy lacks 1 file of the spool" in cli("store", *command, "copy.sqlite").stdout
    with closing(sqlite3.connect("home/store.sqlite")) as store:
        assert store.execute("PRAGMA user_version").fetchone() == (version,)
    assert "Warning" not in cli("store", "copy", "copy.sqlite", "restored").stdout
    assert cli("gate", "shop.sales.orders", "--home", "restored").exit_code == 1


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
@pytest.mark.sqlite
def test_a_home_of_each_format_delivers_and_remembers(version, hub):
    unpack_home(version)
    with closing(sqlite3.connect("home/store.sqlite")) as store, store:
        store.execute("UPDATE destinations SET address = ?", [hub.url])
        query = "UPDATE channels SET key = ? WHERE name = 'incidents'"
        store.execute(query, [f"incidents {hub.url}"])
    orders, x, y = soda.table("orders"), dataset("mysql", "shop.x"), dataset("mysql", "shop.y")
    with Hook() as hook:
        set_up(hub.url, hook.url)
        assert lineferry.flush().exit_code == 0
        assert hook.titles == ["shop.sales.orders: 1 check failed"]
        healths = [hub.health(each) for each in (on_dbt("orders"), orders, soda.table("refunds"))]
        assert healths == ["PASS", "FAIL", "PASS"]
        assert {(on_dbt("b"), on_dbt("orders")), (y, events.task_urn())} < hub.edges()
        assert len(hub.incidents(orders)) == 1
        with lineferry.open_catalog() as catalog:
            steps = catalog.upstream("public.orders", column="id").steps
            assert {step.urn for step in steps} == {warehouse("a"), warehouse("b")}
            assert not catalog.gate("sales.orders").passed

        shop("a")[0].ingest()
        assert soda.read_scans(None, soda.write_scan(60, soda.check(IDS))).retired == 1
        events.ingest_events([task("COMPLETE", 60, "x", dag_run="day-2")])
        assert hook.titles[1:] == ["shop.sales.orders: 1 check recovered"]
    assert (hub.health(orders), len(hub.assertions(orders))) == ("PASS", 1)
    assert [each["status"]["state"] for each in hub.incidents(orders).values()] == ["RESOLVED"]
    assert {(on_dbt("b"), on_dbt("orders")), (y, events.task_urn())}.isdisjoint(hub.edges())
    assert (x, events.task_urn()) in hub.edges()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["LINEFERRY_HOME"] = "home"
        write_a_home()
        with tarfile.open(DATA / "formats" / f"{FORMAT_VERSION}.tar.xz", "x:xz") as saved:
            for name in ("home/store.sqlite", "home/spool"):
                saved.add(name)
