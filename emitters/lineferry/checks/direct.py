"""Records and delivers a Python check at once, outside Airflow."""

import logging
import uuid

import msgspec

from lineferry._util.summary_log import log_summary
from lineferry.checks.reports import CheckReport
from lineferry.pipeline.live import submit_live
from lineferry.pipeline.submission import Submission
from lineferry.sources import Context, Reading, openlineage
from lineferry.sources.openlineage.documents import decode_event

log = logging.getLogger("lineferry")


def submit_report(report: CheckReport, pipeline: str | None) -> None:
    dataset = report.dataset()
    dataset["facets"]["lineferry"] |= {"pipeline": pipeline, "runId": str(uuid.uuid4())}
    line = msgspec.json.encode({"eventTime": report.time, "dataset": dataset})

    def read(context: Context) -> Reading:
        found = openlineage.observe_spooled([decode_event(line, "a Python check")], context)
        return openlineage.read_observations(found, context)

    log_summary(log, submit_live(Submission(read), lambda: line))
