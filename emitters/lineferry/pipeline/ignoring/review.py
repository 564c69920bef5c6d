"""Brings what the store holds in line with patterns that were added or removed."""

from collections.abc import Iterator

from lineferry import clock
from lineferry.config.settings import Settings
from lineferry.model import MemoryRecord, Statement, TableRetired, tables_in
from lineferry.naming import Namer
from lineferry.pipeline.ignoring.filtering import IgnoredDataset, IgnoreFilter, OriginalStatement
from lineferry.pipeline.recorder import Recorder
from lineferry.sources import Reading, ScopedFact
from lineferry.store import Store

_ORIGIN = "ignore"


class AppliedPatterns(MemoryRecord):
    stored_as = "ignore patterns"

    patterns: list[str]


def apply_new_patterns(store: Store, settings: Settings) -> int:
    """Return how many recorded datasets were taken back. This belongs in a transaction.

    The changes are recorded without a destination, so they go to each that has had the datasets.
    """
    memory, patterns = store.memory(), sorted(set(settings.ignore))
    applied = memory.recall(AppliedPatterns, _ORIGIN)
    if applied and applied.patterns == patterns:
        return 0
    memory.remember(_ORIGIN, AppliedPatterns(patterns))
    taken_back = 0
    if not store.entities.is_empty() or applied:
        taken_back = _PatternChange(store, patterns, Namer(settings)).record()
    memory.save()
    return taken_back


class _PatternChange:
    def __init__(self, store: Store, patterns: list[str], namer: Namer) -> None:
        self._store = store
        self._namer = namer
        self._keyless: set[str] = set()
        self._instances: dict[str, str] = {}
        self._reading = Reading(_ORIGIN, (), self._keyless, self._instances)
        self._filter = IgnoreFilter(store, patterns, self._reading, namer)
        self._statements: dict[str, tuple[str, Statement]] = {}
        self._retired_tables: list[ScopedFact] = []
        self._retired_by_us: list[str] = []

    def record(self) -> int:
        entities = self._store.entities
        nodes = set(filter(self._filter.is_ignored, set(entities.nodes())))
        self._add_originals()
        self._add_recorded({*nodes, *(model for model, _ in entities.models_of(nodes))})
        if self._statements:
            recorder = Recorder(self._store, self._reading, self._namer, None, transformed=False)
            recorder.record(self._facts())
            names = {scope for scope, _ in self._statements.values()}
            scopes = filter(None, map(self._store.statements.scope, names))
            self._store.origins.forget_runs({scope.origin for scope in scopes})
        return len(nodes)

    def _facts(self) -> Iterator[ScopedFact]:
        statements = self._store.statements
        for row in filter(None, map(statements.subject, self._retired_by_us)):
            # So that the statement of the same time brings it back.
            statements.save(row.retired(row.retired_at))
        yield from self._filter.apply(self._statements.values())
        yield from self._retired_tables

    def _add_originals(self) -> None:
        """Take the remembered statements, and forget them: the filter keeps those it needs."""
        memory = self._store.memory()
        originals = memory.recall_all(OriginalStatement)
        for statement in filter(None, (each.statement for each in originals.values())):
            self._filter.note_models(statement)
        for subject, original in originals.items():
            if original.statement:
                self._statements[subject] = original.scope, original.statement
                self._keyless.update(original.keyless)
                self._instances.update(original.instances)
                if original.retired and not self._filter.drops(original.statement):
                    self._retired_by_us.append(subject)
                elif original.retired:
                    self._filter.originals.put(subject, OriginalStatement(retired=True))
        memory.forget_all(OriginalStatement)
        memory.forget_all(IgnoredDataset)

    def _add_recorded(self, ignored: set[str]) -> None:
        statements, now = self._store.statements, clock.now()
        for row in map(statements.subject_by_id, self._store.entities.subjects_about(ignored)):
            body, scope = statements.body(row), statements.scope_by_id(row.scope).name
            statement = Statement(row.name, body.facts, row.at, row.rank)
            self._statements.setdefault(row.name, (scope, statement))
            self._keyless.update(body.keyless)
            self._instances.update(body.instances)
            named = {urn for fact in body.facts for urn in tables_in(fact)} & ignored
            for urn in sorted(named.difference(body.keyless)):
                self._retired_tables.append((scope, TableRetired(urn, now)))
