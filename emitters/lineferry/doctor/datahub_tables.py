"""Asks DataHub which tables it knows from somebody other than us."""

import sqlite3
from collections.abc import Sequence

from lineferry.datahub.delivery.client import Client
from lineferry.summary import Progress

_BATCH_SIZE = 200
_SIGNS_OF_A_TABLE = {"datasetKey", "status", "container", "subTypes", "datasetProperties"}


class DataHubTables:
    def __init__(
        self, client: Client, db: sqlite3.Connection, destination: int | None, progress: Progress
    ) -> None:
        self._client = client
        self._db = db
        self._destination = destination
        self._progress = progress

    def known(self, tables: Sequence[str]) -> set[str]:
        """Our own writes make a table exist too, so only an aspect that we never sent counts."""
        known = set()
        for start in range(0, len(tables), _BATCH_SIZE):
            batch = tables[start : start + _BATCH_SIZE]
            found = self._client.read(dict.fromkeys(batch, _SIGNS_OF_A_TABLE))
            removed = {urn for (urn, _), value in found.items() if value.get("removed")}
            known |= {urn for urn, aspect in found if not self._is_ours(urn, aspect)} - removed
            self._progress("Asking DataHub", start + len(batch), len(tables))
        return known

    def _is_ours(self, urn: str, aspect: str) -> bool:
        # Any write makes the key, whether or not it was sent.
        row = self._db.execute(
            """SELECT 1 FROM proposals
               WHERE destination = ? AND urn = ? AND ? IN (aspect, 'datasetKey')""",
            (self._destination, urn, aspect),
        ).fetchone()
        return row is not None
