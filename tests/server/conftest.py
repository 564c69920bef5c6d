import asyncio
import threading

import pytest
from aiohttp import web

from lineferry.server.app import Receiver
from lineferry.spool import open_spool


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def receiver(warnings):
    """Start the routes in a thread of this process, and return their base URL."""
    loop, runners = asyncio.new_event_loop(), []
    thread = threading.Thread(target=loop.run_forever)
    thread.start()

    def run(coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, loop).result()

    def start(token=None, max_body_bytes=2**20):
        routes = Receiver(
            open_spool(),
            token=token,
            max_body_bytes=max_body_bytes,
            flusher=None,
            warn=warnings.append,
        )
        runners.append(runner := web.AppRunner(routes.application()))
        run(runner.setup())
        run(web.TCPSite(runner, "127.0.0.1", 0).start())
        return f"http://127.0.0.1:{runner.addresses[0][1]}"

    yield start
    for runner in runners:
        run(runner.cleanup())
    loop.call_soon_threadsafe(loop.stop)
    thread.join()
    loop.close()
