"""A dataset's columns: from the catalog, else from its SQL and its documentation."""

from collections.abc import Iterator

from lineferry.model import NO_LABELS, Column, distinct_columns
from lineferry.sources.dbt.artifacts import DocumentedColumn, ManifestNode
from lineferry.sources.dbt.labels import Labeller
from lineferry.sources.dbt.project import DbtDataset, Project
from lineferry.sql import QueryLineage

_QUOTES = '"`'

Found = tuple[str, str | None, str | None]
"""A column's name, type and warehouse comment."""


def column_names(dataset: DbtDataset, traced: QueryLineage | None) -> list[str]:
    if dataset.catalog and dataset.catalog.names and not dataset.has_changed_since_catalog:
        return list(dataset.catalog.names)
    return [name for name, _, _ in _found(dataset, traced)]


def has_fixed_columns(dataset: DbtDataset) -> bool:
    """Whether its columns are known without tracing its SQL."""
    is_listed = bool(dataset.catalog and dataset.catalog.names)
    return (is_listed and not dataset.has_changed_since_catalog) or not dataset.node.sql


def columns_of(
    dataset: DbtDataset, traced: QueryLineage | None, project: Project, labeller: Labeller
) -> tuple[Column, ...]:
    if dataset.node.kind == "semantic_model":
        return tuple(_semantic_columns(dataset.node))
    documented = _documented(dataset.node)
    lower, columns = project.names.lower_columns, []
    for found, native_type, comment in _found(dataset, traced):
        doc = documented.get(key := found.lower())
        name = key if lower else found
        if doc is None:
            columns.append(Column(name, native_type or "", comment or ""))
            continue
        text = doc.description or comment or ""
        if comment and comment != text:
            text += f"\n\n{comment}"
        is_labelled = doc.tags or doc.meta or doc.config
        labels = labeller.for_column(dataset.node, doc) if is_labelled else NO_LABELS
        columns.append(Column(name, native_type or doc.data_type or "", text, labels))
    return distinct_columns(columns)


def _found(dataset: DbtDataset, traced: QueryLineage | None) -> list[Found]:
    if (schema := dataset.catalog) and schema.names:
        listed: list[Found] = list(zip(schema.names, schema.types, schema.comments, strict=True))
        if traced and dataset.has_changed_since_catalog:
            names = set(map(str.lower, schema.names))
            new = {e.name.lower(): e for e in traced.columns if e.name.lower() not in names}
            listed += [(each.name, each.type, None) for each in new.values()]
        return listed
    found: dict[str, Found] = {}
    for output in traced.columns if traced else ():
        found.setdefault(output.name.lower(), (output.name, output.type, None))
    # Documentation often covers only some columns, but its spelling and types are the authors'.
    for key, doc in _documented(dataset.node).items():
        inferred_type = found[key][1] if key in found else None
        found[key] = (doc.name.strip(_QUOTES), doc.data_type or inferred_type, None)
    return list(found.values())


def _documented(node: ManifestNode) -> dict[str, DocumentedColumn]:
    return {name.strip(_QUOTES).lower(): doc for name, doc in (node.columns or {}).items()}


def _semantic_columns(node: ManifestNode) -> Iterator[Column]:
    groups = {"entity": node.entities, "dimension": node.dimensions, "measure": node.measures}
    for role, fields in groups.items():
        for each in fields or ():
            if each.name:
                yield Column(each.name, f"{role}:{each.type or each.agg}", each.description or "")
