"""Words the reason that a check's result gives, whichever tool made it."""

import re
from collections.abc import Iterator, Mapping

import msgspec

from lineferry._util.text import counted
from lineferry.model import Outcome, Result
from lineferry.queries.wording import MILLISECONDS_IN, figure, quantity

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


def evidence(result: Result) -> str:
    """What was found, what was expected, and the tool's message, whole and with its line breaks."""
    message = "" if result.message == _DBT_FRESHNESS else (result.message or "").strip()
    if result.self_explained:
        return message
    found = list(_schema_findings(result.details)) or _measurements(result)
    expected = _expectation(result) if result.outcome in (Outcome.WARN, Outcome.FAIL) else ""
    return "; ".join(filter(None, (*found, expected, message)))


def unit_of(result: Result) -> str | None:
    """The unit of its value. Results that the first release stored have it in other places."""
    is_dbt_freshness = result.message == _DBT_FRESHNESS
    return result.unit or result.details.get("unit") or ("seconds" if is_dbt_freshness else None)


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
    elif unit in MILLISECONDS_IN:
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
