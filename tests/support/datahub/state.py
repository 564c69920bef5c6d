"""What the server has stored. Callers hold `lock`, and never change a value in place."""

import threading
import time
from collections import defaultdict, deque
from typing import Any

from . import urns
from .plain_json import canonical
from .registry import KEY_NAMES, TIMESERIES

Aspect = dict[str, Any]

# Not `runId`: two runs in one millisecond overwrite each other unless `messageId` differs.
_EVENT_IDENTITY = ("timestampMillis", "eventGranularity", "messageId", "partitionSpec")


class State:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.event_delay = 0.0
        self.wipe()

    def wipe(self) -> None:
        self.entities: set[str] = set()
        self.by_aspect: dict[str, dict[str, Aspect]] = defaultdict(dict)
        self._series: dict[tuple[str, str], dict[str, Aspect]] = defaultdict(dict)
        self._in_transit: deque[tuple[float, str, str, Aspect]] = deque()

    def write(self, urn: str, name: str, value: Aspect) -> None:
        if urn not in self.entities:
            self.entities.add(urn)
            self.by_aspect[KEY_NAMES[urns.type_of(urn)]][urn] = urns.key_of(urn)
            if urns.type_of(urn) == "dataset":
                self.by_aspect["browsePathsV2"][urn] = self._default_browse_path(urn)
        if name in TIMESERIES:
            self._in_transit.append((time.monotonic(), urn, name, value))
            self._index_arrivals()
        else:
            self.by_aspect[name][urn] = value

    def aspect(self, urn: str, name: str) -> Aspect | None:
        """The stored aspect; of a time series, the latest visible event."""
        if name in TIMESERIES:
            return next(iter(self.events(urn, name)), None)
        return self.by_aspect[name].get(urn)

    def events(self, urn: str, name: str) -> list[Aspect]:
        """The visible events, newest first; on a tie, the one first seen last."""
        self._index_arrivals()
        events = self._series.get((urn, name), {}).values()
        return sorted(events, key=lambda event: event["timestampMillis"])[::-1]

    def series(self) -> list[tuple[str, str]]:
        """The URN and aspect name of each time series with a visible event."""
        self._index_arrivals()
        return list(self._series)

    def is_live(self, urn: str) -> bool:
        return urn in self.entities and not (self.aspect(urn, "status") or {}).get("removed")

    def _default_browse_path(self, dataset: str) -> Aspect:
        """Made once, from the name and the delimiter that its platform has at that moment."""
        platform, name, _ = urns.split(dataset)[1]
        shipped = "/" if platform.endswith((":s3", ":gcs", ":hdfs", ":file")) else "."
        info = self.aspect(platform, "dataPlatformInfo") or {"datasetNameDelimiter": shipped}
        folders = [each for each in name.split(info["datasetNameDelimiter"])[:-1] if each]
        return {"path": [{"id": each} for each in folders or ["Default"]]}

    def _index_arrivals(self) -> None:
        # Measured against the present delay, so a test can end the lag without sleeping.
        sent_by = time.monotonic() - self.event_delay
        while self._in_transit and self._in_transit[0][0] <= sent_by:
            _, urn, name, event = self._in_transit.popleft()
            identity = canonical([event.get(field) for field in _EVENT_IDENTITY])
            self._series[urn, name][identity] = event
