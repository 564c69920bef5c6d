"""Which numbers the recorded facts hold about a table, and which of them form one series."""

from collections.abc import Collection, Iterable, Iterator
from enum import Enum
from typing import NamedTuple

from lineferry.model import Check, Event, Profile, Result, Run, RunOutcome, Update
from lineferry.naming import urns
from lineferry.queries.graph import Graph, is_table
from lineferry.store import Store

MONITOR_TOOL = "lineferry"
"""The tool of the monitors' own checks, whose values only repeat what others measured."""

_MEASURES_NOTHING = ("Schema", "Group evolution")
_COUNTS_ROWS = ("Row count", "expect_table_row_count_to_be_between")


class Quantity(str, Enum):
    """What a series measures, in the words of the setting `monitors.watch`."""

    ROWS = "row_count"
    GAP = "lateness"
    DURATION = "duration"
    OTHER = "metrics"


class Metric(NamedTuple):
    """Identifies a series."""

    table: str
    quantity: Quantity
    name: str
    key: str
    """Tells apart the series of one table and name."""
    source: str = ""
    """The same for people. It may change, as when a check is renamed."""
    pipeline: str | None = None

    @property
    def urn(self) -> str:
        """That of the check of its monitor."""
        parts = {"table": self.table, "metric": self.name, "key": self.key}
        return urns.assertion({"platform": MONITOR_TOOL, **parts})


class Sample(NamedTuple):
    at: int
    value: float
    """For an update it is 0, because the gap depends on the update before."""
    run: str
    reporter: str | None = None
    """The check, model or job that the number came from, if the fact says."""


def as_measured(value: float) -> int | float:
    """A whole number without its decimal point."""
    return int(value) if abs(value) < 2**53 and value == int(value) else value


def samples_in(
    events: Iterable[Event], checks: Iterable[Check], graph: Graph, wanted: Collection[Quantity]
) -> Iterator[tuple[Metric, Sample]]:
    """`checks` are those whose results count."""
    measuring = (check for check in checks if _quantity_of(check) in wanted)
    of_checks = {check.urn: (check.table, _metric_of(check, graph)) for check in measuring}
    jobs: dict[str, str] = {}
    for event in events:
        found: Iterable[tuple[Metric, Sample]] = ()
        if isinstance(event, Result):
            table, metric = of_checks.get(event.check, (None, None))
            if metric and event.value is not None and event.table == table:
                yield metric, Sample(event.at, event.value, event.run, event.check)
        elif isinstance(event, Profile):
            found = _of_profile(event, graph.node(event.urn))
        elif isinstance(event, Update):
            found = _of_update(event, graph.node(event.urn), jobs.get(event.run))
        elif isinstance(event, Run) and event.outcome is RunOutcome.SUCCESS:
            jobs[event.urn], found = event.of, _of_run(event, graph)
        yield from (each for each in found if each[0].quantity in wanted)


def stored_samples(
    store: Store, graph: Graph, tables: Collection[str], wanted: Collection[Quantity]
) -> Iterator[tuple[Metric, Sample]]:
    """All that the store still has of the tables, in no order."""
    facts, spellings = store.measured, graph.spellings(tables)
    checks = [each for each in store.results.checks_on(spellings) if _quantity_of(each) in wanted]
    writers = {job for table in tables for job in graph.writers.get(table, ())}
    events: list[Event] = [
        *facts.results([check.urn for check in checks]),
        *facts.successful_runs([*spellings, *writers]),
        *facts.profiles(spellings),
        *facts.updates(spellings),
    ]
    asked = set(tables)
    return (each for each in samples_in(events, checks, graph, wanted) if each[0].table in asked)


def _quantity_of(check: Check) -> Quantity | None:
    if check.tool == MONITOR_TOOL or check.kind in _MEASURES_NOTHING:
        return None
    return Quantity.ROWS if check.kind in _COUNTS_ROWS else Quantity.OTHER


def _metric_of(check: Check, graph: Graph) -> Metric:
    table, said, pipeline = graph.node(check.table), check.properties, check.pipeline
    own_name = check.name.removeprefix(f"[{pipeline}] ")
    source = f"{pipeline}: {own_name}" if pipeline else own_name
    if check.kind not in _COUNTS_ROWS:
        name = said.get("check", "").removesuffix(f" {said.get('threshold')}") or own_name
        return Metric(table, Quantity.OTHER, name, check.urn, source, pipeline)
    is_of_a_part = "filter" in said or "filter_name" in said or "group_value" in (check.logic or "")
    if is_of_a_part or check.tool != "soda":
        return Metric(table, Quantity.ROWS, "row_count", check.urn, source, pipeline)
    # All of a pipeline's checks on the whole table count the same rows.
    return Metric(table, Quantity.ROWS, "row_count", f"soda {pipeline}", pipeline or "", pipeline)


def _of_profile(profile: Profile, table: str) -> Iterator[tuple[Metric, Sample]]:
    if profile.rows is not None:
        model = None if profile.urn == table else profile.urn
        source = "dbt's catalog" if model else "OpenLineage"
        metric = Metric(table, Quantity.ROWS, "row_count", "dbt" if model else "profile", source)
        yield metric, Sample(profile.at, profile.rows, str(profile.at), model)


def _of_update(update: Update, table: str, job: str | None) -> Iterator[tuple[Metric, Sample]]:
    yield _gap(table), Sample(update.at, 0, update.run, job)
    if update.rows is not None:
        metric = Metric(table, Quantity.ROWS, "rows_written", f"events {update.tool}", update.tool)
        yield metric, Sample(update.at, update.rows, update.run, job)


def _of_run(run: Run, graph: Graph) -> Iterator[tuple[Metric, Sample]]:
    is_model = is_table(run.of)
    source = "dbt" if is_model else urns.readable_name(run.of)
    for table in map(graph.node, run.outputs):
        if is_model:
            yield _gap(table), Sample(run.at, 0, run.urn, run.of)
        if run.rows is not None:
            metric = Metric(table, Quantity.ROWS, "rows_written", "dbt", source)
            yield metric, Sample(run.at, run.rows, run.urn, run.of)
        # A map index stands for other work each day.
        if run.started_at and run.ended_at and not run.map_index:
            metric = Metric(table, Quantity.DURATION, "duration", run.of, source)
            seconds = (run.ended_at - run.started_at) / 1000
            yield metric, Sample(run.started_at, seconds, run.urn, run.of)


def _gap(table: str) -> Metric:
    return Metric(table, Quantity.GAP, "update_gap", "")
