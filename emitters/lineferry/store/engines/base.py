"""What the store needs of a database."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, Protocol

from lineferry.config.store import StoreLocation
from lineferry.errors import StoreError

FORMAT_VERSION = 2
WRITERS_WAIT_SECONDS = 300
"""Writers take turns, and one turn may be a whole dbt project."""

Parameters = Sequence[Any] | Mapping[str, Any]


class Rows(Protocol):
    def __iter__(self) -> Iterator[Any]: ...

    def fetchone(self) -> Any: ...

    def fetchall(self) -> list[Any]: ...


class SqlConnection(Protocol):
    """Takes the SQL that both engines share, and the few SQLite forms in `postgres_sql`."""

    most_parameters: int
    """The most that one statement should have."""

    def write(self, sql: str, parameters: Sequence[Any], /) -> object:
        """Within a transaction it may only begin the work, and a later call raises its fault."""

    def execute(self, sql: str, parameters: Parameters = ..., /) -> Rows: ...

    def executemany(self, sql: str, rows: Iterable[Parameters], /) -> object: ...


class Engine(Protocol):
    @property
    def db(self) -> SqlConnection: ...

    def transaction(
        self, *, keep: bool, durable: bool, meanwhile: Callable[[], None] | None
    ) -> AbstractContextManager[None]:
        """There is one at a time, across all processes."""

    def turn(self, work: str, seconds: float) -> AbstractContextManager[bool]:
        """Whether the turn at this work came in time. It ends if its holder dies."""

    def expect_scattered_reads(self) -> None:
        """Prepare a snapshot for reading much of the store, in another order than it lies in."""

    def check_pages(self) -> None:
        """Raise if the database finds damage in its own files."""

    def shrink(self) -> bool:
        """Give the disk back the room of deleted rows. Return False to be asked again later."""

    def continue_ids(self, table: str) -> None:
        """Have new rows get ids above those that rows were just loaded with."""

    def dump(self, table: str, columns: Sequence[str]) -> Iterable[Sequence[Any]]:
        """All rows of a table, of which few are in memory at a time."""


def schema_text() -> str:
    return (Path(__file__).parents[1] / "schema.sql").read_text(encoding="utf-8")


def refuse_newer(version: int, location: StoreLocation, other: str) -> None:
    """`other` is the way to choose another store."""
    if version > FORMAT_VERSION:
        raise StoreError(
            f"{location} has format {version}, from a newer lineferry; this one reads format "
            f"{FORMAT_VERSION}. Upgrade lineferry, or choose another {other}."
        )
