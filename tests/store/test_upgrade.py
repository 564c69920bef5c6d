"""What moving a home from format 1 must do, beyond opening it.

tests/data/upgrade.tar.xz is a home whose answers the first release got wrong. To write it again,
check that release out and run `python -m tests.store.test_upgrade ITS_EMITTERS_FOLDER`.
"""

import os
import signal
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

import lineferry
from lineferry import clock
from lineferry.store import Store
from tests.alerts.receivers import Hook
from tests.support import events, soda
from tests.support.datahub import FakeDataHub
from tests.support.dbt import DbtProject, on_dbt
from tests.support.recipes import gate, status, write_settings, write_yaml
from tests.support.tools import DATA

pytestmark = pytest.mark.sqlite
HOME = DATA / "upgrade.tar.xz"
YEARS = 365 * 86_400
ROWS = "row_count > 0"
KILLED_AT_A_STATEMENT = """
import os, signal, sqlite3, sys
import lineferry

connect, left = sqlite3.connect, int(sys.argv[1])

def count(statement):
    global left
    left -= 1
    if left == 0 or (left < 0 and statement == "COMMIT"):
        os.kill(os.getpid(), signal.SIGKILL)

def watched(*arguments, **options):
    connection = connect(*arguments, **options)
    connection.execute("PRAGMA cache_size = 1")  # So that changed pages reach the disk.
    connection.set_trace_callback(count)
    return connection

sqlite3.connect = watched
lineferry.flush()
"""


def set_up(server, hook):
    alerts = [{"type": "webhook", "name": "team", "url": hook}]
    datahub = {"datahub": {"server": server}} if server else {}
    write_settings(**datahub, alerts=alerts, incidents=True, retention_days=100_000)


def build(name, minute, outcome="pass", built="success", **options):
    """A project with one model and its test. Without an `outcome`, it has no results."""
    project = DbtProject(name, folder=name)
    project.minute, model = minute, project.model(name)
    statuses = {model: built, project.test("has_id", model): outcome}
    paths = [project.results(statuses, minute=minute)] if outcome else []
    project.ingest(run_results_paths=paths, **options)


def load(kind, at):
    written = [events.mysql("loaded")]
    events.ingest_events([events.task_event(kind, at, outputs=written, dag_run=str(at))])


def write_a_home(server, hook):
    set_up(server, hook)
    build("broken", 0)
    build("broken", 5, "skipped", built="error")
    load("COMPLETE", 1)
    load("FAIL", 60)
    soda.read_scans(None, soda.write_scan(70 * YEARS, soda.check(ROWS, on="hidden")))
    soda.read_scans(None, soda.write_scan(0, soda.check(ROWS, "fail", on="hidden")))
    build("promoted", 0, env="DEV")
    build("promoted", 5, None)
    build("local", 0, "fail")
    set_up(None, hook)
    build("local", 5)
    both = [soda.check(ROWS, on="trial"), soda.check("schema", "fail", on="trial")]
    soda.read_scans(None, soda.write_scan(0, *both), pipeline="trial")


def unpack_the_home():
    with tarfile.open(HOME) as archive:
        archive.extractall(".", filter="data")


def in_the_store(query, *values, home="home"):
    with closing(sqlite3.connect(f"{home}/store.sqlite")) as store, store:
        return store.execute(query, values).fetchall()


@pytest.fixture
def hook(hub):
    """The old home's alert channel. Its DataHub is `hub`."""
    unpack_the_home()
    in_the_store("UPDATE destinations SET address = ? WHERE address != 'local'", hub.url)
    in_the_store("UPDATE channels SET key = ? WHERE name = 'incidents'", f"incidents {hub.url}")
    with Hook() as hook:
        set_up(hub.url, hook.url)
        yield hook


def test_what_was_already_there_alerts_nobody_and_opens_no_incident(hub, hook):
    for _ in range(2):
        assert lineferry.flush().exit_code == 0
    healths = [status(name).health for name in ("broken", "loaded")]
    assert healths == ["error", "error"]
    assert hook.titles == []
    states = [hub.aspect(urn, "incidentInfo")["status"]["state"] for urn in hub.urns("incident")]
    assert "ACTIVE" not in states


def test_a_run_that_had_failed_stays_quiet_when_read_again_and_the_next_failure_is_told(hub, hook):
    build("broken", 5, "skipped", built="error")
    load("FAIL", 60)
    assert (hook.titles, hub.incidents(status("broken").urn)) == ([], {})
    build("broken", 10, "skipped", built="error")
    load("FAIL", 120)
    assert hook.titles == ["shop.public.broken: 1 model failed", "shop.loaded: 1 task failed"]
    assert [len(hub.incidents(status(name).urn)) for name in ("broken", "loaded")] == [1, 1]


