"""`--to-spool`, and the warning for a home that records what belongs in a shared spool."""

from pathlib import Path

import pytest

from lineferry.spool import open_spool
from tests.support import soda
from tests.support.recipes import recipe, write_yaml

WARNING = "has never drained that spool"


@pytest.fixture(autouse=True)
def _shared_spool(bucket, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", bucket.endpoint)
    monkeypatch.setenv("LINEFERRY_SPOOL", f"s3://{bucket.name}/spool/")
    soda.write_scan(0, soda.check("row_count > 0", "fail"))
    place = {"pipeline": "daily", "platform": "postgres", "database": "shop", "schema": "sales"}
    write_yaml("soda.yml", recipe("soda", results_path="scans/*.json", **place))


def test_ingest_leaves_the_source_for_the_home_that_drains(cli):
    result = cli("ingest", "-c", "soda.yml", "--to-spool", "--home", "pod")
    assert (result.exit_code, Path("pod").exists(), WARNING in result.output) == (0, False, False)
    assert "1 fail" in result.output
    assert f"Spooled  in {open_spool().location}" in result.output
    assert (cli("flush").exit_code, cli("gate", "orders").exit_code) == (0, 1)


def test_bad_input_or_a_flag_that_cannot_travel_spools_nothing(cli):
    write_yaml("bad.yml", recipe("dbt", manifest_path="soda.yml"))
    for arguments in (["bad.yml"], ["soda.yml", "--full"], ["soda.yml", "--dry-run"]):
        assert cli("ingest", "--to-spool", "-c", *arguments).exit_code == 2
    assert open_spool().names() == []


@pytest.mark.sqlite
def test_a_home_is_warned_until_it_has_drained_that_very_spool(cli, bucket, monkeypatch):
    assert WARNING in cli("ingest", "-c", "soda.yml").output
    cli("flush")
    assert WARNING not in cli("ingest", "-c", "soda.yml").output
    monkeypatch.setenv("LINEFERRY_SPOOL", f"s3://{bucket.name}/other")
    assert WARNING in cli("ingest", "-c", "soda.yml").output


@pytest.mark.tools
@pytest.mark.sqlite
def test_scan_keeps_sodas_exit_code(cli, hub, monkeypatch):
    soda.Warehouse(hub, monkeypatch).execute("create table orders (id int)")
    Path("checks.yml").write_text("checks for orders:\n  - row_count > 0\n")
    scan = ["scan", "--pipeline", "daily", "-d", "shop", "-c", "configuration.yml", "checks.yml"]
    assert (cli(*scan, "--to-spool").exit_code, hub.urns()) == (2, set())
    assert (cli("flush").exit_code, cli("gate", "orders").exit_code) == (0, 1)
    assert WARNING in cli(*scan, "--home", "pod").output
