"""Answers from the store: where a table comes from, what it feeds, and whether to trust it.

with open_catalog() as catalog:
    for step in catalog.downstream("shop.orders").steps:
        print(step.depth, step.name, step.owners)
"""

from lineferry.queries.answers import (
    CheckStatus,
    Consequence,
    Consequences,
    Effect,
    FailedRun,
    Finding,
    Health,
    Node,
    Overview,
    Place,
    Schema,
    SchemaColumn,
    Step,
    TableChange,
    TableStatus,
    Verdict,
    Walk,
)
from lineferry.queries.catalog import Catalog, open_catalog
from lineferry.queries.causes import Explanation, FirstFailure
from lineferry.queries.history import ChangeEntry, ResultEntry, RunEntry
from lineferry.queries.lookup import UnknownNameError
from lineferry.queries.measurements import MeasurementEntry
from lineferry.store.mutes import Mute

__all__ = [
    "Catalog",
    "ChangeEntry",
    "CheckStatus",
    "Consequence",
    "Consequences",
    "Effect",
    "Explanation",
    "FailedRun",
    "Finding",
    "FirstFailure",
    "Health",
    "MeasurementEntry",
    "Mute",
    "Node",
    "Overview",
    "Place",
    "ResultEntry",
    "RunEntry",
    "Schema",
    "SchemaColumn",
    "Step",
    "TableChange",
    "TableStatus",
    "UnknownNameError",
    "Verdict",
    "Walk",
    "open_catalog",
]
