"""Tells which tasks Cosmos made, each for a node of a dbt project."""

import re

import msgspec

from lineferry.store import Store

_OPERATOR = re.compile(r"Dbt(?:Run|Build|Seed|Snapshot|Test|Source|Clone)[A-Z]\w*Operator")


class _JobProperties(msgspec.Struct):
    properties: dict[str, str] = {}


def cosmos_tasks(store: Store, tasks: list[str]) -> set[str]:
    bodies = store.entities.bodies(tasks) if tasks else []
    decoded = ((urn, msgspec.json.decode(body, type=_JobProperties)) for urn, body in bodies)
    return {urn for urn, e in decoded if _OPERATOR.fullmatch(e.properties.get("operator", ""))}
