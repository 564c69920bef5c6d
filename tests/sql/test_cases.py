"""Titled cases from the files in cases/.

A case is `# title [platform, ...]`, then SQL, then `--` lines with what is expected.
A query's lines are `column: origins`; `tables`, where given, and `locations`, `unresolved` and
`partial`. In tables.sql and untraced.sql, each untraced column also has a line `? column: why`.
A script's are `target <= sources`, `.column: origins`, `reads` and `problem`.
"""

import re
from pathlib import Path

import pytest
import sqlglot

from lineferry.sql import query_lineage, script_lineage

SCHEMAS = {
    "t": ["id", "a", "b"],
    "u": ["id", "c", "d"],
    "v": ["id", "e"],
    "dates": ["day", "at"],
    "mixed": ["Region", "id", "ID"],
    "nested": ["id", "address", "address.city", "address.zip", "items"],
    "__dbt__cte__known": ["id", "Total"],
}
# Syntax that the oldest sqlglot we support cannot parse, and a minor version known to.
NEEDS_SQLGLOT = {
    "ILIKE on a star": 12,
    "one source for several inserts": 30,
    "a view on a cluster": 30,
    "a path of five parts": 30,
}


def columns_of(name):
    return SCHEMAS.get(name[-1].lower())


def cases(file_name):
    text = (Path(__file__).parent / "cases" / file_name).read_text()
    for block in re.split(r"^# ", text, flags=re.M)[1:]:
        heading, *lines = block.strip().splitlines()
        title, _, platforms = heading.rstrip("]").partition(" [")
        sql = "\n".join(line for line in lines if not line.startswith("-- "))
        expected = [line[3:] for line in lines if line.startswith("-- ")]
        too_old = int(sqlglot.__version__.split(".")[1]) < NEEDS_SQLGLOT.get(title, 0)
        mark = pytest.mark.skipif(too_old, reason="this sqlglot lacks the syntax")
        for platform in (platforms or "postgres, snowflake, bigquery").split(", "):
            yield pytest.param(sql, platform, expected, id=f"{title} ({platform})", marks=mark)


def dotted(name):
    return name if isinstance(name, str) else ".".join(name)


def listing(label, names):
    return " ".join([label, *map(dotted, names)])


def column_line(column):
    label = f"{column.name} {column.type}:" if column.type else f"{column.name}:"
    return listing(label, [(*origin.table, origin.column) for origin in column.origins])


@pytest.mark.parametrize(
    ("sql", "platform", "expected"), [*cases("queries.sql"), *cases("dialects.sql")]
)
def test_query(sql, platform, expected):
    assert query_lines(sql, platform, expected)[0] == expected


@pytest.mark.parametrize(
    ("sql", "platform", "expected"), [*cases("tables.sql"), *cases("untraced.sql")]
)
def test_query_and_what_it_leaves_untraced(sql, platform, expected):
    lines, untraced = query_lines(sql, platform, expected)
    assert lines + untraced == expected


def query_lines(sql, platform, expected):
    opaque = ["__dbt__cte__known", "__dbt__cte__Unknown"]
    lineage = query_lineage(sql, platform=platform, columns_of=columns_of, opaque_ctes=opaque)

    lines = [column_line(column) for column in lineage.columns]
    if any(line.startswith("tables") for line in expected):
        lines.append(listing("tables", lineage.tables))
    if lineage.locations:
        lines.append(listing("locations", lineage.locations))
    if lineage.unresolved:
        lines.append(listing("unresolved", lineage.unresolved))
    if not lineage.complete:
        lines.append("partial")
    return lines, [f"? {column.name}: {'; '.join(column.reasons)}" for column in lineage.untraced]


@pytest.mark.parametrize(("sql", "platform", "expected"), list(cases("scripts.sql")))
def test_script(sql, platform, expected):
    lineage = script_lineage(sql, platform=platform, columns_of=columns_of)

    lines = []
    for flow in lineage.flows:
        lines.append(listing(f"{dotted(flow.target)} <=", flow.sources))
        lines += [f".{column_line(column)}" for column in flow.columns]
    if any(line.startswith("reads") for line in expected):
        lines.append(listing("reads", lineage.reads))
    lines += [f"problem {problem}" for problem in lineage.problems]
    assert lines == expected
