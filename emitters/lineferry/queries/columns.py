"""The columns of a table, from all that describe it and from the lineage that names them."""

from collections.abc import Collection, Iterable

import msgspec

from lineferry.model import Column
from lineferry.queries.answers import Schema, SchemaColumn
from lineferry.queries.nodes import Nodes, label_names
from lineferry.store import Store

ColumnFields = tuple[str, str, str, tuple[str, ...]]
"""A name, a type, a description and tags."""


class Content(msgspec.Struct, gc=False):
    """The bulky part of a stored table or model."""

    description: str = ""
    columns: tuple[Column, ...] = ()
    sql: str | None = None
    untraced: tuple[str, ...] = ()


def read_schema(store: Store, nodes: Nodes, urn: str) -> Schema:
    contents = store.entities.described([urn], Content).get(urn, [])
    in_lineage = {
        name
        for direction in ("upstream", "downstream")
        for edge in nodes.graph.column_edges([urn], direction)
        for name, _ in edge.pairs
    }
    fields = nodes.fields([urn])[urn]
    return Schema(
        **fields,
        description=description_in(contents),
        columns=tuple(SchemaColumn(*each) for each in merged_columns(contents, in_lineage)),
        sql=sql_in(contents),
        ephemeral=fields["kind"] == "table" and fields["platform"] == "dbt",
    )


def description_in(contents: Iterable[Content]) -> str:
    return next((each.description for each in contents if each.description), "")


def sql_in(contents: Iterable[Content]) -> str | None:
    return next((each.sql for each in contents if each.sql), None)


def merged_columns(contents: Iterable[Content], in_lineage: set[str]) -> list[ColumnFields]:
    """One column for each name, whatever its letter case, with the first word on each point."""
    columns: dict[str, ColumnFields] = {}
    for each in contents:
        for column in each.columns:
            key, tags = column.name.lower(), column.labels.tags and label_names(column.labels.tags)
            if key in columns:
                name, kind, text, known = columns[key]
                both = tuple(dict.fromkeys(known + tags))
                columns[key] = (name, kind or column.type, text or column.description, both)
            else:
                columns[key] = (column.name, column.type, column.description, tags)
    for name in sorted(in_lineage.difference(columns)):
        columns.setdefault(name.lower(), (name, "", "", ()))
    return list(columns.values())


def untraced_columns(store: Store, nodes: Collection[str]) -> dict[str, set[str]]:
    """In lower case, for each of the nodes whose column lineage is incomplete."""
    return {
        node: names
        for node, contents in store.entities.described(nodes, Content).items()
        if (names := {name.lower() for each in contents for name in each.untraced})
    }
