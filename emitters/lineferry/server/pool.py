"""Worker processes, so that neither a long query nor an ingest holds up the other answers.

The standard library's pools do not suit: their workers outlive a server that is killed, and one
that dies takes the others' jobs with it.
"""

import asyncio
import os
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from lineferry.config.remote import URL_VARIABLE
from lineferry.server.bodies import RefusalError
from lineferry.server.jobs import LENGTH, JobResult, WorkerJob

_MOST_WAITING = 256


def own_environment() -> dict[str, str]:
    """The variables without LINEFERRY_URL, so that the server's processes use its store."""
    return {name: value for name, value in os.environ.items() if name != URL_VARIABLE}


class WorkerPool:
    """Workers start when they are needed, up to `size`."""

    def __init__(self, size: int, arguments: Sequence[str]) -> None:
        self._arguments = arguments
        self._turns = asyncio.Semaphore(size)
        self._idle: list[Process] = []
        self._started: set[Process] = set()
        self._waiting = 0

    async def warm_up(self, count: int = 1) -> None:
        while len(self._idle) < count:
            self._idle.append(await self._start())

    async def run(self, job: WorkerJob, *, then_replace: bool = False) -> JobResult:
        """Have a worker do the job. `then_replace` frees the memory that a large one took."""
        if self._waiting >= _MOST_WAITING:
            raise RefusalError(429, "Too many requests wait for a worker. Send it again shortly.")
        self._waiting += 1
        try:
            await self._turns.acquire()
        finally:
            self._waiting -= 1
        try:
            worker = await self._take()
            result = await _exchange(worker, job)
            if then_replace:
                _dismiss(worker)
                await self.warm_up()
            else:
                self._idle.append(worker)
            return result
        finally:
            self._turns.release()

    async def close(self) -> None:
        """A job that is cut off records nothing, and was never acknowledged."""
        for worker in self._started:
            with suppress(ProcessLookupError):
                worker.kill()
            _dismiss(worker)
            await worker.wait()

    async def _take(self) -> Process:
        while self._idle:
            if (worker := self._idle.pop()).returncode is None:
                return worker
        return await self._start()

    async def _start(self) -> Process:
        worker = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "lineferry.server.worker", *self._arguments),
            stdin=PIPE,
            stdout=PIPE,
            env=own_environment(),
            start_new_session=True,
        )
        self._started = {each for each in self._started if each.returncode is None} | {worker}
        return worker


async def _exchange(worker: Process, job: WorkerJob) -> JobResult:
    assert worker.stdin
    assert worker.stdout
    message = msgspec.msgpack.encode(job)
    try:
        worker.stdin.write(LENGTH.pack(len(message)) + message)
        await worker.stdin.drain()
        (length,) = LENGTH.unpack(await worker.stdout.readexactly(LENGTH.size))
        return msgspec.msgpack.decode(await worker.stdout.readexactly(length), type=JobResult)
    except (asyncio.IncompleteReadError, ConnectionError):
        _dismiss(worker)
        raise RefusalError(
            503, "A worker of the server was stopped, perhaps for lack of memory. Send it again."
        ) from None


def _dismiss(worker: Process) -> None:
    if worker.stdin:
        worker.stdin.close()
