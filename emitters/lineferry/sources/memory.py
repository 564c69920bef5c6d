"""The typed records that a source keeps between runs."""

from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from lineferry.model import MemoryRecord

R = TypeVar("R", bound=MemoryRecord)


class Memory(Protocol):
    """Records by kind and key. They are saved with the facts, or not at all."""

    def recall(self, kind: type[R], key: str) -> R | None: ...

    def remember(self, key: str, record: MemoryRecord) -> None: ...


class RecordCache(Generic[R]):
    """The records of one kind. Each is decoded once, and `save` writes back the edited ones."""

    def __init__(self, memory: Memory, kind: type[R]) -> None:
        self._memory = memory
        self._kind = kind
        self._known: dict[str, R | None] = {}
        self.edited: dict[str, R] = {}

    def get(self, key: str) -> R | None:
        if key not in self._known:
            self._known[key] = self._memory.recall(self._kind, key)
        return self._known[key]

    def edit(self, key: str, new: Callable[[], R]) -> R:
        """The record, or else a `new` one, for the caller to change."""
        return self.put(key, self.get(key) or new())

    def put(self, key: str, record: R) -> R:
        self._known[key] = self.edited[key] = record
        return record

    def save(self) -> None:
        for key, record in self.edited.items():
            self._memory.remember(key, record)
