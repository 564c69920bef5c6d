"""Says what a well-known test promises, and what kind of thing it checks.

The names are those of dbt and its packages, Great Expectations and Airflow's SQL checks.
"""

import re
from collections.abc import Mapping
from functools import cache, lru_cache

from lineferry._util.text import one_line
from lineferry.model import Category

_LONGEST_ARGUMENT = 120
# For each test, its sentences. The first whose arguments are all given is used.
_IN_RANGE = (
    "is between {min_value} and {max_value}",
    "is at least {min_value}",
    "is at most {max_value}",
)
_SENTENCES = {
    "not_null": ("{column} is never null",),
    "unique": ("{column} is unique",),
    "accepted_values": ("{column} is one of {values}", "{column} has only accepted values"),
    "not_accepted_values": ("{column} is never one of {values}",),
    "relationships": ("Every {column} is in {to}.{field}", "Every {column} is in its parent table"),
    "unique_combination_of_columns": ("Each combination of {combination_of_columns} is unique",),
    "expression_is_true": ("{column} {expression} in every row", "{expression} in every row"),
    "accepted_range": tuple(f"{{column}} {each}" for each in _IN_RANGE),
    "not_empty_string": ("{column} is never empty",),
    "not_constant": ("{column} has more than one value",),
    "at_least_one": ("{column} has at least one value",),
    "not_null_proportion": ("The share of rows with {column} is at least {at_least}",),
    "min": ("The minimum of {column} is within its limits",),
    "max": ("The maximum of {column} is within its limits",),
    "distinct_check": ("The number of distinct values in {column} is within its limits",),
    "recency": ("The newest {field} is at most {interval} {datepart}(s) old",),
    "equal_rowcount": ("The row count equals that of {compare_model}",),
    "fewer_rows_than": ("The row count is below that of {compare_model}",),
    "equality": ("The rows equal those of {compare_model}",),
}
_SAME_AS = {
    "null_check": "not_null",
    "expect_column_values_to_not_be_null": "not_null",
    "unique_check": "unique",
    "expect_column_values_to_be_unique": "unique",
    "relationships_where": "relationships",
    "foreign_key": "relationships",
}
# The arguments that complete the name of an expectation.
_EXPECTED = (
    *("value", "value_set", "value_pairs_set", "threshold", "sum_total", "other_table_name"),
    *("regex", "regex_list", "like_pattern", "like_pattern_list", "strftime_format"),
    *("column_type", "type_", "type_list"),
)
# The first pattern that is found in a test's name decides.
_CATEGORIES: dict[Category, str] = {
    "FRESHNESS": r"fresh|recen(?:t|cy)",
    "VOLUME": r"row_?count|volume|fewer_rows",
    "DATA_SCHEMA": r"schema|table_column|column_to_exist|of_type|type_list",
    "SQL": r"expression|sql|query",
    "FIELD": r"column|null|unique|relationship|foreign_key|missing|duplicate|invalid",
}
_QUOTED_NAME = re.compile(r"""\b(?:ref|source)\((?:[^)]*,)?\s*['"]([^'"]+)['"]""")


def title_of(test: str, column: str | None, arguments: Mapping[str, object]) -> str | None:
    """`not_null` on `id` gives "id is never null". None for a test that is not known."""
    words = {
        name: _as_words(value)
        for name, value in arguments.items()
        if value is not None and name not in ("model", "column_name")
    }
    known = words | {"column": column} if column else words
    for sentence in _SENTENCES.get(_SAME_AS.get(test, test), ()):
        if known.keys() >= _arguments_in(sentence):
            return sentence.format_map(known)
    return _expectation(test, column, words) if test.startswith("expect_") else None


@lru_cache(maxsize=1024)
def category_of(test: str, column: str | None) -> Category:
    found = (name for name, pattern in _CATEGORIES.items() if re.search(pattern, test.lower()))
    return next(found, "FIELD" if column else "CUSTOM")


@cache
def _arguments_in(sentence: str) -> set[str]:
    return set(re.findall(r"{(\w+)}", sentence))


def _expectation(test: str, column: str | None, words: Mapping[str, str]) -> str:
    """An expectation's name is a sentence already: "Expect id values to be between 1 and 9"."""
    text = test.replace("_", " ").capitalize()
    if column:
        text = text.replace("column", column, 1) if "column" in text else f"{text} ({column})"
    low, high = words.get("min_value"), words.get("max_value")
    strict_low, strict_high = (words.get(name) == "True" for name in ("strict_min", "strict_max"))
    if text.endswith(" between") and low and high and not (strict_low or strict_high):
        return f"{text} {low} and {high}"
    if text.endswith(" between") and (low or high):
        limits = (
            low and f"{'above' if strict_low else 'at least'} {low}",
            high and f"{'below' if strict_high else 'at most'} {high}",
        )
        return text.removesuffix("between") + " and ".join(filter(None, limits))
    return ": ".join([text, *(words[name] for name in _EXPECTED if name in words)])


def _as_words(value: object) -> str:
    text = ", ".join(map(str, value)) if isinstance(value, list) else str(value)
    named = _QUOTED_NAME.search(text)
    return named[1] if named else one_line(text, _LONGEST_ARGUMENT)
