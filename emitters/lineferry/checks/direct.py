"""Records and delivers a Python check at once, outside Airflow."""

import logging
import uuid

import msgspec

from lineferry._util.summary_log import log_summary
from lineferry.checks.reports import CheckReport
from lineferry.pipeline.live import carry_live
from lineferry.sources import Context, Reading, openlineage
from lineferry.sources.openlineage.documents import decode_event

log = logging.getLogger("lineferry")


def carry(report: CheckReport, pipeline: str | None) -> None:
    dataset = report.dataset()
    dataset["facets"]["lineferry"] |= {"pipeline": pipeline, "runId": str(uuid.uuid4())}
    event = msgspec.json.encode({"eventTime": report.time, "dataset": dataset})

    def read(context: Context) -> Reading:
        seen = openlineage.spool_observer(context).observe(decode_event(event, "a Python check"))
        return openlineage.read_observations([seen], context)

    summary = carry_live(
        lambda pipeline, notices: pipeline.record(read, notices=notices), lambda: event
    )
    log_summary(log, summary)
