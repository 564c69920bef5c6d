"""Closes connections that never finish the headers of their first request.

aiohttp's keep-alive limit covers later requests, but in most releases not the first.
"""

import asyncio

from aiohttp import web
from aiohttp.typedefs import Handler


class StalledConnections:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._served: set[object] = set()

    @web.middleware
    async def note(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self._served.add(request.protocol)
        return await handler(request)

    async def close_forever(self, server: web.Server) -> None:
        """A connection has between half of the limit and all of it."""
        while True:
            self._served.intersection_update(server.connections)
            silent = set(server.connections) - self._served
            await asyncio.sleep(self._seconds / 2)
            for connection in silent - self._served:
                connection.force_close()
