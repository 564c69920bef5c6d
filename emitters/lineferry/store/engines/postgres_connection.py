"""A connection to PostgreSQL that takes the store's SQL, and explains its own faults."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum, IntEnum
from types import TracebackType
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict
from psycopg.types.numeric import Int8BinaryDumper
from psycopg.types.string import StrDumperUnknown

from lineferry._util.masking import masked
from lineferry._util.text import one_line
from lineferry.config.store import STORE_VARIABLE, StoreUrl
from lineferry.errors import InputError, StoreError, StoreUnavailableError
from lineferry.store.engines.base import Parameters
from lineferry.store.engines.postgres_sql import translated

# The URL may set its own. With these, a server that has vanished is noticed within half a minute.
_DEFAULTS = {
    "application_name": "lineferry",
    "client_encoding": "UTF8",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
}
_CONNECT_SECONDS = "5"
_REMEDIES: dict[type[psycopg.Error], str] = {
    errors.InsufficientPrivilege: "Grant this user CREATE on the database, or make it the owner "
    "of the schema",
    errors.ReadOnlySqlTransaction: "Name the primary server, not a replica",
    errors.DuplicateTable: "Give the store a schema of its own, with ?schema=NAME in the URL",
    errors.DiskFull: "Free some disk space and run again; nothing that was recorded is lost",
    errors.LockNotAvailable: "Another process has been writing for minutes; run again later",
}
_UNSTORABLE = (
    "The store in PostgreSQL cannot hold a name in this input. Names must be under 2,000 bytes, "
    "and have no NUL character."
)


class PostgresErrors:
    """Within it, the driver's errors become lineferry's."""

    def __init__(self, url: StoreUrl) -> None:
        self._url = url

    def __enter__(self) -> None:
        pass

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        if not isinstance(error, psycopg.Error):
            return
        cause = f"{self._url}: {one_line(masked(str(error).splitlines()[0])).rstrip('.')}"
        if remedy := _REMEDIES.get(type(error)):
            raise StoreError(f"{cause}. {remedy}.") from None
        if isinstance(error, psycopg.DataError | errors.ProgramLimitExceeded):
            raise InputError(_UNSTORABLE) from None
        if isinstance(error, psycopg.OperationalError | psycopg.InterfaceError):
            remedy = f"Check that PostgreSQL is up, and that {STORE_VARIABLE} is right"
            raise StoreUnavailableError(f"{cause}. {remedy}.") from None


class PostgresRows:
    def __init__(self, cursor: psycopg.RawCursor[Any], explained: PostgresErrors) -> None:
        self._cursor = cursor
        self._explained = explained

    def __iter__(self) -> Iterator[Any]:
        return iter(self.fetchall())

    def fetchone(self) -> Any:
        with self._explained:
            return self._cursor.fetchone()

    def fetchall(self) -> list[Any]:
        with self._explained:
            return self._cursor.fetchall()


class PostgresConnection:
    most_parameters = 5000

    def __init__(self, url: StoreUrl) -> None:
        self.explained = PostgresErrors(url)
        options = _DEFAULTS | {"connect_timeout": os.getenv("PGCONNECT_TIMEOUT", _CONNECT_SECONDS)}
        try:
            given: dict[str, Any] = options | conninfo_to_dict(url.connection)
        except psycopg.ProgrammingError:  # Its message may quote the password.
            raise InputError(
                f"{url}: PostgreSQL does not know an option in this URL, or a % in it is not "
                "written as %25."
            ) from None
        with self.explained:
            self.driver = psycopg.connect(autocommit=True, **given)
        # As SQLite takes them. The driver would send truth values, and an enum's name.
        for kind in (int, bool, IntEnum):
            self.driver.adapters.register_dumper(kind, Int8BinaryDumper)
        self.driver.adapters.register_dumper(Enum, StrDumperUnknown)

    def execute(self, sql: str, parameters: Parameters = (), /) -> PostgresRows:
        text, names = translated(sql)
        with self.explained:
            cursor = psycopg.RawCursor(self.driver)
            cursor.execute(text.encode(), _in_order(parameters, names), binary=True)
        return PostgresRows(cursor, self.explained)

    def write(self, sql: str, parameters: Sequence[Any], /) -> None:
        self.execute(sql, parameters)

    def executemany(self, sql: str, rows: Iterable[Parameters], /) -> None:
        text, names = translated(sql)
        if listed := [_in_order(row, names) for row in rows]:
            with self.explained:
                psycopg.RawCursor(self.driver).executemany(text.encode(), listed)

    def close(self) -> None:
        self.driver.close()


def _in_order(parameters: Parameters, names: tuple[str, ...]) -> Any:
    return [parameters[name] for name in names] if isinstance(parameters, Mapping) else parameters
