"""What a person would see in DataHub's pages, worked out from the stored aspects."""

from collections.abc import Iterator
from itertools import product
from urllib.parse import unquote

from . import column_lineage, urns
from .releases import COLUMN_EDGES_NEED_SCHEMAS, Release
from .state import Aspect, State

Edge = tuple[str, str]

MAX_ASSERTIONS_IN_HEALTH = 500

_ASSERTEE_FIELDS = {
    "customAssertion": "entity",
    "datasetAssertion": "dataset",
    "fieldAssertion": "entity",
    "freshnessAssertion": "entity",
    "schemaAssertion": "entity",
    "sqlAssertion": "entity",
    "volumeAssertion": "entity",
}


def assertions(state: State, dataset: str) -> dict[str, Aspect]:
    """The Quality tab hides those that are soft-deleted."""
    return {urn: info for urn, info in _asserting(state, dataset).items() if state.is_live(urn)}


def health(state: State, dataset: str) -> str | None:
    """It follows the `Asserts` relationship, which a soft deletion leaves in place."""
    outcomes = set()
    for urn in list(_asserting(state, dataset))[:MAX_ASSERTIONS_IN_HEALTH]:
        events = (e for e in state.events(urn, "assertionRunEvent") if e["asserteeUrn"] == dataset)
        if latest := next(events, None):
            outcomes.add(latest.get("result", {}).get("type"))
    if not outcomes:
        return None
    return "PASS" if outcomes == {"SUCCESS"} else "FAIL"


def incidents(state: State, dataset: str) -> dict[str, Aspect]:
    stored = state.by_aspect["incidentInfo"]
    return {urn: info for urn, info in stored.items() if dataset in info["entities"]}


def edges(state: State, hidden: bool) -> set[Edge]:
    return {edge for edge in _stored_edges(state) if hidden or all(map(state.is_live, edge))}


def column_edges(state: State) -> set[Edge]:
    return {
        edge
        for name in ("upstreamLineage", "dataJobInputOutput")
        for aspect in state.by_aspect[name].values()
        for entry in aspect.get(column_lineage.FIELD, [])
        for edge in product(entry.get("upstreams", []), entry.get("downstreams", []))
    }


def drawn_column_edges(state: State, release: Release) -> set[Edge]:
    """Each dataset is drawn with its own schema, never with its sibling's."""
    return {
        edge
        for edge in column_edges(state)
        if all(state.is_live(urns.split(field)[1][0]) for field in edge)
        and (release < COLUMN_EDGES_NEED_SCHEMAS or all(_is_in_schema(state, f) for f in edge))
    }


def siblings(state: State, urn: str) -> set[str]:
    """Some pages follow the dataset's own list, and others search for those that list it."""
    listing = {
        other for other, its in state.by_aspect["siblings"].items() if urn in its["siblings"]
    }
    return listing.union((state.aspect(urn, "siblings") or {}).get("siblings", []))


def _asserting(state: State, dataset: str) -> dict[str, Aspect]:
    return {
        urn: info
        for urn, info in state.by_aspect["assertionInfo"].items()
        for kind in info.keys() & _ASSERTEE_FIELDS.keys()
        if info[kind][_ASSERTEE_FIELDS[kind]] == dataset
    }


def _stored_edges(state: State) -> Iterator[Edge]:
    for dataset, lineage in state.by_aspect["upstreamLineage"].items():
        yield from ((upstream["dataset"], dataset) for upstream in lineage["upstreams"])
    for job, ends in state.by_aspect["dataJobInputOutput"].items():
        yield from product(_targets(ends, "inputDatasets", "inputDatasetEdges"), [job])
        yield from product(_targets(ends, "inputDatajobs", "inputDatajobEdges"), [job])
        yield from product([job], _targets(ends, "outputDatasets", "outputDatasetEdges"))
    for dashboard, info in state.by_aspect["dashboardInfo"].items():
        yield from product(_targets(info, "datasets", "datasetEdges"), [dashboard])


def _targets(aspect: Aspect, legacy_field: str, edge_field: str) -> list[str]:
    from_edges = [edge["destinationUrn"] for edge in aspect.get(edge_field, [])]
    return aspect.get(legacy_field, []) + from_edges


def _is_in_schema(state: State, field: str) -> bool:
    dataset, path = urns.split(field)[1]
    schema = state.aspect(dataset, "schemaMetadata") or {}
    return any(each["fieldPath"] == unquote(path) for each in schema.get("fields", ()))
