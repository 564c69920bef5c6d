"""A recipe's transformers: the common ones directly, any other through DataHub's own code."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING

import msgspec

from lineferry.config.recipe import Block
from lineferry.config.server import Server
from lineferry.datahub.projection import Rewrite
from lineferry.model import NO_LABELS, Labels, Model, Statement, Table, tables_in
from lineferry.pipeline.transformers import simple
from lineferry.sources import Reading, ScopedFact
from lineferry.sources.base import Recorded

if TYPE_CHECKING:
    from lineferry.pipeline.transformers.registry import DataHubTransformers

# Format 1 did not note whose mention of a table had brought its labels.
_SCOPE_FROM_FORMAT_1 = "labels of {origin}"


@dataclass(frozen=True)
class Chain:
    added: Labels | None = None
    """None if there is no recipe, so that earlier labels are neither renewed nor taken back."""
    theirs: "DataHubTransformers | None" = None

    def apply(self, reading: Reading, recorded: Recorded) -> Iterable[ScopedFact]:
        """The facts, with the labels that the common transformers add."""
        if self.added is None or (reading.has_models and self.added == NO_LABELS):
            return reading.facts
        if reading.has_models:
            return _label_models(reading, self.added)
        wanted = self.added != NO_LABELS or self.theirs is not None
        return _label_tables(reading, self.added if wanted else None, recorded)

    def rewrite(self, reading: Reading) -> Rewrite | None:
        return self.theirs.for_source(has_models=reading.has_models) if self.theirs else None


def load(blocks: Sequence[Block] | None, server: Server | None, pipeline_name: str | None) -> Chain:
    """Set up the transformers. Order matters, so if one is uncommon all go to DataHub's code."""
    if blocks is None:
        return Chain()
    added = [simple.labels_added_by(block) for block in blocks]
    if None not in added:
        return Chain(reduce(Labels.__or__, filter(None, added), NO_LABELS))
    from lineferry.pipeline.transformers.registry import DataHubTransformers

    return Chain(NO_LABELS, DataHubTransformers(blocks, server, pipeline_name))


def _label_models(reading: Reading, labels: Labels) -> Iterator[ScopedFact]:
    replace = msgspec.structs.replace
    for scope, fact in reading.facts:
        if isinstance(fact, Statement):
            labelled = (
                replace(each, labels=each.labels | labels) if isinstance(each, Model) else each
                for each in fact.facts
            )
            fact = replace(fact, facts=tuple(labelled))
        yield scope, fact


def _label_tables(
    reading: Reading, labels: Labels | None, recorded: Recorded
) -> Iterator[ScopedFact]:
    """Label each table that is named. Without `labels`, take back what its scope gave it."""
    done: set[object] = set()
    legacy = _SCOPE_FROM_FORMAT_1.format(origin=reading.origin)
    for scope, fact in reading.facts:
        described = fact.facts if isinstance(fact, Statement) else ()
        for urn in (urn for each in described for urn in tables_in(each)):
            subject, own = f"labels {reading.origin} {urn}", f"labels in {scope}"
            if labels is not None and urn not in done:
                done.add(urn)
                yield own, Statement(subject, (Table(urn, (), labels),))
            elif labels is None and (own, urn) not in done:
                done.add((own, urn))
                if recorded.scope_of(subject) in (own, legacy):
                    yield own, Statement(subject, ())
        yield scope, fact
