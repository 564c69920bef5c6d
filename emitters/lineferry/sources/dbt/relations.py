"""What the warehouse calls a node's relation."""

import re

from lineferry.naming import split_name
from lineferry.naming.platforms import rule_of
from lineferry.sources.dbt.artifacts import ManifestNode

Parts = tuple[str, ...]

_PART = r'(?:"(?:[^"]|"")+"|`[^`]+`|\[[^\]]+\]|[^\s."`\[\]()\']+)'
# Where an adapter reads a source from files, `relation_name` is a string or a function call.
_DOTTED_NAME = re.compile(rf"{_PART}(?:\.{_PART})+")


def stored_parts(node: ManifestNode, platform: str) -> Parts:
    """The relation's name as it is stored.

    `relation_name` is what dbt puts into SQL, so it shows which of the database and the schema the
    adapter uses, and whether they are quoted. dbt-clickhouse makes `raw.hits` of `raw, raw, hits`.
    """
    configured, rule = _configured_parts(node), rule_of(platform)
    rendered = _rendered_parts(node, platform, configured)
    if rendered is None:
        is_repeated = len(rule.levels) == 1 and node.database == node.schema and node.schema
        return configured[1:] if is_repeated else configured
    if len(rendered) == 2 and len(configured) == 3:
        # Some adapters leave out the connection's own database or catalog.
        is_catalog = rule.levels and rule.has_catalogs and not _alike(configured[:1], rendered[:1])
        if is_catalog or len(rule.levels) == 2:
            return (configured[0], *rendered)
    return rendered


def first_parts(node: ManifestNode, platform: str) -> Parts:
    """The name as the first release read it, which took only PostgreSQL's case from dbt's SQL."""
    configured = _configured_parts(node)
    if platform != "postgres" or not node.relation_name or "".join(configured).islower():
        return configured
    rendered = split_name(node.relation_name, platform, sql=True)
    return rendered if _alike(rendered, configured) else configured


def _configured_parts(node: ManifestNode) -> Parts:
    given = [node.database, node.schema, node.alias or node.identifier or node.name]
    return tuple(part.replace('"', "").strip("`") for part in given if part)


def _rendered_parts(node: ManifestNode, platform: str, configured: Parts) -> Parts | None:
    text = node.relation_name
    if not text or not configured:
        return None
    # Nearly every name is this plain, and a large project has tens of thousands.
    if text == '"{}"'.format('"."'.join(configured)):
        return configured
    if not _DOTTED_NAME.fullmatch(text):
        return None
    parts = split_name(text, platform, sql=True)
    if not parts or not ".".join(parts).lower().endswith(f".{configured[-1].lower()}"):
        return None
    if platform == "bigquery" and _alike((".".join(parts),), (".".join(configured),)):
        return configured  # A project such as example.com:shop is one part.
    # Until it is compiled, a snapshot's `relation_name` may lack its `target_schema`.
    is_stale = node.kind == "snapshot" and not _alike(parts[-2:], configured[-2:])
    return None if is_stale else parts


def _alike(one: Parts, other: Parts) -> bool:
    return [part.lower() for part in one] == [part.lower() for part in other]
