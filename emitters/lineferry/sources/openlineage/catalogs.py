"""Spark names a table by its files and links to a catalog. This decides which name holds."""

from typing import NamedTuple

from lineferry.naming.platforms import RULES
from lineferry.sources.openlineage import facets
from lineferry.sources.openlineage.datasets import DatasetNamer, Name
from lineferry.sources.openlineage.events import EventDataset

# Their connectors list a table whatever its format.
_CATALOGS = ("athena", "bigquery", "databricks", "glue", "snowflake")
_HIVE_TYPES = ("", "hive")
_SESSION_CATALOG = "spark_catalog"


class _Setup(NamedTuple):
    """What the `catalog` and `storage` facets say. The format and type are in lower case."""

    format: str
    type: str
    catalog: str


class Catalogued(NamedTuple):
    name: Name
    """The table's name in its catalog, or else the dataset's own."""
    path: Name | None = None
    """The dataset's own name, where the catalog's has replaced it."""
    entry: tuple[str, ...] = ()
    """The catalog's address and name, and the table's name there."""


def catalogued(dataset: EventDataset, names: DatasetNamer, read: facets.FacetReader) -> Catalogued:
    own = names.name(dataset.namespace, dataset.name)
    symlinks = read(dataset.facets, "symlinks", facets.Symlinks)
    if not (own.source.is_storage and symlinks and symlinks.identifiers):
        return Catalogued(own)
    links = [
        names.name(link.namespace, link.name)
        for link in sorted(symlinks.identifiers, key=lambda link: (link.namespace, link.name))
        if (link.type or "").upper() == "TABLE"
    ]
    first = next(filter(None, (_first_table(link, names) for link in links)), own)
    path, setup = own._replace(first=first), _setup(dataset, read)
    # A catalog's address says more than a warehouse folder.
    for link in sorted(links, key=lambda link: link.source.is_storage):
        if (table := _table(link, setup, names)) and names.table_urn(table):
            entry = (link.source.namespace, setup.catalog, link.text)
            return Catalogued(table._replace(first=first), path, entry)
    return Catalogued(path)


def kept_apart(datasets: list[Catalogued], names: DatasetNamer) -> list[Name]:
    """The datasets' names. Two with other files and other catalog entries keep their paths."""
    urns = [each.path and names.table_urn(each.name) for each in datasets]
    entries: dict[str, set[tuple[str, ...]]] = {}
    paths: dict[str, set[str | None]] = {}
    for urn, each in zip(urns, datasets, strict=True):
        if urn and each.path:
            entries.setdefault(urn, set()).add(each.entry)
            paths.setdefault(urn, set()).add(names.first_urn(each.path._replace(first=None)))
    clashing = {urn for urn in entries if len(entries[urn]) > 1 and len(paths[urn]) > 1}
    return [
        each.path if each.path and urn in clashing else each.name
        for urn, each in zip(urns, datasets, strict=True)
    ]


def previous_name(previous: Name, now: Catalogued) -> Name:
    """A renamed table's previous name in the catalog. Spark gives it only as a path."""
    if not (now.path and previous.source.namespace == now.path.source.namespace):
        return previous
    old_folder, _, old = previous.text.strip("/").rpartition("/")
    folder, _, new = now.path.text.strip("/").rpartition("/")
    database, _, table = now.name.text.rpartition(".")
    if (old_folder, new.lower()) == (folder, table.lower()):
        return Name(now.name.source, f"{database}.{old}")
    return previous


def _setup(dataset: EventDataset, read: facets.FacetReader) -> _Setup:
    catalog = read(dataset.facets, "catalog", facets.CatalogFacet) or facets.CatalogFacet()
    storage = read(dataset.facets, "storage", facets.StorageFacet) or facets.StorageFacet()
    table_format = catalog.framework or storage.storage_layer or ""
    return _Setup(table_format.lower(), (catalog.type or "").lower(), catalog.name or "")


def _table(link: Name, setup: _Setup, names: DatasetNamer) -> Name | None:
    if "/" in link.text or not (platform := _platform(link, setup)):
        return None
    source, text = link.source, link.text
    if platform != source.platform:
        # The settings may describe the link's own namespace, or else the platform as a whole.
        has_settings = source.within.instance or source.within.platform
        is_folder = source.is_storage and not has_settings
        source = names.source(platform) if is_folder else source._replace(platform=platform)
    if platform == "iceberg" and len(link.parts) > 2 and link.parts[0] == setup.catalog:
        text = text.partition(".")[2]
    return Name(names.in_catalog(source, setup.catalog) if setup.catalog else source, text)


def _platform(link: Name, setup: _Setup) -> str | None:
    """The platform whose connector lists the table. None where that is in doubt."""
    namespace, platform, within = link.source
    if (within.platform and not link.source.is_storage) or platform in _CATALOGS:
        return platform
    if setup.type in ("glue", "unity"):
        return "glue" if setup.type == "glue" else "databricks"
    if setup.format == "iceberg":
        in_hive = setup.type == "hive" or (platform == "hive" and not setup.type)
        return "hive" if in_hive else "iceberg" if "." in link.text else None
    if platform in ("http", "https"):
        return None if setup.format else "iceberg"  # Its REST catalog, or Nessie.
    if link.source.is_storage:
        # Without a metastore's address, the link's namespace is the warehouse folder.
        parts = link.parts[1:] if link.parts[:1] == (_SESSION_CATALOG,) else link.parts
        is_hive = setup.type == "hive" or (setup.format in _HIVE_TYPES and not setup.type)
        return "hive" if is_hive and len(parts) == 2 else None
    return platform if platform in (*RULES, "iceberg") or ":" in namespace else None


def _first_table(link: Name, names: DatasetNamer) -> Name | None:
    """What the first release made of a link. It took every warehouse folder for Hive's."""
    if link.source.platform in ("http", "https"):
        return Name(link.source._replace(platform="iceberg"), link.text)
    if not link.source.is_storage:
        return link
    is_table = "/" not in link.text and "." in link.text
    return Name(names.source("hive"), link.text) if is_table else None
