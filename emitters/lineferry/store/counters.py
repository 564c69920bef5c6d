"""Named numbers that belong to the store as a whole."""

from collections.abc import Mapping

from lineferry.store.engines import SqlConnection


def read(db: SqlConnection, name: str) -> int:
    """Zero until it is written."""
    row = db.execute("SELECT value FROM counters WHERE name = ?", [name]).fetchone()
    return int(row[0]) if row else 0


def write(db: SqlConnection, values: Mapping[str, int]) -> None:
    db.executemany(
        "INSERT INTO counters VALUES (?,?) ON CONFLICT (name) DO UPDATE SET value = excluded.value",
        list(values.items()),
    )
