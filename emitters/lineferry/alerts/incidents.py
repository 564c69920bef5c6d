"""One DataHub incident for each unbroken spell in which a check fails.

The spell's start is in the URN. So whatever a person does to an incident stands for as long as
the spell lasts, and the next spell has an incident of its own.
"""

from collections.abc import Sequence

import msgspec

from lineferry._util.text import one_line
from lineferry.alerts import wording
from lineferry.alerts.situation import Situation, state_of
from lineferry.datahub.aspects import Aspect, Json, Mode
from lineferry.datahub.aspects.aspect import ACTOR
from lineferry.datahub.shared_items import propose_whole
from lineferry.model import Check, Outcome
from lineferry.naming import urns
from lineferry.queries.health import CheckState
from lineferry.store import Store, upkeep

_ASPECT = "incidentInfo"
_RECOVERED = "The check recovered."
_HIGH, _MEDIUM = 1, 2  # DataHub's priorities run from 0, which is critical, to 3.


class Incidents:
    def __init__(self, store: Store, server: str, situation: Situation) -> None:
        self._store = store
        self._situation = situation
        self._feed = store.feed(store.destinations.add(server), "incidents")
        self._box = store.channels.open(f"incidents {server}", "incidents", 0)

    def follow(self, check_states: Sequence[CheckState]) -> None:
        fails = {each.check: each.evaluated.failing for each in check_states}
        for check, (_, since) in self._box.told().items():
            if ending := self._ending(check, since, fails.get(check)):
                self._resolve(_incident_urn(check, since), *ending)
                self._box.forget(check)
        for urn in sorted({check for check in fails if fails[check]} - self._box.told().keys()):
            if self._situation.latest(urn).quiet:
                continue
            # Several servers may share the store's facts, and each has only its own checks.
            if self._proposed(urn, "assertionInfo") and (definition := self._situation.check(urn)):
                self._raise(definition)

    def refresh(self, days: float) -> None:
        """Offer the open incidents again, to a DataHub that may have lost them."""
        upkeep.refresh(self._store, self._feed.destination, days, self._feed.id)

    def _ending(self, check: str, since: int, fails: bool | None) -> tuple[int, str] | None:
        """When and why the spell ended, if it has. The check may be failing anew by now."""
        if fails is None:
            return self._situation.now, "The check no longer exists."
        if not fails:
            return self._situation.latest(check).result.at, _RECOVERED
        _, well_at = self._situation.failing_streak(check)
        return (well_at, _RECOVERED) if well_at and well_at > since else None

    def _raise(self, check: Check) -> None:
        situation = self._situation
        since, _ = situation.failing_streak(check.urn)
        result = situation.latest(check.urn).result
        # A check that was retired while it failed, and is back, starts a spell of its own.
        while self._is_resolved(_incident_urn(check.urn, since)):
            since = max(since + 1, result.at)
        change = situation.change(check, result, state_of(result), None)
        table, stamp = situation.subject(check).table, {"time": since, "actor": ACTOR}
        info = {
            "type": "CUSTOM",
            "customType": "Data quality",
            "title": f"{one_line(check.name, 200)} {wording.verb(change)}",
            "description": _as_markdown(f"{table.name}: {wording.check_line(change)}"),
            "entities": [table.urn],
            "source": {"type": "ASSERTION_FAILURE", "sourceUrn": check.urn},
            "status": {"state": "ACTIVE", "stage": "TRIAGE", "lastUpdated": stamp},
            "priority": _HIGH if result.outcome is Outcome.FAIL else _MEDIUM,
            "created": stamp,
        }
        self._propose(_incident_urn(check.urn, since), info, expires_from=None)
        self._box.tell(check.urn, change.state, since)

    def _is_resolved(self, urn: str) -> bool:
        info = self._proposed(urn, _ASPECT)
        return info is not None and info["status"]["state"] == "RESOLVED"

    def _resolve(self, urn: str, at: int, reason: str) -> None:
        if info := self._proposed(urn, _ASPECT):
            stamp = {"time": at, "actor": ACTOR}
            info["status"] = {"state": "RESOLVED", "message": reason, "lastUpdated": stamp}
            # As history it is not refreshed, so a person may open it again.
            self._propose(urn, info, expires_from=self._situation.now)

    def _propose(self, urn: str, info: Json, *, expires_from: int | None) -> None:
        aspect = Aspect(urn, _ASPECT, info, Mode.INCIDENT)
        propose_whole(self._feed, [aspect], expires_from=expires_from)

    def _proposed(self, urn: str, aspect: str) -> Json | None:
        value = self._store.proposals(self._feed.destination).value(urn, aspect)
        return msgspec.json.decode(value, type=Json) if value else None


def _incident_urn(check: str, since: int) -> str:
    return f"urn:li:incident:{urns.guid({'check': check, 'since': since})}"


def _as_markdown(text: str) -> str:
    """DataHub renders a description, and an indented block shows whatever it holds as text."""
    return f"    {one_line(text, 1000)}"
