"""Proposes a statement's aspects, and takes back the edges and labels that it no longer has."""

from collections.abc import Iterable, Sequence

from lineferry.datahub.aspects import Aspect, Mode, patches, to_ascii_json
from lineferry.datahub.aspects.labels import SHARED_MODES
from lineferry.store.proposals import Feed, NewProposal, SharedItems

_ITEM_BY_ITEM = (Mode.PATCH, Mode.MERGE)
# Delivery reads these from DataHub before it writes them. Queued together, they share requests.
_READ_FIRST = frozenset({"siblings", "ownership", "glossaryTerms", "domains"})
_NO_OPERATIONS = b"[]"


def propose_state(feed: Feed, subject: int, aspects: Sequence[Aspect], *, is_new: bool) -> None:
    """`aspects` are all that the subject has now. A subject that `is_new` has had none."""
    earlier = {each[:3]: each for each in ([] if is_new else feed.shared_items_of(subject))}
    proposals: list[NewProposal] = []
    shrunk: list[tuple[SharedItems, set[str]]] = []
    for aspect in aspects:
        if aspect.mode not in _ITEM_BY_ITEM and aspect.name not in SHARED_MODES:
            proposals.append(_whole(aspect))
            continue
        place = (aspect.urn, aspect.name, f"{subject} {aspect.key}")
        before, items = earlier.pop(place, None), patches.additions(aspect.value)
        if not (items or before):
            continue
        json = to_ascii_json(items if aspect.mode in _ITEM_BY_ITEM else aspect.value)
        proposals.append((*place, aspect.mode, subject, None, json))
        if before and before.json != json:
            shrunk.append((before, patches.paths_in(before.json) - patches.paths(items)))
    for place, before in earlier.items():
        if before.json != _NO_OPERATIONS:
            mode = SHARED_MODES.get(before.aspect, Mode.PATCH)
            proposals.append((*place, mode, subject, None, _NO_OPERATIONS))
            shrunk.append((before, patches.paths_in(before.json)))
    _propose(feed, proposals)
    for before, paths in shrunk:
        if paths:
            feed.take_back(before, paths)


def propose_whole(feed: Feed, aspects: Iterable[Aspect], *, expires_from: int | None) -> None:
    """Propose aspects that no statement shares. Retention counts from `expires_from`, if given."""
    _propose(feed, [_whole(aspect, expires_from) for aspect in aspects])


def _propose(feed: Feed, proposals: list[NewProposal]) -> None:
    if read_first := [each for each in proposals if each[1] in _READ_FIRST]:
        feed.propose([each for each in proposals if each[1] not in _READ_FIRST])
        feed.propose(read_first, apart=True)
    else:
        feed.propose(proposals)


def _whole(aspect: Aspect, expires_from: int | None = None) -> NewProposal:
    # What merely fills a gap must not take the place of a whole aspect of ours.
    key = "fill" if aspect.mode is Mode.FILL else aspect.key
    json = to_ascii_json(aspect.value)
    return aspect.urn, aspect.name, key, aspect.mode, None, expires_from, json
