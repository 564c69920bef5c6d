"""The aspects that take patches: how each keys its arrays, and what it starts from."""

from dataclasses import dataclass, field
from typing import Any

from .releases import JOB_COLUMN_PATCHES, SIBLING_PATCHES, Release

# The real server stamps the present time, which would make no two snapshots equal.
_STAMP = {"time": 0, "actor": "urn:li:corpuser:__datahub_system"}
_EDGE = ("destinationUrn",)
_ITSELF = ()


@dataclass(frozen=True)
class Template:
    array_keys: dict[str, tuple[str, ...]] = field(default_factory=dict)
    default: dict[str, Any] = field(default_factory=dict)
    column_lineage_since: Release | None = None
    since: Release = (0, 0)


TEMPLATES = {
    "upstreamLineage": Template({"upstreams": ("dataset",)}, column_lineage_since=(0, 0)),
    "dataJobInputOutput": Template(
        {
            "inputDatasetEdges": _EDGE,
            "outputDatasetEdges": _EDGE,
            "inputDatajobEdges": _EDGE,
            "inputDatasetFields": _ITSELF,
            "outputDatasetFields": _ITSELF,
        },
        {"inputDatasets": [], "outputDatasets": [], "inputDatajobs": []},
        column_lineage_since=JOB_COLUMN_PATCHES,
    ),
    "globalTags": Template({"tags": ("tag",)}),
    "glossaryTerms": Template({"terms": ("urn",)}, {"auditStamp": _STAMP}),
    "ownership": Template({"owners": ("owner", "type")}, {"lastModified": _STAMP}),
    "siblings": Template({"siblings": _ITSELF}, {"primary": False}, since=SIBLING_PATCHES),
    "structuredProperties": Template({"properties": ("propertyUrn",)}),
    "datasetProperties": Template({"tags": _ITSELF}, {"customProperties": {}}),
    "dataFlowInfo": Template(default={"customProperties": {}}),
    "dataJobInfo": Template(default={"customProperties": {}}),
    "dashboardInfo": Template(
        {
            "chartEdges": _EDGE,
            "datasetEdges": _EDGE,
            "dashboards": _EDGE,
            "charts": _ITSELF,
            "datasets": _ITSELF,
        },
        {
            "title": "",
            "description": "",
            "lastModified": {"created": _STAMP, "lastModified": _STAMP},
        },
    ),
}
