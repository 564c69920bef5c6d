"""The queries on a large store, as whole processes, each asked of the table that costs it most."""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from graphlib import TopologicalSorter
from pathlib import Path

import msgspec
from measuring import LINEFERRY, QUIET

from lineferry import clock
from lineferry.model import Result
from lineferry.store import Store

ROUNDS = 7


@contextmanager
def large_store(description: str) -> Iterator[Path]:
    """The folder of the store that the command line asks for."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--models", type=int, default=10_000)
    parser.add_argument("--days", type=int, default=30, help="daily results for each check")
    parser.add_argument("--keep", type=Path, help="build the store in this folder, or reuse it")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).resolve()
        if not (folder / "home").exists():
            build_store(folder, arguments.models, arguments.days)
        yield folder


def main() -> None:
    with large_store(__doc__) as folder:
        time_queries(folder)
        ours = seconds([LINEFERRY, "--help"], folder)
        theirs = seconds([sys.executable, "-c", "import datahub.entrypoints"], folder)
        show("lineferry --help", ours)
        show("importing DataHub's CLI", theirs, f"{theirs / ours:.0f} times as long")


def build_store(folder: Path, models: int, days: int) -> None:
    generator = Path(__file__).with_name("make_dbt_project.py")
    subprocess.run([sys.executable, generator, folder, "--models", str(models)], check=True)
    source = {
        "manifest_path": "manifest.json",
        "catalog_path": "catalog.json",
        "run_results_paths": ["run_results.json"],
        "target_platform": "postgres",
    }
    (folder / "recipe.yml").write_text(json.dumps({"source": {"type": "dbt", "config": source}}))
    print(run([LINEFERRY, "ingest", "-c", "recipe.yml"], folder))
    with Store.open(folder / "home") as store, store.transaction():
        rows = store.db.execute("SELECT body FROM results").fetchall()
        results = [msgspec.json.decode(body, type=Result) for (body,) in rows]
        store.db.execute("DELETE FROM results")
        shift = clock.now() - max(each.at for each in results)
        for day in reversed(range(days)):
            for result in results:
                at = result.at + shift - day * clock.DAY
                store.results.add(msgspec.structs.replace(result, at=at), scope=1, version=1)


def time_queries(folder: Path) -> None:
    truth = json.loads((folder / "truth.json").read_text())
    edges, names = truth["table_edges"], truth["relations"]
    mart, above = furthest_reaching([(target, source) for source, target in edges])
    root, below = furthest_reaching(edges)
    column, _ = furthest_reaching([((a, x), (b, y)) for a, x, b, y in truth["column_edges"]])
    commands = {
        f"upstream, {above:,} tables": ["upstream", names[mart]],
        f"downstream, {below:,} tables": ["downstream", names[root]],
        f"downstream --json, {below:,} tables": ["downstream", names[root], "--json"],
        "downstream --column": ["downstream", names[column[0]], "--column", column[1]],
        "gate": ["gate", names[mart]],
        f"gate --upstream, {above:,} tables": ["gate", names[mart], "--upstream"],
        "status of one table": ["status", names[mart]],
    }
    for label, command in commands.items():
        show(label, seconds([LINEFERRY, *command], folder))
    show("status of all tables", seconds([LINEFERRY, "status"], folder, rounds=3))


def furthest_reaching(edges: Sequence[Sequence]) -> tuple:
    """The node from which most others can be reached, and how many those are."""
    targets = defaultdict(list)
    for source, target in edges:
        targets[source].append(target)
    reach: dict[object, set] = {}
    for node in TopologicalSorter(targets).static_order():
        reach[node] = set(targets[node]).union(*(reach[each] for each in targets[node]))
    best = max(reach, key=lambda node: len(reach[node]))
    return best, len(reach[best])


def seconds(command: Sequence[object], folder: Path, rounds: int = ROUNDS) -> float:
    times = []
    for _ in range(rounds):
        started = time.perf_counter()
        run(command, folder)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def run(command: Sequence[object], folder: Path) -> str:
    environment = QUIET | {"HOME": str(folder), "LINEFERRY_HOME": str(folder / "home")}
    done = subprocess.run(
        list(map(str, command)), cwd=folder, env=environment, capture_output=True, text=True
    )
    # A gate that says no has still done its work.
    if done.returncode and not done.stdout.startswith("Blocked"):
        sys.exit(f"{command} exited with {done.returncode}:\n{done.stderr[-3000:]}")
    return done.stdout


def show(label: str, taken: float, note: str = "") -> None:
    print(f"{label:40}{taken:6.2f} s  {note}".rstrip(), flush=True)


if __name__ == "__main__":
    main()
