"""Each kind of input at a usual size and at ten times that: how time and memory grow."""

import argparse
import json
import subprocess
import sys
from contextlib import nullcontext
from datetime import timedelta
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from inputs import SODA_OPTIONS, events, scan
from make_dbt_project import START
from measuring import LINEFERRY, ROOT, measure, running_sink

sys.path.append(str(ROOT))
from tests.support.postgres import running_postgres

Source = dict[str, object]


def dbt_models(folder: Path, size: int) -> Source:
    generator = Path(__file__).with_name("make_dbt_project.py")
    command = [sys.executable, generator, folder, "--models", str(size)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    paths = {"manifest_path": "manifest.json", "catalog_path": "catalog.json"}
    return {"type": "dbt", "config": {**paths, "run_results_paths": ["run_results*.json"]}}


def dbt_builds_of_100_models(folder: Path, size: int) -> Source:
    source, text = dbt_models(folder, 100), (folder / "run_results.json").read_text()
    invocation = json.loads(text)["metadata"]["invocation_id"]
    for number in range(1, size):
        day = START + timedelta(days=number)
        later = text.replace(invocation, f"build-{number}").replace(f"{START:%F}", f"{day:%F}")
        (folder / f"run_results_{number}.json").write_text(later)
    return source


def soda_checks_in_one_scan(folder: Path, size: int) -> Source:
    (folder / "scan.json").write_text(scan(size))
    return {"type": "soda", "config": {"results_path": "scan.json", **SODA_OPTIONS}}


def soda_scans_of_50_checks(folder: Path, size: int) -> Source:
    for hour in range(size):
        (folder / f"scan{hour}.json").write_text(scan(50, hour=hour))
    return {"type": "soda", "config": {"results_path": "scan*.json", **SODA_OPTIONS}}


def airflow_events(folder: Path, size: int) -> Source:
    with (folder / "events.jsonl").open("wb") as stream:
        stream.writelines(line + b"\n" for line in islice(events(), size))
    return {"type": "openlineage", "config": {"events_path": "events.jsonl"}}


USUAL_SIZES = {
    dbt_models: 500,
    dbt_builds_of_100_models: 30,
    soda_checks_in_one_scan: 2000,
    soda_scans_of_50_checks: 200,
    airflow_events: 5000,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--store", choices=["sqlite", "postgres"], default="sqlite")
    is_postgres = parser.parse_args().store == "postgres"
    database = running_postgres(fsync=True) if is_postgres else nullcontext()
    with database as postgres, running_sink() as sink:
        destination = {"type": "datahub-rest", "config": {"server": sink.url}}
        for write, usual in USUAL_SIZES.items():
            for size in (usual, 10 * usual):
                with TemporaryDirectory() as scratch:
                    folder = Path(scratch)
                    recipe = {"source": write(folder, size), "sink": destination}
                    (folder / "recipe.yml").write_text(json.dumps(recipe))
                    store = postgres.url(postgres.create_database()) if postgres else ""
                    command = ["env", f"LINEFERRY_STORE={store}", LINEFERRY, "ingest"]
                    cost = measure([*command, "-c", "recipe.yml", "--home", "home"], folder)
                label = f"{size:,} {write.__name__.replace('_', ' ')}"
                print(f"{label:36}{cost} {sink.take_count():7} proposals")


if __name__ == "__main__":
    main()
