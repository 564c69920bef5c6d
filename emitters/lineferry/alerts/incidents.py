"""One DataHub incident for each unbroken streak in which a check fails."""

from collections.abc import Sequence

from lineferry._util.text import one_line
from lineferry.alerts import wording
from lineferry.alerts.incident_writer import HIGH, MEDIUM, IncidentWriter
from lineferry.alerts.situation import Situation, state_of
from lineferry.model import Check, Outcome
from lineferry.queries.health import CheckState
from lineferry.store import Store

_RECOVERED = "The check recovered."


class Incidents:
    def __init__(
        self, store: Store, server: str, situation: Situation, writer: IncidentWriter
    ) -> None:
        self._situation = situation
        self._writer = writer
        self._queue = store.channels.open(f"incidents {server}", "incidents", 0)

    def follow(self, check_states: Sequence[CheckState]) -> None:
        fails = {each.check: each.evaluated.failing for each in check_states}
        for check, (_, since) in self._queue.told().items():
            if ending := self._ending(check, since, fails.get(check)):
                self._writer.resolve(check, since, *ending)
                self._queue.forget(check)
        for urn in sorted({check for check in fails if fails[check]} - self._queue.told().keys()):
            if self._situation.latest(urn).quiet:
                continue
            if self._writer.has(urn, "assertionInfo") and (
                definition := self._situation.check(urn)
            ):
                self._raise(definition)

    def _ending(self, check: str, since: int, fails: bool | None) -> tuple[int, str] | None:
        """When and why the streak ended, if it has. The check may be failing anew by now."""
        if fails is None:
            return self._situation.now, "The check no longer exists."
        if not fails:
            return self._situation.latest(check).result.at, _RECOVERED
        _, well_at = self._situation.failing_streak(check)
        return (well_at, _RECOVERED) if well_at and well_at > since else None

    def _raise(self, check: Check) -> None:
        situation = self._situation
        result, table = situation.latest(check.urn).result, situation.subject(check).table
        change = situation.change(check, result, state_of(result), None)
        fields = {
            "type": "CUSTOM",
            "customType": "Data quality",
            "title": f"{one_line(check.name, 200)} {wording.verb(change)}",
            "entities": [table.urn],
            "source": {"type": "ASSERTION_FAILURE", "sourceUrn": check.urn},
            "priority": HIGH if result.outcome is Outcome.FAIL else MEDIUM,
        }
        said = f"{table.name}: {wording.check_line(change)}"
        since = situation.failing_streak(check.urn).since
        since = self._writer.open(check.urn, since, result.at, said, fields)
        self._queue.tell(check.urn, change.state, since)
