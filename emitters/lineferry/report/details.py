"""The checks, runs, changes and monitors of some nodes, and what led up to their failures."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

import msgspec

from lineferry.model import Outcome, Result, Run
from lineferry.queries import ChangeEntry, CheckStatus, Mute
from lineferry.queries.causes import Causes
from lineferry.queries.evidence import evidence
from lineferry.queries.graph import is_table
from lineferry.queries.history import change_entry, concerns
from lineferry.queries.metrics import Quantity
from lineferry.queries.mutes import bearing_on
from lineferry.queries.nodes import Nodes
from lineferry.report.links import web_link
from lineferry.report.records import (
    PageCheck,
    PageDetails,
    PageExplanation,
    PageFinding,
    PageMonitor,
    PageResult,
    PageRun,
)
from lineferry.store import Store
from lineferry.store.results import env_of

_FEWEST_RESULTS_OF_A_FAILURE = 100


class NodeDetails:
    """`length` is the most results, runs or measurements of one check, job or monitor."""

    def __init__(self, store: Store, nodes: Nodes, mutes: Sequence[Mute], length: int) -> None:
        self._store, self._nodes, self._graph = store, nodes, nodes.graph
        self._mutes = mutes
        self._length = length
        self._causes = Causes(store, nodes)

    def details(self, urns: Collection[str]) -> list[PageDetails]:
        store, tables = self._store, list(filter(is_table, urns))
        statuses = self._nodes.checks.statuses_on(tables, history=0)
        checks = self._checks([each for own in statuses.values() for each in own])
        monitors, failures = self._monitors(tables), self._nodes.runs.failures(urns)
        makers = {urn: self._nodes.runs.makers(urn) for urn in urns}
        all_makers = {maker for own in makers.values() for maker in own}
        runs, changes = store.recent.runs(all_makers, self._length), self._changes(all_makers)
        found = []
        for urn in urns:
            own = statuses.get(urn, [])
            made = sorted([run for e in makers[urn] for run in runs.get(e, ())], key=_time)
            changed = sorted([each for e in makers[urn] for each in changes.get(e, ())], key=_time)
            details = PageDetails(
                checks=[checks[each.urn] for each in own],
                monitors=monitors.get(urn, []),
                failed_runs=self._failed_runs(failures.get(urn, ())),
                runs=[_run(each) for each in made if concerns(each, urn, made)],
                changes=changed,
                mutes=list(bearing_on(self._mutes, urn, own, self._graph.writers.get(urn, ()))),
            )
            if changed:
                details.checks += self._removed_checks(urn, changed, checks)
            found.append(details)
        return found

    def explanations(self, urns: Collection[str]) -> list[PageExplanation | None]:
        """None for what does not fail."""
        failing, failures = set(self._causes.failing(urns)), self._nodes.runs.failures(urns)
        return [
            self._explained_table(urn, failures.get(urn, ()))
            if urn in failing
            else self._explained_task(failures[urn])
            if urn in failures
            else None
            for urn in urns
        ]

    def _explained_table(self, table: str, failures: Sequence[Run]) -> PageExplanation:
        cause = self._causes.described(table, with_risk=False)
        return PageExplanation(
            since=cause.since,
            last_good=cause.last_good,
            checks=[self._check(each, _last_finding(each.history)) for each in cause.checks],
            failed_runs=self._failed_runs(failures),
            changes=list(cause.changes),
            runs_before=[
                msgspec.structs.replace(run, url=web_link(run.url)) for run in cause.runs_before
            ],
        )

    def _explained_task(self, failures: Sequence[Run]) -> PageExplanation:
        since, last_good = min(map(self._nodes.runs.streak, failures), key=lambda each: each.since)
        return PageExplanation(since, last_good, failed_runs=self._failed_runs(failures))

    def _checks(self, statuses: Sequence[CheckStatus]) -> dict[str, PageCheck]:
        longer = max(self._length, _FEWEST_RESULTS_OF_A_FAILURE)
        found = {}
        for failing, length in ((False, self._length), (True, longer)):
            group = [each for each in statuses if each.health.failing is failing]
            results = self._store.recent.results([each.urn for each in group], length, _finding)
            for status in group:
                own = results.get(status.urn, [])
                found[status.urn] = check = self._check(status, own)
                check.is_cut = len(own) >= length
        return found

    def _check(self, status: CheckStatus, results: list[PageResult]) -> PageCheck:
        return PageCheck(
            status.name,
            status.tool,
            status.health,
            results,
            description=status.description,
            column=status.column,
            pipeline=status.pipeline,
            logic=status.logic,
            failing_since=status.failing_since,
            usual_interval=status.usual_interval,
            advice=status.advice,
            muted=bool(self._mutes and bearing_on(self._mutes, status.table, [status], ())),
        )

    def _removed_checks(
        self, table: str, changes: Sequence[ChangeEntry], current: Collection[str]
    ) -> Iterator[PageCheck]:
        """Their results are part of the table's past too."""
        removed = {each.other: each.name for each in changes if each.change == "check_removed"}
        for urn, name in removed.items():
            if urn and urn not in current and is_table(table):
                results = self._store.timeline.results([urn], env_of(table), 0)
                yield PageCheck(name, results=_results(results[-self._length :]))

    def _failed_runs(self, failures: Sequence[Run]) -> list[PageRun]:
        """Each failed instance of a mapped task is one. The newest come first."""
        found, starts = [], {}
        for run in sorted(failures, key=_time, reverse=True):
            if (key := (run.of, run.env)) not in starts:
                starts[key] = self._nodes.runs.streak(run).since
            found.append(_run(run, starts[key]))
        return found

    def _changes(self, urns: Collection[str]) -> Mapping[str, list[ChangeEntry]]:
        found = defaultdict(list)
        for change in self._store.changes.of(urns, 0):
            found[change.urn].append(change_entry(change, self._graph))
        return found

    def _monitors(self, tables: Collection[str]) -> Mapping[str, list[PageMonitor]]:
        watched = [each for each in self._store.monitors.on_any(tables) if each.is_current]
        points = self._store.recent.points([each.check_urn for each in watched], self._length)
        found = defaultdict(list)
        for each in sorted(watched, key=lambda each: (each.metric, each.source)):
            is_gap = each.quantity == Quantity.GAP
            # A table's first update ends no gap.
            if own := [point for point in points.get(each.check_urn, ()) if point[1] or not is_gap]:
                in_seconds = is_gap or each.quantity == Quantity.DURATION
                found[each.table_urn].append(PageMonitor(each.metric, each.source, in_seconds, own))
        return found


def _time(entry: Run | ChangeEntry) -> int:
    return entry.at


def _last_finding(newest_first: Sequence[Result]) -> list[PageResult]:
    return _results([each for each in newest_first if each.outcome is not Outcome.SKIPPED][:1])


def _results(results: Sequence[Result]) -> list[PageResult]:
    return [(each.at, _finding(each)) for each in results]


def _finding(result: Result) -> PageFinding:
    value = result.failing_rows if result.value is None else result.value
    finding = (result.verdict, value, evidence(result), web_link(result.url))
    return PageFinding(msgspec.json.encode(finding))


def _run(run: Run, failing_since: int | None = None) -> PageRun:
    return PageRun(
        run.at,
        None if is_table(run.of) else run.of,
        run.outcome,
        run.started_at,
        run.attempt,
        run.map_index,
        run.env,
        run.error,
        web_link(run.url),
        failing_since,
    )
