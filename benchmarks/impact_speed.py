"""`lineferry impact` for one changed model, beside a first ingest of the same project."""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

from dbt_ingest import ROUNDS, prepare
from measuring import LINEFERRY, measure, median, running_sink


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=2000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, running_sink() as sink:
        project = prepare(Path(scratch, "project"), arguments.models, sink)
        ingests = []
        for _ in range(ROUNDS):
            shutil.rmtree(project / "home", ignore_errors=True)
            command = [LINEFERRY, "ingest", "-c", "recipe.yml", "--home", "home"]
            ingests.append(measure(command, project))
        ingest = median(ingests)
        print(f"{'first ingest':48}{ingest}")
        for label, place in (("a median model", 0.5), ("the model with most behind it", 1)):
            behind = write_head(project, place)
            for source, base in (("files", ["--base", "."]), ("store", [])):
                command = [LINEFERRY, "impact", *base, "--head", "head", "--home", "home"]
                cost = median([measure(command, project) for _ in range(ROUNDS)])
                share = cost.seconds / ingest.seconds
                print(f"{f'{label} ({behind}), from {source}':48}{cost}  {share:.0%} of the ingest")


def write_head(project: Path, place: float) -> int:
    """Change the rows of one model, which reaches all behind it. Return how many those are."""
    manifest = json.loads((project / "manifest.json").read_text())

    def behind(model: str) -> int:
        found = [model]
        for each in found:
            children = manifest["child_map"][each]
            found += [c for c in children if c.startswith("model.") and c not in found]
        return len(found) - 1

    ranked = sorted((behind(name), name) for name in manifest["nodes"] if name.startswith("model."))
    count, name = ranked[int(place * (len(ranked) - 1))]
    for key in ("raw_code", "compiled_code"):
        manifest["nodes"][name][key] = f"select * from ({manifest['nodes'][name][key]}\n) t limit 9"
    (project / "head").mkdir(exist_ok=True)
    (project / "head/manifest.json").write_text(json.dumps(manifest))
    return count


if __name__ == "__main__":
    main()
