"""Builds run events in the shape of the OpenLineage provider's, so that the two merge.

Nothing here may follow a relationship of an ORM object: that would query in Airflow's session.
"""

import uuid
from collections.abc import Iterable
from datetime import datetime, timezone
from typing import Any

from lineferry._util.text import shortened
from lineferry_airflow import compat, options
from lineferry_airflow.declared import Declared
from lineferry_airflow.facets import PRODUCER, SPECIFICATION, Json, facet

_EVENT_TYPES = {
    "running": "START",
    "success": "COMPLETE",
    "failed": "FAIL",
    "up_for_retry": "FAIL",
    "skipped": "ABORT",
}


def task_event(
    task_instance: Any,
    state: str,
    declared: Declared,
    *,
    error: object = None,
    moment: datetime | None = None,
) -> Json:
    dag_id, task_id = task_instance.dag_id, task_instance.task_id
    # The API server has no task, and the scheduler has none if the DAG's file is gone.
    task = getattr(task_instance, "task", None)
    dag = getattr(task, "dag", None)
    attempt = {
        "try_number": task_instance.try_number,
        "map_index": -1 if task_instance.map_index is None else task_instance.map_index,
    }
    identity = (dag_id, task_id, task_instance.run_id, *attempt.values())
    run_facets = {
        "airflow": facet(
            dag={"dag_id": dag_id},
            dagRun={"dag_id": dag_id, "run_id": task_instance.run_id},
            task={"task_id": task_id, **(_place_in_dag(task) if task else {})},
            taskInstance={**attempt, "log_url": compat.log_url(task_instance)},
        ),
        "lineferry": facet(
            **_about_dag(dag_id, dag),
            state=state if state in ("skipped", "up_for_retry") else None,
            taskUrl=compat.task_url(dag_id, task_id),
            upstreamJobs=[*declared.upstream_jobs, *_awaited_jobs(task)],
            partial=declared.is_partial or None,
        ),
        **_error_facets(error),
    }
    job_facets = _job_facets("TASK", _task_documentation(task), _owners(task), _tags(dag))
    event = _event(f"{dag_id}.{task_id}", identity, state, moment, job_facets, run_facets)
    return {**event, "inputs": declared.inputs, "outputs": declared.outputs}


def dag_event(dag_run: Any, state: str, message: str | None) -> Json:
    dag_id, dag = dag_run.dag_id, getattr(dag_run, "dag", None)
    run_facets = {
        "airflowDagRun": facet(
            dag={"dag_id": dag_id}, dagRun={"dag_id": dag_id, "run_id": dag_run.run_id}
        ),
        "lineferry": facet(**_about_dag(dag_id, dag), partial=dag is None or None),
        **_error_facets(message if state == "failed" else None),
    }
    job_facets = _job_facets("DAG", _dag_documentation(dag), _owners(dag), _tags(dag))
    if dag is not None and state == "running":
        # Tasks that are empty, or that a branch skips, call no listener of their own.
        order = {
            t.task_id: {"downstream_task_ids": sorted(t.downstream_task_ids)} for t in dag.tasks
        }
        job_facets["airflow"] = facet(tasks=order)
    moment = dag_run.start_date if state == "running" else dag_run.end_date
    return _event(dag_id, (dag_id, dag_run.run_id), state, moment, job_facets, run_facets)


def _event(
    job: str,
    identity: tuple[object, ...],
    state: str,
    moment: datetime | None,
    job_facets: Json,
    run_facets: Json,
) -> Json:
    run_id = uuid.uuid5(uuid.NAMESPACE_URL, repr((options.flow_placement(), identity)))
    namespace = compat.find("conf").get("openlineage", "namespace", fallback=None) or "default"
    return {
        "eventType": _EVENT_TYPES[state],
        "eventTime": (moment or datetime.now(timezone.utc)).isoformat(),
        "producer": PRODUCER,
        "schemaURL": f"{SPECIFICATION}/RunEvent",
        "job": {"namespace": namespace, "name": job, "facets": job_facets},
        "run": {"runId": str(run_id), "facets": run_facets},
    }


def _job_facets(kind: str, documentation: str | None, owners: list[str], tags: list[str]) -> Json:
    facets = {
        "jobType": facet(integration="AIRFLOW", jobType=kind, processingType="BATCH"),
        "ownership": facet(owners=[{"name": name} for name in owners]),
        "tags": facet(tags=[{"key": tag, "value": tag, "source": "AIRFLOW"} for tag in tags]),
    }
    if documentation:
        facets["documentation"] = facet(description=documentation)
    return facets


def _error_facets(error: object) -> Json:
    if not error:
        return {}
    text = f"{type(error).__name__}: {error}" if isinstance(error, BaseException) else str(error)
    message = shortened(compat.redact(text))
    return {"errorMessage": facet(message=message, programmingLanguage="python")}


def _about_dag(dag_id: str, dag: Any | None) -> Json:
    about = {**options.flow_placement(), "declared": True, "dagUrl": compat.dag_url(dag_id)}
    if dag is None:
        return about
    return {
        **about,
        "dagDescription": _dag_documentation(dag),
        "dagOwners": _owners(dag),
        "dagTags": _tags(dag),
    }


def _place_in_dag(task: Any) -> Json:
    return {"operator_class": task.task_type, "upstream_task_ids": sorted(task.upstream_task_ids)}


def _awaited_jobs(task: Any | None) -> list[str]:
    """The tasks of another DAG that an ExternalTaskSensor waits for."""
    dag_id = getattr(task, "external_dag_id", None)
    task_ids = getattr(task, "external_task_ids", None)
    if not (isinstance(dag_id, str) and task_ids):
        return []
    from lineferry.config.settings import load_settings
    from lineferry.naming import urns

    usual, placement = load_settings().airflow, options.flow_placement()
    cluster = placement.get("cluster", usual.cluster)
    instance = placement.get("platformInstance", usual.platform_instance)
    return [urns.job(urns.flow("airflow", dag_id, cluster, instance), each) for each in task_ids]


def _task_documentation(task: Any | None) -> str | None:
    texts = _texts(task, ("doc_md", "doc", "doc_rst", "doc_yaml", "doc_json"))
    return texts[0] if texts else None


def _dag_documentation(dag: Any | None) -> str | None:
    return "\n\n".join(_texts(dag, ("description", "doc_md"))) or None


def _texts(holder: Any | None, attributes: Iterable[str]) -> list[str]:
    values = (getattr(holder, attribute, None) for attribute in attributes)
    return [value.strip() for value in values if isinstance(value, str) and value.strip()]


def _owners(holder: Any | None) -> list[str]:
    names = (getattr(holder, "owner", None) or "").split(",")
    return sorted({name.strip() for name in names} - {""})


def _tags(dag: Any | None) -> list[str]:
    return sorted(getattr(dag, "tags", None) or ())
