"""Finds the SQL of an ephemeral model in that of a model which reads it.

dbt gives an ephemeral model no result, so that is the only place where results have its SQL.
"""

import re
from collections.abc import Iterator

from lineferry.sources.dbt.lookup import cte_names
from lineferry.sources.dbt.project import DbtDataset

_BRACKET_OR_TEXT = re.compile(
    r"""[()] | --[^\n]* | /\*.*?\*/ | '(?:\\.|[^'\\])*' | "[^"]*" | `[^`]*`""",
    re.DOTALL | re.VERBOSE,
)


def inlined_in(reader: DbtDataset, compiled: str) -> Iterator[tuple[DbtDataset, str]]:
    """Each ephemeral ancestor that dbt has put into the reader's compiled SQL, with its own."""
    ancestors = [reader]
    for dataset in ancestors:
        for parent in dataset.parents:
            if parent.table is None and parent not in ancestors:
                ancestors.append(parent)
                if sql := _body_of(cte_names(parent), compiled):
                    yield parent, sql


def _body_of(names: list[str], sql: str) -> str | None:
    start = re.search(rf"\b(?:{'|'.join(map(re.escape, names))}) as \(\n", sql, re.IGNORECASE)
    if not (names and start):
        return None
    depth = 1
    for token in _BRACKET_OR_TEXT.finditer(sql, start.end()):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 0:
            return sql[start.end() : token.start()].removesuffix("\n")
    return None
