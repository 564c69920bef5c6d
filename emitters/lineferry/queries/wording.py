"""Phrases that the gate, the terminal and the report share."""

from lineferry._util.text import counted
from lineferry.model import Result
from lineferry.queries.answers import FailedRun

_UNITS = (("d", 86_400_000, 2), ("h", 3_600_000, 1.5), ("min", 60_000, 1))


def duration(millis: float) -> str:
    for unit, length, least in _UNITS:
        if millis >= least * length:
            return f"{round(millis / length):,} {unit}"
    return f"{max(0, round(millis / 1000))} s"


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
        rounded = round(result.value, 2) if abs(result.value) >= 100 else float(f"{result.value:g}")
        parts.append(f"value {rounded:,}".removesuffix(".0"))
    if result.message:
        parts.append(" ".join(result.message.split()))
    return "; ".join(parts)
