"""Keeps the changes that one reading brings, and leaves out what only looks like one.

- The first report of a scope or a job is the baseline, even if it comes in parts.
- A report that is corrected or completed takes back the change that it had seemed to bring.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from lineferry import clock
from lineferry.model import Check, Description, Job, Run, RunOutcome
from lineferry.pipeline.differences import Version, differences
from lineferry.store import Store
from lineferry.store.changes import ChangeKind, KeptChange
from lineferry.store.statements import SubjectRow

_RECENT_RUNS = 50

_Noticed = tuple[KeptChange, int]
"""A change, and the time from which on an opposite change is thereby shown to be wrong."""


class ChangeLog:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._noticed: list[_Noticed] = []
        self._new_checks: dict[int, list[KeptChange]] = defaultdict(list)
        self._of_jobs: dict[str, tuple[list[KeptChange], set[str]]] = {}
        """With the DAG runs in which the job had succeeded before this reading."""
        self._moved_on: set[int] = set()
        """The scopes in which a known subject was stated anew, or went."""

    def note_restated(self, row: SubjectRow, before: SubjectRow) -> None:
        if before.digest and (row.at > before.at or (before.is_current and not row.is_current)):
            self.note_moved_on(row.scope)

    def note_moved_on(self, scope: int) -> None:
        self._moved_on.add(scope)

    def note_new(self, row: SubjectRow, facts: Sequence[Description]) -> None:
        if row.is_current:
            self._new_checks[row.scope] += _of_checks(facts, "check_added", row.at)

    def note_replaced(
        self, row: SubjectRow, facts: Sequence[Description], before: SubjectRow
    ) -> None:
        """Note what `row` changes. Call it while the store has the statement of `before`."""
        self.note_restated(row, before)
        if before.retired_at is None and row.retired_at is not None:
            at = clock.now() if row.by_person else row.retired_at
            self._noticed += [(each, at) for each in _of_checks(facts, "check_removed", at)]
            if any(isinstance(each, Job) for each in facts):
                self._noticed += [(e, at) for e in differences(Version(facts, 0), Version((), at))]
        elif before.retired_at is not None and row.is_current:
            at = max(row.at, before.retired_at)
            self._noticed += [(each, at) for each in _of_checks(facts, "check_added", at)]
        # What format 1 recorded has no digest, and differs in whatever that release got wrong.
        elif row.is_current and before.digest and not all(isinstance(e, Check) for e in facts):
            self._compare(Version(self._store.statements.body(before).facts, before.at), row, facts)

    def save(self) -> None:
        """Store the changes. Call it once the reading's runs and results are recorded."""
        kept = self._store.changes
        for scope, added in self._new_checks.items():
            if added and (scope in self._moved_on or kept.has_reported_twice(scope, added[0].at)):
                self._noticed += [(each, each.at) for each in added]
        for job, (changes, successes) in self._of_jobs.items():
            self._noticed += self._since_first_run(job, changes, successes)
        if not self._noticed:
            return
        urns, earliest = {e.urn for e, _ in self._noticed}, min(at for _, at in self._noticed)
        latest = {(e.urn, str(e.change), e.item): e for e in kept.of(urns, earliest)}
        news, wrong = [], []
        for change, since in self._noticed:
            opposite = latest.get((change.urn, _opposite(change.change), change.item))
            if opposite and opposite.at >= since:
                wrong.append(opposite)
            else:
                news.append(change)
        kept.delete(wrong)
        kept.add(news)

    def _compare(self, old: Version, row: SubjectRow, facts: Sequence[Description]) -> None:
        changes = list(differences(old, Version(facts, row.at)))
        if changes and isinstance(job := old.main, Job):
            runs = self._store.runs.recent(job.urn, _RECENT_RUNS)
            # Without runs, it is known from a job event, or only by name from a DAG's outline.
            if runs or not (job.inputs or job.outputs):
                successes = {_round(run) for run in runs if run.outcome is RunOutcome.SUCCESS}
                self._of_jobs[job.urn] = (changes, successes)
                return
        self._noticed += [(each, each.at) for each in changes]

    def _since_first_run(
        self, job: str, changes: list[KeptChange], successes: set[str]
    ) -> list[_Noticed]:
        """A job's changes, unless this is its first run, during which its edges come to light."""
        if not (successes and (runs := self._store.runs.recent(job, _RECENT_RUNS))):
            return []
        current = _round(runs[0])
        began = min(run.started_at or run.at for run in runs if _round(run) == current)
        return [(each, began) for each in changes] if successes - {current} else []


def _round(run: Run) -> str:
    return run.parent or run.urn


def _opposite(kind: str) -> str:
    noun, _, verb = kind.partition("_")
    return {"added": f"{noun}_removed", "removed": f"{noun}_added"}.get(verb, "")


def _of_checks(facts: Sequence[Description], kind: ChangeKind, at: int) -> Iterator[KeptChange]:
    """A change for each check that a person wrote. Scan errors and monitors have none."""
    for fact in (each for each in facts if isinstance(each, Check)):
        # Here, so that an ingest in which no check comes or goes need not load the queries.
        from lineferry.queries.metrics import MONITOR_TOOL

        if not (fact.transient or fact.never_runs or fact.tool == MONITOR_TOOL):
            yield KeptChange(at=at, urn=fact.table, change=kind, name=fact.name, other=fact.urn)
