"""Reads the SodaCL that Soda repeats in each check's `definition`, with variables unresolved.

`Definition.key` is part of a check's URN, so the rules that make it can never change.
"""

import re
from functools import lru_cache
from typing import Any

import yaml
from msgspec import Struct

GROUP_BY = "group by"

# Soda writes a check that has no options as two lines of text, which need not be valid YAML.
_WITHOUT_OPTIONS = re.compile(r"(.*):\n  (?!- )(.*)\n?")
# Most others are a few lines of `option: words`, which mean the same without a YAML parser.
_WORDS = r"[\w$][^\s:#]*(?: [^\s:#]+)*"
_SIMPLE = re.compile(rf"({_WORDS}):\n  - ({_WORDS}):\n((?:      {_WORDS}: {_WORDS}\n)+)")
_QUOTED = r""""(?:\\.|[^"\\])*"|`[^`]*`"""
_HEADER = re.compile(
    rf"""checks\ for\ (?:
        [^\s"`]+\ being\ (?P<each>.+)
      | (?P<table>(?:{_QUOTED}|\[[^\]]*\]|[^\s"`\[])+)(?:\ (?P<filter>.+))?
    )""",
    re.VERBOSE,
)
_COMPARISON = r"not between|between|<=|>=|<>|!=|<|>|="
# A comparison stands between spaces, outside quoted names and variables.
_LINE = re.compile(
    rf"""(?P<measure>(?:{_QUOTED}|\$\{{[^}}]*\}}|\$(?!\{{)|\[[^\]]*\]|[^"`$\[])+?)"""
    rf" (?P<threshold>(?P<comparison>{_COMPARISON}) .*)"
)
_CONDITION = re.compile(rf"when +({_COMPARISON})")
_COUNTS_BAD_ROWS = re.compile(
    r"(?:missing|invalid|duplicate)_count\b|failed rows$|values in ", re.ASCII
)

_KINDS_BY_OPENING = {
    "row_count same as ": "Cross check",
    "values in ": "Reference",
    "failed rows": "Failed rows",
    "group evolution": "Group evolution",
    GROUP_BY: "Group by",
    "change ": "Change over time",
    "anomaly ": "Anomaly",
}
KINDS_BY_METRIC = {
    "row_count": "Row count",
    "missing": "Missing values",
    "duplicate": "Duplicates",
    "invalid": "Validity",
    "valid": "Validity",
    "freshness": "Freshness",
    "schema": "Schema",
    "distribution_difference": "Distribution",
}
NUMERIC, USER_DEFINED = "Numeric metric", "User-defined"

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


class Definition(Struct, frozen=True, omit_defaults=True):
    line: str
    key: str
    kind: str
    table: str | None = None
    """As typed, with its quotes."""
    filter: str | None = None
    condition: str | None = None
    """The check's own `filter` option."""
    threshold: str | None = None
    sql: str | None = None
    counts_bad_rows: bool = False


@lru_cache(maxsize=8192)
def parse_definition(text: str) -> Definition | None:
    """None means that the text is not SodaCL."""
    parts = _take_apart(text.replace("\r\n", "\n"))
    if parts is None:
        return None
    header, line, options = parts
    line = line.strip()
    table, filter_name = parse_header(header)
    found = _LINE.fullmatch(line)
    levels = {level: options[level] for level in ("fail", "warn") if level in options}
    threshold = "; ".join(f"{level} {when}" for level, when in levels.items())
    return Definition(
        line=line,
        key=_key(line, found, options),
        kind=_kind(line, options),
        table=table,
        filter=filter_name,
        condition=options.get("filter"),
        threshold=found["threshold"] if found else threshold or None,
        sql=_sql(options),
        counts_bad_rows=_COUNTS_BAD_ROWS.match(line) is not None,
    )


def parse_header(header: str) -> tuple[str | None, str | None]:
    """The table and the filter's name in `checks for orders [daily]`."""
    if not (found := _HEADER.fullmatch(header.strip())):
        return None, None
    return found["each"] or found["table"], found["filter"] and found["filter"].strip("[]")


def _key(line: str, found: re.Match[str] | None, options: dict[str, str]) -> str:
    key = options.get("identity") or options.get("name") or _expression(line, found, options)
    # Soda repeats a check under `group by` for each group.
    return " ".join(f"{key} {options.get('group_value', '')}".split())


def _expression(line: str, found: re.Match[str] | None, options: dict[str, str]) -> str:
    """`row_count > 10` is `row_count >`, and with `fail: when < 10` it is `row_count when <`."""
    if found:
        return f"{found['measure']} {found['comparison'].replace('<>', '!=')}"
    # One level is enough, so that adding a warning to a check leaves it the same check.
    condition = _CONDITION.match(options.get("fail") or options.get("warn") or "")
    if condition and line != "failed rows":
        return f"{line} when {condition[1].replace('<>', '!=')}"
    return line


def _kind(line: str, options: dict[str, str]) -> str:
    for opening, kind in _KINDS_BY_OPENING.items():
        if line.startswith(opening):
            return kind
    metric = re.split(r"[\s(]", line, maxsplit=1)[0]
    if any(f"{metric} {way}" in options for way in ("query", "expression", "sql_file")):
        return USER_DEFINED
    family = metric.removesuffix("_percent").removesuffix("_count")
    return KINDS_BY_METRIC.get(metric) or KINDS_BY_METRIC.get(family, NUMERIC)


def _sql(options: dict[str, str]) -> str | None:
    names = (name for name in options if name.endswith("query") and name != "failed rows query")
    return options.get(next(names, ""))


def _take_apart(text: str) -> tuple[str, str, dict[str, str]] | None:
    """The block's header, the check's line, and those of its options that are plain text."""
    if plain := _WITHOUT_OPTIONS.fullmatch(text):
        return plain[1], plain[2], {}
    if simple := _SIMPLE.fullmatch(text):
        pairs = (line.partition(": ") for line in simple[3].splitlines())
        return simple[1], simple[2], {name.strip(): value for name, _, value in pairs}
    try:
        # Nodes are several times cheaper than values, and keep `name: 1.0` as it was typed.
        root: Any = yaml.compose(text, _Loader)
        [(header, checks)] = root.value
        [(line, options)] = checks.value[0].value
        if isinstance(header.value, str) and isinstance(line.value, str):
            return header.value, line.value, _text_options(options)
    except (yaml.YAMLError, AttributeError, IndexError, RecursionError, TypeError, ValueError):
        pass
    return None


def _text_options(node: Any) -> dict[str, str]:
    merged: dict[str, str] = {}
    own = {}
    for key, value in node.value:
        if key.value == "<<":
            for each in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                merged = _text_options(each) | merged
        elif isinstance(value, yaml.ScalarNode):
            own[key.value] = value.value.strip()
    return merged | own
