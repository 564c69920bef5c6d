"""The bodies of the replies to the SDK's reads."""

import json
from typing import Any

from .errors import RefusedError
from .registry import ASPECTS_OF, TIMESERIES, schema_of, wire_name
from .state import Aspect, State

_DEFAULT_EVENT_LIMIT = 10_000
_ENTITY_TYPES = {name.lower(): name for name in ASPECTS_OF}


def config(version: str | None) -> dict[str, Any]:
    return {
        "noCode": "true",
        "patchCapable": True,
        "versions": version and {"acryldata/datahub": {"version": version}},
    }


def get_aspect(state: State, urn: str, name: str) -> dict[str, Any]:
    value = None if name in TIMESERIES else state.aspect(urn, name)
    if value is None:
        raise RefusedError(404, f"No aspect {name} for {urn}")
    return {"version": 0, "aspect": {wire_name(schema_of(name)): value}}


def batch_get(state: State, entity_type: str, wanted: Any) -> list[dict[str, Any]]:
    entity_type = _ENTITY_TYPES.get(entity_type.lower(), entity_type)
    if entity_type not in ASPECTS_OF:
        raise RefusedError(400, f"Failed to find entity with name {entity_type}")
    if not (isinstance(wanted, list) and all(isinstance(w, dict) and "urn" in w for w in wanted)):
        raise RefusedError(400, "Expected a list of objects, each with a urn")
    known, found = ASPECTS_OF[entity_type], []
    for request in wanted:
        urn = request["urn"]
        names = (request.keys() - {"urn"} or known - TIMESERIES) & known
        values = {name: state.aspect(urn, name) for name in sorted(names)}
        aspects = {name: {"value": value} for name, value in values.items() if value is not None}
        if aspects and urn.startswith(f"urn:li:{entity_type}:"):
            found.append({"urn": urn, **aspects})
    return found


def timeseries_values(state: State, query: Any) -> dict[str, Any]:
    if not (isinstance(query, dict) and {"urn", "entity", "aspect"} <= query.keys()):
        raise RefusedError(400, "Parameters urn, entity and aspect are required")
    start, end = query.get("startTimeMillis"), query.get("endTimeMillis")
    limit = query.get("limit", _DEFAULT_EVENT_LIMIT)
    events = [
        event
        for event in state.events(query["urn"], query["aspect"])
        if (start is None or start <= event["timestampMillis"])
        and (end is None or event["timestampMillis"] <= end)
        and _passes(event, query.get("filter") or {})
    ]
    values = [
        {"aspect": {"value": json.dumps(event), "contentType": "application/json"}}
        for event in events[:limit]
    ]
    names = {"entityName": query["entity"], "aspectName": query["aspect"]}
    return {"value": {**names, "limit": limit, "values": values}}


def _passes(event: Aspect, event_filter: dict[str, Any]) -> bool:
    alternatives = event_filter.get("or")
    return not alternatives or any(
        all(_meets(event, criterion) for criterion in alternative["and"])
        for alternative in alternatives
    )


def _meets(event: Aspect, criterion: dict[str, Any]) -> bool:
    if criterion.get("condition", "EQUAL") != "EQUAL":
        raise RefusedError(400, "The double filters only by EQUAL")
    value: Any = event
    for step in criterion["field"].split("."):
        value = value.get(step) if isinstance(value, dict) else None
    wanted = criterion.get("values") or [criterion.get("value")]
    return (value is not None and str(value) in wanted) != criterion.get("negated", False)
