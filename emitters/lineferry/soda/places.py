"""Where a Soda data source's tables are, in DataHub's terms."""

from collections.abc import Mapping
from pathlib import PurePath

from lineferry.naming import platform_of_tool, split_name
from lineferry.naming.platforms import USUAL_SCHEMAS
from lineferry.sources.soda.scans import Live

_LOADED_INTO_MEMORY = (".csv", ".parquet", ".json")


def platform_of(kind: str, method: str | None = None) -> str:
    if kind == "spark":
        return {"databricks": "databricks", "hive": "hive", None: "hive"}.get(method, kind)
    return platform_of_tool(kind)


def duckdb_database(path: str | None) -> str:
    """The name that DuckDB gives a database: that of its file, up to the first dot."""
    if not path or path.startswith(":") or path.endswith(_LOADED_INTO_MEMORY):
        return "memory"
    name = path.removeprefix("md:").partition("?")[0]
    return PurePath(name).name.lstrip(".").partition(".")[0]


def place_of(given: Mapping[str, str]) -> Live:
    """Where the tables are, from a Soda 3 data source's properties and its connection."""
    if "type" not in given:
        return Live()
    platform = platform_of(given["type"], given.get("method"))
    database = given.get("catalog") or given.get("database")
    typed = given.get("schema") or given.get("dataset") or ""
    # Soda puts the schema into its SQL as it was typed. Folding to capitals is left to `Namer`.
    schema = split_name(typed, platform, sql=platform == "postgres")
    if platform == "hive":
        return Live(platform=platform, database=schema[-1] if schema else database or "default")
    if platform in ("athena", "mysql"):
        catalog = given.get("catalog") if platform == "athena" else None
        database = schema[-1] if schema else given.get("database")
        return Live(platform=platform, catalog=catalog, database=database)
    if platform == "dremio" and len(schema) > 2:  # Folders nest to any depth.
        return Live(platform=platform, database=".".join(schema[:-1]), schema=schema[-1])
    if platform == "bigquery":
        database = given.get("storage_project_id") or given.get("project_id")
    elif platform == "duckdb":
        database = given.get("current_database") or duckdb_database(given.get("path"))
    return Live(
        platform=platform,
        database=schema[-2] if len(schema) > 1 else database or given.get("current_database"),
        schema=schema[-1] if schema else given.get("current_schema", USUAL_SCHEMAS.get(platform)),
    )
