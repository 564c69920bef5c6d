"""What Cosmos's callback costs one task of a large project, and what all its tasks cost the store.

Each model is one task, which builds and tests it. The tasks arrive in the order of the build.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

from measuring import LINEFERRY, ROOT, measure, running_sink

from lineferry.spool import FolderSpool
from lineferry_airflow import dbt_excerpt

TIMED_TASKS = 10


def results_by_task(target: Path) -> Iterator[dict[str, Any]]:
    nodes = json.loads((target / "manifest.json").read_bytes())["nodes"]
    whole = json.loads((target / "run_results.json").read_bytes())
    tasks: dict[str, list[object]] = {}
    for result in whole["results"]:
        name = result["unique_id"]
        tasks.setdefault(nodes[name].get("attached_node") or name, []).append(result)
    for number, results in enumerate(tasks.values()):
        metadata = whole["metadata"] | {"invocation_id": f"task-{number}"}
        yield whole | {"metadata": metadata, "results": results}


def line_of(target: Path, results: dict[str, Any]) -> tuple[bytes, float]:
    (target / "run_results.json").write_text(json.dumps(results))
    began = time.perf_counter()
    line = dbt_excerpt.excerpt_line(target, {}, "shop", None)
    assert line
    return line, time.perf_counter() - began


def all_lines(target: Path, tasks: list[dict[str, Any]]) -> list[bytes]:
    """With the manifest skimmed once, which only saves this benchmark time."""
    read = dbt_excerpt._read
    once = cache(read)

    def reading(path: Path, shape: type) -> object:
        return (once if path.name == "manifest.json" else read)(path, shape)

    with patch.object(dbt_excerpt, "_read", reading):
        return [line_of(target, each)[0] for each in tasks]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=2000)
    models = parser.parse_args().models
    with tempfile.TemporaryDirectory() as folder, running_sink() as sink:
        target, home = Path(folder, "target"), Path(folder, "home")
        maker = ROOT / "benchmarks/make_dbt_project.py"
        subprocess.run([sys.executable, maker, target, "--models", str(models)], check=True)
        (target / "sources.json").unlink(missing_ok=True)
        tasks = list(results_by_task(target))
        seconds = [line_of(target, each)[1] for each in tasks[:: len(tasks) // TIMED_TASKS]]
        lines = all_lines(target, tasks)
        print(f"manifest: {(target / 'manifest.json').stat().st_size / 1e6:.1f} MB")
        print(f"a task: {1000 * statistics.median(seconds):.0f} ms, the median of {len(seconds)}")
        print(f"its line: {statistics.median(map(len, lines)) / 1e3:.0f} kB, the median")
        spool = FolderSpool(home / "spool")
        for line in lines:
            spool.write([line])
        os.environ["DATAHUB_GMS_URL"] = sink.url
        cost = measure([LINEFERRY, "flush", "--home", home], Path(folder))
        print(f"flush of {len(lines):,} tasks: {cost}, {sink.take_count():,} proposals")


if __name__ == "__main__":
    main()
