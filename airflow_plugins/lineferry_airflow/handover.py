"""Puts events where they are safe, and starts the courier process that delivers them."""

import fcntl
import json
import logging
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from lineferry.config.home import find_home, make_private_folder
from lineferry.config.remote import find_remote, is_remote
from lineferry.errors import LineferryError
from lineferry.spool import Document, FolderSpool, lasting_spool, open_spool, spool_is_local
from lineferry.spool.base import masked_lines
from lineferry_airflow import compat, connection, options
from lineferry_airflow.harmless import harmless

log = logging.getLogger(__name__)

_SECONDS_FOR_THE_SERVER = 2


class CourierFiles:
    """What the tasks on one machine share with their courier."""

    def __init__(self) -> None:
        self.folder = find_home().absolute() / "airflow"
        self.lock = self.folder / "courier.lock"
        self.log = self.folder / "courier.log"
        self.problem = self.folder / "problem.txt"
        self.wake_up = self.folder / "nudge"
        self.s3_staging = FolderSpool(self.folder / "bound-for-s3")


def hand_over(documents: Sequence[Document], *, may_wait: bool) -> None:
    """Put the events in the safest place within reach, from which they will be delivered.

    With `may_wait` it tries the server, and then a spool on S3 or in PostgreSQL, since this machine
    may vanish when the task ends. Otherwise, or if those fail, they go to this disk.
    """
    may_wait = may_wait and not _is_delayed()
    if may_wait and _sent_to_server(documents):
        return
    if may_wait and _spooled_elsewhere(documents):
        if spool_is_local():
            request_delivery()  # They are in PostgreSQL, where a courier does not look unasked.
        return
    (open_spool() if spool_is_local() else CourierFiles().s3_staging).write(documents)
    with harmless("start delivery, so events wait for the next task or for `lineferry flush`"):
        _ensure_courier()


def _sent_to_server(documents: Sequence[Document]) -> bool:
    try:
        if remote := find_remote():
            from lineferry.client.http import post_events

            post_events(remote, masked_lines(documents), seconds=_SECONDS_FOR_THE_SERVER)
            return True
    except LineferryError as error:
        log.warning("%s lineferry keeps the event in the spool and retries.", error)
    return False


def _spooled_elsewhere(documents: Sequence[Document]) -> bool:
    try:
        spool = open_spool() if is_remote() else lasting_spool()
        if not isinstance(spool, FolderSpool):
            spool.write(documents)
            return True
    except LineferryError as error:
        log.warning("%s lineferry keeps the event on this machine and retries.", error)
    return False


def warn_of_delay() -> None:
    files = CourierFiles()
    with suppress(OSError):
        problem = files.problem.read_text(encoding="utf-8")
        log.warning("lineferry has not delivered earlier events. %s See %s.", problem, files.log)


def request_delivery() -> None:
    """Have the courier retry what waits in the outbox, though the spool may be empty."""
    files = CourierFiles()
    with harmless("start delivery, so `lineferry flush` has to finish it"):
        make_private_folder(files.folder)
        files.wake_up.touch()
        _ensure_courier()


def _ensure_courier() -> None:
    """Start a courier unless one is at work, which will find whatever has just been written."""
    files = CourierFiles()
    make_private_folder(files.folder)
    with files.lock.open("ab") as lock:
        if not try_lock(lock):
            return
        config: dict[str, Any] = {"conn_id": options.conn_id()}
        if spool_is_local() and not is_remote() and compat.only_this_process_has_connections():
            config["connection"] = connection.look_up(config["conn_id"])
        _start_courier(lock, config, files.log)


def try_lock(lock: IO[bytes]) -> bool:
    """Take the lock if it is free. A child inherits it, and a killed holder frees it."""
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _is_delayed() -> bool:
    """Whether a courier is running and failing, so that a task need not try the network too."""
    files = CourierFiles()
    with suppress(OSError):
        if files.problem.exists():
            with files.lock.open("ab") as lock:
                return not try_lock(lock)
    return False


def _start_courier(lock: IO[bytes], config: dict[str, Any], log_path: Path) -> None:
    # A pipe keeps the token off the disk, the command line and the environment.
    reading, writing = os.pipe()
    with open(reading, "rb") as inbox, log_path.open("ab") as output:  # noqa: PTH123
        with open(writing, "wb", buffering=0) as outbox:  # noqa: PTH123
            os.set_blocking(writing, False)
            outbox.write(json.dumps(config).encode())
        descriptors = (lock.fileno(), inbox.fileno())
        courier = [sys.executable, "-m", "lineferry_airflow.courier", *map(str, descriptors)]
        # The shell exits at once, so the courier is no child for Airflow to wait for or to kill.
        subprocess.run(
            ["/bin/sh", "-c", '"$@" &', "sh", *courier],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=descriptors,
            start_new_session=True,
            env={**_machine_environment(), "PYTHONSAFEPATH": "1"},
            check=True,
        )


def _machine_environment() -> dict[str, str]:
    """This process's variables without the task's, since the courier outlives the task."""
    about_the_task = ("AIRFLOW_CTX_", "_AIRFLOW_PARSING_CONTEXT_")
    return {k: v for k, v in os.environ.items() if not k.startswith(about_the_task)}
