"""Turns a recipe's path, which is a file, a glob or an `s3://` URI, into files.

Brackets are common in real names, so a folder or file that is called `[old]` is taken as itself.
"""

import glob
import hashlib
import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import product
from pathlib import Path

from lineferry.errors import InputError, unspellable
from lineferry.sources.files.embedded import EMBEDDED
from lineferry.sources.files.file import MAX_BYTES, File, has_wildcards
from lineferry.sources.files.s3 import S3, AwsConnection


class Finder:
    def __init__(self, aws: AwsConnection | None = None) -> None:
        self._aws = aws

    def find(self, path: str) -> list[File]:
        """Whatever is there, in order of name."""
        if embedded := EMBEDDED.get():
            return embedded.find(path)
        scheme, is_uri, rest = path.partition("://")
        if not is_uri:
            return _find_on_disk(path)
        if scheme.lower() == "s3":
            return self._s3.find(rest)
        if scheme.lower() == "file":
            return _find_on_disk(rest)
        raise InputError(
            f"lineferry reads local files and s3:// URIs, not {scheme}:// ones. "
            "Download the file first."
        )

    def is_glob(self, path: str) -> bool:
        """Whether `path` is a pattern. With brackets in it, that depends on what is there."""
        if embedded := EMBEDDED.get():
            return path in embedded.globs
        if not has_wildcards(path):
            return False
        scheme, is_uri, rest = path.partition("://")
        if is_uri and scheme.lower() == "s3":
            return "*" in rest or "?" in rest or self._s3.is_glob(rest)
        return bool(_split(Path(rest if is_uri else path).expanduser())[1])

    def require(self, path: str, *, remedy: str) -> list[File]:
        """Like `find`, but nothing there is an error that ends with `remedy`."""
        if files := self.find(path):
            return files
        cause = "matches no file" if self.is_glob(path) else "does not exist"
        raise InputError(f"{path} {cause}. Check the path, or {remedy}.")

    @cached_property
    def _s3(self) -> S3:
        return S3(self._aws or AwsConnection())


def is_glob(path: str, aws: AwsConnection | None = None) -> bool:
    return Finder(aws).is_glob(path)


def _find_on_disk(pattern: str) -> list[File]:
    path = Path(pattern).expanduser()
    try:
        os.fsencode(path)  # Otherwise a name that the locale cannot spell would only seem missing.
        if path.is_dir():
            raise InputError(f"{pattern} is a folder. Name a file in it, or a glob.")
        if path.exists():
            return [_local_file(path)]
        matches = sorted(set(_matching(*_split(path))), key=str)
        return [_local_file(match) for match in matches if match.is_file()]
    except OSError as error:
        raise _unreadable(error, pattern) from error
    except UnicodeEncodeError as error:
        raise InputError(unspellable(error)) from None


def _split(path: Path) -> tuple[Path, Sequence[str]]:
    """The start of `path` that is no pattern, and the parts from the first that is one."""
    start = Path()
    for number, part in enumerate(path.parts):
        if has_wildcards(part) and not os.path.lexists(start / part):
            return start, path.parts[number:]
        start /= part
    return start, ()


def _matching(folder: Path, patterns: Sequence[str]) -> Iterator[Path]:
    """A part with brackets also matches the name that it spells."""
    if not patterns:
        yield folder
        return
    spellings = [{each, glob.escape(each)} if "[" in each else {each} for each in patterns]
    for parts in product(*spellings):
        # Path.glob would also match hidden files.
        found = glob.glob(str(Path(*parts)), root_dir=folder, recursive=True)  # noqa: PTH207
        yield from (folder / each for each in found)


def _local_file(path: Path) -> File:
    def fetch() -> bytes:
        try:
            with path.open("rb") as stream:
                return stream.read() if path.is_file() else stream.read(MAX_BYTES + 1)
        except OSError as error:
            raise _unreadable(error, str(path)) from error

    def digest() -> str:
        if not path.is_file() or status.st_size > MAX_BYTES:
            return os.urandom(16).hex()  # A pipe can be read only once, so it is always new.
        content = hashlib.sha256()
        try:
            with path.open("rb") as stream:
                while block := stream.read(2**16):
                    content.update(block)
        except OSError as error:
            raise _unreadable(error, str(path)) from error
        return content.hexdigest()

    status = path.stat()
    name = str(path).encode(errors="backslashreplace").decode()  # It may be in another encoding.
    return File(name, status.st_size, f"{status.st_size}-{status.st_ctime_ns}", fetch, digest)


def _unreadable(error: OSError, name: str) -> InputError:
    return InputError(f"{name}: {error.strerror}. Check the path and its permissions.")
