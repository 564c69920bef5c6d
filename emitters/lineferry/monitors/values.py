"""The usual range of a number that is measured again and again, such as a row count.

The range lies around a forecast, and is as wide as the earlier forecasts' misses call for. It is
worked out in logarithms, because a busy day varies by more rows than a quiet one.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from lineferry.clock import DAY
from lineferry.monitors.days import HOUR, comparable
from lineferry.monitors.forecast import RECENT_DAYS, forecast
from lineferry.monitors.series import (
    DAYS_TO_LEARN,
    LARGEST_VALUE,
    MISSES_TO_LEARN,
    Past,
    UsualRange,
    median,
    quantile,
)

# A range's half-width is in logarithms: with 0.69, it runs from half the forecast to double.
_SIGMAS = 3.5
_LEAST_HALF_WIDTH = 0.02
# Holidays and weather move a quiet series by far more than its everyday noise suggests.
_SIGMAS_OF_A_RARE_DAY, _HALF_WIDTH_OF_A_RARE_DAY = 16, 0.46
# A load that is halved or doubled must still show in a noisy count, unless noise does the same.
_HALF_WIDTH_OF_A_NOISY_COUNT, _FEWEST_SIGMAS = 0.5, 2.2
# The square root of a count of chance arrivals varies by a half, whatever the count.
_CHANCE_OF_A_ROOT, _SIGMAS_OF_A_ROOT = 0.5, 3.1
_FAR_BEYOND_CHANCE = 10
_NEVER_EMPTY_BY_CHANCE = 10
_STEADY_GROWTH = 0.15
_LARGEST_LOGARITHM = math.log(LARGEST_VALUE)


class _Days(NamedTuple):
    """One point for each earlier day, the newest first."""

    ages: Sequence[int]
    values: Sequence[float]
    forecasts: Sequence[float | None]


class _Scale(NamedTuple):
    """Turns values into numbers whose differences are shares, and back."""

    to: Callable[[float], float]
    back: Callable[[float], float]
    is_signed: bool = False


def expect_value(past: Past, at: int, *, tolerance: float = 1, is_rows: bool = True) -> UsualRange:
    """The range for a point that is later than all of `past`. `tolerance` multiplies its width."""
    places, ages = comparable(past.times, at)
    if not ages or ages[-1] < 7:
        return UsualRange()
    days = _Days(ages, [past.values[n] for n in places], [past.forecasts[n] for n in places])
    expected = None
    if is_rows and abs(at - past.times[places[0]] - DAY) < 2 * HOUR and _accumulates(days):
        growth, noise = _expect(_growth(days), tolerance, is_rows=True)
        expected = _on_top_of(days.values[0], growth)
        if growth.low is None or noise > _STEADY_GROWTH:
            of_totals, _ = _expect(days, tolerance, is_rows=True)
            expected = of_totals._replace(forecast=expected.forecast)
    expected = expected or _expect(days, tolerance, is_rows=is_rows)[0]
    points_a_day = (len(past.times) - places[-1]) / len(places)
    return expected._replace(by_hour=points_a_day >= 2)


def _accumulates(days: _Days) -> bool:
    """Whether these are the totals of a table that gains a small share of its rows each day."""
    recent = days.values[: RECENT_DAYS + 1]
    if days.ages[0] != 1 or not all(older <= newer for newer, older in pairwise(recent)):
        return False
    steps = [newer - older for newer, older in pairwise(recent)]
    return len(steps) > 3 and median(steps) > 0 and steps[0] < recent[0] / 5


def _growth(days: _Days) -> _Days:
    """What each day added to the one before it."""
    ages, values, forecasts = days
    pairs = [n for n in range(len(ages) - 1) if ages[n + 1] == ages[n] + 1] or [0]
    return _Days(
        [ages[n] for n in pairs],
        [max(0, values[n] - values[n + 1]) for n in pairs],
        [None if (was := forecasts[n]) is None else max(0, was - values[n + 1]) for n in pairs],
    )


def _on_top_of(total: float, growth: UsualRange) -> UsualRange:
    """The range of a total, from the last one and the range of a day's growth."""
    usual, low, high = (None if each is None else total + each for each in growth[:3])
    return growth._replace(forecast=usual, low=low, high=high, grown_from=total)


