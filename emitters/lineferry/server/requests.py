"""Reads a request's body within its limit, and words a refusal."""

import asyncio
from collections.abc import AsyncIterator

from aiohttp import web

from lineferry.server.bodies import RefusalError, SizeLimit

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}
_BODY_SECONDS = 60


def encoding_of(request: web.Request) -> str:
    given = request.headers.get("Content-Encoding", "")
    # Bytes that are not UTF-8 come as surrogates, which a job cannot take to a worker.
    return given.encode(errors="replace").decode().strip().lower()


async def chunks_of(request: web.Request, limit: SizeLimit) -> AsyncIterator[bytes]:
    limit.check(request.content_length or 0)
    size, stream = 0, request.content
    while not stream.at_eof():
        try:
            chunk = stream.read_nowait() or await asyncio.wait_for(stream.readany(), _BODY_SECONDS)
        except (asyncio.TimeoutError, ConnectionError, web.RequestPayloadError):
            raise RefusalError(408, "The body did not arrive whole. Send it again.") from None
        limit.check(size := size + len(chunk))
        yield chunk


async def whole_body(request: web.Request, limit: SizeLimit) -> bytes:
    return b"".join([chunk async for chunk in chunks_of(request, limit)])


def refusal_response(refusal: RefusalError) -> web.Response:
    headers = _HEADERS.get(refusal.status)
    return web.json_response({"error": str(refusal)}, status=refusal.status, headers=headers)
