"""A dataset's columns."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from lineferry.datahub.aspects.aspect import ACTOR, Aspect, Json
from lineferry.datahub.aspects.labels import SHARED_MODES, label_values
from lineferry.model import NO_LABELS, Column, distinct_columns
from lineferry.naming import urns

# Marks a schema that we wrote, so that we may update it and leave a connector's alone.
OUR_SCHEMA_HASH = "lineferry"

# The first pattern that matches the start of a native type decides its icon in DataHub.
_FAMILIES = {
    "Array": r"array|list\b|.*\[\d*\]$",
    "Map": r"map\b|hstore",
    "Record": r"struct|record|row\b|object|variant|super|json|tuple",
    "Time": r"time|datetime|smalldatetime|interval",
    "Date": r"date",
    "Boolean": r"bool|bit$",
    "Number": r"u?(?:tiny|small|medium|big|huge|byte)?(?:int|serial)|(?:big)?(?:num|dec)"
    r"|float|double|real|money|long$|short$|byte$",
    "Bytes": r"bytea|bytes|(?:var)?binary|varbyte|\w*blob|raw\b",
    "Enum": r"enum",
    "String": r"n?(?:var|bp)?char|\w*text|(?:fixed)?string|uuid|name$|n?clob|xml|inet",
}


def schema_metadata(
    urn: str, name: str, columns: Sequence[Column], loaded_at: int | None = None
) -> Json:
    schema = {
        "schemaName": name,
        "platform": f"urn:li:dataPlatform:{urns.dataset_parts(urn).platform}",
        "version": 0,
        "hash": OUR_SCHEMA_HASH,
        "platformSchema": {"com.linkedin.schema.OtherSchema": {"rawSchema": ""}},
        "fields": [_field(column) for column in distinct_columns(columns)],
    }
    if loaded_at is not None:
        schema["lastModified"] = {"time": loaded_at, "actor": ACTOR}
    return schema


def column_properties(urn: str, columns: Sequence[Column]) -> Iterator[Aspect]:
    """Each column's structured properties, which live on an entity of its own."""
    name = "structuredProperties"
    for column in columns:
        if column.labels.structured:
            value = label_values(column.labels)[name]
            yield Aspect(urns.field(urn, column.name), name, value, SHARED_MODES[name])


def _field(column: Column) -> Json:
    field: Json = {
        "fieldPath": column.name,
        "nativeDataType": column.type,
        "type": _family(column.type),
    }
    if column.description:
        field["description"] = column.description
    if column.labels is not NO_LABELS:
        values = label_values(column.labels)
        field |= {name: values[name] for name in ("globalTags", "glossaryTerms") if name in values}
    return field


@lru_cache(maxsize=1024)
def _family(native: str) -> Json:
    native = re.sub(r"^(?:(?:nullable|lowcardinality)\()+", "", native.strip().lower())
    family = next((name for name, start in _FAMILIES.items() if re.match(start, native)), "Null")
    return {"type": {f"com.linkedin.schema.{family}Type": {}}}
