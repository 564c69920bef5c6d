"""What differs between releases of DataHub's server.

A stored proposal holds every field that the newest release knows. An older server refuses a
whole batch for one field that it does not know, so those are dropped on the way out.
"""

import re
from typing import Protocol

import msgspec

Release = tuple[int, int]

UNKNOWN: Release = (0, 0)
"""It gets only what every server takes."""
OLDEST_SUPPORTED: Release = (0, 15)
ENFORCES_PRIVILEGES: Release = (1, 0)
TAKES_ENVELOPES: Release = (1, 6)

# For each aspect: a release, the record within the aspect, and the fields that it gained then.
_NEWER_FIELDS: dict[str, tuple[Release, str, tuple[str, ...]]] = {
    "incidentInfo": ((1, 0), "status", ("stage",)),
    "assertionRunEvent": ((1, 6), "result", ("severity",)),
    "assertionInfo": (
        (1, 7),
        "customAssertion",
        ("fields", "scope", "nativeType"),
    ),
}
_SIGNS = {
    aspect: [f'"{name}":'.encode() for name in fields]
    for aspect, (_, _, fields) in _NEWER_FIELDS.items()
}
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_encode = msgspec.json.Encoder().encode


class Versioned(Protocol):
    @property
    def release(self) -> Release: ...


def parse_release(version: str | None) -> Release:
    found = re.match(r"v?(\d{1,4})\.(\d{1,4})", version or "")
    return (int(found[1]), int(found[2])) if found else UNKNOWN


def warning_for(release: Release) -> str | None:
    if not UNKNOWN < release < OLDEST_SUPPORTED:
        return None
    return (
        f"DataHub {release[0]}.{release[1]} loses some lineage that it accepts; "
        "upgrade it to 0.15 or later, then run `lineferry verify`"
    )


def as_known_to(server: Versioned, aspect: str, json: bytes) -> bytes:
    """The aspect without the fields that `server` lacks. It is asked only if that matters."""
    if aspect not in _NEWER_FIELDS:
        return json
    since, record, fields = _NEWER_FIELDS[aspect]
    if not any(map(json.__contains__, _SIGNS[aspect])) or server.release >= since:
        return json
    value = _decode_fields(json)
    if record in value:
        known = _decode_fields(value[record])
        value[record] = msgspec.Raw(_encode({e: known[e] for e in known if e not in fields}))
    return _encode(value)
