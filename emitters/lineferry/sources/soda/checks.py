"""Turns the checks that one scan reports into facts."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from lineferry.model import Check, Outcome, Result
from lineferry.sources.soda import logs, titles
from lineferry.sources.soda.definitions import GROUP_BY, USER_DEFINED, Definition, parse_definition
from lineferry.sources.soda.identities import CheckIdentities, WrittenCheck
from lineferry.sources.soda.measures import as_text, measure, resolved_threshold
from lineferry.sources.soda.naming import SodaNames
from lineferry.sources.soda.queries import tables_read
from lineferry.sources.soda.records import NO_FILE, FileCheck, Lost, ScanRecord, Trouble
from lineferry.sources.soda.replay import is_within
from lineferry.sources.soda.scans import Live, Scan, ScannedCheck, run_of
from lineferry.summary import Notices

TOOL = "soda"

# Soda gives this name to every `add_sodacl_yaml_str`, so it does not tell two scans apart.
_UNNAMED_STRING = re.compile(r"sodacl_string(_\d+)?\.yml")
_SCHEMA_CHECK = "Schema Check"  # What Soda calls one that has no name.
_OUTCOMES = {outcome.value: outcome for outcome in Outcome}
_NO_VALUE = "Soda did not evaluate this check: it measured no value, as when no row matches."


class _Placed(NamedTuple):
    """A check on one of its tables."""

    check: ScannedCheck
    definition: Definition
    file: str
    table: str
    table_urn: str


class Reported(NamedTuple):
    entry: ScanRecord
    checks: list[Check]
    results: list[Result]


def outcome_of(check: ScannedCheck) -> Outcome:
    return _OUTCOMES.get((check.outcome or "").lower(), Outcome.ERROR)


class ScanReader:
    """Reads one scan. It parses and names when it is made, and `report` gives the facts."""

    def __init__(self, scan: Scan, file: str, names: SodaNames, notices: Notices) -> None:
        self.file = file
        self.names = names
        self.run = run_of(scan)
        self.at = int(scan.scan_start_timestamp)
        self._ended_at = int(scan.scan_end_timestamp or self.at)
        self._scan = scan
        self._notices = notices
        self._placed = [each for check in _in_file_order(scan) for each in self._place(check)]
        self.trouble = self._trouble()
        if scan.automated_monitoring_checks:
            notices.skip(file, "its automated monitoring checks belong to Soda Cloud")
        if not scan.checks and not self.trouble:
            notices.warn(file, "this scan ran no checks")

    @property
    def order(self) -> tuple[int, int, str]:
        return self.at, self._ended_at, self.run

    def move_to(self, at: int) -> None:
        """Correct the time of the scan."""
        self.at = self._ended_at = at

    def report(self, identities: CheckIdentities, *, warning_fails: bool) -> Reported:
        scan, live = self._scan, self._scan.live or Live()
        files: dict[str, list[FileCheck]] = {_path(file): [] for file in live.files}
        paths = [_path(each) for each in (*live.paths, *logs.absent_paths_in(scan))]
        checks, results = [], []
        for placed, urn in zip(self._placed, self._urns(identities, paths), strict=True):
            name = placed.check.name or placed.definition.line
            files.setdefault(placed.file, []).append(
                FileCheck(urn, placed.table, placed.table_urn, placed.definition.key, name)
            )
            checks.append(self._check(placed, urn, name))
            results.append(self._result(placed, urn, warning_fails))
        entry = ScanRecord(
            at=self.at,
            ended_at=self._ended_at,
            run=self.run,
            name=scan.definition_name or "",
            files=files,
            mentioned=sorted(set(map(_path, logs.files_in(scan)))),
            fixed=[_path(file) for file in live.files_with_fixed_tables],
            paths=paths,
            trouble=self.trouble,
        )
        return Reported(entry, checks, results)

    def _place(self, check: ScannedCheck) -> Iterator[_Placed]:
        definition = check.parsed or parse_definition(check.definition) or self._by_name(check)
        if definition.line == GROUP_BY and check.outcome:
            return  # Each group is reported as a check, and only the Python API adds this one.
        if typed := definition.table or check.table:
            tables = [self.names.typed_table(typed)]
        else:
            reads = check.reads
            if reads is None:
                reads = tables_read(definition, self._scan, self.names.platform)
            tables = [self.names.queried_table(name) for name in reads]
        if not tables:
            reason = "no table was found in its SQL; move it under `checks for TABLE`"
            self._notices.skip(f"{check.name} ({outcome_of(check).value})", reason)
        file = _path(check.location.file_path if check.location else None)
        for table, table_urn in tables:
            yield _Placed(check, definition, file, table, table_urn)

    def _by_name(self, check: ScannedCheck) -> Definition:
        name = check.name or check.definition
        self._notices.warn(name, "its definition is not SodaCL, so its name alone identifies it")
        return Definition(line=name, key=name, kind=USER_DEFINED)

    def _urns(self, identities: CheckIdentities, paths: list[str]) -> list[str]:
        written = [
            WrittenCheck(
                (each.table, each.definition.filter, each.definition.key),
                each.file,
                each.check.definition,
            )
            for each in self._placed
        ]
        files = {each.file for each in self._placed}

        def is_gone(file: str) -> bool:
            is_missing = file not in files and file != NO_FILE and not self.trouble
            return is_missing and any(is_within(file, given) for given in paths)

        return identities.assign(written, self._scan.definition_name or "", self.at, is_gone)

    def _check(self, placed: _Placed, urn: str, name: str) -> Check:
        check, definition = placed.check, placed.definition
        properties = {
            "pipeline": self.names.pipeline,
            "data_source": self.names.data_source,
            "check": definition.line,
            "threshold": definition.threshold,
            "filter_name": definition.filter,
            "filter": " AND ".join(filter(None, (check.where, definition.condition))),
        }
        for attribute in check.resource_attributes or ():
            properties[f"attributes.{attribute.name}"] = as_text(attribute.value)
        # A name that its author gave it is its title.
        title = titles.title_of(definition) if name in (definition.line, _SCHEMA_CHECK) else None
        return Check(
            urn=urn,
            table=placed.table_urn,
            tool=TOOL,
            kind=definition.kind,
            name=f"[{self.names.pipeline}] {name}",
            column=self.names.column(check.column),
            logic=check.definition,
            pipeline=self.names.pipeline,
            properties={key: value for key, value in properties.items() if value},
            title=title and f"[{self.names.pipeline}] {title}",
            category=titles.category_of(definition),
        )

    def _result(self, placed: _Placed, urn: str, warning_fails: bool) -> Result:
        outcome, message = outcome_of(placed.check), None
        if outcome is Outcome.ERROR:
            reasons = (reason.message for reason in placed.check.outcome_reasons or ())
            errors = self.trouble.errors if self.trouble else []
            logged = logs.explain(errors, placed.table, [placed.definition.line])
            message = "; ".join(filter(None, reasons)) or logged or _NO_VALUE
        found = placed.check.diagnostics
        measured = measure(placed.definition, found)
        return Result(
            check=urn,
            table=placed.table_urn,
            at=self.at,
            run=self.run,
            outcome=outcome,
            value=measured.value,
            failing_rows=measured.failing_rows,
            message=message,
            details=measured.details,
            warning_fails=warning_fails,
            column=self.names.column(placed.check.column),
            threshold=resolved_threshold(placed.definition, placed.check),
            unit=(found and found.unit) or titles.unit_of(placed.definition),
        )

    def _trouble(self) -> Trouble | None:
        scan = self._scan
        errored = [each for each in self._placed if outcome_of(each.check) is Outcome.ERROR]
        shown = {(each.table, each.check.name) for each in errored}
        shown |= {("", each.name) for each in scan.checks if not each.outcome and not each.table}
        listed = [
            Lost(*(self.names.typed_table(table) if table else ("", "")), name)
            for table, name in logs.not_evaluated_in(scan)
        ]
        lost = [each for each in listed if (each.table, each.name) not in shown]
        errors = logs.errors_in(scan)
        if not (scan.has_errors or errors or lost):
            return None
        return Trouble(
            has_errors=scan.has_errors or bool(errors),
            errors=errors,
            lost=lost,
            tables=dict(map(self.names.typed_table, scan.live.tables if scan.live else ())),
            errored_tables=sorted({each.table for each in errored}),
        )


def _in_file_order(scan: Scan) -> list[ScannedCheck]:
    """The checks as they stand in their files. Soda lists them column by column."""

    def place(check: ScannedCheck) -> tuple[str, int]:
        location = check.location
        return (location.file_path or "", location.line or 0) if location else ("", 0)

    return sorted(scan.checks, key=place)


def _path(file: str | None) -> str:
    if not file or _UNNAMED_STRING.fullmatch(file):
        return NO_FILE
    return posixpath.normpath(file.replace("\\", "/"))
