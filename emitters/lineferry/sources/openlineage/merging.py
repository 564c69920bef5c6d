"""Merges observations with what the store remembers, and restates whatever they touch.

This module has the flows, jobs and runs. `merging_checks` and `merging_tables` have the rest.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import msgspec

from lineferry.model import Flow, Inventory, MemoryRecord, RunOutcome, Statement
from lineferry.naming import urns
from lineferry.sources import Context, ScopedFact, within
from lineferry.sources.base import RetiredEnv
from lineferry.sources.memory import RecordCache
from lineferry.sources.openlineage.details import add_details, labels, ranked, text
from lineferry.sources.openlineage.lasting_edges import TransientLineage
from lineferry.sources.openlineage.merging_checks import CheckMerger
from lineferry.sources.openlineage.merging_tables import TableMerger
from lineferry.sources.openlineage.records import Details, EventFacts, RunIdentity
from lineferry.sources.openlineage.rounds import Round
from lineferry.sources.openlineage.state import JobState, RunState, key_in_env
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


class _Merger:
    def __init__(self, context: Context, naming: str) -> None:
        memory = context.memory
        self._context = context
        self._naming = naming
        self._tables = TableMerger(context)
        self._flows = RecordCache(memory, _FlowState)
        self._jobs = RecordCache(memory, JobState)
        self._old_rounds = RecordCache(memory, Round)
        self._transients = RecordCache(memory, TransientLineage)
        self._runs = RecordCache(memory, RunState)
        self._ids = RecordCache(memory, _RunOfEventId)
        self._retired_envs = RecordCache(memory, RetiredEnv)
        self._checks = CheckMerger(context, self._jobs.get)
        self._task_lists: list[tuple[str, Inventory]] = []

    def add(self, seen: EventFacts) -> None:
        self._tables.add(seen)
        seen = self._checks.take_dbt_tests(seen)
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
            self._checks.add_without_run(seen.findings, seen.checker)

    def facts(self) -> Iterator[ScopedFact]:
        for urn, flow in self._flows.edited.items():
            about, url = text(flow.details, "description"), text(flow.details, "url") or None
            described = Flow(urn, flow.name, about, url, labels=labels(flow.details))
            yield urn, Statement(urn, (described,), flow.at)
        for urn, job in self._jobs.edited.items():
            self._trim_rounds(urn, job)
            described_job = job.job(urn, partial(self._transient_read_by, urn))
            yield job.flow, Statement(urn, (described_job,), job.at)
        yield from self._task_lists
        runs = list(self._runs.edited.values())
        for run in runs:
            scope = run.place.job or run.place.flow
            yield from within(scope, (run.run(self._parent_of(run)), *run.updates()))
            if run.place.job:
                self._job(run.place, 0)  # Its checks need an inventory, though no event named it.
        yield from self._checks.facts(runs, self._jobs.edited)
        yield from self._tables.facts()
        for known in self._ids.edited.values():
            for seen in known.waiting:
                self._context.notices.warn(seen.subject, _AWAITING)
        caches = self._flows, self._jobs, self._old_rounds, self._transients, self._runs, self._ids
        for cache in caches:
            cache.save()

    def _trim_rounds(self, urn: str, job: JobState) -> None:
        """Drop the rounds of retired envs, and move outdated ones out of the job's record."""
        for key, each in list(job.rounds.items()):
            if (retired := self._retired_envs.get(each.env)) and each.at <= retired.at:
                del job.rounds[key]
        for key, old in job.pop_outdated_rounds().items():
            if not old.provisional:
                self._old_rounds.put(f"{urn} {key}", old)

    def _add_run_id(self, run_id: str, place: RunIdentity) -> None:
        """Note which run an id stands for, and add the events and child runs that waited."""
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
            self._checks.add_without_run(seen.findings, seen.place.job)

    def _add_placed(self, seen: EventFacts, place: RunIdentity) -> None:
        add_details(self._flow(place, seen.at).details, seen.flow_details)
        if seen.outline:
            self._add_task_list(seen, place)
        succeeded = True
        if place.run:
            run = self._add_run(seen, place)
            succeeded = run.outcome is RunOutcome.SUCCESS and not run.partial
        else:
            self._checks.add_without_run(seen.findings, place.job)
        if not place.job:
            return
        job = self._job(place, seen.at)
        add_details(job.details, seen.job_details)
        # A job event that lists no tables describes the job, and says nothing of its edges.
        if place.run or seen.edges.inputs or seen.edges.outputs:
            its_round = self._round(job, place, seen.env)
            its_round.add(seen, place, succeeded=succeeded)
            self._add_transients(its_round)

    def _add_transients(self, made: Round) -> None:
        """Keep how the round made each transient dataset, and restate the jobs that read one."""
        for key in filter(is_key, made.edges.outputs):
            transient = self._transients.edit(f"{made.env} {key}", TransientLineage)
            transient.add(made.at, made.edges, key)
            for urn in transient.readers:
                if reader := self._jobs.get(urn):
                    self._jobs.put(urn, reader)

    def _transient_read_by(self, job: str, env: str, key: str) -> TransientLineage:
        transient = self._transients.edit(f"{env} {key}", TransientLineage)
        transient.readers.add(job)
        return transient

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

        key = key_in_env(env, place.round, find)
        job.rounds[key] = found = find(key) or Round(naming=self._naming)
        found.env = found.env or env
        found.reset_if_renamed(self._naming)
        return found

    def _add_run(self, seen: EventFacts, place: RunIdentity) -> RunState:
        key = key_in_env(seen.env, place.run, self._runs.get)
        run = self._runs.edit(key, lambda: RunState(place, naming=self._naming))
        run.env = run.env or seen.env
        run.add(seen, place, self._naming)
        self._checks.add_in_run(seen, place, run)
        return run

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


def _provisional_key(seen: EventFacts) -> str:
    return f"awaiting {seen.run_id}"
