"""A spool on a disk."""

import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lineferry.config.home import make_private_folder
from lineferry.spool.base import SUFFIX, Spool, SpoolError

_PARTIAL = ".partial"
_ABANDONED_AFTER_SECONDS = 86_400


class FolderSpool(Spool):
    is_local = True

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()
        self.location = str(self.folder)

    def read(self, name: str) -> bytes | None:
        with self._explained("read"):
            try:
                self._check_size((self.folder / name).stat().st_size)
                return (self.folder / name).read_bytes()
            except FileNotFoundError:
                return None

    def delete(self, names: Iterable[str]) -> None:
        with self._explained("emptied"):
            for name in names:
                (self.folder / name).unlink(missing_ok=True)

    def _put(self, name: str, data: bytes) -> None:
        path = self.folder / name
        partial = path.with_name(f".{os.urandom(8).hex()}{_PARTIAL}")
        with self._explained("written"):
            _make_folder(path.parent)
            try:
                with partial.open("xb") as stream:
                    stream.write(data)
                    stream.flush()
                    os.fsync(stream.fileno())
                partial.replace(path)
            except OSError:
                partial.unlink(missing_ok=True)
                raise
            _sync(path.parent)

    def _list(self, folder: str, limit: int | None) -> list[str]:
        with self._explained("read"):
            try:
                with os.scandir(self.folder / folder) as entries:
                    files = [entry for entry in entries if entry.is_file()]
            except FileNotFoundError:
                return []
        for file in files:
            if file.name.endswith(_PARTIAL):
                _remove_if_abandoned(Path(file.path))
        return sorted(file.name for file in files if file.name.endswith(SUFFIX))[:limit]

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SpoolError(
                f"The spool {self.location} cannot be {verb}: {error.strerror}. "
                "Check the folder's permissions and free space, or set LINEFERRY_SPOOL."
            ) from error


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_private_folder(folder)
        _sync(folder.parent)


def _sync(folder: Path) -> None:
    """Make a rename survive a power cut, on the file systems that let a folder be synced."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _remove_if_abandoned(partial: Path) -> None:
    """Delete a partial file that is a day old: its writer was killed."""
    with suppress(OSError):
        if time.time() - partial.stat().st_mtime > _ABANDONED_AFTER_SECONDS:
            partial.unlink()
