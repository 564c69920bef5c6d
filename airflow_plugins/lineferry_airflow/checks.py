"""Python checks inside a task: an event for the spool, and a tally in XCom for the branch."""

from collections import Counter
from typing import Any

from lineferry.checks.reports import OUTCOMES, CheckReport
from lineferry_airflow import compat, events, handover, options, tries
from lineferry_airflow.declared import Declared
from lineferry_airflow.harmless import harmless

# One process may run many tasks, as `dags test` does.
_outcomes_by_try: dict[tuple[object, ...], dict[object, str]] = {}


def report_in_task(report: CheckReport) -> bool:
    """Record the result for the running task. False if no task is running here."""
    try:
        task_instance = compat.find("get_current_context")()["ti"]
    except (RuntimeError, compat.find("AirflowException")):
        return False
    with harmless("put the check's outcome in XCom"):
        _tally(task_instance, report)
    if options.is_enabled() and options.reports_dag(task_instance.dag_id):
        handover.hand_over([_event(task_instance, report)], may_wait=True)
    return True


def _tally(task_instance: Any, report: CheckReport) -> None:
    """Count the outcome in XCom. A check that runs twice in a try counts once, as it ended."""
    outcomes = _outcomes_by_try.setdefault(tries.identity_of(task_instance), {})
    outcomes[repr(report.table), report.name, report.column] = report.outcome
    counts = Counter(outcomes.values())
    task_instance.xcom_push(key=tries.OUTCOMES, value={each: counts[each] for each in OUTCOMES})


def _event(task_instance: Any, report: CheckReport) -> dict[str, Any]:
    texts = {"message": report.message, "value": report.value}
    hidden = {key: compat.redact(text) for key, text in texts.items() if isinstance(text, str)}
    dataset = report._replace(**hidden).dataset()
    event = events.task_event(task_instance, "running", Declared(inputs=[dataset]))
    return {**event, "eventType": "RUNNING", "eventTime": report.time}
