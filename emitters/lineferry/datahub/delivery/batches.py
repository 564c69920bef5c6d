"""Reads the outbox one batch ahead, while DataHub works on the present one."""

from lineferry.store.outbox import Outbox, Proposal


class Batches:
    """Gives the batches that reading the outbox anew each time would give."""

    def __init__(self, outbox: Outbox, limit: int, max_bytes: int) -> None:
        self.limit = limit
        self.max_bytes = max_bytes
        self._outbox = outbox
        self._unread: tuple[int, int] | None = None
        self._ahead: list[Proposal] = []

    def next(self, *, after: int, up_to: int) -> list[Proposal]:
        batch, self._ahead = self._ahead, []
        if not (batch and self._outbox.begins_with(batch, after=after)):
            batch = self._read(after, up_to)
        self._unread = (batch[-1].id, up_to) if batch else None
        return batch

    def read_ahead(self) -> None:
        if unread := self._unread:
            self._unread, self._ahead = None, self._read(*unread)

    def _read(self, after: int, up_to: int) -> list[Proposal]:
        return self._outbox.waiting(
            after=after, up_to=up_to, limit=self.limit, max_bytes=self.max_bytes
        )
