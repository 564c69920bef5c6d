"""Runs `flush --watch` beside the receiver.

It is a process of its own, so that parsing SQL or a hanging DataHub never delays an answer.
"""

import asyncio
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress

import msgspec

from lineferry.server.pool import own_environment
from lineferry.summary import Summary

_COMMAND = (sys.executable, "-m", "lineferry", "flush", "--watch", "--json", "--while-input-open")
_RESTART_SECONDS = 5
_NICENESS = 10
_LONGEST_LINE = 2**28


class Flusher:
    def __init__(self, arguments: Sequence[str], report: Callable[[Summary], None]) -> None:
        self._arguments = arguments
        self._report = report
        self.running = False
        self.sent = 0
        self.waiting = 0
        self.rejected = 0

    async def run(self) -> None:
        """Until cancelled."""
        while True:
            await self._run_once()
            await asyncio.sleep(_RESTART_SECONDS)

    async def _run_once(self) -> None:
        # Its input closes when this process ends, however that ends.
        process = await asyncio.create_subprocess_exec(
            *_COMMAND,
            *self._arguments,
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env=own_environment(),
            limit=_LONGEST_LINE,
            start_new_session=True,
        )
        if sys.platform != "win32":
            # In a burst, a producer that waits for its answer comes before delivery.
            with suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, process.pid, _NICENESS)
        self.running = True
        try:
            while process.stdout and (line := await process.stdout.readline()):
                with suppress(msgspec.DecodeError):  # A user's transformer may print, too.
                    self._note(msgspec.json.decode(line, type=Summary))
        finally:
            self.running = False
            if process.stdin:
                process.stdin.close()
            await process.wait()

    def _note(self, summary: Summary) -> None:
        if not summary.spooled:  # While the store is down, nothing is known of the outbox.
            delivery = summary.delivery
            self.sent += delivery.sent
            self.waiting = delivery.waiting
            self.rejected = len(delivery.rejected) + delivery.rejected_earlier
        self._report(summary)
