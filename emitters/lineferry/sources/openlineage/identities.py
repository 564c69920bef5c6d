"""The URNs of flows, jobs and runs. Released URNs never change."""

import re
from typing import NamedTuple

from lineferry.config.settings import Airflow
from lineferry.naming import urns
from lineferry.sources.openlineage.events import Event, EventJob
from lineferry.sources.openlineage.facets import (
    AirflowRun,
    FacetReader,
    JobType,
    MappedTask,
    OurRun,
    Parent,
)
from lineferry.sources.openlineage.records import RunIdentity
from lineferry.sources.openlineage.secrets import bare_uri

_AIRFLOW_PRODUCER = re.compile(r"/integration/airflow|/providers-openlineage/")
_OLD_INTEGRATION = "/integration/airflow"
_INTEGRATION = re.compile(r"/integration/(\w+)")
_QUERY_SUFFIX = re.compile(r"\.(?:manual_)?query\.\d+")


class Producer(NamedTuple):
    """The facets that say who made an event."""

    task: AirflowRun | None
    dag: AirflowRun | None
    ours: OurRun
    parent: Parent
    tool: str | None
    job_type: str

    @classmethod
    def of(cls, event: Event, job: EventJob, read: FacetReader) -> "Producer":
        facets = event.run.facets if event.run else None
        task, dag = read(facets, "airflow", AirflowRun), read(facets, "airflowDagRun", AirflowRun)
        kind = read(job.facets, "jobType", JobType) or JobType()
        producer = event.producer or ""
        if task or dag or _AIRFLOW_PRODUCER.search(producer):
            tool: str | None = "airflow"
        else:
            found = _INTEGRATION.search(producer)
            tool = (kind.integration or (found[1] if found else "")).strip().lower() or None
        parent = read(facets, "parent", Parent) or read(facets, "parentRun", Parent) or Parent()
        ours = read(facets, "lineferry", OurRun) or OurRun()
        return cls(task, dag, ours, parent, tool, (kind.job_type or "").upper())

    def is_query(self, job: EventJob) -> bool:
        """Whether the job is one statement that an Airflow task ran, and so a part of that task."""
        if self.tool != "airflow" or self.task or not self.parent.run.run_id:
            return False
        suffix = job.name.removeprefix(self.parent.job.name)
        return self.job_type == "QUERY" or _QUERY_SUFFIX.fullmatch(suffix) is not None


def plain_place(event: Event, job: EventJob, origin: Producer) -> RunIdentity:
    """The URNs outside Airflow, from the job's namespace and name, which every event has."""
    name = job.name.strip()
    flow_name = name.partition(".")[0] or name
    flow = urns.flow("openlineage", flow_name, bare_uri(job.namespace) or "default")
    if event.run is None:
        return RunIdentity(flow, flow_name, urns.job(flow, name), name, round=str(event.event_time))
    run_id = event.run.run_id.strip()
    # Spark gives one name to like actions of an application, whichever tables they touch.
    shared = origin.parent.run.run_id if origin.tool == "spark" else ""
    return RunIdentity(
        flow, flow_name, urns.job(flow, name), name, urns.run(run_id), run_id, shared or run_id
    )


def airflow_place(
    event: Event, job: EventJob, origin: Producer, site: Airflow, read: FacetReader
) -> RunIdentity | None:
    """The URNs in Airflow. They lack the run if only its START event can tell which it is."""
    facet = origin.task or origin.dag or AirflowRun()
    if not (names := _dag_and_task(event, job, origin, facet)):
        return None
    dag, task = names
    flow = urns.flow("airflow", dag, site.cluster, site.platform_instance)
    job_urn = urns.job(flow, task) if task else ""
    is_old = _OLD_INTEGRATION in (event.producer or "")
    # Before Airflow 2.10, the try number has already moved on when a task ends.
    dag_run = None if is_old and event.event_type != "START" else facet.dag_run.run_id
    if event.run is None:
        return RunIdentity(flow, dag, job_urn, task, round=str(event.event_time), airflow=True)
    # openlineage-airflow names no DAG run in a DAG's events, so they keep OpenLineage's id.
    parent_id = origin.parent.run.run_id
    parent = urns.run(parent_id) if parent_id and task else None
    if not dag_run:
        if event.event_type != "START" or origin.is_query(job):
            return RunIdentity(flow, dag, job_urn, task, airflow=True)
        run_id = event.run.run_id.strip()
        round_ = parent_id or run_id
        run = urns.run(run_id)
        return RunIdentity(
            flow, dag, job_urn, task, run, run_id, round_, parent=parent, airflow=True
        )
    identity = {
        "orchestrator": "airflow",
        "cluster": site.cluster,
        "instance": site.platform_instance,
        "dag": dag,
        "run_id": dag_run,
    }
    whole = urns.run(urns.guid(identity))
    if not task:
        return RunIdentity(flow, dag, run=whole, run_name=dag_run, airflow=True)
    index = facet.task_instance.map_index
    if index is None and (mapped := read(event.run.facets, "airflow_mappedTask", MappedTask)):
        index = mapped.map_index
    index = -1 if index is None else max(index, -1)
    attempt = facet.task_instance.try_number
    run = urns.run(urns.guid(identity | {"task": task, "map_index": index, "try": attempt}))
    name = dag_run + (f" [{index}]" if index >= 0 else "")
    name += f", try {attempt}" if attempt and attempt > 1 else ""
    parent = parent if is_old else whole
    return RunIdentity(flow, dag, job_urn, task, run, name, dag_run, index, attempt, parent, True)


def _dag_and_task(
    event: Event, job: EventJob, origin: Producer, facet: AirflowRun
) -> tuple[str, str] | None:
    """A job is named `<dag>.<task>`, but both parts may have dots of their own."""
    name, parent = job.name.strip(), origin.parent.job.name
    if dag := facet.dag.dag_id or facet.dag_run.dag_id:
        return dag, (facet.task.task_id or name.removeprefix(f"{dag}.")) if origin.task else ""
    if origin.is_query(job):
        name, parent = parent, ""
    elif origin.job_type == "DAG" or "." not in name:
        return name, ""
    if parent and name.startswith(f"{parent}."):
        return parent, name.removeprefix(f"{parent}.")
    facets = (event.run.facets if event.run else None) or {}
    is_task = any(
        (origin.job_type, origin.task, event.inputs, event.outputs, "airflow_version" in facets)
    )
    if event.event_type == "START" and not is_task:
        return name, ""
    is_last_word = event.run is None or (event.event_type == "START" and not origin.is_query(job))
    dag, _, task = name.partition(".")
    return (dag, task) if is_last_word or (is_task and "." not in task) else None
