"""A fact without its ignored datasets, and with the lineage that passed through them."""

from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from lineferry.model import (
    Dashboard,
    Description,
    Flow,
    Job,
    Lineage,
    Table,
    Upstream,
)


def made_from(fact: Description, dataset: str) -> Iterator[Upstream]:
    """What the fact says that the dataset is made from."""
    if isinstance(fact, Lineage) and fact.urn == dataset:
        yield from fact.upstreams
    elif isinstance(fact, Job):
        if dataset in fact.outputs:
            yield from map(Upstream, fact.inputs)
        for lineage in fact.column_lineage:
            yield from made_from(lineage, dataset)


def datasets_in(fact: Description) -> Iterator[str]:
    if isinstance(fact, Job):
        yield from (*fact.inputs, *fact.outputs)
        for lineage in fact.column_lineage:
            yield from datasets_in(lineage)
    elif isinstance(fact, Dashboard):
        yield from fact.inputs
    elif isinstance(fact, Lineage):
        yield from (fact.urn, *(each.urn for each in fact.upstreams))
    elif not isinstance(fact, Flow):
        named = (fact.urn, None if isinstance(fact, Table) else fact.table)
        yield from (urn for urn in named if urn and urn.startswith("urn:li:dataset:"))


class FactRewriter:
    def __init__(
        self, is_ignored: Callable[[str], bool], upstreams_of: Callable[[str], list[Upstream]]
    ) -> None:
        self._is_ignored = is_ignored
        self._upstreams_of = upstreams_of

    def rewritten(self, fact: Description) -> Description | None:
        """None if the fact is about an ignored dataset."""
        if not any(map(self._is_ignored, datasets_in(fact))):
            return fact
        if isinstance(fact, Lineage):
            return None if self._is_ignored(fact.urn) else self._lineage(fact)
        if isinstance(fact, Dashboard):
            return replace(fact, inputs=self._inputs(fact.inputs, ()))
        if isinstance(fact, Job):
            outputs = tuple(urn for urn in fact.outputs if not self._is_ignored(urn))
            shown = (each for each in fact.column_lineage if not self._is_ignored(each.urn))
            columns = (
                replace(each, upstreams=tuple(e for e in each.upstreams if e.columns))
                for each in map(self._lineage, shown)
            )
            return replace(
                fact,
                inputs=self._inputs(fact.inputs, outputs),
                outputs=outputs,
                column_lineage=tuple(each for each in columns if each.upstreams),
            )
        return None

    def _inputs(self, inputs: tuple[str, ...], outputs: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(urn for urn in self._tables(inputs) if urn in inputs or urn not in outputs)

    def _lineage(self, lineage: Lineage) -> Lineage:
        tables = self._tables(each.urn for each in lineage.upstreams)
        pairs: dict[str, dict[tuple[str, str], None]] = {urn: {} for urn in tables}
        for upstream in lineage.upstreams:
            for read, written in upstream.columns:
                for table, column in self._columns(upstream.urn, read):
                    pairs.setdefault(table, {})[column, written] = None
        pairs.pop(lineage.urn, None)
        # Which columns decide the rows is not followed through an ignored table.
        ignored = (each.urn for each in lineage.upstreams if self._is_ignored(each.urn))
        behind = set(self._tables(ignored))
        uses = {each.urn: each.uses for each in lineage.upstreams if each.urn not in behind}
        upstreams = (Upstream(urn, tuple(own), uses.get(urn)) for urn, own in pairs.items())
        return replace(lineage, upstreams=tuple(upstreams))

    def _tables(self, tables: Iterable[str]) -> Iterator[str]:
        """The tables, with each ignored one replaced by those that it is made from."""
        pending, seen = list(tables), set()
        for urn in pending:
            if urn not in seen:
                seen.add(urn)
                if self._is_ignored(urn):
                    pending += (each.urn for each in self._upstreams_of(urn))
                else:
                    yield urn

    def _columns(self, table: str, column: str) -> Iterator[tuple[str, str]]:
        pending, seen = [(table, column)], set()
        for urn, name in pending:
            if not self._is_ignored(urn):
                yield urn, name
            elif (urn, name.lower()) not in seen:
                seen.add((urn, name.lower()))
                pending += (
                    (upstream.urn, read)
                    for upstream in self._upstreams_of(urn)
                    for read, written in upstream.columns
                    if written.lower() == name.lower()
                )
