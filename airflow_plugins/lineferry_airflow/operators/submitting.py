"""Takes a source that a task has produced to DataHub, by the way that suits the deployment.

With LINEFERRY_URL, the task uploads it. With PostgreSQL or a local spool, the task records and
delivers, and the courier finishes what waits. Otherwise the spool is on S3 and the store on another
machine, which must see every source to know what to retire, so the task leaves it in the spool.
"""

import logging
import os
from typing import Any

from lineferry._util.summary_log import log_summary, waiting_message
from lineferry._util.text import counted
from lineferry.config.recipe import Block, Recipe, RecipeSource, load_recipe
from lineferry.config.remote import is_remote
from lineferry.config.server import Server
from lineferry.config.settings import Settings, load_settings
from lineferry.config.store import STORE_VARIABLE
from lineferry.errors import LineferryError
from lineferry.pipeline.handing_over import hand_over_recipe
from lineferry.pipeline.ingest import record_recipe, refuse_bad_files
from lineferry.pipeline.live import spool_after, submit_live
from lineferry.pipeline.spooling import count_input, spool_new_files
from lineferry.pipeline.submission import Submission
from lineferry.spool import open_spool, spool_is_local
from lineferry.spool.packing import can_be_packed, pack
from lineferry.summary import Notices, Spooled, Summary
from lineferry_airflow import connection, handover, options, tries
from lineferry_airflow.operators.errors import TaskFailedError

log = logging.getLogger(__name__)


def usual_server(settings: Settings | None = None) -> Server | None:
    """The DataHub of the connection or the settings. None with LINEFERRY_URL."""
    if is_remote():
        return None
    conn_id = options.conn_id()
    return connection.as_server(connection.look_up(conn_id), conn_id, settings)


def recipe_for(source: str, config: dict[str, Any], task_id: str) -> Recipe:
    """A recipe for an operator's own files. Unlike a written one, it leaves `${...}` as text."""
    return Recipe(Block(source, config, f"The task {task_id}", "source"), None, None, None)


def submit_recipe(recipe: Recipe, *, task_instance: Any = None) -> Summary:
    """Record files that vanish with the task. Whatever goes wrong, they wait in a spool.

    The count of each outcome goes to the XCom `outcomes` of `task_instance`, whatever follows.
    """

    def as_lines() -> list[bytes]:
        return [pack(recipe)]

    if not _goes_to_s3(recipe):
        summary = submit_live(Submission.of(recipe), as_lines, server_of=usual_server)
        return _concluded(summary, task_instance)
    try:
        summary = count_input(Submission.of(recipe))
    except LineferryError as error:
        raise spool_after(error, as_lines) from None
    handover.hand_over(as_lines(), may_wait=True)
    summary.spooled = Spooled(location=open_spool().location)
    return _concluded(summary, task_instance)


def run_written_recipe(written: RecipeSource, task_instance: Any) -> Summary:
    """Run a user's recipe. It raises if the settings are bad or no spool takes the input."""
    if is_remote():
        return _concluded(hand_over_recipe(written), task_instance)
    notices = Notices()
    recipe = load_recipe(written, notices)
    if _goes_to_s3(recipe):
        return _concluded(spool_new_files(recipe, notices, None), task_instance)
    settings = load_settings()
    sink = recipe.sink or usual_server(settings)
    return _concluded(record_recipe(recipe, notices, settings, sink), task_instance)


def _goes_to_s3(recipe: Recipe) -> bool:
    return not (is_remote() or _has_store() or recipe.sink) and can_be_packed(recipe)


def _has_store() -> bool:
    return spool_is_local() or bool(os.environ.get(STORE_VARIABLE, "").strip())


def _concluded(summary: Summary, task_instance: Any) -> Summary:
    """Log the summary, and raise unless the source is delivered or will be retried."""
    log_summary(log, summary)
    if task_instance is not None:
        task_instance.xcom_push(key=tries.OUTCOMES, value=summary.results)
    if summary.spooled:
        if spool_is_local():
            handover.request_delivery()
        else:
            log.info("Whatever drains %s will deliver this.", summary.spooled.location)
    elif is_remote():
        log.info("The server has recorded this, and delivers whatever still waits.")
    elif summary.delivery.waiting:
        _deliver_later(summary)
    elif summary.alerts_waiting:
        handover.request_delivery()
    refuse_bad_files(summary)
    return summary


def refuse_rejections(summary: Summary) -> None:
    if rejected := summary.delivery.rejected:
        raise TaskFailedError(
            f"DataHub rejected {counted(len(rejected), 'proposal')}; `lineferry outbox` lists them."
        )


def _deliver_later(summary: Summary) -> None:
    """Leave the waiting proposals to the courier, or raise if it would not send them."""
    server = usual_server(load_settings(with_alerts=False)) if _has_store() else None
    if server is None or server.address != summary.delivery.destination:
        raise TaskFailedError(f"{waiting_message(summary.delivery)} Or run the task again.")
    log.info("They are safe on disk, and delivery goes on without a flush.")
    handover.request_delivery()
