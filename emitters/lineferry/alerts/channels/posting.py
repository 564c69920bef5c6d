"""Posts JSON to a URL that is itself a secret."""

import logging
import re
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import msgspec
import requests

from lineferry import __version__
from lineferry.datahub.delivery import failures

_URL_LOGGERS = ("urllib3.connectionpool", "urllib3.connection")
# Slack names a fault in one word. Anything longer may echo the request.
_ERROR_CODE = re.compile(rb"[a-z_]{1,60}")
_posting = threading.local()


def post(
    url: str,
    payload: object,
    *,
    timeout: float,
    headers: Mapping[str, str] | None = None,
    ca_certificate_path: str | None = None,
) -> bytes:
    """Post the payload as JSON, and return the start of the reply."""
    ours = {"Content-Type": "application/json", "User-Agent": f"lineferry/{__version__}"}
    try:
        with (
            _unlogged(),
            requests.post(
                url,
                data=msgspec.json.encode(payload),
                headers={**ours, **(headers or {})},
                timeout=timeout,
                verify=ca_certificate_path or True,
                # A redirect would turn the POST into a GET, or take the headers elsewhere.
                allow_redirects=False,
                stream=True,
            ) as response,
        ):
            reply: bytes = next(response.iter_content(100), b"").strip()
    except OSError as error:
        raise failures.for_exception(error, timeout) from None
    if not 200 <= response.status_code < 300:
        raise _failure(response, reply)
    return reply


def _failure(response: requests.Response, reply: bytes) -> failures.RequestError:
    status = response.status_code
    said = f"HTTP {status}" + (f": {reply.decode()}" if _ERROR_CODE.fullmatch(reply) else "")
    if status == 429:
        return failures.for_response(response, None, has_token=False)
    if status in (400, 413, 422):
        return failures.RejectedError(said)
    if status == 408 or status >= 500:
        return failures.UnavailableError(said)
    return failures.RefusedError(f"{said}; check that its URL is right and still valid")


@contextmanager
def _unlogged() -> Iterator[None]:
    """Keep urllib3 from logging the request's path, which is a secret."""
    for name in _URL_LOGGERS:
        logging.getLogger(name).addFilter(_is_not_ours)
    _posting.now = True
    try:
        yield
    finally:
        _posting.now = False


def _is_not_ours(record: logging.LogRecord) -> bool:
    return not getattr(_posting, "now", False)
