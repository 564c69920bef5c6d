"""The address of the team's `lineferry serve`, for a machine that has no store."""

import os
import re
from typing import NamedTuple
from urllib.parse import urlsplit

from lineferry.errors import InputError

URL_VARIABLE = "LINEFERRY_URL"
TOKEN_VARIABLE = "LINEFERRY_TOKEN"


class Remote(NamedTuple):
    url: str
    token: str | None

    def __repr__(self) -> str:
        return f"Remote({self.url})"


def is_remote() -> bool:
    return bool(os.environ.get(URL_VARIABLE, "").strip())


def find_remote() -> Remote | None:
    """The server in LINEFERRY_URL, or None. No message repeats the URL or the token."""
    if not is_remote():
        return None
    # `serve` announces the address for OpenLineage producers, which people then paste here.
    url = os.environ[URL_VARIABLE].strip().rstrip("/").removesuffix("/api/v1/lineage")
    if not _is_plain_url(url):
        raise InputError(
            f"{URL_VARIABLE} must be a URL such as https://lineferry.example.com, without a login "
            f"or options. The token goes in {TOKEN_VARIABLE}."
        )
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not re.fullmatch("[ -~]*", token):
        raise InputError(f"{TOKEN_VARIABLE} cannot go into a header. Use one line of plain ASCII.")
    return Remote(url, token or None)


def refuse_remote() -> None:
    """Raise in work that needs the store or the server's settings, and has no route."""
    if is_remote():
        raise InputError(
            f"This does not work through the server that {URL_VARIABLE} names. Run it on the "
            f"machine of `lineferry serve`, with {URL_VARIABLE} unset."
        )


def _is_plain_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        is_http = url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False
    return is_http and bool(re.fullmatch("[!-~]*", text)) and not re.search("[@?#]", text)
