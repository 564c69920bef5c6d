"""Finds the known tables from which a new one differs only by letter case or a leading part."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from lineferry.naming import urns


def ending(urn: str) -> str:
    """What a table shares with all its lookalikes: its last two parts in lower case."""
    name = urn.rpartition(",")[0].partition(",")[2]
    return ".".join(name.rsplit(".", 2)[-2:]).lower() if "/" not in name else _path(name)


def lookalikes_of(new: Collection[str], known: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Pairs of a new table and one like it. `known` may hold the new ones too."""
    by_ending = defaultdict(list)
    for urn in new:
        by_ending[ending(urn)].append(urn)
    for other in sorted({urn for urn in known if len({urn, *by_ending.get(ending(urn), ())}) > 1}):
        for urn in by_ending[ending(other)]:
            is_repeat = other in new and urn <= other
            if not is_repeat and urn != other and _are_alike(urn, other):
                yield urn, other


def _path(name: str) -> str:
    return name.partition("/")[2].lower()


def _are_alike(one: str, other: str) -> bool:
    if not urns.is_dataset(other):
        return False
    a, b = urns.dataset_parts(one), urns.dataset_parts(other)
    short, long = sorted((a.name.lower(), b.name.lower()), key=len)
    return (a.platform, a.env) == (b.platform, b.env) and f".{long}".endswith(f".{short}")
