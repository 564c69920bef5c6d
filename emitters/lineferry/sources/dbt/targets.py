"""Tells the results of another dbt target, such as CI's, from those of the manifest's tables.

A node has one unique id under every target, so only the names in a result can tell.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

from lineferry.naming import split_name
from lineferry.sources.dbt.artifacts import ManifestNode, NodeResult
from lineferry.sources.dbt.project import Project

_READ = re.compile(r'\b(?:from|join)\s+((?:"[^"]+"|`[^`]+`|\[[^\]]+\]|[\w$.-])+)', re.IGNORECASE)
_IN_A_NAME = re.compile(r"[\w$.]")

_Name = tuple[str, ...]


@dataclass
class RunLocation:
    """Where the nodes of one results file ran."""

    here: int = 0
    elsewhere: dict[str, str] = field(default_factory=dict)
    """For a node's unique id, the table that it built or tested in place of the manifest's."""

    @property
    def is_another_target(self) -> bool:
        return len(self.elsewhere) > self.here


def run_location(results: Sequence[NodeResult], project: Project) -> RunLocation:
    found = RunLocation()
    for result in results:
        node = project.nodes.get(result.unique_id)
        others = list(_other_tables(node, result, project)) if node else []
        if other := next(filter(None, others), None):
            found.elsewhere[result.unique_id] = ".".join(other)
        elif others:
            found.here += 1
    return found


def _other_tables(
    node: ManifestNode, result: NodeResult, project: Project
) -> Iterator[_Name | None]:
    """For each table that the result shows: None if it is the manifest's, else the other's name.

    Targets often share their sources, seeds and snapshots, so only a model can give None.
    """
    parts = partial(_parts, platform=project.names.platform)
    if node.kind == "test" and result.compiled_code:
        for parent in (each.node for each in project.parents_of(node)):
            if not (relation := parent.relation_name):
                continue
            if not _holds(result.compiled_code, relation):
                ours = parts(relation)
                read = {text: parts(text) for text in _READ.findall(result.compiled_code)}
                if not any(_agree(name, ours) for name in read.values()):
                    yield from _stand_ins(relation, ours, read, node.compiled or "")
                    continue
            if parent.kind == "model":
                yield None
    elif node.kind not in ("test", "unit_test") and node.relation_name and result.relation_name:
        built, usual = result.relation_name, node.relation_name
        if built != usual and not _agree(parts(built), parts(usual)):
            yield parts(built)
        elif node.kind == "model":
            yield None


def _stand_ins(relation: str, ours: _Name, read: dict[str, _Name], usual: str) -> Iterator[_Name]:
    """The tables that a test may have read in place of ours, under another target.

    A target may rename a table too. Only the manifest's own SQL for the test shows that.
    """
    may_be_renamed = _holds(usual, relation)
    for text, name in read.items():
        if not _holds(usual, text) and (name[-1:] == ours[-1:] or (may_be_renamed and name[1:])):
            yield name


def _holds(sql: str, name: str) -> bool:
    before, found, after = sql.partition(name)
    return bool(found) and not _IN_A_NAME.search(before[-1:] + after[:1])


def _parts(text: str, platform: str) -> _Name:
    return split_name(text.lower(), platform, sql=False)


def _agree(one: _Name, other: _Name) -> bool:
    """Whether two names end alike. A project's own `ref` macro may leave out the database."""
    return all(a == b for a, b in zip(reversed(one), reversed(other), strict=False))
