"""Works out which checks exist now, and which went missing through an error.

The remembered scans and the new ones are replayed together in the order in which they ran, so the
outcome does not depend on the order in which they were read. A check belongs to the checks files
that reported it, under one scan name, and only a scan of those files can give it an error or
show it gone.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from lineferry.sources.soda.logs import is_of_one_check
from lineferry.sources.soda.records import NO_FILE, FileCheck, ScanRecord, Trouble

# The latest scans are kept even if superseded, to give one that is read late its surroundings.
_RECENT_SCANS = 30
_RECENT_CHECKS = 2000

_NO_TROUBLE = Trouble()


class Absence(NamedTuple):
    """An ERROR that a scan did not report itself: for a check, or else for the whole table."""

    entry: ScanRecord
    table: str
    table_urn: str
    check: str | None


class _Held(NamedTuple):
    """A check in a file, and the last scan that reported it there."""

    check: FileCheck
    entry: ScanRecord


@dataclass(eq=False)
class _ChecksFile:
    """One checks file, as scanned under one name."""

    path: str
    held: dict[str, _Held] = field(default_factory=dict)
    flags: dict[str, Absence] = field(default_factory=dict)
    """The scan's own error on each table that has one."""
    last: ScanRecord | None = None
    last_clean: ScanRecord | None = None


class Replay:
    """The state of the checks files after these scans. It is worked out when it is made."""

    def __init__(self, entries: Iterable[ScanRecord]) -> None:
        self.absences: list[Absence] = []
        self.reported_by: dict[str, ScanRecord] = {}
        """The last scan to report each check."""
        self.unplaced: list[ScanRecord] = []
        """Scans with errors that no table can be given."""
        self._files: dict[str, dict[str, _ChecksFile]] = defaultdict(dict)
        self._holders: dict[str, set[_ChecksFile]] = defaultdict(set)
        self._entries = sorted(entries, key=lambda each: each.order)
        for entry in self._entries:
            self._apply(entry)

    def held(self) -> set[str]:
        """The checks that some file still has."""
        return {urn for urn, files in self._holders.items() if files}

    def flagged(self) -> dict[str, Absence]:
        """The tables whose scan error stands, each with the latest scan to raise it."""
        flags = [pair for file in self._all_files() for pair in file.flags.items()]
        return dict(sorted(flags, key=lambda pair: pair[1].entry.order))

    def worth_keeping(self) -> dict[str, ScanRecord]:
        kept: dict[str, ScanRecord] = {}
        room = _RECENT_CHECKS
        for recent in reversed(self._entries[-_RECENT_SCANS:]):
            room -= sum(map(len, recent.files.values()))
            if room >= 0:
                kept[recent.run] = recent
        for file in self._all_files():
            holding = (held.entry for held in file.held.values())
            raising = (flag.entry for flag in file.flags.values())
            for entry in (*holding, *raising, file.last, file.last_clean):
                if entry:
                    kept[entry.run] = entry
        return kept

    def _all_files(self) -> list[_ChecksFile]:
        return [file for files in self._files.values() for file in files.values()]

    def _apply(self, entry: ScanRecord) -> None:
        known = self._files[entry.name]
        visited = [known.setdefault(path, _ChecksFile(path)) for path in self._paths(entry)]
        for file in visited:
            self._hold(file, entry)
        for file in visited:
            self._take_over(file, entry, visited)
        first = len(self.absences)
        missing = {
            held.check.urn: held.check for file in visited for held in self._settle(file, entry)
        }
        self.absences += [
            Absence(entry, check.table, check.table_urn, urn)
            for urn, check in missing.items()
            if self.reported_by[urn] is not entry
        ]
        for table in _tables(entry):
            self._clear_error_of_no_file(entry, table)
        if entry.trouble:
            self._flag(entry, entry.trouble, visited, self.absences[first:])

    def _clear_error_of_no_file(self, entry: ScanRecord, table: str) -> None:
        """An error of no known file ends when its scan name next covers the table, or drops it."""
        if no_file := self._files[entry.name].get(NO_FILE):
            no_file.flags.pop(table, None)

    def _paths(self, entry: ScanRecord) -> list[str]:
        """The files that the scan ran. One whose checks all errored is missing from its results."""
        lost = {(each.table, each.name) for each in (entry.trouble or _NO_TROUBLE).lost}
        paths = list(entry.files)
        for path, file in self._files[entry.name].items():
            if path in entry.files or path == NO_FILE:
                continue
            meant = any(is_within(path, given) for given in entry.paths)
            before = file.last_clean.files.get(path) if lost and file.last_clean else None
            all_lost = before and all(
                (check.table, check.name) in lost or ("", check.name) in lost for check in before
            )
            if meant or all_lost or path in entry.mentioned:
                paths.append(path)
        return paths

    def _hold(self, file: _ChecksFile, entry: ScanRecord) -> None:
        for check in entry.files.get(file.path, ()):
            file.held[check.urn] = _Held(check, entry)
            self._holders[check.urn].add(file)
            self.reported_by[check.urn] = entry
        file.last = entry
        if not entry.trouble:
            file.last_clean = entry

    def _take_over(self, file: _ChecksFile, entry: ScanRecord, visited: list[_ChecksFile]) -> None:
        """Move checks here from a file that this one has most of, and so is a renaming of.

        Otherwise they could never be retired. The old name keeps the rest.
        """
        reported = [check.urn for check in entry.files.get(file.path, ())]
        shared = Counter(other for urn in reported for other in self._holders[urn])
        for other, count in shared.items():
            if other in visited or count * 2 <= len(other.held):
                continue
            for urn in reported:
                if other.held.pop(urn, None):
                    self._holders[urn].discard(other)
            for table in other.flags.keys() & _tables(entry).keys():
                del other.flags[table]
            if not other.held and other.last:
                self._files[other.last.name].pop(other.path, None)

    def _settle(self, file: _ChecksFile, entry: ScanRecord) -> list[_Held]:
        """Drop the checks that left the file, and return those that an error may be hiding."""
        if file.path == NO_FILE:
            return []
        trouble = entry.trouble or _NO_TROUBLE
        lacking = [held for held in file.held.values() if held.entry is not entry]
        elsewhere = _tables_of_other_runs(file.path, lacking, entry)
        file.flags = {table: by for table, by in file.flags.items() if table in elsewhere}
        doubted = {each.table for each in trouble.lost}
        missing = []
        for held in lacking:
            urn, table = held.check.urn, held.check.table
            if table in elsewhere:
                continue
            if trouble.has_errors or table in doubted or "" in doubted:
                missing.append(held)
                continue
            del file.held[urn]
            self._clear_error_of_no_file(entry, table)
            self._holders[urn].discard(file)
        return missing

    def _flag(
        self,
        entry: ScanRecord,
        trouble: Trouble,
        visited: list[_ChecksFile],
        absences: list[Absence],
    ) -> None:
        """Give the scan's own error to each table that would otherwise look healthy."""
        errored = {*trouble.errored_tables, *(each.table for each in absences)}
        suspects = {each.table: each.table_urn for each in trouble.lost if each.table}
        unexplained = not errored or not all(map(is_of_one_check, trouble.errors))
        if trouble.has_errors and unexplained:
            suspects |= _tables(entry) | trouble.tables
        known = self._files[entry.name]
        if trouble.has_errors and not suspects and not visited:
            held = (each.check for file in known.values() for each in file.held.values())
            suspects = {check.table: check.table_urn for check in held}
            # An earlier scan that is read later may yet tell which tables this one was for.
            known.setdefault(NO_FILE, _ChecksFile(NO_FILE)).last = entry
        if not suspects and not errored:
            self.unplaced.append(entry)
        for table, table_urn in suspects.items():
            if table in errored:
                continue
            self.absences.append(Absence(entry, table, table_urn, None))
            for file in visited or [known.setdefault(NO_FILE, _ChecksFile(NO_FILE))]:
                file.flags[table] = self.absences[-1]


