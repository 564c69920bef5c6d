"""Says a line of SodaCL as a sentence, and tells its category and the unit of what it measures."""

import re

from lineferry.model import Category
from lineferry.sources.soda.definitions import NUMERIC, USER_DEFINED, Definition

_METRIC = re.compile(r"(\w+)(?:\((.+?)\))?(?: ((?:not between|between|[<>=!]+) .*))?")
_NONE_AT_ALL = {
    "missing": "{} is never missing",
    "duplicate": "{} is unique",
    "invalid": "{} is always valid",
}
_MEASURES = {
    "row_count": "The row count",
    "freshness": "The age of the newest {}",
    **{
        f"{each}_count": f"The number of {each} values in {{}}" for each in (*_NONE_AT_ALL, "valid")
    },
    **{f"{each}_percent": f"The share of {each} values in {{}}" for each in _NONE_AT_ALL},
    "avg": "The average of {}",
    "min": "The minimum of {}",
    "max": "The maximum of {}",
    "sum": "The sum of {}",
    "stddev": "The standard deviation of {}",
    "avg_length": "The average length of {}",
    "min_length": "The least length of {}",
    "max_length": "The greatest length of {}",
}
_COMPARISONS = {
    "<": "below ",
    "<=": "at most ",
    ">": "above ",
    ">=": "at least ",
    "=": "",
    "!=": "not ",
    "<>": "not ",
}
_CATEGORIES: dict[str, Category] = {
    "Freshness": "FRESHNESS",
    "Schema": "DATA_SCHEMA",
    **dict.fromkeys(("Row count", "Cross check"), "VOLUME"),
    **dict.fromkeys(("Failed rows", USER_DEFINED), "SQL"),
    **dict.fromkeys(("Missing values", "Duplicates", "Validity", "Reference"), "FIELD"),
    **dict.fromkeys(("Distribution", NUMERIC), "FIELD"),
}


def title_of(definition: Definition) -> str | None:
    """`missing_count(id) = 0` gives "id is never missing". None if the line says it best."""
    if not (sentence := _sentence(definition)):
        return None
    sentence += f" where {definition.condition}" if definition.condition else ""
    return sentence + (f" [{definition.filter}]" if definition.filter else "")


def category_of(definition: Definition) -> Category:
    follows_rows = re.search(r"\bfor row_count\b", definition.line)
    return "VOLUME" if follows_rows else _CATEGORIES.get(definition.kind, "CUSTOM")


def unit_of(definition: Definition) -> str | None:
    if definition.kind == "Freshness":
        return "milliseconds"
    if definition.counts_bad_rows or definition.kind in ("Row count", "Cross check"):
        # Soda counts a value that is repeated once, in however many rows.
        return "values" if definition.kind == "Duplicates" else "rows"
    return "%" if re.match(r"(?:missing|invalid|duplicate)_percent\b", definition.line) else None


def _sentence(definition: Definition) -> str | None:
    line = definition.line
    if definition.kind == "Schema":
        return "The columns are as expected"
    if definition.kind == "Cross check":
        return line.replace("row_count same as", "The row count equals that of", 1)
    found = _METRIC.fullmatch(line)
    if not found or found[1] not in _MEASURES or definition.kind == USER_DEFINED:
        return None
    metric, column, threshold = found.groups()
    if not column and metric != "row_count":
        return None
    family = metric.partition("_")[0]
    if family in _NONE_AT_ALL and threshold in ("= 0", "= 0%", "= 0 %"):
        return _NONE_AT_ALL[family].format(column)
    if (metric, threshold) == ("row_count", "> 0"):
        return "The table has rows"
    measure = _MEASURES[metric].format(column)
    if not threshold:
        limits = f" ({definition.threshold})" if definition.threshold else ""
        return f"{measure} is within its limits{limits}"
    sign, _, bound = threshold.partition(" ")
    return f"{measure} is {_COMPARISONS.get(sign, f'{sign} ')}{bound}"
