"""The detectors alone, on made-up series."""

import random

import pytest

from lineferry.clock import DAY
from lineferry.monitors.days import HOUR, oldest_needed
from lineferry.monitors.gaps import expect_gap, oldest_update_needed
from lineferry.monitors.series import Past
from lineferry.monitors.values import expect_value

MONDAY = 19_723 * DAY
OFFICE = (1, 1, 1, 1, 1, 0.3, 0.3)


def counts(days=70, rows=10_000, week=(1,) * 7, noise=0.04, growth=1.0, seed=1):
    chance = random.Random(seed)
    means = (rows * week[day % 7] * growth**day for day in range(days))
    return [round(mean * chance.lognormvariate(0, noise)) for mean in means]


def judged(values, times=None, **options):
    past = Past()
    times = times or [MONDAY + day * DAY + 6 * HOUR for day in range(len(values))]
    for at, value in zip(times, values, strict=True):
        expected = expect_value(past, at, **options)
        past.add(at, value, expected.forecast)
        yield expected


def unusual(values, times=None, **options):
    verdicts = zip(judged(values, times, **options), values, strict=True)
    return [n for n, (expected, value) in enumerate(verdicts) if expected.excludes(value)]


def spoilt(values, **factors):
    return [round(value * factors.get(f"day{n}", 1)) for n, value in enumerate(values)]


@pytest.mark.parametrize(
    "series",
    [
        {},
        {"week": OFFICE},
        {"week": (1, 1, 1, 1, 1, 0, 0)},
        {"week": (8, 1, 1, 1, 1, 1, 1), "noise": 0.08},
        {"week": OFFICE, "growth": 1.03},
        {"growth": 0.97},
        {"noise": 0},
        {"rows": 5e12},
    ],
    ids=str,
)
@pytest.mark.parametrize("seed", range(3))
def test_halved_doubled_and_empty_days_are_found_and_no_others(series, seed):
    values = spoilt(counts(**series, seed=seed), day29=0.5, day36=2, day37=0, day60=0.5)
    assert unusual(values) == [29, 36, 37, 60]


def test_a_weekend_is_unusual_on_a_tuesday_and_a_tuesday_on_a_weekend():
    assert unusual(spoilt(counts(week=OFFICE), day43=0.3, day54=1 / 0.3)) == [43, 54]


