"""Stops a pipeline whose table cannot be trusted."""

import logging
from datetime import timedelta
from typing import Any

from lineferry_airflow.operators.base import Operator
from lineferry_airflow.operators.errors import TaskFailedError


class GateOperator(Operator):
    """Fail as `lineferry gate` does. Run it where the store or the server is in reach.

    `table`, a template, is a URN or an unambiguous tail of a name. A check blocks if it failed,
    errored, is older than `max_age`, or has not run; no result at all blocks too. So does a
    failed run of the model or task that writes the table, unless `allow_failed_runs` is set.
    """

    template_fields = ("table", "env")

    def __init__(
        self,
        *,
        table: str,
        upstream: bool = False,
        max_age: timedelta | None = None,
        fail_on_warn: bool = False,
        allow_unrun: bool = False,
        allow_failed_runs: bool = False,
        env: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        if not (max_age is None or isinstance(max_age, timedelta)):
            raise TypeError("`max_age` must be a timedelta, such as timedelta(hours=6).")
        self.table = table
        self.upstream = upstream
        self.max_age = max_age
        self.fail_on_warn = fail_on_warn
        self.allow_unrun = allow_unrun
        self.allow_failed_runs = allow_failed_runs
        self.env = env

    def _execute(self, context: Any) -> None:
        from lineferry.queries import open_catalog

        _catch_up(self.log)
        with open_catalog(env=self.env) as catalog:
            verdict = catalog.gate(
                self.table,
                upstream=self.upstream,
                max_age=self.max_age,
                fail_on_warn=self.fail_on_warn,
                allow_unrun=self.allow_unrun,
                allow_failed_runs=self.allow_failed_runs,
            )
        for remark in verdict.remarks:
            self.log.warning("%s", remark)
        if not verdict.passed:
            reasons = "\n".join(map(str, verdict.blockers))
            raise TaskFailedError(f"The gate on {self.table} is closed.\n{reasons}")
        self.log.info("The gate on %s is open; checks seen: %d.", self.table, verdict.checks)


def _catch_up(log: logging.Logger) -> None:
    """Record what lies in the spool, so that the gate misses no failure."""
    from lineferry._util.summary_log import log_summary
    from lineferry.config.remote import find_remote
    from lineferry.pipeline.flush import flush_to
    from lineferry.pipeline.uploading import send_spool
    from lineferry.spool import open_spool, spool_is_local
    from lineferry.store import Store
    from lineferry_airflow.operators.submitting import usual_server

    if remote := find_remote():
        log_summary(log, send_spool(remote, open_spool(), deliver=False))
    # A worker without the store must leave the shared spool to the machine that has it.
    elif spool_is_local() or Store.exists(None):
        summary = flush_to(usual_server())
        if summary.spooled:
            raise TaskFailedError(f"The gate is closed. {summary.spooled.problem}")
        log_summary(log, summary)
