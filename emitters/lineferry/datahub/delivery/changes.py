"""Turns queued proposals into the changes to send, in the light of what DataHub holds."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Protocol

import msgspec

from lineferry.datahub.aspects import Json, Mode, patches, to_ascii_json
from lineferry.datahub.aspects.schemas import OUR_SCHEMA_HASH
from lineferry.datahub.delivery import releases, removal, siblings
from lineferry.datahub.delivery.client import Change
from lineferry.naming import urns
from lineferry.store.outbox import Outbox, Proposal

PROFILE = "datasetProfile"

_WHOLE = (Mode.REPLACE, Mode.EVENT)
_READ_FIRST = (Mode.MERGE, Mode.FILL, Mode.INCIDENT)
# An owner patch merges or removes a person's other custom roles. Old servers patch no siblings.
_PATCHED_ONLY_IF_BLIND = ("ownership", siblings.ASPECT)


class AspectReader(releases.Versioned, Protocol):
    """What a destination can tell about itself."""

    can_read: bool

    def read(self, wanted: Mapping[str, set[str]]) -> dict[tuple[str, str], Json]: ...


class _CustomAssertion(msgspec.Struct, frozen=True):
    entity: str | None = None


class _AssertionInfo(msgspec.Struct, rename="camel"):
    custom_assertion: _CustomAssertion = _CustomAssertion()


_decode_assertion = msgspec.json.Decoder(_AssertionInfo).decode


def next_batch(outbox: Outbox, *, up_to: int, limit: int, max_bytes: int) -> list[Proposal]:
    """The proposals to send next."""
    batch = outbox.waiting(up_to=up_to, limit=limit, max_bytes=max_bytes)
    return reconciled(outbox, batch)


def reconciled(outbox: Outbox, batch: list[Proposal]) -> list[Proposal]:
    """See to it that no proposal undoes what another statement says of the same aspect."""
    shared = [each for each in batch if each.removals or each.aspect == siblings.ASPECT]
    values = outbox.values_of(shared)
    for proposal in shared:
        others = values[proposal.urn, proposal.aspect]
        if proposal.removals:
            claimed = set[str]().union(*map(patches.paths_in, others.values()))
            proposal.removals = patches.unclaimed(proposal.removals, claimed)
        later = [json for number, json in others.items() if number > proposal.id]
        if siblings.is_pairing(proposal) and siblings.is_outdated(proposal, later):
            proposal.value = b"[]"
    return batch


def aspects_by_urn(proposals: Iterable[Proposal]) -> dict[str, set[str]]:
    wanted = defaultdict(set)
    for proposal in proposals:
        wanted[proposal.urn].add(proposal.aspect)
    return wanted


def changes_for(batch: Sequence[Proposal], catalog: AspectReader) -> Iterator[Change]:
    # Most are written whole, whatever DataHub holds.
    shared = {e.id: e for e in batch if e.mode not in _WHOLE or e.aspect == PROFILE}
    current = catalog.read(_to_read(shared.values()))
    pairings = siblings.Pairings(shared.values(), current, catalog.read)
    for proposal in batch:
        urn, aspect = place = proposal.urn, proposal.aspect
        if proposal.id not in shared:
            yield Change(urn, aspect, releases.as_known_to(catalog, aspect, proposal.json))
        elif siblings.is_pairing(proposal) and catalog.can_read:
            yield from pairings.changes(proposal)
        elif siblings.is_pairing(proposal):
            if proposal.mode is Mode.PATCH and proposal.operations():
                yield from _patches(proposal, catalog)
        elif proposal.mode is Mode.MERGE or (_is_risky_patch(proposal) and catalog.can_read):
            before, added = current.get(place), proposal.operations()
            after = patches.merged(aspect, before, added, proposal.removals)
            if after != before and (added or (before and proposal.removals)):
                current[place] = after
                yield Change(urn, aspect, to_ascii_json(after))
        elif proposal.mode is Mode.PATCH:
            yield from _patches(proposal, catalog)
        elif proposal.mode is Mode.INCIDENT and place in current:
            yield from _resolution(proposal, current[place], catalog)
        elif _may_write(proposal, current, batch):
            yield Change(urn, aspect, releases.as_known_to(catalog, aspect, proposal.json))


def is_self_contained(proposal: Proposal) -> bool:
    """Whether its changes depend on nothing else that DataHub or the store holds."""
    return not (proposal.removals or proposal.mode is Mode.REMOVE or _is_read_first(proposal))


def hides_statistics(proposal: Proposal, latest: Json | None) -> bool:
    """The Stats tab shows only the latest profile, and ours has no columns."""
    return proposal.aspect == PROFILE and bool(latest and latest.get("fieldProfiles"))


def fault_in(proposal: Proposal) -> str | None:
    """Why DataHub would drop this proposal in silence, or refuse its whole batch."""
    if fault := urns.fault(proposal.urn):
        return f"not sent: {fault}"
    if proposal.aspect == "assertionInfo":
        table = _decode_assertion(proposal.json).custom_assertion.entity
        if table and (fault := urns.fault(table)):
            return f"not sent, because DataHub cannot store its table: {fault}"
    return None


def _may_write(
    proposal: Proposal, current: Mapping[tuple[str, str], Json], batch: Sequence[Proposal]
) -> bool:
    """Whether the whole aspect leaves other writers' work as it is."""
    if proposal.mode is Mode.REMOVE:
        return removal.is_ours_alone(proposal.urn, current, batch)
    theirs = current.get((proposal.urn, proposal.aspect))
    if proposal.mode is Mode.FILL:
        return _may_fill(proposal, theirs)
    return not hides_statistics(proposal, theirs)


