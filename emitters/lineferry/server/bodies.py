"""Checks a request's body: its size, its compression and its events."""

import zlib
from typing import NamedTuple

from lineferry.errors import InputError
from lineferry.sources.openlineage.documents import decode_event, split_documents

_REMEDY = "Send one OpenLineage event, or a JSON array of them."
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


class RefusalError(Exception):
    """The request is to be answered with this status and message."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class SizeLimit(NamedTuple):
    most_bytes: int
    option: str = "--max-body-mb"

    def check(self, size: int) -> None:
        if size > self.most_bytes:
            remedy = f"Send less, or raise {self.option}."
            raise RefusalError(413, f"The body is over {self.most_bytes:,} bytes. {remedy}")


def plain_body(body: bytes, encoding: str, limit: SizeLimit) -> bytes:
    if encoding in ("gzip", "x-gzip", "deflate"):
        return _inflated(body, limit)
    if encoding not in ("", "identity"):
        raise RefusalError(415, "This Content-Encoding is not supported. Use gzip or none.")
    return body


def events_in(body: bytes) -> list[bytes]:
    """All of the body's events, or none."""
    if not body.strip():
        raise RefusalError(400, f"The body is empty. {_REMEDY}")
    try:
        events = []
        for place, document in split_documents(body, "The body"):
            decode_event(document, place, _REMEDY)
            events.append(document)
    except InputError as error:
        raise RefusalError(400, str(error)) from None
    except (ValueError, RecursionError):
        raise RefusalError(400, f"The body is not plain JSON in UTF-8. {_REMEDY}") from None
    return events


def _inflated(body: bytes, limit: SizeLimit) -> bytes:
    """The body decompressed. It stops at the limit, however far the rest would expand."""
    plain = bytearray()
    while body:
        member = zlib.decompressobj(_GZIP_OR_ZLIB)
        try:
            plain += member.decompress(body, limit.most_bytes + 1 - len(plain))
        except zlib.error:
            raise RefusalError(400, "The body is not gzip. Check Content-Encoding.") from None
        limit.check(len(plain))
        if not member.eof:
            raise RefusalError(400, "The compressed body is cut off. Send it again.")
        body = member.unused_data
    return bytes(plain)
