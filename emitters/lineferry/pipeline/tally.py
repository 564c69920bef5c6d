"""Counts what a run read, for its summary."""

from collections import Counter
from collections.abc import Collection

from lineferry.model import (
    Check,
    Event,
    Job,
    Model,
    Outcome,
    Restatement,
    Result,
    Run,
    Statement,
    edges_in,
    tables_in,
)
from lineferry.store.index import Outline
from lineferry.summary import Summary


class Tally:
    """Counts each thing once, however often a run meets it. A model and its table are one."""

    def __init__(self) -> None:
        self._results: set[tuple[str, int, str, Outcome]] = set()
        self._runs: set[str] = set()
        self._restated_results: Counter[str] = Counter()
        self._restated_runs = 0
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
                if kind != "uses":
                    self._edges[upstream, downstream, kind] = len(columns)
            if isinstance(fact, Model):
                self._tables.add(fact.urn)
                self._table_of[fact.urn] = fact.table or fact.urn
            elif isinstance(fact, Job):
                self._jobs.add(fact.urn)
            elif isinstance(fact, Check):
                self._checks.add(fact.urn)

    def add_restatement(self, restatement: Restatement, outline: Outline) -> None:
        for kind, urn, node in outline.entities:
            if kind == "model":
                self._table_of[urn] = node
            if kind in ("model", "table"):
                self._tables.add(urn)
            elif kind == "job":
                self._jobs.add(urn)
        self._edges.update((edge[:3], edge[3]) for edge in outline.edges)
        self._checks.update(outline.checks)
        self._restated_results.update(restatement.results)
        self._restated_runs += restatement.runs

    def add_event(self, event: Event) -> None:
        if isinstance(event, Result):
            self._results.add((event.check, event.at, event.run, event.outcome))
        elif isinstance(event, Run) and not event.unsent:
            self._runs.add(event.urn)

    def summary(self, keyless: Collection[str]) -> Summary:
        node = self._table_of.get
        left_out = set(keyless).difference(self._table_of)
        edges = [
            (kind, columns)
            for (upstream, downstream, kind), columns in self._edges.items()
            if node(upstream, upstream) != node(downstream, downstream)
        ]
        outcomes = Counter(each.value for *_, each in self._results) + self._restated_results
        return Summary(
            tables=len({node(urn, urn) for urn in self._tables - left_out}),
            edges=sum(kind != "columns" for kind, _ in edges),
            column_edges=sum(columns for _, columns in edges),
            jobs=len(self._jobs),
            runs=len(self._runs) + self._restated_runs,
            checks=len(self._checks),
            results={outcome.value: outcomes[outcome.value] for outcome in Outcome},
            retired=self.retired,
        )
