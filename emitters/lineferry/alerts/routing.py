"""Which channels there are, and which of them hear of a table."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

import msgspec

from lineferry.config.alerts import AnyRoute, Email, Slack, SqlLog
from lineferry.config.documents import Words, listed
from lineferry.naming.patterns import fits_any
from lineferry.queries import Node

_URN_PREFIX = re.compile(r"^urn:li:\w+:")


class Subject(NamedTuple):
    """A check's table, with the owners and tags of the table and of the check's pipeline."""

    table: Node
    owners: tuple[str, ...]
    tags: tuple[str, ...]


@dataclass(frozen=True)
class Channel:
    """The entries that lead to the same readers, who hear once however many of them match."""

    key: str
    name: str
    entries: tuple[AnyRoute, ...]

    @property
    def options(self) -> AnyRoute:
        """Those of the first entry, with the mentions of all."""
        first = self.entries[0]
        if not isinstance(first, Slack):
            return first
        mentions: dict[str, list[str]] = defaultdict(list)
        for entry in self.entries:
            for owner, whom in entry.mentions.items() if isinstance(entry, Slack) else ():
                mentions[_URN_PREFIX.sub("", owner).removeprefix("@").lower()] += listed(whom)
        return msgspec.structs.replace(first, mentions=dict(mentions))

    @property
    def groups_by_cause(self) -> bool:
        """Only people are spared a failure, and only if none of their entries says otherwise."""
        return all(isinstance(e, Slack | Email) and e.group_by_cause for e in self.entries)

    @property
    def is_log(self) -> bool:
        return isinstance(self.options, SqlLog)

    @property
    def all_outcomes(self) -> set[str]:
        return {outcome for entry in self.entries for outcome in listed(entry.outcomes)}

    def outcomes_for(self, subject: Subject) -> set[str]:
        matching = (entry for entry in self.entries if _matches(entry, subject))
        return {outcome for entry in matching for outcome in listed(entry.outcomes)}


def channels_in(entries: Iterable[AnyRoute]) -> list[Channel]:
    """Group the entries into channels, by name or else by readers, and never by position."""
    grouped = defaultdict(list)
    for entry in entries:
        identity = (entry.type, entry.name, None if entry.name else entry.destination)
        grouped[hashlib.sha256(msgspec.json.encode(identity)).hexdigest()[:16]].append(entry)
    channels, unnamed = [], Counter[str]()
    for key, (first, *others) in grouped.items():
        unnamed[first.type] += not first.name
        ordinal = f"-{unnamed[first.type]}" if unnamed[first.type] > 1 else ""
        channels.append(Channel(key, first.name or first.type + ordinal, (first, *others)))
    return channels


def _matches(entry: AnyRoute, subject: Subject) -> bool:
    return (
        (not entry.tables or fits_any(subject.table.urn, listed(entry.tables)))
        and _any_fits(_label_names(entry.tags), subject.tags)
        and _any_fits(_label_names(entry.owners), subject.owners)
    )


def _any_fits(patterns: Sequence[str], names: Collection[str]) -> bool:
    pairs = ((name.lower(), pattern.lower()) for name in names for pattern in patterns)
    return not patterns or any(fnmatchcase(name, pattern) for name, pattern in pairs)


def _label_names(labels: Words) -> list[str]:
    return [_URN_PREFIX.sub("", label) for label in listed(labels)]
