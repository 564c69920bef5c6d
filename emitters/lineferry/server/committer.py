"""Group commit: the events that arrive during one write to the spool all go into the next."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from lineferry.spool import Spool, SpoolError

_MAX_WAITING_BYTES = 64 * 2**20


class BusyError(Exception):
    """The spool is slower than the producers."""


class Committer:
    def __init__(self, spool: Spool) -> None:
        self._spool = spool
        self._events: list[bytes] = []
        self._bytes = 0
        self._waiters: list[asyncio.Future[None]] = []
        self._writer: asyncio.Task[None] | None = None
        self.writes = 0
        self.problem: str | None = None
        """Why the latest write failed, if it did."""

    async def commit(self, events: Sequence[bytes]) -> None:
        """Return only once the events are durable."""
        if self._bytes > _MAX_WAITING_BYTES:
            raise BusyError
        waiter = asyncio.get_running_loop().create_future()
        self._events += events
        self._bytes += sum(map(len, events))
        self._waiters.append(waiter)
        if self._writer is None or self._writer.done():
            self._writer = asyncio.create_task(self._write_all())
        await waiter

    async def can_write(self) -> bool:
        """After a failure this tries the spool, as no events come to a server that is not ready."""
        if self.problem:
            with suppress(SpoolError):
                await asyncio.to_thread(self._spool.probe)
                self.problem = None
        return not self.problem

    async def _write_all(self) -> None:
        while self._waiters:
            events, waiters = self._events, self._waiters
            self._events, self._waiters, self._bytes = [], [], 0
            failure = None
            try:
                await asyncio.to_thread(self._spool.write, events)
                self.writes += 1
            except Exception as error:
                failure = error
            self.problem = str(failure) if failure else None
            for waiter in waiters:
                if waiter.cancelled():
                    continue
                if failure:
                    waiter.set_exception(failure)
                else:
                    waiter.set_result(None)
