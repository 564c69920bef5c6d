"""Decodes a tool's JSON into typed records, or says what is wrong with it and where."""

import json
import math
import re
from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal, InvalidOperation
from typing import Any, TypeVar

import msgspec

from lineferry import clock
from lineferry.errors import InputError

T = TypeVar("T")

MAX_DEPTH = 300

_COMPRESSED = {
    b"\x1f\x8b": ("gzip", "gunzip"),
    b"PK\x03\x04": ("zip", "unzip"),
    b"\x28\xb5\x2f\xfd": ("zstd", "unzstd"),
    b"\xfd7zXZ": ("xz", "unxz"),
    b"BZh": ("bzip2", "bunzip2"),
}
_BLOCK_BYTES = 2**16
_NO_BACKSLASH = re.compile(rb"[^\\]")
_ESCAPED_QUOTE_OR_BACKSLASH = re.compile(rb'\\[\\"]')
_AS_PARENTHESES = bytes.maketrans(b"[]{}", b"()()")
_ALL_BUT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


class Timestamp(int):
    """An ISO 8601 time in a tool's output, as milliseconds since 1970."""


def decode_json(data: bytes, kind: type[T], *, name: str, expected: str, remedy: str) -> T:
    """Decode `data`, which came from `name` and should be `expected` ("a dbt manifest").

    `remedy` is a sentence that says how to get a good file.
    """
    data = as_utf8(data, name)
    if _is_too_deep(data):
        raise InputError(f"{name} is nested over {MAX_DEPTH} levels deep. {remedy}")
    try:
        try:
            return msgspec.json.decode(data, type=kind, strict=False, dec_hook=_decode_time)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, UnicodeDecodeError):
            tidy = _as_strict_json(data, name, remedy)
            return msgspec.json.decode(tidy, type=kind, strict=False, dec_hook=_decode_time)
    except msgspec.ValidationError as error:
        raise InputError(f"{name} is not {expected}: {error}. {remedy}") from None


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


def _is_too_deep(data: bytes) -> bool:
    """Whether the JSON nests over `MAX_DEPTH` levels, which could exhaust the stack."""
    structure = b"".join(map(_structure_of, _in_blocks(data)))
    brackets = b"".join(structure.split(b'"')[::2])
    for levels_left in range(MAX_DEPTH, 0, -1):
        if b"(" * (levels_left + 1) in brackets:
            return True
        if (outer := brackets.replace(b"()", b"")) == brackets:
            return False
        brackets = outer
    return b"(" in brackets


def _in_blocks(data: bytes) -> Iterator[bytes]:
    """Pieces that fit the processor's cache. None ends within an escape."""
    start = 0
    while start < len(data):
        plain = _NO_BACKSLASH.search(data, start + _BLOCK_BYTES)
        end = plain.end() if plain else len(data)
        yield data[start:end]
        start = end


def _structure_of(block: bytes) -> bytes:
    """Its brackets, as parentheses, and the quotes that begin and end its strings."""
    unescaped = _ESCAPED_QUOTE_OR_BACKSLASH.sub(b"", block)
    return unescaped.translate(_AS_PARENTHESES, _ALL_BUT_STRUCTURE).replace(b'""', b"")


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
