"""While the server or PostgreSQL is down, input waits in the spool and no gate passes."""

import json
import socket
import ssl
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import trustme

import lineferry
from lineferry import checks
from lineferry.client import http
from lineferry.config.documents import read_yaml
from lineferry.spool import open_spool
from lineferry_airflow import handover
from lineferry_airflow.operators.submitting import recipe_for, run_written_recipe, submit_recipe
from tests.support.events import event, mysql
from tests.support.recipes import gate, recipe, status, write_yaml
from tests.support.serving import READ_TOKEN, team_server
from tests.support.tools import wait_until


@pytest.fixture
def closed_port():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]


@pytest.fixture(params=["server", pytest.param("postgres", marks=pytest.mark.sqlite)])
def outage(request, closed_port, monkeypatch):
    """Within it, the server or the database is down. Around it, the store is in reach."""
    if request.param == "server":
        request.getfixturevalue("team")
        variable, value = "LINEFERRY_URL", f"http://127.0.0.1:{closed_port}"
    else:
        variable, value = "LINEFERRY_STORE", f"postgresql://postgres@127.0.0.1:{closed_port}/db"

    @contextmanager
    def down():
        with monkeypatch.context() as patch:
            patch.setenv(variable, value)
            yield

    return down


@pytest.fixture
def woken(monkeypatch):
    calls = []
    monkeypatch.setattr(handover, "_ensure_courier", lambda: calls.append(True))
    return calls


class TaskInstance(dict):
    def xcom_push(self, key, value):
        self[key] = value


def test_ingest_exits_75_no_gate_passes_and_flush_finishes_it(outage, shop, cli):
    lineferry.ingest(shop())
    with outage():
        waiting = cli("ingest", "-c", shop("fail", minute=1))
        assert (waiting.exit_code, cli("flush").exit_code) == (75, 75)
        assert "1 fail" in waiting.output
        assert f"in {open_spool().location}, for `lineferry flush`" in waiting.output
        assert cli("gate", "orders").exit_code == 2
        assert cli("ingest", "-c", "recipe.yml", "--dry-run").exit_code == 2
    Path("run_results.json").unlink()
    assert (len(open_spool().names()), cli("flush").exit_code) == (1, 0)
    assert (open_spool().names(), cli("gate", "orders").exit_code) == ([], 1)


def test_a_missing_file_is_an_error_at_once(outage, cli):
    with outage():
        result = cli("ingest", "-c", write_yaml("r.yml", recipe("dbt", manifest_path="no.json")))
    assert (result.exit_code, open_spool().names()) == (2, [])


def test_python_checks_keep_their_outcome(outage):
    with outage(), checks.run():
        assert checks.record("postgres:shop.public.orders", "Has rows", True)
        assert not checks.record("postgres:shop.public.orders", "Is fresh", False)
    lineferry.flush()
    assert [each.health.value for each in status("orders").checks] == ["fail", "pass"]


def test_an_operator_keeps_its_outcome_and_its_counts(outage, shop, woken, monkeypatch):
    monkeypatch.setattr("lineferry_airflow.operators.submitting.usual_server", lambda _: None)
    config = read_yaml(shop("fail"))["source"]["config"]
    build, ingest = TaskInstance(), TaskInstance()
    with outage():
        submit_recipe(recipe_for("dbt", config, "build"), task_instance=build)
        run_written_recipe("recipe.yml", ingest)
    assert (build["outcomes"]["fail"], ingest["outcomes"]["fail"], len(woken)) == (1, 1, 2)
    lineferry.flush()
    assert len(status("orders").checks[0].history) == 1


def test_the_listeners_event_waits_on_disk_for_a_courier(outage, woken):
    with outage():
        handover.hand_over([event(outputs=[mysql("b")])], may_wait=True)
    assert (len(open_spool().names()), woken) == (1, [True])
    assert lineferry.flush().jobs == 1


def test_a_tasks_event_is_with_the_server_when_the_hook_returns(team, woken):
    secret = event(outputs=[mysql("b")], sql={"query": "create user a password 'hunter2-secret'"})
    handover.hand_over([secret], may_wait=True)
    assert (Path("home").exists(), woken) == (False, [])
    spool = open_spool(home=team.home)
    assert b"hunter2" not in spool.read(*spool.names())
    handover.hand_over([event(run="2")], may_wait=False)
    assert (len(spool.names()), len(open_spool().names()), woken) == (1, 1, [True])


