"""What every spool does, whatever holds its bytes."""

import json
import os
import time
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from lineferry import clock
from lineferry._util.masking import masked, masked_json
from lineferry.errors import StoreError

Document = Mapping[str, Any] | bytes
"""A JSON object, or its encoded text."""

SUFFIX = ".jsonl"
ASIDE = "set-aside"
MAX_ENTRY_BYTES = 2**30
_REASON = ".reason.txt"
_PROBE = ".probe"
_RECORDS = "packed"


class SpoolError(StoreError):
    """The spool cannot be reached, read or written."""


class Spool(ABC):
    location: str
    """The folder's path or the `s3://` URI."""
    is_local: bool
    """Whether it is on this machine or in the store. S3 is neither."""

    def write(self, documents: Iterable[Document]) -> str | None:
        """Add one entry and return its name. No documents make no entry.

        Secrets are masked here, so that no writer can forget to.
        """
        if not (data := masked_lines(documents)):
            return None
        name = _new_name()
        self._put(name, data)
        return name

    def probe(self) -> None:
        """Raise SpoolError unless an entry could be written now."""
        self._put(_PROBE, bytes(4096))
        with suppress(SpoolError):  # A writer needs no right to delete.
            self.delete([_PROBE])

    def names(self, limit: int | None = None) -> list[str]:
        """The entries that wait, oldest first."""
        return self._list("", limit)

    @abstractmethod
    def read(self, name: str) -> bytes | None:
        """An entry's lines, or None if another process has taken it since it was listed."""

    @abstractmethod
    def delete(self, names: Iterable[str]) -> None:
        """Remove entries. One that is already gone is no error."""

    def set_aside(self, name: str, reason: str) -> None:
        """Move an entry to where it no longer waits and a person can look at it."""
        if (data := self.read(name)) is not None:
            self.copy_aside(name, data, reason)
            self.delete([name])

    def copy_aside(self, name: str, data: bytes, reason: str) -> None:
        """Keep `data`, the unusable lines of an entry, and leave the entry itself waiting."""
        self._put(f"{ASIDE}/{name}{_REASON}", f"{masked(reason)}\n".encode(errors="replace"))
        self._put(f"{ASIDE}/{name}", data)

    def names_aside(self) -> list[str]:
        return self._list(ASIDE, None)

    def reason_aside(self, name: str) -> str:
        return (self.read(f"{ASIDE}/{name}{_REASON}") or b"").decode(errors="replace").strip()

    def retry_aside(self, name: str) -> None:
        """Let an entry that was set aside wait again. The rest of it may still have its name."""
        if data := self.read(f"{ASIDE}/{name}"):
            self._put(_new_name(), data)
        self.drop_aside(name)

    def drop_aside(self, name: str) -> None:
        self.delete([f"{ASIDE}/{name}", f"{ASIDE}/{name}{_REASON}"])

    def read_record(self, name: str) -> bytes | None:
        """What a writer has noted for the next one. It is no entry, and is never drained."""
        return self.read(f"{_RECORDS}/{name}")

    def write_record(self, name: str, data: bytes) -> None:
        self._put(f"{_RECORDS}/{name}", data)

    def _check_size(self, size: int) -> None:
        if size > MAX_ENTRY_BYTES:
            raise SpoolError(f"It is over the limit of {MAX_ENTRY_BYTES >> 30} GiB. Split it.")

    @abstractmethod
    def _put(self, name: str, data: bytes) -> None:
        """Store `data` atomically and durably."""

    @abstractmethod
    def _list(self, folder: str, limit: int | None) -> list[str]: ...


def masked_lines(documents: Iterable[Document]) -> bytes:
    """The documents as JSON Lines, without secrets."""
    return b"".join(masked_json(as_line(document)) + b"\n" for document in documents)


def as_line(document: Document) -> bytes:
    if isinstance(document, bytes):
        # In JSON, a line break can only be white space between values.
        return document.replace(b"\r", b" ").replace(b"\n", b" ").strip()
    return json.dumps(dict(document), separators=(",", ":"), default=str).encode()


def written_at(name: str) -> int | None:
    """The time in an entry's name. One that a person has named has none."""
    try:
        return clock.to_millis(datetime.strptime(f"{name[:15]}Z", "%Y%m%dT%H%M%S%z"))
    except ValueError:
        return None


def _new_name() -> str:
    seconds, nanoseconds = divmod(time.time_ns(), 10**9)
    moment = time.strftime("%Y%m%dT%H%M%S", time.gmtime(seconds))
    return f"{moment}.{nanoseconds:09}Z-{os.urandom(8).hex()}{SUFFIX}"