def _tables(entry: ScanRecord) -> dict[str, str]:
    return {check.table: check.table_urn for checks in entry.files.values() for check in checks}


def is_within(path: str, given: str) -> bool:
    if given == ".":
        return not path.startswith(("/", "../"))
    return f"{path}/".startswith(f"{given}/")


def _tables_of_other_runs(path: str, lacking: list[_Held], entry: ScanRecord) -> set[str]:
    """The tables that this run of the file passed over because a variable chose others.

    Soda resolves `checks for ${table}` before it reports, so the only sign is that the same checks
    now stand on a table which the earlier run did not have.
    """
    if not lacking or path in entry.fixed:
        return set()
    labels: dict[str, set[str]] = defaultdict(set)
    for check in entry.files.get(path, ()):
        labels[check.table].add(check.key)
    for lost in (entry.trouble or _NO_TROUBLE).lost:
        labels[lost.table].add(lost.name)
    arrived: dict[str, set[str]] = {}
    passed_over = set()
    for check, earlier in lacking:
        if earlier.run not in arrived:
            new_tables = labels.keys() - {each.table for each in earlier.files[path]} - {""}
            arrived[earlier.run] = set().union(*(labels[table] for table in new_tables))
        if check.table not in labels and {check.key, check.name} & arrived[earlier.run]:
            passed_over.add(check.table)
    return passed_over
