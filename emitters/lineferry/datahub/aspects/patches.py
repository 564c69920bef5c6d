"""Aspects that several writers share, seen as items under paths that can be added and removed."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

import msgspec

from lineferry.datahub.aspects.aspect import TIMELESS, Json

# For each list in a shared aspect, the fields that identify an item. Plain URNs have none.
_ITEM_KEYS = {
    "upstreams": ("dataset",),
    "inputDatasetEdges": ("destinationUrn",),
    "outputDatasetEdges": ("destinationUrn",),
    "inputDatajobEdges": ("destinationUrn",),
    "tags": ("tag",),
    "owners": ("owner", "type"),
    "terms": ("urn",),
    "elements": ("url",),
    "properties": ("propertyUrn",),
    "domains": (),
    "siblings": (),
}
_CERTAIN = {"confidenceScore": 1.0}
_SOURCE = "attribution␟source"


def additions(aspect: Json) -> list[Json]:
    """The JSON Patch operations that add each item of `aspect`."""
    operations: list[Json] = []
    for name, items in aspect.items():
        if name == "fineGrainedLineages":
            operations += _column_additions(items)
        elif name == "operations":
            operations += items  # A patch that one of DataHub's transformers made.
        elif name in _ITEM_KEYS:
            operations += [_add(_path(name, item), item) for item in items]
        elif name == "primary" and items:
            operations.append(_add("/primary", True))
    return operations


def paths(operations: Sequence[Json]) -> set[str]:
    return {operation["path"] for operation in operations}


def paths_in(json: bytes) -> set[str]:
    """The paths of the items in a list of additions, or in a whole aspect."""
    content = msgspec.json.decode(json)
    return paths(additions(content) if isinstance(content, dict) else content)


def patch_bodies(
    aspect: str, added: list[Json], removed: Collection[str], *, envelopes: bool
) -> Iterator[list[Json] | Json]:
    """The patches to send, in order. From 1.6, servers want tags and owners in `envelopes`."""
    # `primary` is a required field of the siblings aspect, not an item.
    removals = [
        {"op": "remove", "path": path, "value": {}}
        for path in sorted(removed)
        if path != "/primary"
    ]
    if envelopes and aspect == "globalTags":
        if removals:
            yield _envelope({"tags": ["tag", _SOURCE]}, removals)
        if added:
            adds = [
                _add(f"/tags//{_segment(each['value']['tag'])}", each["value"]) for each in added
            ]
            yield _envelope({"tags": [_SOURCE, "tag"]}, adds)
    elif envelopes and aspect == "ownership" and (added or removals):
        adds = [
            _add(f"{each['path']}/{_segment(each['value'].get('typeUrn', ''))}/", each["value"])
            for each in added
        ]
        yield _envelope({"owners": ["owner", "type", "typeUrn", _SOURCE]}, removals + adds)
    elif added or removals:
        yield removals + added


def merged(aspect: str, current: Json | None, added: list[Json], removed: Collection[str]) -> Json:
    """Apply a patch here, for an aspect that the server may be unable to patch."""
    result = dict(current or {})
    for name in {path.split("/")[1] for path in (*paths(added), *removed)}:
        items = {_path(name, item): item for item in result.get(name, ())}
        items |= {each["path"]: each["value"] for each in added}
        result[name] = [item for path, item in items.items() if path not in removed]
    if aspect == "glossaryTerms":
        result.setdefault("auditStamp", TIMELESS)
    return result


def _column_additions(entries: list[Json]) -> Iterator[Json]:
    for entry in entries:
        operation = _segment(entry.get("transformOperation") or "NONE")
        query = _segment(entry.get("query") or "NONE")
        for downstream in entry.get("downstreams", ()):
            start = f"/fineGrainedLineages/{operation}/{_segment(downstream)}/{query}/"
            for upstream in entry.get("upstreams", ()):
                yield {"op": "add", "path": start + _segment(upstream), "value": _CERTAIN}


def _path(name: str, item: Any) -> str:
    key = [item[field] for field in _ITEM_KEYS[name]] or [item]
    return "/".join(["", name, *map(_segment, key)])


def _segment(text: str) -> str:
    return text.replace("~", "~0").replace("/", "~1")


def _add(path: str, value: object) -> Json:
    return {"op": "add", "path": path, "value": value}


def _envelope(keys: dict[str, list[str]], operations: list[Json]) -> Json:
    return {"arrayPrimaryKeys": keys, "patch": operations}
