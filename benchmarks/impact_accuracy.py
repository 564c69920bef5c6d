"""`lineferry impact` beside dbt's `state:modified+`, judged by executing both versions on DuckDB.

dbt compiles each changed project, and both tools read those very manifests.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
from measuring import QUIET, ROOT

import lineferry

sys.path.insert(0, str(ROOT))
from tests.impact.changes import make_change
from tests.impact.executing import Score, build, load_sources
from tests.impact.rentals import Rentals

# One process runs all commands, as starting dbt takes longer than any of them.
DBT = """
import json, sys
from dbt.cli.main import dbtRunner
for line in sys.stdin:
    done = dbtRunner().invoke([*json.loads(line), "--log-level=none", "--log-level-file=none"])
    listed = done.result if isinstance(done.result, list) else []
    print("DONE", json.dumps([done.success, str(done.exception), listed]), flush=True)
"""


class Dbt:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._process = subprocess.Popen(
            [ROOT / ".envs/dbt/bin/python", "-c", DBT],
            cwd=folder,
            env=os.environ | QUIET,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def __enter__(self) -> "Dbt":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()

    def run(self, *arguments: object) -> list[str]:
        print(json.dumps(list(map(str, arguments))), file=self._process.stdin, flush=True)
        line = next(each for each in self._process.stdout if each.startswith("DONE "))
        success, error, listed = json.loads(line.removeprefix("DONE "))
        if not success:
            sys.exit(f"dbt {arguments} failed: {error}")
        return listed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--changes", type=int, default=300)
    parser.add_argument("--first", type=int, default=10_000, help="the first change's seed")
    parser.add_argument("--keep", type=Path, help="keep dbt's output here, and use it again")
    arguments = parser.parse_args()
    numbers = range(arguments.first, arguments.first + arguments.changes)
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch)).absolute()
        compile_base(folder / "base")
        compile_changes(numbers, folder)
        report(numbers, folder)


def compile_base(folder: Path) -> None:
    if (folder / "target/catalog.json").exists():
        return
    Rentals().write(folder)
    with Dbt(folder) as dbt:
        dbt.run("compile", "--target-path", "first_run")
    with duckdb.connect(folder / "rentals.duckdb") as db:
        load_sources(db)
    with Dbt(folder) as dbt:
        dbt.run("build")
        dbt.run("docs", "generate")


def compile_changes(numbers: range, folder: Path) -> None:
    work = folder / "work"
    work.mkdir(exist_ok=True)
    with Dbt(work) as dbt:
        for number in numbers:
            kept = folder / str(number)
            if (kept / "modified.json").exists():
                continue
            make_change(number).project.write(work)
            dbt.run("compile", "--no-populate-cache")
            shutil.copytree(work / "seeds", kept / "seeds", dirs_exist_ok=True)
            (kept / "target").mkdir(exist_ok=True)
            shutil.copy(work / "target/manifest.json", kept / "target")
            state = ("--state", folder / "base/target", "--output", "name", "--no-write-json")
            modified = dbt.run("ls", "--select", "state:modified+", *state)
            (kept / "modified.json").write_text(json.dumps(modified))


def report(numbers: range, folder: Path) -> None:
    base, ours, theirs, harmless = folder / "base", Score(), Score(), 0
    before = build(json.loads((base / "first_run/manifest.json").read_text()), base)
    for number in numbers:
        change, head = make_change(number), folder / str(number)
        harmless += change.harmless
        merged = (head / "target/manifest.json").read_text().replace("ci_123", "main")
        after = build(json.loads(merged), head)
        impact = lineferry.assess_impact(
            head / "target", base=base / "target", home=folder / "none"
        )
        ours.add(number, change, before, after, {m.name: m.effect.value for m in impact.models})
        modified = json.loads((head / "modified.json").read_text())
        theirs.add(number, change, before, after, dict.fromkeys(modified, "changes"))
    print(f"{len(numbers)} changes, {harmless} of them harmless; {ours.affected} affected models")
    for tool, score in (("lineferry impact", ours), ("state:modified+", theirs)):
        print(
            f"{tool:17} named {score.named}, missed {len(score.missed)}, "
            f"needless {len(score.needless)} ({len(score.needless) / score.named:.1%}), "
            f"harmless changes flagged {len(dict(score.false_alarms))}"
        )
    print(f"Predicted not to build: {ours.breaks}, wrongly: {ours.false_breaks}")
    print(f"Broke, and named only as changed: {ours.unforeseen_breaks}. Missed: {ours.missed}")


if __name__ == "__main__":
    main()
