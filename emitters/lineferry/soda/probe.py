"""Reads a Soda 3 `Scan` that has run, including what Soda leaves out of its results.

All use of Soda's private attributes is here. As a program, `probe.py FILE ARGUMENT...` is
`soda scan ARGUMENT...` that also writes that description to FILE. It imports nothing of
lineferry, so that Soda can live in an environment of its own.
"""

import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

Json = dict[str, Any]

NO_SODA = 69

_PLACE = ("type", "method", "catalog", "database", "schema", "path", "dataset")
_PRIVATE = re.compile("pass|secret|token|key|credential|host|server|user|account|url|dsn", re.I)
_SHORTEST_SECRET = 4
_ASKS_FOR_ITS_SCHEMA = ("postgres", "redshift", "duckdb", "snowflake")
# A variable can choose the table in a header, in a list of datasets, or in a table-less query.
_VARIABLE_HEADER = re.compile(r"^\W?checks for .*\$\{", re.MULTILINE)
_TABLES_NOT_IN_HEADER = re.compile(r"^\W?(?:for each |checks\W?:)", re.MULTILINE)


def describe(scan: Any, paths: Sequence[str] = ()) -> Json:
    """The scan in the shape of `get_scan_results()`, with the rest under `probe`."""
    if scan._scan_end_timestamp is None:
        raise RuntimeError("the scan has not run; call scan.execute() first")
    # Soda's log is one object for the whole process, and the next Scan() empties it.
    logs = scan.scan_results.get("logs") or [
        {"level": log.level.value, "message": log.message} for log in scan._logs.logs
    ]
    properties = scan._configuration.data_source_properties_by_name.get(scan._data_source_name)
    properties = properties if isinstance(properties, dict) else {}
    files = sorted(map(str, scan._file_paths))
    given = list(map(_expanded, paths))
    return {
        "definitionName": scan._scan_definition_name,
        "defaultDataSource": scan._data_source_name,
        "dataTimestamp": scan._data_timestamp.isoformat(),
        "scanStartTimestamp": scan._scan_start_timestamp.isoformat(timespec="milliseconds"),
        "scanEndTimestamp": scan._scan_end_timestamp.isoformat(timespec="milliseconds"),
        "hasErrors": any(str(log["level"]).lower() == "error" for log in logs),
        "checks": list(_checks(scan)),
        "queries": list(_table_less_queries(scan)),
        "logs": logs,
        "probe": {
            "place": _place(scan, properties),
            "private": list(private_values(properties)),
            "files": files,
            "fixed": [file for file in files if _has_fixed_tables(file)],
            "folders": [str(path) for path in given if path.is_dir()],
            "tables": [table for table, _, _ in _blocks(scan) if table],
        },
    }


def to_json(description: Json) -> str:
    from soda.common.json_helper import JsonHelper

    def plain(value: object) -> Any:
        try:
            return JsonHelper.to_jsonnable(value)
        except Exception:
            return str(value)

    return json.dumps(description, default=plain)


def _checks(scan: Any) -> Iterator[Json]:
    """Every check in the files, even those never built because the connection failed."""
    built = {id(check.check_cfg) for check in scan._checks}
    for check in scan._checks:
        if check.archetype is None:
            yield _built(check, scan)
    for table, partition, configurations in _blocks(scan):
        for configuration in configurations:
            if id(configuration) not in built:
                yield _configured(configuration, table, partition, scan)


def _blocks(scan: Any) -> Iterator[tuple[str | None, Any, list[Any]]]:
    for source in scan._sodacl_cfg.data_source_scan_cfgs.values():
        yield None, None, source.check_cfgs
        for table in source.tables_cfgs.values():
            for partition in table.partition_cfgs:
                columns = (partition.column_checks_cfgs or {}).values()
                on_columns = [check for column in columns for check in column.check_cfgs]
                # A filter or a cross check can name a table that has no checks of its own.
                if partition.check_cfgs or on_columns or partition.locations:
                    yield table.table_name, partition, [*partition.check_cfgs, *on_columns]


def _table_less_queries(scan: Any) -> Iterator[Json]:
    """Named as Soda names them, and known even if they never ran."""
    for source in scan._sodacl_cfg.data_source_scan_cfgs.values():
        for check in source.check_cfgs:
            sql = getattr(check, "metric_query", None) or getattr(check, "query", None)
            yield {"name": f"[{check.source_line}]", "sql": scan.jinja_resolve(sql)}


