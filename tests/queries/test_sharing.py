"""Large answers, of which a spare core makes a part."""

import os
import subprocess
import sys

import msgspec
import pytest

from lineferry.model import Outcome
from lineferry.queries import open_catalog
from tests.support.facts import NOON, check, reads, result, table
from tests.support.pages import unpacked_page
from tests.support.recipes import submit_facts

# In a process without other threads, since it forks. `late` records just before the worker reads.
COMMAND = f"""
import sys
from lineferry import clock
from lineferry._util.parallel import Workers
from lineferry.cli import main
from lineferry.queries import sharing
from tests.support.facts import check, table
from tests.support.recipes import submit_facts

way, map_ahead = sys.argv[1], Workers.map_ahead
clock.now = lambda: {NOON}
sharing._ENTITIES_WORTH_A_WORKER = 10**9 if way == "alone" else 0

def sharing_out(*arguments):
    print("shared", file=sys.stderr)
    if way == "late":
        submit_facts([check(f"late {{n}}", on=table(f"t{{n}}")) for n in range(450)])
    return map_ahead(*arguments)

Workers.map_ahead = sharing_out
main(sys.argv[2:])
"""
WAYS = ("alone", "shared", "late")


@pytest.fixture(autouse=True)
def _long_chain():
    chain = [reads(f"t{n}", f"t{n}", f"t{n + 1}") for n in range(450)]
    checks = [f(f"c{n}", on=table(f"t{n}")) for n in range(450) for f in (check, result)]
    submit_facts([*chain, *checks, result("c300", Outcome.FAIL, on=table("t300"), run="again")])


def run(way, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", COMMAND, way, *arguments],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        capture_output=True,
    )
    is_shared = way != "alone" and len(os.sched_getaffinity(0)) > 1
    assert (done.returncode, done.stderr) == (0, b"shared\n" if is_shared else b"")
    return done.stdout


@pytest.mark.slow
def test_the_report_is_the_same_even_if_the_store_changes_meanwhile():
    pages = []
    for way in WAYS:
        run(way, "report", "-o", f"{way}.html")
        pages.append(sorted(filter(None, unpacked_page(f"{way}.html").splitlines())))
    assert pages[0] == pages[1] == pages[2]


@pytest.mark.slow
def test_the_json_of_all_tables_is_that_of_the_catalog(monkeypatch):
    monkeypatch.setattr("lineferry.clock.now", lambda: NOON)
    with open_catalog() as catalog:
        expected = msgspec.json.format(msgspec.json.encode(catalog.statuses())) + b"\n"
    assert [run(way, "status", "--json") == expected for way in WAYS] == [True] * 3
