"""Reads back from DataHub what it once accepted, and finds what it no longer has."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from lineferry.datahub.aspects import Json, Mode, patches
from lineferry.datahub.delivery import releases, siblings
from lineferry.datahub.delivery.changes import PROFILE, aspects_by_urn, hides_statistics
from lineferry.datahub.delivery.client import Client
from lineferry.store.outbox import Proposal


def missing_from(client: Client, proposals: Sequence[Proposal]) -> Iterator[Proposal]:
    states = [each for each in proposals if each.mode is not Mode.EVENT]
    profiles = [each for each in proposals if each.aspect == PROFILE]
    current = client.read(aspects_by_urn(states + profiles))
    for proposal in states:
        if not _holds(current.get((proposal.urn, proposal.aspect)), proposal, client):
            yield proposal

    series = defaultdict(list)
    for proposal in proposals:
        latest = current.get((proposal.urn, proposal.aspect))
        if proposal.mode is Mode.EVENT and not hides_statistics(proposal, latest):
            identity = _identity(msgspec.json.decode(proposal.json))
            series[proposal.urn, proposal.aspect].append((identity, proposal))
    for (urn, aspect), ours in series.items():
        times = [at for (at, _), _ in ours]
        theirs = set(map(_identity, client.events(urn, aspect, min(times), max(times) + 1)))
        yield from (proposal for identity, proposal in ours if identity not in theirs)


def _identity(event: Json) -> tuple[int, str | None]:
    return event["timestampMillis"], event.get("messageId")


def _holds(current: Json | None, proposal: Proposal, client: Client) -> bool:
    if siblings.is_pairing(proposal):
        # The server's own pairing may be yet to come, and a node may have a newer URN by now.
        return proposal.mode is Mode.MERGE or proposal.json == b"[]" or current is not None
    if proposal.mode in (Mode.PATCH, Mode.MERGE):
        return patches.paths_in(proposal.json) <= patches.paths_held(current or {})
    if current is None:
        return proposal.mode is Mode.REMOVE  # It is sent only if no other writer has the table.
    # A key is rebuilt from the URN, a filled aspect may rightly be another writer's, and an
    # incident is people's to edit, resolve and reopen.
    if proposal.mode in (Mode.FILL, Mode.INCIDENT, Mode.REMOVE) or proposal.aspect.endswith("Key"):
        return True
    if proposal.aspect == "status" and current.get("removed"):
        return True  # What a person has deleted is not missing.
    sent = releases.as_known_to(client, proposal.aspect, proposal.json)
    return _contains(current, msgspec.json.decode(sent))


def _contains(theirs: Any, ours: Any) -> bool:
    """Whether DataHub's value holds all of ours. It may hold more, such as defaults."""
    if isinstance(ours, dict):
        return isinstance(theirs, dict) and all(
            _contains(theirs[key], value) if key in theirs else not value
            for key, value in ours.items()
        )
    if isinstance(ours, list):
        return isinstance(theirs, list) and all(
            any(_contains(other, item) for other in (*theirs[n : n + 1], *theirs))
            for n, item in enumerate(ours)
        )
    return bool(theirs == ours)
