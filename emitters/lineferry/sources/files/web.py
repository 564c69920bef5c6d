"""Reads a file at an `https://` address through fsspec. The address may be signed."""

import hashlib
import io
import string
from http import HTTPStatus
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from lineferry.errors import InputError
from lineferry.sources.files.connections import HttpConnection
from lineferry.sources.files.file import MAX_BYTES, File, shown_path, too_large

if TYPE_CHECKING:
    from aiohttp import ClientResponse

_SECONDS_TO_CONNECT = 10
_DENIED = "If the address is signed, it may have expired; otherwise set `http_connection.headers`"


class _BoundedContent(io.BytesIO):
    """A server need not say how much it will send, and may compress it."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._name = name

    def write(self, chunk: Any, /) -> int:
        if self.tell() + len(chunk) > MAX_BYTES:
            raise too_large(self._name)
        return super().write(chunk)


def find_on_the_web(url: str, options: HttpConnection) -> list[File]:
    """The file is fetched at once: a signature holds for GET alone, so HEAD cannot ask first."""
    import asyncio

    import aiohttp

    name = shown_path(url)
    if "*" in name:
        raise InputError(f"{name}: a web server lists no files, so name each in place of a glob.")
    try:
        data = _download(url, name, options)
    except FileNotFoundError:
        return []
    except aiohttp.ClientResponseError as error:
        is_denied = error.status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
        remedy = _DENIED if is_denied else "Check the address, or run again later"
        raise InputError(f"{name}: the server answered {error.status}. {remedy}.") from None
    except aiohttp.ClientSSLError:
        raise InputError(
            f"{name}: the server's certificate is not trusted. "
            "Name its authority in `http_connection.ca_certificate_path`."
        ) from None
    except asyncio.TimeoutError:  # Before Python 3.11, this is no OSError.
        raise InputError(
            f"{name}: the server did not answer in time. "
            "Check the network, or raise `http_connection.read_timeout`."
        ) from None
    except (aiohttp.ClientError, OSError, ValueError) as error:
        # The error's own text may quote the signature.
        raise InputError(
            f"{name} cannot be fetched ({type(error).__name__}). "
            "Check the address and the network, and run again."
        ) from None
    digest = hashlib.sha256(data).hexdigest()
    return [File(name, len(data), digest, lambda: data, lambda: digest)]


def _download(url: str, name: str, options: HttpConnection) -> bytes:
    import ssl

    import aiohttp
    from fsspec.implementations.http import HTTPFileSystem

    async def refuse_too_much(response: "ClientResponse") -> None:
        if (response.content_length or 0) > MAX_BYTES:
            response.close()
            raise too_large(name)

    try:
        trusted = ssl.create_default_context(cafile=options.ca_certificate_path or None)
    except OSError:
        raise InputError(
            "http_connection.ca_certificate_path names no certificate in PEM form. Correct it."
        ) from None
    timeout = aiohttp.ClientTimeout(connect=_SECONDS_TO_CONNECT, sock_read=options.read_timeout)
    files = HTTPFileSystem(
        encoded=True,  # A signature holds for the address exactly as it is written.
        client_kwargs={"timeout": timeout, "trust_env": True, "raise_for_status": refuse_too_much},
        headers=options.headers,
        ssl=trusted,
        skip_instance_cache=True,
    )
    content = _BoundedContent(name)
    files.get_file(quote(url.strip(), safe=string.punctuation), content)
    return content.getvalue()