@pytest.mark.parametrize("weekdays", [7, 5, 4])
def test_learning_ends_within_four_weeks(weekdays):
    times = [MONDAY + day * DAY for day in range(35) if day % 7 < weekdays]
    verdicts = zip(judged(counts(len(times)), times), times, strict=True)
    learning = [(at - MONDAY) // DAY for expected, at in verdicts if expected.high is None]
    assert 10 <= max(learning) < 28


@pytest.mark.parametrize("factor", [0, 0.5, 2, 1000])
def test_one_bad_day_does_not_widen_the_range(factor):
    clean = list(judged(counts(week=OFFICE)))
    after = list(judged(spoilt(counts(week=OFFICE), day30=factor)))
    for before, now in zip(clean[31:], after[31:], strict=True):
        assert now.high - now.low < 1.1 * (before.high - before.low)


def test_a_bad_day_while_learning_hides_no_later_one():
    assert unusual(spoilt(counts(week=OFFICE), day3=0, day31=0.5)) == [31]


@pytest.mark.parametrize("factor", [0.4, 3])
def test_a_lasting_shift_becomes_the_new_normal(factor):
    values = [value * factor if day >= 40 else value for day, value in enumerate(counts())]
    values[60] /= factor
    assert unusual(values) == [40, 41, 42, 43, 60]


def test_an_empty_table_stays_unusual_for_two_weeks():
    assert unusual([*counts(40), *[0] * 30]) == list(range(40, 54))


@pytest.mark.parametrize("mean", [0.3, 3, 12])
def test_small_counts_may_double_by_chance(mean):
    chance = random.Random(1)
    values = [sum(chance.random() < mean / 200 for _ in range(200)) for _ in range(400)]
    found = unusual([*values, round(mean * 3) + 10])
    assert found[-1] == 400
    assert len(found) <= 7


def test_a_constant_may_change_by_a_hair_and_zero_not_at_all():
    assert unusual([250] * 30 + [251, 250, 230, 250]) == [32]
    assert unusual([12] * 30 + [6]) == [30]
    assert unusual([0] * 30 + [1, 0]) == [30]


def test_the_total_of_a_growing_table_is_judged_by_its_growth():
    loads = spoilt(counts(week=OFFICE), day30=0.5, day38=0, day50=2)
    totals = [5_000_000 + sum(loads[: day + 1]) for day in range(len(loads))]
    assert unusual(totals) == [30, 38, 50]
    assert unusual(spoilt(totals, day60=0.5, day65=2))[3:] == [60, 65]


def test_each_hour_has_its_own_range():
    hours = range(24 * 28)
    flat = counts(len(hours))
    values = [flat[h] * (1 if 8 <= h % 24 < 18 else 0.1) * OFFICE[h // 24 % 7] for h in hours]
    noon, night = 24 * 22 + 12, 24 * 23 + 3
    values[noon], values[night] = values[night], values[noon]
    assert unusual(values, [MONDAY + hour * HOUR for hour in hours]) == [noon, night]


def test_a_scan_may_run_late_again_or_on_either_side_of_midnight():
    values, chance = counts(week=OFFICE), random.Random(1)
    around_midnight = [MONDAY + day * DAY + chance.randint(-HOUR, HOUR) for day in range(70)]
    assert unusual(values, around_midnight) == []
    twice = [MONDAY + day * DAY + 2 * HOUR for day in range(40)] + [MONDAY + 39 * DAY + 20 * HOUR]
    assert unusual([*values[:40], values[39]], twice) == []


@pytest.mark.parametrize("mean", [0.002, -40.5, 0.0, 1e90])
def test_any_other_metric(mean):
    chance = random.Random(1)
    spread = abs(mean) / 20 or 1
    values = [chance.gauss(mean, spread) for _ in range(60)]
    assert unusual([*values, mean + 30 * spread], is_rows=False)[-1] == 60
    assert len(unusual(values, is_rows=False)) <= 1


def test_tolerance_sets_the_width():
    values = spoilt(counts(), day40=0.75, day50=0.58)
    found = [unusual(values, tolerance=each) for each in (0.5, 1, 1.5)]
    assert found == [[40, 50], [50], []]


@pytest.mark.parametrize("seed", range(20))
def test_any_series_has_a_range_that_needs_only_the_kept_points(seed):
    chance = random.Random(seed)
    pool = chance.sample([0, 1, 7, -3, 0.001, 1e-300, 9e99, 2**63, 10_000], 3)
    step = chance.choice([5 * HOUR, DAY, 3 * DAY])
    past, gaps, at = Past(), Past(), MONDAY
    for number in range(400):
        gap = chance.randint(1, 2 * step)
        at += gap
        expected = expect_value(past, at, is_rows=seed % 2)
        assert expected.low is None or expected.low <= expected.high
        if number % 20 == 19:
            kept = since(past, oldest_needed(past.times))
            assert expect_value(kept, at, is_rows=seed % 2) == expected
            assert expect_gap(since(gaps, oldest_update_needed(gaps.times))) == expect_gap(gaps)
        past.add(at, chance.choice(pool), expected.forecast)
        gaps.add(at, gap / 1000, expect_gap(gaps).forecast)


def since(past, start):
    first = sum(at < start for at in past.times)
    return Past(past.times[first:], past.values[first:], past.forecasts[first:])


def late(hours, jitter=0.1):
    """The hours of the updates that came late."""
    past, chance, found = Past(), random.Random(1), []
    for hour in hours:
        at = MONDAY + round((hour + chance.uniform(0, jitter)) * HOUR)
        expected, gap = expect_gap(past), (at - past.times[-1]) / 1000 if past.times else 0
        found += [hour] * expected.excludes(gap)
        past.add(at, gap, expected.forecast)
    return found


@pytest.mark.parametrize(
    "schedule",
    [
        lambda hour: hour % 24 == 2,
        lambda hour: hour % 24 == 2 and hour // 24 % 7 < 5,
        lambda hour: 8 <= hour % 24 < 18 and hour // 24 % 7 < 5,
        lambda hour: hour % 24 in (2, 8),
        lambda hour: True,
    ],
    ids=["daily", "weekdays", "office hours", "twice a day", "hourly"],
)
def test_a_missed_update_is_late_and_a_planned_pause_is_not(schedule):
    hours = list(filter(schedule, range(24 * 70)))
    assert late(hours) == []
    # Two Wednesdays running: the first outage does not excuse the second.
    missed = [next(hour for hour in hours if hour >= 24 * day) for day in (37, 44)]
    missed = [hour + 3 if hour + 3 in hours else hour for hour in missed]
    after = [hours[hours.index(hour) + 1] for hour in missed]
    assert late([hour for hour in hours if hour not in missed]) == after


def test_two_reports_of_one_update_are_one_update():
    hours = [24 * day + minutes / 60 for day in range(50) if day != 40 for minutes in (0, 2)]
    assert late(hours, jitter=0) == [24 * 41]


def test_updates_at_random_times_are_seldom_late():
    chance, hours = random.Random(1), [0]
    for _ in range(1000):
        hours.append(hours[-1] + chance.expovariate(1 / 5))
    assert len(late(hours, jitter=0)) <= 15
