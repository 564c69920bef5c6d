"""The places that proposals go to, and how far each has followed the scopes that go there."""

from typing import NamedTuple

from lineferry.store.engines import SqlConnection

_IS_A_SERVER = "(address LIKE 'http://%' OR address LIKE 'https://%')"
LOCAL_SINCE = "scope = ? AND version > ? AND version > 0"
"""The events of a scope that were recorded without a destination, after a version."""


class Lag(NamedTuple):
    scope: int
    version: int
    """The last version of the scope that was turned into proposals."""


class Destinations:
    def __init__(self, db: SqlConnection) -> None:
        self._db = db

    def find(self, address: str) -> int | None:
        query = "SELECT id FROM destinations WHERE address = ?"
        row = self._db.execute(query, [address]).fetchone()
        return int(row[0]) if row else None

    def add(self, address: str) -> int:
        """The id of the destination, which is made if it is new."""
        if known := self.find(address):
            return known
        self._db.execute("INSERT INTO destinations (address) VALUES (?)", [address])
        return self.add(address)

    def last_retirement_seen(self, destination: int) -> int:
        query = "SELECT version FROM destinations WHERE id = ?"
        return int(self._db.execute(query, [destination]).fetchone()[0])

    def mark_retirements_seen(self, destination: int, version: int) -> None:
        self._db.execute("UPDATE destinations SET version = ? WHERE id = ?", (version, destination))

    def has_had_a_server(self) -> bool:
        query = f"SELECT 1 FROM destinations WHERE {_IS_A_SERVER}"
        return self._db.execute(query).fetchone() is not None

    def subscribe(self, destination: int, scope: int) -> Lag | None:
        """Have the scope go to the destination from now on, and say how far behind that is."""
        self._db.execute(
            "INSERT INTO subscriptions VALUES (?,?,0) ON CONFLICT DO NOTHING",
            (scope, destination),
        )
        return next(iter(self._lags("destination = ? AND scope = ?", destination, scope)), None)

    def adopt_unsent_scopes(self, destination: int) -> None:
        """Subscribe it to the scopes that were only ever recorded without a destination."""
        self._db.execute(
            """INSERT INTO subscriptions SELECT id, ?, 0 FROM scopes
               WHERE NOT EXISTS (SELECT 1 FROM subscriptions WHERE scope = id)""",
            [destination],
        )

    def lags(self, destination: int) -> list[Lag]:
        """Without the scopes that only their own recipe's transformers may send."""
        return self._lags("destination = ? AND transformed = 0", destination)

    def mark_followed(self, destination: int, scopes: list[int]) -> None:
        self._db.executemany(
            """UPDATE subscriptions SET version = (SELECT version FROM scopes WHERE id = ?2)
               WHERE destination = ?1 AND scope = ?2
                 AND version != (SELECT version FROM scopes WHERE id = ?2)""",
            [(destination, scope) for scope in scopes],
        )

    def _lags(self, condition: str, *values: int) -> list[Lag]:
        rows = self._db.execute(
            f"""SELECT scope, subscriptions.version FROM subscriptions JOIN scopes ON id = scope
                WHERE {condition} AND subscriptions.version < scopes.version ORDER BY scope""",
            values,
        )
        return [Lag(*row) for row in rows]
