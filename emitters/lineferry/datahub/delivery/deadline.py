"""Bounds the whole of a request. A socket's timeout bounds only the gaps between its bytes."""

from __future__ import annotations

import io
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from queue import SimpleQueue
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import requests

_BLOCK_BYTES = 2**17


class _Body(io.BytesIO):
    """Goes out in blocks. Sent whole, it would have to be through within the time to connect."""

    def __init__(self, content: bytes, at_end: Callable[[], None]) -> None:
        super().__init__(content)
        self._at_end = at_end

    def read(self, size: int | None = -1, /) -> bytes:
        if not (block := super().read(_BLOCK_BYTES)):
            self._at_end()
        return block


class RequestThread:
    """Makes one request at a time. The thread of one that takes too long is left behind."""

    def __init__(self, meanwhile: Callable[[], None]) -> None:
        """`meanwhile` is called once a body is out. Sooner, the threads would slow each other."""
        self._meanwhile = meanwhile
        self._tasks: SimpleQueue[Callable[[], None] | None] | None = None

    def request(
        self, seconds: float, session: requests.Session, method: str, url: str, body: bytes | None
    ) -> requests.Response:
        """Raises `TimeoutError` if it is not done in time."""
        outcome: Future[requests.Response] = Future()
        begun: list[requests.Response] = []
        sent, deadline = threading.Event(), time.monotonic() + seconds

        def request() -> None:
            data = None if body is None else _Body(body, sent.set)
            hooks = {"response": lambda response, **_: begun.append(response)}
            try:
                outcome.set_result(session.request(method, url, data=data, hooks=hooks))
            except BaseException as error:
                outcome.set_exception(error)
            sent.set()

        self._begin(request)
        if sent.wait(seconds):
            self._meanwhile()
        if wait([outcome], deadline - time.monotonic()).done:
            begun.clear()  # The response holds the hook, and the cycle would keep the body.
            return outcome.result()
        self.close()
        if begun:
            _hang_up(begun[-1])
        raise TimeoutError

    def close(self) -> None:
        """Let the thread end after its present request."""
        if self._tasks:
            self._tasks.put(None)
            self._tasks = None

    def _begin(self, task: Callable[[], None]) -> None:
        if self._tasks is None:
            self._tasks = SimpleQueue()
            # An executor's thread would keep the process from exiting while the server drips.
            threading.Thread(
                target=_work_through, args=[self._tasks], name="lineferry-request", daemon=True
            ).start()
        self._tasks.put(task)


def _work_through(tasks: SimpleQueue[Callable[[], None] | None]) -> None:
    for task in iter(tasks.get, None):
        task()


def _hang_up(response: requests.Response) -> None:
    """Ends the read. `close` would wait for it."""
    with (
        suppress(OSError, ValueError, AttributeError),  # It has just ended by itself.
        socket.socket(fileno=socket.dup(response.raw.fileno())) as connection,
    ):
        connection.shutdown(socket.SHUT_RDWR)
