"""What one more file costs when a glob already matches many that were read."""

import json
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from inputs import SODA_OPTIONS, events, scan
from measuring import LINEFERRY, measure, running_sink

SIZES = (30, 300)
EVENTS = events()

SOURCES = {
    "Soda scans of 500 checks": (
        {"type": "soda", "config": {"results_path": "*.json", **SODA_OPTIONS}},
        lambda number: scan(500, hour=number).encode(),
    ),
    "files of 32 Airflow events": (
        {"type": "openlineage", "config": {"events_path": "*.json"}},
        lambda _: b"\n".join(islice(EVENTS, 32)),
    ),
}


def main() -> None:
    command = [LINEFERRY, "ingest", "-c", "recipe.yml", "--home", "home"]
    with running_sink() as sink:
        destination = {"type": "datahub-rest", "config": {"server": sink.url}}
        for label, (source, content) in SOURCES.items():
            for size in SIZES:
                with TemporaryDirectory() as scratch:
                    folder = Path(scratch)
                    recipe = {"source": source, "sink": destination}
                    (folder / "recipe.yml").write_text(json.dumps(recipe))
                    for number in range(size):
                        (folder / f"{number:04}.json").write_bytes(content(number))
                    measure(command, folder)
                    (folder / f"{size:04}.json").write_bytes(content(size))
                    print(f"{f'one more after {size} {label}':48}{measure(command, folder)}")


if __name__ == "__main__":
    main()
