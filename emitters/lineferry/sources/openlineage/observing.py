"""Works out all that one event says, without regard to any other."""

import re
from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from lineferry import clock
from lineferry.config.settings import Airflow
from lineferry.model import RunOutcome
from lineferry.naming import urns
from lineferry.sources import Context
from lineferry.sources.files import Timestamp
from lineferry.sources.openlineage import checks, facets
from lineferry.sources.openlineage.columns import ColumnNames
from lineferry.sources.openlineage.datasets import DatasetNamer
from lineferry.sources.openlineage.dbt_runs import DbtEventReader, cosmos_role
from lineferry.sources.openlineage.details import Fields, described, ranked
from lineferry.sources.openlineage.events import Event, EventDataset, EventJob
from lineferry.sources.openlineage.facets import FacetReader, listed
from lineferry.sources.openlineage.failures import read_failure
from lineferry.sources.openlineage.identities import Producer, airflow_place, plain_place
from lineferry.sources.openlineage.lasting_edges import lasting
from lineferry.sources.openlineage.options import Naming
from lineferry.sources.openlineage.records import EventFacts, ReportedCheck, RunIdentity
from lineferry.sources.openlineage.secrets import bare_uri
from lineferry.sources.openlineage.tables import TableReader

_ENDINGS = {"COMPLETE": RunOutcome.SUCCESS, "FAIL": RunOutcome.FAILURE, "ABORT": RunOutcome.FAILURE}
_STATES = {"skipped": RunOutcome.SKIPPED, "up_for_retry": RunOutcome.UP_FOR_RETRY}
# The listener describes a task better than the provider, until it has been silent this long.
_LISTENER_LEAD = clock.DAY
_DAG_PAGE = re.compile(r"https?://[^?#]*?/dags/[^/?#]+(?=/(?:runs|grid))")
_MAX_COUNT = 2**63


class Observer:
    def __init__(self, naming: Naming, context: Context) -> None:
        self._naming = naming
        self._context = context
        self._names = DatasetNamer(context, naming.env)

    def observe_all(self, events: Iterable[Event]) -> list[EventFacts]:
        """What each event says, in the order given, with any time in the future corrected."""
        times = self._context.times
        found: list[EventFacts | Event] = [
            event if times.is_wrong(*_moment(event)) else self.observe(event) for event in events
        ]
        ahead = [each for each in found if isinstance(each, Event)]
        corrected = times.corrections((_subject(event), _moment(event)) for event in ahead)

        def observe_corrected(event: Event) -> EventFacts:
            at = Timestamp(corrected[_moment(event)])
            return self.observe(replace(event, event_time=at))

        return [observe_corrected(each) if isinstance(each, Event) else each for each in found]

    def observe(self, event: Event) -> EventFacts:
        seen = EventFacts(int(event.event_time), _subject(event))
        seen.env = self._naming.env or self._context.settings.env
        read = FacetReader(seen.subject, self._context.notices)
        columns = ColumnNames(seen, self._context.namer)
        tables = TableReader(seen, self._names, columns, read)
        tool = "openlineage"
        if event.job:
            origin = Producer.of(event, event.job, read)
            tool = origin.tool or tool
            seen.declared = origin.ours.declared
            seen.listened = origin.ours.declared or origin.ours.listening
            seen.partial = origin.ours.partial
            seen.cosmos = cosmos_role(origin)
            tables.read_job(event, origin)
            self._read_run(seen, event, event.job, origin, read)
        elif event.dataset:
            tables.read_dataset(event.dataset)
            if (ours := read(event.dataset.facets, "lineferry", facets.OurDataset)) and ours.run_id:
                tool, seen.run_id = "python", ours.run_id
                if name := (ours.pipeline or "").strip():
                    seen.checker = urns.job(urns.flow("openlineage", name, "python"), name)

        dbt = DbtEventReader(event, tool, seen, read)

        def findings(urn: str, assertions: list[facets.Assertion]) -> list[ReportedCheck]:
            found = list(checks.findings(urn, assertions, seen, tool, columns.spelling))
            found = dbt.tests(found, assertions) if dbt.is_of_dbt else found
            first = tables.first_urns.get(urn, urn)
            return [each if first == urn else replace(each, first_table=first) for each in found]

        for urn, dataset in tables.found:
            seen.findings += findings(urn, checks.assertions_on(dataset, read))
            _read_sizes(seen, urn, dataset, read)
        if assertions := checks.assertions_of_run(event, "dbt" if dbt.is_of_dbt else tool, read):
            inputs = sorted(lasting(seen.edges.inputs))
            for urn in inputs:
                seen.findings += findings(urn, assertions)
            if not inputs:
                read.notices.skip(seen.subject, "its checks are left out, since it reads no table")
        _correct_cosmos_edges(seen)
        return seen

    def _read_run(
        self, seen: EventFacts, event: Event, job: EventJob, origin: Producer, read: FacetReader
    ) -> None:
        parent_id = origin.parent.run.run_id.strip()
        if origin.tool == "airflow":
            seen.place = airflow_place(event, job, origin, self._site(origin.ours), read)
            seen.awaits_start = bool(event.run) and not (seen.place and seen.place.run)
        else:
            seen.place = plain_place(event, job, origin)
        if origin.is_query(job):
            seen.run_id = parent_id
            if event.event_type != "COMPLETE":
                seen.written = set()
            return
        if event.run:
            seen.run_id = event.run.run_id.strip()
            seen.starts = event.event_type == "START"
            if ending := _ENDINGS.get(event.event_type or ""):
                seen.outcome = _STATES.get(origin.ours.state or "", ending)
        fields = described(job.facets, read)
        if origin.tool != "airflow":
            seen.parent_id = "" if parent_id == seen.run_id else parent_id
            seen.job_details = ranked({**fields, "integration": origin.tool}, seen.at)
            seen.run_details = ranked({"tool": origin.tool}, seen.at)
        elif seen.place and not seen.awaits_start:
            _describe_airflow(seen, seen.place, origin, fields)
            _read_order(seen, seen.place, job, origin, read)
        if event.run and seen.outcome in (RunOutcome.FAILURE, RunOutcome.UP_FOR_RETRY):
            message, seen.has_retries_left = read_failure(event.run.facets, read)
            seen.run_details |= ranked({"error": message}, seen.at)

    def _site(self, ours: facets.OurRun) -> Airflow:
        usual, given = self._context.settings.airflow, self._naming
        instance = given.platform_instance or ours.platform_instance or usual.platform_instance
        return Airflow(
            cluster=given.cluster or ours.cluster or usual.cluster,
            platform_instance=instance or None,
        )


