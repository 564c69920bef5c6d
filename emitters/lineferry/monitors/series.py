"""What the detectors are given, what they answer, and the statistics that both use."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

LARGEST_VALUE = 1e100
"""No measurement is as large, so sums and shares of any cannot overflow."""
DAYS_TO_LEARN = 14
MISSES_TO_LEARN = 7
"""So many forecasts must have been tried before a range is given."""


@dataclass(slots=True)
class Past:
    """The earlier points of a series, the oldest first. No two have the same time."""

    times: list[int] = field(default_factory=list)
    values: list[float] = field(default_factory=list)
    forecasts: list[float | None] = field(default_factory=list)
    """What was expected of each when it was new. The misses show how noisy the series is."""

    def add(self, at: int, value: float, forecast: float | None) -> None:
        self.times.append(at)
        self.values.append(value)
        self.forecasts.append(forecast)


class UsualRange(NamedTuple):
    forecast: float | None = None
    low: float | None = None
    high: float | None = None
    """Both bounds are None while it is learning."""
    by_weekday: bool = False
    by_hour: bool = False
    """With `by_weekday`, what the range depends on."""
    grown_from: float | None = None
    """The value of the day before, if the range is that plus a usual day's growth."""

    def excludes(self, value: float) -> bool:
        return self.low is not None and self.high is not None and not self.low <= value <= self.high


def median(numbers: Iterable[float]) -> float:
    """As `statistics.median`, at a fraction of its cost."""
    ordered = sorted(numbers)
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def quantile(ordered: list[float], share: float) -> float:
    return ordered[int(share * (len(ordered) - 1))]
