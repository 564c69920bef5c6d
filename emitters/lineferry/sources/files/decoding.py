"""Decodes a tool's JSON into typed records, or says what is wrong with it and where."""

import json
import math
from collections.abc import Callable
from datetime import datetime
from decimal import Decimal, InvalidOperation
from typing import Any, TypeVar

import msgspec

from lineferry import clock
from lineferry.errors import InputError
from lineferry.sources.files.nesting import MAX_DEPTH, is_too_deep

T = TypeVar("T")

_COMPRESSED = {
    b"\x1f\x8b": ("gzip", "gunzip"),
    b"PK\x03\x04": ("zip", "unzip"),
    b"\x28\xb5\x2f\xfd": ("zstd", "unzstd"),
    b"\xfd7zXZ": ("xz", "unxz"),
    b"BZh": ("bzip2", "bunzip2"),
}


class Timestamp(int):
    """An ISO 8601 time in a tool's output, as milliseconds since 1970."""


def decode_json(
    data: bytes,
    kind: type[T],
    *,
    name: str,
    expected: str,
    remedy: str,
    is_shallow: Callable[[], bool] | None = None,
) -> T:
    """Decode `data`, which came from `name` and should be `expected` ("a dbt manifest").

    `remedy` is a sentence that says how to get a good file. With `is_shallow`, another process
    checks the depth meanwhile, and is asked at the end.
    """
    data = as_utf8(data, name)
    too_deep = f"{name} is nested over {MAX_DEPTH} levels deep. {remedy}"
    if is_shallow is None and is_too_deep(data):
        raise InputError(too_deep)
    try:
        decoded = _decode(data, kind, name, remedy)
    except RecursionError:
        raise InputError(too_deep) from None
    except msgspec.ValidationError as error:
        raise InputError(f"{name} is not {expected}: {error}. {remedy}") from None
    if is_shallow and not is_shallow() and is_too_deep(data):
        raise InputError(too_deep)
    return decoded


def as_utf8(data: bytes, name: str) -> bytes:
    """JSON's text without a BOM. PowerShell, for one, saves it as UTF-16."""
    for start, (kind, command) in _COMPRESSED.items():
        if data.startswith(start):
            raise InputError(f"{name} is a {kind} file. Unpack it first, with `{command}`.")
    encoding = json.detect_encoding(data)
    try:
        return data if encoding == "utf-8" else data.decode(encoding).encode()
    except UnicodeError:
        raise InputError(f"{name} is not JSON in UTF-8. Save it as UTF-8.") from None


def number(value: object) -> int | float | None:
    """A finite number however it was saved: 3, 3.0 and "3" are all 3. Anything else is None."""
    if type(value) is int and abs(value) < 2**63:
        return value
    if isinstance(value, bool) or not isinstance(value, int | float | str | Decimal):
        return None
    try:
        exact = Decimal(value)
    except InvalidOperation:
        return None
    if not exact.is_finite() or math.isinf(float(exact)):
        return None
    return int(exact) if -(2**63) < exact < 2**63 and exact == int(exact) else float(exact)


def _decode(data: bytes, kind: type[T], name: str, remedy: str) -> T:
    try:
        return msgspec.json.decode(data, type=kind, strict=False, dec_hook=_decode_time)
    except msgspec.ValidationError:
        raise
    except (msgspec.DecodeError, UnicodeDecodeError):
        tidy = _as_strict_json(data, name, remedy)
        return msgspec.json.decode(tidy, type=kind, strict=False, dec_hook=_decode_time)


def _as_strict_json(data: bytes, name: str, remedy: str) -> bytes:
    """The standard library reads what Python tools write (NaN), and places a fault."""
    try:
        value = json.loads(data, parse_constant=lambda _: None)
    except json.JSONDecodeError as error:
        if not error.doc.strip():
            raise InputError(f"{name} is empty. {remedy}") from None
        cut_off = error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated")
        cause = "the file is cut off" if cut_off else f"this is not valid JSON ({error.msg})"
        line = f"line {error.lineno}, " if "\n" in error.doc.rstrip() else ""
        raise InputError(f"{name}, {line}column {error.colno}: {cause}. {remedy}") from None
    except ValueError as error:
        raise InputError(f"{name} is not JSON in UTF-8 ({error}). {remedy}") from None
    return json.dumps(value, ensure_ascii=False).encode(errors="replace")


def _decode_time(kind: type, value: Any) -> Timestamp:
    if kind is not Timestamp:
        raise NotImplementedError
    try:
        return Timestamp(clock.to_millis(msgspec.convert(value, datetime)))
    except msgspec.ValidationError:
        raise ValueError(f"{value!r:.40} is not a time such as 2026-01-15T09:30:00Z") from None
