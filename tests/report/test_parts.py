"""The page's data, held against the queries, and the file's against the server's."""

import os
import subprocess
import sys

import msgspec
import pytest

import lineferry
from lineferry import clock
from lineferry.report.parts import PageParts
from lineferry.store import Store
from tests.report import morning
from tests.support.facts import check, reads, result, table
from tests.support.pages import unpacked_page
from tests.support.recipes import submit_facts


def plain(record):
    return msgspec.json.decode(msgspec.json.encode(record))


def test_the_data_agree_with_the_queries_and_are_the_same_either_way():
    morning.record()
    with Store.snapshot(None) as store, lineferry.open_catalog() as catalog:
        parts, names = PageParts(store, clock.now()), ("schemas", "code", "links", "details")
        overview = parts.overview(None)
        whole = dict(zip(names, map(plain, parts.read(names, parts.all_nodes())), strict=True))
        for number, node in enumerate(overview.nodes):
            for part in names:
                alone = plain(PageParts(store, clock.now()).by_urn(part, [node.urn])[node.urn])
                assert alone == whole[part][number], (part, node.name)
            columns = [
                [c.name, c.type, c.description, list(c.tags)]
                for c in catalog.schema(node.urn).columns
            ]
            assert whole["schemas"][number].get("columns", []) == columns
        first = {cause.urn for node in overview.nodes for cause in catalog.why(node.urn).causes}
        assert {overview.nodes[n].urn for cause in overview.causes for n in cause.tables} == first
        assert len(first) == 4


# In a process without other threads, since it forks. `late` records while the worker starts.
WRITE = """
import sys, lineferry
from lineferry.report import content
from tests.support.facts import reads
from tests.support.recipes import submit_facts

way, read = sys.argv[1], content._content
content.clock.now = lambda: 1_800_000_000_000
content._ENTITIES_WORTH_A_WORKER = 10**9 if way == "alone" else 0

def reading(parts, snapshot, workers, datahub_ui):
    print(workers is not None)
    if way == "late":
        submit_facts([reads("late", "a_late_one", "t1")])
    return read(parts, snapshot, workers, datahub_ui)

content._content = reading
lineferry.write_report(None, f"{way}.html")
"""


@pytest.mark.slow
def test_a_spare_core_changes_nothing_in_the_file_even_if_the_store_changes_meanwhile():
    chain = [reads(f"t{n}", f"t{n}", f"t{n + 1}") for n in range(450)]
    checks = [f(f"c{n}", on=table(f"t{n}")) for n in range(450) for f in (check, result)]
    submit_facts([*chain, *checks])
    pages, has_spare = {}, len(os.sched_getaffinity(0)) > 1
    for way in ("alone", "shared", "late"):
        paths = {"PYTHONPATH": os.pathsep.join(sys.path)}
        done = subprocess.run(
            [sys.executable, "-c", WRITE, way],
            env=os.environ | paths,
            capture_output=True,
            text=True,
        )
        assert done.stdout == f"{has_spare and way != 'alone'}\n", done.stderr
        pages[way] = sorted(filter(None, unpacked_page(f"{way}.html").splitlines()))
    assert pages["alone"] == pages["shared"] == pages["late"]
