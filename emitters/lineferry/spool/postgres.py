"""The spool for events that must outlast this machine's disk."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from lineferry.config.store import StoreUrl
from lineferry.errors import StoreError
from lineferry.spool.base import Spool, SpoolError
from lineferry.spool.stored import StoredSpool
from lineferry.store import Store


class PostgresSpool(Spool):
    """The store's own spool, on a connection for each use. It so outlasts PostgreSQL's restarts."""

    is_local = True

    def __init__(self, url: StoreUrl) -> None:
        self._url = url
        self.location = str(url)

    def read(self, name: str) -> bytes | None:
        with self._connected() as spool:
            return spool.read(name)

    def delete(self, names: Iterable[str]) -> None:
        with self._connected() as spool:
            spool.delete(names)

    def _put(self, name: str, data: bytes) -> None:
        with self._connected() as spool:
            spool._put(name, data)

    def _list(self, folder: str, limit: int | None) -> list[str]:
        with self._connected() as spool:
            return spool._list(folder, limit)

    @contextmanager
    def _connected(self) -> Iterator[StoredSpool]:
        try:
            with Store.at(self._url) as store:
                yield StoredSpool(store)
        except StoreError as error:
            raise SpoolError(str(error)) from error
