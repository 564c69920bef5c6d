"""What is remembered of runs and jobs. Adding the same observations in any order gives the same."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Protocol

from lineferry.model import Job, Lineage, MemoryRecord, Run, RunOutcome, Update, Upstream
from lineferry.naming import urns
from lineferry.sources.openlineage.details import add_details, labels, text, values
from lineferry.sources.openlineage.lasting_edges import (
    TransientLineage,
    lasting,
    without_transients,
)
from lineferry.sources.openlineage.records import (
    Details,
    EventFacts,
    JobEdges,
    ReportedCheck,
    RunIdentity,
)
from lineferry.sources.openlineage.rounds import NamedEdges, Round, current_edges, still_needed

_FAILED = (RunOutcome.UP_FOR_RETRY, RunOutcome.FAILURE)


class _InEnv(Protocol):
    env: str


def key_in_env(env: str, key: str, find: Callable[[str], _InEnv | None]) -> str:
    """A record's key in that env. Of two envs that use one id, the first has the plain key."""
    first = find(key)
    return key if first is None or not env or first.env in ("", env) else f"{env} {key}"


class RunState(NamedEdges):
    stored_as = "openlineage run"

    place: RunIdentity
    started_at: int | None = None
    endings: dict[RunOutcome, int] = {}
    listened: bool = False
    partial: bool = False
    confirmed_at: int | None = None
    """When the listener saw it succeed."""
    written: set[str] = set()
    rows_written: dict[str, int] = {}
    parent_id: str = ""
    details: Details = {}
    early_findings: dict[str, ReportedCheck] = {}
    """Those of the START event, which count only if its producer ends the run without them."""
    producer_ended: bool = False
    listener_ended: bool = False
    has_retries_left: bool = False
    reported: set[str] = set()
    missed: set[str] = set()
    """The checks to which it gave an ERROR under format 1. `JobChecks` has the later ones."""

    def add(self, seen: EventFacts, place: RunIdentity, naming: str) -> None:
        if self.reset_if_renamed(naming):
            self.written = set()
        self.place = min(self.place, place, key=lambda each: (each.job, each.parent or ""))
        if seen.starts:
            self.started_at = min(seen.at, self.started_at or seen.at)
        if seen.outcome:
            self.endings[seen.outcome] = max(seen.at, self.endings.get(seen.outcome, 0))
        if seen.declared and seen.outcome is RunOutcome.SUCCESS:
            self.confirmed_at = max(seen.at, self.confirmed_at or 0)
        self.listened |= seen.listened
        self.producer_ended |= bool(seen.outcome) and not seen.declared
        self.listener_ended |= bool(seen.outcome) and seen.declared
        self.partial |= seen.partial
        self.has_retries_left |= seen.has_retries_left
        self.edges.inputs |= seen.edges.inputs
        self.edges.outputs |= seen.edges.outputs
        self.edges.add_times(seen.edges)
        self.written |= seen.written
        for urn, rows in seen.rows_written.items():  # A running job reports its count so far.
            self.rows_written[urn] = max(rows, self.rows_written.get(urn, 0))
        self.parent_id = max(self.parent_id, seen.parent_id)
        add_details(self.details, seen.run_details)

    @property
    def outcome(self) -> RunOutcome | None:
        """How the run ended, from all that the provider and the listener said.

        The provider calls a skip a success and a retry a failure, and the listener knows better.

        In Airflow a person may overturn a verdict. Elsewhere a failure is final.
        """
        good = [each for each in (RunOutcome.SKIPPED, RunOutcome.SUCCESS) if each in self.endings]
        bad = [e for e in _FAILED if e in self.endings]
        if bad and self.has_retries_left and not self.listener_ended:
            bad = [RunOutcome.UP_FOR_RETRY]
        if good and bad and self.place.airflow:
            last = max(self.endings, key=lambda each: (self.endings[each], each not in good))
            return good[0] if last in good else bad[0]
        return next(iter(bad + good), None)

    @property
    def began_at(self) -> int:
        return self.started_at or min(self.endings.values(), default=0)

    @property
    def succeeded_at(self) -> int | None:
        at = self.confirmed_at if self.listened else self.endings.get(RunOutcome.SUCCESS)
        return at if self.outcome is RunOutcome.SUCCESS else None

    @property
    def failed_for_good(self) -> bool:
        """Whether it failed with no retry to follow. Where the listener runs, that decides."""
        return self.outcome is RunOutcome.FAILURE and (self.listener_ended or not self.listened)

    @property
    def tool(self) -> str:
        return "airflow" if self.place.airflow else text(self.details, "tool") or "openlineage"

    def run(self, parent: str | None) -> Run:
        place = self.place
        properties = {}
        if place.airflow and place.attempt is not None:
            properties = {"run_id": place.round, "try_number": str(place.attempt)}
        if place.map_index >= 0:
            properties["map_index"] = str(place.map_index)
        if self.outcome in _FAILED and (error := text(self.details, "error")):
            properties["message"] = error
        return Run(
            place.run,
            place.job or place.flow,
            place.run_name,
            self.started_at,
            max(self.endings.values(), default=None),
            self.outcome,
            self.tool,
            place.attempt,
            parent,
            text(self.details, "url") or None,
            properties,
            tuple(sorted(lasting(self.edges.inputs))),
            tuple(sorted(lasting(self.edges.outputs - self.edges.gone()))),
            self.env,
        )

    def updates(self) -> list[Update]:
        if (at := self.succeeded_at) is None:
            return []
        written = sorted(self.written - self.edges.gone())
        run, rows = self.place.run, self.rows_written
        return [Update(urn, at, run, self.tool, rows.get(urn)) for urn in written]


