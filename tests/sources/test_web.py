"""https:// paths, against a server with TLS on loopback."""

import ssl
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
import trustme

import lineferry
from lineferry import InputError
from lineferry.demo import DATA
from tests.support.recipes import ingest, recipe
from tests.support.tools import files_with

SIGNATURE = "?se=2026-01-15T09%3A30Z&any=hunter2%2F%3D"
SODA = {"pipeline": "daily", "platform": "athena"}


@pytest.fixture
def web():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path, mark, query = self.path.partition("?")
            if path == "/silent":
                self.rfile.read(1)  # Until the client gives up.
                return
            if path == "/endless":
                self.send_response(200)
                self.end_headers()
                with suppress(OSError):
                    while True:
                        self.wfile.write(b" " * 2**16)
                return
            file = DATA / path.lstrip("/")
            is_allowed = mark + query == SIGNATURE or self.headers["X-Key"] == "hunter2"
            status = 403 if not is_allowed else 200 if file.exists() else 404
            body = file.read_bytes() if status == 200 else b""
            self.send_response(200 if path == "/huge" else status)
            self.send_header("Content-Length", str(2**31 if path == "/huge" else len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path("ca.pem")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.005], daemon=True).start()
        url = f"https://127.0.0.1:{server.server_port}"
        yield SimpleNamespace(url=url, trust={"ca_certificate_path": "ca.pem"})
        server.shutdown()


def test_impact_reads_a_manifest_at_a_signed_address(web, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", "ca.pem")
    found = lineferry.assess_impact(DATA, base=f"{web.url}/manifest.json{SIGNATURE}")
    assert (found.project, found.models) == ("lineferry_demo", ())


@pytest.mark.parametrize("to_spool", [False, True])
def test_a_signed_address_is_read_and_its_signature_goes_nowhere(web, hub, to_spool):
    def at(name):
        return f"{web.url}/{name}{SIGNATURE}"

    Path("scan.json").write_bytes((DATA / "scan.json").read_bytes())
    Path("e.jsonl").write_bytes((DATA / "events.jsonl").read_bytes())
    sources = {
        "dbt": {
            "manifest_path": at("manifest.json"),
            "run_results_paths": [at("run_results.json")],
        },
        "soda": {"results_path": [at("scan.json"), "s*.json"], **SODA},
        "openlineage": {"events_path": [at("events.jsonl"), "*.jsonl"]},
    }
    for source, config in sources.items():
        written = recipe(source, hub, **config, http_connection=web.trust)
        assert "hunter2" not in repr(lineferry.ingest(written, to_spool=to_spool))
    assert files_with("home", "hunter2") == []
    lineferry.flush(recipe("dbt", hub))
    assert hub.urns("dataJob")
    assert {"dbt", "soda"} <= {
        hub.aspect(urn, "dataPlatformInstance")["platform"].split(":")[-1]
        for urn in hub.urns("assertion")
    }
    assert "hunter2" not in str(hub.snapshot())


def test_headers_are_sent_and_do_not_travel(web):
    connection = web.trust | {"headers": {"X-Key": "hunter2"}}
    written = recipe(
        "soda", results_path=f"{web.url}/scan.json", http_connection=connection, **SODA
    )
    assert any(lineferry.ingest(written, to_spool=True).results.values())
    assert files_with("home", "hunter2") == []


@pytest.mark.parametrize(
    ("path", "connection", "words"),
    [
        ("scan.json?any=hunter2", None, "answered 403. If the address is signed"),
        (f"none.json{SIGNATURE}", None, r"none\.json#\w{8} does not exist"),
        (f"manifest.json{SIGNATURE}", None, "is not a Soda scan"),
        (f"huge{SIGNATURE}", None, "over the limit"),
        (f"*.json{SIGNATURE}", None, "lists no files"),
        (f"scan.json{SIGNATURE}", {}, "certificate is not trusted"),
        (f"scan.json{SIGNATURE}", {"ca_certificate_path": "none"}, "names no certificate"),
    ],
)
def test_a_fault_is_named_without_the_signature(web, path, connection, words):
    connection = web.trust if connection is None else connection
    with pytest.raises(InputError, match=words) as raised:
        ingest("soda", results_path=f"{web.url}/{path}", http_connection=connection, **SODA)
    assert "hunter2" not in str(raised.value)


def test_a_server_that_stays_silent_is_named_with_the_option_to_raise(web):
    connection = web.trust | {"read_timeout": 0.05}
    with pytest.raises(InputError, match=r"did not answer in time.*http_connection\.read_timeout"):
        ingest("soda", results_path=f"{web.url}/silent", http_connection=connection, **SODA)


def test_a_download_of_unknown_size_ends_at_the_limit(web, monkeypatch):
    monkeypatch.setattr("lineferry.sources.files.web.MAX_BYTES", 2**20)
    with pytest.raises(InputError, match=r"/endless is over the limit"):
        ingest("dbt", manifest_path=f"{web.url}/endless", http_connection=web.trust)
