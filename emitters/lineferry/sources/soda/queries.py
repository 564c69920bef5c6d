"""Finds the tables of a check that stands under `checks:` and so names none."""

import re

from lineferry.sources.soda.definitions import Definition
from lineferry.sources.soda.scans import Scan
from lineferry.sql import Name, script_lineage

_VARIABLE = re.compile(r"\$\{[^}]*\}")


def tables_read(definition: Definition, scan: Scan, platform: str) -> list[Name]:
    sql = definition.sql
    if sql is None or "${" in sql:
        sql = _as_it_ran(definition, scan) or sql
    return tables_in_sql(sql, platform) if sql else []


def tables_in_sql(sql: str, platform: str) -> list[Name]:
    # A variable that was never resolved mostly stands for a value, and must not stop the parser.
    lineage = script_lineage(_VARIABLE.sub("lineferry_variable", sql), platform=platform)
    return [
        name
        for name in lineage.reads
        if not isinstance(name, str) and "lineferry_variable" not in ".".join(name).lower()
    ]


def _as_it_ran(definition: Definition, scan: Scan) -> str | None:
    """The SQL with its variables resolved, or that of a `sql_file`."""
    pieces = _VARIABLE.split(definition.sql or "")
    for query in scan.queries or ():
        if query.sql and f"[{definition.line}]" in query.name and _holds(query.sql, pieces):
            return query.sql
    return None


def _holds(sql: str, pieces: list[str]) -> bool:
    rest = " ".join(sql.split())
    for piece in filter(None, (" ".join(each.split()).rstrip(";") for each in pieces)):
        _, found, rest = rest.partition(piece)
        if not found:
            return False
    return True
