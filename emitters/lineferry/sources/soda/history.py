"""Sets new scans against the remembered ones, and yields all that follows from them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from lineferry.model import Check, Fact, Outcome, Result, Retirement, Statement
from lineferry.naming import urns
from lineferry.sources import Context
from lineferry.sources.soda.checks import TOOL, Reported, ScanReader
from lineferry.sources.soda.logs import explain
from lineferry.sources.soda.naming import SodaNames
from lineferry.sources.soda.records import FileCheck, ScanHistory, ScanRecord, Trouble
from lineferry.sources.soda.replay import Absence, Replay

_NAMED_IN_A_MESSAGE = 10
_MOVED = (
    "its checks have moved, with their history; "
    "if these are two tables, scan each under a pipeline name of its own"
)


def facts_of(
    readers: Sequence[ScanReader], context: Context, *, warning_fails: bool
) -> Iterator[Fact]:
    """`readers` share a pipeline and a data source. This belongs in the store's transaction."""
    names = readers[0].names
    scope = urns.guid({"env": names.env, "pipeline": names.pipeline, "source": names.data_source})
    ledger = context.memory.recall(f"soda {scope}", ScanHistory) or ScanHistory()
    reports = _reports(readers, ledger, warning_fails)
    _warn_of_moves(ledger, reports, context)
    entries = {entry.run: entry for entry in (*ledger.entries, *(each.entry for each in reports))}
    replay = Replay(entries.values())
    absences = list(_absences_to_report(replay, reports, scope, context))
    raised = {each.table: each for each, is_new in absences if is_new and not each.check}
    standing = _standing_scan_errors(replay, ledger, raised.keys())
    # A file sink starts empty each time, so it needs even an error that was cleared long ago.
    repeated = {each.table: each for each, _ in absences if context.read_again and not each.check}
    scan_errors = repeated | raised | standing

    yield from _statements(reports, replay)
    yield from (_scan_error_statement(each, names) for each in scan_errors.values())
    yield from (result for report in reports for result in report.results)
    yield from (_error_result(each, names) for each, _ in absences)
    yield from (Retirement(urn, at) for urn, at in replay.retired_at.items())
    cleared = {*ledger.flagged, *scan_errors} - standing.keys()
    yield from (Retirement(names.scan_error(table)) for table in sorted(cleared))

    files = {reader.run: reader.file for reader in readers}
    for entry in replay.unplaced:
        if entry.run in files and entry.trouble:
            reason = f"no table is known to show this scan's error: {_cause(entry.trouble, '')}"
            context.notices.warn(files[entry.run], reason)
    kept = replay.worth_keeping()
    forgotten = (entry.at for run, entry in entries.items() if run not in kept)
    until = max([ledger.forgotten_until, *forgotten])
    context.memory.remember(f"soda {scope}", ScanHistory([*kept.values()], sorted(standing), until))


def _warn_of_moves(ledger: ScanHistory, reports: list[Reported], context: Context) -> None:
    """A check's identity has no database in it, so two databases may take turns at one check."""
    known = sorted(ledger.entries, key=lambda entry: entry.order)
    tables = {claim.urn: claim.table_urn for claim in _claims_in(known)}
    for claim in _claims_in(report.entry for report in reports):
        if (before := tables.get(claim.urn)) and before != claim.table_urn:
            move = " to ".join(map(urns.readable_name, (before, claim.table_urn)))
            context.notices.warn(move, _MOVED)
        tables[claim.urn] = claim.table_urn


def _claims_in(entries: Iterable[ScanRecord]) -> Iterator[FileCheck]:
    return (claim for entry in entries for claims in entry.files.values() for claim in claims)


def _standing_scan_errors(
    replay: Replay, ledger: ScanHistory, raised: Iterable[str]
) -> dict[str, Absence]:
    """An old error that is not showing stays away: the scan that cleared it may be forgotten."""
    showing = {*ledger.flagged, *raised}
    return {
        table: each
        for table, each in replay.flagged().items()
        if table in showing or each.entry.at > ledger.forgotten_until
    }


def _reports(
    readers: Sequence[ScanReader], ledger: ScanHistory, warning_fails: bool
) -> list[Reported]:
    distinct = {reader.run: reader for reader in readers}.values()
    reports = [
        reader.report({}, warning_fails=warning_fails) for reader in distinct if not reader.trouble
    ]
    whole = [entry for entry in ledger.entries if not entry.trouble]
    whole += [report.entry for report in reports]
    reports += [
        reader.report(_numbering(whole, reader.at), warning_fails=warning_fails)
        for reader in distinct
        if reader.trouble
    ]
    return sorted(reports, key=lambda report: report.entry.order)


def _numbering(entries: list[ScanRecord], at: int) -> dict[int, str]:
    """Each check's URN in the last of `entries` before `at`, or else in the first after it."""
    best_last = sorted(entries, key=lambda entry: (entry.at <= at, -abs(entry.at - at), entry.run))
    return {
        claim.fingerprint: claim.urn
        for entry in best_last
        for claims in entry.files.values()
        for claim in reversed(claims)
    }


def _statements(reports: list[Reported], replay: Replay) -> Iterator[Statement]:
    for entry, checks, _ in reports:
        for check in checks:
            if replay.reported_by[check.urn] is entry:
                # Strictly older than its retirement, even if both scans ran within one second.
                at = entry.at - (check.urn in replay.retired_at)
                yield Statement(check.urn, (check,), at)


def _absences_to_report(
    replay: Replay, reports: list[Reported], scope: str, context: Context
) -> Iterator[tuple[Absence, bool]]:
    """An old scan that is read again, now without the scans around it, gains no new errors."""
    read_now = {report.entry.run for report in reports}
    flagged = replay.flagged()
    by_run = defaultdict(list)
    for absence in replay.absences:
        by_run[absence.entry.run].append(absence)
    for run in dict.fromkeys(
        [*by_run, *(each.entry.run for each in reports if each.entry.trouble)]
    ):
        key = f"soda {scope} {run}"
        earlier = context.memory.recall(key, set[str])
        reported = set(earlier or ())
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
        if reported != earlier:
            context.memory.remember(key, reported, lasting=False)


def _scan_error_statement(absence: Absence, names: SodaNames) -> Statement:
    check = Check(
        urn=names.scan_error(absence.table),
        table=absence.table_urn,
        tool=TOOL,
        kind="Scan",
        name=f"[{names.pipeline}] The Soda scan",
        pipeline=names.pipeline,
        properties={"pipeline": names.pipeline, "data_source": names.data_source},
        transient=True,
    )
    return Statement(check.urn, (check,))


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
