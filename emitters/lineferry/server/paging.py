"""Cuts an answer into pages. A cursor holds all that is needed, so any replica can go on."""

import hashlib
from typing import Any

import msgspec

from lineferry.client.messages import Reply
from lineferry.client.operations import Operation
from lineferry.server.bodies import RefusalError

USUAL_PAGE = 1000


def page_of(operation: Operation, result: Any, size: int, cursor: str | None) -> Reply[Any]:
    """One page of the result. A cursor into an answer that has changed since is refused."""
    if not operation.is_paged:
        return Reply(result)
    items = operation.items_of(result)
    if cursor is None and len(items) <= size:
        return Reply(result, len(items))
    digest = hashlib.sha256(msgspec.json.encode(result)).hexdigest()[:16]
    offset, _, expected = (cursor or f"0-{digest}").partition("-")
    if not (offset.isdecimal() and len(offset) < 10 and expected):
        raise RefusalError(400, "This is no cursor. Pass the `next` of the page before.")
    if expected != digest:
        raise RefusalError(409, "The answer has changed since its first page. Ask for that again.")
    start, end = int(offset), int(offset) + size
    page = operation.with_items(result, items[start:end])
    return Reply(page, len(items), f"{end}-{digest}" if end < len(items) else None)
