"""Listens until told to stop."""

import asyncio
import os
import signal
from collections.abc import Callable
from contextlib import suppress

from aiohttp import web

from lineferry.errors import InputError
from lineferry.server.app import PATH, Receiver
from lineferry.server.connections import StalledConnections
from lineferry.server.flusher import Flusher

_SECONDS_TO_FINISH = 10
_SECONDS_FOR_HEADERS = 30
_SECONDS_TO_IDLE = 75
"""Longer than a load balancer's usual minute, so that it is the one to close."""
_BACKLOG = 1024


async def listen(
    receiver: Receiver,
    flusher: Flusher | None,
    host: str,
    port: int,
    announce: Callable[[str], None],
) -> None:
    stop = asyncio.Event()
    with suppress(NotImplementedError):  # On Windows, Ctrl-C cancels this task instead.
        for each in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(each, stop.set)
    application, stalled = receiver.application(), StalledConnections(_SECONDS_FOR_HEADERS)
    application.middlewares.append(stalled.note)
    runner = web.AppRunner(
        application,
        access_log=None,
        shutdown_timeout=_SECONDS_TO_FINISH,
        keepalive_timeout=_SECONDS_TO_IDLE,
    )
    await runner.setup()
    try:
        await web.TCPSite(runner, host, port, backlog=_BACKLOG).start()
    except OSError as error:
        await runner.cleanup()
        number = error.errno or 0
        cause = os.strerror(number) if number > 0 else "there is no such address"
        raise InputError(
            f"Cannot listen on {host}, port {port}: {cause}. Choose another --host or --port."
        ) from None
    assert runner.server
    closing = asyncio.create_task(stalled.close_forever(runner.server))
    flushing = asyncio.create_task(flusher.run()) if flusher else None
    try:
        while flusher and flushing and not (flusher.running or flushing.done()):
            await asyncio.sleep(0.01)
        announce(f"http://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}{PATH}")
        await stop.wait()
    finally:
        closing.cancel()
        await runner.cleanup()
        if flushing:
            flushing.cancel()
            with suppress(asyncio.CancelledError):
                await flushing
