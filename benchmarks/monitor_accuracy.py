"""How many bad days the monitors find, and their false alarms, beside a three-sigma rule.

One day in twenty is halved, doubled or emptied. Each series goes through lineferry as daily Soda
scans. Give CSV files of a date and a count to measure real series in place of the made-up ones.
"""

import argparse
import os
import statistics
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from daily_counts import FIRST_JUDGED_DAY, KEPT_BACK, TUNED_ON, Counts, read_counts, with_bad_days
from inputs import SODA_OPTIONS, daily_scan

import lineferry
from lineferry.queries.graph import Graph
from lineferry.queries.measurements import measurements
from lineferry.store import Store

_DAY = 86_400_000
_DAYS_OF_THE_RULE = 14


def flagged_by_monitors(counts: Counts) -> set[int]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for day, count in counts.items():
            (folder / f"{day}.json").write_text(daily_scan(day, [count]))
        (folder / "lineferry.yml").write_text("monitors: true")
        os.environ["LINEFERRY_CONFIG"] = str(folder / "lineferry.yml")
        source = {"type": "soda", "config": SODA_OPTIONS | {"results_path": f"{folder}/*.json"}}
        sink = {"type": "file", "config": {"filename": str(folder / "proposals.out")}}
        lineferry.ingest({"source": source, "sink": sink}, home=folder / "home")
        with Store.snapshot(folder / "home") as store:
            (table,) = store.results.checked_tables()
            found = measurements(store, Graph(store), table, since=min(counts) * _DAY)
        return {each.at // _DAY for each in found if each.unusual}


def flagged_by_three_sigma(counts: Counts) -> set[int]:
    def is_flagged(day: int) -> bool:
        earlier = [counts[n] for n in range(day - _DAYS_OF_THE_RULE, day) if n in counts]
        if len(earlier) < 2:
            return False
        return abs(counts[day] - statistics.fmean(earlier)) > 3 * statistics.stdev(earlier)

    return set(filter(is_flagged, counts))


def compare(title: str, sources: Mapping[str, Callable[[int], Counts]], seeds: int) -> None:
    print(f"\n{title:24}{'monitors':>22}{'three sigma':>26}")
    print(f"{'':24}" + f"{'found':>10}{'false alarms':>14}" * 2)
    rows = []
    for name, make in sources.items():
        spoilt = [with_bad_days(make(seed), seed) for seed in range(seeds)]
        rows.append([*_score(spoilt, flagged_by_monitors), *_score(spoilt, flagged_by_three_sigma)])
        _print_row(name, rows[-1])
    _print_row("mean", [statistics.fmean(column) for column in zip(*rows, strict=True)])


def _score(
    spoilt: list[tuple[Counts, dict[int, str]]], flag: Callable[[Counts], set[int]]
) -> tuple[float, float]:
    found = bad = false = good = 0
    for counts, faults in spoilt:
        flagged = flag(counts)
        others = {day for day in counts if day >= min(counts) + FIRST_JUDGED_DAY} - faults.keys()
        found, bad = found + len(flagged & faults.keys()), bad + len(faults)
        false, good = false + len(flagged & others), good + len(others)
    return found / bad, false / good


def _print_row(name: str, shares: list[float]) -> None:
    print(f"{name:24}" + "{:10.1%}{:14.2%}{:10.1%}{:14.2%}".format(*shares), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--seeds", type=int, default=5, help="tries of each series")
    arguments = parser.parse_args()
    for variable in ("LINEFERRY_STORE", "LINEFERRY_URL"):
        os.environ.pop(variable, None)
    if arguments.files:
        read = {path.stem: read_counts(path) for path in arguments.files}
        real = {name: lambda _, counts=counts: counts for name, counts in read.items()}
        compare("from files", real, arguments.seeds)
    else:
        compare("tuned on", TUNED_ON, arguments.seeds)
        compare("kept back", KEPT_BACK, arguments.seeds)
