"""A callback for Cosmos: `operator_args={"callback": report}`.

It hands over what one task's dbt did. It never talks to DataHub and never raises.
"""

import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lineferry.config.remote import Remote, find_remote
from lineferry.errors import LineferryError
from lineferry.spool import spool_is_local
from lineferry.spool.base import masked_lines
from lineferry_airflow import handover, options
from lineferry_airflow.harmless import harmless

__all__ = ["report"]

log = logging.getLogger(__name__)

_SECONDS_FOR_THE_SERVER = 2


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
            _hand_over(line)
        else:
            log.info("dbt left no results in %s, so lineferry has nothing to report.", target)


def _hand_over(line: bytes) -> None:
    remote = find_remote()
    if remote is None:
        handover.hand_over([line], may_wait=True)
    elif not _uploaded(remote, line):
        # A spool on S3 is worth the wait, as this machine may vanish.
        handover.hand_over([line], may_wait=not spool_is_local())


def _uploaded(remote: Remote, line: bytes) -> bool:
    """Upload the line, and say whether the server recorded it."""
    from lineferry.client import http
    from lineferry.client.messages import UploadReply
    from lineferry.client.operations import decode_reply

    try:
        answer = http.post(
            remote,
            "/uploads",
            masked_lines([line]),
            seconds=_SECONDS_FOR_THE_SERVER,
            content_type="application/jsonl",
            patient=False,
        )
        refusals = [each.reason for each in decode_reply(remote, answer, UploadReply).refused]
    except LineferryError as error:
        refusals = [str(error)]
    if refusals:
        log.warning("%s lineferry keeps dbt's results in the spool.", refusals[0])
    return not refusals
