"""Records and delivers Python checks, outside Airflow."""

import logging
import uuid
from collections.abc import Sequence

import msgspec

from lineferry._util.summary_log import log_summary
from lineferry.checks.reports import CheckReport
from lineferry.pipeline.live import submit_live
from lineferry.pipeline.submission import Submission
from lineferry.sources import Context, Reading, openlineage
from lineferry.sources.openlineage.documents import decode_event

log = logging.getLogger("lineferry")


def submit_reports(reports: Sequence[tuple[CheckReport, str | None]]) -> None:
    """Record and deliver the reports as one run. Each comes with its pipeline."""
    run = str(uuid.uuid4())
    lines = [_line(report, pipeline, run) for report, pipeline in reports]

    def read(context: Context) -> Reading:
        events = [decode_event(line, "a Python check") for line in lines]
        return openlineage.read_observations(openlineage.observe_spooled(events, context), context)

    log_summary(log, submit_live(Submission(read), lambda: lines))


def _line(report: CheckReport, pipeline: str | None, run: str) -> bytes:
    dataset = report.dataset()
    dataset["facets"]["lineferry"] |= {"pipeline": pipeline, "runId": run}
    return msgspec.json.encode({"eventTime": report.time, "dataset": dataset})
