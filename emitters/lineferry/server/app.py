"""The routes. A request is answered with success only once its events are in the spool."""

import asyncio
import hmac
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from aiohttp import web

from lineferry.server.bodies import RefusalError, events_in, too_large
from lineferry.server.committer import BusyError, Committer
from lineferry.server.flusher import Flusher
from lineferry.spool import Spool, SpoolError

PATH = "/api/v1/lineage"

_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}
_BODY_SECONDS = 60


class Receiver:
    def __init__(
        self,
        spool: Spool,
        *,
        token: str | None,
        max_body_bytes: int,
        flusher: Flusher | None,
        warn: Callable[[str], None],
    ) -> None:
        self._spool = spool
        self._committer = Committer(spool)
        self._token = token.encode() if token else None
        self._limit = max_body_bytes
        self._flusher = flusher
        self._warn = warn
        self._answers: Counter[int] = Counter({200: 0})
        self._events = 0

    def application(self) -> web.Application:
        # aiohttp would inflate a body before its size is known.
        application = web.Application(handler_args={"auto_decompress": False})
        application.add_routes(
            [
                *(web.post(PATH + ending, self._receive) for ending in ("", "/", "/batch")),
                web.get("/health", self._health),
                web.get("/metrics", self._metrics),
            ]
        )
        return application

    async def _receive(self, request: web.Request) -> web.Response:
        try:
            self._check_sender(request)
            encoding = request.headers.get("Content-Encoding", "").strip().lower()
            events = events_in(await self._body(request), encoding, self._limit)
            await self._commit(events)
        except RefusalError as refusal:
            status = refusal.status
            self._answers[status] += 1
            # Producers rarely show the answer. Each power of two is told, so a log cannot flood.
            if self._answers[status].bit_count() == 1:
                self._warn(f"Answered {status} ({self._answers[status]:,} so far): {refusal}")
            problem = {"error": str(refusal)}
            return web.json_response(problem, status=status, headers=_HEADERS.get(status))
        self._answers[200] += 1
        self._events += len(events)
        counts = {"received": len(events), "successful": len(events), "failed": 0}
        return web.json_response({"status": "success", "summary": counts})

    def _check_sender(self, request: web.Request) -> None:
        if self._token:
            scheme, _, given = request.headers.get("Authorization", "").partition(" ")
            offered = given.strip().encode(errors="surrogateescape")
            if not (hmac.compare_digest(offered, self._token) and scheme.lower() == "bearer"):
                raise RefusalError(401, "The bearer token is missing or wrong.")
        elif "Origin" in request.headers:
            # Any page open in a browser on this machine can post to loopback.
            raise RefusalError(403, "A web page may not send events. Set a token, and send it.")

    async def _body(self, request: web.Request) -> bytes:
        if (request.content_length or 0) > self._limit:
            raise too_large(self._limit)
        body, stream = bytearray(), request.content
        try:
            while not stream.at_eof():
                body += stream.read_nowait() or await asyncio.wait_for(
                    stream.readany(), _BODY_SECONDS
                )
                if len(body) > self._limit:
                    raise too_large(self._limit)
        except (asyncio.TimeoutError, ConnectionError, web.RequestPayloadError):
            raise RefusalError(408, "The body did not arrive whole. Send it again.") from None
        return bytes(body)

    async def _commit(self, events: list[bytes]) -> None:
        try:
            await self._committer.commit(events)
        except BusyError:
            raise RefusalError(503, "The spool cannot keep up. Send it again shortly.") from None
        except SpoolError as error:
            raise RefusalError(503, str(error)) from None

    async def _health(self, _: web.Request) -> web.Response:
        """DataHub's being down is no fault of the receiver's: the spool and the outbox wait."""
        if not await self._committer.can_write():
            return web.json_response({"status": "the spool cannot be written"}, status=503)
        if self._flusher and not self._flusher.running:
            return web.json_response({"status": "delivery has stopped"}, status=503)
        return web.json_response({"status": "ok"})

    async def _metrics(self, _: web.Request) -> web.Response:
        answers = {f'{{status="{status}"}}': n for status, n in sorted(self._answers.items())}
        lines = [
            *_metric("requests_total", "Requests with events, by answer.", answers),
            *_metric("events_total", "Events written to the spool.", self._events),
            *_metric("spool_writes_total", "Entries written to the spool.", self._committer.writes),
        ]
        with suppress(SpoolError):
            waiting = len(await asyncio.to_thread(self._spool.names))
            lines += _metric("spool_entries", "Entries that wait in the spool.", waiting)
        if flusher := self._flusher:
            lines += _metric("proposals_sent_total", "Proposals that DataHub took.", flusher.sent)
            lines += _metric("proposals_waiting", "Proposals in the outbox.", flusher.waiting)
            lines += _metric("proposals_rejected", "Proposals kept aside.", flusher.rejected)
        kind = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
        return web.Response(body="".join(lines).encode(), headers=kind)


def _metric(name: str, meaning: str, samples: int | dict[str, int]) -> list[str]:
    name, kind = f"lineferry_{name}", "counter" if name.endswith("_total") else "gauge"
    by_labels = samples if isinstance(samples, dict) else {"": samples}
    head = [f"# HELP {name} {meaning}\n", f"# TYPE {name} {kind}\n"]
    return head + [f"{name}{labels} {value}\n" for labels, value in by_labels.items()]
