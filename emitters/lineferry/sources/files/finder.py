"""Turns a recipe's path, which is a file, a glob or a URI, into files.

Brackets are common in real names, so a folder or file that is called `[old]` is taken as itself.
"""

import glob
import hashlib
import os
import re
import stat
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from lineferry._util.paths import expanded
from lineferry.config.documents import parse_options
from lineferry.errors import InputError, unspellable
from lineferry.sources.files.buckets import Bucket, azure_container, gcs_bucket
from lineferry.sources.files.connections import (
    CONNECTION_OPTIONS,
    AzureConnection,
    Connections,
    GcsConnection,
    HttpConnection,
)
from lineferry.sources.files.embedded import EMBEDDED
from lineferry.sources.files.file import MAX_BYTES, File, has_wildcards, is_web_address, shown_path
from lineferry.sources.files.s3 import S3, AwsConnection
from lineferry.sources.files.web import find_on_the_web

NEWEST = "newest:"
"""Before a glob, this names the one match that was written last."""

_GCS_SCHEMES = ("gs", "gcs")
_AZURE_SCHEMES = ("abfss", "abfs", "az")


class Finder:
    def __init__(self, connections: Connections | None = None) -> None:
        self._connections = connections or Connections()
        self._buckets: dict[tuple[str, str], Bucket] = {}

    def find(self, path: str) -> list[File]:
        """Whatever is there, in order of name."""
        if embedded := EMBEDDED.get():
            return embedded.find(path)
        if path.startswith(NEWEST) and not is_web_address(pattern := path.removeprefix(NEWEST)):
            return sorted(self.find(pattern), key=lambda file: file.modified)[-1:]
        if is_web_address(path):
            return find_on_the_web(path, self._connections.http_connection or HttpConnection())
        store, rest = self._store_of(path)
        return store.find(rest) if store else _find_on_disk(rest)

    def is_glob(self, path: str) -> bool:
        """Whether `path` is a pattern. With brackets in it, that depends on what is there."""
        if embedded := EMBEDDED.get():
            return path in embedded.globs
        if not has_wildcards(path) or is_web_address(path) or path.startswith(NEWEST):
            return False
        store, rest = self._store_of(path)
        if store:
            return "*" in rest or "?" in rest or store.is_glob(rest)
        return bool(_split(expanded(rest))[1])

    def require(self, path: str, *, remedy: str) -> list[File]:
        """Like `find`, but nothing there is an error that ends with `remedy`."""
        if files := self.find(path):
            return files
        cause = "matches no file" if self.is_glob(path.removeprefix(NEWEST)) else "does not exist"
        raise InputError(f"{shown_path(path)} {cause}. Check the path, or {remedy}.")

    def _store_of(self, path: str) -> tuple[S3 | Bucket | None, str]:
        """Where `path` leads, which is None for the disk, and what to look for there."""
        scheme, is_uri, rest = path.partition("://")
        scheme = scheme.lower()
        if not is_uri or scheme == "file":
            return None, rest if is_uri else path
        if re.search(r"[?&](?:sig|x-(?:amz|goog)-signature)=", rest, re.IGNORECASE):
            raise InputError(
                f"{scheme}://{rest.partition('?')[0]}: only an https:// address may be signed. "
                "Use that form, or put a SAS token in `azure_connection.sas_token`."
            )
        if scheme == "s3":
            return self._s3, rest
        if scheme in _GCS_SCHEMES and self._gcs_as_s3:
            return self._gcs_as_s3, rest
        name, _, key = rest.partition("/")
        if (scheme, name) not in self._buckets:
            self._buckets[scheme, name] = self._bucket(scheme, name)
        return self._buckets[scheme, name], key

    def _bucket(self, scheme: str, name: str) -> Bucket:
        if scheme not in (*_GCS_SCHEMES, *_AZURE_SCHEMES):
            raise InputError(
                "lineferry reads local files and s3://, gs://, abfss:// and https:// URIs, "
                f"not {scheme}:// ones. Download the file first."
            )
        if scheme in _GCS_SCHEMES:
            return gcs_bucket(name, self._connections.gcs_connection or GcsConnection())
        return azure_container(
            scheme, name, self._connections.azure_connection or AzureConnection()
        )

    @cached_property
    def _s3(self) -> S3:
        return S3(self._connections.aws_connection or AwsConnection())

    @cached_property
    def _gcs_as_s3(self) -> S3 | None:
        options = (self._connections.gcs_connection or GcsConnection()).as_s3()
        return S3(options, "gs") if options else None


def finder_of(config: Mapping[str, Any], file: str) -> Finder:
    """The finder for a source whose other options have not been checked."""
    given = {name: config[name] for name in CONNECTION_OPTIONS if config.get(name)}
    return Finder(parse_options(given, Connections, file=file))


def _find_on_disk(pattern: str) -> list[File]:
    path = expanded(pattern)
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
                return stream.read() if is_regular else stream.read(MAX_BYTES + 1)
        except OSError as error:
            raise _unreadable(error, str(path)) from error

    def digest() -> str:
        if not is_regular or status.st_size > MAX_BYTES:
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
    is_regular = stat.S_ISREG(status.st_mode)
    name = str(path).encode(errors="backslashreplace").decode()  # It may be in another encoding.
    version = f"{status.st_size}-{status.st_ctime_ns}"
    return File(name, status.st_size, version, fetch, digest, status.st_mtime, is_regular)


def _unreadable(error: OSError, name: str) -> InputError:
    return InputError(f"{name}: {error.strerror}. Check the path and its permissions.")
