"""Prometheus's text format."""

from collections.abc import Mapping

from lineferry import clock
from lineferry.server.gauges import StoreGauges


def metric(name: str, meaning: str, value: float | Mapping[str, float], label: str = "") -> str:
    """With a `label`, `value` has a number for each of its values."""
    name, kind = f"lineferry_{name}", "counter" if name.endswith("_total") else "gauge"
    if isinstance(value, Mapping):
        samples = [f'{name}{{{label}="{key}"}} {number}' for key, number in value.items()]
    else:
        samples = [f"{name} {value}"]
    return "\n".join([f"# HELP {name} {meaning}", f"# TYPE {name} {kind}", *samples, ""])


def by_status(answers: Mapping[int, int]) -> dict[str, int]:
    return {str(status): count for status, count in sorted(answers.items())}


def store_metrics(gauges: StoreGauges | None, spooled_at: int | None) -> list[str]:
    """The store's metrics. An unreadable store gives none, as zeros would look healthy."""
    up = metric("store_up", "Whether the store can be read.", int(gauges is not None))
    if gauges is None:
        return [up]
    now = clock.now()
    oldest = min(filter(None, (gauges.waiting_since, spooled_at, now)))
    return [
        up,
        metric(
            "oldest_waiting_seconds",
            "The age of the oldest spool entry, proposal or alert that waits.",
            (now - oldest) / 1000,
        ),
        metric(
            "last_delivery_timestamp_seconds",
            "When DataHub last accepted a proposal, or 0.",
            gauges.delivered_at / 1000,
        ),
        metric("alerts_waiting", "Alerts that no channel has taken yet.", gauges.alerts_waiting),
        metric("tables", "Tables, by health.", gauges.tables, "health"),
    ]
