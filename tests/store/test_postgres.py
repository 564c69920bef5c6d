"""What is particular to PostgreSQL. `pytest --store postgres` runs the other tests on it."""

import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import msgspec
import pytest

import lineferry
from lineferry.config.store import parse_store_url
from lineferry.spool.stored import StoredSpool
from lineferry.store import Store, copying
from tests.alerts.receivers import Hook
from tests.support import events, soda
from tests.support.dbt import DbtProject, on_dbt
from tests.support.postgres import running_postgres
from tests.support.recipes import gate, write_settings
from tests.support.tools import free_port, wait_until

pytestmark = [pytest.mark.tools, pytest.mark.sqlite]
PASSWORD = "s3cr3t-pw"


@pytest.fixture
def database(postgres):
    return postgres.create_database()


@pytest.fixture
def url(postgres, database):
    return postgres.url(database)


def scan(second, outcome, hub=None, **options):
    return soda.read_scans(
        hub, soda.write_scan(second, soda.check("row_count > 0", outcome)), **options
    )


def fill_a_store():
    project = DbtProject()
    model = project.model("revenue", "select id from shop.public.raw", project.source("raw"))
    results = project.results({project.test("has_id", model): "pass"})
    lineferry.ingest(
        {"source": {"type": "dbt", "config": project.write() | {"run_results_paths": [results]}}}
    )
    events.ingest_events([events.task_event(outputs=[events.mysql("out")])])
    scan(0, "fail")


def answers():
    with lineferry.open_catalog() as catalog:
        return msgspec.to_builtins([catalog.statuses(), catalog.upstream("revenue", column="id")])


def rows_in(location):
    with Store.at(location, snapshot=True) as store:
        tables = copying.table_columns().items()
        return {name: sorted(map(repr, store.engine.dump(name, e))) for name, e in tables}


@pytest.mark.parametrize(
    ("given", "connection", "shown"),
    [
        ("postgres://db/a", "postgresql://db/a", "db/a (schema lineferry)"),
        (
            "postgresql+psycopg2://u:p@db:5/a",
            "postgresql://u:p@db:5/a",
            "db:5/a (schema lineferry)",
        ),
        ("POSTGRESQL://u:p@ss@db/a?schema=x", "postgresql://u:p%40ss@db/a", "db/a (schema x)"),
        ("postgresql:///a?password=p&schema=x", "postgresql:///a?password=p", "/a (schema x)"),
        ("postgresql://[::1]:5,b/a", "postgresql://[::1]:5,b/a", "[::1]:5,b/a (schema lineferry)"),
    ],
)
def test_a_url_is_read_as_people_write_it_and_shown_without_its_login(given, connection, shown):
    parsed = parse_store_url(given, "It")
    assert (parsed.connection, str(parsed)) == (connection, f"postgresql://{shown}")


@pytest.mark.parametrize(
    ("template", "words"),
    [
        ("postgresql://u:{password}@127.0.0.1:{closed}/a", "Check that PostgreSQL is up"),
        ("postgresql://postgres:{password}@127.0.0.1:{port}/missing", '"missing" does not exist'),
        ("postgresql://u:{password}/x@127.0.0.1:{port}/a", "%2F for a slash"),
        ("postgresql://u:{password}?x@127.0.0.1:{port}/a", "%3F for a question mark"),
        ("postgresql://u:{password}%zz@127.0.0.1:{port}/a", "written as %25"),
        ("postgresql://u:{password}@127.0.0.1:{port}/a?colour=red", "does not know an option"),
        ('postgresql://u:{password}@127.0.0.1:{port}/a?schema=a";b', "a `schema` of its own"),
        ("mysql://u:{password}@127.0.0.1:{port}/a", "not a PostgreSQL URL"),
    ],
)
def test_a_bad_url_never_passes_a_gate_nor_shows_its_password(
    postgres, cli, monkeypatch, template, words
):
    bad = template.format(password=PASSWORD, port=postgres.port, closed=free_port())
    monkeypatch.setenv("LINEFERRY_STORE", bad)
    answer = cli("gate", "orders")
    assert (answer.exit_code, words in answer.output, PASSWORD in answer.output) == (2, True, False)


