"""Turns queued proposals into the changes to send, in the light of what DataHub holds."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Protocol

import msgspec

from lineferry.datahub.aspects import Json, Mode, patches, to_ascii_json
from lineferry.datahub.aspects.schemas import OUR_SCHEMA_HASH
from lineferry.datahub.delivery.client import Change
from lineferry.naming import urns
from lineferry.store.outbox import Outbox, Proposal

_READ_FIRST = (Mode.MERGE, Mode.FILL, Mode.INCIDENT)
_ENVELOPED = ("globalTags", "ownership")


class AspectReader(Protocol):
    """What a destination can tell about itself."""

    def read(self, wanted: Mapping[str, set[str]]) -> dict[tuple[str, str], Json]: ...

    def wants_envelopes(self) -> bool: ...


def next_batch(outbox: Outbox, *, up_to: int, limit: int, max_bytes: int) -> list[Proposal]:
    """The proposals to send next. None removes an item that some statement still has."""
    batch = outbox.waiting(up_to=up_to, limit=limit, max_bytes=max_bytes)
    for proposal in batch:
        if proposal.removals:
            values = outbox.values_of(proposal.urn, proposal.aspect)
            proposal.removals = proposal.removals.difference(*map(patches.paths_in, values))
    return batch


def aspects_by_urn(proposals: Iterable[Proposal]) -> dict[str, set[str]]:
    wanted = defaultdict(set)
    for proposal in proposals:
        wanted[proposal.urn].add(proposal.aspect)
    return wanted


def changes_for(batch: Sequence[Proposal], catalog: AspectReader) -> Iterator[Change]:
    current = catalog.read(aspects_by_urn(each for each in batch if each.mode in _READ_FIRST))
    for proposal in batch:
        urn, aspect = place = proposal.urn, proposal.aspect
        if proposal.mode is Mode.PATCH:
            yield from _patches(proposal, catalog)
        elif proposal.mode is Mode.MERGE:
            before = current.get(place)
            after = patches.merged(aspect, before, proposal.operations(), proposal.removals)
            if after != before and (proposal.operations() or (before and proposal.removals)):
                current[place] = after
                yield Change(urn, aspect, to_ascii_json(after))
        elif proposal.mode is Mode.INCIDENT and place in current:
            yield from _resolution(proposal, current[place])
        elif proposal.mode is not Mode.FILL or _may_fill(proposal, current.get(place)):
            yield Change(urn, aspect, proposal.json)


def fault_in(proposal: Proposal) -> str | None:
    """Why DataHub would drop this proposal in silence, or refuse its whole batch."""
    if fault := urns.fault(proposal.urn):
        return f"not sent: {fault}"
    if proposal.aspect == "assertionInfo":
        table = msgspec.json.decode(proposal.json).get("customAssertion", {}).get("entity")
        if table and (fault := urns.fault(table)):
            return f"not sent, because DataHub cannot store its table: {fault}"
    return None


def _patches(proposal: Proposal, catalog: AspectReader) -> Iterator[Change]:
    if proposal.aspect in _ENVELOPED or proposal.removals:
        envelopes = proposal.aspect in _ENVELOPED and catalog.wants_envelopes()
        added, removed = proposal.operations(), proposal.removals
        bodies = patches.patch_bodies(proposal.aspect, added, removed, envelopes=envelopes)
        for body in bodies:
            yield Change(proposal.urn, proposal.aspect, to_ascii_json(body), "PATCH")
    elif proposal.json != b"[]":
        yield Change(proposal.urn, proposal.aspect, proposal.json, "PATCH")


def _resolution(proposal: Proposal, incident: Json) -> Iterator[Change]:
    status = msgspec.json.decode(proposal.json)["status"]
    if status["state"] == "RESOLVED" and incident["status"]["state"] != "RESOLVED":
        # A server that gave the incident a stage is one that knows the field.
        stage = {"stage": "FIXED"} if "stage" in incident["status"] else {}
        resolved = to_ascii_json(incident | {"status": status | stage})
        yield Change(proposal.urn, proposal.aspect, resolved)


def _may_fill(proposal: Proposal, current: Json | None) -> bool:
    if current is None:
        return True
    match proposal.aspect:
        case "schemaMetadata":
            return current.get("hash") == OUR_SCHEMA_HASH
        case "dataPlatformInstance":
            # The server gives every new dataset this aspect, with the platform alone.
            return "instance" not in current
        case "dataContractProperties":
            # A contract of ours starts with the model's schema check.
            first = msgspec.json.decode(proposal.json)["dataQuality"][0]
            return first in current.get("dataQuality", ())
    return False
