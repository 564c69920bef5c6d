"""Every difference between Airflow 2.11 and 3. The Airflow 2 branches go with its support.

The rest of the package takes Airflow from here, and only when a function needs it.
"""

import inspect
import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from typing import Any
from urllib.parse import quote

# Each name's modules, newest first.
_MODULES = {
    "AirflowException": ("airflow.sdk.exceptions", "airflow.exceptions"),
    "AirflowNotFoundException": ("airflow.sdk.exceptions", "airflow.exceptions"),
    "BaseBranchOperator": (
        "airflow.providers.standard.operators.branch",
        "airflow.operators.branch",
    ),
    "BaseOperator": ("airflow.sdk", "airflow.models.baseoperator"),
    "conf": ("airflow.sdk.configuration", "airflow.configuration"),
    "get_current_context": ("airflow.sdk", "airflow.operators.python"),
    "redact": (
        "airflow.sdk._shared.secrets_masker",
        "airflow.sdk.execution_time.secrets_masker",
        "airflow.utils.log.secrets_masker",
    ),
}
_QUERY_SECONDS = 2
_OLDEST = (2, 11)


@cache
def find(name: str) -> Any:
    """Airflow's object of that name, from wherever this release keeps it."""
    *newer, oldest = _MODULES[name]
    for module in newer if _is_airflow_3() else ():
        try:
            return getattr(import_module(module), name)
        except (ImportError, AttributeError):
            continue
    return getattr(import_module(oldest), name)


def why_unsupported() -> str | None:
    """Why this Airflow is too old, or None.

    An older Airflow has other hooks, and may refuse to start with a listener that has ours.
    """
    version = import_module("airflow").__version__
    if tuple(map(int, re.findall(r"\d+", version)[:2])) >= _OLDEST:
        return None
    return f"it needs Airflow {_OLDEST[0]}.{_OLDEST[1]} or newer, and this is {version}"


def redact(text: str) -> str:
    """`text` without the secrets that Airflow has handed out in this process."""
    return str(find("redact")(text))


def in_task_process() -> bool:
    """Whether this process runs a task.

    False in the scheduler, the API server and the DAG processor, which also call listeners.
    """
    if _is_airflow_3():
        runner = sys.modules.get("airflow.sdk.execution_time.task_runner")
        return getattr(runner, "SUPERVISOR_COMMS", None) is not None
    return "_AIRFLOW_PARSING_CONTEXT_TASK_ID" in os.environ or "--raw" in sys.argv


def only_this_process_has_connections() -> bool:
    """Whether a new process could not look up Airflow's connections by itself.

    An Airflow 3 task asks its supervisor for them. All others ask the database, and should leave
    that to a new process: the look-up commits the transaction that Airflow has open.
    """
    return _is_airflow_3() and in_task_process()


def find_connection(conn_id: str) -> Any | None:
    if only_this_process_has_connections():
        look_up = import_module("airflow.sdk").Connection.get
    else:
        look_up = import_module("airflow.models.connection").Connection.get_connection_from_secrets
    try:
        return look_up(conn_id)
    except find("AirflowNotFoundException"):
        return None


def running_context(task_instance: Any) -> Any | None:
    """The template context of the task that is about to run, which no listener is given.

    To build another, Airflow 2 would use its open transaction, and Airflow 3.0 and 3.1 would
    leave out the assets that the task attaches to an alias.
    """
    caller, frame = starting_function()[-1], inspect.currentframe()
    while frame and frame.f_code.co_name != caller:
        frame = frame.f_back
    context = frame.f_locals.get("context") if frame else None
    return task_instance.get_template_context() if context is None and _is_airflow_3() else context


def starting_function() -> tuple[str, ...]:
    """The module and path of Airflow's private function that tells listeners of a task's start."""
    if _is_airflow_3():
        return "airflow.sdk.execution_time.task_runner", "_prepare"
    return "airflow.models.taskinstance", "TaskInstance", "_execute_task_with_callbacks"


def uris_behind_alias(alias: Any, context: Any) -> list[str]:
    """The assets that the task has attached to an outlet alias while it ran."""
    events = context["outlet_events"][alias]
    if _is_airflow_3():
        return [event.dest_asset_key.uri for event in events.asset_alias_events]
    return [event["dest_dataset_uri"] for event in events.dataset_alias_events]


def unsuccessful_tasks(context: Any, task_ids: list[str]) -> set[str]:
    """Those of the tasks that failed in this DAG run, or that a failure kept from running."""
    ti, bad = context["ti"], ("failed", "upstream_failed")
    if not _is_airflow_3():
        found = context["dag_run"].get_task_instances(state=bad)
        return {each.task_id for each in found} & set(task_ids)
    scope = {"dag_id": ti.dag_id, "run_ids": [ti.run_id], "states": list(bad)}
    if not ti.get_ti_count(task_ids=task_ids, **scope):
        return set()
    return {each for each in task_ids if ti.get_ti_count(task_ids=[each], **scope)}


def unannounced_failures(dag_run: Any) -> list[Any]:
    """The failed tries of a run on Airflow 3, which tells no listener when a task is killed.

    They are read in a thread, over a connection of its own, and the scheduler waits only so long.
    """
    if not _is_airflow_3():
        return []
    pool = ThreadPoolExecutor(1)
    try:
        return pool.submit(_failed_tries, dag_run.dag_id, dag_run.run_id).result(_QUERY_SECONDS)
    finally:
        pool.shutdown(wait=False)


def _failed_tries(dag_id: str, run_id: str) -> list[Any]:
    from airflow import settings
    from airflow.models.taskinstance import TaskInstance
    from airflow.models.taskinstancehistory import TaskInstanceHistory
    from sqlalchemy import literal, select

    found: list[Any] = []
    with settings.engine.connect() as connection:
        for model, state in (TaskInstance, "failed"), (TaskInstanceHistory, "up_for_retry"):
            of = model.__table__.c
            query = select(
                *(of.dag_id, of.run_id, of.task_id, of.map_index, of.try_number, of.end_date),
                literal(state).label("state"),
            ).where(of.dag_id == dag_id, of.run_id == run_id, of.state == "failed")
            found += connection.execute(query.where(of.try_number > 0, of.end_date.is_not(None)))
    return found


def dag_url(dag_id: str) -> str:
    section, page = ("api", "") if _is_airflow_3() else ("webserver", "/grid")
    base = find("conf").get(section, "base_url", fallback=None) or "http://localhost:8080"
    return f"{base.rstrip('/')}/dags/{quote(dag_id)}{page}"


def task_url(dag_id: str, task_id: str) -> str:
    page = "/tasks/" if _is_airflow_3() else "?task_id="
    return f"{dag_url(dag_id)}{page}{quote(task_id)}"


def log_url(task_instance: Any) -> str:
    """The address of a try's log.

    Airflow's own property may query the database, and Airflow 3.0 lacks it.
    """
    dag, task = dag_url(task_instance.dag_id), quote(task_instance.task_id)
    run, index = quote(task_instance.run_id, safe=""), task_instance.map_index
    is_mapped = index is not None and index >= 0
    if _is_airflow_3():
        mapped = f"/mapped/{index}" if is_mapped else ""
        return f"{dag}/runs/{run}/tasks/{task}{mapped}?try_number={task_instance.try_number}"
    mapped = f"&map_index={index}" if is_mapped else ""
    return f"{dag}?dag_run_id={run}&task_id={task}{mapped}&tab=logs"


@cache
def _is_airflow_3() -> bool:
    return not import_module("airflow").__version__.startswith("2.")
