"""Phrases that the gate, the terminal and the report share."""

from lineferry import clock
from lineferry._util.text import counted
from lineferry.model import Result
from lineferry.queries.answers import FailedRun

_UNITS = (("d", 86_400_000, 2), ("h", 3_600_000, 1.5), ("min", 60_000, 1))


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
    rounded = round(value, 2) if abs(value) >= 100 else float(f"{value:g}")
    return f"{rounded:,}".removesuffix(".0")


def run_failure(run: FailedRun, now: int) -> str:
    what = f"the task {run.name}" if run.kind == "task" else "its dbt build"
    error = f" ({' '.join(run.error.split())})" if run.error else ""
    return f"{what} failed {duration(now - run.at)} ago{error}"


def evidence(result: Result) -> str:
    """What was measured and what the tool said of it."""
    parts = []
    if result.failing_rows:
        rows = counted(result.failing_rows, "failing row")
        stored = result.details.get("failing_rows_table")
        parts.append(f"{rows} in {stored}" if stored else rows)
    if result.value is not None and result.value != result.failing_rows:
        value = figure(result.value)
        if not (result.message or "").startswith(f"{value} rows;"):  # As a monitor puts it.
            parts.append(f"value {value}")
    if result.message:
        parts.append(" ".join(result.message.split()))
    return "; ".join(parts)
