"""Sends what waits, to each channel from a thread of its own.

Nothing here raises: a channel's trouble becomes the `problem` of its report.
"""

import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import closing

import msgspec
from msgspec.structs import replace

from lineferry import clock
from lineferry._util.masking import without_secrets
from lineferry._util.text import counted, one_line
from lineferry.alerts import wording
from lineferry.alerts.channels import ChannelClient, open_client
from lineferry.alerts.in_flight import delete_after_reconnecting, in_flight, wait_for_last_sender
from lineferry.alerts.message import CheckChange, Message, TableNews
from lineferry.alerts.routing import Channel, channels_in
from lineferry.config.settings import Settings
from lineferry.datahub.delivery import failures
from lineferry.datahub.delivery.backoff import Backoff
from lineferry.errors import LineferryError, StoreUnavailableError
from lineferry.store import Store
from lineferry.store.channels import ChannelQueue
from lineferry.summary import ChannelReport, Notice

# Beside `timeout_sec`, for imports and for the rest that a throttling channel may ask for.
_GRACE_SECONDS = 15
_decode = msgspec.json.Decoder(Message).decode
_LEFT_BEHIND = (
    "alerts wait for this channel, which is not in the settings; "
    "put it back, or run `lineferry outbox drop --channel` with its number"
)


class _ChannelTask:
    """Work for one channel. It is left behind if it hangs, as not every driver has a timeout."""

    def __init__(
        self, channel: Channel, work: Callable[["_ChannelTask"], None], extra: float
    ) -> None:
        self.channel = channel
        self.report = ChannelReport(name=channel.name)
        self._timeout = 2 * channel.options.timeout_sec + extra + _GRACE_SECONDS
        self.extend_deadline()
        self._thread = threading.Thread(target=self._run, args=[work], daemon=True)
        self._thread.start()

    def extend_deadline(self) -> None:
        self._deadline = time.monotonic() + self._timeout

    def finish(self) -> ChannelReport:
        while self._thread.is_alive() and (left := self._deadline - time.monotonic()) > 0:
            self._thread.join(left)
        if self._thread.is_alive():
            self.report.problem = f"no answer within {self._timeout:g} s"
        return self.report

    def explain(self, error: Exception) -> str:
        expected = isinstance(error, failures.RequestError | LineferryError)
        text = str(error) if expected else f"{type(error).__name__}: {error}"
        return one_line(without_secrets(text, self.channel.options.secrets))

    def _run(self, work: Callable[["_ChannelTask"], None]) -> None:
        try:
            work(self)
        except Exception as error:
            self.report.problem = self.explain(error)


