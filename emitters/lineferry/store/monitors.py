"""The series that monitors watch, and each measurement with the verdict on it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import NamedTuple

from lineferry import clock
from lineferry.store.batches import Batch
from lineferry.store.engines import SqlConnection
from lineferry.store.lists import AMONG, listed

_COLUMNS = (
    *("check_urn", "table_urn", "quantity", "metric", "source", "scope", "reporter"),
    *("last_at", "needed_from", "due_at", "is_overdue"),
)
_IS_CURRENT = "EXISTS (SELECT 1 FROM subjects WHERE name = check_urn AND retired_at IS NULL)"
# A check may be on the dbt model of the table. A job and its tables share a subject.
_IS_REPORTED = """(reporter IS NULL
    OR EXISTS (SELECT 1 FROM checks WHERE checks.urn = reporter AND (
        checks.table_urn = monitors.table_urn OR EXISTS (
            SELECT 1 FROM entities
            WHERE entities.urn = checks.table_urn AND node = monitors.table_urn)))
    OR EXISTS (
        SELECT 1 FROM entities AS own JOIN entities AS named ON named.subject = own.subject
        WHERE own.urn = reporter AND named.node = monitors.table_urn))"""


@dataclass(slots=True)
class MonitorRow:
    check_urn: str
    table_urn: str
    quantity: str
    metric: str
    source: str
    scope: str
    reporter: str | None = None
    last_at: int = 0
    needed_from: int = 0
    due_at: int | None = None
    is_overdue: int = 0
    is_current: bool = False
    """Its check is not retired."""


class JudgedPoint(NamedTuple):
    at: int
    value: float
    forecast: float | None
    low: float | None
    high: float | None
    run: str


EarlierPoints = tuple[list[int], list[float], list[float | None]]
"""Times, values and forecasts, the oldest first."""


class MonitorStore:
    """Whatever writes belongs in a transaction."""

    def __init__(self, db: SqlConnection) -> None:
        self._db = db

    def is_empty(self) -> bool:
        return self._db.execute("SELECT 1 FROM monitors LIMIT 1").fetchone() is None

    def all(self) -> list[MonitorRow]:
        return self._monitors("1 = 1")

    def named(self, checks: Collection[str]) -> list[MonitorRow]:
        return self._monitors(f"check_urn {AMONG}", listed(checks))

    def on(self, table: str) -> list[MonitorRow]:
        return self._monitors("table_urn = ?", table)

    def on_any(self, tables: Collection[str]) -> list[MonitorRow]:
        return self._monitors(f"table_urn {AMONG}", listed(tables))

    def unreported(self) -> list[MonitorRow]:
        """Those whose check, model or job is gone, or has nothing to do with the table any more."""
        return self._monitors(f"NOT {_IS_REPORTED}")

    def newly_overdue(self, now: int) -> list[MonitorRow]:
        return self._monitors(f"due_at < ? AND is_overdue = 0 AND {_IS_CURRENT}", now)

    def needed_points(self, checks: Collection[str]) -> dict[str, EarlierPoints]:
        """All that the verdict on each monitor's next measurement depends on."""
        rows = self._db.execute(
            f"""SELECT check_urn, at, value, forecast
                FROM monitors JOIN measurements USING (check_urn)
                WHERE check_urn {AMONG} AND at >= needed_from ORDER BY check_urn, at""",
            [listed(checks)],
        )
        found: dict[str, EarlierPoints] = {}
        for check, own in groupby(rows, itemgetter(0)):
            _, times, values, forecasts = zip(*own, strict=True)
            found[check] = (list(times), list(values), list(forecasts))
        return found

    def points(self, checks: Collection[str]) -> dict[str, list[JudgedPoint]]:
        """The oldest first."""
        rows = self._db.execute(
            f"""SELECT check_urn, at, value, forecast, low, high, run FROM measurements
                WHERE check_urn {AMONG} ORDER BY check_urn, at""",
            [listed(checks)],
        )
        grouped = groupby(rows, itemgetter(0))
        return {check: [JudgedPoint(*row[1:]) for row in own] for check, own in grouped}

    def save(self, monitors: Iterable[MonitorRow]) -> None:
        changes = ", ".join(f"{name} = excluded.{name}" for name in (*_COLUMNS[1:], "recorded_at"))
        insert = (
            f"INSERT INTO monitors VALUES {{rows}} ON CONFLICT (check_urn) DO UPDATE SET {changes}"
        )
        values, now = attrgetter(*_COLUMNS), clock.now()
        Batch(self._db, insert).add([(*values(each), now) for each in monitors])

    def save_points(self, points: Iterable[tuple[str, JudgedPoint]]) -> None:
        insert = """INSERT INTO measurements VALUES {rows} ON CONFLICT (check_urn, at) DO UPDATE
                    SET value = excluded.value, forecast = excluded.forecast,
                        low = excluded.low, high = excluded.high"""
        now = clock.now()
        Batch(self._db, insert).add([(check, *point, now) for check, point in points])

    def delete(self, checks: Collection[str]) -> None:
        for table in ("measurements", "monitors"):
            self._db.execute(f"DELETE FROM {table} WHERE check_urn {AMONG}", [listed(checks)])

    def expire(self, cutoff: int) -> None:
        """Delete what was recorded before `cutoff`, unless a later verdict will need it."""
        retired = self._monitors(f"recorded_at < ? AND NOT {_IS_CURRENT}", cutoff)
        self.delete([each.check_urn for each in retired])
        self._db.execute(
            """DELETE FROM measurements WHERE recorded_at < ? AND at < (
                   SELECT needed_from FROM monitors
                   WHERE monitors.check_urn = measurements.check_urn)""",
            [cutoff],
        )

    def _monitors(self, condition: str, *values: object) -> list[MonitorRow]:
        query = f"SELECT {', '.join(_COLUMNS)}, {_IS_CURRENT} FROM monitors WHERE {condition}"
        return [MonitorRow(*row) for row in self._db.execute(query, values)]
