"""Opens and resolves incidents in one DataHub."""

import msgspec

from lineferry._util.text import one_line
from lineferry.datahub.aspects import Aspect, Json, Mode
from lineferry.datahub.aspects.aspect import ACTOR
from lineferry.datahub.shared_items import propose_whole
from lineferry.naming import urns
from lineferry.store import Store, upkeep

HIGH, MEDIUM = 1, 2  # DataHub's priorities run from 0, which is critical, to 3.

_ASPECT = "incidentInfo"


class IncidentWriter:
    """Proposes incidents, each known by the `key` of what fails and the start of its streak.

    So whatever a person does to an incident stands for as long as the streak lasts, and the next
    streak has an incident of its own.
    """

    def __init__(self, store: Store, server: str, now: int) -> None:
        self._store = store
        self._now = now
        self._feed = store.feed(store.destinations.add(server), "incidents")

    def has(self, urn: str, aspect: str) -> bool:
        """Whether this server was given the aspect. Servers that share a store may differ."""
        return self._proposed(urn, aspect) is not None

    def open(self, key: str, since: int, latest: int, description: str, fields: Json) -> int:
        """Raise an incident and return its start. `latest` is the time of the latest failure."""
        # What was retired while it failed, and is back, starts a streak of its own.
        while self._is_resolved(_incident_urn(key, since)):
            since = max(since + 1, latest)
        stamp = {"time": since, "actor": ACTOR}
        info = fields | {
            # DataHub renders a description, and an indented block shows whatever it holds as text.
            "description": f"    {one_line(description, 1000)}",
            "status": {"state": "ACTIVE", "stage": "TRIAGE", "lastUpdated": stamp},
            "created": stamp,
        }
        self._propose(_incident_urn(key, since), info, expires_from=None)
        return since

    def resolve(self, key: str, since: int, at: int, reason: str) -> None:
        urn = _incident_urn(key, since)
        if info := self._proposed(urn, _ASPECT):
            stamp = {"time": at, "actor": ACTOR}
            info["status"] = {"state": "RESOLVED", "message": reason, "lastUpdated": stamp}
            # As history it is not refreshed, so a person may open it again.
            self._propose(urn, info, expires_from=self._now)

    def refresh(self, days: float) -> None:
        """Offer the open incidents again, to a DataHub that may have lost them."""
        upkeep.refresh(self._store, self._feed.destination, days, self._feed.id)

    def _is_resolved(self, urn: str) -> bool:
        info = self._proposed(urn, _ASPECT)
        return info is not None and info["status"]["state"] == "RESOLVED"

    def _propose(self, urn: str, info: Json, *, expires_from: int | None) -> None:
        aspect = Aspect(urn, _ASPECT, info, Mode.INCIDENT)
        propose_whole(self._feed, [aspect], expires_from=expires_from)

    def _proposed(self, urn: str, aspect: str) -> Json | None:
        value = self._store.proposals(self._feed.destination).value(urn, aspect)
        return msgspec.json.decode(value, type=Json) if value else None


def _incident_urn(key: str, since: int) -> str:
    return f"urn:li:incident:{urns.guid({'check': key, 'since': since})}"
