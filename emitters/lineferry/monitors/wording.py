"""A monitor's check and its results, in plain words."""

import math

from lineferry import clock
from lineferry.model import Category, Check, Outcome, Result
from lineferry.monitors.series import UsualRange
from lineferry.queries.metrics import MONITOR_TOOL, Metric, Quantity, as_measured
from lineferry.queries.wording import duration
from lineferry.store.monitors import JudgedPoint, MonitorRow

_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_TITLES = {
    "row_count": "The row count is as usual",
    "rows_written": "The number of rows written is as usual",
    "update_gap": "The table is updated as often as usual",
    "duration": "The run takes as long as usual",
}
_CATEGORIES: dict[str, Category] = {Quantity.ROWS: "VOLUME", Quantity.GAP: "FRESHNESS"}
_UNITS: dict[str, str] = {
    Quantity.ROWS: "rows",
    Quantity.GAP: "seconds",
    Quantity.DURATION: "seconds",
}
_DEADLINE = "deadline"
"""The run of a result that no run caused."""


def check_of(monitor: MonitorRow, metric: Metric, *, is_learning: bool) -> Check:
    """A monitor's check. While it learns, it is listed but has no say in the table's health."""
    is_other = metric.quantity is Quantity.OTHER
    name = f"{metric.name} is as usual" if is_other else _TITLES[metric.name]
    name += f" ({metric.source})" if metric.source else ""
    return Check(
        monitor.check_urn,
        metric.table,
        MONITOR_TOOL,
        "Monitor",
        f"[monitor] {name}{': still learning' if is_learning else ''}",
        pipeline=metric.pipeline,
        properties={"metric": metric.name},
        never_runs=is_learning,
        category=_CATEGORIES.get(metric.quantity, "CUSTOM"),
    )


class MonitorResults:
    """Makes the results of one monitor."""

    def __init__(self, monitor: MonitorRow, *, fail: bool) -> None:
        self._monitor = monitor
        self._unusual = Outcome.FAIL if fail else Outcome.WARN

    def verdict(self, point: JudgedPoint, expected: UsualRange) -> Result:
        """Such as "4,120 rows; Tuesdays usually have 9,800 to 11,300"."""
        assert point.low is not None
        assert point.high is not None
        base = expected.grown_from or 0
        found, verb = self._figure(point.value), "have"
        if self._monitor.quantity == Quantity.ROWS:
            found += " row" if point.value == 1 else " rows"
            found += " written" if self._monitor.metric == "rows_written" else ""
        elif self._monitor.quantity == Quantity.DURATION:
            found, verb = f"took {found}", "take"
        else:
            found = f"{self._monitor.metric} is {found}"
        if expected.grown_from is not None:
            way = "more" if point.value >= base else "fewer"
            found += f", {self._figure(abs(point.value - base))} {way} than the day before"
            verb = "add"
        usual = self._range(point.low - base, point.high - base)
        message = f"{found}; {_subject(point.at, expected, verb)} {usual}"
        is_unusual = expected.excludes(point.value)
        threshold = self._range(point.low, point.high)
        return self._result(point.at, point.run, message, is_unusual, point.value, threshold)

    def updated(self, point: JudgedPoint) -> Result:
        """The result of an update. A late one passes too: `overdue` has reported that."""
        assert point.high is not None
        gap, limit = duration(point.value * 1000), duration(point.high * 1000)
        late = ", which is late" if point.value > point.high else ""
        message = f"updated after {gap}{late}; an update usually comes within {limit}"
        return self._result(point.at, point.run, message, False, point.value, f"within {limit}")

    def overdue(self, last_at: int, due_at: int) -> Result:
        limit = duration(due_at - last_at)
        last = f"{_weekday(last_at)} {clock.to_datetime(last_at):%Y-%m-%d %H:%M} UTC"
        message = f"no update since {last}; the next usually comes within {limit}"
        return self._result(due_at, _DEADLINE, message, True, threshold=f"within {limit}")

    def not_overdue(self, due_at: int) -> Result:
        """A pass that replaces what `overdue` said for that time."""
        message = "an update that was reported later shows that none was overdue at this time"
        return self._result(due_at, _DEADLINE, message, False)

    def _result(
        self,
        at: int,
        run: str,
        message: str,
        is_unusual: bool,
        value: float | None = None,
        threshold: str | None = None,
    ) -> Result:
        return Result(
            self._monitor.check_urn,
            self._monitor.table_urn,
            at,
            run,
            self._unusual if is_unusual else Outcome.PASS,
            None if value is None else as_measured(value),
            message=message,
            threshold=threshold,
            unit=_UNITS.get(self._monitor.quantity),
            self_explained=True,
        )

    def _range(self, low: float, high: float) -> str:
        return " to ".join(dict.fromkeys(map(self._figure, (low, high))))

    def _figure(self, value: float) -> str:
        if self._monitor.quantity == Quantity.DURATION:
            return duration(value * 1000)
        if value == int(value):
            return f"{int(value):,}"
        return f"{value:,.{max(0, 3 - math.floor(math.log10(abs(value))))}f}"


def _subject(at: int, expected: UsualRange, verb: str) -> str:
    hour = f" at {clock.to_datetime(at):%H:%M} UTC" if expected.by_hour else ""
    if expected.by_weekday:
        return f"{_weekday(at)}s{hour} usually {verb}"
    return f"most days{hour} {verb}"


def _weekday(at: int) -> str:
    return _WEEKDAYS[clock.to_datetime(at).weekday()]
