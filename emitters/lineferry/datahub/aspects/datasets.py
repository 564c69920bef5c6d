"""Warehouse tables, dbt models, and the lineage between them."""

from collections import defaultdict
from collections.abc import Iterator

from lineferry.datahub.aspects import patches
from lineferry.datahub.aspects.aspect import (
    ACTOR,
    TIMELESS,
    Aspect,
    Json,
    Mode,
    event,
    present,
    storable,
    to_ascii_json,
)
from lineferry.datahub.aspects.labels import label_aspects
from lineferry.datahub.aspects.schemas import column_properties, schema_metadata
from lineferry.model import Lineage, Model, Profile, Query, Table, Update
from lineferry.naming import urns

# DataHub logs an aspect's old and new values in one Kafka message of at most 5 MiB, and a view
# holds its SQL twice.
MAX_SQL_LENGTH = 2**20


def key_aspect(urn: str) -> Aspect:
    """Makes a dataset visible. `status` would too, but would revive one that a person deleted."""
    platform, name, env = urns.dataset_parts(urn)
    key = {"platform": f"urn:li:dataPlatform:{platform}", "name": name, "origin": env}
    return Aspect(urn, "datasetKey", key)


def instance_aspect(urn: str, platform: str, instance: str | None, mode: Mode) -> Aspect:
    value = present(
        platform=urns.platform(platform),
        instance=urns.platform_instance(platform, instance) if instance else None,
    )
    return Aspect(urn, "dataPlatformInstance", value, mode)


def table_aspects(table: Table) -> Iterator[Aspect]:
    if table.columns:
        schema = schema_metadata(table.urn, urns.readable_name(table.urn), table.columns)
        yield Aspect(table.urn, "schemaMetadata", schema, Mode.FILL)
    if properties := present(name=table.title, description=table.description or None):
        yield Aspect(table.urn, "datasetProperties", properties, Mode.FILL)
    # The schema may be a connector's, so a column's tags also go on its own entity.
    for column in table.tagged_columns:
        yield from label_aspects(urns.field(table.urn, column.name), column.labels)
    yield from label_aspects(table.urn, table.labels)


def model_aspects(model: Model, instance: str | None) -> Iterator[Aspect]:
    urn = model.urn
    if model.borrowed:
        yield key_aspect(urn)
        yield Aspect(urn, "subTypes", {"typeNames": [model.kind]}, Mode.FILL)
        yield Aspect(urn, "datasetProperties", {"name": model.name}, Mode.FILL)
        return
    properties = present(
        name=model.name,
        description=model.description,
        customProperties=model.properties,
        externalUrl=model.url,
    )
    yield Aspect(urn, "datasetProperties", properties)
    yield Aspect(urn, "status", {"removed": False})
    yield Aspect(urn, "subTypes", {"typeNames": [model.kind]})
    yield instance_aspect(urn, "dbt", instance, Mode.REPLACE)
    # A run without a catalog must not wipe the columns that a run with one has sent.
    if model.columns:
        schema = schema_metadata(urn, model.id, model.columns, model.loaded_at)
        yield Aspect(urn, "schemaMetadata", schema)
        yield from column_properties(urn, model.columns)
    if model.sql:
        view = present(
            materialized=model.materialized,
            viewLanguage="SQL",
            viewLogic=clipped(model.sql),
            formattedViewLogic=clipped(model.compiled_sql) if model.compiled_sql else None,
        )
        yield Aspect(urn, "viewProperties", view)
    yield from label_aspects(urn, model.labels)
    if model.table:
        yield from _pairing(model, model.table)


def _pairing(model: Model, table: str) -> Iterator[Aspect]:
    """The aspects that make a model and its table siblings.

    A MERGE only mends the server's own pairing. The id tells a node that has a new URN.
    """
    path = patches.path_of("siblings", model.urn)
    added = [{"op": "add", "path": path, "value": model.urn, "id": model.id}]
    if (leads := model.primary_sibling) is None:
        yield Aspect(table, "siblings", {"operations": added}, Mode.MERGE)
    else:
        yield Aspect(model.urn, "siblings", {"siblings": [table], "primary": leads})
        yield Aspect(table, "siblings", {"operations": added, "primary": not leads}, Mode.PATCH)


def lineage_aspect(lineage: Lineage) -> Aspect:
    kind = "COPY" if lineage.copy else "TRANSFORMED"
    value: Json = {
        "upstreams": [
            {"dataset": urn, "type": kind, "auditStamp": TIMELESS}
            for urn in storable(upstream.urn for upstream in lineage.upstreams)
        ]
    }
    if not lineage.overwrite:
        value["operations"] = column_operations(lineage)
        return Aspect(lineage.urn, "upstreamLineage", value, Mode.PATCH)
    if sources := _field_sources(lineage):
        # One entry for each column: an entry with several makes every later patch fail.
        value["fineGrainedLineages"] = [
            {
                "upstreamType": "FIELD_SET",
                "upstreams": fields,
                "downstreamType": "FIELD",
                "downstreams": [target],
            }
            for target, fields in sources.items()
        ]
    return Aspect(lineage.urn, "upstreamLineage", value)


def column_operations(lineage: Lineage) -> list[Json]:
    """The patch that adds its column edges."""
    return patches.column_additions(_field_sources(lineage))


def _field_sources(lineage: Lineage) -> dict[str, list[str]]:
    """For each field of the table, those that it is made from."""
    sources = defaultdict(list)
    for upstream in lineage.upstreams:
        if upstream.columns and not urns.fault(upstream.urn):
            read, written = zip(*upstream.columns, strict=True)
            for field, target in zip(urns.fields(upstream.urn, read), written, strict=True):
                sources[target].append(field)
    return dict(zip(urns.fields(lineage.urn, sources), sources.values(), strict=True))


def query_aspects(query: Query) -> Iterator[Aspect]:
    properties = {
        "name": query.name,
        "description": query.description,
        "statement": {"value": clipped(query.sql), "language": "SQL"},
        "source": "MANUAL",
        "created": TIMELESS,
        "lastModified": TIMELESS,
    }
    if query.properties:
        properties["customProperties"] = query.properties
    yield Aspect(query.urn, "queryProperties", properties)
    yield Aspect(query.urn, "querySubjects", {"subjects": [{"entity": query.table}]})


def update_aspect(update: Update) -> Aspect:
    value = {
        "messageId": update.run,
        "operationType": "CUSTOM",
        "customOperationType": f"Written by {update.tool}",
        "actor": ACTOR,
        "lastUpdatedTimestamp": update.at,
    }
    return event(update.urn, "operation", update.at, update.run, value)


def profile_aspect(profile: Profile) -> Aspect:
    value = present(
        rowCount=profile.rows, columnCount=profile.columns, sizeInBytes=profile.size_in_bytes
    )
    return event(profile.urn, "datasetProfile", profile.at, "", value)


def clipped(sql: str) -> str:
    """At most `MAX_SQL_LENGTH` bytes as it travels, where one character may take twelve."""
    kept = sql[:MAX_SQL_LENGTH]
    while len(kept) > MAX_SQL_LENGTH // 12 and (size := len(to_ascii_json(kept))) > MAX_SQL_LENGTH:
        kept = kept[: len(kept) * MAX_SQL_LENGTH // size]
    return sql if len(kept) == len(sql) else f"{kept}\n-- Cut short by lineferry."
