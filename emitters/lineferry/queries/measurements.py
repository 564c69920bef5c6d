"""A table's numbers over time, with what the monitors expected of each."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import pairwise

from msgspec import Struct

from lineferry.queries.graph import Graph
from lineferry.queries.metrics import Metric, Quantity, stored_samples
from lineferry.store import Store


class Measurement(Struct, frozen=True, kw_only=True):
    metric: str
    """`row_count`, `rows_written`, `duration`, `update_gap`, or what a check measures.

    If a table has several series of one name, each has its source after it, in brackets.
    """
    at: int
    value: int | float
    """`duration` and `update_gap` are in seconds."""
    expected: tuple[int | float, int | float] | None = None
    """The lowest and highest usual value; None if no monitor watches, or it is still learning."""
    unusual: bool = False
    learning: bool = False
    """A monitor watches, and has too few earlier values to judge this one."""


def measurements(store: Store, graph: Graph, table: str, since: int = 0) -> list[Measurement]:
    """Those of a table, given by the URN of its node, from `since` on. The oldest come first."""
    metrics: dict[str, Metric] = {}
    values: dict[str, dict[int, float]] = defaultdict(dict)
    identities: dict[Metric, str] = {}
    # The first gap began before `since`, and the last run to begin before it may end after it.
    for metric, sample in stored_samples(store, graph, [table], 0, tuple(Quantity)):
        urn = identities.get(metric) or identities.setdefault(metric, metric.urn)
        metrics[urn], values[urn][sample.at] = metric, sample.value
    namesakes = Counter(metric.name for metric in metrics.values())
    found = []
    for urn, metric in metrics.items():
        name = metric.name if namesakes[metric.name] == 1 else f"{metric.name} ({metric.source})"
        found += [
            Measurement(metric=name, at=at, value=value)
            for at, value in _in_order(metric, values[urn])
            if at >= since
        ]
    return sorted(found, key=lambda each: (each.at, each.metric))


def _in_order(metric: Metric, values: dict[int, float]) -> Iterator[tuple[int, float]]:
    if metric.quantity is Quantity.GAP:
        return ((at, (at - before) / 1000) for before, at in pairwise(sorted(values)))
    return iter(sorted(values.items()))
