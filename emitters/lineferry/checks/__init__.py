"""Checks written in Python.

    from lineferry import checks

    @checks.check("postgres:shop.public.orders", "Amounts are positive")
    def amounts_are_positive(orders):
        negative = (orders.amount < 0).sum()
        return negative == 0, negative

    checks.record("s3://lake/refunds", "Has rows", len(refunds) > 0, value=len(refunds))

Recording never raises: a check that cannot be recorded is a warning in the log `lineferry`.
"""

import functools
import logging
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import ParamSpec

from lineferry._util.masking import masked
from lineferry.checks import batches
from lineferry.checks.reports import CheckReport, Table
from lineferry.errors import LineferryError

__all__ = ["check", "record", "run"]

_Parameters = ParamSpec("_Parameters")
_log = logging.getLogger("lineferry")


def record(
    table: Table,
    name: str,
    outcome: object,
    *,
    value: object = None,
    message: object = None,
    column: str | None = None,
    pipeline: str | None = None,
) -> bool:
    """Record one result, and return whether it is a pass or a warning.

    `table` is `platform:name`, a URI, a URN, or a `lineferry_airflow.Dataset`. `outcome` is a
    bool, or "pass", "warn", "fail", "error" or "skipped"; anything else is an error. The table,
    name, column and pipeline identify the check. In an Airflow task, the pipeline is the task.
    """
    is_good = False
    with _never_raising(f"the check {name!r}"):
        report = CheckReport.of(table, name, outcome, value, message, column)
        is_good = report.outcome in ("pass", "warn")
        _log.log(logging.INFO if report.outcome == "pass" else logging.WARNING, "%s", report)
        # Importing Airflow would take seconds, and a process without it runs no task.
        in_airflow = "airflow" in sys.modules and import_module("lineferry_airflow.checks")
        if not (in_airflow and in_airflow.report_in_task(report)):
            report.dataset()  # A bad name is reported here, and spoils no other result of a run.
            if not batches.collect(report, pipeline):
                _submit([(report, pipeline)])
    return is_good


@contextmanager
def run(pipeline: str | None = None) -> Iterator[None]:
    """Make the results within the block one run, and so one message.

    They are recorded when the block ends, even by an exception. `pipeline` is for those that name
    none. In an Airflow task this changes nothing, since the task is the run.
    """
    reports: batches.Collected = []
    try:
        with batches.collecting(reports, pipeline):
            yield
    finally:
        if reports:
            with _never_raising(f"the {len(reports):,} checks of a run"):
                _submit(reports)


def _submit(reports: batches.Collected) -> None:
    import_module("lineferry.checks.direct").submit_reports(reports)


@contextmanager
def _never_raising(what: str) -> Iterator[None]:
    try:
        yield
    except LineferryError as error:
        _log.warning("lineferry could not record %s. %s", what, error)
    except Exception:
        _log.warning("lineferry could not record %s.", what, exc_info=True)


def check(
    table: Table, name: str | None = None, *, column: str | None = None, pipeline: str | None = None
) -> Callable[[Callable[_Parameters, object]], Callable[_Parameters, bool]]:
    """Record each call of a function, under `name` or else its own.

    The function returns an outcome, `(outcome, value)` or `(outcome, value, message)`. If it
    raises, the exception is logged and the outcome is an error. The call returns as `record` does.
    """
    if callable(table):
        raise TypeError('Name the table, as in @checks.check("postgres:shop.public.orders").')

    def decorate(function: Callable[_Parameters, object]) -> Callable[_Parameters, bool]:
        title = name or function.__name__

        @functools.wraps(function)
        def checked(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> bool:
            try:
                found = function(*args, **kwargs)
            except Exception as error:
                _log.warning("The check %r raised:\n%s", title, masked(traceback.format_exc()))
                found = ("error", None, f"{type(error).__name__}: {error}")
            parts = found if isinstance(found, tuple) and 1 <= len(found) <= 3 else (found,)
            outcome, value, message = (*parts, None, None)[:3]
            return record(
                table,
                title,
                outcome,
                value=value,
                message=message,
                column=column,
                pipeline=pipeline,
            )

        return checked

    return decorate
