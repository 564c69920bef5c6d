"""Keeps the credentials that producers let slip out of names, notices, the store and the spool."""

import json
import re
from typing import Any

from lineferry._util.masking import HIDDEN, masked, masked_literals, may_hold_a_secret

# On Azure, what stands before the `@` is a container.
_USER = re.compile(r"^(?!abfss?:|wasbs?:)([\w+.:-]+://)(?:[^/@:]*:(?!\d+/).*|[^/]*)@", re.I)
_PARAMETERS = re.compile(r"\?[\w.-]+=.*|(?<=[\w\]]);[\w ]+=.*", re.DOTALL)


def bare_uri(uri: str) -> str:
    """`postgres://me:pw@host/db?sslpassword=pw` is `postgres://host/db`."""
    uri = uri.strip()
    return _PARAMETERS.sub("", _USER.sub(r"\1", uri)) if "://" in uri else uri


def scrubbed(document: bytes) -> bytes:
    """A valid event without its credentials, but with the same lineage."""
    text = document.decode("utf-8-sig", errors="replace")
    if not may_hold_a_secret(text):
        return document
    return json.dumps(_scrub(json.loads(text)), separators=(",", ":")).encode()


def _scrub(value: Any, key: str = "") -> Any:
    if isinstance(value, dict):
        return {name: _scrub(item, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_scrub(item) for item in value]
    if not isinstance(value, str):
        return value
    if not may_hold_a_secret(f"{key} {value}"):
        return value
    if may_hold_a_secret(key):
        return HIDDEN
    return masked(value) if key in ("message", "stackTrace") else masked_literals(value)
