"""Records and delivers a live scan without ever failing the pipeline that ran it."""

import logging
from functools import partial

from lineferry._util.summary_log import log_summary
from lineferry.config.home import Home
from lineferry.errors import LineferryError
from lineferry.pipeline.live import carry_live
from lineferry.pipeline.submit import Pipeline
from lineferry.soda.results import Results
from lineferry.sources.soda import read_results
from lineferry.summary import Notices, Summary

log = logging.getLogger("lineferry")


def carry(results: Results, pipeline: str, home: Home) -> tuple[Summary | None, str | None]:
    """Return the summary, or else why nothing was recorded."""

    def record(into: Pipeline, notices: Notices) -> Summary:
        return into.record(partial(read_results, results, pipeline=pipeline), notices=notices)

    source = {"type": "soda", "config": {"results_path": "scan", "pipeline": pipeline}}
    line = {"lineferry": {"source": source, "files": {"scan": results}}}
    try:
        return carry_live(record, lambda: line, home=home), None
    except Exception as error:
        return None, problem_in(error)


def problem_in(error: Exception) -> str:
    if isinstance(error, LineferryError):
        return str(error)
    log.debug("lineferry failed to report a Soda scan", exc_info=error)
    return f"{type(error).__name__}: {error}"


def log_report(summary: Summary | None, problem: str | None) -> None:
    """For callers that print no summary. Only what needs attention is a warning."""
    if summary is None:
        log.warning("lineferry did not record this scan: %s", problem)
    else:
        log_summary(log, summary)
