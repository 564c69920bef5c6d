"""Follows an example's README as a reader would, in a copy of the examples.

A command must exit with 0, unless its line ends in a comment such as `# exits with 1`.
"""

import json
import os
import shlex
import shutil
from contextlib import contextmanager

from lineferry.queries import open_catalog
from tests.support.airflow import PATIENCE, DagRun, installed
from tests.support.check_names import check_name
from tests.support.manual import blocks, run_in_shell
from tests.support.tools import ROOT

_QUERY = """
import duckdb, json, sys
with duckdb.connect(sys.argv[1]) as database:
    print(json.dumps(database.execute(sys.argv[2]).fetchall()))
"""
_LEFT_BY_A_RUN = shutil.ignore_patterns(".run", "*.duckdb*", "target", "logs")


class Reader:
    def __init__(self, name, checkout, environment):
        shutil.copytree(ROOT / "examples", checkout / "examples", ignore=_LEFT_BY_A_RUN)
        for shared in (".envs", "soda_checks", "tests"):
            (checkout / shared).symlink_to(ROOT / shared)
        self.folder = checkout / "examples" / name
        self.home = self.folder / ".run" / "lineferry"
        self._environment = environment
        self._blocks = blocks(self.folder / "README.md", "sh")

    def follow_next_block(self):
        """What each command printed, by the command."""
        lines = self._blocks.pop(0).splitlines()
        parts = (line.partition("# exits with") for line in lines)
        return {line.strip(): self.run(line, int(code or 0)) for line, _, code in parts}

    def run(self, command, exit_code=0):
        """As in one shell, what a command exports stays for the next."""
        ended, output, self._environment = run_in_shell(
            command, self._environment, self.folder, timeout=PATIENCE
        )
        assert ended == exit_code, f"{command}\n{output[-6000:]}"
        return output

    def select(self, database, what):
        """The one number that a query of a DuckDB file gives."""
        ((number,),) = self.execute(database, f"select {what}")
        return number

    def execute(self, database, sql):
        return json.loads(self.run(shlex.join(["python", "-c", _QUERY, database, sql])))

    def checks(self, table):
        with open_catalog(self.home) as catalog:
            return {check.name: check.health.value for check in catalog.status(table).checks}

    @property
    def finished(self):
        return not self._blocks


@contextmanager
def following(name, folder, hub, **variables):
    ambient = {name: os.environ[name] for name in ("PATH", "HOME")}
    reader = Reader(name, folder, ambient | {"DATAHUB_GMS_URL": hub.url} | variables)
    yield reader
    assert reader.finished, "the README has commands that the test did not run"


@contextmanager
def following_with_airflow(name, folder, hub, postgres, **variables):
    """The harness spares each example a migration, and ends the processes that it leaves."""
    with installed(3, folder, postgres) as airflow:
        variables = airflow.environment | variables
        with following(name, airflow.folder, hub, **variables) as reader:
            airflow.home = reader.home
            yield reader, airflow


def last_run(airflow):
    return DagRun(airflow, *airflow.query("SELECT dag_id, run_id FROM dag_run ORDER BY id")[-1])


def libpq_variables(postgres):
    return {"PGHOST": postgres.host, "PGPORT": str(postgres.port), "PGUSER": postgres.user}


def results(hub, dataset):
    """Each check's results in DataHub, the oldest first, by its description."""
    return {
        check_name(info): [event["result"] for event in reversed(hub.events(urn))]
        for urn, info in hub.assertions(dataset).items()
    }


def outcomes(hub, dataset):
    return {
        check: [result["nativeResults"]["outcome"] for result in history]
        for check, history in results(hub, dataset).items()
    }


def upstream_of(edges, urn):
    found = [urn]
    for each in found:
        found += {up for up, down in edges if down == each and up not in found}
    return set(found[1:])
