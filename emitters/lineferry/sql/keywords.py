"""Words that sqlglot parses as columns though they may be none."""

import re

from sqlglot import exp

_UNITS = "decade year quarter month week day hour minute second millisecond microsecond nanosecond"
_OTHER_PARTS = """
    century millennium epoch epoch_second epoch_millisecond isoyear isoweek isodow dayofweek
    dayofweekiso dayofmonth dayofyear weekday weekiso weekofyear date dow doy
    yy yyyy yr qq qtr mm mon wk ww dd dy dw hh hr mi min ss sec ms us ns
"""
DATE_PARTS = frozenset(
    [*_OTHER_PARTS.split(), *(unit + plural for unit in _UNITS.split() for plural in ("", "s"))]
)
_DATE_FUNCTIONS = re.compile(
    r"(date|time|datetime|timestamp)_?(add|sub|diff|part|name|trunc|bucket)(_big)?|last_day"
)
_PSEUDO_COLUMNS = re.compile(
    r"sysdate|systimestamp|localtime(stamp)?|rownum|rowid|ctid|default|connect_by_is(leaf|cycle)"
    r"|current_(catalog|database|role|schema|user|user_id)|(session|system)_user"
    r"|_partition(time|date)|_table_suffix|_file_name|metadata\$\w+|\$\w+"
)
_METADATA_COLUMNS = re.compile(
    r"\$\w+|_metadata|input__file__name|[cx](min|max)|tableoid|ora_rowscn|__ordinal|_row_id|_rw_\w+"
    r"|_(change|commit|hoodie|part|partition|block)_\w+|_(part|path|file|table|database|shard_num)"
)


def is_metadata_column(text: str) -> bool:
    """Whether a table has this column without listing it."""
    return _METADATA_COLUMNS.fullmatch(text.lower()) is not None


def may_be_keyword(text: str) -> bool:
    text = text.lower()
    return text in DATE_PARTS or text == "level" or _PSEUDO_COLUMNS.fullmatch(text) is not None


def is_keyword(column: exp.Expr, *, shadowed: bool) -> bool:
    """Whether a bare word is a keyword here. It is `shadowed` if a column has its name."""
    text = column.name.lower()
    if text in DATE_PARTS:
        return _stands_as_date_part(column, shadowed=shadowed)
    if text == "level":
        select = column.parent_select
        return not shadowed and bool(select and select.args.get("connect"))
    return not shadowed


def unit_comes_first(first: exp.Expr, last: exp.Expr) -> bool:
    if first.args.get("table") or first.name.lower() not in DATE_PARTS:
        return False
    return isinstance(last, exp.Column) or last.name.lower() not in DATE_PARTS


def _stands_as_date_part(column: exp.Expr, *, shadowed: bool) -> bool:
    call = column.parent
    if column.arg_key == "unit":
        return True
    if isinstance(call, exp.Anonymous) and _DATE_FUNCTIONS.fullmatch(call.name.lower()):
        count = len(call.expressions)
        first = column.index == 0 and count > 1 and call.name.lower() != "last_day"
        return first or (not shadowed and column.index == count - 1 and count > 2)
    return False