def test_a_failure_after_the_upgrade_is_told_though_a_pass_lay_in_the_future(hub, hook):
    assert status("hidden").checks[0].history[0].at <= clock.now()
    now = (clock.now() - clock.to_millis(soda.START)) / 1000 + 1
    soda.read_scans(None, soda.write_scan(now, soda.check(ROWS, "fail", on="hidden")))
    assert not gate("hidden").passed
    assert hook.titles == ["shop.sales.hidden: 1 check failed"]


def test_one_envs_results_no_longer_show_in_another(hook):
    assert status("promoted").health == "unrun"


def test_what_was_recorded_without_a_server_goes_to_it(hub, hook):
    lineferry.flush()
    lineferry.verify()  # This double lacks what the first release had already delivered.
    assert (gate("local").passed, hub.health(on_dbt("local"))) == (True, "PASS")
    later = soda.write_scan(60, soda.check(ROWS, on="trial"))
    assert soda.read_scans(None, later, pipeline="trial").retired == 1
    assert (gate("trial").passed, hub.health(soda.table("trial"))) == (True, "PASS")


def test_a_migrated_store_has_the_schema_of_a_new_one():
    unpack_the_home()
    schemas = []
    for home in ("home", "new"):
        with Store.open(Path(home)):
            pass
        names = in_the_store("SELECT type, name FROM sqlite_master ORDER BY name", home=home)
        columns = "SELECT name, type, [notnull], pk FROM pragma_table_info(?)"
        schemas.append({name: in_the_store(columns, name[1], home=home) for name in names})
    assert ("table", "results") in schemas[1]
    assert schemas[0] == schemas[1]


def test_a_migrations_work_grows_no_faster_than_the_store(monkeypatch):
    connect, steps = sqlite3.connect, []

    def counting(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(lambda: steps.append(1), 100)
        return connection

    def work_with(checks):
        unpack_the_home()
        copies = f"""WITH RECURSIVE n(i) AS (SELECT 1000 UNION SELECT i + 1 FROM n LIMIT {checks})
            INSERT INTO {{0}} SELECT {{1}} FROM n, {{0}}
            WHERE {{2}} = (SELECT min(subject) FROM checks)"""
        in_the_store(copies.format("subjects", "i, name || i", "id"))
        for table, changed in (("statements", {}), ("checks", {"urn": "urn || i"})):
            columns = in_the_store("SELECT name FROM pragma_table_info(?)", table)
            values = [(changed | {"subject": "i"}).get(name, name) for (name,) in columns]
            in_the_store(copies.format(table, ",".join(values), "subject"))
        steps.clear()
        with Store.open(Path("home")) as store:
            assert store.results.count_checks() > checks
        return len(steps)

    monkeypatch.setattr(sqlite3, "connect", counting)
    assert work_with(800) < 5 * work_with(200)


@pytest.mark.parametrize("statement", [20, 90, 200, -1], ids=["early", "later", "late", "commit"])
def test_a_migration_that_is_killed_leaves_the_old_format_whole(statement):
    def contents():
        with closing(sqlite3.connect("home/store.sqlite")) as store:
            return store.execute("PRAGMA user_version").fetchone(), list(store.iterdump())

    unpack_the_home()
    before = contents()
    killed = subprocess.run([sys.executable, "-c", KILLED_AT_A_STATEMENT, str(statement)])
    assert killed.returncode == -signal.SIGKILL
    assert contents() == before
    assert (before[0], status("broken").health, contents()[0]) == ((1,), "error", (2,))


if __name__ == "__main__":
    released = os.environ | {"PYTHONPATH": str(Path(sys.argv[1]).resolve())}

    def ingest_with_the_release(recipe):
        command = ["-m", "lineferry", "ingest", "-c", write_yaml("recipe.yml", recipe)]
        subprocess.run([sys.executable, *command, "--home", "home"], env=released, check=True)
        return lineferry.Summary()

    lineferry.ingest = ingest_with_the_release
    with tempfile.TemporaryDirectory() as scratch, FakeDataHub() as server, Hook() as channel:
        os.chdir(scratch)
        write_a_home(server.url, channel.url)
        with tarfile.open(HOME, "w:xz") as saved:
            saved.add("home/store.sqlite")
