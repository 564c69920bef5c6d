"""The background process that delivers a task's events, so that the task need not wait.

One works at a time on a machine. It empties a local spool into DataHub or the server or, when the
spool is on S3, moves there whatever was kept on this machine. Killing it loses nothing: the next
event starts another.
"""

import fcntl
import json
import os
import sys
import time
import traceback
from contextlib import suppress
from typing import IO, Any, NamedTuple, Protocol

from lineferry import clock
from lineferry.config.remote import find_remote, is_remote
from lineferry.errors import LineferryError
from lineferry.spool import open_spool, spool_is_local
from lineferry_airflow import connection
from lineferry_airflow.handover import CourierFiles, try_lock

POLL_SECONDS = 1
LONGEST_PAUSE_SECONDS = 15
IDLE_SECONDS = 60
"""Starting costs seconds of CPU, so a courier stays for the tasks that follow."""
STEP_ASIDE_SECONDS = 60
"""After failing for this long, a courier lets the next task start one with a fresh connection."""
GIVE_UP_SECONDS = 6 * 3600
ALERT_RETRY_SECONDS = 30

_LONGEST_LOG_BYTES = 2**20
_LOCAL_ONLY = (
    "No DataHub server is set, so they are kept on this machine. "
    "Add the connection {}, or set DATAHUB_GMS_URL."
)


class Attempt(NamedTuple):
    """How one try at delivery ended."""

    problem: str | None = None
    retry: bool = True
    needs_restart: bool = False
    """Only a new courier could do better."""
    pause: float = 0
    """The seconds that a throttling server asked for."""


class EventRoute(Protocol):
    """One way for events to leave this machine."""

    def has_work(self) -> bool: ...

    def deliver(self) -> Attempt: ...


class ToDataHub:
    """Records the local spool in the store, and sends the result to DataHub."""

    def __init__(self, files: CourierFiles, config: dict[str, Any]) -> None:
        self._wake_up = files.wake_up
        self._config = config
        self._alerts_stuck_since: float | None = None
        self._attempted_at = 0.0

    def has_work(self) -> bool:
        return self._alerts_are_due() or self._wake_up.exists() or bool(open_spool().names(1))

    def deliver(self) -> Attempt:
        from lineferry._util.summary_log import summary_lines
        from lineferry.pipeline.flush import flush_to

        self._wake_up.unlink(missing_ok=True)
        config, conn_id = self._config, self._config["conn_id"]
        found = config["connection"] if "connection" in config else connection.look_up(conn_id)
        summary = flush_to(connection.as_server(found, conn_id))
        if summary.spooled:
            return Attempt(summary.spooled.problem)
        for _, line in summary_lines(summary):
            _log(line)
        self._attempted_at = now = time.monotonic()
        self._alerts_stuck_since = (
            (self._alerts_stuck_since or now) if summary.alerts_waiting else None
        )
        delivery = summary.delivery
        if delivery.destination is None:
            needs_restart = "connection" in config and not summary.alerts_waiting
            return Attempt(_LOCAL_ONLY.format(conn_id), retry=False, needs_restart=needs_restart)
        if delivery.waiting:
            problem = f"They are kept for {delivery.destination}: {delivery.problem}"
            return Attempt(f"{problem.rstrip('.')}.", pause=min(delivery.retry_after or 0, 3600))
        if refused := len(delivery.rejected) + delivery.rejected_earlier:
            return Attempt(f"DataHub rejected {refused:,}; run `lineferry outbox`.", retry=False)
        return Attempt()

    def _alerts_are_due(self) -> bool:
        """Whether to retry waiting alerts. A dead channel must not slow delivery to DataHub."""
        if self._alerts_stuck_since is None:
            return False
        now = time.monotonic()
        is_due = now - self._attempted_at >= ALERT_RETRY_SECONDS
        return is_due and now - self._alerts_stuck_since < GIVE_UP_SECONDS


class ToServer:
    """Uploads the local spool to `lineferry serve`, which sends to DataHub and the channels."""

    def __init__(self) -> None:
        self._spool = open_spool()

    def has_work(self) -> bool:
        return bool(self._spool.names(1))

    def deliver(self) -> Attempt:
        from lineferry._util.summary_log import summary_lines
        from lineferry.pipeline.uploading import send_spool

        remote = find_remote()
        assert remote
        for _, line in summary_lines(send_spool(remote, self._spool, deliver=False)):
            _log(line)
        return Attempt()


