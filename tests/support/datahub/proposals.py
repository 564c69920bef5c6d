"""Decodes one proposal from the wire, with every check that needs no stored state."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from . import plain_json, urns
from .errors import RefusedError, SkippedError
from .patches import Patch, parse_patch
from .registry import KEY_NAMES, TIMESERIES, require_pairing
from .releases import Release
from .templates import TEMPLATES
from .validation import validate

_WHOLE_WRITES = ("UPSERT", "CREATE", "CREATE_ENTITY")
# Each change is logged in one message, which holds both the old value and the new.
_MAX_KAFKA_MESSAGE = 5 * 2**20
_JSON = "application/json"
_JSON_PATCH = "application/json-patch+json"


@dataclass(frozen=True)
class Proposal:
    urn: str
    aspect_name: str
    change_type: str
    content: dict[str, Any] | Patch
    yields_to_existing: bool = False


def check_envelope(raw: Any) -> None:
    """What Rest.li demands of a request before DataHub's own code sees it."""
    match raw:
        case {
            "entityType": str(),
            "entityUrn": str(),
            "changeType": str(),
            "aspectName": str(),
            "aspect": {"value": str(text), "contentType": str()},
        }:
            if not text.isascii():
                raise RefusedError(400, "/aspect/value is not a valid string of bytes")
        case _:
            raise RefusedError(400, f"Not a MetadataChangeProposal: {raw!r:.300}")


def decode(raw: dict[str, Any], release: Release, trim: bool) -> Proposal:
    urn, name, change_type = raw["entityUrn"], raw["aspectName"], raw["changeType"]
    try:
        urns.check_entity(urn, release)
    except urns.UrnError as error:
        raise SkippedError(f"Invalid urn: {error}") from None
    entity_type = urns.type_of(urn)
    if raw["entityType"] != entity_type:
        raise RefusedError(422, f"Entity type {raw['entityType']} does not match the URN {urn}")
    require_pairing(entity_type, name, release)
    if not _takes(name, change_type, release):
        raise RefusedError(500, f"ChangeType not supported: {change_type} for aspect {name}")

    text, content_type = raw["aspect"]["value"], raw["aspect"]["contentType"]
    if content_type != (_JSON_PATCH if change_type == "PATCH" else _JSON):
        raise SkippedError(f"Content type {content_type} is not supported for {change_type}")
    if len(text) > _MAX_KAFKA_MESSAGE // 2:
        raise RefusedError(500, "RecordTooLargeException: the message is larger than the maximum")
    if change_type == "PATCH":
        return Proposal(urn, name, change_type, _decode_patch(text, release))
    value = _decode_aspect(name, text, release, trim)
    if name == KEY_NAMES[entity_type] and value != urns.key_of(urn):
        raise RefusedError(422, f"{name} {value} does not match the URN {urn}")
    headers = {key.lower(): item for key, item in raw.get("headers", {}).items()}
    return Proposal(urn, name, change_type, value, headers.get("if-none-match") == "*")


def _takes(aspect_name: str, change_type: str, release: Release) -> bool:
    if aspect_name in TIMESERIES:
        return change_type == "UPSERT"
    if change_type == "PATCH":
        return aspect_name in TEMPLATES and release >= TEMPLATES[aspect_name].since
    return change_type in _WHOLE_WRITES


def _decode_patch(text: str, release: Release) -> Patch:
    try:
        document = plain_json.parse(text)
    except ValueError as error:
        raise SkippedError(f"Invalid JSON Patch: {error}") from None
    return parse_patch(document, release)


# The result is shared between entities and hubs, so nothing may change a stored value in place.
@lru_cache(maxsize=1 << 14)
def _decode_aspect(name: str, text: str, release: Release, trim: bool) -> dict[str, Any]:
    try:
        value = plain_json.parse(text)
    except ValueError as error:
        raise RefusedError(500, f"Failed to deserialize {name}: {error}") from None
    return validate(name, value, release, trim)
