"""Merges observations with what the store remembers, and restates whatever they touch."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, TypeVar

import msgspec

from lineferry.model import Fact, Flow, Profile, Retirement, RunOutcome, Statement, Table
from lineferry.naming import urns
from lineferry.sources import Context, Memory
from lineferry.sources.openlineage.absences import UsualChecks
from lineferry.sources.openlineage.checks import check_facts, check_urn
from lineferry.sources.openlineage.details import add_details, labels, ranked, text
from lineferry.sources.openlineage.instances import InstanceFindings
from lineferry.sources.openlineage.records import (
    Details,
    EventFacts,
    Remembered,
    ReportedCheck,
    RunIdentity,
    TableNote,
)
from lineferry.sources.openlineage.state import JobState, Round, RunState

T = TypeVar("T")

_AWAITING = "its run is held back until the START event comes, which names its DAG run and try"


class _FlowState(Remembered):
    name: str
    details: Details = {}


class _Anchor(Remembered):
    """What an OpenLineage run id stands for in Airflow, and all that waits to learn it."""

    place: RunIdentity | None = None
    waiting: list[EventFacts] = []
    children: set[str] = set()


class _Shelf(Generic[T]):
    """One kind of record in the memory. Each is decoded once, and written back if it was taken."""

    def __init__(self, memory: Memory, label: str, kind: type[T], *, lasting: bool) -> None:
        self._memory = memory
        self._prefix = f"openlineage {label} "
        self._kind = kind
        self._lasting = lasting
        self._known: dict[str, T | None] = {}
        self.taken: dict[str, T] = {}

    def look(self, key: str) -> T | None:
        if key not in self._known:
            self._known[key] = self._memory.recall(self._prefix + key, self._kind)
        return self._known[key]

    def take(self, key: str, new: Callable[[], T]) -> T:
        return self.put(key, self.look(key) or new())

    def put(self, key: str, record: T) -> T:
        self._known[key] = self.taken[key] = record
        return record

    def save(self) -> None:
        for key, record in self.taken.items():
            self._memory.remember(self._prefix + key, record, lasting=self._lasting)


def merge(observations: Sequence[EventFacts], context: Context, naming: str = "") -> Iterator[Fact]:
    """Nothing is read until the first fact is drawn, inside the store's transaction."""
    merger = _Merger(context, naming)
    for seen in sorted(observations, key=lambda seen: not _is_anchor(seen)):
        merger.add(seen)
    yield from merger.facts()


def _is_anchor(seen: EventFacts) -> bool:
    return bool(seen.place and seen.place.airflow and seen.place.run)


