"""Finds JSON that nests so deep that it could exhaust the stack, without decoding it."""

import io
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

MAX_DEPTH = 300

_BLOCK_BYTES = 2**16
_ESCAPED_QUOTE_OR_BACKSLASH = re.compile(rb'\\[\\"]')
_AS_PARENTHESES = bytes.maketrans(b"[]{}", b"()()")
_ALL_BUT_STRUCTURE = bytes(set(range(256)) - set(b'[]{}"'))


def is_too_deep(data: bytes) -> bool:
    """Whether this JSON in UTF-8 has over `MAX_DEPTH` levels."""
    return _is_too_deep(io.BytesIO(data))


def is_shallow_file(path: str) -> bool:
    """True only if `is_too_deep` need not be asked about the file's content."""
    try:
        with Path(path).open("rb") as stream:
            return json.detect_encoding(stream.peek(4)) == "utf-8" and not _is_too_deep(stream)
    except OSError:
        return False


def _is_too_deep(stream: BinaryIO) -> bool:
    structure = b"".join(_structure_of(stream))
    brackets = b"".join(structure.split(b'"')[::2])
    for levels_left in range(MAX_DEPTH, 0, -1):
        if b"(" * (levels_left + 1) in brackets:
            return True
        if (outer := brackets.replace(b"()", b"")) == brackets:
            return False
        brackets = outer
    return b"(" in brackets


def _structure_of(stream: BinaryIO) -> Iterator[bytes]:
    """Its brackets, as parentheses, and the quotes that begin and end its strings."""
    begun = b""  # An escape that the last block ended within.
    while block := stream.read(_BLOCK_BYTES):  # One fits the processor's cache.
        block = begun + block
        begun = b"\\" * ((len(block) - len(block.rstrip(b"\\"))) % 2)
        unescaped = _ESCAPED_QUOTE_OR_BACKSLASH.sub(b"", block)
        yield unescaped.translate(_AS_PARENTHESES, _ALL_BUT_STRUCTURE).replace(b'""', b"")
