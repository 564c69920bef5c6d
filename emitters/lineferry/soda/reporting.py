"""Records and delivers a live scan without ever failing the pipeline that ran it."""

import logging
from functools import partial

from lineferry._util.summary_log import log_summary
from lineferry.config.home import Home
from lineferry.pipeline.live import problem_in, submit_live
from lineferry.pipeline.submission import Submission
from lineferry.sources.soda import read_results
from lineferry.sources.soda.scans import Results
from lineferry.spool.packing import source_line
from lineferry.summary import Summary

log = logging.getLogger("lineferry")


def submit_scan(
    results: Results, pipeline: str, home: Home, *, to_spool: bool = False
) -> tuple[Summary | None, str | None]:
    """Return the summary, or else why nothing was recorded."""
    submission = Submission(partial(read_results, results, pipeline=pipeline))
    config = {"results_path": "the scan", "pipeline": pipeline}

    def as_lines() -> list[bytes]:
        return [source_line("soda", config, {"the scan": results})]

    try:
        return submit_live(submission, as_lines, home=home, to_spool=to_spool), None
    except Exception as error:
        return None, problem_in(error)


def log_report(summary: Summary | None, problem: str | None) -> None:
    """For callers that print no summary. Only what needs attention is a warning."""
    if summary is None:
        log.warning("lineferry did not record this scan: %s", problem)
    else:
        log_summary(log, summary)