class Dispatch:
    """Sends the waiting alerts in the background, from when it is made until `finish`."""

    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._retry_seconds = settings.retry_seconds
        self._tasks: list[tuple[ChannelQueue, _ChannelTask]] = []
        self._known: set[int] = set()
        for channel in channels_in(settings.alerts):
            if queue := store.channels.find(channel.key):
                self._known.add(queue.channel)
                if queue.count_waiting():
                    self._tasks.append(
                        (queue, _ChannelTask(channel, self._send, self._retry_seconds))
                    )

    def finish(self) -> tuple[list[ChannelReport], list[Notice]]:
        reports = [task.finish() for _, task in self._tasks]
        for (queue, _), report in zip(self._tasks, reports, strict=True):
            if report.problem:
                report.waiting = queue.count_waiting()
                with self._store.transaction(durable=False):
                    queue.note_problem(report.problem)
        notices = [
            Notice("warning", f"{each.name} (channel {each.id})", _LEFT_BEHIND)
            for each in self._store.channels.backlogs()
            if each.id not in self._known
        ]
        return reports, notices

    def _send(self, task: _ChannelTask) -> None:
        channel = task.channel
        seconds = channel.options.timeout_sec
        with (
            Store.at(self._store.location) as store,
            store.turn(f"channel-{channel.key}", seconds) as is_ours,
        ):
            if not is_ours:
                raise failures.UnavailableError("another process is still sending to it")
            task.extend_deadline()
            if queue := store.channels.find(channel.key):
                wait_for_last_sender(store, queue, seconds)
            task.extend_deadline()
            with closing(open_client(channel.options)) as client:
                while queue and (oldest := queue.oldest()):
                    self._send_one(task, client, store, queue, oldest[0], _decode(oldest[1]))
                    task.extend_deadline()

    def _send_one(
        self,
        task: _ChannelTask,
        client: ChannelClient,
        store: Store,
        queue: ChannelQueue,
        number: int,
        message: Message,
    ) -> None:
        try:
            with in_flight(store, queue, number):
                remark = self._send_with_retries(client, message, task.channel.options.timeout_sec)
        except failures.RejectedError as rejection:
            task.report.rejected.append(task.explain(rejection))
            with store.transaction():
                queue.reject(number, task.report.rejected[-1])
            return
        task.extend_deadline()
        try:
            with store.transaction():
                queue.delete(number)
                queue.note_problem(None)
                cut = 0 if task.channel.is_log else _remove_superseded(queue, message, number)
        except StoreUnavailableError:
            delete_after_reconnecting(store, task.channel.key, number)
            raise
        if cut:
            remark = remark or f"this replaces {counted(cut, 'change')} that it had rejected"
        task.report.sent += 1
        task.report.remark = remark or task.report.remark

    def _send_with_retries(
        self, client: ChannelClient, message: Message, timeout: float
    ) -> str | None:
        backoff = Backoff(self._retry_seconds, timeout)
        while True:
            try:
                return client.send(message)
            except failures.UnavailableError as failure:
                backoff.wait(failure)


def _remove_superseded(queue: ChannelQueue, by: Message, its_number: int) -> int:
    """Take a message's checks out of earlier rejected ones, which a retry would send after it."""
    newer, cut = {_identity(table, each) for table in by.tables for each in table.checks}, 0

    def standing(table: TableNews) -> tuple[CheckChange, ...]:
        return tuple(each for each in table.checks if _identity(table, each) not in newer)

    for number, json in queue.rejected_before(its_number):
        message = _decode(json)
        kept = [replace(e, checks=standing(e)) for e in message.tables]
        cut += sum(len(e.checks) for e in message.tables) - sum(len(e.checks) for e in kept)
        if tables := tuple(each for each in kept if each.checks):
            rest = replace(message, title=wording.title(tables), tables=tables)
            queue.rewrite(number, msgspec.json.encode(rest))
        else:
            queue.delete(number)
    return cut


def _identity(table: TableNews, change: CheckChange) -> tuple[str, str | None]:
    """What a change is about. A task has one for each table that it writes."""
    return change.urn, table.urn if change.kind == "task" else None


def try_channels(channels: Sequence[Channel]) -> list[ChannelReport]:
    """Send each a message that says it is a test. The store has no part in this."""

    def attempt(task: _ChannelTask) -> None:
        with closing(open_client(task.channel.options)) as client:
            task.report.remark = client.send(_test_message())
        task.report.sent = 1

    tasks = [_ChannelTask(channel, attempt, 0) for channel in channels]
    return [task.finish() for task in tasks]


def _test_message() -> Message:
    now, name = clock.now(), uuid.uuid4().hex
    change = CheckChange(
        urn="urn:li:assertion:lineferry_test",
        name="This made-up check",
        state="fail",
        at=now,
        run=name,
        tool="lineferry",
        pipeline="alerts test",
        evidence="nothing is wrong",
    )
    table = TableNews(
        urn="urn:li:dataset:(urn:li:dataPlatform:lineferry,lineferry_test,PROD)",
        name="lineferry_test",
        platform="lineferry",
        checks=(change,),
    )
    return Message(id=name, title="Test: this channel works", at=now, tables=(table,), test=True)
