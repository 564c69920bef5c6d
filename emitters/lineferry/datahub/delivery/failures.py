"""Why a request failed. The type says what to do about it."""

from __future__ import annotations

import re
import time
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import requests

_MAX_REASON_LENGTH = 600
_BEFORE_REFUSED_URN = re.compile(r"(?:, )?HttpStatus: \d+ Urn: ")


class RequestError(Exception):
    pass


class UnavailableError(RequestError):
    """The server or the way to it is down for now. The write may have happened."""


class TimedOutError(UnavailableError):
    pass


class ThrottledError(UnavailableError):
    def __init__(self, message: str, retry_after: float) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class ServerFaultError(UnavailableError):
    """A 500, with which DataHub answers its own troubles and some bad proposals alike."""


class ForeignReplyError(UnavailableError):
    """Something else answered in DataHub's place."""


class RefusedError(RequestError):
    """Nothing will get through until a person mends the token, the address or a certificate."""


class NoSuchRouteError(RefusedError):
    pass


class ForbiddenError(RefusedError):
    """DataHub lets the token in, but not at these entities. It may not have said which."""

    def __init__(self, message: str, urns: frozenset[str]) -> None:
        super().__init__(message)
        self.urns = urns


class RejectedError(RequestError):
    """At least one proposal in the batch is bad."""


class TooLargeError(RejectedError):
    pass


def for_response(response: requests.Response, body: Any, *, has_token: bool) -> RequestError:
    """Classify a reply that is no success. `body` is its JSON, or None if it had none."""
    status = response.status_code
    is_object = isinstance(body, dict)
    detail = str(body.get("message") or body.get("error") or "") if is_object else ""
    said = f"HTTP {status}: {' '.join(detail.split())[:_MAX_REASON_LENGTH]}".removesuffix(": ")
    if status == 401:
        fault = "the token was refused; renew" if has_token else "a token is needed; set"
        return RefusedError(f"{fault} `token` or DATAHUB_GMS_TOKEN ({said})")
    if status == 403:
        fault = f"the token lacks a privilege; grant it or use another ({said})"
        if is_object and ("exceptionClass" in body or "unauthorized to" in detail):
            return ForbiddenError(fault, frozenset(_BEFORE_REFUSED_URN.split(detail)[1:]))
        return RefusedError(fault)
    if status in (404, 405):
        return NoSuchRouteError(
            f"this is not DataHub's API ({said}); check `server`, "
            "which is usually host:8080 or host:9002/api/gms"
        )
    if status == 413:
        return TooLargeError(f"too large for the server or its proxy ({said})")
    if status == 429:
        return ThrottledError(f"the server asks for fewer requests ({said})", _rest(response))
    if status == 422 or (status == 400 and is_object):
        return RejectedError(said)
    if status == 500:
        return ServerFaultError(said)
    if status < 300 and body is None:
        return ForeignReplyError("a web page, such as a proxy's login, answered in DataHub's place")
    if status < 300:
        return ForeignReplyError(f"the reply is not DataHub's, but perhaps a proxy's ({said})")
    return UnavailableError(said)


def for_exception(error: OSError, timeout: float) -> RequestError:
    """Classify a request that got no reply. All of requests' errors are OSErrors."""
    import requests

    cause: BaseException = error
    while deeper := cause.__cause__ or cause.__context__:
        cause = deeper
    reason = getattr(cause, "strerror", None) or str(cause)
    if isinstance(error, requests.exceptions.SSLError) and "CERTIFICATE" in str(error).upper():
        return RefusedError(f"TLS failed ({reason}); check `ca_certificate_path`")
    if isinstance(cause, TimeoutError) or any(isinstance(e, TimeoutError) for e in cause.args):
        if "ConnectTimeout" in repr(error):
            return UnavailableError("no connection could be made in time")
        return TimedOutError(f"no answer within {timeout:g} s")
    return UnavailableError(f"no connection ({reason})")


def _rest(response: requests.Response) -> float:
    """The seconds that Retry-After asks for, as a number or as a date."""
    header = response.headers.get("Retry-After", "").strip()
    if header.replace(".", "", 1).isdecimal():
        return float(header)
    try:
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    except ValueError:
        return 0.0
