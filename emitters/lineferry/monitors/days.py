"""Chooses the earlier points that a new one is compared with: one for each day."""

from bisect import bisect_left

from lineferry.clock import DAY

HOUR = DAY // 24
DAYS_KEPT = 56
"""Days without a point do not count, so a weekly series has as much to learn from."""

_NEAR_MIDNIGHT = 3 * HOUR


def comparable(times: list[int], at: int) -> tuple[list[int], list[int]]:
    """The place in `times` and the age in days of each earlier day's point, the newest first.

    Of several on one day it is the nearest to the same time of day. So an hourly series is judged
    as 24 daily ones, and a scan that is run again is judged as that day's first one was.
    """
    shift = DAY // 2 if _straddles_midnight(times, at) else 0
    today = (at + shift) // DAY
    ages = [today - (each + shift) // DAY for each in times[: -DAYS_KEPT - 1 : -1]]
    if 0 not in ages and len(set(ages)) == len(ages):
        return list(range(len(times) - 1, len(times) - 1 - len(ages), -1)), ages
    places: list[int] = []
    ages = []
    end = bisect_left(times, today * DAY - shift)
    while end and len(places) < DAYS_KEPT:
        day = (times[end - 1] + shift) // DAY
        start, wanted = bisect_left(times, day * DAY - shift, 0, end), at - (today - day) * DAY
        if wanted < times[0] - HOUR // 2:
            break  # The series began later that day.
        after = bisect_left(times, wanted, start, end - 1)
        is_before = after > start and wanted - times[after - 1] < times[after] - wanted
        places.append(after - is_before)
        ages.append(today - day)
        end = start
    return places, ages


def oldest_needed(times: list[int]) -> int:
    """The time of the oldest point that bears on the verdict on a later point."""
    if len(times) < DAYS_KEPT + 9:
        return times[0]  # A few more points cost less to read than to sort out every day.
    starts = []
    for shift in (0, DAY // 2):
        start, end = 0, len(times)
        for _ in range(DAYS_KEPT + 2):  # With today, and a day to show that the oldest is whole.
            if end == 0:
                return times[0]
            start = times[end - 1] - (times[end - 1] + shift) % DAY
            end = bisect_left(times, start, 0, end)
        starts.append(start)
    return min(starts)


def _straddles_midnight(times: list[int], at: int) -> bool:
    """Whether the series is measured now before midnight UTC and now after."""
    if _NEAR_MIDNIGHT <= at % DAY < DAY - _NEAR_MIDNIGHT:
        return False
    of_day = [each % DAY for each in (*times[-DAYS_KEPT:], at)]
    return min(of_day) < _NEAR_MIDNIGHT and max(of_day) >= DAY - _NEAR_MIDNIGHT
