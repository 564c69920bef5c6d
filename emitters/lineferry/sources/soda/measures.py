"""What a check measured, from Soda's diagnostics."""

import re
from typing import Any, NamedTuple

import msgspec

from lineferry.sources.files import number
from lineferry.sources.soda.definitions import Definition
from lineferry.sources.soda.scans import Diagnostics, ScannedCheck

_BOUNDS = {
    "lessThan": "<",
    "lessThanOrEqual": "<=",
    "greaterThan": ">",
    "greaterThanOrEqual": ">=",
}
_LEVEL = re.compile(r"(?:warn|fail) when .*?(?= (?:warn|fail) when |$)")
_SCHEMA_FINDINGS = (
    *("missing_columns", "forbidden_columns", "wrong_types", "wrong_positions"),
    *("added_columns", "deleted_columns", "unexpected_columns", "column_order"),
)


class Measure(NamedTuple):
    value: int | float | None
    failing_rows: int | None
    details: dict[str, str]


def measure(definition: Definition, found: Diagnostics | None) -> Measure:
    if found is None:
        return Measure(None, None, {})
    value, details = found.measured, {}
    for name, zone in (("fail_when", found.fail), ("warn_when", found.warn)):
        if zone and (bounds := _bounds(zone)):
            details[name] = bounds
    if found.measure == "time":
        # Soda measures 0 for a table that has no rows at all.
        value = value if found.max_column_timestamp_utc else None
        details["newest_row"] = found.max_column_timestamp_utc or "none"
        if value is not None:
            details |= {"age": as_text(found.freshness), "unit": found.unit or "milliseconds"}
    if isinstance(found.value, bool):
        details["actual"] = as_text(found.value)
    if found.other_row_count is not None:
        details["other_table"] = definition.line.removeprefix("row_count same as ")
        details["row_count"] = as_text(found.row_count)
        details["other_row_count"] = as_text(found.other_row_count)
    if found.value_label:
        findings = {name: each for name in _SCHEMA_FINDINGS if (each := getattr(found, name))}
        details |= {name: as_text(each) for name, each in findings.items()}
        details["findings"] = found.value_label
    counted = [number(block.total_failing_rows) for block in found.blocks or () if block]
    failing = value if definition.counts_bad_rows else next(filter(None, counted), None)
    return Measure(value, None if failing is None else int(failing), details)


def resolved_threshold(definition: Definition, check: ScannedCheck) -> str | None:
    """The threshold with the values of its variables, where the scan tells them.

    Soda resolves them in the name that it makes up for a check that has none.
    """
    threshold = definition.threshold
    if threshold and "${" in threshold:
        text = check.resolved or check.name or ""
        if levels := sorted(_LEVEL.findall(text)):
            return "; ".join(levels)
        measure = definition.line.removesuffix(threshold)
        if measure != definition.line and text.startswith(measure):
            return text.removeprefix(measure)
    return threshold


def as_text(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(as_text, value))
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _bounds(zone: dict[str, Any]) -> str:
    """Soda's zone in which a check does not pass, as in "< 20 or > 100"."""
    lower = number(zone.get("greaterThan", zone.get("greaterThanOrEqual")))
    upper = number(zone.get("lessThan", zone.get("lessThanOrEqual")))
    inside = False
    if lower is not None and upper is not None:
        inside = lower < upper or (lower == upper and "greaterThanOrEqual" in zone)
    terms = [
        f"{sign} {str(zone[name]).removesuffix('.0')}"
        for name, sign in _BOUNDS.items()
        if zone.get(name) is not None
    ]
    return " and ".join(reversed(terms)) if inside else " or ".join(terms)
