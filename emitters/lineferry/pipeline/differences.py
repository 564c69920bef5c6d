"""The differences between two descriptions of one thing.

What either leaves unknown is no difference, and neither is what one has merely come to know.
"""

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from lineferry.model import Column, Dashboard, Description, Job, Model, Table, edges_in
from lineferry.naming import urns
from lineferry.store.changes import KeptChange

_LONGEST_DIFF = 20_000

Described = Model | Table | Job | Dashboard


class Version(NamedTuple):
    """The facts of a statement, and its time."""

    facts: Sequence[Description]
    at: int

    @property
    def main(self) -> Described | None:
        return next((each for each in self.facts if isinstance(each, Described)), None)


def differences(old: Version, new: Version) -> Iterator[KeptChange]:
    was, now = old.main, new.main
    if isinstance(was, Model) and isinstance(now, Model):
        if (was.kind, was.table) == (now.kind, now.table) and not now.borrowed:
            yield from _of_model(was, now, old, new)
    elif isinstance(was, Table) and isinstance(now, Table):
        yield from _columns(was.columns, now.columns, now.urn, new.at)
        # Most events only name a table, and say nothing of its owners.
        if was.columns or was.labels.owners:
            yield from _owners(was, now, now.urn, new.at)
    elif isinstance(was, Job | Dashboard):
        yield from _edges(old, new, was.urn, was.urn)
        if now:
            yield from _owners(was, now, now.urn, new.at)


def _of_model(was: Model, now: Model, old: Version, new: Version) -> Iterator[KeptChange]:
    node = now.table or now.urn
    if diff := _sql_diff(was, now, urns.dataset_parts(node).platform):
        yield KeptChange(at=new.at, urn=node, change="sql_changed", diff=diff)
    # Without a catalog, columns are read from the SQL and the documentation, which may just grow.
    listed = ["catalog_type" in each.properties for each in (was, now)]
    equally_known = (was.compiled_sql is None) == (now.compiled_sql is None)
    if all(listed) or (diff and equally_known and not any(listed)):
        yield from _columns(was.columns, now.columns, node, new.at)
    # Compiled SQL shows tables that dbt's graph lacks, and reading a file again may rename them.
    if diff or (equally_known and new.at > old.at):
        yield from _edges(old, new, now.urn, node)
    yield from _owners(was, now, node, new.at)


def _sql_diff(was: Model, now: Model, platform: str) -> str | None:
    if not (was.sql and now.sql) or (was.sql, was.compiled_sql) == (now.sql, now.compiled_sql):
        return None
    if now.properties.get("language") == "python":
        return None if _python(was.sql) == _python(now.sql) else _diff(was.sql, now.sql)
    from lineferry.sql.meaning import same_sql, without_moments

    if was.sql != now.sql and not same_sql(was.sql, now.sql, platform=platform):
        return _diff(was.sql, now.sql)
    # A macro or a variable may have changed. But an incremental model compiles in two ways.
    is_incremental = now.properties.get("materialization") == "incremental"
    if was.compiled_sql and now.compiled_sql and not is_incremental:
        one, other = map(without_moments, (was.compiled_sql, now.compiled_sql))
        if one != other and not same_sql(one, other, platform=platform):
            return _diff(was.compiled_sql, now.compiled_sql)
    return None


def _python(code: str) -> str:
    try:
        return ast.dump(ast.parse(code))
    except (SyntaxError, ValueError):
        return code


def _diff(before: str, after: str) -> str:
    from difflib import unified_diff

    lines = unified_diff(before.splitlines(), after.splitlines(), "before", "after", lineterm="")
    diff = "\n".join(lines)
    return diff if len(diff) <= _LONGEST_DIFF else f"{diff[:_LONGEST_DIFF]}\n… the rest is cut off"


def _columns(
    before: Sequence[Column], after: Sequence[Column], urn: str, at: int
) -> Iterator[KeptChange]:
    if not (before and after):
        return
    old, new = ({each.name.lower(): each for each in columns} for columns in (before, after))
    for key in old | new:
        was, now = old.get(key), new.get(key)
        if was and not now:
            name, held = was.name, was.type or None
            yield KeptChange(at=at, urn=urn, change="column_removed", name=name, before=held)
        elif now and not was:
            name, holds = now.name, now.type or None
            yield KeptChange(at=at, urn=urn, change="column_added", name=name, after=holds)
        elif was and now and _is_retyped(was, now, urn):
            yield KeptChange(
                at=at,
                urn=urn,
                change="column_retyped",
                name=now.name,
                before=was.type,
                after=now.type,
            )


def _is_retyped(was: Column, now: Column, table: str) -> bool:
    if not (was.type and now.type) or was.type == now.type:
        return False
    from lineferry.sql.meaning import same_type

    return not same_type(was.type, now.type, platform=urns.dataset_parts(table).platform)


def _edges(old: Version, new: Version, own: str, node: str) -> Iterator[KeptChange]:
    """The edges that came or went, each as a change of its downstream end.

    `own` is the URN that the facts have for `node`.
    """
    before, after = (_data_edges(each.facts, own, node) for each in (old, new))
    for upstream, downstream in sorted(before ^ after):
        yield KeptChange(
            at=new.at,
            urn=downstream,
            change="edge_added" if (upstream, downstream) in after else "edge_removed",
            name=urns.readable_name(upstream),
            other=upstream,
        )


def _data_edges(facts: Sequence[Description], own: str, node: str) -> set[tuple[str, str]]:
    edges = (
        (node if upstream == own else upstream, node if downstream == own else downstream)
        for fact in facts
        for upstream, downstream, kind, _ in edges_in(fact)
        if kind == "data"
    )
    return {(upstream, downstream) for upstream, downstream in edges if upstream != downstream}


def _owners(was: Described, now: Described, urn: str, at: int) -> Iterator[KeptChange]:
    before, after = ({owner.urn for owner in each.labels.owners} for each in (was, now))
    for owner in sorted(before ^ after):
        yield KeptChange(
            at=at,
            urn=urn,
            change="owner_added" if owner in after else "owner_removed",
            name=urns.readable_name(owner),
            other=owner,
        )
