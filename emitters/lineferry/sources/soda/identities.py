"""Numbers the checks that have the same table, filter name and key, so that each has one URN.

Such checks may stand in several files that are scanned apart. A check keeps its URN while its
definition stays, whatever its file is called, and while its file stays, however it is edited.
Any other check takes the next free number.
"""

import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import count, takewhile
from typing import NamedTuple

from lineferry.sources.soda.records import NO_FILE, CheckUse, ScanHistory

Tie = tuple[str, str | None, str]
"""The folded table, the filter's name and the key."""

_USES_KEPT = 10
# Checks that a program writes often have the day's date in them, and are still the same checks.
_DATE = re.compile(r"\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]+)?")
_CONDITION = re.compile(r"^\s+(?:filter|[\w ]+ (?:condition|query|expression)):", re.MULTILINE)
_IDENTITY = re.compile(r"^\s+identity:", re.MULTILINE)


class WrittenCheck(NamedTuple):
    tie: Tie
    path: str
    definition: str

    @property
    def fingerprint(self) -> int:
        return zlib.crc32(f"{self.tie[0]} {_DATE.sub('', self.definition)}".encode())


class CheckIdentities:
    """Reads and updates the `uses` of one history. Give it the scans in order of time."""

    def __init__(self, history: ScanHistory, urn_of: Callable[..., str]) -> None:
        """`urn_of` takes the parts of a tie, and a number."""
        self._uses = history.uses
        self._urn_of = cache(urn_of)

    def assign(
        self, checks: Sequence[WrittenCheck], scan: str, at: int, is_gone: Callable[[str], bool]
    ) -> list[str]:
        """The URN of each check of a scan. `is_gone` says whether it shows a file to be gone."""
        seen = [
            CheckUse(scan, each.path, each.fingerprint, at, at, _is_conditional(each.definition))
            for each in checks
        ]
        found: dict[int, str] = {}
        taken: set[str] = set()

        def match(fits: Callable[[int, list[CheckUse]], bool]) -> None:
            for position, check in enumerate(checks):
                for urn in () if position in found else self._known(check.tie):
                    if urn not in taken and fits(position, self._uses[urn]):
                        found[position] = urn
                        taken.add(urn)
                        break

        match(lambda n, uses: any(_is_read_again(seen[n], use) for use in uses))
        match(lambda n, uses: _is_unchanged(seen[n], uses, in_its_file=True))
        match(lambda n, uses: _is_unchanged(seen[n], uses, in_its_file=False))
        match(lambda n, uses: _is_edited(seen[n], uses))
        if len(found) < len(checks):
            renamed = self._renamed_files(taken) - {each.file for each in seen}

            def has_moved(position: int, uses: list[CheckUse]) -> bool:
                old = uses[-1]
                left = old.file in renamed or (old.scan == scan and is_gone(old.path))
                return left or _IDENTITY.search(checks[position].definition) is not None

            match(has_moved)
        for position, check in enumerate(checks):
            if position not in found:
                found[position] = self._urn_of(*check.tie, len(self._known(check.tie)) + 1)
            self._note(found[position], seen[position])
        return [found[position] for position in range(len(checks))]

    def _known(self, tie: Tie) -> list[str]:
        return list(takewhile(self._uses.__contains__, self._numbered(tie)))

    def _numbered(self, tie: Tie) -> Iterator[str]:
        return (self._urn_of(*tie, number) for number in count(1))

    def _renamed_files(self, reported: set[str]) -> set[tuple[str, str]]:
        """The files most of whose checks are among the `reported` ones."""
        had = Counter(uses[-1].file for uses in self._uses.values())
        lost = Counter(self._uses[urn][-1].file for urn in reported)
        return {file for file in lost if file[1] != NO_FILE and lost[file] * 2 >= had[file]}

    def _note(self, urn: str, new: CheckUse) -> None:
        uses = self._uses.setdefault(urn, [])
        if same := next((use for use in uses if use.is_like(new)), None):
            same.first, same.last = min(same.first, new.first), max(same.last, new.last)
            uses.remove(same)
        uses.append(same or new)
        uses.sort(key=lambda use: use.last)
        del uses[:-_USES_KEPT]


def _is_conditional(definition: str) -> bool:
    return _CONDITION.search(definition) is not None


def _is_read_again(new: CheckUse, use: CheckUse) -> bool:
    return use.is_like(new) and use.first <= new.last <= use.last


def _is_unchanged(new: CheckUse, uses: list[CheckUse], *, in_its_file: bool) -> bool:
    """Whether the URN has stood for this very definition, and no other file has edited it since."""
    latest = uses[-1]
    is_free = latest.file == new.file or latest.fingerprint == new.fingerprint
    return (is_free or new.last < latest.last) and any(
        use.is_like(new) if in_its_file else use.fingerprint == new.fingerprint for use in uses
    )


def _is_edited(new: CheckUse, uses: list[CheckUse]) -> bool:
    """Whether the check is an edit of one in its file. From a string, only a threshold may be."""
    candidates = uses if new.last < uses[-1].last else uses[-1:]
    return any(
        use.file == new.file and not (new.path == NO_FILE and (new.conditional or use.conditional))
        for use in candidates
    )
