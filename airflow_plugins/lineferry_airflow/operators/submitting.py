"""Takes a source that a task has produced to DataHub, by the way that suits the deployment.

With a local spool, this machine has the store: the task records and delivers, and the courier
finishes what waits. With an S3 spool, the store is on another machine, which must see every source
to know what to retire, so the task leaves the source in the spool.
"""

import logging
from dataclasses import replace
from functools import partial
from typing import Any

from lineferry._util.summary_log import log_summary, waiting_message
from lineferry._util.text import counted
from lineferry.config.recipe import Block, Recipe
from lineferry.config.server import Server
from lineferry.config.settings import Settings, load_settings
from lineferry.errors import LineferryError
from lineferry.pipeline.ingest import refuse_bad_files
from lineferry.pipeline.live import spool_after, submit_live
from lineferry.pipeline.submission import Submission
from lineferry.pipeline.submit import Pipeline
from lineferry.spool import open_spool, spool_is_local
from lineferry.spool.history import NewFiles
from lineferry.spool.packing import can_travel, pack
from lineferry.summary import Notices, Summary
from lineferry_airflow import connection, handover, options, tries
from lineferry_airflow.operators.errors import TaskFailedError

log = logging.getLogger(__name__)


def usual_server(settings: Settings | None = None) -> Server | None:
    conn_id = options.conn_id()
    return connection.as_server(connection.look_up(conn_id), conn_id, settings)


def recipe_for(source: str, config: dict[str, Any], task_id: str) -> Recipe:
    """Unlike a recipe that a person wrote, it leaves `${...}` in its values as text."""
    return Recipe(Block(source, config, f"The task {task_id}", "source"), None, None, None)


def submit_recipe(
    recipe: Recipe,
    notices: Notices | None = None,
    *,
    may_retry: bool = False,
    task_instance: Any = None,
) -> Summary:
    """Raises unless the source is delivered or something will go on trying to deliver it.

    A task that `may_retry` fails if the settings are bad or S3 does not take the source. Another's
    files vanish with it, so they wait in the spool or on disk.
    The count of each outcome goes to the XCom `outcomes` of `task_instance`, whatever follows.
    """
    notices = notices or Notices()
    travels = not (spool_is_local() or recipe.sink) and can_travel(recipe)
    if may_retry:
        summary = (_spool_new_files if travels else _deliver)(recipe, notices, load_settings())
    else:
        summary = _submit_once(recipe, travels)
    log_summary(log, summary)
    if task_instance is not None:
        task_instance.xcom_push(key=tries.OUTCOMES, value=summary.results)
    if travels:
        if not may_retry:
            handover.hand_over([pack(recipe)], may_wait=True)
        log.info("Whatever drains %s will deliver this.", open_spool().location)
    elif summary.delivery.waiting:
        _see_to_the_rest(summary)
    elif summary.alerts_waiting:
        handover.nudge_courier()
    refuse_bad_files(summary)
    return summary


def refuse_rejections(summary: Summary) -> None:
    if rejected := summary.delivery.rejected:
        raise TaskFailedError(
            f"DataHub rejected {counted(len(rejected), 'proposal')}; `lineferry outbox` lists them."
        )


def _submit_once(recipe: Recipe, travels: bool) -> Summary:
    as_line = partial(pack, recipe)
    if not travels:
        return submit_live(Submission.of(recipe), as_line, server_of=usual_server)
    try:
        # Only the machine that drains the spool sends alerts, and needs their secrets.
        return _rehearse(recipe, Notices(), load_settings(with_alerts=False))
    except LineferryError as error:
        raise spool_after(error, as_line) from None


def _deliver(recipe: Recipe, notices: Notices, settings: Settings) -> Summary:
    with Pipeline.open(None, settings, recipe.sink or usual_server(settings)) as pipeline:
        return pipeline.deliver(pipeline.submit(Submission.of(recipe, notices)))


def _rehearse(recipe: Recipe, notices: Notices, settings: Settings) -> Summary:
    """Find bad input here, where its author looks, and not where the spool is drained."""
    with Pipeline.open(None, settings, None, dry_run=True) as pipeline:
        return pipeline.submit(Submission.of(replace(recipe, transformers=None), notices))


def _spool_new_files(recipe: Recipe, notices: Notices, settings: Settings) -> Summary:
    spool = open_spool()
    files = NewFiles(recipe, spool, settings)
    summary = _rehearse(files.recipe(), notices, settings)
    spool.write([pack(files.recipe(without=summary.bad_files))])
    files.note_sent(without=summary.bad_files)
    return summary


def _see_to_the_rest(summary: Summary) -> None:
    server = usual_server(load_settings(with_alerts=False)) if spool_is_local() else None
    if server is None or server.address != summary.delivery.destination:
        raise TaskFailedError(f"{waiting_message(summary.delivery)} Or run the task again.")
    log.info("They are safe on disk, and delivery goes on without a flush.")
    handover.nudge_courier()
