"""Makes two compilations of an incremental model comparable.

dbt compiles the `is_incremental()` branch only where the table exists, so production's SQL has it
and that of an empty CI schema does not.
"""

import re
from typing import NamedTuple

from lineferry.model import NodeDefinition

_TAG = re.compile(r"{%[-+]?\s*(if|elif|else|endif)\b(.*?)[-+]?%}", re.DOTALL)
_JINJA = re.compile(r"{{.*?}}|{%.*?%}.*{%.*?%}|{%.*?%}|{#.*?#}", re.DOTALL)
_COMMENT = re.compile(r"--[^\n]*|/\*.*?\*/|{#.*?#}", re.DOTALL)
_QUOTED_OR_NOT = re.compile(r"""('[^']*')|[^']+""")


class _Branches(NamedTuple):
    later: str
    """The template for a run that adds to the table."""
    first: str
    """The template for a run that builds it anew."""


def later_runs(node: NodeDefinition) -> list[str]:
    """What only later runs do, without comments or layout."""
    return [
        _QUOTED_OR_NOT.sub(
            lambda part: part[1] or "".join(part[0].lower().split()), _COMMENT.sub("", text)
        )
        for each in _branches(node.raw_sql or "")
        for text in each
    ]


def first_run_sql(node: NodeDefinition) -> str | None:
    """The SQL of a first run, if the node was compiled for a later one and the branch is found."""
    sql = node.sql or ""
    for branch in _branches(node.raw_sql or ""):
        pieces = [r"\s*".join(map(re.escape, each.split())) for each in _JINJA.split(branch.later)]
        # Where a branch begins or ends with Jinja, its extent in the SQL is not known.
        if not (pieces[0] and pieces[-1]) or _JINJA.search(branch.first):
            return None
        start = position = None
        for piece in filter(None, pieces):
            found = re.compile(piece).search(sql, position or 0)
            if found is None:
                return None
            start, position = found.start() if start is None else start, found.end()
        sql = f"{sql[:start]}\n{branch.first}\n{sql[position:]}"
    return sql if node.sql and sql != node.sql else None


def reads_itself(node: NodeDefinition) -> bool:
    return bool(node.sql and node.relation_name and node.relation_name in node.sql)


def _branches(template: str) -> list[_Branches]:
    found = []
    opened: list[list[re.Match[str]]] = []
    for tag in _TAG.finditer(template):
        if tag[1] == "if":
            opened.append([tag])
        elif opened and tag[1] != "endif":
            opened[-1].append(tag)
        elif opened:
            tags = [*opened.pop(), tag]
            if "is_incremental" in tags[0][2]:
                then = template[tags[0].end() : tags[1].start()]
                otherwise = template[tags[1].end() : tag.start()] if len(tags) > 2 else ""
                is_negated = re.search(r"not\s+is_incremental", tags[0][2])
                found.append(
                    _Branches(otherwise, then) if is_negated else _Branches(then, otherwise)
                )
    return found
