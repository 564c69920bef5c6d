"""The application, and its routes for events. Success means that they are in the spool."""

import asyncio
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from aiohttp import web

from lineferry.server.access import Access
from lineferry.server.api import Api
from lineferry.server.bodies import RefusalError, SizeLimit, events_in, plain_body
from lineferry.server.committer import BusyError, Committer
from lineferry.server.flusher import Flusher
from lineferry.server.metrics import by_status, metric, store_metrics
from lineferry.server.requests import encoding_of, refusal_response, whole_body
from lineferry.spool import Spool, SpoolError
from lineferry.spool.base import written_at

PATH = "/api/v1/lineage"


class Receiver:
    def __init__(
        self,
        spool: Spool,
        *,
        token: str | None,
        read_token: str | None = None,
        max_body_bytes: int,
        flusher: Flusher | None,
        warn: Callable[[str], None],
        api: Api | None = None,
    ) -> None:
        self._spool = spool
        self._committer = Committer(spool)
        self._access = Access(token, read_token)
        self._api = api
        self._limit = SizeLimit(max_body_bytes)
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
        if self._api:
            self._api.add_to(application)
        return application

    async def _receive(self, request: web.Request) -> web.Response:
        try:
            self._access.check_token(request, writes=True)
            body = await whole_body(request, self._limit)
            events = events_in(plain_body(body, encoding_of(request), self._limit))
            await self._commit(events)
        except RefusalError as refusal:
            status = refusal.status
            self._answers[status] += 1
            # Producers rarely show the answer. Each power of two is told, so a log cannot flood.
            if self._answers[status].bit_count() == 1:
                self._warn(f"Answered {status} ({self._answers[status]:,} so far): {refusal}")
            return refusal_response(refusal)
        self._answers[200] += 1
        self._events += len(events)
        counts = {"received": len(events), "successful": len(events), "failed": 0}
        return web.json_response({"status": "success", "summary": counts})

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
        answers, spooled_at = by_status(self._answers), None
        lines = [
            metric("requests_total", "Requests with events, by answer.", answers, "status"),
            metric("events_total", "Events written to the spool.", self._events),
            metric("spool_writes_total", "Entries written to the spool.", self._committer.writes),
        ]
        with suppress(SpoolError):
            names = await asyncio.to_thread(self._spool.names)
            spooled_at = next(filter(None, map(written_at, names)), None)
            lines.append(metric("spool_entries", "Entries that wait in the spool.", len(names)))
        if flusher := self._flusher:
            lines.append(
                metric("proposals_sent_total", "Proposals that DataHub took.", flusher.sent)
            )
            lines.append(metric("proposals_waiting", "Proposals in the outbox.", flusher.waiting))
            lines.append(metric("proposals_rejected", "Proposals kept aside.", flusher.rejected))
        if api := self._api:
            answers = by_status(api.answers)
            lines.append(
                metric("api_requests_total", "Other requests, by answer.", answers, "status")
            )
            lines += store_metrics(await api.gauges(), spooled_at)
        kind = {"Content-Type": "text/plain; version=0.0.4; charset=utf-8"}
        return web.Response(body="".join(lines).encode(), headers=kind)
