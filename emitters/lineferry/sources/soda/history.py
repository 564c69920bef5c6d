"""Sets new scans against the remembered ones, and yields all that follows from them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from lineferry.model import Check, Fact, Inventory, Outcome, Result, Statement
from lineferry.naming import urns
from lineferry.sources import Context, ScopedFact, within
from lineferry.sources.soda.checks import TOOL, Reported, ScanReader
from lineferry.sources.soda.identities import CheckIdentities
from lineferry.sources.soda.logs import explain
from lineferry.sources.soda.naming import SodaNames
from lineferry.sources.soda.records import (
    FileCheck,
    ReportedAbsences,
    ScanHistory,
    ScanRecord,
    Trouble,
)
from lineferry.sources.soda.replay import Absence, Replay

_NAMED_IN_A_MESSAGE = 10
_MOVED = (
    "its checks have moved, with their history; "
    "if these are two tables, scan each under a pipeline name of its own"
)


def facts_of(
    readers: Sequence[ScanReader], context: Context, *, warning_fails: bool
) -> Iterator[ScopedFact]:
    """The facts of scans of one pipeline and data source. Draw them in the transaction."""
    names = readers[0].names
    identity = {"env": names.env, "pipeline": names.pipeline, "source": names.data_source}
    scope = f"soda {urns.guid(identity)}"
    return within(scope, _facts(scope, readers, context, warning_fails))


def _facts(
    scope: str, readers: Sequence[ScanReader], context: Context, warning_fails: bool
) -> Iterator[Fact]:
    names = readers[0].names
    history = context.memory.recall(ScanHistory, scope) or ScanHistory()
    identities = CheckIdentities(history, names.check)
    distinct = sorted({each.run: each for each in readers}.values(), key=lambda each: each.order)
    reports = [reader.report(identities, warning_fails=warning_fails) for reader in distinct]
    _warn_of_moves(history, reports, context)
    entries = {entry.run: entry for entry in (*history.entries, *(each.entry for each in reports))}
    replay = Replay(entries.values())
    absences = list(_absences_to_report(replay, reports, scope, context))
    raised = {each.table: each for each, is_new in absences if is_new and not each.check}
    standing = _standing_scan_errors(replay, history, raised.keys())
    # A file sink starts empty each time, so it needs even an error that was cleared long ago.
    repeated = {each.table: each for each, _ in absences if context.read_again and not each.check}
    present = replay.held().union(map(names.scan_error, standing))

    scan_errors = (repeated | raised | standing).values()
    checks = [(_scan_error(each, names), each.entry) for each in scan_errors]
    for check, entry in (*_latest_checks(reports, replay), *checks):
        # What is gone was stated before the inventory, even if both scans ran within one second.
        yield Statement(check.urn, (check,), entry.at - (check.urn not in present))
    yield from (result for report in reports for result in report.results)
    yield from (_error_result(each, names) for each, _ in absences)
    yield Inventory(max(entry.at for entry in entries.values()), present)

    files = {reader.run: reader.file for reader in readers}
    for entry in replay.unplaced:
        if entry.run in files and entry.trouble:
            reason = f"no table is known to show this scan's error: {_cause(entry.trouble, '')}"
            context.notices.warn(files[entry.run], reason)
    kept = replay.worth_keeping()
    forgotten = (entry.at for run, entry in entries.items() if run not in kept)
    history.forgotten_until = max([history.forgotten_until, *forgotten])
    history.entries, history.flagged = [*kept.values()], sorted(standing)
    context.memory.remember(scope, history)


def _warn_of_moves(history: ScanHistory, reports: list[Reported], context: Context) -> None:
    """Warn of checks that now name another table, as when two databases share a pipeline."""
    known = sorted(history.entries, key=lambda entry: entry.order)
    tables = {check.urn: check.table_urn for check in _checks_in(known)}
    for check in _checks_in(report.entry for report in reports):
        before = tables.get(check.urn)
        # The summary tells of a corrected name in words of its own.
        if before and check.table_urn not in (before, context.namer.corrections.get(before)):
            move = " to ".join(map(urns.readable_name, (before, check.table_urn)))
            context.notices.warn(move, _MOVED)
        tables[check.urn] = check.table_urn


def _checks_in(entries: Iterable[ScanRecord]) -> Iterator[FileCheck]:
    return (check for entry in entries for checks in entry.files.values() for check in checks)


def _standing_scan_errors(
    replay: Replay, history: ScanHistory, raised: Iterable[str]
) -> dict[str, Absence]:
    """The scan errors to show. An old one stays away, as what cleared it may be forgotten."""
    showing = {*history.flagged, *raised}
    return {
        table: each
        for table, each in replay.flagged().items()
        if table in showing or each.entry.at > history.forgotten_until
    }


def _latest_checks(reports: list[Reported], replay: Replay) -> Iterator[tuple[Check, ScanRecord]]:
    for entry, checks, _ in reports:
        yield from ((check, entry) for check in checks if replay.reported_by[check.urn] is entry)


def _absences_to_report(
    replay: Replay, reports: list[Reported], scope: str, context: Context
) -> Iterator[tuple[Absence, bool]]:
    """The missing checks to give an error, each with whether that is new.

    An old scan that is read again, now without the scans around it, gains no new errors.
    """
    read_now = {report.entry.run for report in reports}
    flagged = replay.flagged()
    by_run = defaultdict(list)
    for absence in replay.absences:
        by_run[absence.entry.run].append(absence)
    for run in dict.fromkeys(
        [*by_run, *(each.entry.run for each in reports if each.entry.trouble)]
    ):
        earlier = context.memory.recall(ReportedAbsences, f"{scope} {run}")
        reported = set(earlier.subjects if earlier else ())
        for absence in by_run[run]:
            subject = absence.check or absence.table
            if absence.check:
                stands = replay.reported_by[absence.check].order < absence.entry.order
            else:
                stands = flagged.get(absence.table) is absence
            is_new = subject not in reported
            if (stands or (earlier is None and run in read_now)) if is_new else run in read_now:
                reported.add(subject)
                yield absence, is_new
        if earlier is None or reported != earlier.subjects:
            context.memory.remember(f"{scope} {run}", ReportedAbsences(reported))


def _scan_error(absence: Absence, names: SodaNames) -> Check:
    return Check(
        urn=names.scan_error(absence.table),
        table=absence.table_urn,
        tool=TOOL,
        kind="Scan",
        name=f"[{names.pipeline}] The Soda scan",
        pipeline=names.pipeline,
        properties={"pipeline": names.pipeline, "data_source": names.data_source},
        transient=True,
    )


def _error_result(absence: Absence, names: SodaNames) -> Result:
    entry = absence.entry
    cause = _cause(entry.trouble or Trouble(), absence.table)
    return Result(
        check=absence.check or names.scan_error(absence.table),
        table=absence.table_urn,
        at=entry.at,
        run=entry.run,
        outcome=Outcome.ERROR,
        message=f"The scan has no result for this check. {cause}" if absence.check else cause,
    )


def _cause(trouble: Trouble, table: str) -> str:
    lost = [each.name for each in trouble.lost if each.table in (table, "")]
    parts = [explain(trouble.errors, table, lost).rstrip(".")]
    if lost:
        parts.append(f"Not evaluated: {'; '.join(lost[:_NAMED_IN_A_MESSAGE])}")
    return ". ".join(filter(None, parts)) or "Soda reported errors; see the log of the scan"
