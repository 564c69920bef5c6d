"""Writes a row for each failure, through SQLAlchemy 1.4 or 2. A resend adds no second row."""

import math
from collections.abc import Iterator
from functools import cached_property
from importlib.util import find_spec
from typing import Any

import sqlalchemy as sa

from lineferry import clock
from lineferry.alerts.message import CheckChange, Message
from lineferry.config.alerts import SqlLog
from lineferry.datahub.delivery import failures
from lineferry.naming import urns

_TAKE_A_CONNECT_TIMEOUT = ("psycopg", "psycopg2", "pymysql", "mysqldb")
# Loaded history is older than the present cause. Within one run, either may be checked first.
_ONE_RUN = clock.DAY // 24
_LARGEST_COUNT = 2**63 - 1


class SqlLogClient:
    def __init__(self, options: SqlLog) -> None:
        self._options = options
        schema, _, name = options.table.rpartition(".")
        texts = ("table_name", "table_urn", "check_name", "check_urn", "outcome", "message")
        self._table = sa.Table(
            name,
            sa.MetaData(schema=schema or None),
            sa.Column("id", sa.String(32), primary_key=True),
            sa.Column("checked_at", sa.DateTime(timezone=True), nullable=False),
            *(sa.Column(each, sa.Text) for each in texts),
            sa.Column("value", sa.Float(53)),
            sa.Column("failing_rows", sa.BigInteger),
            *(sa.Column(each, sa.Text) for each in ("tool", "pipeline", "run_id", "owners")),
            sa.Column("cause", sa.Text),
        )

    def send(self, message: Message) -> str | None:
        rows = {row["id"]: row for row in _rows(message)}
        try:
            with self._engine.begin() as connection:
                self._table.create(connection, checkfirst=True)
            if remark := self._add_cause():
                for row in rows.values():
                    del row["cause"]
            with self._engine.connect() as connection, connection.begin() as transaction:
                ids = self._table.c.id
                for (known,) in connection.execute(sa.select(ids).where(ids.in_(list(rows)))):
                    rows.pop(known, None)
                if rows:
                    connection.execute(self._table.insert(), list(rows.values()))
                if message.test:
                    transaction.rollback()
        except sa.exc.DBAPIError as error:
            raise _failure(error) from None
        return remark

    def _add_cause(self) -> str | None:
        """Add the column to a table of the first release. If that is refused, say so and go on."""
        table = self._table
        columns = sa.inspect(self._engine).get_columns(table.name, table.schema)
        if any(each["name"].lower() == "cause" for each in columns):
            return None
        dialect = self._engine.dialect
        name, text = dialect.identifier_preparer.format_table(table), sa.Text().compile(dialect)
        column = "" if dialect.name in ("mssql", "oracle") else "COLUMN "
        statement = f"ALTER TABLE {name} ADD {column}cause {text}"
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(statement)
        except sa.exc.DBAPIError:
            return f"its rows lack their cause until the table's owner runs: {statement}"
        return None

    def close(self) -> None:
        if "_engine" in self.__dict__:
            self._engine.dispose()

    @cached_property
    def _engine(self) -> "sa.engine.Engine":
        try:
            url = _with_an_installed_driver(sa.engine.make_url(self._options.url))
            arguments = {}
            if url.get_driver_name() in _TAKE_A_CONNECT_TIMEOUT:
                arguments["connect_timeout"] = math.ceil(self._options.timeout_sec)
            return sa.create_engine(url, connect_args=arguments, hide_parameters=True)
        except ImportError as error:
            raise failures.RefusedError(f"the driver {error.name} is missing; install it") from None
        except (sa.exc.ArgumentError, ValueError):
            # Either error may quote the URL.
            raise failures.RefusedError(
                "SQLAlchemy cannot use `url`; check its form, and install the database's dialect"
            ) from None


def _with_an_installed_driver(url: "sa.engine.URL") -> "sa.engine.URL":
    """A plain PostgreSQL URL with the driver that is installed; SQLAlchemy's default varies."""
    if url.drivername not in ("postgres", "postgresql"):
        return url
    only_the_new = find_spec("psycopg") and not find_spec("psycopg2")
    return url.set(drivername=f"postgresql+{'psycopg' if only_the_new else 'psycopg2'}")


def _failure(error: "sa.exc.DBAPIError") -> failures.RequestError:
    said = str(error.orig).strip().partition("\n")[0]
    if isinstance(error, sa.exc.DataError):
        return failures.RejectedError(said)
    if isinstance(error, sa.exc.ProgrammingError):
        return failures.RefusedError(f"{said}; check `table` and the user's privileges")
    return failures.UnavailableError(said)


def _message(change: CheckChange) -> str | None:
    """The tool's message, or the evidence where no other column would say what is wrong."""
    is_bare = (change.message, change.value, change.failing_rows) == (None, None, None)
    return (change.evidence or None) if is_bare or change.state == "silent" else change.message


def _rows(message: Message) -> Iterator[dict[str, Any]]:
    for table in message.tables:
        for change in table.checks:
            identity = {"check": change.urn, "at": change.at, "run": change.run, "is": change.state}
            if change.kind == "task":
                identity["table"] = table.urn
            count, cause = change.failing_rows, table.cause
            row = {
                "id": urns.guid(identity),
                "checked_at": clock.to_datetime(change.at),
                "table_name": table.name,
                "table_urn": table.urn,
                "check_name": change.name,
                "check_urn": change.urn,
                "outcome": change.state,
                "message": _message(change),
                "value": None if change.value is None else float(change.value),
                "failing_rows": count if count is None or abs(count) <= _LARGEST_COUNT else None,
                "tool": change.tool,
                "pipeline": change.pipeline,
                "run_id": change.run,
                "owners": ", ".join(table.owners) or None,
                "cause": cause.name if cause and cause.since <= change.at + _ONE_RUN else None,
            }
            # PostgreSQL's text cannot hold NUL.
            yield {
                k: v.replace("\0", "\ufffd") if isinstance(v, str) else v for k, v in row.items()
            }
