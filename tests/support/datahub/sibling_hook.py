"""The server's own pairing of a dbt node with its warehouse table."""

from . import urns
from .releases import SIBLINGS_ARE_LEFT_ALONE, Release
from .state import State

_DBT = "urn:li:dataPlatform:dbt"


def after_write(state: State, urn: str, aspect_name: str, release: Release) -> None:
    watched = ("upstreamLineage", "subTypes")
    if aspect_name not in watched or not (lineage := state.aspect(urn, "upstreamLineage")):
        return
    upstreams = [upstream["dataset"] for upstream in lineage["upstreams"]]
    on_dbt = [upstream for upstream in upstreams if _is_dbt(upstream)]
    if not _is_dbt(urn):
        if len(on_dbt) == 1 and aspect_name == "upstreamLineage":
            _pair(state, on_dbt[0], urn, release)
    elif len(upstreams) == 1 and not on_dbt and _is_source(state, urn):
        _pair(state, urn, upstreams[0], release)


def _pair(state: State, node: str, table: str, release: Release) -> None:
    of_node, of_table = state.aspect(node, "siblings"), state.aspect(table, "siblings")
    if release >= SIBLINGS_ARE_LEFT_ALONE and (of_node or of_table):
        return
    listed = of_table["siblings"] if of_table else []
    if of_node and table in of_node["siblings"] and node in listed:
        return
    state.write(node, "siblings", {"siblings": [table], "primary": True})
    kept = [urn for urn in dict.fromkeys([*listed, node]) if urn in state.entities]
    state.write(table, "siblings", {"siblings": kept, "primary": False})


def _is_dbt(dataset: str) -> bool:
    return urns.split(dataset)[1][0] == _DBT


def _is_source(state: State, dataset: str) -> bool:
    names = (state.aspect(dataset, "subTypes") or {}).get("typeNames", [])
    return any(name.lower() == "source" for name in names)
