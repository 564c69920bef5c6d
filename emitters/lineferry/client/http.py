"""Posts to the server, and turns each way in which that fails into one of lineferry's errors."""

import functools
import json
import ssl
import time
import urllib.request
import zlib
from collections.abc import Iterator, Mapping
from http.client import HTTPException
from typing import Any
from urllib.parse import urlencode

from lineferry.config.remote import TOKEN_VARIABLE, URL_VARIABLE, Remote
from lineferry.errors import InputError, StoreError, StoreUnavailableError

API = "/api/v1"
QUERY_SECONDS = 120
WORK_SECONDS = 900
"""For what writes, and so may wait for its turn behind a whole dbt project."""

_SECONDS_FOR_A_SIGN_OF_LIFE = 10
_WORTH_COMPRESSING = 2**16
_GZIP = zlib.MAX_WBITS | 16
_TRIES_WHEN_THROTTLED = 4
_SECONDS_BETWEEN_TRIES = 1


class ServerRefusedError(StoreError):
    """The server will not serve this caller, whatever the input."""


def post(
    remote: Remote,
    path: str,
    body: bytes,
    *,
    seconds: float,
    query: Mapping[str, object] | None = None,
    content_type: str = "application/json",
    patient: bool = True,
) -> bytes:
    """The body of a successful answer. `seconds` is the longest silence to put up with.

    `InputError` blames the input, and `StoreUnavailableError` says that it may be sent again.
    A `patient` caller waits a few seconds for a server that is over its rate.
    """
    if seconds >= WORK_SECONDS:
        # Any answer will do. A server that is gone or frozen must not cost that long a wait.
        _exchange(
            remote, urllib.request.Request(f"{remote.url}/health"), _SECONDS_FOR_A_SIGN_OF_LIFE
        )
    headers = {"Content-Type": content_type, "User-Agent": "lineferry"}
    if remote.token:
        headers["Authorization"] = f"Bearer {remote.token}"
    if len(body) > _WORTH_COMPRESSING:
        packer = zlib.compressobj(1, wbits=_GZIP)
        body, headers["Content-Encoding"] = packer.compress(body) + packer.flush(), "gzip"
    options = urlencode({name: value for name, value in (query or {}).items() if value is not None})
    url = f"{remote.url}{API}{path}?{options}".removesuffix("?")
    status, answer = _exchange(remote, urllib.request.Request(url, body, headers), seconds)
    for _ in range(_TRIES_WHEN_THROTTLED - 1 if patient else 0):
        if status != 429:
            break
        time.sleep(_SECONDS_BETWEEN_TRIES)
        status, answer = _exchange(remote, urllib.request.Request(url, body, headers), seconds)
    if status != 200:
        raise _error(remote, status, _json_object(answer))
    return answer


def post_events(remote: Remote, lines: bytes, *, seconds: float) -> None:
    """Return once the server has the events in its spool, which is before it records them."""
    answer = post(remote, "/lineage/batch", lines, seconds=seconds, patient=False)
    if _json_object(answer).get("status") != "success":
        raise not_our_server(remote, "answered something else than lineferry would")


def not_our_server(remote: Remote, cause: str) -> ServerRefusedError:
    return ServerRefusedError(
        f"{remote.url} {cause}. Check that {URL_VARIABLE} is the address of `lineferry serve`, "
        "and that the server's release is not older than this one."
    )


def _exchange(remote: Remote, request: urllib.request.Request, seconds: float) -> tuple[int, bytes]:
    """Send the request. It follows no redirect, since the token is for one address."""
    opener = urllib.request.OpenerDirector()
    opener.add_handler(urllib.request.ProxyHandler())
    opener.add_handler(urllib.request.UnknownHandler())
    opener.add_handler(urllib.request.HTTPHandler())
    try:
        if request.type == "https":
            opener.add_handler(urllib.request.HTTPSHandler(context=_tls()))
        with opener.open(request, timeout=seconds) as answer:
            return answer.status, answer.read()
    except (OSError, HTTPException, UnicodeError) as error:
        reason = getattr(error, "reason", error)
        cause = getattr(reason, "strerror", None) or str(reason) or type(reason).__name__
        raise StoreUnavailableError(
            f"The server {remote.url} does not answer: {cause}. "
            f"Check that it is up, and that {URL_VARIABLE} is right."
        ) from None


@functools.cache
def _tls() -> ssl.SSLContext:
    """The TLS context, made once: loading the certificates takes longer than a query."""
    return ssl.create_default_context()


def _json_object(answer: bytes) -> dict[str, Any]:
    try:
        found = json.loads(answer)
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def _error(remote: Remote, status: int, problem: dict[str, Any]) -> Exception:
    message = problem["error"] if isinstance(problem.get("error"), str) else ""
    said = f"The server {remote.url} answered {status}. {message}".strip()
    if status in (408, 409, 429) or status >= 500:
        return StoreUnavailableError(said)
    if status in (401, 403):
        return ServerRefusedError(f"{said} Check {TOKEN_VARIABLE}.")
    if status == 413:
        return InputError(said if message else f"{said} A proxy before it limits the body's size.")
    if status == 400 and message:
        return _input_error(message, problem)
    return not_our_server(remote, f"answered {status}")


def _input_error(message: str, problem: dict[str, Any]) -> InputError:
    """The error as the server met it, of the same class if this process knows that."""
    kind = next((e for e in _kinds(InputError) if e.__name__ == problem.get("kind")), InputError)
    error = kind.__new__(kind, message)
    if "candidates" in problem:
        vars(error)["candidates"] = tuple(problem["candidates"])
    return error


def _kinds(base: type[InputError]) -> Iterator[type[InputError]]:
    for kind in base.__subclasses__():
        yield kind
        yield from _kinds(kind)