def _expect(days: _Days, tolerance: float, *, is_rows: bool) -> tuple[UsualRange, float]:
    """The expectation, and the noise of the series as a share."""
    ages, values, forecasts = days
    is_count = is_rows or all(value == int(value) for value in values)
    scale = _scale(days, is_count=is_count)
    scaled = list(map(scale.to, values))
    is_busy = is_rows and median(values) >= _NEVER_EMPTY_BY_CHANCE
    predicted = forecast(ages, scaled, skip_zeros=is_busy)
    judged = [(n, was) for n, was in enumerate(forecasts) if was is not None]
    peers = [value for age, value in zip(ages, values, strict=True) if age % 7 == 0]
    if len(judged) < MISSES_TO_LEARN or ages[-1] < DAYS_TO_LEARN or not peers:
        return UsualRange(scale.back(predicted.level(_HALF_WIDTH_OF_A_RARE_DAY))), math.inf

    # A day that is always empty is never missed, and says nothing of the others' noise.
    misses = [(ages[n], abs(scaled[n] - scale.to(was))) for n, was in judged if values[n] or was]
    noise = _noise(misses)
    half_width = _half_width(noise, is_rows=is_rows)
    level = predicted.level(half_width)
    half_width *= tolerance
    # After a dip of some days, such as Christmas, the way back to the old level is no news.
    old_level = median(predicted.recent)
    old_level = old_level if abs(old_level - level) > half_width / 2 else level
    usual = scale.back(level)
    low = scale.back(min(level, old_level) - half_width)
    high = scale.back(max(level, old_level) + half_width)

    # Chance moves a large count by less than any range allows for.
    is_large = is_count and half_width * math.sqrt(abs(usual)) > _FAR_BEYOND_CHANCE * tolerance
    if not (scale.is_signed or is_large):
        roots = sorted([abs(math.sqrt(values[n]) - math.sqrt(was)) for n, was in judged])
        chance = min(quantile(roots, 0.85), _CHANCE_OF_A_ROOT if is_count else math.inf)
        chance *= _SIGMAS_OF_A_ROOT * tolerance
        low = min(low, max(0, math.sqrt(usual) - chance) ** 2)
        high = max(high, (math.sqrt(usual) + chance) ** 2)
    if peers[:2] == [0, 0]:
        low = min(low, 0)
    if is_count:
        # The margin keeps rounding errors from adding a row.
        low, high = math.floor(low + 1e-6), math.ceil(high - 1e-6) if any(values) else 0
    by_weekday = predicted.weekly_swing > max(2 * noise, 0.05)
    return UsualRange(usual, low, high, by_weekday), noise


def _scale(days: _Days, *, is_count: bool) -> _Scale:
    if min(days.values) < 0 or min(filter(None, days.forecasts), default=0) < 0:
        size = _size(days.values)
        return _Scale(lambda value: value / size, lambda share: share * size, is_signed=True)
    if is_count:
        return _Scale(math.log1p, _from_logarithm)
    unit = _size(days.values) / 100
    return _Scale(lambda value: math.log1p(value / unit), lambda y: _from_logarithm(y) * unit)


def _size(values: Sequence[float]) -> float:
    return max(median(map(abs, values)) or max(map(abs, values)), 1 / LARGEST_VALUE)


def _from_logarithm(logarithm: float) -> float:
    return math.expm1(min(logarithm, _LARGEST_LOGARITHM)) if logarithm > 0 else 0


def _noise(misses: list[tuple[int, float]]) -> float:
    """Like a standard deviation, but blind to the largest misses. Each comes with its age."""
    if not misses:
        return 0
    sizes = [size for _, size in misses]
    noise = 0.7 * quantile(sorted(sizes), 0.7) + 0.3 * quantile(sorted(sizes[:RECENT_DAYS]), 0.7)
    noise *= 1 + 2 / len(sizes)  # A few misses may be small by luck.
    # Some weekdays vary more than the others.
    own = sorted([size for age, size in misses if age % 7 == 0])
    return max(noise, (noise + 1.5 * quantile(own, 0.5)) / 2) if len(own) >= 3 else noise


def _half_width(noise: float, *, is_rows: bool) -> float:
    everyday = _SIGMAS * noise
    if is_rows:
        everyday = max(min(everyday, _HALF_WIDTH_OF_A_NOISY_COUNT), _FEWEST_SIGMAS * noise)
    rare = min(_SIGMAS_OF_A_RARE_DAY * noise, _HALF_WIDTH_OF_A_RARE_DAY)
    return max(everyday, rare, _LEAST_HALF_WIDTH)
