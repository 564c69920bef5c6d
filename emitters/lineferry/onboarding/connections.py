"""Finds where a data source's tables are in the configuration of Soda and Great Expectations."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

from lineferry.naming import platform_of_tool
from lineferry.naming.platforms import USUAL_SCHEMAS

Place = dict[str, str]
"""As much of the platform, the database and the schema as is known, and never a login."""

_NO_WAREHOUSE = ("pandas", "spark")
_SCHEMA_IN_QUERY = re.compile(r'(?:search_path|\bschema)="?(\w+)')


def soda_places(configuration: Mapping[Any, Any]) -> dict[str, Place]:
    places = {}
    for key, value in configuration.items():
        if str(key).startswith("data_source "):
            given = {**_mapping(value), **_mapping(_mapping(value).get("connection"))}
            database = given.get("database") or given.get("catalog") or given.get("project_id")
            schema = given.get("schema") or given.get("dataset")
            name = key.removeprefix("data_source ").strip()
            places[name] = _place(given.get("type"), database, schema)
    return places


def great_expectations_places(configuration: Mapping[str, Any]) -> dict[str, Place | None]:
    """The place of each data source. One of files or data frames has None."""
    places = {}
    for name, source in _mapping(configuration.get("fluent_datasources")).items():
        kind, given = str(_mapping(source).get("type") or ""), _mapping(source)
        is_sql = not kind.startswith(_NO_WAREHOUSE)
        places[name] = _place_of(kind, given.get("connection_string")) if is_sql else None
    return places


def plain(value: object) -> str:
    """The value if it is literal text; nothing if a variable or a template fills it in."""
    return value if isinstance(value, str) and not {"$", "{"} & set(value) else ""


def _place_of(kind: str, connection: object) -> Place:
    if isinstance(connection, Mapping):
        return _place(kind, connection.get("database"), connection.get("schema"))
    scheme, _, rest = str(connection or "").partition("://")
    # A password may hold any character, so all up to the last @ goes first.
    address = urlsplit(f"//{rest.rpartition('@')[2]}".replace("[", "").replace("]", ""))
    database, _, schema = address.path.lstrip("/").partition("/")
    platform = scheme.partition("+")[0] if kind == "sql" else kind.removesuffix("_sql")
    if platform == "bigquery":
        return _place(platform, address.netloc, database)
    if platform in ("duckdb", "sqlite"):  # The database is a file.
        return _place(platform, address.path.rpartition("/")[2].partition(".")[0], "main")
    if not address.netloc:
        return _place(platform, None, None)
    in_query = _SCHEMA_IN_QUERY.search(unquote(address.query))
    usual = USUAL_SCHEMAS.get(platform_of_tool(platform))
    return _place(platform, database, schema or (in_query[1] if in_query else usual))


def _place(platform: object, database: object, schema: object) -> Place:
    known = {"platform": platform_of_tool(plain(platform))}
    known |= {"database": plain(database), "schema": plain(schema)}
    return {key: value for key, value in known.items() if value}


def _mapping(value: object) -> Mapping[str, Any]:
    return value if isinstance(value, Mapping) else {}
