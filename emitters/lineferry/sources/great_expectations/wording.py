"""Puts an expectation into words."""

import re
from collections.abc import Mapping
from typing import Any

from lineferry._util.text import one_line
from lineferry.sources.great_expectations.identities import SUBJECT_ARGUMENTS
from lineferry.sources.great_expectations.validations import Expectation
from lineferry.sources.titles import title_of

_LONGEST = 200


def title(expectation: Expectation) -> str:
    """Its author's description, or else a sentence such as "email is never null"."""
    if expectation.description:
        return one_line(expectation.description, _LONGEST)
    given = expectation.kwargs
    if query := given.get("unexpected_rows_query"):
        return one_line(f"No rows from: {query}", _LONGEST)
    columns = [given[name] for name in ("column", "column_A", "column_B") if name in given]
    if listed := given.get("column_list") or given.get("column_set"):
        columns.append(as_text(listed))
    text = title_of(expectation.type, given.get("column"), given) or expectation.type
    if ranges := given.get("quantile_ranges"):
        text += f": {as_text(ranges)}"
    if "column" not in given and columns:
        text += f" ({', '.join(map(str, columns))})"
    if isinstance(mostly := given.get("mostly"), float) and mostly < 1:
        text += f", in at least {100 * mostly:g}% of rows"
    if rows := row_filter(expectation):
        text += f", where {rows}"
    return one_line(text, _LONGEST)


def threshold(expectation: Expectation) -> str:
    limits = (each for each in expectation.kwargs.items() if each[0] not in SUBJECT_ARGUMENTS)
    return one_line(", ".join(f"{name} {as_text(value)}" for name, value in limits), _LONGEST)


def row_filter(expectation: Expectation) -> str:
    return _condition(expectation.kwargs.get("row_condition") or "")


def as_text(value: object) -> str:
    if isinstance(value, Mapping):
        return "; ".join(f"{name} {as_text(each)}" for name, each in value.items())
    return ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def _condition(condition: Any) -> str:
    """Newer releases save a condition as a tree, and older ones as text."""
    if not isinstance(condition, Mapping):
        return re.sub(r"""col\(["'](.*?)["']\)""", r"\1", str(condition))
    if parts := condition.get("conditions"):
        texts = (f"({_condition(e)})" if "conditions" in e else _condition(e) for e in parts)
        return f" {condition.get('type', 'and')} ".join(texts)
    column = condition.get("column")
    name = column.get("name") if isinstance(column, Mapping) else column
    if "is_null" in condition:
        return f"{name} is {'' if condition['is_null'] else 'not '}null"
    if "operator" in condition:
        return f"{name} {condition['operator']} {condition.get('parameter')!r}"
    return " ".join(str(value) for key, value in condition.items() if key != "type")
