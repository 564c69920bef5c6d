"""Finds what has long been silent, and may be gone at its source."""

from collections.abc import Iterator

from lineferry import clock
from lineferry.doctor.diagnosis import Observation
from lineferry.naming import urns
from lineferry.queries.advice import retirement_advice
from lineferry.queries.nodes import Nodes
from lineferry.store import Store

_MOST_LISTED = 10
# Tasks have no rhythm that is known here, and some run once a month.
_SILENCE_OF_A_TASK = 35 * clock.DAY


def leftovers(store: Store, env: str) -> Iterator[Observation]:
    now = clock.now()
    nodes = Nodes(store, now)
    tables = set(map(nodes.graph.node, store.results.checked_tables()))
    states = (each for own in nodes.checks.states(sorted(tables)).values() for each in own)
    checks = nodes.checks.statuses([each for each in states if each.long_silent_for], history=0)
    lines = [f"{each.name} on {urns.readable_name(each.table)}: {each.advice}" for each in checks]
    tasks = nodes.runs.latest([urn for urn, _ in store.entities.of_type("dataJob")])
    lines += [
        f"the task {urns.readable_name(urn)}: {retirement_advice(urn, now - record.at)}"
        for urn, record in tasks.items()
        if now - record.at > _SILENCE_OF_A_TASK
    ]
    if len(lines) > _MOST_LISTED:
        lines[_MOST_LISTED:] = [f"and {len(lines) - _MOST_LISTED:,} more"]
    yield from (Observation("Silent", "note", line) for line in lines)
    envs = store.entities.envs()
    for other in envs if env in envs else ():
        if other != env:
            text = f"if {other} is no longer in use, run: lineferry retire --env {other}"
            yield Observation("Envs", "note", text)
