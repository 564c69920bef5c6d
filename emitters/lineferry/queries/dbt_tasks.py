"""Tells which tasks stand for one node of a dbt project, as those of Cosmos and `dbt-ol` do."""

import re

import msgspec

from lineferry.store import Store

_OPERATOR = re.compile(r"Dbt(?:Run|Build|Seed|Snapshot|Test|Source|Clone)[A-Z]\w*Operator")


class _JobProperties(msgspec.Struct):
    properties: dict[str, str] = {}


def tasks_of_dbt_nodes(store: Store, tasks: list[str]) -> set[str]:
    described = store.entities.described(tasks, _JobProperties) if tasks else {}
    return {urn for urn, own in described.items() if any(map(_is_of_a_node, own))}


def _is_of_a_node(job: _JobProperties) -> bool:
    said = job.properties
    return said.get("integration") == "dbt" or bool(_OPERATOR.fullmatch(said.get("operator", "")))
