"""Judges models and tasks by their runs. A failure stands until a later run succeeds."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from lineferry.model import Run, RunOutcome
from lineferry.queries.advice import LONG_SILENCE, retirement_advice
from lineferry.queries.answers import FailedRun
from lineferry.queries.dbt_tasks import tasks_of_dbt_nodes
from lineferry.queries.graph import Graph, is_table, is_task
from lineferry.queries.health import Streak
from lineferry.queries.wording import run_name
from lineferry.store import Store
from lineferry.store.results import env_of

_SUCCESS, _FAILURE = RunOutcome.SUCCESS, RunOutcome.FAILURE
# For the instances of a mapped task: how they ended as a whole, the first that applies.
_WORST_FIRST = (_FAILURE, RunOutcome.UP_FOR_RETRY, None, _SUCCESS, RunOutcome.SKIPPED)


class RunRecord(NamedTuple):
    """How one model, or one task in one env, has run."""

    at: int
    last: RunOutcome | None
    """None if the latest run has not ended, unless a failure stands."""
    failures: tuple[Run, ...] = ()
    env: str = ""


class RunJudge:
    def __init__(self, store: Store, graph: Graph, now: int) -> None:
        self._now = now
        self._store = store
        self._runs = store.runs
        self._graph = graph
        self._records: dict[str, list[RunRecord]] = {}
        self._failures: dict[str, list[Run]] = {}

    def latest(self, nodes: Collection[str]) -> dict[str, RunRecord]:
        """For each task, and each table that a model builds, the record with the latest run."""
        self._load(nodes)
        return {urn: max(own, key=_time) for urn in nodes if (own := self._records[urn])}

    def failures(self, nodes: Collection[str]) -> dict[str, list[Run]]:
        """The failed runs that stand against each task, and each table through what writes it."""
        if unknown := [urn for urn in nodes if urn not in self._failures]:
            self._load_failures(unknown)
        return {urn: own for urn in nodes if (own := self._failures[urn])}

    def dbt_knows_better(self, failure: Run, table: str) -> bool:
        """Whether dbt has told how the table's build went, in the failed task of its node or since.

        The task fails with its model, and also with a test of it. Either is known by itself.
        """
        self._load([table])
        began = failure.started_at or failure.at
        builds = [] if is_table(failure.of) else self._records[table]
        is_told = any(each.failures or each.at >= began for each in builds)
        return is_told and bool(tasks_of_dbt_nodes(self._store, [failure.of]))

    def described(self, runs: Sequence[Run]) -> tuple[FailedRun, ...]:
        """The latest of `failures` for each model and task, the newest first."""
        latest = {run.of: run for run in sorted(runs, key=lambda each: (each.at, each.urn))}
        return tuple(map(self._described, reversed(latest.values())))

    def makers(self, node: str) -> list[str]:
        """The URNs whose runs count for a node: its own, its models' and its writers'."""
        return [*self._graph.spellings([node]), *self._graph.writers.get(node, ())]

    def streak(self, failure: Run) -> Streak:
        """The spell of failed runs that ends with one of `failures`."""
        records = self._records[self._graph.node(failure.of)]
        env = next((each.env for each in records if failure in each.failures), failure.env)
        since = failure.at
        for tries in self._attempts(failure.of, env):
            if failed := [run.at for run in map(self._standing_failure, tries) if run]:
                since = min(since, *failed)
            elif good := [each[0].at for each in tries if each[0].outcome is _SUCCESS]:
                return Streak(since, max(good))
        return Streak(since)

    def _described(self, run: Run) -> FailedRun:
        silence = self._now - self.latest([run.of])[run.of].at if is_task(run.of) else 0
        return FailedRun(
            of=run.of,
            name=run_name(run),
            kind="task" if is_task(run.of) else "model",
            at=run.at,
            error=run.error,
            url=run.url,
            advice=retirement_advice(run.of, silence) if silence > LONG_SILENCE else None,
            failing_since=self.streak(run).since,
        )

    def _load_failures(self, nodes: Collection[str]) -> None:
        graph, writers = self._graph, self._graph.writers
        jobs = {job for urn in nodes for job in writers.get(urn, ())}
        # Most have never failed, and their runs need not be read.
        ever_failed = self._store.timeline.ever_failed(graph.narrowed([*nodes, *jobs]))
        troubled = set(map(graph.node, ever_failed))
        self._failures.update({urn: [] for urn in nodes})
        nodes = [e for e in nodes if e in troubled or not troubled.isdisjoint(writers.get(e, ()))]
        self._load([*nodes, *(job for urn in nodes for job in writers.get(urn, ()))])
        for urn in nodes:
            failed = self._failures[urn]
            failed += [run for record in self._records[urn] for run in record.failures]
            for job in writers.get(urn, ()):
                runs = _concerning(urn, self._records[job])
                failed += [run for run in runs if not self.dbt_knows_better(run, urn)]

    def _load(self, nodes: Collection[str]) -> None:
        unknown = {urn for urn in nodes if urn not in self._records}
        if not unknown:
            return
        self._records.update({urn: [] for urn in unknown})
        jobs = set(filter(is_task, unknown))
        for model, at, outcome in self._runs.latest_of_models(
            self._graph.spellings(sorted(unknown - jobs))
        ):
            record = RunRecord(at, outcome) if outcome is _SUCCESS else self._judge(model, "")
            self._records[self._graph.node(model)].append(record)
        envs = defaultdict(set)
        for job, env in self._runs.envs_of(jobs):
            envs[job].add(env)
        for job, own in envs.items():
            self._records[job] = [self._judge(job, env) for env in sorted(own - {""}) or [""]]

    def _judge(self, of: str, env: str) -> RunRecord:
        latest = None
        for tries in self._attempts(of, env):
            last = min((each[0].outcome for each in tries), key=_WORST_FIRST.index)
            failures = tuple(filter(None, map(self._standing_failure, tries)))
            at = max(each[0].at for each in tries)
            latest = latest or RunRecord(at, _FAILURE if self._was_abandoned(tries) else last)
            if failures or last is _SUCCESS:
                shown = _FAILURE if failures and latest.last is None else latest.last
                return RunRecord(latest.at, shown, failures, env)
        assert latest is not None
        return latest._replace(env=env)

    def _attempts(self, of: str, env: str) -> Iterator[list[list[Run]]]:
        """The newest first: a run, or for a mapped task the tries of each instance in a DAG run."""
        streams = (self._runs.newest_first(of, each) for each in {env, ""})
        dag_runs = set()
        for run in heapq.merge(*streams, key=lambda each: each.at, reverse=True):
            if run.mapped_in is None:
                # A try that was to be retried says nothing once the next one has begun.
                if not (run.outcome is RunOutcome.UP_FOR_RETRY and run.parent in dag_runs):
                    yield [[run]]
            elif run.mapped_in not in dag_runs:
                by_index = defaultdict(list)
                for each in sorted(self._runs.instances_beside(run), key=_try_order, reverse=True):
                    by_index[each.map_index].append(each)
                yield list(by_index.values())
            dag_runs.add(run.mapped_in or run.parent)

    def _standing_failure(self, tries: Sequence[Run]) -> Run | None:
        if self._was_abandoned([tries]):
            return tries[0]
        decided = next((each for each in tries if each.outcome in (_SUCCESS, _FAILURE)), None)
        return decided if decided and decided.outcome is _FAILURE else None

    def _was_abandoned(self, instances: Sequence[Sequence[Run]]) -> bool:
        """Whether a DAG run has ended without a retry that was announced."""
        return any(
            run.outcome is RunOutcome.UP_FOR_RETRY
            and run.parent is not None
            and (self._runs.ended_at(run.parent, run.env) or 0) >= run.at
            for run, *_ in instances
        )


def _time(record: RunRecord) -> int:
    return record.at


def _try_order(run: Run) -> tuple[int, int]:
    return run.attempt or 0, run.at


def _concerning(table: str, records: Sequence[RunRecord]) -> Iterator[Run]:
    """Those failures of a task that leave one of the tables which it writes in doubt."""
    for record in records:
        for run in record.failures:
            # The instances of a mapped task may each write a table of their own.
            names_others = run.mapped_in is not None and bool(run.outputs)
            is_elsewhere = len(records) > 1 and record.env != env_of(table)
            if table in run.outputs or not (names_others or is_elsewhere):
                yield run