def test_it_keeps_to_its_schema_and_needs_no_disk(postgres, database, url, cli, monkeypatch):
    postgres.execute(database, "CREATE TABLE runs (id int); INSERT INTO runs VALUES (1)")
    monkeypatch.setenv("LINEFERRY_STORE", url)
    schemas = "SELECT DISTINCT schemaname FROM pg_stat_user_tables ORDER BY 1"
    assert "(schema lineferry) is empty" in cli("gate", "orders").output
    assert postgres.execute(database, schemas) == [("public",)]
    fill_a_store()
    assert postgres.execute(database, schemas) == [("lineferry",), ("public",)]
    assert postgres.execute(database, "SELECT * FROM runs") == [(1,)]
    assert (gate("revenue").passed, Path("home").exists()) == (True, False)


def test_an_owner_of_the_schema_may_write_and_a_reader_may_ask(
    postgres, database, url, monkeypatch
):
    def as_role(role):
        monkeypatch.setenv("LINEFERRY_STORE", url.replace("postgres@", f"{role}_{database}@"))

    postgres.execute(database, f"CREATE ROLE w_{database} LOGIN; CREATE ROLE r_{database} LOGIN")
    as_role("w")
    with pytest.raises(lineferry.StoreError, match="Grant this user CREATE"):
        lineferry.flush()
    postgres.execute(database, f"CREATE SCHEMA lineferry AUTHORIZATION w_{database}")
    scan(0, "pass")
    grants = ("USAGE ON SCHEMA", "SELECT ON ALL TABLES IN SCHEMA")
    postgres.execute(database, ";".join(f"GRANT {e} lineferry TO r_{database}" for e in grants))
    as_role("r")
    assert gate("orders").passed


def test_a_newer_format_is_refused(postgres, database, url, monkeypatch):
    monkeypatch.setenv("LINEFERRY_STORE", url)
    scan(0, "pass")
    postgres.execute(database, "UPDATE lineferry.format SET version = 99")
    with pytest.raises(lineferry.StoreError, match="format 99, from a newer lineferry"):
        gate("orders")


def test_many_first_writers_make_one_store(url, monkeypatch):
    monkeypatch.setenv("LINEFERRY_STORE", url)
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: scan(n, "pass", pipeline=f"p{n}"), range(6)))
    assert gate("orders").checks == 6


def test_a_name_that_it_cannot_hold_is_refused_and_records_nothing(url, monkeypatch):
    monkeypatch.setenv("LINEFERRY_STORE", url)
    with pytest.raises(lineferry.InputError, match="under 2,000 bytes"):
        events.ingest_events([events.event(job=os.urandom(2000).hex())])
    assert scan(0, "pass").checks == 1


def test_a_turn_ends_with_its_holder(url):
    location = parse_store_url(url, "It")
    with (
        Store.at(location) as other,
        Store.at(location) as first,
        first.turn("work", 0) as is_first,
    ):
        with other.turn("work", 0) as is_second:
            assert (is_first, is_second) == (True, False)
        first.db.close()
        with other.turn("work", 5) as is_second:
            assert is_second


def test_a_restart_while_an_alert_is_under_way_does_not_double_it(monkeypatch):
    with running_postgres() as postgres, Hook() as hook, ThreadPoolExecutor(1) as pool:
        monkeypatch.setenv("LINEFERRY_STORE", postgres.url("postgres"))
        write_settings(alerts=[{"type": "webhook", "url": hook.url}])
        others = []

        def restart_and_let_another_take_over():
            hook.before_reply = lambda: None
            postgres.restart()
            others.append(pool.submit(lineferry.flush))
            polling = """SELECT 1 FROM pg_locks JOIN pg_stat_activity USING (pid)
                WHERE locktype = 'advisory' AND state = 'idle' AND query LIKE '%counters%'"""
            wait_until(lambda: others[0].done() or postgres.execute("postgres", polling))

        hook.before_reply = restart_and_let_another_take_over
        with suppress(lineferry.StoreError):
            scan(0, "fail")
        assert (others[0].result().alerts_waiting, len(hook.posts)) == (0, 1)


