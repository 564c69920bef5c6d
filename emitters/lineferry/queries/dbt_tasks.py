"""Tells which tasks stand for one node of a dbt project, as those of Cosmos and `dbt-ol` do."""

import re

import msgspec

from lineferry.store import Store

_OPERATOR = re.compile(r"Dbt(?:Run|Build|Seed|Snapshot|Test|Source|Clone)[A-Z]\w*Operator")


class _JobProperties(msgspec.Struct):
    properties: dict[str, str] = {}


def tasks_of_dbt_nodes(store: Store, tasks: list[str]) -> set[str]:
    bodies = store.entities.bodies(tasks) if tasks else []
    return {urn for urn, body in bodies if _is_of_a_node(body)}


def _is_of_a_node(body: bytes) -> bool:
    said = msgspec.json.decode(body, type=_JobProperties).properties
    return said.get("integration") == "dbt" or bool(_OPERATOR.fullmatch(said.get("operator", "")))
