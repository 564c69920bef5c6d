"""Drains the spool."""

from typing import Any

from lineferry_airflow.operators.base import Operator
from lineferry_airflow.operators.errors import TaskFailedError


class FlushOperator(Operator):
    """Take in the spool and deliver what waits. Run it where the store or the server is in reach.

    The task fails when something still waits or DataHub rejects something. Nothing is lost then.
    """

    def _execute(self, context: Any) -> None:
        from lineferry._util.summary_log import log_summary, waiting_message
        from lineferry.config.remote import is_remote
        from lineferry.pipeline.flush import flush_to
        from lineferry_airflow import options
        from lineferry_airflow.operators.submitting import refuse_rejections, usual_server

        if (server := usual_server()) is None and not is_remote():
            raise TaskFailedError(
                f"No DataHub server is set. Add the connection {options.conn_id()}, "
                "or set DATAHUB_GMS_URL."
            )
        summary = flush_to(server)
        log_summary(self.log, summary)
        if summary.spooled:
            raise TaskFailedError(str(summary.spooled.problem))
        if summary.delivery.waiting:
            raise TaskFailedError(waiting_message(summary.delivery))
        refuse_rejections(summary)