def test_a_spool_in_the_store_is_drained_from_any_machine(url, monkeypatch):
    monkeypatch.setenv("LINEFERRY_STORE", url)
    with Store.open(None) as store:
        spool = StoredSpool(store)
        name = spool.write([events.task_event(outputs=[events.mysql("out")]), b"nonsense"])
        assert lineferry.flush(home="elsewhere").jobs == 1
        assert (spool.names(), spool.names_aside()) == ([], [name])


def test_the_demo_keeps_out_of_the_teams_store(postgres, database, url, cli, monkeypatch):
    monkeypatch.setenv("LINEFERRY_STORE", url)
    assert "customer_spend" in cli("demo").stdout
    assert postgres.execute(database, "SELECT count(*) FROM pg_stat_user_tables") == [(0,)]


def test_a_copy_there_and_back_is_whole_and_goes_on_where_it_was(url, hub, pauses, monkeypatch):
    with Hook() as hook:
        alerts = [{"type": "webhook", "url": hook.url}]
        write_settings(datahub={"server": hub.url}, alerts=alerts, incidents=True)
        hub.stop()
        fill_a_store()
        hub.start()
        before = answers()
        assert lineferry.copy_store(url).rows == lineferry.copy_store("back", source=url).rows
        assert rows_in(Path("back/store.sqlite")) == rows_in(Path("home/store.sqlite"))

        monkeypatch.setenv("LINEFERRY_STORE", url)
        assert answers() == before
        assert scan(60, "pass").exit_code == 0
        assert [title.split()[-1] for title in hook.titles] == ["failed", "recovered"]
    assert (hub.health(on_dbt("revenue")), hub.health(soda.table("orders"))) == ("PASS", "PASS")


def test_a_copy_overwrites_nothing(url, cli):
    assert "There is no store" in cli("store", "copy", url).stderr
    scan(0, "pass")
    assert json.loads(cli("store", "copy", url, "--json").stdout)["rows"] > 5
    Path("notes.txt").write_text("mine")
    for arguments, words in [
        (("copy", url), "is not empty"),
        (("copy", "home"), "is not empty"),
        (("copy", ""), "the target is empty"),
        (("copy", "", "elsewhere"), "the source is empty"),
        (("backup", "home/store.sqlite"), "a store in use"),
        (("backup", "notes.txt"), "is no backup"),
        (("backup", "missing/backup.sqlite"), "its folder exists"),
    ]:
        refused = cli("store", *arguments)
        assert (refused.exit_code, words in refused.stderr) == (2, True)
    assert (gate("orders").passed, Path("notes.txt").read_text()) == (True, "mine")


@pytest.mark.parametrize("engine", ["sqlite", "postgres"])
def test_a_backup_during_writes_is_of_one_moment(url, engine, monkeypatch):
    if engine == "postgres":
        monkeypatch.setenv("LINEFERRY_STORE", url)
    scan(0, "pass", pipeline="p0")
    stop = threading.Event()

    def keep_writing():
        for number in range(1, 10_000):
            if not stop.is_set():
                scan(number, "pass", pipeline=f"p{number}")

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(keep_writing)
        counts = []
        while len(set(counts)) < 3 and not writing.done():
            lineferry.backup_store("backup.sqlite")
            rows = rows_in(Path("backup.sqlite"))
            counts.append((len(rows["checks"]), len(rows["results"])))
        stop.set()
        writing.result()
    assert {checks - results for checks, results in counts} == {0}


def test_the_guides_move_and_restore_a_store(manual, url):
    scan(0, "pass")
    shown = "postgresql://lineferry:secret@db.example.com:5432/airflow"
    manual("docs/guides/postgres.md", {shown: f"'{url}'"}).follow()
    manual("docs/guides/deployment.md").follow()
    del os.environ["LINEFERRY_STORE"]
    for home in ("new-home", "restored-home"):
        os.environ["LINEFERRY_HOME"] = home
        assert gate("orders").passed
