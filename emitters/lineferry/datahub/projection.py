"""Turns what the store holds into the proposals of one destination.

A destination gets what is submitted with it, and never what is submitted with another. What is
recorded without any goes later to the destinations that have had its scope or, if there are none,
to the first server that is used. So it makes no difference when a server is set.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import NamedTuple

from lineferry import clock
from lineferry.datahub.aspects import Aspect, AspectBuilder
from lineferry.datahub.shared_items import propose_state, propose_whole
from lineferry.model import Event, Result, TableRetired
from lineferry.store import Store
from lineferry.store.destinations import Lag
from lineferry.store.results import Moment, moment_of
from lineferry.store.statements import ScopeRow, StatementBody, SubjectRow

Rewrite = Callable[[Sequence[list[Aspect]]], Sequence[list[Aspect]]]
"""Takes the aspects of each fact of a run, and returns those to propose for each in their place."""

_FACTS_HELD = 256


class _Target(NamedTuple):
    """Whose aspects a list holds."""

    subject: int | None = None
    is_new: bool = False
    expires_from: int | None = None


class Projection:
    """Proposes one origin's facts to one destination, within one transaction."""

    def __init__(
        self,
        store: Store,
        destination: int,
        origin: str,
        *,
        resend: bool = False,
        rewrite: Rewrite | None = None,
    ) -> None:
        """With `resend`, a proposal is queued even if it has not changed."""
        self.feed = store.feed(destination, origin, resend=resend)
        self.wants_everything = resend or rewrite is not None
        """Whether it must be given unchanged statements too."""
        self._store = store
        self._rewrite = rewrite
        self._builder = AspectBuilder(store.proposals(destination).removed_tables())
        self._unbuilt: list[tuple[_Target, Callable[[], list[Aspect]]]] = []
        self._unwritten: list[tuple[_Target, list[Aspect]]] = []
        self._followed: list[int] = []
        self._first_runs: dict[Moment, str] = {}

    @contextmanager
    def running(self) -> Iterator[None]:
        """Nothing is sure to be written before this ends."""
        with self.feed.in_batches():
            yield
            self.flush()
            if self._rewrite and self._unwritten:
                targets, aspects = zip(*self._unwritten, strict=True)
                for target, rewritten in zip(targets, self._rewrite(aspects), strict=True):
                    self._write(target._replace(is_new=False), rewritten)
        self._store.destinations.mark_followed(self.feed.destination, self._followed)

    def follow(self, scope: ScopeRow) -> None:
        """Subscribe to the scope and catch up with it. The caller passes on its further changes."""
        self._followed.append(scope.id)
        if lag := self._store.destinations.subscribe(self.feed.destination, scope.id):
            self._add_local_changes(lag)

    def prefetch(self, subjects: Sequence[SubjectRow], results: Sequence[Result]) -> None:
        """Prepare to be given these, so that they can share their look-ups."""
        self.feed.expect(row.id for row in subjects)
        self._first_runs = self._store.results.first_runs(results)

    def flush(self) -> None:
        """Build the aspects of all that was added. Fact by fact, the CPU would lose its cache."""
        unbuilt, self._unbuilt = self._unbuilt, []
        for target, build in unbuilt:
            if self._rewrite:
                self._unwritten.append((target, build()))
            else:
                self._write(target, build())

    def add_subject(self, row: SubjectRow, body: StatementBody, *, is_new: bool = False) -> None:
        builder = self._builder
        if row.is_current:
            build = partial(builder.for_statement, row.name, body, was_retired=row.was_retired)
        else:
            build = partial(builder.for_retirement, row.name, body)
        self._propose(_Target(row.id, is_new), build)

    def add_event(self, event: Event) -> None:
        if isinstance(event, TableRetired):
            self._store.index.flush()
            if not self._store.entities.has(event.urn):
                self._propose(_Target(), partial(self._builder.for_event, event))
            return
        first = not isinstance(event, Result) or self._is_first_of_its_time(event)
        build = partial(self._builder.for_event, event, first_of_its_time=first)
        self._propose(_Target(expires_from=clock.now()), build)

    def _is_first_of_its_time(self, result: Result) -> bool:
        if (moment := moment_of(result)) not in self._first_runs:
            self._first_runs |= self._store.results.first_runs([result])
        return self._first_runs[moment] == result.run

    def _add_local_changes(self, lag: Lag) -> None:
        store = self._store
        for row in store.statements.local_since(*lag):
            self.add_subject(row, store.statements.body(row))
        parts = (store.results, store.runs, store.table_events)
        for event in chain.from_iterable(part.local_since(*lag) for part in parts):
            self.add_event(event)

    def _propose(self, target: _Target, build: Callable[[], list[Aspect]]) -> None:
        self._unbuilt.append((target, build))
        if len(self._unbuilt) >= _FACTS_HELD:
            self.flush()

    def _write(self, target: _Target, aspects: list[Aspect]) -> None:
        if target.subject:
            propose_state(self.feed, target.subject, aspects, is_new=target.is_new)
        else:
            propose_whole(self.feed, aspects, expires_from=target.expires_from)


def catch_up(store: Store, server: int) -> None:
    """Propose to a server all that it has missed. This belongs in a transaction."""
    store.destinations.adopt_unsent_scopes(server)
    scopes = defaultdict(list)
    for lag in store.destinations.lags(server):
        scope = store.statements.scope_by_id(lag.scope)
        scopes[scope.origin].append(scope)
    retired = defaultdict(list)
    for row in _unseen_retirements(store, server):
        retired[store.statements.scope_by_id(row.scope).origin].append(row)
    for origin in sorted(scopes.keys() | retired.keys()):
        projection = Projection(store, server, origin)
        with projection.running():
            for scope in scopes[origin]:
                projection.follow(scope)
            for row in retired[origin]:
                projection.add_subject(row, store.statements.body(row))


def _unseen_retirements(store: Store, server: int) -> list[SubjectRow]:
    """What the server once got goes, even if it belongs by now to a scope that goes elsewhere."""
    rows = store.statements.retired_after(store.destinations.last_retirement_seen(server))
    if rows:
        store.destinations.mark_retirements_seen(server, max(row.version for row in rows))
    proposals = store.proposals(server)
    return [
        row for row in rows if proposals.has_any_for(row.name) or proposals.has_items_of(row.id)
    ]
