"""A scan as Soda writes it with `-srf` or returns it from `get_scan_results()`.

Only the fields named here are ever decoded, so samples of failing rows stay in the file.
"""

import hashlib
from typing import Any

import msgspec

from lineferry import clock
from lineferry.sources.files import Timestamp, decode_json, number
from lineferry.sources.soda.definitions import Definition

Results = dict[str, Any]
"""A scan as JSON values."""

REMEDY = "write it with `soda scan -srf FILE`"


class _ScanPart(msgspec.Struct, rename="camel", omit_defaults=True, kw_only=True, gc=False):
    pass


class Location(_ScanPart):
    file_path: str | None = None
    line: int | None = None


class Attribute(_ScanPart):
    name: str
    value: Any = None


class Reason(_ScanPart):
    message: str | None = None


class Analysis(_ScanPart):
    total_failing_rows: Any = None


class Diagnostics(_ScanPart):
    value: Any = None
    blocks: list[Analysis | None] | None = None
    fail: dict[str, Any] | None = None
    warn: dict[str, Any] | None = None
    measure: str | None = None
    freshness: Any = None
    max_column_timestamp_utc: str | None = None
    row_count: Any = None
    other_row_count: Any = None
    unit: str | None = None
    """Of the value. Only a Soda 4 verification has it."""
    value_label: str | None = None
    missing_columns: Any = msgspec.field(name="missing_column_names", default=None)
    forbidden_columns: Any = msgspec.field(name="present_column_names", default=None)
    wrong_types: Any = msgspec.field(name="column_type_mismatches", default=None)
    wrong_positions: Any = msgspec.field(name="column_index_mismatches", default=None)
    unexpected_columns: Any = None
    column_order: Any = None
    added_columns: Any = msgspec.field(name="column_additions", default=None)
    deleted_columns: Any = msgspec.field(name="column_deletions", default=None)

    @property
    def shareable_value(self) -> int | float | None:
        """The value, unless it may be a row's content."""
        return self.value if isinstance(self.value, bool) else self.measured

    @property
    def measured(self) -> int | float | None:
        """The value if it is a number. Any other, such as `min(email)`, is a row's content."""
        return number(self.value)


class ScannedCheck(_ScanPart, kw_only=True):
    definition: str
    name: str | None = None
    data_source: str | None = None
    table: str | None = None
    column: str | None = None
    location: Location | None = None
    outcome: str | None = None
    outcome_reasons: list[Reason] | None = None
    resource_attributes: list[Attribute] | None = None
    diagnostics: Diagnostics | None = None
    # Soda writes none of the rest; a live scan adds them.
    where: str | None = None
    """The condition of the filter that the check's block names."""
    reads: list[tuple[str, ...]] | None = None
    """The tables in the SQL of a check that has none of its own."""
    parsed: Definition | None = None
    """Stands in for a `definition` that is not SodaCL."""
    resolved: str | None = None
    """The check's line and levels with the values of their variables, if they have any."""


class LogLine(_ScanPart):
    level: str = ""
    message: str | None = None
    location: Location | None = None


class ScanQuery(_ScanPart):
    name: str = ""
    sql: str | None = None


class Live(_ScanPart):
    """What a running scan knows and Soda's own file leaves out."""

    platform: str | None = None
    catalog: str | None = None
    database: str | None = None
    schema: str | None = None
    files: list[str] = []
    files_with_fixed_tables: list[str] = []
    """Those in which no variable can choose a table."""
    paths: list[str] = []
    """The folders that the scan was given, and the paths that it could not find."""
    tables: list[str] = []
    errors: list[str] = []
    """Already fit to leave the machine."""


class Scan(_ScanPart, kw_only=True):
    scan_start_timestamp: Timestamp
    checks: list[ScannedCheck]
    scan_end_timestamp: Timestamp | None = None
    data_timestamp: Timestamp | None = None
    definition_name: str | None = None
    default_data_source: str | None = None
    has_errors: bool = False
    automated_monitoring_checks: list[Any] | None = None
    logs: list[LogLine] | None = None
    queries: list[ScanQuery] | None = None
    live: Live | None = msgspec.field(name="lineferry", default=None)

    @property
    def data_source(self) -> str:
        named = (check.data_source for check in self.checks if check.data_source)
        return self.default_data_source or next(named, "")


def decode_scan(data: bytes, name: str) -> Scan:
    remedy = f"{REMEDY[0].upper()}{REMEDY[1:]}."
    return decode_json(data, Scan, name=name, expected="a Soda scan's results", remedy=remedy)


def as_results(scan: Scan) -> Results:
    def iso_time(at: Timestamp) -> str:
        return clock.to_datetime(at).isoformat(timespec="milliseconds")

    results: Results = msgspec.json.decode(msgspec.json.encode(scan, enc_hook=iso_time))
    return results


def run_of(scan: Scan) -> str:
    """The scan's id, which is a digest of its content: Soda gives none, and whole seconds.

    What goes in here is frozen: a change would record every old file a second time.
    """
    times = (scan.scan_start_timestamp, scan.scan_end_timestamp, scan.data_timestamp)
    content = [
        [int(each or 0) for each in times],
        [scan.definition_name, scan.data_source, scan.has_errors],
        [
            [
                each.definition,
                each.name,
                each.outcome,
                each.diagnostics and each.diagnostics.measured,
            ]
            for each in scan.checks
        ],
        [query.sql for query in scan.queries or ()],
        [line.message for line in scan.logs or () if line.level.lower() == "error"],
    ]
    return f"soda-{hashlib.sha256(msgspec.json.encode(content)).hexdigest()[:20]}"
