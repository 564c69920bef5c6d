"""What each server release knows. The SDK's schemas describe the newest; this takes away."""

import re

Release = tuple[int, int]

NEWEST: Release = (999, 0)
VERSIONS = ("v0.15.0", "v1.0.0", "v1.7.0")
"""The oldest that lineferry supports, the first of 1.x, and the newest."""

PATCHES_ADD_UP: Release = (0, 15)  # Before, the last of a batch's patches to one aspect won.
JOB_COLUMN_PATCHES: Release = (0, 15)
SIBLING_PATCHES: Release = (1, 3)
SIBLINGS_ARE_LEFT_ALONE: Release = (1, 3)
COLUMN_EDGES_NEED_SCHEMAS: Release = (1, 3)
STRICT_URN_FIELDS: Release = (1, 4)
PATCH_ENVELOPES: Release = (1, 6)
KEEPS_EQUAL_KEYS: Release = (1, 6)
# These behaviours did change, but the release in which each did is an estimate.
BATCH_GET: Release = (0, 14)
UNKNOWN_ASPECT_IS_422: Release = (1, 0)

# The fields and enum symbols of each named schema, and the aspects of each entity type.
_INTRODUCED: dict[Release, dict[str, str]] = {
    (0, 14): {"AssertionInfo": "customAssertion", "AssertionType": "CUSTOM"},
    (0, 15): {"FabricType": "SANDBOX"},
    (1, 0): {"IncidentInfo": "assignees startedAt", "IncidentStatus": "stage"},
    (1, 3): {"FabricType": "PRD TST SIT SBX"},
    (1, 6): {"AssertionResult": "severity"},
    (1, 7): {
        "AssertionInfo": "entityUrn",
        "CustomAssertionInfo": (
            "fields scope aggregation operator parameters nativeType nativeParameters"
        ),
        "FabricType": "CERT",
        "assertion": "ownership",
    },
}
_SINCE = {
    (owner, member): release
    for release, owners in _INTRODUCED.items()
    for owner, members in owners.items()
    for member in members.split()
}


def parse_release(version: str | None) -> Release:
    """A version with no number, as a build from a branch reports, counts as the newest."""
    match = re.match(r"v?(\d+)\.(\d+)", version or "")
    return (int(match[1]), int(match[2])) if match else NEWEST


def knows(release: Release, owner: str, member: str) -> bool:
    return release >= _SINCE.get((owner, member), (0, 0))
