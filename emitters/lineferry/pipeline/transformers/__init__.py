"""A recipe's transformers: the common ones directly, any other through DataHub's own code."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING

import msgspec

from lineferry.config.recipe import Block, FileSink
from lineferry.config.server import Server
from lineferry.model import NO_LABELS, Fact, Labels, Model, Statement, Table, tables_in
from lineferry.pipeline.recorder import Rewrite
from lineferry.pipeline.transformers import simple
from lineferry.sources import Reading

if TYPE_CHECKING:
    from lineferry.pipeline.transformers.registry import DataHubTransformers


@dataclass(frozen=True)
class Chain:
    added: Labels = NO_LABELS
    theirs: "DataHubTransformers | None" = None

    def apply(self, reading: Reading) -> Iterable[Fact]:
        """The facts, with the labels that the common transformers add."""
        if self.added == NO_LABELS and not self.theirs:
            return reading.facts
        return self._label_models(reading) if reading.has_models else self._label_tables(reading)

    def rewrite(self, reading: Reading) -> Rewrite | None:
        return self.theirs.for_source(has_models=reading.has_models) if self.theirs else None

    def _label_models(self, reading: Reading) -> Iterator[Fact]:
        replace = msgspec.structs.replace
        for fact in reading.facts:
            if isinstance(fact, Statement):
                labelled = (
                    replace(each, labels=each.labels | self.added)
                    if isinstance(each, Model)
                    else each
                    for each in fact.facts
                )
                fact = replace(fact, facts=tuple(labelled))
            yield fact

    def _label_tables(self, reading: Reading) -> Iterator[Fact]:
        labels, seen = self.added, set()
        for fact in reading.facts:
            for described in fact.facts if isinstance(fact, Statement) else ():
                for urn in tables_in(described):
                    if urn not in seen:
                        seen.add(urn)
                        yield Statement(f"labels {reading.origin} {urn}", (Table(urn, (), labels),))
            yield fact


def load(
    blocks: Sequence[Block], sink: Server | FileSink | None, pipeline_name: str | None
) -> Chain:
    """Order matters between transformers, so one that is not common sends all to DataHub's code."""
    added = [simple.labels_added_by(block) for block in blocks]
    if None not in added:
        return Chain(reduce(Labels.__or__, filter(None, added), NO_LABELS))
    from lineferry.pipeline.transformers.registry import DataHubTransformers

    server = sink if isinstance(sink, Server) else None
    return Chain(theirs=DataHubTransformers(blocks, server, pipeline_name))
