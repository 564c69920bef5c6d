"""What keeps a project of thousands of models quick and small. benchmarks/ measures it."""

import json
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

import lineferry
from tests.support.recipes import recipe, write_yaml

WITH_WORKERS = """
import os
from lineferry.sources import dbt
from lineferry.cli import main

dbt._WORTH_A_WORKER = 0
os.sched_getaffinity = lambda _: range({cores})
main()
"""


def test_nothing_is_sent_until_every_model_is_recorded(hub, project):
    requests_so_far = defaultdict(list)
    for number in range(3):
        project.model(f"m{number}")
    lineferry.ingest(
        recipe("dbt", hub, **project.write()),
        progress=lambda step, *_: requests_so_far[step].append(len(hub.requests)),
    )
    assert requests_so_far["Tracing and recording models"] == [0, 0, 0]
    assert requests_so_far["Sending to DataHub"][0] > 0
    assert len(hub.urns("dataset")) == 6


def test_workers_find_what_one_process_finds_even_among_tables_of_one_name(project):
    orders = project.model("orders", columns=["id", "amount"])
    project.add("sources", "source.shop.old.orders", columns=["code"], schema="old")
    partly_known = project.source("notes", columns=None, docs={"id": {}})
    project.model("plain", "select * from shop.public.orders", orders, columns=None)
    project.model("namesake", "select * from shop.old.orders", orders, columns=None)
    project.model("more", "select note from shop.public.notes", partly_known, columns=["note"])
    project.model("broken", "select from (", orders)
    sink = {"sink": {"type": "file", "config": {"filename": "out.json"}}}
    write_yaml("dbt.yml", recipe("dbt", **project.write()) | sink)

    def aspects(cores):
        program = WITH_WORKERS.format(cores=cores)
        command = [sys.executable, "-c", program, "ingest", "-c", "dbt.yml", "--home", f"h{cores}"]
        subprocess.run(command, check=True)
        return [each["aspect"] for each in json.loads(Path("out.json").read_text())]

    alone = aspects(1)
    assert all(f"PROD),{column})" in str(alone) for column in ("amount", "code", "note"))
    assert aspects(3) == alone


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(("levels", "exit_code"), [(290, 0), (400, 2), (2_000_000, 2)])
def test_the_limit_on_depth_holds_where_a_worker_checks_it(project, encoding, levels, exit_code):
    # In UTF-16, the quote is a byte away from its backslash, and seems to end the string.
    project.model("orders", meta={"quote": '"', "x": "deep"})
    write_yaml("dbt.yml", recipe("dbt", **project.write()))
    manifest = Path("manifest.json")
    text = manifest.read_text().replace('"deep"', "[" * levels + "]" * levels)
    manifest.write_text(text, encoding=encoding)
    command = [sys.executable, "-c", WITH_WORKERS.format(cores=2), "ingest", "-c", "dbt.yml"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "nested over 300" in done.stderr) == (exit_code, exit_code == 2)
