"""The failures that a test has ordered, and which request each one strikes."""

import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .errors import RefusedError

Predicate = Callable[[str, str], bool]

_NAMED_KINDS = (
    *("html", "json", "gateway", "hang", "drip", "drip_head"),
    *("reset", "reset_after_write", "timeseries_only"),
)
_REJECTIONS = {
    403: "Not authorized to edit {aspect} of this asset",
    422: "Failed to validate {aspect} of {urn}",
    500: "java.lang.RuntimeException: failed to ingest {aspect} of {urn}",
}


@dataclass
class Fault:
    kind: int | str
    times: int | None = 1
    after: int = 0
    reads: bool = False
    retry_after: float | str | None = None
    seconds: float = 30.0
    lifted: threading.Event = field(default_factory=threading.Event, init=False)

    def __post_init__(self) -> None:
        if self.kind not in _NAMED_KINDS and self.kind not in range(400, 600):
            raise ValueError(f"{self.kind!r} is neither an error status nor one of {_NAMED_KINDS}")


class Faults:
    """Faults take their turns in the order given; rejections all hold until `heal`."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._queue: deque[Fault] = deque()
        self._ordered: list[Fault] = []
        self._rejections: list[tuple[Predicate, int]] = []

    def add(self, fault: Fault) -> None:
        with self._lock:
            self._ordered.append(fault)
            if fault.times != 0:
                self._queue.append(fault)

    def reject(self, predicate: Predicate, status: int) -> None:
        if status not in _REJECTIONS:
            raise ValueError(f"status must be one of {sorted(_REJECTIONS)}")
        self._rejections.append((predicate, status))

    def heal(self) -> None:
        with self._lock:
            for fault in self._ordered:
                fault.lifted.set()
            self._ordered.clear()
            self._queue.clear()
            self._rejections = []

    def strike(self, *, is_write: bool) -> Fault | None:
        """The fault for this request, if any, counted as spent."""
        with self._lock:
            if not self._queue:
                return None
            fault = self._queue[0]
            if fault.after:
                if is_write:
                    fault.after -= 1
                return None
            if not (is_write or fault.reads):
                return None
            if fault.times is not None:
                fault.times -= 1
                if fault.times == 0:
                    self._queue.popleft()
            return fault

    def screen(self, batch: list[dict[str, Any]]) -> None:
        for predicate, status in self._rejections:
            for raw in batch:
                urn, aspect = raw["entityUrn"], raw["aspectName"]
                if predicate(urn, aspect):
                    raise RefusedError(status, _REJECTIONS[status].format(urn=urn, aspect=aspect))
