"""Phrases that the gate, the terminal, the alerts and the page share."""

import re
from collections.abc import Iterator, Mapping

import msgspec

from lineferry import clock
from lineferry._util.text import counted
from lineferry.model import Outcome, Result
from lineferry.queries.answers import FailedRun

_UNITS = (("d", 86_400_000, 2), ("h", 3_600_000, 1.5), ("min", 60_000, 1))
_MILLISECONDS_IN = {
    "milliseconds": 1,
    "seconds": 1000,
    "minutes": 60_000,
    "hours": 3_600_000,
    "days": clock.DAY,
}
_COLUMN_FINDINGS = {
    "missing_columns": "missing columns",
    "forbidden_columns": "forbidden columns",
    "unexpected_columns": "unexpected columns",
    "added_columns": "new columns",
    "deleted_columns": "deleted columns",
}
_MISMATCHES = {"wrong_types": ("type", "is"), "wrong_positions": ("index", "is at position")}
_DBT_FRESHNESS = "seconds since the last load"
"""The message of a dbt source's freshness, which is only the unit of its value."""
_ANYTHING_BUT = re.compile(r"< (\S+) or > \1")
_NO_ROW_MAY_FAIL = ("fails when not 0", "fails when > 0", "fail unless 0")
_NAMES_ITS_LEVEL = re.compile(r"(?:fail|warn|error) ")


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
    if unit in _MILLISECONDS_IN:
        return _length_of_time(value * _MILLISECONDS_IN[unit])
    if unit is None or unit == "%":
        return figure(value) + (unit or "")
    return f"{figure(value)} {unit.removesuffix('s') if value == 1 else unit}"


def unit_of(result: Result) -> str | None:
    """The unit of its value. Results that the first release stored have it in other places."""
    is_dbt_freshness = result.message == _DBT_FRESHNESS
    return result.unit or result.details.get("unit") or ("seconds" if is_dbt_freshness else None)


def run_failure(run: FailedRun, now: int) -> str:
    what = f"the task {run.name}" if run.kind == "task" else "its dbt build"
    error = f" ({' '.join(run.error.split())})" if run.error else ""
    return f"{what} failed {duration(now - run.at)} ago{error}"


def evidence(result: Result) -> str:
    """What was found, what was expected, and the tool's message, whole and with its line breaks."""
    message = "" if result.message == _DBT_FRESHNESS else (result.message or "").strip()
    if result.self_explained:
        return message
    found = list(_schema_findings(result.details)) or _measurements(result)
    expected = _expectation(result) if result.outcome in (Outcome.WARN, Outcome.FAIL) else ""
    return "; ".join(filter(None, (*found, expected, message)))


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


def _schema_findings(details: Mapping[str, str]) -> Iterator[str]:
    for name, label in _COLUMN_FINDINGS.items():
        if name in details:
            yield f"{label}: {details[name]}"
    for name, (field, verb) in _MISMATCHES.items():
        if name in details:
            yield from _mismatches(details[name], field, verb)
    if "column_order" in details:
        yield "the columns are in another order"


def _mismatches(text: str, field: str, verb: str) -> list[str]:
    """`text` is Soda's JSON, such as {"id": {"expected_type": "text", "actual_type": "int"}}."""
    try:
        columns = msgspec.json.decode(text, type=dict[str, dict[str, object]])
    except msgspec.DecodeError:
        return [text]
    return [
        f"{column} {verb} {sides.get(f'actual_{field}')}, not {sides.get(f'expected_{field}')}"
        for column, sides in columns.items()
    ]


def _measurements(result: Result) -> list[str]:
    details, value, unit = result.details, result.value, unit_of(result)
    if "other_row_count" in details:
        here, there = (_grouped(details.get(name, "")) for name in ("row_count", "other_row_count"))
        return [f"{here} rows here, {there} in {details.get('other_table', 'the other table')}"]
    if details.get("newest_row") == "none":
        return ["no row has a time"]
    found = []
    if result.failing_rows:
        rows = counted(result.failing_rows, "failing row")
        stored = details.get("failing_rows_table")
        found.append(f"{rows} in {stored}" if stored else rows)
    if value is None:
        text = details.get("actual") or details.get("observed_value")
        found.append(f"value {text}" if text else details.get("findings", ""))
    elif unit in _MILLISECONDS_IN:
        found.append(f"the newest row is {quantity(value, unit)} old")
    elif value != result.failing_rows:
        found.append(quantity(value, unit) if unit else f"value {figure(value)}")
    return found


def _grouped(count: str) -> str:
    return f"{int(count):,}" if count.isdecimal() else count


def _expectation(result: Result) -> str:
    details = result.details
    zones = [
        f"{level}s when " + _ANYTHING_BUT.sub(r"not \1", details[f"{level}_when"])
        for level in ("warn", "fail")
        if f"{level}_when" in details
    ]
    limit = ", ".join(zones) or result.threshold or details.get("expected") or ""
    if result.failing_rows and limit in _NO_ROW_MAY_FAIL:
        return ""
    return limit if zones or not limit or _NAMES_ITS_LEVEL.match(limit) else f"expected {limit}"
