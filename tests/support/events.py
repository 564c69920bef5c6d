"""Short ways to write OpenLineage events, and to ingest them."""

import json
import uuid
from datetime import datetime, timedelta, timezone
from pathlib import Path

from tests.support.recipes import ingest

PROVIDER = "https://github.com/apache/airflow/tree/providers-openlineage/2.20.3"
OLD_INTEGRATION = "https://github.com/OpenLineage/OpenLineage/tree/1.9.1/integration/airflow"
SPARK = "https://github.com/OpenLineage/OpenLineage/tree/1.40.0/integration/spark"
POSTGRES = "postgres://pg.example.com:5432"
MYSQL = "mysql://mysql.example.com:3306"
ATHENA = "awsathena://athena.ap-northeast-2.amazonaws.com"

_BEGINNING = datetime(2026, 1, 15, tzinfo=timezone.utc)


def moment(second):
    return (_BEGINNING + timedelta(seconds=second)).isoformat()


def millis(second):
    return int((_BEGINNING.timestamp() + second) * 1000)


def run_id(*identity):
    return str(uuid.uuid5(uuid.NAMESPACE_URL, repr(identity)))


def task_urn(task="load", dag="etl", cluster="prod"):
    return f"urn:li:dataJob:(urn:li:dataFlow:(airflow,{dag},{cluster}),{task})"


def job_urn(name="nightly", namespace="jobs"):
    return f"urn:li:dataJob:(urn:li:dataFlow:(openlineage,{name.split('.')[0]},{namespace}),{name})"


def table(namespace, name, columns=(), **facets):
    if columns:
        facets["schema"] = {"fields": [{"name": column, "type": "int"} for column in columns]}
    return {"namespace": namespace, "name": name, "facets": facets}


def mysql(name, *columns, **facets):
    return table(MYSQL, f"shop.{name}", columns, **facets)


def declared(**facet):
    return table("lineferry", "placeholder", lineferry=facet)


def checked(dataset, *assertions):
    return dataset | {"inputFacets": {"dataQualityAssertions": {"assertions": list(assertions)}}}


def parent(run, job):
    return {"parent": {"run": {"runId": run}, "job": {"namespace": "jobs", "name": job}}}


def event(
    kind="COMPLETE",
    at=10,
    inputs=(),
    outputs=(),
    *,
    job="nightly",
    run="1",
    producer="https://example.com/scheduler",
    run_facets=None,
    **job_facets,
):
    return {
        "eventType": kind,
        "eventTime": moment(at),
        "producer": producer,
        "run": {"runId": run, "facets": run_facets or {}},
        "job": {"namespace": "jobs", "name": job, "facets": job_facets},
        "inputs": list(inputs),
        "outputs": list(outputs),
    }


def task_event(
    kind="COMPLETE",
    at=10,
    inputs=(),
    outputs=(),
    *,
    dag="etl",
    task="load",
    dag_run="day-1",
    attempt=1,
    index=None,
    after=(),
    ours=None,
    producer=PROVIDER,
    **job_facets,
):
    """As Airflow's OpenLineage provider writes it."""
    instance = {"try_number": attempt} | ({} if index is None else {"map_index": index})
    facets = {
        "airflow": {
            "dag": {"dag_id": dag},
            "dagRun": {"run_id": dag_run},
            "task": {"task_id": task, "upstream_task_ids": repr(list(after))},
            "taskInstance": instance,
        },
        **parent(run_id(dag, dag_run), dag),
        **({"lineferry": ours} if ours else {}),
    }
    run = run_id(dag, task, dag_run, attempt, index, producer)
    name = f"{dag}.{task}"
    return event(
        kind,
        at,
        inputs,
        outputs,
        job=name,
        run=run,
        producer=producer,
        run_facets=facets,
        **job_facets,
    )


def listener_event(*arguments, ours=None, **options):
    ours = {"declared": True, **(ours or {})}
    return task_event(*arguments, ours=ours, producer="lineferry", **options)


def query_event(of, kind, at, inputs=(), outputs=(), **job_facets):
    """The provider's event for one statement that the task of the event `of` ran through a hook."""
    task, run = of["job"]["name"], of["run"]["runId"]
    return event(
        kind,
        at,
        inputs,
        outputs,
        job=f"{task}.query.1",
        run=run_id(run, "query"),
        producer=PROVIDER,
        run_facets=parent(run, task),
        jobType={"integration": "AIRFLOW", "jobType": "QUERY"},
        **job_facets,
    )


def old_integration_events(inputs=(), outputs=(), *, dag="etl", at=0, dag_run="day-1"):
    """As `openlineage-airflow` writes them: only START names the DAG run and the try."""
    start = task_event("START", at + 1, dag=dag, dag_run=dag_run, producer=OLD_INTEGRATION)
    start["run"]["facets"]["airflow_version"] = {"airflowVersion": "2.6.3"}
    run, name = start["run"]["runId"], start["job"]["name"]
    end = event("COMPLETE", at + 2, inputs, outputs, job=name, run=run, producer=OLD_INTEGRATION)
    whole = {"job": dag, "run": run_id(dag, dag_run), "producer": OLD_INTEGRATION}
    return [event("START", at, **whole), start, end, event("COMPLETE", at + 3, **whole)]


def write_events(events, name="events.jsonl"):
    path = Path(name)
    lines = (json.dumps(each, ensure_ascii=False) + "\n" for each in events)
    path.write_text("".join(lines), encoding="utf-8")
    return path


def ingest_events(events, hub=None, **config):
    return ingest("openlineage", hub, events_path=write_events(events), **config)


def dag_start(at, *tasks, dag="etl", dag_run="day-1"):
    """The start of a DAG run, which lists the DAG's tasks."""
    facets = {"airflowDagRun": {"dag": {"dag_id": dag}, "dagRun": {"run_id": dag_run}}}
    listed = {"tasks": {task: {} for task in tasks}}
    run = run_id(dag, dag_run)
    return event(
        "START", at, job=dag, run=run, producer=PROVIDER, run_facets=facets, airflow=listed
    )
