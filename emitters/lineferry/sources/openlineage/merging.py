"""Merges observations with what the store remembers, and restates whatever they touch."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import msgspec

from lineferry import clock
from lineferry.model import (
    Fact,
    Flow,
    Inventory,
    MemoryRecord,
    Profile,
    Retirement,
    RunOutcome,
    Statement,
    Table,
    TableRetired,
)
from lineferry.naming import urns
from lineferry.sources import Context, ScopedFact, within
from lineferry.sources.base import RetiredEnv
from lineferry.sources.memory import RecordCache
from lineferry.sources.openlineage.checks import check_facts, check_urn
from lineferry.sources.openlineage.dbt_tests import DbtTestResults
from lineferry.sources.openlineage.details import add_details, labels, ranked, tagged, text
from lineferry.sources.openlineage.instances import InstanceFindings
from lineferry.sources.openlineage.job_checks import JobChecks
from lineferry.sources.openlineage.passages import Passage
from lineferry.sources.openlineage.records import (
    Details,
    EventFacts,
    ReportedCheck,
    RunIdentity,
    TableNote,
)
from lineferry.sources.openlineage.rounds import Round
from lineferry.sources.openlineage.state import JobState, RunState
from lineferry.sources.openlineage.transient import is_key

_AWAITING = "its run is held back until the START event comes, which names its DAG run and try"


class _FlowState(MemoryRecord):
    stored_as = "openlineage flow"

    name: str
    details: Details = {}
    at: int = 0


class _RunOfEventId(MemoryRecord):
    """What an OpenLineage run id stands for in Airflow, and all that waits to learn it."""

    stored_as = "openlineage id"
    lasting = False

    place: RunIdentity | None = None
    waiting: list[EventFacts] = []
    children: set[str] = set()


def merge(
    observations: Sequence[EventFacts], context: Context, naming: str = ""
) -> Iterator[ScopedFact]:
    """The facts that follow from the observations and from all that is remembered.

    Nothing is read until the first fact is drawn, inside the store's transaction.

    A flow and its jobs are in a scope named after the flow, and a job's checks and runs in one
    named after the job. Many jobs may speak of one table, so each table is a scope of its own.
    """
    merger = _Merger(context, naming)
    for seen in sorted(observations, key=lambda seen: not _names_its_run(seen)):
        merger.add(seen)
    yield from merger.facts()


def _names_its_run(seen: EventFacts) -> bool:
    return bool(seen.place and seen.place.airflow and seen.place.run)


def _key_in(env: str, key: str, find: Callable[[str], Round | RunState | JobChecks | None]) -> str:
    """The key in that env. Of two envs that use one id, the first has the plain key."""
    first = find(key)
    return key if first is None or not env or first.env in ("", env) else f"{env} {key}"


class _Merger:
    def __init__(self, context: Context, naming: str) -> None:
        memory = context.memory
        self._context = context
        self._naming = naming
        self._tables = RecordCache(memory, TableNote)
        self._flows = RecordCache(memory, _FlowState)
        self._jobs = RecordCache(memory, JobState)
        self._old_rounds = RecordCache(memory, Round)
        self._passages = RecordCache(memory, Passage)
        self._runs = RecordCache(memory, RunState)
        self._ids = RecordCache(memory, _RunOfEventId)
        self._instances = RecordCache(memory, InstanceFindings)
        self._job_checks = RecordCache(memory, JobChecks)
        self._retired_envs = RecordCache(memory, RetiredEnv)
        self._checks_of: dict[str, set[str]] = defaultdict(set)
        """For each job with a run among the observations, its keys in `_job_checks`."""
        self._findings: list[tuple[ReportedCheck, str]] = []
        self._dbt = DbtTestResults(context, self._jobs.get)
        self._dbt_jobs: set[str] = set()
        self._profiles: list[Profile] = []
        self._task_lists: list[tuple[str, Inventory]] = []

    def add(self, seen: EventFacts) -> None:
        self._add_tables(seen)
        seen = self._without_dbt_tests(seen)
        known = self._ids.get(seen.run_id) if seen.run_id else None
        if seen.place and _names_its_run(seen):
            self._add_run_id(seen.run_id, seen.place)
            self._add_placed(seen, seen.place)
        elif known and known.place:
            self._add_placed(seen, known.place)
        elif seen.awaits_start:
            self._hold(seen)
        elif seen.place:
            self._add_placed(seen, seen.place)
        else:
            self._findings += [(finding, seen.checker) for finding in seen.findings]

    def facts(self) -> Iterator[ScopedFact]:
        for urn, flow in self._flows.edited.items():
            about, url = text(flow.details, "description"), text(flow.details, "url") or None
            described = Flow(urn, flow.name, about, url, labels=labels(flow.details))
            yield urn, Statement(urn, (described,), flow.at)
        for urn, job in self._jobs.edited.items():
            self._shed_rounds(urn, job)
            described_job = job.job(urn, partial(self._passage_read_by, urn))
            yield job.flow, Statement(urn, (described_job,), job.at)
        yield from self._task_lists
        for run in self._runs.edited.values():
            yield from within(run.place.job or run.place.flow, self._run_facts(run))
        yield from self._check_facts()
        yield from self._dbt.facts(list(self._runs.edited.values()))
        yield from self._renamed_assets()
        for urn, note in self._tables.edited.items():
            table = _table(urn, note)
            yield _table_subject(urn), Statement(_table_subject(urn), (table,), note.at)
        yield from ((_table_subject(profile.urn), profile) for profile in self._profiles)
        for known in self._ids.edited.values():
            for seen in known.waiting:
                self._context.notices.warn(seen.subject, _AWAITING)
        caches = self._tables, self._flows, self._jobs, self._old_rounds, self._runs, self._ids
        for cache in (*caches, self._instances, self._job_checks, self._passages):
            cache.save()

    def _without_dbt_tests(self, seen: EventFacts) -> EventFacts:
        """The event without dbt's tests, which go to their project and not to the job."""
        tests = [each for each in seen.findings if self._dbt.takes(each)]
        if not (tests or seen.cosmos):
            return seen
        job = seen.place.job if seen.place else ""
        self._dbt_jobs.add(job)
        # dbt-ol repeats a run's results in its START event.
        self._dbt.add([] if seen.starts else tests, job, seen.cosmos, seen.env)
        others = [each for each in seen.findings if not self._dbt.takes(each)]
        return msgspec.structs.replace(seen, findings=others)

    def _renamed_assets(self) -> Iterator[ScopedFact]:
        """Retire the datasets that the first release made of Cosmos's DuckDB Assets."""
        for urn in self._context.namer.corrections:
            subject = _table_subject(urn)
            if urns.dataset_parts(urn).platform == "airflow" and self._context.recorded.scope_of(
                subject
            ):
                yield from within(subject, (Retirement(subject), TableRetired(urn, clock.now())))

    def _shed_rounds(self, urn: str, job: JobState) -> None:
        for key, each in list(job.rounds.items()):
            if (retired := self._retired_envs.get(each.env)) and each.at <= retired.at:
                del job.rounds[key]
        for key, old in job.shed().items():
            if not old.provisional:
                self._old_rounds.put(f"{urn} {key}", old)

    def _run_facts(self, run: RunState) -> Iterator[Fact]:
        yield run.run(self._parent_of(run))
        yield from run.updates()
        for finding in run.early_findings.values() if run.producer_ended else ():
            self._add_finding(finding, run.place)
        if checks := self._checks_in(run.env, run.place):
            checks.add_run(run)

    def _check_facts(self) -> Iterator[ScopedFact]:
        for key, instances in self._instances.edited.items():
            job_urn = key.partition("\n")[0]
            self._findings += [(finding, job_urn) for finding in instances.verdicts()]
        errors = [(job, error) for job in self._checks_of for error in self._crash_errors(job)]
        for finding, job in sorted(self._findings, key=lambda each: each[0].at):
            yield from within(job or _table_subject(finding.table), check_facts(finding, job))
        for job, error in errors:
            # The check is known, and a run that lacks it says nothing new of its definition.
            yield from ((job, e) for e in check_facts(error, job) if not isinstance(e, Statement))
        yield from self._check_inventories()

    def _check_inventories(self) -> Iterator[ScopedFact]:
        """Each job's inventory: all the checks it ever reported, less those seen to be gone."""
        reported = defaultdict(set)
        for finding, job in self._findings:
            reported[job].add(check_urn(finding, job))
        for job, state in self._jobs.edited.items():
            records = [self._job_checks.edited[key] for key in self._checks_of.get(job, ())]
            if known := reported[job].union(*(record.checks for record in records)):
                known.update(self._context.recorded.subjects_in(job))
                yield job, Inventory(state.at, known.difference(*(e.gone() for e in records)))

    def _crash_errors(self, job: str) -> Iterator[ReportedCheck]:
        for key in sorted(self._checks_of[job]):
            checks = self._job_checks.edited[key]
            checks.forget_renamed(self._context.namer.aliased)
            if job in self._dbt_jobs:  # The first release kept dbt's tests here.
                checks.forget_undeclared()
            yield from checks.settle()

    def _checks_in(self, env: str, place: RunIdentity) -> JobChecks | None:
        """The record of the job's checks. A mapped task has none: its work differs each day."""
        if not place.job or place.map_index >= 0:
            return None
        key = _key_in(env, place.job, self._job_checks.get)
        self._checks_of[place.job].add(key)
        self._job(place, 0)
        checks = self._job_checks.edit(key, JobChecks)
        checks.env = checks.env or env
        return checks

    def _add_tables(self, seen: EventFacts) -> None:
        for urn, news in seen.tables.items():
            note = self._tables.edit(urn, TableNote)
            note.at = max(note.at, seen.at)
            if news.columns and _schema_rank(news) > _schema_rank(note):
                note.columns, note.columns_at = news.columns, news.columns_at
            add_details(note.details, news.details)
        for urn, (rows, size) in seen.sizes.items():
            self._profiles.append(Profile(urn, seen.at, rows, size_in_bytes=size))

    def _add_run_id(self, run_id: str, place: RunIdentity) -> None:
        known = self._ids.get(run_id) or _RunOfEventId()
        if known.place == place:
            return
        self._ids.put(run_id, _RunOfEventId(place))
        for seen in known.waiting:
            if seen.place and seen.place.job:
                self._job(seen.place, seen.at).rounds.pop(_provisional_key(seen), None)
            self._add_placed(seen, place)
        for child in known.children:
            if run := self._runs.get(child):
                self._runs.put(child, run)

    def _hold(self, seen: EventFacts) -> None:
        """Keep the run until its START comes. A known task gets its edges and checks now."""
        seen = msgspec.structs.replace(seen, tables={}, sizes={})
        known = self._ids.edit(seen.run_id, _RunOfEventId)
        if seen not in known.waiting:
            known.waiting.append(seen)
        if seen.place and seen.place.job:
            self._flow(seen.place, seen.at)
            rounds, key = self._job(seen.place, seen.at).rounds, _provisional_key(seen)
            stand_in = rounds.setdefault(key, Round(provisional=True, env=seen.env))
            outcomes = {each.outcome for each in known.waiting} - {None}
            stand_in.add(seen, seen.place, succeeded=outcomes == {RunOutcome.SUCCESS})
            self._findings += [(finding, seen.place.job) for finding in seen.findings]

    def _add_placed(self, seen: EventFacts, place: RunIdentity) -> None:
        add_details(self._flow(place, seen.at).details, seen.flow_details)
        if seen.outline:
            self._add_task_list(seen, place)
        succeeded = True
        if place.run:
            run = self._add_run(seen, place)
            succeeded = run.outcome is RunOutcome.SUCCESS and not run.partial
        else:
            self._findings += [(finding, place.job) for finding in seen.findings]
        if not place.job:
            return
        job = self._job(place, seen.at)
        add_details(job.details, seen.job_details)
        # A job event that lists no tables describes the job, and says nothing of its edges.
        if place.run or seen.edges.inputs or seen.edges.outputs:
            its_round = self._round(job, place, seen.env)
            its_round.add(seen, place, succeeded=succeeded)
            self._add_passages(its_round)

    def _add_passages(self, made: Round) -> None:
        """Keep how the round made each transient dataset, and restate the jobs that read one."""
        for key in filter(is_key, made.edges.outputs):
            passage = self._passages.edit(f"{made.env} {key}", Passage)
            passage.add(made.at, made.edges, key)
            for urn in passage.readers:
                if reader := self._jobs.get(urn):
                    self._jobs.put(urn, reader)

    def _passage_read_by(self, job: str, env: str, key: str) -> Passage:
        passage = self._passages.edit(f"{env} {key}", Passage)
        passage.readers.add(job)
        return passage

    def _add_task_list(self, seen: EventFacts, place: RunIdentity) -> None:
        """Take the tasks that the start of a DAG run lists as the DAG's inventory."""
        subjects = {place.flow}
        for task, before in seen.outline.items():
            listed = RunIdentity(place.flow, place.flow_name, urns.job(place.flow, task), task)
            add_details(self._job(listed, seen.at).details, ranked({"after": before}, seen.at))
            subjects.add(listed.job)
        self._task_lists.append((place.flow, Inventory(seen.at, subjects)))

    def _round(self, job: JobState, place: RunIdentity, env: str) -> Round:
        def find(key: str) -> Round | None:
            return job.rounds.get(key) or self._old_rounds.get(f"{place.job} {key}")

        key = _key_in(env, place.round, find)
        job.rounds[key] = found = find(key) or Round(naming=self._naming)
        found.env = found.env or env
        found.follow(self._naming)
        return found

    def _add_run(self, seen: EventFacts, place: RunIdentity) -> RunState:
        key = _key_in(seen.env, place.run, self._runs.get)
        run = self._runs.edit(key, lambda: RunState(place, naming=self._naming))
        run.env = run.env or seen.env
        run.add(seen, place, self._naming)
        for finding in seen.findings:
            check = check_urn(finding, place.job)
            if not seen.starts:
                run.reported.add(check)
                run.early_findings.pop(check, None)
                self._add_finding(finding, place)
                if checks := self._checks_in(run.env, place):
                    checks.add_report(check, finding, place.run, declared=seen.declared)
            elif check not in run.reported:
                run.early_findings[check] = finding
        return run

    def _add_finding(self, finding: ReportedCheck, place: RunIdentity) -> None:
        if place.map_index < 0:
            self._findings.append((finding, place.job))
        else:
            key = f"{place.job}\n{place.round} {check_urn(finding, place.job)}"
            self._instances.edit(key, InstanceFindings).add(place.map_index, finding)

    def _parent_of(self, run: RunState) -> str | None:
        """The parent run's URN, which for an Airflow task does not follow from its id."""
        if run.place.parent or not run.parent_id:
            return run.place.parent
        known = self._ids.get(run.parent_id)
        if known and known.place:
            return known.place.run
        parent = urns.run(run.parent_id)
        if not self._runs.get(parent):
            self._ids.edit(run.parent_id, _RunOfEventId).children.add(run.place.run)
        return parent

    def _flow(self, place: RunIdentity, at: int) -> _FlowState:
        flow = self._flows.edit(place.flow, lambda: _FlowState(place.flow_name))
        flow.at = max(flow.at, at)
        return flow

    def _job(self, place: RunIdentity, at: int) -> JobState:
        job = self._jobs.edit(place.job, lambda: JobState(place.flow, place.job_name))
        job.at = max(job.at, at)
        return job


def _table(urn: str, note: TableNote) -> Table:
    columns = tagged(note.columns, note.details)
    return Table(
        urn,
        columns[: len(note.columns)],
        labels(note.details),
        description=text(note.details, "description"),
        tagged_columns=tuple(each for each in columns if each.labels.tags),
    )


def _table_subject(urn: str) -> str:
    return f"openlineage {urn}"


def _provisional_key(seen: EventFacts) -> str:
    return f"awaiting {seen.run_id}"


def _schema_rank(note: TableNote) -> tuple[int, int, bytes]:
    return note.columns_at, len(note.columns), msgspec.json.encode(note.columns)
