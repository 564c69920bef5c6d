"""Decides which addresses may become links."""

from functools import lru_cache
from urllib.parse import urlsplit


@lru_cache(maxsize=1024)
def web_link(url: str | None) -> str | None:
    """The URL without credentials, if it is one that a browser merely visits."""
    try:
        parts = urlsplit((url or "").strip())
    except ValueError:
        return None
    if parts.scheme not in ("http", "https") or not parts.hostname:
        return None
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