def _built(check: Any, scan: Any) -> Json:
    table = check.partition.table.table_name if check.partition else None
    described = _configured(check.check_cfg, table, check.partition, scan)
    # Some checks cannot describe themselves unless they were evaluated.
    with suppress(Exception):
        described["name"] = check.name
        described["resourceAttributes"] = check._format_attributes()
        described["column"] = getattr(check.column, "column_name", described["column"])
        described["diagnostics"] = check.get_cloud_diagnostics_dict()
    described["outcome"] = check.outcome.value if check.outcome else None
    described["outcomeReasons"] = check.outcome_reasons
    return described


def _configured(configuration: Any, table: str | None, partition: Any, scan: Any) -> Json:
    from soda.common.yaml_helper import to_yaml_str

    header, line = configuration.source_header, configuration.source_line
    options = configuration.source_configurations
    if isinstance(options, dict):
        definition = to_yaml_str({header: [{line: options}]})
    else:
        definition, options = f"{header}:\n  {line}", {}
    levels = "".join(f" {each} {options[each]}" for each in ("warn", "fail") if options.get(each))
    attributes = options.get("attributes")
    return {
        "definition": definition,
        "name": scan.jinja_resolve(configuration.name or line + levels),
        "resolved": scan.jinja_resolve(line + levels) if "${" in line + levels else None,
        "table": table,
        "column": configuration.get_column_name(),
        "location": configuration.location.get_dict(),
        "where": getattr(partition, "sql_partition_filter", None),
        "resourceAttributes": [
            {"name": str(name), "value": scan.jinja_resolve(value)}
            for name, value in (attributes.items() if isinstance(attributes, dict) else ())
        ],
    }


def _place(scan: Any, properties: Json) -> dict[str, str]:
    """What says where the tables are: the configuration, and then the connection itself."""
    keys = (*_PLACE, "project_id", "storage_project_id")
    place = {key: str(properties[key]) for key in keys if properties.get(key)}
    source = scan._data_source_manager.data_sources.get(scan._data_source_name)
    if project := getattr(source, "storage_project_id", None):
        place["storage_project_id"] = project
    kind = place.get("type")
    if source and kind in _ASKS_FOR_ITS_SCHEMA and (kind == "duckdb" or "schema" not in place):
        with suppress(Exception):
            cursor = source.connection.cursor()
            cursor.execute("SELECT current_database(), current_schema()")
            found = zip(("current_database", "current_schema"), cursor.fetchone(), strict=True)
            place |= {key: value for key, value in found if value}
            cursor.close()
    return place


def private_values(properties: Json) -> Iterator[str]:
    for key, value in properties.items():
        if isinstance(value, dict):
            yield from private_values(value)
        elif _PRIVATE.search(str(key)) and len(str(value)) >= _SHORTEST_SECRET:
            yield str(value)


def _has_fixed_tables(file: str) -> bool:
    try:
        text = _expanded(file).read_text(encoding="utf-8")
    except (OSError, ValueError):
        return False
    if "${" not in text:
        return True
    return not (_VARIABLE_HEADER.search(text) or _TABLES_NOT_IN_HEADER.search(text))


def _expanded(path: str) -> Path:
    """The path as Soda reads it. `Path.expanduser` would raise for a `~name` that has no home."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def _main(file: str, *arguments: str) -> None:
    try:
        from soda.cli import cli
    except ImportError as error:
        Path(file).write_text(str(error), encoding="utf-8")
        sys.exit(NO_SODA)

    class WatchedScan(cli.Scan):
        paths: list[str] = []

        def add_sodacl_yaml_files(self, path: str, *rest: Any, **options: Any) -> None:
            self.paths.append(path)
            super().add_sodacl_yaml_files(path, *rest, **options)

        def execute(self) -> Any:
            try:
                return super().execute()
            finally:
                try:
                    description = to_json(describe(self, self.paths))
                except Exception as error:
                    description = json.dumps({"problem": f"{type(error).__name__}: {error}"})
                Path(file).write_text(description, encoding="utf-8")

    cli.Scan = WatchedScan
    cli.main(["scan", *arguments], prog_name="soda")


if __name__ == "__main__":
    # Python put this folder first on the path, where its modules could hide Soda's imports.
    sys.path = [each for each in sys.path if Path(each) != Path(__file__).parent]
    _main(*sys.argv[1:])
