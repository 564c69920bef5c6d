"""Gives each expectation a check that outlasts changes to its limits and its severity.

An expectation's own id cannot serve: a suite that is built in code gets new ids on every run.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

import msgspec

from lineferry.model import MemoryRecord
from lineferry.naming import urns
from lineferry.sources.great_expectations.validations import Expectation

# The arguments that say what is examined. All others say what is expected of it.
SUBJECT_ARGUMENTS = (
    *("column", "column_A", "column_B", "column_list", "other_table_name"),
    *("row_condition", "unexpected_rows_query", "base_query", "comparison_query"),
)
_TEXT_WITH_LIMITS = ("row_condition", "unexpected_rows_query", "base_query", "comparison_query")
_NUMBER = re.compile(r"\b\d+(?:\.\d+)?\b")


class Traits(msgspec.Struct, array_like=True, frozen=True):
    """What tells apart expectations of one type on one column, the surest first."""

    id: str | None
    definition: str
    severity: str | None


class KnownExpectations(MemoryRecord):
    """By what they examine, the expectations that a suite has had, in order of their numbers."""

    stored_as = "expectations"

    traits: dict[str, list[Traits]] = {}

    def identify(self, expectations: Sequence[Expectation]) -> list[str]:
        """An identity within the suite for each, in their order."""
        alike = defaultdict(list)
        for place, each in enumerate(expectations):
            traits = Traits(each.id, urns.guid(each.kwargs), each.severity)
            alike[_subject(each)].append((place, traits))
        identities: dict[int, str] = {}
        for subject, group in alike.items():
            # Results come in no fixed order.
            group.sort(key=lambda each: (each[1].severity or "", each[1].definition))
            numbers = _numbered(dict(group), self.traits.setdefault(subject, []))
            identities |= {place: f"{subject} {number}" for place, number in numbers.items()}
        return [identities[place] for place in range(len(expectations))]


def _numbered(new: dict[int, Traits], known: list[Traits]) -> dict[int, int]:
    """Pair each with the known one that is most like it, and bring `known` up to date."""
    numbers: dict[int, int] = {}
    free = dict(enumerate(known))
    for names in (("id",), ("definition", "severity"), ("definition",), ("severity",), ()):
        for place, traits in new.items():
            alike = (n for n, other in free.items() if _agree(traits, other, names))
            if place not in numbers and (number := next(alike, None)) is not None:
                numbers[place], known[number] = number, traits
                del free[number]
    for place, traits in new.items():
        if place not in numbers:
            numbers[place] = len(known)
            known.append(traits)
    return numbers


def _agree(one: Traits, other: Traits, names: Sequence[str]) -> bool:
    return all(getattr(one, name) and getattr(one, name) == getattr(other, name) for name in names)


def _subject(expectation: Expectation) -> str:
    given = expectation.kwargs
    parts = {name: given[name] for name in SUBJECT_ARGUMENTS if name in given}
    for name in parts.keys() & _TEXT_WITH_LIMITS:
        text = parts[name]
        if not isinstance(text, str):
            text = msgspec.json.encode(text, order="sorted").decode()
        parts[name] = _NUMBER.sub("0", " ".join(text.split()))
    return urns.guid({"type": expectation.type, **parts})
