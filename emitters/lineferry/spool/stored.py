"""A spool in the store's own database, for a receiver whose disk may be lost."""

from collections.abc import Iterable

from lineferry.config.store import where
from lineferry.spool.base import SUFFIX, Spool
from lineferry.store import Store


class StoredSpool(Spool):
    is_local = True  # An entry may go once it is recorded, as the store is no less safe.

    def __init__(self, store: Store) -> None:
        self._files = store.spooled
        self.location = where(store.location)

    def read(self, name: str) -> bytes | None:
        return self._files.read(name)

    def delete(self, names: Iterable[str]) -> None:
        self._files.delete(names)

    def _put(self, name: str, data: bytes) -> None:
        self._files.put(name, data)

    def _list(self, folder: str, limit: int | None) -> list[str]:
        paths = self._files.paths_in(folder)
        return [path.rpartition("/")[2] for path in paths if path.endswith(SUFFIX)][:limit]
