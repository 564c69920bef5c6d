"""Takes the ignored datasets out of one reading's facts."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial

from msgspec.structs import replace

from lineferry import clock
from lineferry.model import (
    Check,
    Contract,
    Event,
    Inventory,
    MemoryRecord,
    Model,
    Query,
    Restatement,
    Result,
    Retirement,
    Run,
    Statement,
    TableRetired,
    Upstream,
)
from lineferry.naming import Namer, urns
from lineferry.naming.dbt_files import is_dbt_file
from lineferry.naming.patterns import fits_any
from lineferry.pipeline.ignoring.rewriting import FactRewriter, datasets_in, made_from
from lineferry.sources import Reading, ScopedFact
from lineferry.sources.memory import RecordCache
from lineferry.store import Store

_ON_DBT = f"urn:li:dataset:({urns.platform('dbt')},"


class OriginalStatement(MemoryRecord):
    """A subject's latest statement as its source made it, if that names an ignored dataset."""

    stored_as = "original statement"

    scope: str = ""
    statement: Statement | None = None
    keyless: set[str] = set()
    instances: dict[str, str] = {}
    retired: bool = False
    """The subject was retired for being ignored, and not by a person."""


class IgnoredDataset(MemoryRecord):
    stored_as = "ignored dataset"

    subjects: set[str] = set()
    """Those whose original statements have named it."""
    table: str | None = None
    """For a dbt model, its warehouse table, by whose name it is ignored."""


