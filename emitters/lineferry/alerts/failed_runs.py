"""Presents the runs of a model or task as a check on each table that it writes.

A failed run is then an `error` and the next success a recovery, and the rules for checks hold.
"""

from collections.abc import Iterator
from functools import cached_property

from lineferry.model import Check, Outcome, Result, Run, RunOutcome
from lineferry.naming import urns
from lineferry.queries import Health
from lineferry.queries.graph import is_table
from lineferry.queries.health import CheckState
from lineferry.queries.history import concerns
from lineferry.queries.nodes import Nodes
from lineferry.store import Store
from lineferry.store.results import StoredResult

_PREFIX = "run "
_RECENT_RUNS = 50
_ENDINGS = (RunOutcome.SUCCESS, RunOutcome.FAILURE, RunOutcome.UP_FOR_RETRY)


def is_run_key(key: str) -> bool:
    return key.startswith(_PREFIX)


def urn_in(key: str) -> str:
    """The URN of the check, model or task."""
    return _parts(key)[0] if is_run_key(key) else key


def table_in(key: str) -> str:
    return _parts(key)[1]


def _key(of: str, table: str) -> str:
    return f"{_PREFIX}{of}\n{table}"


def _parts(key: str) -> tuple[str, str]:
    of, _, table = key.removeprefix(_PREFIX).partition("\n")
    return of, table


class RunChecks:
    """The runs of models and tasks as checks, each under a key in place of a check's URN."""

    def __init__(self, store: Store, nodes: Nodes) -> None:
        self._store = store
        self._nodes = nodes
        self._runs: dict[str, Run] = {}
        """For each key that was given out, the run that decides it."""

    @cached_property
    def standing(self) -> dict[str, Run]:
        """The latest failure that stands, for each model or task and each of its tables."""
        suspects = self._store.timeline.may_be_failing()
        tables = {table for of in suspects for table in self._written_by(of)}
        failures = self._nodes.runs.failures(sorted(tables)) if tables else {}
        return {
            _key(run.of, table): run
            for table, runs in failures.items()
            for run in sorted(runs, key=lambda each: (each.at, each.urn))
        }

    def states(self) -> Iterator[CheckState]:
        """The state of each that fails, or that a channel was told of and that still exists."""
        self._runs |= self.standing
        for key in sorted(self._store.reminders.told_with_prefix(_PREFIX) - self.standing.keys()):
            if run := self._last_ended(*_parts(key)):
                self._runs[key] = run
        for key, run in self._runs.items():
            health = Health.PASS if run.outcome is RunOutcome.SUCCESS else Health.ERROR
            yield CheckState(key, table_in(key), health, health, run.at)

    def _last_ended(self, of: str, table: str) -> Run | None:
        """The last run that ended.

        None if the model or task is gone, or has failed but no longer writes the table.
        """
        runs = self._store.runs.recent(of, _RECENT_RUNS) if self._store.entities.has(of) else []
        ended = (run for run in runs if run.outcome in _ENDINGS and concerns(run, table, runs))
        last = next(ended, None)
        return None if last and last.outcome is RunOutcome.FAILURE else last

    def recorded_since(self, moment: int) -> Iterator[tuple[Check, Result]]:
        """The failures that are new to the store, even if they are mended by now."""
        for run in self._store.timeline.failures_recorded_since(moment):
            for table in self._written_by(run.of):
                if concerns(run, table, [run]) and not self._nodes.runs.dbt_knows_better(
                    run, table
                ):
                    self._runs.setdefault(key := _key(run.of, table), run)
                    yield self.check(key), _result(key, run)

    def check(self, key: str) -> Check:
        run, (of, table) = self._runs[key], _parts(key)
        name = urns.readable_name(of)
        if not is_table(of):
            return Check(key, table, run.tool, "task", f"Task {name}", pipeline=name)
        # dbt's id is `model.project.name`.
        kind, project, own, *_ = *run.properties.get("dbt_name", "model").split("."), "", ""
        return Check(key, table, "dbt", "model", f"dbt {kind} {own or name}", pipeline=project)

    def latest(self, key: str) -> StoredResult:
        """The deciding run as a result. A failed try that was retried is marked quiet."""
        run = self._runs[key]
        is_settled = key in self.standing or run.outcome is RunOutcome.SUCCESS
        return StoredResult(0, not is_settled or self.is_quiet(run), _result(key, run))

    def is_quiet(self, run: Run) -> bool:
        return run.outcome is not RunOutcome.SUCCESS and run.urn in self._quiet

    def _written_by(self, of: str) -> list[str]:
        if not is_table(of):
            return self._outputs.get(of, [])
        return [self._nodes.graph.node(of)] if self._store.entities.has(of) else []

    @cached_property
    def _outputs(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for table, jobs in self._nodes.graph.writers.items():
            for job in jobs:
                found.setdefault(job, []).append(table)
        return found

    @cached_property
    def _quiet(self) -> set[str]:
        return self._store.timeline.quiet_runs()


def _result(key: str, run: Run) -> Result:
    outcome = Outcome.PASS if run.outcome is RunOutcome.SUCCESS else Outcome.ERROR
    # A model's run is named after dbt's invocation, which is the run of its tests' results.
    name = run.name.removesuffix(f"_{run.of}") if is_table(run.of) else run.urn
    instance = f"map index {run.map_index}" if run.map_index and outcome is Outcome.ERROR else None
    message = ": ".join(filter(None, [instance, run.error])) or None
    return Result(key, table_in(key), run.at, name, outcome, message=message, url=run.url)
