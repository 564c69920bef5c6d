"""Lets Airflow's OpenLineage provider write to the same spool as the listener."""

import logging
import re
import sys
from typing import Any

from openlineage.client.serde import Serde
from openlineage.client.transport import Config, Transport

from lineferry_airflow import compat, handover, options
from lineferry_airflow.facets import Json, facet
from lineferry_airflow.harmless import harmless

log = logging.getLogger(__name__)

_TEXTS = ("message", "errorMessage", "stackTrace", "task")


class SpoolTransport(Transport):
    """Set `[openlineage] transport` to `{"type": "lineferry_airflow.SpoolTransport"}`."""

    kind = "lineferry"
    config_class = Config

    def __init__(self, config: Config | None = None) -> None:
        pass

    def emit(self, event: Any) -> None:
        with harmless("record an OpenLineage event"):
            document = Serde.to_dict(event)
            dag_id = _dag_id(document)
            if not options.is_enabled() or (dag_id and not options.reports_dag(dag_id)):
                return
            if _is_misplaced_query(document):
                log.info("Under `dags test`, lineferry leaves out %s.", document["job"]["name"])
                return
            _redact(document)
            if "run" in document:
                ours = facet(**options.flow_placement(), listening=True)
                document["run"].setdefault("facets", {})["lineferry"] = ours
            # The provider emits from a process of its own, so the scheduler does not wait.
            handover.hand_over([document], may_wait=True)


def _redact(event: Json) -> None:
    """Hide Airflow's secrets in the event's errors, and within the literals of its SQL.

    The provider hides only those that it knew of when it started, before the task fetched its own.
    """
    run = event.get("run", {}).get("facets", {})
    for error in (run.get("errorMessage", {}), *run.get("extractionError", {}).get("errors", ())):
        error.update({key: compat.redact(text) for key, text in error.items() if key in _TEXTS})
    sql = event.get("job", {}).get("facets", {}).get("sql", {})
    if "query" in sql:
        sql["query"] = re.sub(r"'[^']*'", lambda found: compat.redact(found[0]), sql["query"])


def _is_misplaced_query(event: Json) -> bool:
    """Whether it is a query under `dags test`, where tasks are credited with each other's SQL."""
    kind = event.get("job", {}).get("facets", {}).get("jobType", {}).get("jobType")
    return kind == "QUERY" and sys.argv[1:3] == ["dags", "test"]


def _dag_id(event: Json) -> str | None:
    facets = event.get("run", {}).get("facets", {})
    about = facets.get("airflow") or facets.get("airflowDagRun") or {}
    # The job of a single query names only its parent, whose root is the DAG.
    root = facets.get("parent", {}).get("root", {}).get("job", {})
    dag_id: str | None = about.get("dag", {}).get("dag_id") or root.get("name")
    return dag_id
