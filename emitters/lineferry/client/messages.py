"""The bodies that the client and the server exchange, beside an operation's own types."""

from typing import Generic, TypeVar

from msgspec import Struct

from lineferry.summary import Summary

T = TypeVar("T")

LARGEST_PAGE = 1_000_000


class Reply(Struct, Generic[T]):
    """What an operation returned. A list, and the steps of a walk, come a page at a time."""

    result: T
    total: int | None = None
    """The number of items on all pages."""
    next: str | None = None
    """The `cursor` of the next page, if there is one."""


class ErrorReply(Struct, omit_defaults=True):
    """Why a request failed. For bad input, `kind` is the name of the Python API's error."""

    error: str
    kind: str | None = None
    candidates: tuple[str, ...] | None = None


class RefusedLine(Struct):
    line: int
    reason: str


class UploadReply(Struct):
    """What an upload recorded. Nothing of a refused line was, and the others did not wait."""

    summary: Summary
    refused: list[RefusedLine] = []
