"""This checkout beside an earlier commit, taking turns in one run: dbt ingests, status, report."""

import argparse
import compileall
import json
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context
from pathlib import Path

from dbt_ingest import prepare
from measuring import LINEFERRY, ROOT, Cost, measure, median, running_sink

FIRST_RELEASE = "92316a4"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["ingest", "status", "report"])
    parser.add_argument("--commit", default=FIRST_RELEASE)
    parser.add_argument("--models", type=int, help="2,000 for ingest, else 10,000")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument(
        "--keep", type=Path, help="except for ingest: build the stores here, or reuse them"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        trees = {"earlier": unpack(arguments.commit, Path(scratch, "earlier")), "now": ROOT}
        for tree in trees.values():
            compileall.compile_dir(tree / "emitters", quiet=1)
        folder = (arguments.keep or Path(scratch, "project")).resolve()
        if arguments.what == "ingest":
            compare_ingests(trees, folder, arguments.models or 2000, arguments.rounds)
        else:
            compare_query(
                arguments.what, trees, folder, arguments.models or 10_000, arguments.rounds
            )


def unpack(commit: str, folder: Path) -> Path:
    folder.mkdir()
    archive = subprocess.run(["git", "archive", commit], cwd=ROOT, check=True, capture_output=True)
    subprocess.run(["tar", "-x"], cwd=folder, input=archive.stdout, check=True)
    return folder


def lineferry(tree: Path, *arguments: object) -> list[object]:
    return ["env", f"PYTHONPATH={tree / 'emitters'}", LINEFERRY, *arguments]


def compare_ingests(trees: dict[str, Path], project: Path, models: int, rounds: int) -> None:
    costs: dict[tuple[str, str], list[Cost]] = defaultdict(list)
    peaks = {}
    with running_sink() as sink:
        # A child's peak memory is never below its parent's, so this process must stay small.
        with ProcessPoolExecutor(1, get_context("spawn")) as other:
            other.submit(write_edited, prepare(project, models, sink)).result()
        for _ in range(rounds):
            for name, tree in trees.items():
                shutil.rmtree(project / name, ignore_errors=True)
                for run, recipe in (("first", "recipe.yml"), ("edited", "edited.yml")):
                    command = lineferry(tree, "ingest", "-c", recipe, "--home", name)
                    costs[run, name].append(measure(command, project))
        for name, tree in trees.items():
            shutil.rmtree(project / name)
            command = lineferry(tree, "ingest", "-c", "recipe.yml", "--home", name)
            peaks[name] = measure(command, project, with_workers=True).megabytes
    edges = {name: column_edges(project / name) for name in trees}
    for (run, name), measured in sorted(costs.items(), reverse=True):
        print(f"{f'{run} run, {name}':24}{median(measured)}")
    print(f"First run: {share(costs['first', 'now'], costs['first', 'earlier'])} of the time")
    memory = f"{peaks['now']:.0f} MB against {peaks['earlier']:.0f} MB"
    print(f"Peak with workers: {memory}, {peaks['now'] / peaks['earlier']:.0%}")
    print(f"Edited run: {share(costs['edited', 'now'], costs['first', 'now'])} of a first one")
    print(f"Column edges: {len(edges['now']):,}; {len(edges['now'] ^ edges['earlier'])} differ")


def write_edited(project: Path) -> None:
    """Write the next day's manifest and catalog, with other SQL in 1% of the models."""
    recipe = (project / "recipe.yml").read_text()
    for name in ("manifest.json", "catalog.json"):
        artifact = json.loads((project / name).read_text())
        artifact["metadata"]["generated_at"] = "2025-06-03T03:00:00Z"
        models = [
            node for node in artifact["nodes"].values() if node.get("resource_type") == "model"
        ]
        for node in models[::100]:
            for key in ("raw_code", "compiled_code"):
                node[key] = f"select * from ({node[key]}\n) t limit 9"
        (project / f"edited_{name}").write_text(json.dumps(artifact))
        recipe = recipe.replace(name, f"edited_{name}")
    (project / "edited.yml").write_text(recipe)


def column_edges(home: Path) -> set[tuple[str, ...]]:
    query = (
        "SELECT upstream, downstream, columns FROM edges WHERE kind = 'data' AND columns NOTNULL"
    )
    with closing(sqlite3.connect(home / "store.sqlite")) as store:
        return {(a, b, *pair) for a, b, pairs in store.execute(query) for pair in json.loads(pairs)}


def compare_query(
    command: str, trees: dict[str, Path], folder: Path, models: int, rounds: int
) -> None:
    """The earlier commit builds the store, with 30 daily results for each check."""
    if not (folder / "home").exists():
        earlier = trees["earlier"]
        build = f"""import measuring, pathlib, queries
measuring.QUIET["PYTHONPATH"] = {str(earlier / "emitters")!r}
queries.build_store(pathlib.Path({str(folder)!r}), {models}, 30)"""
        paths = f"PYTHONPATH={earlier / 'emitters'}:{earlier / 'benchmarks'}"
        subprocess.run(["env", paths, sys.executable, "-c", build], check=True)
        shutil.copytree(folder / "home", folder / "now")
        print(f"{'migration':24}{measure(lineferry(ROOT, 'status', '--home', 'now'), folder)}")
    costs: dict[str, list[Cost]] = defaultdict(list)
    for _ in range(rounds):
        for name, home in (("earlier", "home"), ("now", "now")):
            costs[name].append(measure(lineferry(trees[name], command, "--home", home), folder))
    for name, measured in costs.items():
        print(f"{f'{command}, {name}':24}{median(measured)}")
    print(f"{command.title()} of all tables: {share(costs['now'], costs['earlier'])} of the time")


def share(ours: list[Cost], theirs: list[Cost]) -> str:
    """The median and the range over the rounds. A busy moment slows both sides of a round."""
    shares = [a.seconds / b.seconds for a, b in zip(ours, theirs, strict=True)]
    return f"{statistics.median(shares):.0%} ({min(shares):.0%} to {max(shares):.0%})"


if __name__ == "__main__":
    main()
