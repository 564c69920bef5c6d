"""Files that travelled inside a line of the spool or an upload, in place of the disk and S3."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from msgspec import Raw, Struct

from lineferry.errors import InputError
from lineferry.sources.files.file import File


class EmbeddedFiles(Struct, kw_only=True, omit_defaults=True):
    """What the writer found at a source's paths. The names are only labels to the reader."""

    files: dict[str, Raw]
    """The JSON in each file, or null for an empty one."""
    unreadable: dict[str, str] = {}
    """The error of each file that the writer could not read."""
    found: dict[str, list[str]] = {}
    """The files at each path that is not itself the name of one."""
    globs: list[str] = []

    def has(self, path: str) -> bool:
        return path in self.found or path in self.files or path in self.unreadable

    def find(self, path: str) -> list[File]:
        if self.has(path):
            return [self._file(name) for name in self.found.get(path, [path])]
        # A source asks for the file beside another by its absolute path.
        names = (*self.files, *self.unreadable)
        return [self._file(name) for name in names if str(Path(name).absolute()) == path]

    @contextmanager
    def in_place_of_all_others(self) -> Iterator[None]:
        """Within this, no `Finder` looks anywhere else."""
        token = EMBEDDED.set(self)
        try:
            yield
        finally:
            EMBEDDED.reset(token)

    def _file(self, name: str) -> File:
        content = self.files.get(name, Raw())

        def fetch() -> bytes:
            if name not in self.files:
                raise InputError(self.unreadable.get(name, f"{name} is not among the `files`."))
            return b"" if content == Raw(b"null") else bytes(content)

        digest = hashlib.sha256(memoryview(content)).hexdigest()
        return File(name, len(content), digest, fetch, lambda: digest)


EMBEDDED: ContextVar[EmbeddedFiles | None] = ContextVar("embedded files", default=None)
