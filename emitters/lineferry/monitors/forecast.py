"""Forecasts today's value from those of earlier days.

The forecast is the recent level, plus the weekday's usual distance from its week, plus the weekly
trend. Each rests on a median, so a bad day moves none of them, while a shift that lasts moves the
level on its fourth day.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from lineferry.monitors.series import median

RECENT_DAYS = 14

# In the level, each day weighs this share of the day after it.
_DECAY = 0.7


class Forecast(NamedTuple):
    recent: list[float]
    """What each recent day would have measured had it been today, the newest first."""
    weekly_swing: float
    """From the quietest weekday to the busiest."""

    def level(self, half_width: float) -> float:
        """The mean of the recent days that lie within `half_width` of the last week's median."""
        centre = median(self.recent[:7])
        total = weights = 0.0
        weight = 1.0
        for each in self.recent:
            if -half_width < each - centre < half_width:
                total += weight * each
                weights += weight
            weight *= _DECAY
        return total / weights if weights else centre


def forecast(ages: Sequence[int], values: Sequence[float], *, skip_zeros: bool) -> Forecast:
    """Forecast today's value.

    `ages` are in days and ascend. With `skip_zeros`, an empty day says nothing of the level.
    """
    weeks: dict[int, list[float]] = {}
    for age, value in zip(ages, values, strict=True):
        weeks.setdefault((age + 6) // 7, []).append(value)
    levels = {week: median(own) for week, own in weeks.items()}
    oldest = max(weeks)
    if len(weeks[oldest]) < len(weeks.get(oldest - 1, ())):
        levels[oldest] = levels[oldest - 1]  # A part of a week may be only its weekend.

    distances: list[list[float]] = [[] for _ in range(7)]
    for age, value in zip(ages, values, strict=True):
        distances[age % 7].append(value - levels[(age + 6) // 7])
    # Of two middle values this takes the milder, so that of two weeks one may be bad.
    weekdays = [median(own if len(own) % 2 else [*own, 0]) for own in distances]
    trend = median([0, *((levels[a] - levels[b]) / (b - a) for a, b in pairwise(levels))])

    days = list(zip(ages[:RECENT_DAYS], values, strict=False))
    if skip_zeros:
        days = [day for day in days if day[1]] or days
    recent = [
        value - weekdays[age % 7] + weekdays[0] + trend * ((age + 6) // 7) for age, value in days
    ]
    return Forecast(recent, max(weekdays) - min(weekdays))
