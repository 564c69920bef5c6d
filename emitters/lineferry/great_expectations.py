"""A checkpoint action for Great Expectations 1. It never changes the checkpoint's outcome."""

import json
import logging
from functools import partial
from typing import Any, Literal

import msgspec
from great_expectations.checkpoint import ValidationAction

from lineferry._util.masking import masked
from lineferry._util.summary_log import log_summary
from lineferry.config.documents import parse_options
from lineferry.naming import platform_of_tool
from lineferry.pipeline.live import problem_in, submit_live
from lineferry.pipeline.submission import Submission
from lineferry.sources.great_expectations import read_validation
from lineferry.sources.great_expectations.checks import TOOL
from lineferry.sources.great_expectations.options import ValidationOptions
from lineferry.sources.great_expectations.validations import (
    Warehouse,
    as_saved,
    decode_validations,
)
from lineferry.spool.packing import source_line
from lineferry.summary import Summary

__all__ = ["LineferryAction"]

log = logging.getLogger("lineferry")


class LineferryAction(ValidationAction):
    """Records and delivers each validation of a checkpoint.

    `pipeline` is by default the checkpoint's name. `platform`, `database` and `schema` are by
    default those of the settings, and then those of the data source's own connection.
    """

    type: Literal["lineferry"] = "lineferry"
    name: str = "lineferry"
    pipeline: str | None = None
    platform: str | None = None
    database: str | None = None
    schema_name: str | None = None
    platform_instance: str | None = None
    env: str | None = None
    test_warnings_are_errors: bool = False

    def __init__(self, *, schema: str | None = None, **fields: Any) -> None:
        # No field can be called `schema`, which is a method of every pydantic model.
        super().__init__(**{"schema_name": schema, **fields})

    def run(self, checkpoint_result: Any, action_context: Any = None) -> dict[str, Any]:
        """How many validations were taken, and why any was not."""
        checkpoint, problems = checkpoint_result.checkpoint_config, []
        for result in checkpoint_result.run_results.values():
            try:
                log_summary(log, self._submit(result, checkpoint))
            except Exception as error:
                problems.append(masked(problem_in(error)))
                log.warning("lineferry did not record this validation: %s", problems[-1])
        return {"taken": len(checkpoint_result.run_results) - len(problems), "problems": problems}

    def _submit(self, result: Any, checkpoint: Any) -> Summary:
        name = f"the validation of {result.suite_name}"
        data = json.dumps(result.to_json_dict(), default=str).encode()
        (validation,) = decode_validations(data, name)
        sources = (each.data_source for each in checkpoint.validation_definitions)
        wanted = validation.meta.active_batch_definition.datasource_name
        try:
            validation.meta.warehouse = _warehouse(next(e for e in sources if e.name == wanted))
        except Exception as error:  # The results must not be lost for want of a default.
            log.info("%s did not say where its tables are (%s).", wanted, type(error).__name__)
        config = {
            "results_path": name,
            "pipeline": self.pipeline or checkpoint.name,
            "platform": self.platform,
            "database": self.database,
            "schema": self.schema_name,
            "platform_instance": self.platform_instance,
            "env": self.env,
            "test_warnings_are_errors": self.test_warnings_are_errors,
        }
        options = parse_options(config, ValidationOptions, file="LineferryAction")
        submission = Submission(partial(read_validation, validation, name, options))
        files = {name: as_saved([validation])}
        return submit_live(submission, lambda: [source_line(TOOL, config, files)])


def _warehouse(data_source: Any) -> Warehouse | None:
    """What the connection says of its tables. Nothing else of it is read."""
    engine = getattr(data_source.get_execution_engine(), "engine", None)
    if engine is None or (url := getattr(engine, "url", None)) is None:
        return None
    found = Warehouse(
        platform_of_tool(url.get_backend_name()),
        url.query.get("catalog") or url.database,
        url.query.get("schema") or getattr(engine.dialect, "default_schema_name", None),
    )
    if found.platform == "bigquery":
        return msgspec.structs.replace(found, database=url.host, schema=url.database)
    if found.platform in ("duckdb", "sqlite"):  # The database is a file.
        found.database = (url.database or "").rpartition("/")[2].partition(".")[0] or None
    elif "/" in (found.database or ""):  # Snowflake and Trino write database/schema.
        found.database, _, found.schema = url.database.partition("/")
    return found
