"""Decides whether a retired warehouse table may be soft-deleted."""

from collections.abc import Mapping, Sequence

from lineferry.datahub.aspects import Json, patches
from lineferry.datahub.aspects.schemas import OUR_SCHEMA_HASH
from lineferry.naming import urns
from lineferry.store.outbox import Proposal

_ONLY_OTHERS_WRITE = (
    *("status", "container", "subTypes", "viewProperties", "deprecation"),
    *("editableDatasetProperties", "editableSchemaMetadata"),
)
_SHARED = ("upstreamLineage", "globalTags", "ownership", "glossaryTerms", "domains")
SIGNS_OF_OTHERS = {*_ONLY_OTHERS_WRITE, *_SHARED, "datasetProperties", "schemaMetadata"}


def is_ours_alone(
    table: str, current: Mapping[tuple[str, str], Json], batch: Sequence[Proposal]
) -> bool:
    """Whether DataHub will hold nothing of another writer's on the table once `batch` is in."""
    if any((table, aspect) in current for aspect in _ONLY_OTHERS_WRITE):
        return False
    if (schema := current.get((table, "schemaMetadata"))) and schema.get("hash") != OUR_SCHEMA_HASH:
        return False
    if not is_only_a_title(table, current.get((table, "datasetProperties"), {})):
        return False
    items = (patches.additions(current.get((table, aspect), {})) for aspect in _SHARED)
    leaving = set().union(*(each.removals for each in batch if each.urn == table))
    return all(patches.paths(each) <= leaving for each in items)


def is_only_a_title(table: str, properties: Json) -> bool:
    """Whether the properties hold at most the name's last part, which is all that we fill in."""
    title = urns.readable_name(table).rpartition(".")[2].lower()
    given = {key: str(value).lower() for key, value in properties.items() if value}
    return given in ({}, {"name": title})
