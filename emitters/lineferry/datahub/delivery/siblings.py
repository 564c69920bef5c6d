"""Keeps a warehouse table and its dbt node on one page.

DataHub pairs the two by itself, but only once: it never undoes a pairing, and from 1.3 it leaves
alone a dataset that has one. Servers before 1.3 cannot patch the aspect, so it is read first.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import msgspec

from lineferry.datahub.aspects import Json, Mode, patches, to_ascii_json
from lineferry.datahub.delivery.client import Change
from lineferry.store.outbox import Proposal

_Read = Callable[[Mapping[str, set[str]]], dict[tuple[str, str], Json]]

ASPECT = "siblings"


def is_pairing(proposal: Proposal) -> bool:
    return proposal.aspect == ASPECT and proposal.mode in (Mode.PATCH, Mode.MERGE)


def pairings_in(batch: Iterable[Proposal]) -> list[Proposal]:
    return [each for each in batch if each.aspect == ASPECT and is_pairing(each)]


def nodes_in(json: bytes) -> dict[str, str | None]:
    """The dbt nodes that a pairing adds: each one's URN and, if it is known, its id in dbt."""
    operations = msgspec.json.decode(json)
    return {
        each["value"]: each.get("id")
        for each in (operations if isinstance(operations, list) else ())
        if each["path"] != patches.PRIMARY
    }


def is_outdated(pairing: Proposal, later: Sequence[bytes]) -> bool:
    """Whether a `later` pairing of the same table has the same node under another URN."""
    return any(
        node_id and node_id == other_id and node != other
        for json in later
        for other, other_id in nodes_in(json).items()
        for node, node_id in nodes_in(pairing.json).items()
    )


def count_needless(batch: Sequence[Proposal], changes: Sequence[Change]) -> int:
    """How many pairings of `batch` led to none of the `changes`."""
    mended = {each.urn for each in changes if each.aspect == ASPECT}
    return sum(each.urn not in mended for each in pairings_in(batch))


class Pairings:
    """Serves one batch. `current` holds the siblings of its tables and nodes, and is kept true."""

    def __init__(
        self, batch: Iterable[Proposal], current: dict[tuple[str, str], Json], read: _Read
    ) -> None:
        self._current = current
        others = {
            urn
            for each in pairings_in(batch)
            for urn in self._siblings(each.urn)
            if urn not in nodes_in(each.json)
        }
        self._others = read({urn: {"status", "datasetProperties", ASPECT} for urn in others})

    def changes(self, pairing: Proposal) -> Iterator[Change]:
        table, nodes = pairing.urn, nodes_in(pairing.json)
        is_unpaired = not any((urn, ASPECT) in self._current for urn in (table, *nodes))
        if is_unpaired and (pairing.mode is Mode.MERGE or not nodes):
            return
        listed = self._siblings(table)
        former = [urn for urn in listed if nodes and urn not in nodes and self._is_gone(urn, nodes)]
        kept = [
            urn
            for urn in listed
            if urn not in former and patches.path_of(ASPECT, urn) not in pairing.removals
        ]
        steps_back = patches.PRIMARY in pairing.removals
        leads = patches.PRIMARY in patches.paths(pairing.operations()) or (
            not steps_back and self._current.get((table, ASPECT), {}).get("primary", False)
        )
        yield from self._set(table, [urn for urn in nodes if urn not in kept] + kept, leads)
        for node in nodes if pairing.mode is Mode.MERGE else ():
            if steps_back or table not in self._siblings(node):
                yield from self._set(node, [table], not leads)
        for node in former:
            if self._others.get((node, ASPECT), {}).get(ASPECT) == [table]:
                yield from self._set(node, [], False)

    def _is_gone(self, urn: str, nodes: Mapping[str, str | None]) -> bool:
        """Whether it was deleted, or is one of `nodes` under a former URN."""
        properties = self._others.get((urn, "datasetProperties"), {}).get("customProperties", {})
        is_renamed = properties.get("dbt_unique_id", "") in nodes.values()
        return is_renamed or bool(self._others.get((urn, "status"), {}).get("removed"))

    def _siblings(self, urn: str) -> list[str]:
        return list(self._current.get((urn, ASPECT), {}).get(ASPECT, ()))

    def _set(self, urn: str, siblings: list[str], primary: bool) -> Iterator[Change]:
        value = {ASPECT: siblings, "primary": primary}
        if self._current.get((urn, ASPECT)) != value:
            self._current[urn, ASPECT] = value
            yield Change(urn, ASPECT, to_ascii_json(value))
