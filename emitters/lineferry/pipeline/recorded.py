"""What a source may ask about the statements in the store."""

from collections.abc import Callable, Collection

from lineferry.model import Check, Description, Result
from lineferry.store import Store
from lineferry.store.statements import Statements


class RecordedStatements:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.before_reading: Callable[[], None] = lambda: None
        """Records the facts that the source has yielded, and that still wait."""

    @property
    def _statements(self) -> Statements:
        self.before_reading()
        return self._store.statements

    def last_run(self, origin: str) -> str | None:
        return self._store.origins.fingerprint_of(origin)

    def scopes_of(self, origin: str) -> list[str]:
        return [scope.name for scope in self._statements.scopes_of(origin)]

    def subjects_in(self, scope: str) -> dict[str, int]:
        known = self._statements.scope(scope)
        return self._statements.times_in(known.id) if known else {}

    def inventory_of(self, scope: str) -> frozenset[str]:
        known = self._statements.scope(scope)
        return self._statements.inventory(known) if known else frozenset()

    def scope_of(self, subject: str) -> str | None:
        row = self._statements.subject(subject)
        return self._statements.scope_by_id(row.scope).name if row and row.is_current else None

    def time_of(self, subject: str) -> int:
        row = self._statements.subject(subject)
        return row.at if row and row.is_current else 0

    def facts_of(self, subject: str) -> tuple[Description, ...]:
        row = self._statements.subject(subject)
        return self._statements.body(row).facts if row and row.is_current else ()

    def checks_on(self, tables: Collection[str], *, with_models: bool = False) -> list[Check]:
        self.before_reading()
        self._store.index.flush()
        models = self._store.entities.models_of(tables) if with_models else []
        return self._store.results.checks_on([*tables, *(model for model, _ in models)])

    def last_result(self, check: str) -> Result | None:
        self.before_reading()
        self._store.index.flush()
        self._store.results.flush()
        return next((each.result for each in self._store.results.evaluations(check)), None)

    def has_result(self, check: str, run: str) -> bool:
        self.before_reading()
        return self._store.results.has(check, run)
