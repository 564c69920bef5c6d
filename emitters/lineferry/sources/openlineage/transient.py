"""Tells what is no lasting table: an anonymous result, a staging folder, a query for a name.

Such a dataset gets a key in place of a URN. Edges may hold the key, so that lineage can pass
through it, but no fact does.
"""

import re

from lineferry.naming import urns
from lineferry.sources.openlineage.datasets import Name

_PREFIX = "transient:"

_FOLDER = re.compile(
    r"""(?:^|/)(?:
        _temporary | __magic[^/]* | _delta_log | _spark_metadata     # Hadoop's committers, logs
      | \.(?:spark|hive|emrfs)[-_]?staging[^/]* | \.staging
      | \.spark-bigquery-[^/]+ | _SCRATCH0\.\d+
    )(?:/|$)""",
    re.VERBOSE | re.IGNORECASE,
)
# Each pattern is matched against a whole dotted name, in any case.
_ANYWHERE = r".+__dbt_(?:tmp|backup)(?:_?\d+|_[0-9a-f_-]{8,})?|(?:.+\.)?g[ex]_te?mp_[0-9a-f]{8}"
_SPARK = r"(?:.+\.)?global_temp\.[^.]+"
_POSTGRES = r"(?:.+\.)?pg_temp(?:_\d+)?\.[^.]+"
_ON_PLATFORM = {
    "bigquery": r"(?:.+\.)?(?:_(?:script)?[0-9a-f]{32,}|_session)\.[^.]+"
    r"|.+\._(?:sbc|bqc)_[0-9a-f]{32}",
    "databricks": _SPARK,
    "hive": _SPARK,
    "mssql": r"(?:.+\.)?#.+|tempdb\..+",
    "postgres": _POSTGRES,
    "redshift": rf"{_POSTGRES}|(?:.+\.)?#.+",
    "snowflake": r"(?:.+\.)?snowpark_temp_(?:table|view|stage)_.+",
}
_TABLES = {
    platform: re.compile(f"{_ANYWHERE}|{pattern}", re.IGNORECASE)
    for platform, pattern in _ON_PLATFORM.items()
}
_ANY_TABLE = re.compile(_ANYWHERE, re.IGNORECASE)
# Spark may put the connection's database before whatever it was given as a table.
_QUERY = re.compile(
    r"(?:[\w$-]+\.){0,2}((?:\(\s*)+(?:select|with|values)\b.*|(?:select|with)\s.*\bfrom\b.*)",
    re.IGNORECASE | re.DOTALL,
)


def key_of(name: Name) -> str:
    """What stands for the dataset in edges: a digest, since a query's text may hold anything."""
    text = name.text.strip("/").lower()
    return _PREFIX + urns.guid({"namespace": name.source.namespace, "name": text})


def is_key(text: str) -> bool:
    return text.startswith(_PREFIX)


def is_transient(name: Name) -> bool:
    if name.source.is_storage:
        return _FOLDER.search(name.text) is not None
    pattern = _TABLES.get(name.source.platform, _ANY_TABLE)
    return name.source.platform == "inmemory" or bool(pattern.fullmatch(".".join(name.parts)))


def query_in(name: Name) -> str | None:
    """The SQL that a producer gave in place of a table's name, as a query that can be traced."""
    found = None if name.source.is_storage else _QUERY.fullmatch(name.text)
    if not found:
        return None
    return f"select * from {found[1]}" if found[1].startswith("(") else found[1]
