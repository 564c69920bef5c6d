"""Bounds the whole of a request. A socket's timeout bounds only the gaps between its bytes."""

from __future__ import annotations

import socket
import threading
from concurrent.futures import Future
from contextlib import suppress
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import requests


def request_within(
    seconds: float, session: requests.Session, method: str, url: str, **options: Any
) -> requests.Response:
    """Make a request on a thread of its own, and raise `TimeoutError` if it is not done in time."""
    outcome: Future[requests.Response] = Future()
    begun: list[requests.Response] = []

    def request() -> None:
        hooks = {"response": lambda response, **_: begun.append(response)}
        try:
            outcome.set_result(session.request(method, url, hooks=hooks, **options))
        except BaseException as error:
            outcome.set_exception(error)

    # An executor's thread would keep the process from exiting for as long as the server drips.
    thread = threading.Thread(target=request, name="lineferry-request", daemon=True)
    thread.start()
    thread.join(seconds)
    if outcome.done():
        begun.clear()  # The response holds the hook, and the cycle would keep its request's body.
        return outcome.result()
    if begun:
        _hang_up(begun[-1])
    raise TimeoutError


def _hang_up(response: requests.Response) -> None:
    """Ends the read. `close` would wait for it."""
    with (
        suppress(OSError, ValueError, AttributeError),  # It has just ended by itself.
        socket.socket(fileno=socket.dup(response.raw.fileno())) as connection,
    ):
        connection.shutdown(socket.SHUT_RDWR)
