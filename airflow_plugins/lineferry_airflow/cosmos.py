"""A callback for Cosmos: `operator_args={"callback": report}`.

It hands over what one task's dbt did. It never talks to DataHub and never raises.
"""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lineferry_airflow import handover, options
from lineferry_airflow.harmless import harmless

__all__ = ["report"]

log = logging.getLogger(__name__)


def report(
    project_dir: str | os.PathLike[str],
    *,
    context: Mapping[str, Any] | None = None,
    lineferry_config: Mapping[str, Any] | None = None,
    **_: object,
) -> None:
    """Hand over the results in `project_dir`, with the part of the manifest that they are about.

    `lineferry_config` holds options of a dbt source, and is given in Cosmos's `callback_args`.
    The other arguments there are for other callbacks.
    """
    with harmless("report this task's dbt run"):
        # Each process that parses the DAG imports this module, and few of them call this.
        from lineferry_airflow.dbt_excerpt import excerpt_line

        task = (context or {}).get("task")
        dag_id = getattr(task, "dag_id", None)
        if not options.is_enabled() or (dag_id and not options.reports_dag(dag_id)):
            return
        node = (getattr(task, "extra_context", None) or {}).get("dbt_node_config") or {}
        target = Path(project_dir, "target")
        if line := excerpt_line(target, lineferry_config or {}, dag_id, node.get("unique_id")):
            handover.hand_over([line], may_wait=True)
        else:
            log.info("dbt left no results in %s, so lineferry has nothing to report.", target)
