"""What /metrics tells of the store. Every replica on one store gives the same values."""

import time
from collections import Counter

from msgspec import Struct

from lineferry.queries import Catalog, Health
from lineferry.store import Store, backlog


class StoreGauges(Struct):
    waiting_since: int | None
    """Of the oldest proposal or alert."""
    delivered_at: int
    """Zero if DataHub has never accepted anything."""
    alerts_waiting: int
    tables: dict[str, int]
    seconds: float
    """What it took to read these."""


def read_gauges(store: Store) -> StoreGauges:
    began = time.monotonic()
    servers, channels = backlog.backlogs(store), store.channels.backlogs()
    times = [each.waiting_since for each in servers] + [each.waiting_since for each in channels]
    counts = Counter(each.health for each in Catalog(store).statuses(history=0))
    return StoreGauges(
        waiting_since=min(filter(None, times), default=None),
        delivered_at=backlog.last_delivery(store),
        alerts_waiting=sum(each.waiting for each in channels),
        tables={health.value: counts[health] for health in Health},
        seconds=time.monotonic() - began,
    )
