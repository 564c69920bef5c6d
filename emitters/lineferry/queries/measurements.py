"""A table's numbers over time, with what the monitors expected of each."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import pairwise

from lineferry.queries.answers import TimelineEntry
from lineferry.queries.graph import Graph
from lineferry.queries.metrics import Metric, Quantity, as_measured, stored_samples
from lineferry.store import Store
from lineferry.store.monitors import JudgedPoint


class MeasurementEntry(TimelineEntry, frozen=True, kw_only=True, tag="measurement"):
    metric: str
    """`row_count`, `rows_written`, `duration`, `update_gap`, or what a check measures.

    If a table has several series of one name, each has its source after it, in brackets.
    """
    value: int | float
    """`duration` and `update_gap` are in seconds."""
    expected: tuple[int | float, int | float] | None = None
    """The lowest and highest usual value; None if no monitor watches, or it is still learning."""
    unusual: bool = False
    learning: bool = False
    """A monitor watches, and has too few earlier values to judge this one."""


def measurements(store: Store, graph: Graph, table: str, since: int = 0) -> list[MeasurementEntry]:
    """Those of a table, given by the URN of its node, from `since` on. The oldest come first."""
    metrics: dict[str, Metric] = {}
    values: dict[str, dict[int, float]] = defaultdict(dict)
    urn_of = cache(lambda metric: metric.urn)
    for metric, sample in stored_samples(store, graph, [table], tuple(Quantity)):
        urn = urn_of(metric)
        metrics[urn], values[urn][sample.at] = metric, sample.value
    watched = store.monitors.on(table)
    judged = store.monitors.points([each.check_urn for each in watched])
    names = {each.check_urn: (each.metric, each.source) for each in watched if each.is_current}
    names |= {urn: (metric.name, metric.source) for urn, metric in metrics.items()}
    namesakes = Counter(name for name, _ in names.values())

    found = []
    for urn, (name, source) in names.items():
        label = name if namesakes[name] == 1 else f"{name} ({source})"
        reported = _in_order(metrics[urn], values[urn]) if urn in metrics else ()
        series = {at: MeasurementEntry(metric=label, at=at, value=value) for at, value in reported}
        # A table's first update ends no gap.
        points = [each for each in judged.get(urn, ()) if each.value or name != "update_gap"]
        series |= {point.at: _judged(label, point) for point in points}
        found += [each for at, each in series.items() if at >= since]
    return sorted(found, key=lambda each: (each.at, each.metric))


def _in_order(metric: Metric, values: dict[int, float]) -> Iterator[tuple[int, float]]:
    if metric.quantity is Quantity.GAP:
        return ((at, as_measured((at - last) / 1000)) for last, at in pairwise(sorted(values)))
    return ((at, as_measured(values[at])) for at in sorted(values))


def _judged(metric: str, point: JudgedPoint) -> MeasurementEntry:
    at, value, low, high = point.at, as_measured(point.value), point.low, point.high
    if low is None or high is None:
        return MeasurementEntry(metric=metric, at=at, value=value, learning=True)
    expected, unusual = (as_measured(low), as_measured(high)), not low <= value <= high
    return MeasurementEntry(metric=metric, at=at, value=value, expected=expected, unusual=unusual)
