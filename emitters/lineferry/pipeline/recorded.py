"""What a source may ask about the statements in the store."""

from collections.abc import Callable

from lineferry.model import Description
from lineferry.store.statements import Statements


class RecordedStatements:
    def __init__(self, statements: Statements) -> None:
        self._stored = statements
        self.before_reading: Callable[[], None] = lambda: None
        """Records the facts that the source has yielded, and that still wait."""

    @property
    def _statements(self) -> Statements:
        self.before_reading()
        return self._stored

    def scopes_of(self, origin: str) -> list[str]:
        return [scope.name for scope in self._statements.scopes_of(origin)]

    def subjects_in(self, scope: str) -> dict[str, int]:
        known = self._statements.scope(scope)
        rows = self._statements.subjects_in(known.id) if known else ()
        return {row.name: row.at for row in rows if row.is_current}

    def inventory_of(self, scope: str) -> frozenset[str]:
        known = self._statements.scope(scope)
        return self._statements.inventory(known) if known else frozenset()

    def scope_of(self, subject: str) -> str | None:
        row = self._statements.subject(subject)
        return self._statements.scope_by_id(row.scope).name if row and row.is_current else None

    def facts_of(self, subject: str) -> tuple[Description, ...]:
        row = self._statements.subject(subject)
        return self._statements.body(row).facts if row and row.is_current else ()
