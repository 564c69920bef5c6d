"""HTTP requests and replies, as the server and the routes pass them."""

import json
from dataclasses import dataclass, field
from email.message import Message
from typing import Any


@dataclass(frozen=True)
class Request:
    method: str
    path: str  # With the query string, as sent.
    headers: Message  # Looks names up in any letter case.
    body: bytes


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    content_type: str
    headers: dict[str, str] = field(default_factory=dict)
    drip: str | None = None  # "drip" or "drip_head"


def json_reply(value: Any, status: int = 200) -> Reply:
    return Reply(status, json.dumps(value).encode(), "application/json")


def html_reply(text: str, status: int) -> Reply:
    return Reply(status, f"<html><body><h1>{text}</h1></body></html>".encode(), "text/html")


def error_reply(request: Request, status: int, message: str) -> Reply:
    if request.path.startswith("/openapi/"):
        return json_reply({"error": message}, status)
    exception = "com.linkedin.restli.server.RestLiServiceException"
    return json_reply({"exceptionClass": exception, "status": status, "message": message}, status)
