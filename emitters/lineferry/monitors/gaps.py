"""How long a table usually waits for its next update.

The wait is forecast from the same moment of earlier weeks, so nights, weekends and a schedule's
uneven steps are all expected. A `Past` here has a point for each update, whose value is the gap
before it in seconds. The first has no gap, and 0 for its value.
"""

from bisect import bisect_right

from lineferry.clock import DAY
from lineferry.monitors.days import HOUR
from lineferry.monitors.series import (
    DAYS_TO_LEARN,
    MISSES_TO_LEARN,
    Past,
    UsualRange,
    quantile,
)

_WEEKS = 5
_GAPS_KEPT = 60
_ONE_UPDATE = 600
"""Seconds within which two reports are of one update, as when dbt and Airflow both tell of it."""
_LEAST_GRACE = 900
_GRACE_AS_A_SHARE = 0.25
_MISSES_OF_GRACE = 3


def expect_gap(past: Past, *, tolerance: float = 1) -> UsualRange:
    """The range, in seconds, for the gap after the last update. No update is too early."""
    times = past.times
    if not times or times[-1] - times[0] < 7 * DAY:
        return UsualRange()
    recent = list(zip(past.values[-_GAPS_KEPT:], past.forecasts[-_GAPS_KEPT:], strict=True))
    apart = [(gap, was) for gap, was in recent if gap > _ONE_UPDATE] or recent
    step = quantile(sorted([gap for gap, _ in apart]), 0.25)
    waits = _waits_in_earlier_weeks(times, int(min(max(step * 500, HOUR / 4), DAY / 2)))
    # The longest wait may have been an outage. A monthly update has no place in the week.
    wait = max(step, waits[-2] if len(waits) > 1 else waits[0])
    misses = [gap - was for gap, was in apart if was is not None]
    if len(misses) < MISSES_TO_LEARN or times[-1] - times[0] < DAYS_TO_LEARN * DAY:
        return UsualRange(wait)
    # Updates that come early by chance come late by chance too, though too seldom to learn from.
    chance = max(quantile(sorted(misses), 0.9), quantile(sorted(map(abs, misses)), 0.75))
    grace = max(_LEAST_GRACE, _GRACE_AS_A_SHARE * step, _MISSES_OF_GRACE * chance)
    return UsualRange(wait, 0, round(wait + grace * tolerance))


def oldest_update_needed(times: list[int]) -> int:
    """The time of the oldest update that bears on the range of a later gap."""
    weeks_ago = bisect_right(times, times[-1] - _WEEKS * 7 * DAY)
    return times[max(0, min(weeks_ago - 1, len(times) - _GAPS_KEPT))]


def _waits_in_earlier_weeks(times: list[int], leeway: int) -> list[float]:
    """How long the next update took from this moment of earlier weeks, the shortest first.

    An update within `leeway` of the moment counts as that week's last one.
    """
    waits = []
    for weeks in range(1, _WEEKS + 1):
        moment = times[-1] - weeks * 7 * DAY
        if moment + leeway >= times[0]:
            waits.append((times[bisect_right(times, moment + leeway)] - moment) / 1000)
    return sorted(waits)
