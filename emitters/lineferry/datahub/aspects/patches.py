"""Aspects that several writers share, seen as items under paths that can be added and removed."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import msgspec

from lineferry.datahub.aspects.aspect import TIMELESS, Json

PRIMARY = "/primary"

# For each list in a shared aspect, the fields that identify an item. Plain URNs have none.
_ITEM_KEYS = {
    "upstreams": ("dataset",),
    "inputDatasetEdges": ("destinationUrn",),
    "outputDatasetEdges": ("destinationUrn",),
    "inputDatajobEdges": ("destinationUrn",),
    "tags": ("tag",),
    "owners": ("owner", "type"),  # And more: see `_owner_path`.
    "terms": ("urn",),
    "elements": ("url",),
    "properties": ("propertyUrn",),
    "domains": (),
    "siblings": (),
}
_CUSTOM_ROLE = "/CUSTOM"
_BUILT_IN_ROLE = "urn:li:ownershipType:__system__"
_COLUMNS = "fineGrainedLineages"
_CERTAIN = {"confidenceScore": 1.0}
_SOURCE = "attribution␟source"


def additions(aspect: Json) -> list[Json]:
    """The JSON Patch operations that add each item of `aspect`."""
    operations: list[Json] = []
    for name, items in aspect.items():
        if name == _COLUMNS:
            operations += [_add(path, _CERTAIN) for entry in items for path in _column_paths(entry)]
        elif name == "operations":
            operations += items  # A ready patch, such as one of DataHub's transformers makes.
        elif name in _ITEM_KEYS:
            operations += [_add(path_of(name, item), item) for item in items]
        elif name == "primary" and items:
            operations.append(_add(PRIMARY, True))
    return operations


def column_additions(sources: Mapping[str, Sequence[str]]) -> list[Json]:
    """The operations that add the edges into each field from its source fields."""
    # Hardly any name needs escaping, and one look at all of them shows that.
    text = "".join(chain(sources, *sources.values()))
    if "~" in text or "/" in text:
        sources = {_segment(key): list(map(_segment, value)) for key, value in sources.items()}
    return [
        {"op": "add", "path": f"/{_COLUMNS}/NONE/{target}/NONE/{source}", "value": _CERTAIN}
        for target, fields in sources.items()
        for source in fields
    ]


def paths(operations: Sequence[Json]) -> set[str]:
    return set(map(_target, operations))


def paths_in(json: bytes) -> set[str]:
    """The paths of the items in a list of additions, or in a whole aspect."""
    content = msgspec.json.decode(json)
    return paths(additions(content) if isinstance(content, dict) else content)


def paths_held(aspect: Json) -> set[str]:
    """The paths that need not be added to `aspect`."""
    return paths(additions(aspect)) | _roles_given_by_hand(aspect)


def path_of(name: str, item: Any) -> str:
    """The path of one item of the list `name`."""
    if name == "owners":
        return _owner_path(item)
    return _joined(name, [item[field] for field in _ITEM_KEYS[name]] or [item])


def unclaimed(removed: frozenset[str], claimed: Collection[str]) -> frozenset[str]:
    """Those of `removed` that lead to nothing that is still `claimed`."""
    return frozenset(
        path
        for path in removed
        if path not in claimed and not (_is_some_role(path) and _below(path, claimed))
    )


def patch_bodies(
    aspect: str, added: list[Json], removed: Collection[str], *, envelopes: bool
) -> Iterator[list[Json] | Json]:
    """The patches to send, in order. From 1.6, servers take tags in `envelopes`."""
    if aspect == "ownership":
        # A plain patch cannot name a custom role, and would remove all that the person has.
        removed = [path for path in removed if path.count("/") == 3 and not _is_some_role(path)]
        added = [each | {"path": "/".join(each["path"].split("/")[:4])} for each in added]
    elif aspect == "siblings":
        added = [_add(each["path"], each["value"]) for each in added]
    # `primary` is a required field of the siblings aspect, not an item.
    removals = [
        {"op": "remove", "path": path, "value": {}} for path in sorted(removed) if path != PRIMARY
    ]
    if envelopes:
        if removals:
            yield _envelope({"tags": ["tag", _SOURCE]}, removals)
        if added:
            adds = [
                _add(f"/tags//{_segment(each['value']['tag'])}", each["value"]) for each in added
            ]
            yield _envelope({"tags": [_SOURCE, "tag"]}, adds)
    elif added or removals:
        yield removals + added


def merged(aspect: str, current: Json | None, added: list[Json], removed: Collection[str]) -> Json:
    """Apply a patch here, for an aspect that the server cannot patch, or not safely."""
    result = dict(current or {})
    ours = {_target(each): each["value"] for each in added}
    by_hand = _roles_given_by_hand(result)
    for name in {path.split("/")[1] for path in (*ours, *removed)}:
        held = [(path_of(name, item), item) for item in result.get(name, ())]
        present = [path for path, _ in held]
        gone = {_only_match(path, present) for path in removed}
        kept = [ours.get(path, item) for path, item in held if path in ours or path not in gone]
        new = ours.keys() - present - by_hand
        result[name] = kept + [item for path, item in ours.items() if path in new]
    if aspect == "glossaryTerms":
        result.setdefault("auditStamp", TIMELESS)
    return result


def _target(operation: Json) -> str:
    """An operation's path. Those that format 1 stored for owners name no custom role."""
    path: str = operation["path"]
    is_owner = path.startswith("/owners/") and operation["op"] == "add"
    return _owner_path(operation["value"]) if is_owner else path


def _owner_path(owner: Json) -> str:
    source = owner.get("attribution", {}).get("source", "")
    key = [owner["owner"], owner["type"], owner.get("typeUrn", ""), source]
    return _joined("owners", key).rstrip("/")


def _roles_given_by_hand(aspect: Json) -> set[str]:
    """Our paths for the built-in roles that were given in the UI, which names them by URN."""
    return {
        _joined("owners", [each["owner"], role.removeprefix(_BUILT_IN_ROLE).upper()])
        for each in aspect.get("owners", ())
        if (role := each.get("typeUrn", "")).startswith(_BUILT_IN_ROLE)
    }


def _only_match(removed: str, present: Collection[str]) -> str:
    """The path to remove. Without a custom role, it is a person's only one, if there is one."""
    if _is_some_role(removed) and removed not in present:
        roles = _below(removed, present)
        return roles[0] if len(roles) == 1 else removed
    return removed


def _is_some_role(path: str) -> bool:
    return path.startswith("/owners/") and path.endswith(_CUSTOM_ROLE)


def _below(parent: str, candidates: Collection[str]) -> list[str]:
    return [path for path in candidates if path.startswith(f"{parent}/")]


def _column_paths(entry: Json) -> list[str]:
    operation, query = entry.get("transformOperation") or "NONE", entry.get("query") or "NONE"
    return [
        _joined(_COLUMNS, [operation, target, query, source])
        for target in entry.get("downstreams", ())
        for source in entry.get("upstreams", ())
    ]


def _joined(name: str, key: list[str]) -> str:
    return "/".join(["", name, *map(_segment, key)])


def _segment(text: str) -> str:
    return text.replace("~", "~0").replace("/", "~1")


def _add(path: str, value: object) -> Json:
    return {"op": "add", "path": path, "value": value}


def _envelope(keys: dict[str, list[str]], operations: list[Json]) -> Json:
    return {"arrayPrimaryKeys": keys, "patch": operations}
