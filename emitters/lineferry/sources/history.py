"""Reads the files behind a source's paths: those of a glob only once, and each at its own risk.

A glob matches an ever longer history, of which a run should pay only for what is new. One bad
file in that history must not hold up those that come after it.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

import msgspec

from lineferry.errors import InputError
from lineferry.model import MemoryRecord
from lineferry.sources.base import Context
from lineferry.sources.files import File, Finder
from lineferry.sources.memory import Memory

T = TypeVar("T")


class FileMark(msgspec.Struct, array_like=True):
    version: str
    pending: list[str] = []
    """What the source could not use yet. Once it can, the file has more to give."""
    digest: str = ""


class ReadFiles(MemoryRecord):
    """The files that a glob still matches, and that were read under one setup."""

    stored_as = "read files"

    setup: str = ""
    files: dict[str, FileMark] = {}


class FoundFiles(NamedTuple):
    named: list[File]
    matched: list[File]
    """Those that a glob found: a history, most of which an earlier run has read."""

    def fingerprint(self) -> object:
        named = [(file.name, _digest(file) or file.version) for file in self.named]
        return named, [(file.name, file.version) for file in self.matched]


def find_files(finder: Finder, paths: Iterable[str], remedy: str) -> FoundFiles:
    found = FoundFiles([], [])
    for path in paths:
        files = finder.require(path, remedy=remedy)
        (found.matched if finder.is_glob(path) else found.named).extend(files)
    return found


class FileHistory:
    """Ask for the `unread` files, `note` each one that was read, and `save`."""

    def __init__(self, memory: Memory, key: str, setup: object, *, anew: bool = False) -> None:
        """`setup` is whatever, once changed, makes other facts of the same files."""
        self._memory = memory
        self._key = key
        self._now = ReadFiles(hashlib.sha256(msgspec.json.encode(setup)).hexdigest())
        before = None if anew else memory.recall(ReadFiles, key)
        self._before = before.files if before and before.setup == self._now.setup else {}
        self._marks: dict[str, FileMark] = {}

    @classmethod
    def of(cls, context: Context, key: str, options: object) -> "FileHistory":
        """Each destination has its own, so that recipes for two servers can share a glob."""
        setup = (options, context.setup)
        return cls(
            context.memory, f"{key} for {context.destination}", setup, anew=context.read_again
        )

    @property
    def known(self) -> list[str]:
        return list(self._now.files)

    def unread(
        self, found: FoundFiles, can_use: Callable[[str], bool] = lambda pending: False
    ) -> list[File]:
        """The named files, and the matched ones that are new or changed."""
        files = {file.name: file for file in found.named}
        for file in found.matched:
            if file.name in files:
                continue
            old = self._before.get(file.name)
            # A copy or a `chmod` changes the version. The digest comes before the reading, so
            # that whatever is appended meanwhile counts as a change.
            digest = old.digest if old and old.version == file.version else _digest(file)
            is_same = old and (old.version == file.version or (digest and old.digest == digest))
            if old and is_same and not any(map(can_use, old.pending)):
                self._now.files[file.name] = FileMark(file.version, old.pending, digest)
            else:
                self._marks[file.name] = FileMark(file.version, [], digest)
                files[file.name] = file
        return list(files.values())

    def note(self, file: File, pending: Iterable[str] = ()) -> None:
        if mark := self._marks.get(file.name):
            self._now.files[file.name] = FileMark(mark.version, list(pending), mark.digest)

    def save(self) -> None:
        if self._now.files or self._before:
            self._memory.remember(self._key, self._now)


def read_new(
    found: FoundFiles, read: Callable[[File], T], history: FileHistory, context: Context, step: str
) -> Iterator[T]:
    """What `read` makes of each file that is new and sound. `step` names the work for progress."""
    files = history.unread(found)
    known = skip_known(history, context)
    for number, (file, content) in enumerate(read_each(files, read, context, others=known), 1):
        context.progress(step, number, len(files))
        history.note(file)
        yield content
    history.save()


def skip_known(history: FileHistory, context: Context) -> int:
    """Tell which files an earlier run has read, and return their number."""
    for name in history.known:
        context.notices.skip(name, "read in an earlier run")
    return len(history.known)


def read_each(
    files: Sequence[File],
    read: Callable[[File], T],
    context: Context,
    *,
    others: int = 0,
    threads: int = 1,
) -> Iterator[tuple[File, T]]:
    """Each sound file with what `read` makes of it. The bad ones go to `context.bad_files`.

    If all are bad and there are no `others` beside them, this raises the first one's error.
    """

    def attempt(file: File) -> T | InputError:
        try:
            return read(file)
        except InputError as error:
            return error

    faults = {}
    for file, outcome in zip(files, _mapped(attempt, files, threads), strict=True):
        if isinstance(outcome, InputError):
            faults[file.name] = str(outcome)
        else:
            yield file, outcome
    if faults and len(faults) == len(files) + others:
        raise InputError(next(iter(faults.values())))
    context.bad_files.update(faults)


def _mapped(work: Callable[[File], T], files: Sequence[File], threads: int) -> Iterable[T]:
    if threads < 2 or len(files) < 2:
        return map(work, files)
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, files))


def _digest(file: File) -> str:
    with suppress(InputError):  # Reading the file will meet the same fault, and report it.
        return file.digest()
    return ""
