"""The files of a spool that is kept in the store. Each write is a commit of its own."""

from collections.abc import Iterable

from lineferry.store.engines import SqlConnection
from lineferry.store.lists import AMONG, listed
from lineferry.store.packing import pack, unpack


class SpooledFiles:
    def __init__(self, db: SqlConnection) -> None:
        self._db = db

    def put(self, path: str, data: bytes) -> None:
        self._db.execute(
            """INSERT INTO spool VALUES (?,?,?)
               ON CONFLICT (path) DO UPDATE SET data = excluded.data""",
            (path, path.rpartition("/")[0], pack(data)),
        )

    def read(self, path: str) -> bytes | None:
        row = self._db.execute("SELECT data FROM spool WHERE path = ?", [path]).fetchone()
        return unpack(row[0]) if row else None

    def paths_in(self, folder: str) -> list[str]:
        query = "SELECT path FROM spool WHERE folder = ? ORDER BY path"
        return [path for (path,) in self._db.execute(query, [folder])]

    def delete(self, paths: Iterable[str]) -> None:
        self._db.execute(f"DELETE FROM spool WHERE path {AMONG}", [listed(paths)])
