"""`gate` and walks through `lineferry serve`, at rest and while it records a large upload."""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from itertools import cycle
from pathlib import Path

from measuring import LINEFERRY, QUIET, ROOT

import lineferry

sys.path.append(str(ROOT))
from tests.support.postgres import running_postgres

ROUNDS = 100
QUERIES = {
    "gate": lambda catalog, table: catalog.gate(table),
    "gate --upstream": lambda catalog, table: catalog.gate(table, upstream=True),
    "upstream": lambda catalog, table: catalog.upstream(table),
    "downstream": lambda catalog, table: catalog.downstream(table),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=10_000)
    parser.add_argument("--store", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--keep", type=Path, help="write the project to this folder, or reuse it")
    arguments = parser.parse_args()
    database = running_postgres(fsync=True) if arguments.store == "postgres" else nullcontext()
    with tempfile.TemporaryDirectory() as scratch, database as postgres:
        folder = Path(scratch)
        generator = Path(__file__).with_name("make_dbt_project.py")
        size = ["--models", str(arguments.models)]
        project = (arguments.keep or folder / "project").resolve()
        if not (project / "truth.json").exists():
            subprocess.run([sys.executable, generator, project, *size], check=True)
        for file in project.glob("*.json"):
            (folder / file.name).symlink_to(file)
        megabytes = sum(each.stat().st_size for each in folder.glob("[mcr]*.json")) / 1e6
        print(f"{arguments.models:,} models, {megabytes:.0f} MB of artifacts", flush=True)
        with serving(folder, postgres.url("postgres") if postgres else ""):
            run(folder)


def run(folder: Path) -> None:
    names = sorted(json.loads((folder / "truth.json").read_text())["relations"].values())
    tables = random.Random(0).sample(names, min(ROUNDS, len(names)))
    began = time.perf_counter()
    assert upload(folder, "PROD").wait() == 0
    print(f"The first upload took {time.perf_counter() - began:.1f} s")
    left = iter(tables)
    show("At rest", ask(tables, lambda: next(left, None) is not None))
    # Into another env, so that all of it is new to the store.
    ingest = upload(folder, "DEV")
    show("During an ingest", ask(tables, lambda: ingest.poll() is None))
    assert ingest.returncode == 0


@contextmanager
def serving(folder: Path, store: str) -> Iterator[None]:
    os.environ.update(QUIET, HOME=str(folder), LINEFERRY_HOME=str(folder / "home"))
    command = [LINEFERRY, "serve", "--port", "0", "--max-rate", "10000"]
    environment = os.environ | {"LINEFERRY_STORE": store}
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            os.environ["LINEFERRY_URL"] = server.stdout.readline().split()[1]
            yield
        finally:
            server.terminate()


def upload(folder: Path, env: str) -> subprocess.Popen:
    config = {
        "manifest_path": "manifest.json",
        "catalog_path": "catalog.json",
        "run_results_paths": ["run_results.json"],
        "target_platform": "postgres",
        "env": env,
    }
    (folder / "recipe.yml").write_text(json.dumps({"source": {"type": "dbt", "config": config}}))
    command = [LINEFERRY, "ingest", "-c", "recipe.yml"]
    return subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)


def ask(tables: list[str], goes_on: Callable[[], bool]) -> dict[str, list[float]]:
    """The milliseconds of each answer, as its caller sees them."""
    times = defaultdict(list)
    for table in cycle(tables):
        if not goes_on():
            break
        for label, query in QUERIES.items():
            began = time.perf_counter()
            with lineferry.open_catalog(env="PROD") as catalog:
                query(catalog, table)
            times[label].append((time.perf_counter() - began) * 1000)
    return times


def show(title: str, times: dict[str, list[float]]) -> None:
    print(title)
    for label, taken in times.items():
        median, slow = statistics.median(taken), statistics.quantiles(taken, n=20)[-1]
        print(
            f"  {label:18}median {median:5.1f} ms, 95% {slow:6.1f} ms, of {len(taken)}", flush=True
        )


if __name__ == "__main__":
    main()
