"""How much longer `lineferry ingest` takes for a scan of 500 checks with monitors on.

Each store holds 90 earlier daily scans, and the proposals go to a stand-in for DataHub.
"""

import argparse
import json
import tempfile
from pathlib import Path

from daily_counts import made_up
from inputs import SODA_OPTIONS, daily_scan
from measuring import LINEFERRY, Cost, measure, median, running_sink

_CHECKS = 500
_HISTORY = 90


def compare(tables: int, monitors: object, runs: int, server: str | None) -> None:
    series = [made_up(seed, days=_HISTORY + runs) for seed in range(tables)]
    days, others = list(series[0]), _CHECKS // tables - 1
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        for number, day in enumerate(days):
            name = f"old-{number}" if number < _HISTORY else f"new-{number - _HISTORY}"
            scan = daily_scan(day, [each[day] for each in series], other_checks=others)
            (root / f"{name}.json").write_text(scan)
        off, on = root / "off", root / "on"
        for folder, setting in ((off, False), (on, monitors)):
            folder.mkdir()
            settings = {"monitors": setting} | ({"datahub": {"server": server}} if server else {})
            (folder / "lineferry.yml").write_text(json.dumps(settings))
            _ingest(folder, "old-*")
        # They take turns, so that a busy moment of the machine slows both.
        pairs = [(_ingest(off, f"new-{n}"), _ingest(on, f"new-{n}")) for n in range(runs)]
    without, with_them = (median(costs) for costs in zip(*pairs, strict=True))
    longer = sorted(b.seconds / a.seconds - 1 for a, b in pairs)[runs // 2]
    busier = sorted(b.cpu_seconds / a.cpu_seconds - 1 for a, b in pairs)[runs // 2]
    print(f"{tables} tables, monitors: {json.dumps(monitors)}, {'a' if server else 'no'} server")
    print(
        f"  off {without}\n  on  {with_them}\n  {longer:+.0%} time, {busier:+.0%} CPU", flush=True
    )


def _ingest(folder: Path, scans: str) -> Cost:
    config = SODA_OPTIONS | {"results_path": f"{folder.parent}/{scans}.json"}
    (folder / "soda.yml").write_text(json.dumps({"source": {"type": "soda", "config": config}}))
    return measure([LINEFERRY, "ingest", "-c", "soda.yml", "--home", "home"], folder)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=50, help="each has one check of its rows")
    parser.add_argument("--metrics", action="store_true", help="watch all 500 values")
    parser.add_argument("--no-server", action="store_true", help="only record")
    parser.add_argument("--runs", type=int, default=11)
    arguments = parser.parse_args()
    watching = {"watch": ["row_count", "metrics"]} if arguments.metrics else True
    with running_sink() as sink:
        url = None if arguments.no_server else sink.url
        compare(arguments.tables, watching, arguments.runs, url)
