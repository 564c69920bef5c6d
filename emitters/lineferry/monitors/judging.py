"""Adds new measurements to one monitor's series, and judges all that they bear on."""

from bisect import bisect_left
from collections.abc import Mapping

from lineferry.config.monitors import MonitorOptions
from lineferry.model import Result
from lineferry.monitors.days import oldest_needed
from lineferry.monitors.gaps import expect_gap, oldest_update_needed
from lineferry.monitors.series import Past, UsualRange
from lineferry.monitors.values import expect_value
from lineferry.monitors.wording import MonitorResults
from lineferry.queries.metrics import Quantity, Sample
from lineferry.store.monitors import JudgedPoint, MonitorRow

_DURATION_SLACK_SECONDS = 30


class SeriesJudge:
    """Brings `monitor` up to date, and gathers the `points` and `results` that are to be saved."""

    def __init__(self, monitor: MonitorRow, options: MonitorOptions) -> None:
        self.monitor = monitor
        self.points: list[JudgedPoint] = []
        self.results: list[Result] = []
        self.is_learning = True
        self._tolerance = options.tolerance
        self._results_of = MonitorResults(monitor, fail=options.fail)
        self._is_gap = monitor.quantity == Quantity.GAP
        self._reported_deadlines: set[int] = set()

    def merge(self, known: list[JudgedPoint], new: Mapping[int, Sample], *, repeat: bool) -> None:
        """Take samples of any time, and judge again from the first that changes the series.

        The latest point is judged again in any case, and with `repeat` all from the first sample.
        """
        merged = {each.at: Sample(each.at, each.value, each.run) for each in known}
        start = max(max(new), known[-1].at)
        for at, sample in new.items():
            old = merged.get(at)
            if repeat or old is None or not (self._is_gap or old.value == sample.value):
                merged[at] = sample._replace(run=old.run) if old else sample
                start = min(start, at)
        kept, past = bisect_left(known, start, key=lambda each: each.at), Past()
        for each in known[:kept]:
            past.add(each.at, each.value, each.forecast)
        if self._is_gap:
            self._reported_deadlines = set(filter(None, map(_missed_deadline, known[kept:])))
        self.append(past, {at: sample for at, sample in merged.items() if at >= start})

    def append(self, past: Past, new: Mapping[int, Sample]) -> None:
        """Take samples that are later than all of `past`."""
        for at in sorted(new):
            sample = new[at]
            point = self._judge_gap(past, sample) if self._is_gap else self._judge(past, sample)
            past.add(at, point.value, point.forecast)
            self.points.append(point)
            self.is_learning = self.is_learning and point.high is None
        if self._is_gap:
            self._set_deadline(past)
        self.monitor.last_at = past.times[-1]
        needed = oldest_update_needed if self._is_gap else oldest_needed
        self.monitor.needed_from = needed(past.times)

    def _judge(self, past: Past, sample: Sample) -> JudgedPoint:
        quantity = self.monitor.quantity
        is_rows = quantity == Quantity.ROWS
        expected = expect_value(past, sample.at, tolerance=self._tolerance, is_rows=is_rows)
        if quantity == Quantity.DURATION:
            expected = _with_slack(expected, _DURATION_SLACK_SECONDS)
        point = JudgedPoint(sample.at, sample.value, *expected[:3], sample.run)
        if point.high is not None:
            self.results.append(self._results_of.verdict(point, expected))
        return point

    def _judge_gap(self, past: Past, sample: Sample) -> JudgedPoint:
        expected = expect_gap(past, tolerance=self._tolerance)
        gap = (sample.at - past.times[-1]) / 1000 if past.times else 0
        point = JudgedPoint(sample.at, gap, *expected[:3], sample.run)
        if deadline := _missed_deadline(point):
            self.results.append(self._results_of.overdue(past.times[-1], deadline))
        if point.high is not None:
            self.results.append(self._results_of.updated(point))
        return point

    def _set_deadline(self, past: Past) -> None:
        """Take back each missed deadline that new updates have met, and set the next one."""
        monitor, last_at = self.monitor, past.times[-1]
        stays_overdue = monitor.is_overdue and monitor.last_at == last_at
        if monitor.is_overdue and monitor.due_at and not stays_overdue:
            self._reported_deadlines.add(monitor.due_at)
        met = sorted(self._reported_deadlines.difference(map(_missed_deadline, self.points)))
        self.results += map(self._results_of.not_overdue, met)
        if not stays_overdue:
            limit = expect_gap(past, tolerance=self._tolerance).high
            # It must come after the result that takes an earlier one back, or that would hide it.
            earliest = max(met, default=0) + 1
            due_at = None if limit is None else max(last_at + round(limit * 1000), earliest)
            monitor.due_at, monitor.is_overdue = None if self.is_learning else due_at, 0


def _missed_deadline(update: JudgedPoint) -> int | None:
    """When the update was due, if it came later than that."""
    if update.high is None or update.value <= update.high:
        return None
    return update.at - round(update.value * 1000) + round(update.high * 1000)


def _with_slack(expected: UsualRange, slack: float) -> UsualRange:
    """The range, widened to at least `slack` on either side of its forecast."""
    usual, low, high = expected[:3]
    if usual is None or low is None or high is None:
        return expected
    low, high = max(0, min(low, usual - slack)), max(high, usual + slack)
    return expected._replace(low=round(low), high=round(high))
