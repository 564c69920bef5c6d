"""The live page. Its document holds no data and needs no token; all that it loads does."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import msgspec
from aiohttp import web

from lineferry.report.document import live_document, policy
from lineferry.server import jobs
from lineferry.server.access import Access, RateLimit
from lineferry.server.bodies import RefusalError, SizeLimit
from lineferry.server.jobs import JobResult
from lineferry.server.pool import WorkerPool
from lineferry.server.requests import refusal_response, whole_body

_Reply = tuple[JobResult, dict[str, str]]
"""With its own headers."""
_Reading = Callable[[web.Request], Awaitable[_Reply]]

_QUICK_SECONDS = 0.25
_HEADERS = {
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class KeptAnswer:
    """The last answer to a job that reads the whole store. It is reused only if that is slow."""

    def __init__(self, run: Callable[[], Awaitable[JobResult]]) -> None:
        self._run = run
        self._answer: JobResult | None = None
        self._began = 0.0
        self._reading = asyncio.Lock()

    async def get(self, max_age: float = 0) -> _Reply:
        """Those who ask while it is being made share the next one."""
        asked = time.monotonic()
        age = asked - self._began
        if self._answer and self._answer.seconds > _QUICK_SECONDS and age < max_age:
            return self._answer, {"Age": str(int(age))}
        async with self._reading:
            if self._answer and self._began > asked:
                return self._answer, {}
            began, result = time.monotonic(), await self._run()
            self._answer, self._began = result if result.status == 200 else None, began
            return result, {}


class LivePage:
    def __init__(
        self, access: Access, rate: RateLimit, limit: SizeLimit, readers: WorkerPool
    ) -> None:
        self._access, self._rate, self._limit, self._readers = access, rate, limit, readers
        self._overview = KeptAnswer(partial(readers.run, jobs.OverviewJob()))
        self._search = KeptAnswer(partial(readers.run, jobs.SearchJob()))
        self._preparing: asyncio.Task[None] | None = None

    def add_to(self, application: web.Application) -> None:
        routes: dict[str, _Reading] = {
            "overview": partial(self._whole, self._overview),
            "search": partial(self._whole, self._search),
            "part": self._part,
        }
        application.router.add_get("/", self._document)
        for name, read in routes.items():
            application.router.add_post(f"/page/{name}", partial(self._answer, read))
        application.on_startup.append(self._start)
        application.on_cleanup.append(self._stop)

    async def _start(self, _: web.Application) -> None:
        self._preparing = asyncio.create_task(self._prepare())

    async def _prepare(self) -> None:
        """So that the first visitor need not wait for a large store."""
        with suppress(RefusalError):
            await self._overview.get()

    async def _stop(self, _: web.Application) -> None:
        if self._preparing:
            self._preparing.cancel()

    async def _document(self, _: web.Request) -> web.Response:
        rules = {"Content-Security-Policy": f"{policy(live=True)}; frame-ancestors 'none'"}
        return _response(live_document().encode(), 200, "text/html", rules)

    async def _answer(self, read: _Reading, request: web.Request) -> web.Response:
        try:
            self._access.check_page(request)
            self._rate.take()
            result, headers = await read(request)
        except RefusalError as refusal:
            return refusal_response(refusal)
        return _response(result.body, result.status, "application/json", headers)

    async def _whole(self, answer: KeptAnswer, request: web.Request) -> _Reply:
        try:
            max_age = float(request.query.get("max_age", 0))
        except ValueError:
            raise RefusalError(400, "`max_age` must be a number of seconds.") from None
        return await answer.get(max_age)

    async def _part(self, request: web.Request) -> _Reply:
        try:
            job = msgspec.json.decode(await whole_body(request, self._limit), type=jobs.PartJob)
        except (msgspec.DecodeError, UnicodeError) as error:
            raise RefusalError(400, f"The body is wrong: {error}. Load the page again.") from None
        return await self._readers.run(job), {}


def _response(body: bytes, status: int, kind: str, headers: dict[str, str]) -> web.Response:
    response = web.Response(
        body=body,
        status=status,
        content_type=kind,
        charset="utf-8",
        headers=_HEADERS | headers,
        zlib_executor_size=2**16,
    )
    response.enable_compression()
    return response
