"""Phrases that the gate, the terminal, the alerts and the page share."""

from lineferry import clock
from lineferry.model import Run
from lineferry.naming import urns
from lineferry.queries.answers import FailedRun

_UNITS = (("d", 86_400_000, 2), ("h", 3_600_000, 1.5), ("min", 60_000, 1))
MILLISECONDS_IN = {
    "milliseconds": 1,
    "seconds": 1000,
    "minutes": 60_000,
    "hours": 3_600_000,
    "days": clock.DAY,
}


def duration(millis: float) -> str:
    for unit, length, least in _UNITS:
        if millis >= least * length:
            return f"{round(millis / length):,} {unit}"
    return f"{max(0, round(millis / 1000))} s"


def moment(at: int) -> str:
    return f"{clock.to_datetime(at):%Y-%m-%d %H:%M} UTC"


def failing_since(since: int, now: int) -> str:
    return f"failing since {moment(since)}, {duration(now - since)} ago"


def figure(value: float) -> str:
    """The number in few digits, but never so few that a fraction looks like a whole number.

    >>> figure(1234.5678), figure(2 / 3), figure(0.9999996)
    ('1,234.57', '0.666667', '0.9999996')
    """
    if isinstance(value, int):
        return f"{value:,}"
    exact = float(f"{value:.15g}")  # The digits beyond are the noise of binary fractions.
    rounded = round(value, 2) if abs(value) >= 100 else float(f"{value:g}")
    # Thresholds are round numbers, and a near miss must not read as a hit.
    is_misleading = rounded == (round(rounded, 0) if abs(value) >= 100 else float(f"{value:.4g}"))
    return f"{exact if is_misleading else rounded:,}".removesuffix(".0")


def quantity(value: float, unit: str | None) -> str:
    """The number with its unit.

    >>> quantity(108_142_156, "milliseconds"), quantity(20.0, "%"), quantity(1, "rows")
    ('1 d 6 h', '20%', '1 row')
    """
    if unit in MILLISECONDS_IN:
        return _length_of_time(value * MILLISECONDS_IN[unit])
    if unit is None or unit == "%":
        return figure(value) + (unit or "")
    return f"{figure(value)} {unit.removesuffix('s') if value == 1 else unit}"


def run_name(run: Run) -> str:
    """That of its model or task, with the index of a mapped instance."""
    return urns.readable_name(run.of) + (f" [{run.map_index}]" if run.map_index else "")


def run_failure(run: FailedRun, now: int) -> str:
    what = f"the task {run.name}" if run.kind == "task" else "its dbt build"
    error = f" ({' '.join(run.error.split())})" if run.error else ""
    return f"{what} failed {duration(now - run.at)} ago{error}"


def _length_of_time(millis: float) -> str:
    """In the two largest units, so that an age can be told from a limit near it."""
    if not 0 <= millis < 1e18:
        return f"-{_length_of_time(-millis)}" if -1e18 < millis < 0 else f"{millis / 1000:g} s"
    if millis < 60_000:
        return f"{figure(round(millis / 1000, 3))} s"
    minutes, seconds = divmod(int(millis / 1000), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "min"), (seconds, "s")]
    largest = next(place for place, (count, _) in enumerate(parts) if count)
    return " ".join(f"{count:,} {name}" for count, name in parts[largest : largest + 2] if count)
