"""Gives each dataset that an event lists its name and its columns, before any has a URN."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from lineferry.config.settings import settings_path
from lineferry.model import Column
from lineferry.naming.platforms import rule_of
from lineferry.sources.openlineage import facets
from lineferry.sources.openlineage.catalogs import Catalogued, catalogued, kept_apart
from lineferry.sources.openlineage.datasets import DatasetNamer, Name
from lineferry.sources.openlineage.events import EventDataset
from lineferry.sources.openlineage.facets import FacetReader
from lineferry.summary import Notices

_WITH_JDBC_SCHEMAS = ("cockroachdb", "db2", "mssql", "postgres", "redshift", "vertica")
_NO_TABLE = ("ephemeral", "test", "unit")
_INLINED = re.compile(r"__dbt__cte__(\w+)")


class ListedDataset(NamedTuple):
    dataset: EventDataset
    name: Name
    in_catalog: Catalogued
    declared: facets.OurDataset | None
    columns: tuple[Column, ...]


def list_datasets(
    datasets: list[EventDataset], tool: str | None, names: DatasetNamer, read: FacetReader
) -> list[ListedDataset]:
    entries = [catalogued(dataset, names, read) for dataset in datasets]
    listed = []
    for dataset, entry, name in zip(datasets, entries, kept_apart(entries, names), strict=True):
        if name is not entry.name:
            warn_of_one_name(entry.name.text, "so each is named by its files", read.notices)
        schema = read(dataset.facets, "schema", facets.SchemaFacet)
        listed.append(
            ListedDataset(
                dataset,
                _without_jdbc_database(name) if tool == "spark" else name,
                entry if name is entry.name else Catalogued(name),
                read(dataset.facets, "lineferry", facets.OurDataset),
                tuple(_flattened(schema.fields, "")) if schema else (),
            )
        )
    return listed


def without_a_table(
    listed: list[ListedDataset], code: facets.Sql | None, read: FacetReader
) -> Iterator[ListedDataset]:
    """The ephemeral models and tests, which dbt's events list as if they were tables."""
    inlined = {name.lower() for name in _INLINED.findall((code and code.query) or "")}
    for each in listed:
        model = read(each.dataset.facets, "dbt_model", facets.DbtModel)
        kind = model and model.config and model.config.materialized
        if kind in _NO_TABLE or each.name.text.rpartition(".")[2].lower() in inlined:
            yield each


def warn_of_one_name(name: str, outcome: str, notices: Notices) -> None:
    notices.warn(
        name,
        f"tables in two places have this name, {outcome}; to keep them apart, set an "
        f"`instance` for each namespace under `connections` in {settings_path()}",
    )


def _without_jdbc_database(name: Name) -> Name:
    """The name without the database that Spark puts before it, as in `shop.orders`."""
    rule = rule_of(name.source.platform)
    has_schemas = name.source.platform in _WITH_JDBC_SCHEMAS
    if has_schemas and name.parts[:-1] == (name.source.within.database,):
        return Name(name.source, name.text.partition(".")[2], name if rule.revised else None)
    return name


def _flattened(fields: list[facets.SchemaField] | None, prefix: str) -> Iterator[Column]:
    for field in fields or ():
        if field.name.strip():
            yield Column(prefix + field.name, field.type or "", field.description or "")
            yield from _flattened(field.fields, f"{prefix}{field.name}.")
