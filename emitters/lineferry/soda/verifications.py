"""A Soda 4 contract verification in the shape of a scan."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from lineferry import clock
from lineferry._util.masking import without_secrets
from lineferry.soda.places import duckdb_database, platform_of
from lineferry.soda.probe import private_values
from lineferry.sources.files import Timestamp, number
from lineferry.sources.soda import definitions, logs
from lineferry.sources.soda.definitions import Definition
from lineferry.sources.soda.measures import as_text
from lineferry.sources.soda.scans import (
    Analysis,
    Attribute,
    Diagnostics,
    Live,
    Location,
    Scan,
    ScannedCheck,
)

_OUTCOMES = {"PASSED": "pass", "WARN": "warn", "FAILED": "fail", "EXCLUDED": "skipped"}
_KINDS = definitions.KINDS_BY_METRIC | {
    "aggregate": definitions.NUMERIC,
    "failed_rows": "Failed rows",
}
_VARIABLE_DATASET = re.compile(r"^dataset:.*\$\{", re.MULTILINE)


def scan_of(contract: Any, data_source: Any, verification: Any) -> Scan:
    # Soda 4 quotes every identifier, so a name counts exactly as it is written.
    parts = (*contract.dataset_prefix, contract.dataset_name)
    table = ".".join('"{}"'.format(part.replace('"', '""')) for part in parts)
    source = verification.check_collection.source
    file, text = source.local_file_path, source.source_content_str or ""
    properties = _properties(data_source)
    platform = platform_of(data_source.type_name) if data_source else None
    records = verification.log_records or ()
    errors = [_safe(record, text) for record in records if record.levelno >= logging.ERROR]
    secrets = set(private_values(properties)) - {platform, *parts}
    live = Live(
        platform=platform,
        database=duckdb_database(properties.get("database")) if platform == "duckdb" else None,
        files=[file] if file else [],
        files_with_fixed_tables=[file] if file and not _VARIABLE_DATASET.search(text) else [],
        tables=[table],
        errors=[without_secrets(error, secrets) for error in errors],
    )
    return Scan(
        scan_start_timestamp=Timestamp(clock.to_millis(verification.started_timestamp)),
        scan_end_timestamp=Timestamp(clock.to_millis(verification.ended_timestamp)),
        default_data_source=contract.dataset_identifier.data_source_name,
        has_errors=bool(errors) or verification.has_errors,
        checks=[
            _scanned(check, result, table, file)
            for check, result in _checks(contract, verification)
        ],
        live=live,
    )


def _properties(data_source: Any) -> dict[str, Any]:
    with suppress(AttributeError):
        return dict(data_source.data_source_model.connection_properties)
    return {}


def _safe(record: logging.LogRecord, contract_text: str) -> str:
    message = logs.safe_message(record.getMessage())
    # Between a failed query's heading and its cause, Soda puts the SQL.
    if message.endswith(":") and record.exc_info:
        message = f"{message} {logs.safe_message(str(record.exc_info[1]))}"
    return logs.without_values(message, contract_text)


def _checks(contract: Any, verification: Any) -> Iterator[tuple[Any, Any]]:
    """Each check with its result. After a failed connection there are checks but no results."""
    yield from ((result.check, result) for result in verification.check_results)
    if not verification.check_results:
        # In a contract that did not parse, some checks cannot describe themselves.
        with suppress(AttributeError, TypeError):
            yield from ((each._build_check_info(), None) for each in contract.all_check_impls)


def _scanned(check: Any, result: Any, table: str, file: str | None) -> ScannedCheck:
    thresholds = (check.threshold, getattr(check, "warn_threshold", None))
    if check.type == "schema":
        thresholds = (None, None)  # It only says that there must be no finding.
    name = check.name or check.type
    return ScannedCheck(
        definition=f"# {check.relative_path}\n{check.definition}",
        name=f"{check.column_name}: {name}" if check.column_name else name,
        table=table,
        column=f'"{check.column_name}"' if check.column_name else None,
        location=Location(file_path=file, line=check.contract_file_line),
        outcome=_OUTCOMES.get(result.outcome.name) if result else None,
        resource_attributes=[
            Attribute(name=key, value=_plain(value))
            for key, value in (check.attributes or {}).items()
        ],
        diagnostics=_diagnostics(check, result) if result else None,
        # The path holds the column, the type and the user's `qualifier`, and is Soda's own identity
        # for the check. A name will not do, since Soda has already resolved its variables.
        parsed=Definition(
            line=check.relative_path,
            key=check.relative_path,
            kind=_KINDS.get(check.type, definitions.USER_DEFINED),
            table=table,
            filter=getattr(check, "scope", None),
            threshold="; ".join(_threshold(each, result) for each in thresholds if each),
        ),
    )


def _threshold(threshold: Any, result: Any) -> str:
    """Soda's lines `level: warn` and `must be less than: 5` as "warn unless less than 5"."""
    level, *limits = (line.replace(":", "", 1) for line in str(threshold).splitlines())
    unit = f" {result.unit}s" if getattr(result, "unit", None) else ""
    wanted = " and ".join(limit.removeprefix("must be ") + unit for limit in limits)
    return f"{level.removeprefix('level ')} unless {wanted}"


def _diagnostics(check: Any, result: Any) -> Diagnostics:
    metrics = result.diagnostic_metric_values
    metrics = metrics if isinstance(metrics, dict) else {}
    found = Diagnostics(value=number(result.threshold_value))
    # Other checks, such as for duplicates, list the missing values too.
    if bad_rows := number(metrics.get(f"{check.type}_count")):
        found.blocks = [Analysis(total_failing_rows=bad_rows)]
        found.unit = "rows" if found.value == bad_rows else "%"
    elif check.type == "row_count":
        found.unit = "rows"
    elif check.type == "freshness" and getattr(result, "unit", None):
        newest = result.max_timestamp_utc
        found.measure, found.unit, found.freshness = "time", f"{result.unit}s", result.freshness
        found.max_column_timestamp_utc = str(newest) if newest else None
    elif check.type == "schema" and found.value:
        _add_schema_findings(found, result)
    return found


def _add_schema_findings(found: Diagnostics, result: Any) -> None:
    found.value_label = f"{found.value} schema event(s)"
    found.missing_columns = list(map(str, result.expected_column_names_not_actual or ()))
    found.unexpected_columns = list(map(str, result.actual_column_names_not_expected or ()))
    found.column_order = "differs" if result.are_columns_out_of_order else None
    found.wrong_types = {
        str(each.column): {
            "expected_type": each.get_expected(),
            "actual_type": each.get_actual(),
        }
        for each in result.column_data_type_mismatches or ()
    }


def _plain(value: Any) -> str:
    """A YAML value as text. They come as subclasses that no JSON encoder knows."""
    if isinstance(value, list):
        return as_text([str(each) for each in value])
    return str(value).lower() if isinstance(value, bool) else str(value)
