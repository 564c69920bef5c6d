"""A file that was found and can be read."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import dataclass

from lineferry._util.masking import without_logins
from lineferry.errors import InputError

MAX_BYTES = 2**30


def has_wildcards(path: str) -> bool:
    return any(mark in path for mark in "*?[")


def is_web_address(path: str) -> bool:
    return path.lstrip().lower().startswith(("https://", "http://"))


def shown_path(path: str) -> str:
    """The path as it may be shown, stored or sent.

    A web address loses its login and its query, which may be a signature. A short digest stands
    for the query, since that may also be all that tells two files apart.
    """
    if not is_web_address(path):
        return path
    address, _, query = without_logins(path.strip()).partition("?")
    digest = hashlib.sha256(query.encode(errors="replace")).hexdigest()[:8]
    return f"{address}#{digest}" if query else address


def without_queries(message: str) -> str:
    return re.sub(r"(?<=\S)\?\S+", "", message)


def too_large(name: str) -> InputError:
    return InputError(
        f"{name} is over the limit of {MAX_BYTES >> 30} GiB for one file. "
        "Split it, or check that it is the right file."
    )


@dataclass(frozen=True)
class File:
    name: str
    size: int
    version: str
    """Changes when the content does, and is known without reading it."""
    fetch: Callable[[], bytes]
    digest: Callable[[], str]
    """Like `version`, but equal for equal content. On disk, this reads the file."""
    modified: float = 0
    """In seconds since 1970, where the store says."""
    is_on_disk: bool = False
    """Whether another process can read the same by its name."""
    is_shallow: Callable[[], bool] | None = None
    """Waits for the verdict of `nesting.is_shallow_file`, where a worker has been given that."""

    def read(self) -> bytes:
        # The size of a pipe is known only once it has been read.
        if self.size > MAX_BYTES or len(data := self.fetch()) > MAX_BYTES:
            raise too_large(self.name)
        return data