class IgnoreFilter:
    """Filters one reading's facts, within its transaction."""

    def __init__(
        self, store: Store, patterns: Sequence[str], reading: Reading, namer: Namer
    ) -> None:
        self._store = store
        self._reading = reading
        self._instance_of = namer.instance_of
        self._has_patterns = bool(patterns)
        self._matches = cache(partial(fits_any, patterns=patterns))
        self._memory = store.memory()
        self.originals = RecordCache(self._memory, OriginalStatement)
        self._datasets = RecordCache(self._memory, IgnoredDataset)
        self._tables: dict[str, str | None] = {}
        self._found: set[str] = set()

    @property
    def count(self) -> int:
        """How many datasets were left out. A model and its table are one."""
        return len({self._table_of(urn) for urn in self._found})

    def is_ignored(self, urn: str) -> bool:
        if not urns.is_dataset(urn):
            return False
        return _is_dbt_file(urn) or (self._has_patterns and self._matches(self._table_of(urn)))

    def drops(self, statement: Statement) -> bool:
        """Whether its subject is an ignored model, or a check or the like on an ignored dataset."""
        return any(
            fact.urn == statement.subject and any(map(self.is_ignored, datasets_in(fact)))
            for fact in statement.facts
            if isinstance(fact, Model | Check | Query | Contract)
        )

    def apply(self, facts: Iterable[ScopedFact]) -> Iterable[ScopedFact]:
        # A dbt project names none of its own files, and a large one should not pay for the search.
        if self._reading.has_models and not self._has_patterns:
            return facts
        return self._filtered(facts)

    def _filtered(self, facts: Iterable[ScopedFact]) -> Iterator[ScopedFact]:
        # What depends on facts that may still follow waits until the end.
        waiting: list[tuple[str, Statement]] = []
        events: list[tuple[str, Event]] = []
        for scope, fact in facts:
            if isinstance(fact, Restatement | Inventory | Retirement):
                yield scope, fact
            elif not isinstance(fact, Statement):
                if waiting:
                    events.append((scope, fact))
                elif kept := self._event(fact):
                    yield scope, kept
            elif self._must_wait(fact):
                # Stated again later, it must have the time under which it is recorded now.
                waiting.append((scope, replace(fact, at=clock.now()) if fact.at is None else fact))
            else:
                self._remember(scope, fact)
                yield scope, fact
        yield from self._statements(waiting)
        for scope, event in events:
            if kept := self._event(event):
                yield scope, kept
        self.originals.save()
        self._datasets.save()
        self._memory.save()

    def note_models(self, statement: Statement) -> None:
        self._tables.update({e.urn: e.table for e in statement.facts if isinstance(e, Model)})

    def _must_wait(self, statement: Statement) -> bool:
        self.note_models(statement)
        checks = (each for each in statement.facts if isinstance(each, Check))
        if self._has_patterns and any(each.table.startswith(_ON_DBT) for each in checks):
            return True  # Its model, which names the table, may come after it.
        return bool(self._ignored_in(statement))

    def _statements(self, stated: Sequence[tuple[str, Statement]]) -> Iterator[ScopedFact]:
        changed = [each for scope, each in stated if self._remember(scope, each)]
        rewriter = FactRewriter(self.is_ignored, cache(self._upstreams_of))
        own = {each.subject for _, each in stated}
        self._found.update(urn for _, each in stated for urn in self._ignored_in(each))
        for scope, statement in (*stated, *self._readers(changed, own)):
            subject = statement.subject
            if not self.drops(statement):
                facts = tuple(filter(None, map(rewriter.rewritten, statement.facts)))
                yield scope, replace(statement, facts=facts)
            elif (row := self._store.statements.subject(subject)) and row.is_current:
                if self._standing(subject):
                    self.originals.edit(subject, OriginalStatement).retired = True
                yield scope, Retirement(subject)

    def _remember(self, scope: str, statement: Statement) -> bool:
        """Keep the statement if it is the latest and needed, and say whether that is news."""
        if not self._has_patterns:
            return False
        subject, before = statement.subject, self.originals.get(statement.subject)
        if before and before.statement and _outweighs(before, scope, statement):
            return False
        # Nothing passes through dbt's files, and no setting brings them back.
        ignored = {urn for urn in self._ignored_in(statement) if not _is_dbt_file(urn)}
        if not ignored:
            if before and before.statement:
                self.originals.put(subject, OriginalStatement())
            return False
        for urn in ignored:
            dataset = self._datasets.edit(urn, IgnoredDataset)
            dataset.subjects.add(subject)
            dataset.table = self._tables.get(urn, dataset.table)
        named = {urn for fact in statement.facts for urn in datasets_in(fact)}
        instances = {e: self._reading.instances.get(e) or self._instance_of(e) for e in named}
        original = OriginalStatement(
            scope,
            statement,
            {urn for urn in named if urn in self._reading.keyless},
            {urn: name for urn, name in instances.items() if name},
            retired=bool(before and before.retired),
        )
        self.originals.put(subject, original)
        return not (before and before.statement and before.statement.facts == statement.facts)

    def _readers(self, changed: list[Statement], own: set[str]) -> Iterator[tuple[str, Statement]]:
        """Earlier statements, whose lineage passes through what the changed ones write."""
        pending, done = list(changed), {each.subject for each in changed}
        for statement in pending:
            for urn in sorted(self._ignored_in(statement)):
                if any(any(made_from(fact, urn)) for fact in statement.facts):
                    for scope, other in self._naming(urn):
                        if other.subject not in done:
                            done.add(other.subject)
                            pending.append(other)
                            if other.subject not in own:
                                yield scope, other

    def _upstreams_of(self, urn: str) -> list[Upstream]:
        facts = (fact for _, statement in self._naming(urn) for fact in statement.facts)
        return [upstream for fact in facts for upstream in made_from(fact, urn)]

    def _naming(self, urn: str) -> Iterator[tuple[str, Statement]]:
        dataset = self._datasets.get(urn)
        return filter(None, map(self._standing, sorted(dataset.subjects) if dataset else ()))

    def _standing(self, subject: str) -> tuple[str, Statement] | None:
        """The subject's scope and original statement, unless it has gone for another reason."""
        original = self.originals.get(subject)
        if original is None or original.statement is None:
            return None
        row = self._store.statements.subject(subject)
        is_gone = row and row.retired_at is not None and not original.retired
        if row and is_gone and (original.statement.at or 0) <= (row.retired_at or 0):
            return None
        return original.scope, original.statement

    def _event(self, event: Event) -> Event | None:
        if isinstance(event, TableRetired):
            return event
        if isinstance(event, Run):
            inputs, outputs = (
                tuple(urn for urn in side if not self._leaves_out(urn))
                for side in (event.inputs, event.outputs)
            )
            shown = replace(event, inputs=inputs, outputs=outputs)
            return None if self._leaves_out(event.of) else shown
        about = event.table if isinstance(event, Result) else event.urn
        return None if self._leaves_out(about) else event

    def _leaves_out(self, urn: str) -> bool:
        if found := self.is_ignored(urn):
            self._found.add(urn)
        return found

    def _ignored_in(self, statement: Statement) -> set[str]:
        return {e for fact in statement.facts for e in datasets_in(fact) if self.is_ignored(e)}

    def _table_of(self, urn: str) -> str:
        """The URN under which a dataset is shown: for a dbt model, that of its table."""
        if urn.startswith(_ON_DBT) and urn not in self._tables:
            known = self._datasets.get(urn)
            self._tables[urn] = known.table if known else self._store.entities.table_of(urn)
        return self._tables.get(urn) or urn


def _is_dbt_file(urn: str) -> bool:
    return "/" in urn and is_dbt_file(*urns.dataset_parts(urn)[:2])


def _outweighs(before: OriginalStatement, scope: str, statement: Statement) -> bool:
    """Whether the earlier statement wins, by the recorder's rules."""
    assert before.statement is not None
    if before.scope != scope and before.statement.rank != statement.rank:
        return before.statement.rank > statement.rank
    return statement.at is not None and statement.at < (before.statement.at or 0)
