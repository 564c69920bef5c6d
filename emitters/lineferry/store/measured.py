"""Reads the recorded facts that hold numbers about a table, for many tables at once."""

from collections.abc import Collection
from typing import TypeVar

import msgspec

from lineferry.model import Profile, Result, Run, Update
from lineferry.store.engines import SqlConnection
from lineferry.store.lists import AMONG, listed

T = TypeVar("T")


class MeasuredFacts:
    """A dbt model and its table are two URNs here, so callers name both."""

    def __init__(self, db: SqlConnection) -> None:
        self._db = db

    def results(self, checks: Collection[str]) -> list[Result]:
        query = f"""SELECT results.body FROM checks JOIN results
                        ON results.check_urn = checks.urn AND results.env = checks.env
                    WHERE checks.urn {AMONG}"""
        return self._read(Result, query, checks)

    def profiles(self, tables: Collection[str]) -> list[Profile]:
        query = f"SELECT body FROM table_events WHERE urn {AMONG} AND kind = 'Profile'"
        return self._read(Profile, query, tables)

    def updates(self, tables: Collection[str]) -> list[Update]:
        query = f"SELECT body FROM table_events WHERE urn {AMONG} AND kind = 'Update'"
        return self._read(Update, query, tables)

    def successful_runs(self, of: Collection[str]) -> list[Run]:
        query = f"SELECT body FROM runs WHERE of_urn {AMONG} AND outcome = 'success'"
        return self._read(Run, query, of)

    def _read(self, kind: type[T], query: str, urns: Collection[str]) -> list[T]:
        decode = msgspec.json.Decoder(kind).decode
        return [decode(body) for (body,) in self._db.execute(query, [listed(urns)])]
