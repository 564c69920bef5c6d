"""Daily row counts to try the monitors on: made up or read from files, with bad days put in."""

import csv
import math
import random
from collections import Counter
from collections.abc import Callable
from datetime import date
from pathlib import Path

Counts = dict[int, int]
"""By the number of the day since 1970."""

FIRST_JUDGED_DAY = 28
FAULTS = {"halved": 0.5, "doubled": 2.0, "empty": 0.0}

_EPOCH = date(1970, 1, 1).toordinal()
_MONDAY = date(2024, 1, 1).toordinal() - _EPOCH
_SHARE_OF_BAD_DAYS = 0.05
_FLAT = (1, 1, 1, 1, 1, 1, 1)
_OFFICE = (1, 1.05, 1.05, 1, 0.9, 0.35, 0.3)
_SHOP = (0.8, 0.8, 0.85, 0.9, 1.2, 1.7, 1.3)


def made_up(
    seed: int,
    *,
    days: int = 365,
    rows: float = 10_000,
    week: tuple[float, ...] = _FLAT,
    noise: float = 0.05,
    growth: float = 0,
    drift: float = 0,
    holidays: float = 0,
    shifts: float = 0,
    missing: float = 0,
) -> Counts:
    """`noise`, `growth` and `drift` are shares a day, and the last three are chances a day."""
    chance, counts, level = random.Random(seed), {}, rows
    for day in range(days):
        level *= math.exp(growth + chance.gauss(0, drift))
        if chance.random() < shifts:
            level *= chance.choice((0.6, 1.6))
        mean = level * week[day % 7] * math.exp(chance.gauss(0, noise))
        if chance.random() < holidays:
            mean *= chance.uniform(0.55, 0.9)
        if chance.random() >= missing:
            counts[_MONDAY + day] = _arrivals(mean, chance)
    return counts


TUNED_ON: dict[str, Callable[[int], Counts]] = {
    "flat": made_up,
    "quiet weekends": lambda seed: made_up(seed, week=_OFFICE),
    "growing shop": lambda seed: made_up(seed, week=_SHOP, growth=0.005, noise=0.08),
    "noisy": lambda seed: made_up(seed, week=_OFFICE, noise=0.15),
    "holidays": lambda seed: made_up(seed, week=_OFFICE, holidays=0.02),
    "level shifts": lambda seed: made_up(seed, week=_SHOP, shifts=0.003),
    "about 80 rows": lambda seed: made_up(seed, rows=80),
    "constant": lambda seed: dict.fromkeys(made_up(seed), 250),
}
KEPT_BACK: dict[str, Callable[[int], Counts]] = {
    "closed at weekends": lambda seed: made_up(seed, week=(1, 1, 1, 1, 1, 0, 0), noise=0.1),
    "fast growth": lambda seed: made_up(seed, week=_OFFICE, rows=500, growth=0.02),
    "shrinking": lambda seed: made_up(seed, week=_SHOP, rows=1e6, growth=-0.01, noise=0.1),
    "wandering": lambda seed: made_up(seed, week=_SHOP, rows=1e5, drift=0.04),
    "missed scans": lambda seed: made_up(seed, week=_OFFICE, noise=0.08, missing=0.15),
    "Monday batch": lambda seed: made_up(seed, week=(6, 1, 1, 1, 1, 1, 1), noise=0.1),
}


def read_counts(path: Path) -> Counts:
    """A CSV file with a header, a date or time, and a count. The counts of a day are summed."""
    counts: Counter[int] = Counter()
    with path.open(newline="", encoding="utf-8-sig") as file:
        for when, count, *_ in list(filter(None, csv.reader(file)))[1:]:
            counts[date.fromisoformat(when[:10]).toordinal() - _EPOCH] += round(float(count))
    return dict(sorted(counts.items()))


def with_bad_days(counts: Counts, seed: int) -> tuple[Counts, dict[int, str]]:
    """The counts with one day in twenty spoilt, and the fault of each such day."""
    chance, first = random.Random(f"faults {seed}"), min(counts) + FIRST_JUDGED_DAY
    days = [day for day, count in counts.items() if day >= first and count]
    chosen = chance.sample(days, round(len(days) * _SHARE_OF_BAD_DAYS))
    faults = {day: list(FAULTS)[number % len(FAULTS)] for number, day in enumerate(chosen)}
    return counts | {day: round(counts[day] * FAULTS[name]) for day, name in faults.items()}, faults


def _arrivals(mean: float, chance: random.Random) -> int:
    """A Poisson count."""
    if mean > 50:
        return round(chance.gauss(mean, math.sqrt(mean)))
    count, waited = 0, chance.expovariate(1)
    while waited < mean:
        count, waited = count + 1, waited + chance.expovariate(1)
    return count