def test_a_server_that_never_answers_holds_a_task_only_briefly(woken, monkeypatch, caplog):
    monkeypatch.setattr(handover, "_SECONDS_FOR_THE_SERVER", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        monkeypatch.setenv("LINEFERRY_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        handover.hand_over([event()], may_wait=True)
    assert (len(open_spool().names()), "timed out" in caplog.text) == (1, True)


def test_ingest_does_not_wait_out_a_frozen_server(shop, cli, monkeypatch):
    monkeypatch.setattr("lineferry.client.http._SECONDS_FOR_A_SIGN_OF_LIFE", 0.05)
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        monkeypatch.setenv("LINEFERRY_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        assert cli("ingest", "-c", shop()).exit_code == 75


def test_flush_sets_aside_what_the_server_cannot_use_and_sends_the_rest(team):
    spool = open_spool()
    mixed = spool.write([event(outputs=[mysql("b")]), {"no": "event"}])
    huge = spool.write([event(run="2", documentation={"description": "a " * 3 * 2**20})])
    summary = lineferry.flush()
    assert (summary.jobs, spool.names(), spool.names_aside()) == (1, [], [mixed, huge])
    assert json.loads(spool.read(f"set-aside/{mixed}")) == {"no": "event"}
    assert "--max-upload-mb" in spool.reason_aside(huge)


def test_a_refusal_or_the_servers_bad_settings_set_nothing_aside(team, cli, monkeypatch):
    names = [open_spool().write([event()])]
    team.configure(env="MOON")
    waiting = cli("flush")
    assert (waiting.exit_code, "The server's settings cannot" in waiting.output) == (75, True)
    team.use(monkeypatch, READ_TOKEN)
    assert (cli("flush").exit_code, open_spool().names()) == (2, names)


@pytest.mark.parametrize("code", [200, 302, 404])
def test_another_kind_of_server_passes_no_gate_and_takes_no_input(code, cli, woken, monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(code)
            self.send_header("Location", "/login")
            self.end_headers()
            self.wfile.write(b"<html>Sign in</html>")

    with HTTPServer(("127.0.0.1", 0), Handler) as other:
        threading.Thread(target=other.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("LINEFERRY_URL", f"http://127.0.0.1:{other.server_port}")
        handover.hand_over([event()], may_wait=True)
        results = [cli("gate", "orders"), cli("flush")]
        other.shutdown()
    assert [(each.exit_code, "Check that LINEFERRY_URL" in each.output) for each in results] == [
        (2, True)
    ] * 2
    assert len(open_spool().names()) == 1


def test_tls_needs_a_certificate_that_the_machine_trusts(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.send_header("Content-Length", str(len(body := b'{"result": ["PROD"]}')))
            self.end_headers()
            self.wfile.write(body)

    def envs():
        http._tls.cache_clear()
        with lineferry.open_catalog() as catalog:
            return catalog.envs

    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path("ca.pem")
    with HTTPServer(("127.0.0.1", 0), Handler) as proxy:
        proxy.socket = context.wrap_socket(proxy.socket, server_side=True)
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("LINEFERRY_URL", f"https://127.0.0.1:{proxy.server_port}")
        with pytest.raises(lineferry.StoreError, match="certificate verify failed"):
            envs()
        monkeypatch.setenv("SSL_CERT_FILE", "ca.pem")
        assert envs() == ["PROD"]
        proxy.shutdown()


@pytest.mark.parametrize("url", ["127.0.0.1:1", "http://me:hunter2@127.0.0.1:1", "http://[::1"])
def test_a_bad_address_is_explained_and_not_repeated(url, cli, monkeypatch):
    monkeypatch.setenv("LINEFERRY_URL", url)
    result = cli("status")
    assert (result.exit_code, "must be a URL" in result.output) == (2, True)
    assert url not in result.output


@pytest.mark.slow
def test_the_courier_sends_the_spool_when_the_server_is_back(monkeypatch, couriers):
    with team_server("server") as server:
        server.use(monkeypatch)
        server.stop()
        handover.hand_over([event(outputs=[mysql("b")])], may_wait=True)
        wait_until(handover.CourierFiles().problem.exists)
        server.start()
        wait_until(lambda: not open_spool().names())
        assert status("shop.b").name == "shop.b"


@pytest.mark.slow
@pytest.mark.sqlite
def test_replicas_keep_events_in_postgres_and_outlast_its_restart(postgres, shop, monkeypatch):
    store = {"LINEFERRY_STORE": postgres.url(postgres.create_database())}
    with team_server("a", "--no-flush", **store) as a, team_server("b", **store) as b:
        a.use(monkeypatch)
        lineferry.ingest(shop())
        b.use(monkeypatch)
        assert gate("orders").passed
        for minute, outcome in enumerate(["fail", "pass"], 1):
            lineferry.ingest(shop(outcome, minute))
            assert gate("orders").passed == (outcome == "pass")
        postgres.restart()
        assert gate("orders").passed
        table = {"namespace": "postgres://db:5432", "name": "shop.public.orders"}
        a.post("/lineage", json=event("FAIL", at=10**7, outputs=[table])).raise_for_status()
        a.stop()
        assert not a.home.exists()
        assert not gate("orders").passed


@pytest.mark.slow
def test_a_server_whose_database_is_down_acknowledges_nothing(closed_port, shop, cli, monkeypatch):
    store = f"postgresql://postgres@127.0.0.1:{closed_port}/db"
    with team_server("server", LINEFERRY_STORE=store) as server:
        server.use(monkeypatch)
        assert server.post("/lineage", json=event()).status_code == 503
        assert (cli("ingest", "-c", shop()).exit_code, cli("gate", "orders").exit_code) == (75, 2)
        metrics = server.metrics()
        assert (metrics["store_up"], "alerts_waiting" in metrics) == (0, False)


@pytest.mark.slow
@pytest.mark.sqlite
def test_on_postgres_a_tasks_event_outlasts_its_home(postgres, woken, monkeypatch):
    monkeypatch.setenv("LINEFERRY_STORE", postgres.url(postgres.create_database()))
    handover.hand_over([event()], may_wait=True)
    assert (open_spool().names(), lineferry.flush(home="another").jobs) == ([], 1)
