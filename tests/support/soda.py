"""Soda results for tests, made up or from the real Soda, and how the DataHub double shows them."""

import json
import subprocess
import uuid
from datetime import datetime, timedelta, timezone
from pathlib import Path

import yaml

from lineferry.soda import run_scan
from tests.support.check_names import check_name
from tests.support.recipes import dataset, ingest, write_yaml
from tests.support.tools import DATA, tool

SAMPLES = DATA / "soda"
START = datetime(2026, 1, 15, tzinfo=timezone.utc)
SCAN_ERROR = "The Soda scan"
QUERY_ERROR = 'Query execution error in 1.shop.orders.aggregation[0]: column "x" does not exist\n'


def table(name):
    return dataset("postgres", f"shop.sales.{name}")


def check(line, outcome="pass", *, on="orders", file="checks.yml", value=1, **options):
    """A check as Soda 3 reports it. `on` is what follows `checks for`."""
    header = f"checks for {on}" if on else "checks"
    options = {name.replace("_", " "): option for name, option in options.items()}
    with_options = yaml.safe_dump({header: [{line: options}]}, allow_unicode=True)
    return {
        "name": options.get("name", line),
        "definition": with_options if options else f"{header}:\n  {line}",
        "location": {"filePath": file},
        "dataSource": "shop",
        "outcome": outcome,
        "diagnostics": {"value": value},
    }


def write_scan(second, *checks, errors=(), lost=(), name="Soda Core CLI", **fields):
    """Write a results file. `lost` holds the table and name of each check that Soda left out."""
    for line, each in enumerate(checks):
        each["location"].setdefault("line", line)
    logs = [{"level": "error", "message": message} for message in errors]
    for on, lost_name in lost:
        logs.append({"level": "info", "message": f"    {on} in shop"})
        logs.append({"level": "info", "message": f"      {lost_name} [NOT EVALUATED]"})
    scan = {
        "definitionName": name,
        "defaultDataSource": "shop",
        "scanStartTimestamp": (START + timedelta(seconds=second)).isoformat(),
        "hasErrors": bool(errors),
        "checks": checks,
        "logs": logs,
    }
    path = Path("scans", f"{uuid.uuid4().hex}.json")
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(scan | fields))
    return path


def read_scans(hub, *paths, **options):
    place = {"pipeline": "daily", "platform": "postgres", "database": "shop", "schema": "sales"}
    given = {name: value for name, value in (place | options).items() if value is not None}
    return ingest("soda", hub, results_path=list(map(str, paths)), **given)


def latest_results(hub, table_urn):
    """The latest result of each check on a table's page, by its name without the pipeline."""
    return {
        check_name(info).partition("] ")[2]: hub.events(urn)[0]["result"]
        for urn, info in hub.assertions(table_urn).items()
        if hub.events(urn)
    }


def outcomes(hub, table_urn):
    results = latest_results(hub, table_urn)
    return {name: result["nativeResults"]["outcome"] for name, result in results.items()}


def run_in_duckdb(path, sql, environment="soda3"):
    """With that environment's DuckDB, so that Soda can open the file."""
    program = "import duckdb, sys; duckdb.connect(sys.argv[1]).execute(sys.argv[2])"
    subprocess.run([tool(environment, "python"), "-c", program, path, sql], check=True)


class Warehouse:
    """A database called `shop` that the real Soda 3 scans, reporting to `hub`."""

    def __init__(self, hub, monkeypatch, postgres=None):
        monkeypatch.setenv("LINEFERRY_SODA_PYTHON", str(tool("soda3", "python")))
        monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
        self._postgres = postgres
        self.source = {"type": "duckdb", "path": "shop.duckdb"}
        self._prefix = "shop.main"
        if postgres:
            self._database = postgres.create_database()
            self._prefix = f"{self._database}.public"
            self.source = {
                "type": "postgres",
                "host": postgres.host,
                "port": postgres.port,
                "username": postgres.user,
                "database": self._database,
            }
        self.configure()

    def configure(self, **changes):
        write_yaml("configuration.yml", {"data_source shop": self.source | changes})

    def execute(self, sql):
        if self._postgres:
            self._postgres.execute(self._database, sql)
        else:
            run_in_duckdb("shop.duckdb", sql)

    def urn(self, name):
        return dataset(self.source["type"], f"{self._prefix}.{name}")

    def scan(self, *arguments, **variables):
        given = [f"--variable={name}={value}" for name, value in variables.items()]
        common = ["-d", "shop", "-c", "configuration.yml"]
        return run_scan([*common, *given, *map(str, arguments)], pipeline="daily")