class _Merger:
    def __init__(self, context: Context, naming: str) -> None:
        memory = context.memory
        self._notices = context.notices
        self._aliased = context.namer.aliased
        self._naming = naming
        self._tables = _Shelf(memory, "table", TableNote, lasting=True)
        self._flows = _Shelf(memory, "flow", _FlowState, lasting=True)
        self._jobs = _Shelf(memory, "job", JobState, lasting=True)
        self._old_rounds = _Shelf(memory, "round", Round, lasting=False)
        self._runs = _Shelf(memory, "run", RunState, lasting=False)
        self._anchors = _Shelf(memory, "id", _Anchor, lasting=False)
        self._instances = _Shelf(memory, "instances", InstanceFindings, lasting=False)
        self._usual = _Shelf(memory, "checks", UsualChecks, lasting=False)
        self._findings: list[tuple[ReportedCheck, str]] = []
        self._reports: dict[str, list[tuple[str, ReportedCheck, bool]]] = defaultdict(list)
        """By run, each check's URN and finding, and whether the event was a declared one."""
        self._profiles: list[Profile] = []

    def add(self, seen: EventFacts) -> None:
        self._add_tables(seen)
        anchor = self._anchors.look(seen.run_id) if seen.run_id else None
        if seen.place and _is_anchor(seen):
            self._add_anchor(seen.run_id, seen.place)
            self._add_placed(seen, seen.place)
        elif anchor and anchor.place:
            self._add_placed(seen, anchor.place)
        elif seen.awaits_start:
            self._hold(seen)
        elif seen.place:
            self._add_placed(seen, seen.place)
        else:
            self._findings += [(finding, seen.checker) for finding in seen.findings]

    def facts(self) -> Iterator[Fact]:
        for urn, note in self._tables.taken.items():
            yield Statement(f"openlineage {urn}", (Table(urn, note.columns, labels(note.details)),))
        for urn, flow in self._flows.taken.items():
            about, url = text(flow.details, "description"), text(flow.details, "url") or None
            yield Statement(urn, (Flow(urn, flow.name, about, url, labels=labels(flow.details)),))
        for urn, job in self._jobs.taken.items():
            for key, old in job.shed().items():
                if not old.provisional:
                    self._old_rounds.put(f"{urn} {key}", old)
            yield Statement(urn, (job.job(urn),))
        for run in self._runs.taken.values():
            yield run.run(self._parent_of(run))
            yield from run.updates()
            for finding in run.early_findings.values() if run.producer_ended else ():
                self._add_finding(finding, run.place)
        retirements = list(self._settle_absences())
        yield from self._check_facts()
        yield from retirements
        yield from self._profiles
        for anchor in self._anchors.taken.values():
            for seen in anchor.waiting:
                self._notices.warn(seen.subject, _AWAITING)
        shelves = self._tables, self._flows, self._jobs, self._old_rounds, self._runs, self._anchors
        for shelf in (*shelves, self._instances, self._usual):
            shelf.save()

    def _settle_absences(self) -> Iterator[Retirement]:
        for urn, run in sorted(self._runs.taken.items(), key=lambda each: each[1].began_at):
            # A map index stands for other work each day, so nothing can be expected of it.
            job = run.place.job if run.place.map_index < 0 else ""
            if not (job and (urn in self._reports or self._usual.look(job))):
                continue
            usual = self._usual.take(job, UsualChecks)
            usual.forget_renamed(self._aliased)
            for check, finding, declared in self._reports[urn]:
                usual.add(check, finding, declared=declared)
            for consequence in usual.settle(run):
                if isinstance(consequence, ReportedCheck):
                    self._findings.append((consequence, job))
                else:
                    yield consequence

    def _check_facts(self) -> Iterator[Fact]:
        for key, instances in self._instances.taken.items():
            job_urn = key.partition("\n")[0]
            self._findings += [(finding, job_urn) for finding in instances.verdicts()]
        for finding, job_urn in sorted(self._findings, key=lambda each: each[0].at):
            yield from check_facts(finding, job_urn)

    def _add_tables(self, seen: EventFacts) -> None:
        for urn, news in seen.tables.items():
            note = self._tables.take(urn, TableNote)
            if news.columns and _schema_rank(news) > _schema_rank(note):
                note.columns, note.columns_at = news.columns, news.columns_at
            add_details(note.details, news.details)
        for urn, (rows, size) in seen.sizes.items():
            self._profiles.append(Profile(urn, seen.at, rows, size_in_bytes=size))

    def _add_anchor(self, run_id: str, place: RunIdentity) -> None:
        anchor = self._anchors.look(run_id) or _Anchor()
        if anchor.place == place:
            return
        self._anchors.put(run_id, _Anchor(place))
        for seen in anchor.waiting:
            if seen.place and seen.place.job:
                self._job(seen.place).rounds.pop(_provisional_key(seen), None)
            self._add_placed(seen, place)
        for child in anchor.children:
            if run := self._runs.look(child):
                self._runs.put(child, run)

    def _hold(self, seen: EventFacts) -> None:
        """The run must wait, but if the task is beyond doubt, its edges and checks need not."""
        seen = msgspec.structs.replace(seen, tables={}, sizes={})
        anchor = self._anchors.take(seen.run_id, _Anchor)
        if seen not in anchor.waiting:
            anchor.waiting.append(seen)
        if seen.place and seen.place.job:
            self._flow(seen.place)
            rounds, key = self._job(seen.place).rounds, _provisional_key(seen)
            stand_in = rounds.setdefault(key, Round(provisional=True))
            outcomes = {each.outcome for each in anchor.waiting} - {None}
            stand_in.add(seen, seen.place, succeeded=outcomes == {RunOutcome.SUCCESS})
            self._findings += [(finding, seen.place.job) for finding in seen.findings]

    def _add_placed(self, seen: EventFacts, place: RunIdentity) -> None:
        add_details(self._flow(place).details, seen.flow_details)
        for task, before in seen.outline.items():
            outlined = RunIdentity(place.flow, place.flow_name, urns.job(place.flow, task), task)
            add_details(self._job(outlined).details, ranked({"after": before}, seen.at))
        succeeded = True
        if place.run:
            run = self._add_run(seen, place)
            succeeded = run.outcome is RunOutcome.SUCCESS and not run.partial
        else:
            self._findings += [(finding, place.job) for finding in seen.findings]
        if not place.job:
            return
        job = self._job(place)
        add_details(job.details, seen.job_details)
        # A job event that lists no tables describes the job, and says nothing of its edges.
        if place.run or seen.edges.inputs or seen.edges.outputs:
            if place.round not in job.rounds:
                old = self._old_rounds.look(f"{place.job} {place.round}")
                job.rounds[place.round] = old or Round(naming=self._naming)
            job.rounds[place.round].follow(self._naming)
            job.rounds[place.round].add(seen, place, succeeded=succeeded)

    def _add_run(self, seen: EventFacts, place: RunIdentity) -> RunState:
        run = self._runs.take(place.run, lambda: RunState(place, naming=self._naming))
        run.add(seen, place, self._naming)
        for finding in seen.findings:
            check = check_urn(finding, place.job)
            if not seen.starts:
                run.reported.add(check)
                run.early_findings.pop(check, None)
                self._reports[place.run].append((check, finding, seen.declared))
                self._add_finding(finding, place)
            elif check not in run.reported:
                run.early_findings[check] = finding
        return run

    def _add_finding(self, finding: ReportedCheck, place: RunIdentity) -> None:
        if place.map_index < 0:
            self._findings.append((finding, place.job))
        else:
            key = f"{place.job}\n{place.round} {check_urn(finding, place.job)}"
            self._instances.take(key, InstanceFindings).add(place.map_index, finding)

    def _parent_of(self, run: RunState) -> str | None:
        """A parent that turns out to be an Airflow task has another URN than its id suggests."""
        if run.place.parent or not run.parent_id:
            return run.place.parent
        anchor = self._anchors.look(run.parent_id)
        if anchor and anchor.place:
            return anchor.place.run
        parent = urns.run(run.parent_id)
        if not self._runs.look(parent):
            self._anchors.take(run.parent_id, _Anchor).children.add(run.place.run)
        return parent

    def _flow(self, place: RunIdentity) -> _FlowState:
        return self._flows.take(place.flow, lambda: _FlowState(place.flow_name))

    def _job(self, place: RunIdentity) -> JobState:
        return self._jobs.take(place.job, lambda: JobState(place.flow, place.job_name))


def _provisional_key(seen: EventFacts) -> str:
    return f"awaiting {seen.run_id}"


def _schema_rank(note: TableNote) -> tuple[int, int, bytes]:
    return note.columns_at, len(note.columns), msgspec.json.encode(note.columns)
