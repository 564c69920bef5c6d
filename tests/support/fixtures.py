import os
import sys
import time
import uuid
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

import psutil
import pytest
from click.testing import CliRunner

from lineferry.cli import main
from tests.support.datahub import FakeDataHub
from tests.support.manual import PageReader
from tests.support.postgres import running_postgres
from tests.support.tools import free_port


@pytest.fixture
def hub():
    """The DataHub double. No test may cause a write that the real server would drop in silence."""
    with FakeDataHub() as double:
        yield double
        assert double.skipped == []


@pytest.fixture
def cli():
    """Run a command in this process. A traceback fails the test."""

    def run(*arguments):
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)

    return run


@pytest.fixture
def manual(hub, monkeypatch):
    """Opens a page to follow. Its DataHub is the double, and its server gets a free port."""
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    def open_page(page, replacements=None, **options):
        usual = {"5000": free_port(), "http://localhost:8080": hub.url}
        return readers.enter_context(PageReader(page, usual | (replacements or {}), **options))

    with mock.patch.dict(os.environ), ExitStack() as readers:
        yield open_page


@pytest.fixture(scope="session")
def s3_endpoint():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@dataclass
class Bucket:
    name: str
    endpoint: str
    client: object

    @property
    def aws_connection(self):
        return {"aws_region": "us-east-1", "aws_endpoint_url": self.endpoint}

    def put(self, key, body):
        self.client.put_object(Bucket=self.name, Key=key, Body=body)
        return f"s3://{self.name}/{key}"


@pytest.fixture
def bucket(s3_endpoint):
    import boto3

    client = boto3.client("s3", endpoint_url=s3_endpoint, region_name="us-east-1")
    name = f"bucket-{uuid.uuid4().hex[:8]}"
    client.create_bucket(Bucket=name)
    return Bucket(name, s3_endpoint, client)


@pytest.fixture(scope="session")
def postgres():
    with running_postgres() as server:
        yield server


@pytest.fixture
def pauses(monkeypatch):
    """The backoff's pauses, which pass on a clock of their own instead of taking time."""
    taken = []
    clock = SimpleNamespace(sleep=taken.append, monotonic=lambda: sum(taken))
    monkeypatch.setattr("lineferry.datahub.delivery.backoff.time", clock)
    return taken


@pytest.fixture
def days_later(monkeypatch):
    """Call it to move lineferry's clock forward."""
    real = time.time_ns

    def move(days):
        monkeypatch.setattr(
            "lineferry.clock.time", SimpleNamespace(time_ns=lambda: real() + days * 86_400 * 10**9)
        )

    return move


@pytest.fixture
def couriers(workspace, monkeypatch):
    """Lists the couriers that this test started, which end with it."""

    def started_here():
        return [
            each
            for each in psutil.process_iter(["cwd", "cmdline"])
            if each.info["cwd"] == str(workspace.resolve())
            and "lineferry_airflow.courier" in (each.info["cmdline"] or ())
        ]

    monkeypatch.setattr("lineferry_airflow.options.conn_id", lambda: "datahub_rest_default")
    yield started_here
    for courier in started_here():
        courier.kill()
