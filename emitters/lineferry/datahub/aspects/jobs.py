"""Flows, jobs, their runs, and dashboards."""

from collections.abc import Iterator

from lineferry.datahub.aspects.aspect import (
    ACTOR,
    TIMELESS,
    Aspect,
    Json,
    Mode,
    event,
    present,
    storable,
)
from lineferry.datahub.aspects.datasets import column_operations, instance_aspect
from lineferry.datahub.aspects.labels import label_aspects
from lineferry.model import Dashboard, Flow, Job, Run
from lineferry.naming import urns


def flow_aspects(flow: Flow) -> Iterator[Aspect]:
    yield Aspect(flow.urn, "dataFlowInfo", _info(flow))
    yield from label_aspects(flow.urn, flow.labels)


def job_aspects(job: Job) -> Iterator[Aspect]:
    info = _info(job) | {"type": {"string": "COMMAND"}, "flowUrn": job.flow}
    yield Aspect(job.urn, "dataJobInfo", info)
    yield from label_aspects(job.urn, job.labels)
    ends = {
        "inputDatasetEdges": job.inputs,
        "outputDatasetEdges": job.outputs,
        "inputDatajobEdges": job.after,
    }
    edges = {name: [{"destinationUrn": urn} for urn in storable(ends[name])] for name in ends}
    yield Aspect(job.urn, "dataJobInputOutput", edges, Mode.PATCH)
    # A patch of its own: servers before 0.15 refuse it, and must still get the table edges.
    columns = [each for lineage in job.column_lineage for each in column_operations(lineage)]
    yield Aspect(job.urn, "dataJobInputOutput", {"operations": columns}, Mode.PATCH, "columns")


def job_key(urn: str) -> Aspect:
    flow, name = urns.job_parts(urn)
    return Aspect(urn, "dataJobKey", {"flow": flow, "jobId": name})


def run_aspects(run: Run) -> Iterator[Aspect]:
    began = run.started_at or run.ended_at or 0
    properties = present(
        name=run.name,
        type="BATCH_SCHEDULED",
        created={"time": began, "actor": ACTOR},
        customProperties=run.properties,
        externalUrl=run.url,
    )
    yield Aspect(run.urn, "dataProcessInstanceProperties", properties)
    family = present(parentTemplate=run.of, parentInstance=run.parent, upstreamInstances=[])
    yield Aspect(run.urn, "dataProcessInstanceRelationships", family)
    if run.inputs:
        yield Aspect(run.urn, "dataProcessInstanceInput", {"inputs": storable(run.inputs)})
    if run.outputs:
        yield Aspect(run.urn, "dataProcessInstanceOutput", {"outputs": storable(run.outputs)})
    name = "dataProcessInstanceRunEvent"
    if run.started_at is not None:
        # The page shows the latest event, so a start must never tie with its end.
        at = run.started_at if run.ended_at is None else min(run.started_at, run.ended_at - 1)
        yield event(run.urn, name, at, "", present(status="STARTED", attempt=run.attempt))
    if run.ended_at is not None and run.outcome is not None:
        ending = present(
            status="COMPLETE",
            attempt=run.attempt,
            result={"type": run.outcome.name, "nativeResultType": run.tool},
            durationMillis=max(0, run.ended_at - began) if run.started_at else None,
        )
        yield event(run.urn, name, run.ended_at, "", ending)


def dashboard_aspects(dashboard: Dashboard) -> Iterator[Aspect]:
    urn = dashboard.urn
    info = present(
        title=dashboard.name,
        description=dashboard.description,
        customProperties=dashboard.properties,
        externalUrl=dashboard.url,
        lastModified={"created": TIMELESS, "lastModified": TIMELESS},
        datasets=storable(dashboard.inputs),
    )
    yield Aspect(urn, "dashboardInfo", info)
    yield Aspect(urn, "status", {"removed": False})
    yield Aspect(urn, "subTypes", {"typeNames": [dashboard.kind]})
    yield instance_aspect(urn, "dbt", None, Mode.REPLACE)
    yield from label_aspects(urn, dashboard.labels)


def _info(step: Flow | Job) -> Json:
    return present(
        name=step.name,
        description=step.description or None,
        customProperties=step.properties,
        externalUrl=step.url,
    )
