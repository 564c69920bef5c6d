"""Makes a live scan into results that may be kept anywhere: no rows, SQL, logs or secrets."""

from collections import Counter

import msgspec

from lineferry._util.masking import without_secrets
from lineferry.errors import LineferryError
from lineferry.model import Outcome
from lineferry.soda.places import place_of
from lineferry.sources.files import decode_json
from lineferry.sources.soda import logs
from lineferry.sources.soda.checks import outcome_of
from lineferry.sources.soda.definitions import GROUP_BY, parse_definition
from lineferry.sources.soda.queries import tables_read
from lineferry.sources.soda.scans import Scan, decode_scan


class _Probe(msgspec.Struct):
    place: dict[str, str]
    private: list[str]
    files: list[str]
    fixed: list[str]
    folders: list[str]
    tables: list[str]


class _Description(msgspec.Struct):
    probe: _Probe | None = None
    problem: str = ""


def portable_scan(description: bytes) -> Scan:
    """The scan that the probe's `description` holds, without rows, SQL, logs or secrets."""
    name, remedy = "the scan", "Use Soda Core 3.3 or later."
    extra = decode_json(description, _Description, name=name, expected="a scan", remedy=remedy)
    if extra.probe is None:
        raise LineferryError(f"Soda's scan could not be read ({extra.problem}). {remedy}")
    scan, probe = decode_scan(description, name), extra.probe
    live = place_of(probe.place)
    for check in scan.checks:
        if check.diagnostics:
            check.diagnostics.value = check.diagnostics.shareable_value
            blocks = check.diagnostics.blocks or ()
            check.diagnostics.blocks = [each for each in blocks if each and each.total_failing_rows]
        if not check.table and (definition := parse_definition(check.definition)):
            check.reads = tables_read(definition, scan, live.platform or "")
    names = {scan.data_source, live.platform, live.database, live.schema, *probe.tables}
    secrets = set(probe.private) - names
    live.errors = [without_secrets(error, secrets) for error in logs.errors_in(scan)]
    live.files, live.files_with_fixed_tables = probe.files, probe.fixed
    live.paths = probe.folders + logs.absent_paths_in(scan)
    live.tables = sorted(set(probe.tables))
    return msgspec.structs.replace(scan, logs=None, queries=None, live=live)


def outcomes_of(scan: Scan) -> dict[str, int]:
    """The number of checks for each outcome. An error that belongs to no check counts as one."""
    counts: Counter[Outcome] = Counter()
    for check in scan.checks:
        definition = check.parsed or parse_definition(check.definition)
        if not (check.outcome and definition and definition.line == GROUP_BY):
            counts[outcome_of(check)] += 1
    counts[Outcome.ERROR] = max(counts[Outcome.ERROR], int(scan.has_errors))
    return {outcome.value: counts[outcome] for outcome in Outcome}