def _to_read(batch: Collection[Proposal]) -> dict[str, set[str]]:
    wanted = aspects_by_urn(filter(_is_read_first, batch))
    for pairing in siblings.pairings_in(batch):
        for node in siblings.nodes_in(pairing.json):
            wanted.setdefault(node, set()).add(siblings.ASPECT)
    for proposal in batch:
        if proposal.mode is Mode.REMOVE:
            wanted.setdefault(proposal.urn, set()).update(removal.SIGNS_OF_OTHERS)
    return wanted


def _is_read_first(proposal: Proposal) -> bool:
    return proposal.mode in _READ_FIRST or proposal.aspect == PROFILE or _is_risky_patch(proposal)


def _is_risky_patch(proposal: Proposal) -> bool:
    return proposal.mode is Mode.PATCH and proposal.aspect in _PATCHED_ONLY_IF_BLIND


def _patches(proposal: Proposal, catalog: AspectReader) -> Iterator[Change]:
    aspect = proposal.aspect
    if aspect == "globalTags" or aspect in _PATCHED_ONLY_IF_BLIND or proposal.removals:
        envelopes = aspect == "globalTags" and catalog.release >= releases.TAKES_ENVELOPES
        added, removed = proposal.operations(), proposal.removals
        for body in patches.patch_bodies(aspect, added, removed, envelopes=envelopes):
            yield Change(proposal.urn, aspect, to_ascii_json(body), "PATCH")
    elif proposal.json != b"[]":
        yield Change(proposal.urn, aspect, proposal.json, "PATCH")


def _resolution(proposal: Proposal, incident: Json, catalog: AspectReader) -> Iterator[Change]:
    status = msgspec.json.decode(proposal.json)["status"]
    if status["state"] == "RESOLVED" and incident["status"]["state"] != "RESOLVED":
        resolved = to_ascii_json(incident | {"status": status | {"stage": "FIXED"}})
        # A server that gave the incident a stage knows the field, whatever its version.
        if "stage" not in incident["status"]:
            resolved = releases.as_known_to(catalog, proposal.aspect, resolved)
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
