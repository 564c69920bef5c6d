"""Who may read and who may write, and how often."""

import hmac
import ipaddress
import re
import time
from dataclasses import dataclass

from aiohttp import web

from lineferry.server.bodies import RefusalError

_BURST_SECONDS = 5


@dataclass(frozen=True, repr=False)
class Access:
    write_token: str | None = None
    read_token: str | None = None
    is_loopback: bool = True
    """Whether the server listens on loopback alone. Behind a proxy, any peer would seem to."""

    @property
    def is_open(self) -> bool:
        return not (self.write_token or self.read_token)

    def check(self, request: web.Request, *, writes: bool) -> None:
        if self.is_open and not self.is_loopback:
            raise RefusalError(
                403, "This server has no token, so it only takes events. Set LINEFERRY_SERVE_TOKEN."
            )
        self.check_token(request, writes=writes)

    def check_page(self, request: web.Request) -> None:
        """Like `check` for a read, but a server without a token lets its own page in."""
        if not (self.is_open and self.is_loopback and _is_from_own_page(request)):
            self.check(request, writes=False)

    def check_token(self, request: web.Request, *, writes: bool) -> None:
        if self.is_open:
            # Any page open in a browser on this machine can post to loopback.
            if "Origin" in request.headers:
                raise RefusalError(403, "A web page may not call this. Set a token, and send it.")
        elif not _bears(request, self.write_token):
            if not _bears(request, self.read_token):
                raise RefusalError(401, "The bearer token is missing or wrong.")
            if writes:
                raise RefusalError(403, "This token may only read. Use the write token.")


def _is_from_own_page(request: web.Request) -> bool:
    """Whether the request comes from this server's own page, opened on loopback.

    Any site can make its name resolve to loopback, so the name must be loopback's own.
    """
    origin = request.headers.get("Origin")
    name = re.sub(r":\d+$", "", request.host).strip("[]")
    return origin == f"http://{request.host}" and is_loopback(name)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _bears(request: web.Request, token: str | None) -> bool:
    scheme, _, given = request.headers.get("Authorization", "").partition(" ")
    offered, wanted = (each.encode(errors="surrogateescape") for each in (given, token or ""))
    return (
        bool(token) and hmac.compare_digest(offered.strip(), wanted) and scheme.lower() == "bearer"
    )


class RateLimit:
    """A token bucket that holds a few seconds' worth."""

    def __init__(self, per_second: float) -> None:
        self._per_second = per_second
        self._left = self._most = max(1, per_second * _BURST_SECONDS)
        self._at = time.monotonic()

    def take(self) -> None:
        now = time.monotonic()
        self._left = min(self._most, self._left + (now - self._at) * self._per_second)
        self._at = now
        if self._left < 1:
            raise RefusalError(
                429,
                f"This is over {self._per_second:g} requests a second. "
                "Send it again shortly, or raise --max-rate.",
            )
        self._left -= 1