def _read_sizes(seen: EventFacts, urn: str, dataset: EventDataset, read: FacetReader) -> None:
    """Note the table's rows and bytes, and the rows that the run wrote to it."""
    either = {**(dataset.facets or {}), **(dataset.input_facets or {})}
    size = read(either, "dataQualityMetrics", facets.Metrics)
    if size and (figures := (_count(size.row_count), _count(size.bytes))) != (None, None):
        seen.sizes[urn] = figures
    statistics = read(dataset.output_facets, "outputStatistics", facets.Metrics)
    if statistics and (rows := _count(statistics.row_count)) is not None:
        seen.rows_written[urn] = rows


def _correct_cosmos_edges(seen: EventFacts) -> None:
    edges = seen.edges
    if seen.cosmos == "producer":
        # It builds the whole project, and fails if any node does. Each model has a task of its own.
        seen.tables = {urn: note for urn, note in seen.tables.items() if urn in edges.outputs}
        edges.inputs, edges.outputs, edges.written_at, seen.written = set(), set(), {}, set()
    elif seen.cosmos == "build":
        edges.inputs -= edges.outputs  # It lists the table that it tests as an input.


def _subject(event: Event) -> str:
    return bare_uri(event.job.name if event.job else event.dataset.name if event.dataset else "")


def _moment(event: Event) -> tuple[str, int]:
    return event.run.run_id.strip() if event.run else _subject(event), int(event.event_time)


def _describe_airflow(
    seen: EventFacts, place: RunIdentity, origin: Producer, fields: Fields
) -> None:
    """Note the task's or DAG's details. A START event is whole: what it lacks was removed."""
    ours, facet = origin.ours, origin.task or origin.dag or facets.AirflowRun()
    rank = seen.at + (_LISTENER_LEAD if seen.declared else 0)
    whole = seen.starts and not seen.partial
    log_url = facet.task_instance.log_url
    dag_page = _DAG_PAGE.match(log_url or "")
    seen.run_details = ranked({"url": log_url}, rank)
    seen.flow_details = ranked({"url": ours.dag_url or (dag_page and dag_page[0])}, rank)
    dag = facet.dag
    of_dag = {
        "description": _first(ours.dag_description, dag.description),
        "owners": _first(ours.dag_owners, dag.owner.split(",") if dag.owner else None),
        "tags": _first(ours.dag_tags, None if dag.tags is None else listed(dag.tags)),
    }
    if place.job:
        links = {"url": ours.task_url, "operator": facet.task.operator_class}
        seen.job_details = ranked(fields, rank, whole=whole) | ranked(links, rank)
        seen.flow_details |= ranked(of_dag, rank)
    else:
        own = {name: _first(fields[name], of_dag[name]) for name in of_dag}
        seen.flow_details |= ranked(own, rank, whole=whole)


def _read_order(
    seen: EventFacts, place: RunIdentity, job: EventJob, origin: Producer, read: FacetReader
) -> None:
    if origin.task:
        before = listed(origin.task.task.upstream_task_ids)
        seen.edges.after.update(urns.job(place.flow, task) for task in before if task)
    for urn in origin.ours.upstream_jobs or ():
        try:
            urns.job_parts(urn)
            seen.edges.after.add(urn)
        except ValueError:
            read.notices.skip(urn, "an upstream job must be a dataJob; check its URN")
    # Empty operators and tasks that a branch skips send no events, yet others follow them.
    outline = None if place.job else read(job.facets, "airflow", facets.DagOutline)
    if outline and outline.tasks:
        earlier = defaultdict(list)
        for task, about in outline.tasks.items():
            for later in listed(about.downstream_task_ids):
                earlier[later].append(task)
        seen.outline = {task: tuple(earlier[task]) for task in outline.tasks if task}


def _first(*choices: object) -> str | list[str] | None:
    return next((each for each in choices if isinstance(each, str | list)), None)


def _count(figure: int | None) -> int | None:
    return figure if figure is not None and 0 <= figure < _MAX_COUNT else None
