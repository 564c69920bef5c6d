"""Decides what is true now. Every source's facts are judged here, by the same rules.

- A subject has one statement: the latest, whichever arrived first. Of two with the same time, the
  later arrival wins. Between scopes, a higher rank wins whatever the times.
- A subject is retired if the latest inventory of its scope lacks it and is not older than its
  statement, or if its scope is named after a subject that was retired since.
- What a person retired stays so until a newer statement comes.
- Results, runs and the events of tables only accumulate.
- Where a statement replaces an earlier one, what changed is kept.
"""

import hashlib
from collections.abc import Iterable
from functools import cache
from itertools import chain

from lineferry import clock
from lineferry._util.revision import revision
from lineferry.datahub.projection import Projection
from lineferry.model import (
    Event,
    Inventory,
    Model,
    Restatement,
    Result,
    Retirement,
    Run,
    Statement,
    tables_in,
)
from lineferry.naming import Namer
from lineferry.pipeline.change_log import ChangeLog
from lineferry.pipeline.tally import Tally
from lineferry.sources import Reading, ScopedFact
from lineferry.store import Store
from lineferry.store.statements import ScopeRow, StatementBody, SubjectRow, encode_body
from lineferry.summary import Summary

_FACTS_AT_ONCE = 256


class Recorder:
    """Records one reading, within one transaction, and passes each change to `projection`."""

    def __init__(
        self,
        store: Store,
        reading: Reading,
        namer: Namer,
        projection: Projection | None,
        *,
        transformed: bool,
    ) -> None:
        """`transformed` says that DataHub's transformers rewrite the proposals of this origin."""
        self._store = store
        self._statements = store.statements
        self._origin = reading.origin
        self._keyless = frozenset(reading.keyless)
        self._instance_of = cache(lambda urn: reading.instances.get(urn) or namer.instance_of(urn))
        self._projection = projection
        self._transformed = transformed
        self._version = store.statements.next_version()
        self._scopes: dict[str, ScopeRow] = {}
        self._inventories: dict[int, frozenset[str]] = {}
        self._changed_scopes: set[int] = set()
        self._overruled_scopes: set[int] = set()
        self._pending: list[ScopedFact] = []
        self._pending_size = 0
        self._tally = Tally()
        self._changes = ChangeLog(store)
        self._new_scopes: set[int] = set()
        # The same facts are news to another destination, or under other code or transformers.
        destination = projection.feed.destination if projection else None
        self._salt = f"{revision()} {destination} {transformed}".encode()

    def record(self, facts: Iterable[ScopedFact]) -> Summary:
        with self._store.in_batches():
            for scope, fact in facts:
                self._pending.append((scope, fact))
                self._pending_size += (len(fact.facts) or 1) if isinstance(fact, Statement) else 1
                if self._pending_size >= _FACTS_AT_ONCE:
                    self.record_pending()
            self.record_pending()
        self._changes.save()
        self._statements.mark_changed(self._changed_scopes, self._version)
        # Their last runs no longer vouch for all that they said.
        overruled = map(self._statements.scope_by_id, self._overruled_scopes)
        self._store.origins.forget_runs({self._origin, *(each.origin for each in overruled)})
        return self._tally.summary(self._keyless)

    def record_pending(self) -> None:
        """Record the facts that were drawn so far. They wait, to share their look-ups."""
        pending, self._pending, self._pending_size = self._pending, [], 0
        if not pending:
            return
        subjects = [fact.subject for _, fact in pending if isinstance(fact, Statement)]
        known = self._statements.prefetch(subjects)
        if self._projection:
            self._projection.prefetch(known, [e for _, e in pending if isinstance(e, Result)])
        for name, fact in pending:
            scope = self._scope(name)
            if isinstance(fact, Statement):
                self._add_statement(scope, fact)
            elif isinstance(fact, Event):
                self._add_event(scope, fact)
            elif isinstance(fact, Restatement):
                self._add_restatement(scope, fact)
            elif isinstance(fact, Inventory):
                self._add_inventory(scope, fact)
            else:
                self._add_retirement(fact)
        if self._projection:
            self._projection.flush()

    def _scope(self, name: str) -> ScopeRow:
        if name in self._scopes:
            return self._scopes[name]
        if not (scope := self._statements.scope(name)):
            scope = self._statements.add_scope(name, self._origin)
            self._new_scopes.add(scope.id)
        if scope.origin == self._origin and scope.transformed != self._transformed:
            self._statements.mark_transformed(scope, transformed=self._transformed)
        self._scopes[name] = scope
        if self._projection:
            self._projection.follow(scope)
        return scope

    def _add_statement(self, scope: ScopeRow, statement: Statement) -> None:
        self._tally.add_statement(statement)
        before = self._statements.subject(statement.subject)
        if before and not _replaces(statement, scope, before):
            if self._projection:  # What stands may have been submitted with another destination.
                self._projection.add_subject(before, self._statements.body(before))
            return
        body = self._body(statement)
        encoded = encode_body(body)
        at = clock.now() if statement.at is None else statement.at
        row = SubjectRow(statement.subject, scope.id, at, statement.rank)
        row.digest = hashlib.sha256(self._salt + encoded).digest()[:16]
        # A tie with an inventory goes to the later arrival too.
        row.retired_at = self._retirement_time(scope, row.name, at + 1)
        if before:
            row.id, row.was_retired = before.id, before.was_retired
            row.is_local, row.version = before.is_local, before.version
        if not before or _differs(row, before):
            self._change(row, before, body, encoded)
            return
        if row != before:
            self._changes.note_restated(row, before)
            self._statements.save(row)
        if self._projection and self._projection.wants_everything:
            self._projection.add_subject(row, body)

    def _add_restatement(self, scope: ScopeRow, restatement: Restatement) -> None:
        times = self._statements.restate(scope.id, restatement.subjects, restatement.at)
        self._tally.add_restatement(restatement, self._store.index.outline(times))
        if any(at < restatement.at for at in times.values()):
            self._changes.note_moved_on(scope.id)

    def _add_inventory(self, scope: ScopeRow, inventory: Inventory) -> None:
        if scope.inventory_at is None or inventory.at >= scope.inventory_at:
            self._statements.save_inventory(scope, inventory.at, inventory.subjects)
            self._inventories[scope.id] = frozenset(inventory.subjects)
            self._judge_again(scope)

    def _add_retirement(self, retirement: Retirement) -> None:
        before = self._statements.subject(retirement.subject)
        if before and before.is_current:
            self._change(before.retired(before.at, by_person=True), before)

    def _add_event(self, scope: ScopeRow, event: Event) -> None:
        self._tally.add_event(event)
        version = 0 if self._projection else self._version
        if isinstance(event, Result):
            self._store.results.add(event, scope.id, version)
        elif isinstance(event, Run):
            self._store.runs.add(event, scope.id, version)
        else:
            self._store.table_events.add(event, scope.id, version)
        if self._projection:
            self._projection.add_event(event)
        else:
            self._changed_scopes.add(scope.id)

    def _judge_again(self, scope: ScopeRow) -> None:
        for row in self._statements.subjects_in(scope.id):
            retired_at = self._retirement_time(scope, row.name, row.at)
            if row.by_person or retired_at == row.retired_at:
                continue
            if row.is_current or retired_at is None:
                self._change(row.retired(retired_at), row)
            else:
                self._statements.save(row.retired(retired_at))
                self._judge_scope_of(row.name)

    def _judge_scope_of(self, subject: str) -> None:
        if self._statements.scope(subject):
            self._judge_again(self._scope(subject))

    def _retirement_time(self, scope: ScopeRow, subject: str, stated_at: int) -> int | None:
        """The time at which a statement is known to have been obsolete, if it is."""
        if scope.inventory_at is not None and stated_at <= scope.inventory_at:
            if scope.id not in self._inventories:
                self._inventories[scope.id] = self._statements.inventory(scope)
            if subject not in self._inventories[scope.id]:
                return scope.inventory_at
        if scope.name.startswith("urn:") and subject != scope.name:
            owner = self._statements.subject(scope.name)
            if owner and owner.retired_at is not None and stated_at <= owner.retired_at:
                return owner.retired_at
        return None

    def _change(
        self,
        row: SubjectRow,
        before: SubjectRow | None,
        body: StatementBody | None = None,
        encoded: bytes | None = None,
    ) -> None:
        """Make `row` the subject's state. Without a `body`, its statement stays as it is."""
        body = body or self._statements.body(row)
        if before:
            self._changes.note_replaced(row, body.facts, before)
        elif row.scope not in self._new_scopes:
            self._changes.note_new(row, body.facts)
        row.version, row.is_local = self._version, self._projection is None
        row.was_retired = row.was_retired or not row.is_current
        self._statements.save(row, encoded)
        if row.is_local:
            self._changed_scopes.add(row.scope)
        if before and before.scope != row.scope:
            self._overruled_scopes.add(before.scope)
        if before and before.is_current:
            self._store.index.remove(row.id)
            self._tally.retired += bool(body.facts) and not row.is_current
        if row.is_current:
            self._store.index.add(row.id, body.facts)
        if self._projection:
            self._projection.add_subject(row, body, is_new=before is None)
        if row.retired_at != (before.retired_at if before else None):
            self._judge_scope_of(row.name)

    def _body(self, statement: Statement) -> StatementBody:
        mentioned = dict.fromkeys(chain.from_iterable(map(tables_in, statement.facts)))
        keyless = tuple(filter(self._keyless.__contains__, mentioned))
        models = [fact.urn for fact in statement.facts if type(fact) is Model]
        datasets = (*models, *mentioned)
        instances = {urn: name for urn in datasets if (name := self._instance_of(urn))}
        return StatementBody(statement.facts, keyless, instances)


def _replaces(statement: Statement, scope: ScopeRow, before: SubjectRow) -> bool:
    if before.is_current and before.scope != scope.id and statement.rank != before.rank:
        return statement.rank > before.rank
    if statement.at is None:
        return True
    return statement.at > before.at or (statement.at == before.at and not before.by_person)


def _differs(row: SubjectRow, before: SubjectRow) -> bool:
    return (row.digest, row.scope, row.is_current) != (
        before.digest,
        before.scope,
        before.is_current,
    )
