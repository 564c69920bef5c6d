"""Takes a batch in the server's order: check all, publish the time series, commit the rest."""

from typing import Any, NamedTuple

from . import sibling_hook
from .errors import RefusedError, SkippedError
from .patches import Patch, apply_patch
from .proposals import Proposal, decode
from .registry import TIMESERIES
from .releases import PATCHES_ADD_UP, Release
from .state import Aspect, State
from .structured_properties import check_assignments
from .validation import validate


class Accepted(NamedTuple):
    urn: str
    aspect_name: str
    change_type: str


class Skipped(NamedTuple):
    urn: str
    aspect_name: str
    reason: str


class Ingestion:
    def __init__(self, state: State, release: Release, trim_unknown_fields: bool) -> None:
        self._state = state
        self._release = release
        self._trim = trim_unknown_fields
        self.accepted: list[Accepted] = []
        self.skipped: list[Skipped] = []

    def ingest(self, batch: list[dict[str, Any]], *, fail_before_commit: bool = False) -> None:
        proposals = self._decode(batch)
        with self._state.lock:
            events = [proposal for proposal in proposals if proposal.aspect_name in TIMESERIES]
            for event in events:
                self._state.write(event.urn, event.aspect_name, event.content)
            written = events
            try:
                if fail_before_commit:
                    raise RefusedError(500, "The transaction failed")
                written = self._commit(proposals)
            finally:
                self.accepted.extend(Accepted(p.urn, p.aspect_name, p.change_type) for p in written)

    def upsert_unrecorded(self, raw: dict[str, Any]) -> None:
        proposal = decode(raw, self._release, self._trim)
        with self._state.lock:
            self._state.write(proposal.urn, proposal.aspect_name, self._next_value(proposal, None))
            sibling_hook.after_write(self._state, proposal.urn, proposal.aspect_name, self._release)

    def _decode(self, batch: list[dict[str, Any]]) -> list[Proposal]:
        proposals = []
        for raw in batch:
            try:
                proposals.append(decode(raw, self._release, self._trim))
            except SkippedError as error:
                self.skipped.append(Skipped(raw["entityUrn"], raw["aspectName"], str(error)))
        return proposals

    def _commit(self, proposals: list[Proposal]) -> list[Proposal]:
        """Writes every versioned aspect or none, and returns the proposals that took effect."""
        staged: dict[tuple[str, str], Aspect] = {}
        written = []
        for proposal in proposals:
            if proposal.aspect_name not in TIMESERIES:
                place = proposal.urn, proposal.aspect_name
                builds_on_batch = place in staged and self._release >= PATCHES_ADD_UP
                current = staged[place] if builds_on_batch else self._state.aspect(*place)
                if self._loses_to_existing(proposal, current):
                    continue
                staged[place] = self._next_value(proposal, current)
            written.append(proposal)
        changed = [place for place, value in staged.items() if value != self._state.aspect(*place)]
        for (urn, name), value in staged.items():
            self._state.write(urn, name, value)
        for urn, name in changed:
            sibling_hook.after_write(self._state, urn, name, self._release)
        return written

    def _loses_to_existing(self, proposal: Proposal, current: Aspect | None) -> bool:
        exists = (proposal.change_type == "CREATE" and current is not None) or (
            proposal.change_type == "CREATE_ENTITY" and proposal.urn in self._state.entities
        )
        if exists and not proposal.yields_to_existing:
            raise RefusedError(
                422, f"Cannot perform {proposal.change_type}: {proposal.urn} already has it"
            )
        return exists

    def _next_value(self, proposal: Proposal, current: Aspect | None) -> Aspect:
        name, value = proposal.aspect_name, proposal.content
        if isinstance(value, Patch):
            patched = apply_patch(name, current, value, self._release)
            value = validate(name, patched, self._release, self._trim)
        if name == "structuredProperties":
            check_assignments(self._state, value)
        return value