class JobState(MemoryRecord):
    stored_as = "openlineage job"

    flow: str
    name: str
    details: Details = {}
    rounds: dict[str, Round] = {}
    at: int = 0
    """The time of the latest event that spoke of it."""

    @property
    def envs(self) -> set[str]:
        return {each.env for each in self.rounds.values() if each.env} or {""}

    def pop_outdated_rounds(self) -> dict[str, Round]:
        """Remove and return the rounds that can no longer decide the job's edges."""
        kept = {key for env in self.envs for key in still_needed(self.rounds_in(env))}
        return {key: self.rounds.pop(key) for key in sorted(self.rounds.keys() - kept)}

    def job(self, urn: str, lineage_of: Callable[[str, str], TransientLineage]) -> Job:
        """`lineage_of` takes an env and the key of a transient dataset that the job reads."""
        edges = JobEdges()
        for env in self.envs:
            own = current_edges(self.rounds_in(env))
            edges.add(without_transients(own, partial(lineage_of, env)))
        edges.after.update(urns.job(self.flow, task) for task in values(self.details, "after"))
        properties = {name: text(self.details, name) for name in ("integration", "operator")}
        return Job(
            urn,
            self.flow,
            self.name,
            text(self.details, "description"),
            text(self.details, "url") or None,
            {name: value for name, value in properties.items() if value},
            labels(self.details),
            tuple(sorted(edges.inputs)),
            tuple(sorted(edges.outputs)),
            tuple(sorted(edges.after - {urn})),
            _column_lineage(edges),
            in_several_envs=len(self.envs) > 1,
        )

    def rounds_in(self, env: str) -> dict[str, Round]:
        return {key: each for key, each in self.rounds.items() if each.env in (env, "")}


def _column_lineage(edges: JobEdges) -> tuple[Lineage, ...]:
    """The column edges, each name spelt as in its table's schema."""
    by_lower_case = {(table, column.lower()): column for table, column in sorted(edges.spelt)}

    def spelt(table: str, column: str) -> str:
        if (table, column) in edges.spelt:
            return column
        return by_lower_case.get((table, column.lower()), column)

    pairs: dict[str, dict[str, set[tuple[str, str]]]] = defaultdict(lambda: defaultdict(set))
    for source, read, target, written in sorted(edges.columns):
        pairs[target][source].add((spelt(source, read), spelt(target, written)))
    return tuple(
        Lineage(target, tuple(Upstream(urn, tuple(sorted(each))) for urn, each in sources.items()))
        for target, sources in sorted(pairs.items())
    )
