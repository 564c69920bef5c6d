"""One aspect of one entity, and the way in which it may be written."""

import json
import re
from collections.abc import Iterable
from typing import Any

import msgspec

from lineferry.naming import urns
from lineferry.store.modes import Mode as Mode

Json = dict[str, Any]

ACTOR = "urn:li:corpuser:lineferry"
# A constant stamp lets an unchanged aspect compare equal to the one sent before.
TIMELESS = {"time": 0, "actor": ACTOR}

_encode = msgspec.json.Encoder().encode
_NOT_ASCII = re.compile(r"[^\x00-\x7f]+")


class Aspect(msgspec.Struct, gc=False):
    urn: str
    name: str
    value: Json
    """The whole aspect as far as we know it, whatever the mode."""
    mode: Mode = Mode.REPLACE
    key: str = ""
    """Tells apart the events of one entity, or the patches of one statement."""


def event(urn: str, name: str, at: int, identity: str, value: Json) -> Aspect:
    value["timestampMillis"] = at
    # Part of an event's identity on the server. DataHub's own sources always send it.
    value["partitionSpec"] = {"partition": "FULL_TABLE_SNAPSHOT", "type": "FULL_TABLE"}
    return Aspect(urn, name, value, Mode.EVENT, f"{at:015d} {identity}")


def present(**fields: object) -> Json:
    """The fields that are not None. DataHub takes an absent field, but not a null one."""
    return {name: value for name, value in fields.items() if value is not None}


def storable(candidates: Iterable[str]) -> list[str]:
    """The URNs that DataHub can store. Any other would make it drop the whole aspect."""
    return [urn for urn in candidates if not urns.fault(urn)]


def to_ascii_json(value: object) -> bytes:
    """JSON with all past ASCII escaped, since Rest.li sends an aspect as a string of bytes."""
    data = _encode(value)
    if data.isascii():
        return data
    return _NOT_ASCII.sub(lambda found: json.dumps(found[0])[1:-1], data.decode()).encode()
