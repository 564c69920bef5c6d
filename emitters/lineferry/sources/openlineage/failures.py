"""What a FAIL event says of its cause, and of whether the task will be tried again."""

from typing import NamedTuple

import msgspec

from lineferry._util.masking import masked
from lineferry._util.text import LONGEST_MESSAGE, shortened
from lineferry.sources.openlineage.events import Facets, Wire
from lineferry.sources.openlineage.facets import FacetReader, TaskInstance

# Airflow does not retry a task that raises one of these.
_FINAL_ERRORS = ("AirflowFailException", "AirflowSensorTimeout")


class _ErrorFacet(Wire):
    message: str | None = None
    stack_trace: str | None = None


class _RetriedTask(msgspec.Struct):
    retries: int | None = None


class _TriesFacet(Wire):
    task: _RetriedTask | None = None
    task_instance: TaskInstance | None = None


class Failure(NamedTuple):
    message: str | None
    has_retries_left: bool


def read_failure(run_facets: Facets, read: FacetReader) -> Failure:
    error = read(run_facets, "errorMessage", _ErrorFacet) or _ErrorFacet()
    tries = read(run_facets, "airflow", _TriesFacet) or _TriesFacet()
    retries = tries.task.retries if tries.task else None
    attempt = tries.task_instance.try_number if tries.task_instance else None
    is_final = any(name in f"{error.message} {error.stack_trace}" for name in _FINAL_ERRORS)
    message = shortened(masked((error.message or "").strip()[: 2 * LONGEST_MESSAGE]))
    return Failure(
        message or None, bool(attempt and retries and attempt <= retries and not is_final)
    )
