"""Passes a list of any length as one parameter."""

from collections.abc import Iterable
from typing import Any

import msgspec

from lineferry.store.engines import SqlConnection

AMONG = "IN (SELECT value FROM json_each(?))"
"""Follows a column's name, and takes one parameter from `listed`."""
AMONG_NUMBERS = "IN (SELECT CAST(value AS BIGINT) FROM json_each(?))"


def listed(values: Iterable[str | int]) -> str:
    return msgspec.json.encode(list(values)).decode()


def select_among(
    db: SqlConnection, query: str, column: str, values: Iterable[str] | None
) -> Iterable[Any]:
    """The rows with one of the values, or with None all. `query` ends with a condition."""
    if values is None:
        return db.execute(query)
    return db.execute(f"{query} AND {column} {AMONG}", [listed(values)])
