"""Turns a recipe's path, which is a file, a glob or an `s3://` URI, into files."""

import glob
import hashlib
import os
from functools import cached_property
from pathlib import Path

from lineferry.errors import InputError, unspellable
from lineferry.sources.files.file import MAX_BYTES, File, is_glob
from lineferry.sources.files.s3 import S3, AwsConnection


class Finder:
    def __init__(self, aws: AwsConnection | None = None) -> None:
        self._aws = aws

    def find(self, path: str) -> list[File]:
        """Whatever is there, in order of name."""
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

    def require(self, path: str, *, remedy: str) -> list[File]:
        """Like `find`, but nothing there is an error that ends with `remedy`."""
        if files := self.find(path):
            return files
        cause = "matches no file" if is_glob(path) else "does not exist"
        raise InputError(f"{path} {cause}. Check the path, or {remedy}.")

    @cached_property
    def _s3(self) -> S3:
        return S3(self._aws or AwsConnection())


def _find_on_disk(pattern: str) -> list[File]:
    path = Path(pattern).expanduser()
    try:
        os.fsencode(path)  # Otherwise a name that the locale cannot spell would only seem missing.
        if path.is_dir():
            raise InputError(f"{pattern} is a folder. Name a file in it, or a glob.")
        if path.exists():
            return [_local_file(path)]
        # Path.glob takes no absolute pattern.
        matches = map(Path, sorted(glob.glob(str(path), recursive=True)))  # noqa: PTH207
        return [_local_file(match) for match in matches if match.is_file()]
    except OSError as error:
        raise _unreadable(error, pattern) from error
    except UnicodeEncodeError as error:
        raise InputError(unspellable(error)) from None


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
