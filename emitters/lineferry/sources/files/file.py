"""A file that was found and can be read."""

from collections.abc import Callable
from dataclasses import dataclass

from lineferry.errors import InputError

MAX_BYTES = 2**30


def has_wildcards(path: str) -> bool:
    return any(mark in path for mark in "*?[")


@dataclass(frozen=True)
class File:
    name: str
    size: int
    version: str
    """Changes when the content does, and is known without reading it."""
    fetch: Callable[[], bytes]
    digest: Callable[[], str]
    """Like `version`, but equal for equal content. On disk, this reads the file."""

    def read(self) -> bytes:
        # The size of a pipe is known only once it has been read.
        if self.size > MAX_BYTES or len(data := self.fetch()) > MAX_BYTES:
            raise InputError(
                f"{self.name} is over the limit of {MAX_BYTES >> 30} GiB for one file. "
                "Split it, or check that it is the right file."
            )
        return data
