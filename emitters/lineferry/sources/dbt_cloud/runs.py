"""Chooses the runs that have not been read yet."""

from collections.abc import Iterator
from itertools import islice, takewhile

from msgspec import Struct

from lineferry import clock
from lineferry.errors import InputError
from lineferry.model import MemoryRecord
from lineferry.sources.dbt_cloud.api import FINISHED, SUCCESS, CloudApi, CloudRun
from lineferry.sources.dbt_cloud.options import ApiOptions
from lineferry.summary import Notices

_TIME_TO_SAVE_ARTIFACTS = 10 * 60_000


class JobCursor(Struct):
    """How far a job's runs were read. They may finish out of order, so one id is not enough."""

    until: int = 0
    """No run up to this id has anything more to give."""
    later: list[int] = []
    """Those after it that were read."""


class ReadRuns(MemoryRecord):
    stored_as = "dbt cloud runs"

    setup: str = ""
    jobs: dict[int, JobCursor] = {}
    postponed: list[int] = []
    """Runs that the cursors have passed, and for which the last ingest had no room."""


def new_runs(api: CloudApi, options: ApiOptions, read: ReadRuns, notices: Notices) -> list[int]:
    """Their ids. The cursors in `read` move past them."""
    if options.run_id and not options.auto_discovery.enabled:
        if api.run(options.run_id).status in FINISHED:
            return [options.run_id]
        notices.skip(f"dbt Cloud run {options.run_id}", "it has not finished")
        return []
    new = (run for job in _jobs(api, options) for run in _of_job(api, job, options, read, notices))
    return [*read.postponed, *new]


def _jobs(api: CloudApi, options: ApiOptions) -> Iterator[int]:
    discovery = options.auto_discovery
    if options.job_id is not None and not discovery.enabled:
        yield options.job_id
        return
    production = (each.id for each in api.environments() if each.deployment_type == "production")
    if not (environment := options.environment_id or next(production, None)):
        raise InputError(
            f"dbt Cloud's project {options.project_id} has no production environment. "
            "Check `project_id`, or set `environment_id`."
        )
    jobs = [
        job.id
        for job in api.jobs(environment)
        if discovery.job_id_pattern.allows(str(job.id))
        and (job.generate_docs or not discovery.require_generate_docs)
    ]
    if not jobs:
        raise InputError(
            f"dbt Cloud's environment {environment} has no job that `auto_discovery` allows. "
            "Check `job_id_pattern` and `require_generate_docs`."
        )
    yield from jobs


def _of_job(
    api: CloudApi, job: int, options: ApiOptions, read: ReadRuns, notices: Notices
) -> list[int]:
    cursor = read.jobs.get(job)
    if cursor:
        listed = list(takewhile(lambda run: run.id > cursor.until, api.runs(job)))
    else:
        listed = list(islice(api.runs(job), options.max_first_runs + 1))
    name, until = f"dbt Cloud job {job}", cursor.until if cursor else 0
    if not (cursor or listed):
        notices.warn(name, "it has no runs; if it should, check `job_id`")
        return []
    if not cursor and len(listed) > options.max_first_runs:
        until = listed.pop().id
        notices.skip(name, f"its runs up to {until}, which `max_first_runs` leaves out")
    if other := {run.project_id for run in listed} - {options.project_id, None}:
        raise InputError(f"{name} is of the project {other.pop()}. Check `project_id`.")
    settled = {run.id for run in listed if _is_settled(run)}
    if unsettled := {run.id for run in listed} - settled:
        until = max([until, *(run for run in settled if run < min(unsettled))])
    else:
        until = max([until, *settled])
    read.jobs[job] = JobCursor(until, sorted(run for run in settled if run > until))
    return list(settled.difference(cursor.later if cursor else ()))


def _is_settled(run: CloudRun) -> bool:
    is_recent = (run.finished_at or 0) > clock.now() - _TIME_TO_SAVE_ARTIFACTS
    is_saving = run.status == SUCCESS and run.artifacts_saved is False and is_recent
    return run.status in FINISHED and not is_saving
