"""What a command tells its user: notices and progress on the way, a summary at the end."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct, field

Progress = Callable[[str, int, int], None]
"""Called with the name of a step, the work done and the whole of the work."""

EXIT_DONE = 0
EXIT_NO = 1
EXIT_BAD_INPUT = 2
EXIT_WAITING = 75

_COUNTS = ("tables", "edges", "column_edges", "jobs", "runs", "checks", "retired", "ignored")


def no_progress(step: str, done: int, total: int) -> None:
    pass


class Notice(Struct, frozen=True):
    kind: Literal["skipped", "warning"]
    subject: str
    reason: str


class Notices:
    """Collects notices, each once. Those that share a reason are shown together."""

    def __init__(self) -> None:
        self._seen: dict[Notice, None] = {}
        self.count = 0
        """How often one was given, even if it had been before."""

    def skip(self, subject: str, reason: str) -> None:
        self._add(Notice("skipped", subject, reason))

    def warn(self, subject: str, reason: str) -> None:
        self._add(Notice("warning", subject, reason))

    def all(self) -> list[Notice]:
        return list(self._seen)

    def _add(self, notice: Notice) -> None:
        self._seen[notice] = None
        self.count += 1


class Rejection(Struct, frozen=True):
    id: int
    urn: str
    aspect: str
    reason: str


class Delivery(Struct, kw_only=True):
    """How far the proposals for one destination got."""

    destination: str | None = None
    """The server's address or the file's name. None means that the run was local only."""
    sent: int = 0
    waiting: int = 0
    rejected: list[Rejection] = []
    rejected_earlier: int = 0
    problem: str | None = None
    """Why something still waits."""
    retry_after: float | None = None
    """The seconds of rest that a throttling server asked for."""
    left_to_others: int = 0
    """Earlier runs' proposals, which another process was still sending when this run's had gone."""
    warning: str | None = None
    """What is amiss with the server, although it accepted the proposals."""

    @property
    def exit_code(self) -> int:
        if self.waiting:
            return EXIT_WAITING
        return EXIT_NO if self.rejected else EXIT_DONE


class ChannelReport(Struct, kw_only=True):
    """How far the alerts for one channel got."""

    name: str
    sent: int = 0
    waiting: int = 0
    rejected: list[str] = []
    """The reason for each message that the channel will not take."""
    problem: str | None = None
    """Why something still waits."""
    remark: str | None = None
    """What was amiss although the messages went, such as one recipient being refused."""


class Spooled(Struct, kw_only=True):
    """Input that lies in a spool, and is not recorded yet."""

    location: str
    entries: int = 1
    problem: str | None = None
    """Why it could not be recorded. None if it was meant to go there."""


class Summary(Struct, kw_only=True):
    """What one run read, whether or not it was new, and what became of it."""

    dry_run: bool = False
    tables: int = 0
    edges: int = 0
    column_edges: int = 0
    jobs: int = 0
    runs: int = 0
    checks: int = 0
    results: dict[str, int] = {}
    """The number of results for each outcome."""
    retired: int = 0
    ignored: int = 0
    """The datasets that were left out: those under `ignore`, and dbt's own files."""
    notices: list[Notice] = []
    bad_files: dict[str, str] = {}
    """The files among several that could not be read, each with its error."""
    delivery: Delivery = field(default_factory=Delivery)
    alerts: list[ChannelReport] = []
    """The channels that had something to send. They have no say in the exit code."""
    spooled: Spooled | None = None

    def add_counts(self, more: "Summary") -> None:
        for name in _COUNTS:
            setattr(self, name, getattr(self, name) + getattr(more, name))
        for outcome, number in more.results.items():
            self.results[outcome] = self.results.get(outcome, 0) + number

    @property
    def alerts_waiting(self) -> int:
        return sum(channel.waiting for channel in self.alerts)

    @property
    def exit_code(self) -> int:
        if self.bad_files:
            return EXIT_BAD_INPUT
        if self.spooled and self.spooled.problem:
            return EXIT_WAITING
        return EXIT_DONE if self.dry_run else self.delivery.exit_code
