"""Records facts, and the proposals that they cause, within one transaction."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence

import msgspec

from lineferry._util.revision import revision
from lineferry.datahub.aspects import Aspect, AspectBuilder, soft_deletion
from lineferry.model import (
    Check,
    Event,
    Fact,
    Job,
    Model,
    Outcome,
    Result,
    Retirement,
    Run,
    Statement,
    tables_in,
)
from lineferry.store.facts import FactWriter, edges_in
from lineferry.store.feed import Feed, Standing
from lineferry.summary import Summary

Rewrite = Callable[[Sequence[list[Aspect]]], Sequence[list[Aspect]]]
"""Takes the aspects of each fact of a run, and returns those to propose for each in their place."""


class Recorder:
    def __init__(
        self,
        facts: FactWriter,
        feed: Feed,
        builder: AspectBuilder | None,
        *,
        resend: bool = False,
        rewrite: Rewrite | None = None,
    ) -> None:
        """Without a `builder` there is nobody to propose to, and only facts are recorded."""
        self._facts = facts
        self._feed = feed
        self._builder = builder
        self._resend = resend
        self._rewrite = rewrite
        self._unwritten: list[tuple[Standing | None, list[Aspect]]] = []
        self._tally = _Tally()
        # A statement that is recorded with this digest needs no second look.
        self._salt = f"{revision()} {feed.id} {rewrite is None}".encode()

    def record(self, facts: Iterable[Fact], keyless: Collection[str]) -> Summary:
        with self._facts.in_batches(), self._feed.in_batches():
            for fact in facts:
                if isinstance(fact, Statement):
                    self._state(fact)
                elif isinstance(fact, Retirement):
                    self._retire(fact)
                else:
                    self._add(fact)
        if self._rewrite and self._unwritten:
            standings, aspects = zip(*self._unwritten, strict=True)
            for standing, rewritten in zip(standings, self._rewrite(aspects), strict=True):
                self._write(standing and standing._replace(is_new=False), rewritten)
        return self._tally.summary(keyless)

    def _state(self, statement: Statement) -> None:
        self._tally.add_statement(statement)
        if self._builder:
            for fact in statement.facts:
                if isinstance(fact, Job):
                    self._builder.exists(fact.urn)
        standing = self._feed.standing(statement.subject)
        if _is_outdated(statement.at, standing):
            if self._resend:
                self._feed.repeat(statement.subject)
            return
        digest = hashlib.sha256(self._salt + msgspec.msgpack.encode(statement.facts)).digest()[:16]
        unchanged = digest == standing.digest
        if not unchanged or statement.at != standing.at:
            self._feed.note(standing, digest, statement.at)
        if not unchanged:
            if not standing.is_new:
                self._facts.forget(standing.subject)
            self._facts.describe(standing.subject, statement.facts)
        if self._builder and (not unchanged or self._resend or self._rewrite):
            revival = soft_deletion(statement.subject, removed=False) if standing.retired else []
            self._propose(standing, self._builder.for_statement(statement) + revival)

    def _retire(self, retirement: Retirement) -> None:
        standing = self._feed.standing(retirement.subject)
        ours = self._feed.id_of(retirement.stated_by) if retirement.stated_by else self._feed.id
        taken_over = standing.feed != ours
        if taken_over or standing.retired or _is_outdated(retirement.at, standing):
            return
        self._tally.retired += 1
        self._feed.note(standing, None, retirement.at)
        self._facts.forget(standing.subject)
        if self._builder:
            self._propose(standing, soft_deletion(retirement.subject, removed=True))

    def _add(self, event: Event) -> None:
        first = True
        if isinstance(event, Result):
            self._tally.results.add((event.check, event.at, event.run, event.outcome))
            first = self._facts.add_result(event)
        elif isinstance(event, Run):
            self._tally.runs.add(event.urn)
            self._facts.add_run(event)
        if self._builder:
            self._propose(None, self._builder.for_event(event, first_of_its_time=first))

    def _propose(self, standing: Standing | None, aspects: list[Aspect]) -> None:
        if self._rewrite:
            self._unwritten.append((standing, aspects))
        else:
            self._write(standing, aspects)

    def _write(self, standing: Standing | None, aspects: list[Aspect]) -> None:
        if standing:
            self._feed.state(standing, aspects)
        else:
            self._feed.add_history(aspects)


def _is_outdated(at: int | None, standing: Standing) -> bool:
    return at is not None and standing.at is not None and at < standing.at


class _Tally:
    """Counts each thing once, however often a run meets it. A model and its table are one."""

    def __init__(self) -> None:
        self.results: set[tuple[str, int, str, Outcome]] = set()
        self.runs: set[str] = set()
        self.retired = 0
        self._tables: set[str] = set()
        self._table_of: dict[str, str] = {}
        self._edges: dict[tuple[str, str, str], int] = {}
        self._jobs: set[str] = set()
        self._checks: set[str] = set()

    def add_statement(self, statement: Statement) -> None:
        for fact in statement.facts:
            self._tables.update(tables_in(fact))
            for upstream, downstream, kind, columns in edges_in(fact):
                self._edges[upstream, downstream, kind] = len(columns)
            if isinstance(fact, Model):
                self._tables.add(fact.urn)
                self._table_of[fact.urn] = fact.table or fact.urn
            elif isinstance(fact, Job):
                self._jobs.add(fact.urn)
            elif isinstance(fact, Check):
                self._checks.add(fact.urn)

    def summary(self, keyless: Collection[str]) -> Summary:
        node = self._table_of.get
        left_out = set(keyless).difference(self._table_of)
        edges = [
            (kind, columns)
            for (upstream, downstream, kind), columns in self._edges.items()
            if node(upstream, upstream) != node(downstream, downstream)
        ]
        outcomes = Counter(outcome for *_, outcome in self.results)
        return Summary(
            tables=len({node(urn, urn) for urn in self._tables - left_out}),
            edges=sum(kind != "columns" for kind, _ in edges),
            column_edges=sum(columns for _, columns in edges),
            jobs=len(self._jobs),
            runs=len(self.runs),
            checks=len(self._checks),
            results={outcome.value: outcomes[outcome] for outcome in Outcome},
            retired=self.retired,
        )
