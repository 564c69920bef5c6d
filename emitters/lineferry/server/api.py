"""The versioned routes. They check the caller and the limits, and leave the work to workers."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import msgspec
from aiohttp import web

from lineferry.client.http import API
from lineferry.client.operations import Operation
from lineferry.server import jobs
from lineferry.server.access import Access, RateLimit
from lineferry.server.bodies import RefusalError, SizeLimit
from lineferry.server.gauges import StoreGauges
from lineferry.server.jobs import JobResult
from lineferry.server.openapi import openapi_document
from lineferry.server.page import LivePage
from lineferry.server.pool import WorkerPool
from lineferry.server.requests import chunks_of, encoding_of, refusal_response, whole_body
from lineferry.server.routes import OPERATIONS, UPLOADS

T = TypeVar("T")

_READERS = 4
_WRITERS = 4
_LARGE_UPLOAD_BYTES = 2**20
_GAUGES_SHARE_OF_TIME = 0.05
_QUICK_GAUGES_SECONDS = 0.25


@dataclass(frozen=True)
class ApiLimits:
    body: SizeLimit
    upload: SizeLimit
    requests_per_second: float


class Api:
    def __init__(
        self, access: Access, limits: ApiLimits, *, home: str | None, recipe: str | None
    ) -> None:
        self._access = access
        self._limits = limits
        # Apart, so that those who may only read cannot use up the writers' share.
        self._rates = {writes: RateLimit(limits.requests_per_second) for writes in (False, True)}
        where = (home or "", recipe or "")
        self._readers = WorkerPool(_READERS, where)
        self._writers = WorkerPool(_WRITERS, where)
        # A DataHub that hangs must leave a worker free to record.
        self._may_ask_datahub = asyncio.Semaphore(_WRITERS - 1)
        self._page = LivePage(access, self._rates[False], limits.body, self._readers)
        self._gauges: StoreGauges | None = None
        self._gauges_due = 0.0
        self._reading_gauges = asyncio.Lock()
        self.answers: Counter[int] = Counter({200: 0})

    def add_to(self, application: web.Application) -> None:
        posts = {path: partial(self._operate, each) for path, each in OPERATIONS.items()}
        for path, work in (posts | {UPLOADS: self._upload}).items():
            application.router.add_post(API + path, partial(self._answer, work))
        application.router.add_get(f"{API}/openapi.json", self._describe)
        application.on_startup.append(self._start)
        self._page.add_to(application)
        application.on_cleanup.append(self._stop)

    async def gauges(self) -> StoreGauges | None:
        """None if the store cannot be read. A large one is not read for every scrape."""
        async with self._reading_gauges:
            if (began := time.monotonic()) >= self._gauges_due:
                self._gauges = None
                with suppress(RefusalError):
                    if (result := await self._readers.run(jobs.GaugesJob())).status == 200:
                        self._gauges = msgspec.json.decode(result.body, type=StoreGauges)
                if self._gauges and self._gauges.seconds > _QUICK_GAUGES_SECONDS:
                    self._gauges_due = began + self._gauges.seconds / _GAUGES_SHARE_OF_TIME
            return self._gauges

    async def _start(self, _: web.Application) -> None:
        await self._readers.warm_up()
        await self._writers.warm_up()

    async def _stop(self, _: web.Application) -> None:
        await self._readers.close()
        await self._writers.close()

    async def _describe(self, _: web.Request) -> web.Response:
        return web.Response(body=self._document, content_type="application/json")

    @cached_property
    def _document(self) -> bytes:
        return msgspec.json.encode(openapi_document())

    async def _answer(
        self, work: Callable[[web.Request], Awaitable[JobResult]], request: web.Request
    ) -> web.Response:
        try:
            done = await work(request)
            response = web.Response(
                body=done.body, status=done.status, content_type="application/json"
            )
        except RefusalError as refusal:
            response = refusal_response(refusal)
        self.answers[response.status] += 1
        return response

    def _admit(self, request: web.Request, options: type[T], *, writes: bool) -> T:
        self._access.check(request, writes=writes)
        self._rates[writes].take()
        try:
            return msgspec.convert(dict(request.query), options, strict=False)
        except msgspec.ValidationError as error:
            raise RefusalError(400, f"An option in the URL is wrong: {error}.") from None

    async def _operate(self, operation: Operation, request: web.Request) -> JobResult:
        options = self._admit(request, jobs.QueryOptions, writes=operation.writes)
        if options.env and not operation.is_query:
            raise RefusalError(400, "Only a catalog's routes take `env` in the URL. Remove it.")
        limit = self._limits.body
        body = await whole_body(request, limit)
        job = jobs.OperationJob(operation.path, options, body, encoding_of(request), limit)
        if not operation.is_query:
            async with self._may_ask_datahub:
                return await self._writers.run(job)
        if (result := await self._readers.run(job)).status != jobs.BEHIND:
            return result
        if (result := await self._writers.run(jobs.TakeInJob())).status != 200:
            return result
        job.caught_up = True
        return await self._readers.run(job)

    async def _upload(self, request: web.Request) -> JobResult:
        options = self._admit(request, jobs.UploadOptions, writes=True)
        try:
            # On disk, so that the uploads that wait for their turn take no memory.
            with TemporaryDirectory(prefix="lineferry-") as folder:
                file = Path(folder, "upload")
                with file.open("wb") as stream:
                    async for chunk in chunks_of(request, self._limits.upload):
                        stream.write(chunk)
                job = jobs.UploadJob(options, str(file), encoding_of(request), self._limits.upload)
                return await self._record(job, file.stat().st_size > _LARGE_UPLOAD_BYTES)
        except OSError as error:
            raise RefusalError(
                503, f"The server cannot keep the upload: {error.strerror}. Check its TMPDIR."
            ) from None

    async def _record(self, job: jobs.UploadJob, is_large: bool) -> JobResult:
        if job.options.deliver and not job.options.dry_run:
            if not self._may_ask_datahub.locked():
                async with self._may_ask_datahub:
                    return await self._writers.run(job, then_replace=is_large)
            job.leave_delivery = True
        return await self._writers.run(job, then_replace=is_large)