class ToS3:
    """Moves the events that were kept on this machine to the spool on S3."""

    def __init__(self, files: CourierFiles) -> None:
        self._staged = files.s3_staging
        self._spool = open_spool()

    def has_work(self) -> bool:
        return bool(self._staged.names(1))

    def deliver(self) -> Attempt:
        for name in self._staged.names():
            self._spool.write((self._staged.read(name) or b"").splitlines())
            self._staged.delete([name])
        return Attempt()


class Courier:
    """Delivers by one route, retries with growing pauses, and ends once it has been idle."""

    def __init__(self, route: EventRoute, files: CourierFiles, lock: IO[bytes]) -> None:
        """`lock` is already held."""
        self._route = route
        self._files = files
        self._lock = lock
        self._last = Attempt()

    def run(self) -> None:
        while self._deliver_until_done() and self._await_work():
            pass

    def _deliver_until_done(self) -> bool:
        """Retry until all is delivered. False if it gave up, or another courier took over."""
        began, pause = time.monotonic(), POLL_SECONDS
        while (attempt := self._attempt()).problem and attempt.retry:
            failing_for = time.monotonic() - began
            if failing_for > GIVE_UP_SECONDS:
                _log("Giving up until the next task runs. Nothing is lost.")
                return False
            if failing_for > STEP_ASIDE_SECONDS and not attempt.pause:
                self._unlock()
            time.sleep(max(pause, attempt.pause))
            if not self._resume():
                return False
            pause = min(pause * 2, LONGEST_PAUSE_SECONDS)
        return True

    def _await_work(self) -> bool:
        """Poll for new events for a while. False if none came, and the process should end."""
        for _ in range(0 if self._last.needs_restart else IDLE_SECONDS // POLL_SECONDS):
            time.sleep(POLL_SECONDS)
            if self._has_work():
                return self._resume()
        # A writer that found the lock taken has written by now, so this look misses nothing.
        self._unlock()
        return self._has_work() and self._resume()

    def _has_work(self) -> bool:
        try:
            return self._route.has_work()
        except LineferryError:
            return True  # The next attempt will meet the same error, and report it.

    def _unlock(self) -> None:
        fcntl.flock(self._lock, fcntl.LOCK_UN)

    def _resume(self) -> bool:
        """Take the lock again. False if another courier has it, or the home was deleted."""
        return os.fstat(self._lock.fileno()).st_nlink > 0 and try_lock(self._lock)

    def _attempt(self) -> Attempt:
        try:
            attempt = self._route.deliver()
        except LineferryError as error:
            attempt = Attempt(str(error))
        except Exception as error:
            attempt = Attempt(f"Delivery stopped with {type(error).__name__}.")
            if attempt.problem != self._last.problem:
                traceback.print_exc()
        if attempt.problem != self._last.problem:
            _log(f"Not delivered. {attempt.problem}" if attempt.problem else "Delivering again.")
        self._last = attempt
        with suppress(OSError):
            if attempt.problem:
                self._files.problem.write_text(attempt.problem, encoding="utf-8")
            else:
                self._files.problem.unlink(missing_ok=True)
            self._rotate_log()
        return attempt

    def _rotate_log(self) -> None:
        """Start a new log once it is long. It truncates, since the log is this process's output."""
        log = self._files.log
        if log.stat().st_size > _LONGEST_LOG_BYTES:
            log.with_suffix(".log.1").write_bytes(log.read_bytes())
            os.truncate(log, 0)


def _log(message: str) -> None:
    with suppress(OSError):
        print(clock.to_text(clock.now()), message, flush=True)


def _route(files: CourierFiles, config: dict[str, Any]) -> EventRoute:
    if not spool_is_local():
        return ToS3(files)
    return ToServer() if is_remote() else ToDataHub(files, config)


def main() -> None:
    lock_descriptor, config_descriptor = map(int, sys.argv[1:])
    with os.fdopen(config_descriptor, "rb") as pipe:
        config = json.load(pipe)
    os.nice(5)
    files = CourierFiles()
    with os.fdopen(lock_descriptor, "ab") as lock:
        Courier(_route(files, config), files, lock).run()


if __name__ == "__main__":
    main()
