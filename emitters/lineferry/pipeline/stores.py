"""Moves a store to another place, or backs it up."""

import os
import tempfile
from pathlib import Path

from msgspec import Struct

from lineferry._util.paths import expanded
from lineferry.config.home import Home
from lineferry.config.store import FILE_NAME, StoreLocation, find_store, parse_store_url, where
from lineferry.errors import InputError, StoreError
from lineferry.pipeline.spool_backlog import own_backlog
from lineferry.store import Store, copying

Place = str | os.PathLike[str]
"""A `postgresql://` URL, a home, or a store's file."""

_SQLITE_HEADER = b"SQLite format 3\x00"


class StoreCopy(Struct, frozen=True):
    source: str
    target: str
    rows: int
    left_in_spool: int = 0
    """Entries that are not in the copy, since the source has yet to take them in."""


def copy_store(target: Place, *, source: Place | None = None, home: Home = None) -> StoreCopy:
    """Copy a store, by default the one in use, into an empty one: all of it, or nothing.

    The source stays as it is. What is written to it after the copy has begun is not copied.
    """
    origin = find_store(home) if source is None else _location(source, "the source")
    destination = _location(target, "the target")
    rows, left = _copy(origin, destination), 0
    if source is None:
        left = own_backlog(home).waiting
    elif isinstance(origin, Path) and origin.name == FILE_NAME:
        left = own_backlog(origin.parent).waiting
    return StoreCopy(where(origin), where(destination), rows, left)


def backup_store(file: Place, *, home: Home = None) -> StoreCopy:
    """Write the store, as it is at one moment, to a SQLite file. Others may go on using it.

    An earlier backup in that file is replaced only once the new one is whole.
    """
    source, path = find_store(home), expanded(file)
    if "://" in os.fspath(file) or path.is_dir():
        raise InputError("A backup is a file. Name one, such as lineferry-backup.sqlite.")
    try:
        _refuse_to_replace(path, source)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder:
            partial = Path(folder, FILE_NAME)
            rows = _copy(source, partial)
            partial.chmod(0o600)
            partial.replace(path)
    except OSError as error:
        raise StoreError(
            f"{path}: {error.strerror}. Check that its folder exists and is writable."
        ) from error
    return StoreCopy(where(source), str(path), rows, own_backlog(home).waiting)


def _copy(source: StoreLocation, target: StoreLocation) -> int:
    with copying.original_at(source) as original:
        if not copying.holds_anything(original):
            raise InputError(f"There is no store in {where(source)}, or it is empty.")
        with Store.at(target) as copy, copy.transaction():
            if copying.holds_anything(copy):
                raise InputError(
                    f"The store in {where(target)} is not empty, and nothing was copied. "
                    "Name a new home, or a new schema with ?schema=NAME."
                )
            return copying.copy_rows(original, copy)


def _location(place: Place, name: str) -> StoreLocation:
    if not os.fspath(place).strip():
        raise InputError(f"The name of {name} is empty. If it is a variable, set that.")
    if "://" in os.fspath(place):
        return parse_store_url(os.fspath(place), name.capitalize())
    path = expanded(place)
    return path if path.is_file() or path.suffix in (".sqlite", ".db") else path / FILE_NAME


def _refuse_to_replace(path: Path, source: StoreLocation) -> None:
    if not path.exists() or not path.stat().st_size:
        return
    is_in_use = path.with_name(f"{path.name}-wal").exists()
    if is_in_use or (isinstance(source, Path) and source.exists() and source.samefile(path)):
        raise InputError(f"{path} is a store in use. Name another file for the backup.")
    with path.open("rb") as stream:
        if stream.read(len(_SQLITE_HEADER)) != _SQLITE_HEADER:
            raise InputError(f"{path} exists and is no backup. Name another file.")
