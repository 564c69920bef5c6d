"""Passes a list of any length as one parameter."""

from collections.abc import Iterable

import msgspec

AMONG = "IN (SELECT value FROM json_each(?))"
"""Follows a column's name, and takes one parameter from `listed`."""
AMONG_NUMBERS = "IN (SELECT CAST(value AS BIGINT) FROM json_each(?))"


def listed(values: Iterable[str | int]) -> str:
    return msgspec.json.encode(list(values)).decode()
