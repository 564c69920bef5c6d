"""A real checkpoint, with the action, against PostgreSQL."""

import os
import subprocess
from pathlib import Path

import pytest

import lineferry
from lineferry.spool import open_spool
from tests.alerts.receivers import Hook
from tests.support.datahub import FakeDataHub
from tests.support.recipes import dataset, gate, write_settings
from tests.support.serving import WRITE_TOKEN, team_server
from tests.support.tools import files_with, tool

pytestmark = pytest.mark.tools

TABLES = """
create table orders (id int, email text, amount numeric, status text);
insert into orders values
  (1, 'ann@private.test', 10, 'paid'), (2, null, 777.25, 'sample-status'),
  (3, 'bo@example.com', 20, 'open');
create table "Refunds" as select 1 as id;
"""
SECRETS = ("ann@private.test", "sample-status", "hunter2")


def test_a_checkpoint_reports_here_through_a_server_and_by_way_of_the_spool(
    postgres, hub, cli, monkeypatch
):
    database = postgres.create_database()
    postgres.execute(database, TABLES)
    url = postgres.url(database).replace("://postgres@", "+psycopg2://postgres:hunter2@")
    orders, refunds = (dataset("postgres", f"{database}.public.{t}") for t in ("orders", "Refunds"))
    monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
    with (
        Hook() as hook,
        FakeDataHub() as teams,
        team_server("server", DATAHUB_GMS_URL=teams.url) as server,
    ):
        write_settings(alerts=[{"type": "webhook", "url": hook.url}])
        done = subprocess.run(
            [tool("gx", "python"), Path(__file__).with_name("checkpoint.py"), url, server.url],
            env=os.environ | {"LINEFERRY_TOKEN": WRITE_TOKEN},
            capture_output=True,
            text=True,
        )
        assert done.stdout.split() == ["False"] * 3, done.stderr
        assert (len(hub.assertions(orders)), hub.health(orders), len(hook.posts)) == (15, "FAIL", 1)
        assert (hub.health(refunds), hub.health(dataset("file", "exports.export"))) == ("PASS",) * 2
        assert teams.health(refunds) == "FAIL"
        assert teams.assertions(refunds).keys() == hub.assertions(refunds).keys()

        assert ("wait in" in done.stderr, len(open_spool().names())) == (True, 1)
        assert files_with("home", *SECRETS) + files_with("server", *SECRETS) == []
        lineferry.flush()
        (check,) = hub.assertions(refunds)
        assert (len(hub.events(check)), gate("Refunds").passed) == (2, False)
        assert [each for each in SECRETS if each in str([hub.snapshot(), hook.posts])] == []

    # The saved files are the same validations, and `init` finds out where their tables are.
    Path("lineferry.yml").unlink()
    assert cli("init").exit_code == 0
    assert "hunter2" not in Path("lineferry.yml").read_text()
    before = {urn: len(hub.events(urn)) for urn in hub.assertions(orders)}
    result = cli("ingest", "gx", "--pipeline", "nightly", "--schema", "public")
    assert result.exit_code == 0, result.output
    assert {urn: len(hub.events(urn)) for urn in hub.assertions(orders)} == before
    assert len(hub.events(check)) == 3
