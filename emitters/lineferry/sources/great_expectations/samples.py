"""Tells what may be sent of an observation or an error, either of which may quote the data."""

import re

from lineferry._util.text import one_line
from lineferry.sources.files import number

_LONGEST_CAUSE = 300
_ABOUT_THE_SCHEMA = re.compile(r"table_columns_to|of_type|type_list")
_AN_EXTREME = re.compile(r"column_(?:min|max)_to")
_SEVERAL_STATISTICS = re.compile(r"quantile_values_to|row_count_to_equal_other_table")
_TIME = re.compile(r"\d{4}-\d\d-\d\d(?:[T ][\d:.]+(?:Z|[+-][\d:]+)?)?")
_QUOTED = re.compile(r"""(["'`]).*\1""")
# Causes that are about the table, the query or the connection, and never about a row.
_FREE_OF_DATA = re.compile(
    r"does not exist|no such (?:table|column)|(?:table|column|dataset|object)\b.*not found"
    r"|not found: (?:table|dataset)|unknown column|invalid (?:identifier|column name|object name)"
    r"|permission denied|access denied|not authorized|syntax error|division by zero"
    r"|timeout|timed out|could not connect|connection (?:refused|to server)",
    re.IGNORECASE,
)
_ABOUT_A_VALUE = re.compile(r"convert|cast|value|parse|input|literal", re.IGNORECASE)
_KIND_IN_MESSAGE = re.compile(r"\((?:\w+\.)*([A-Z]\w+)\) ")
_KIND_IN_TRACEBACK = re.compile(r"^(?:\w+\.)*([A-Z]\w*(?:Error|Exception)):", re.MULTILINE)
_WITHHELD = "Its message may quote the data, so read it in the result of Great Expectations."


def safe_observation(expectation: str, value: object) -> object:
    """A count, a statistic, or the names and types of columns. Values of rows give None."""
    if _ABOUT_THE_SCHEMA.search(expectation):
        return value
    if isinstance(value, dict) and _SEVERAL_STATISTICS.search(expectation):
        return {name: _numbers(each) for name, each in value.items()}
    if isinstance(value, str) and _AN_EXTREME.search(expectation):
        return value if _TIME.fullmatch(value) else None  # The least text is some row's text.
    return None if "most_common" in expectation else number(value)


def _numbers(value: object) -> object:
    return list(map(number, value)) if isinstance(value, list) else number(value)


def safe_cause(message: str, traceback: str) -> str:
    """The error's first line if it is known to quote no row, and else only the kind of error."""
    line = message.strip().partition("\n")[0]
    # A quote comes after the cause, as in `invalid input syntax for type integer: "timeout"`.
    own_words = _QUOTED.sub("", line)
    if _FREE_OF_DATA.search(own_words) and not _ABOUT_A_VALUE.search(own_words):
        return one_line(line, _LONGEST_CAUSE)
    kind = _KIND_IN_MESSAGE.match(line) or _KIND_IN_TRACEBACK.search(traceback)
    return f"({kind[1] if kind else 'Error'}) {_WITHHELD}"
