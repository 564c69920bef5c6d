"""Masks a tool's JSON. The key of each text says whether it is a name, SQL or prose."""

import json
import re
from typing import Any

from lineferry._util.masking.sql import is_sql, masked_definition, masked_sql
from lineferry._util.masking.text import (
    HIDDEN,
    masked,
    masked_name,
    may_hold_a_secret,
    names_a_secret,
)

_SQL_KEYS = frozenset(
    ("query", "sql", "where", "filter", "raw_code", "raw_sql", "compiled_code", "compiled_sql")
)
_DEFINITION_KEYS = frozenset(("definition", "logic"))
_NAME_KEYS = frozenset(
    ("name", "namespace", "field", "column", "table", "id", "unique_id", "run", "run_id")
)
_PROSE_KEY = r"(?i)message|trace|error|description|comment|^doc"
_NO_SECRETS = frozenset(("", "true", "false", "yes", "no"))


def masked_json(document: bytes) -> bytes:
    """JSON without its secrets, but with the same lineage. What is not JSON is masked as prose."""
    text = document.decode("utf-8-sig", errors="replace")
    if not may_hold_a_secret(text):
        return document
    try:
        value = json.loads(text)
        safe = masked_document(value)
    except (ValueError, RecursionError):
        return masked(document.decode(errors="surrogateescape")).encode(errors="surrogateescape")
    return document if safe == value else json.dumps(safe, separators=(",", ":")).encode()


def masked_document(value: Any, key: str = "") -> Any:
    """The same for decoded JSON, which stands under `key`."""
    if isinstance(value, str):
        return _masked_text(value, key)
    # One search of a whole part is much quicker than a visit to each of its texts.
    if not isinstance(value, list | dict) or not may_hold_a_secret(repr(value)):
        return value
    if isinstance(value, list):
        return [masked_document(item, key) for item in value]
    if key == "environmentVariables" and names_a_secret(str(value.get("name"))):
        return value | {"value": HIDDEN}
    return {
        name: HIDDEN
        if _is_secret(name, item)
        else masked_document(item, key if key in _SQL_KEYS else name)
        for name, item in value.items()
    }


def _is_secret(key: str, value: Any) -> bool:
    if not (isinstance(value, str) and may_hold_a_secret(key) and names_a_secret(key)):
        return False
    return value.lower() not in _NO_SECRETS and not value.startswith("urn:")


def _masked_text(text: str, key: str) -> str:
    if not may_hold_a_secret(text):
        return text
    if key in _NAME_KEYS or text.startswith("urn:"):
        return masked_name(text)
    if key in _DEFINITION_KEYS:
        return masked_definition(text)
    if key in _SQL_KEYS:
        return masked_sql(text)
    if is_sql(text) and not re.search(_PROSE_KEY, key):
        return masked_name(masked_sql(text))  # It may yet be a sentence, with a URI in it.
    return masked(text)
