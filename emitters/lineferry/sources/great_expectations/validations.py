"""A saved validation result, without anything that was sampled from the data.

Decoding keeps only the fields named here, and clears those that may quote a row. So the spool, the
server and the store never see the rest.
"""

import re
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from lineferry import clock
from lineferry.errors import InputError
from lineferry.sources.files import Timestamp, decode_json, number, shown_path
from lineferry.sources.great_expectations.samples import safe_cause, safe_observation

REMEDY = "name the files that a checkpoint saves in gx/uncommitted/validations"

_NOT_OF_THE_EXPECTATION = ("batch_id", "result_format", "catch_exceptions", "condition_parser")
_LIMITS = ("min_value", "max_value", "mostly")
_LOAD_TIME = re.compile(r"(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d(?:\.\d+)?)Z")


class _ValidationPart(Struct, omit_defaults=True):
    pass


class Expectation(_ValidationPart):
    type: str
    kwargs: dict[str, Any] = {}
    id: str | None = None
    severity: str | None = None
    description: str | None = None

    def __post_init__(self) -> None:
        self.severity = (self.severity or "critical").strip().lower()
        self.kwargs = {
            name: _plain_argument(name, value)
            for name, value in sorted(self.kwargs.items())
            if value is not None and name not in _NOT_OF_THE_EXPECTATION
        }


class Observations(_ValidationPart):
    observed_value: Any = None
    element_count: Any = None
    unexpected_count: Any = None
    unexpected_percent: Any = None
    missing_count: Any = None


class Evaluation(_ValidationPart):
    """What came of one expectation."""

    expectation_config: Expectation
    success: bool | None = None
    result: Observations | None = None
    exception_info: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        seen = self.result or Observations()
        counts = map(number, msgspec.structs.astuple(seen)[1:])
        observed = safe_observation(self.expectation_config.type, seen.observed_value)
        self.result = Observations(observed, *counts)
        # There is either one report, or one for each metric that the expectation needed.
        info = self.exception_info or {}
        reports = (each for each in (info, *info.values()) if isinstance(each, dict))
        raised = next((each for each in reports if each.get("raised_exception")), None)
        self.exception_info = raised and {
            "raised_exception": True,
            "exception_message": safe_cause(
                str(raised.get("exception_message") or ""),
                str(raised.get("exception_traceback") or ""),
            ),
        }

    @property
    def error(self) -> str | None:
        return self.exception_info["exception_message"] if self.exception_info else None


class BatchDefinition(_ValidationPart):
    datasource_name: str
    data_asset_name: str
    batch_identifiers: dict[str, Any] | None = None


class BatchSpec(_ValidationPart):
    table_name: str | None = None
    schema_name: str | None = None
    query: str | None = None
    path: str | None = None
    reader_options: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        """A reader's options may hold credentials, so only its path is kept."""
        options = self.reader_options or {}
        path = self.path or options.get("filepath_or_buffer") or options.get("path")
        self.path, self.reader_options = shown_path(str(path)) if path else None, None


class RunId(_ValidationPart):
    run_name: str | None = None
    run_time: Timestamp | None = None


class BatchMarkers(_ValidationPart):
    ge_load_time: str | None = None


class Warehouse(_ValidationPart):
    """Where a data source's tables are. Only the checkpoint action knows this."""

    platform: str | None = None
    database: str | None = None
    schema: str | None = None


class ValidationMeta(_ValidationPart):
    active_batch_definition: BatchDefinition
    batch_spec: BatchSpec = msgspec.field(default_factory=BatchSpec)
    batch_markers: BatchMarkers = msgspec.field(default_factory=BatchMarkers)
    run_id: RunId | None = None
    validation_time: Timestamp | None = None
    warehouse: Warehouse | None = msgspec.field(name="lineferry", default=None)

    @property
    def at(self) -> int:
        """The latest of its times. A retry may be given the run time of the first try."""
        times: list[int | None] = [self.validation_time, (self.run_id or RunId()).run_time]
        if loaded := _LOAD_TIME.fullmatch(self.batch_markers.ge_load_time or ""):
            moment = msgspec.convert(loaded.expand(r"\1-\2-\3T\4:\5:\6Z"), datetime)
            times.append(clock.to_millis(moment))
        return int(max(filter(None, times), default=0))

    def __post_init__(self) -> None:
        if not self.at:
            raise ValueError("it has no `validation_time`")


class Validation(_ValidationPart):
    """One suite's results on one batch."""

    meta: ValidationMeta
    results: list[Evaluation]
    suite_name: str | None = None


def decode_validations(data: bytes, name: str) -> list[Validation]:
    """A file holds one validation, or a list of them."""
    kind: Any = Validation | list[Validation]
    expected, remedy = "a validation result of Great Expectations 1", f"Instead, {REMEDY}."
    found = decode_json(data, kind, name=name, expected=expected, remedy=remedy)
    if found == []:
        raise InputError(f"{name} holds no validation. {remedy}")
    return found if isinstance(found, list) else [found]


def as_saved(validations: list[Validation]) -> Any:
    """Plain JSON that decodes to the same validations."""
    return msgspec.to_builtins(validations, enc_hook=lambda at: clock.to_datetime(at).isoformat())


def _plain_argument(name: str, value: object) -> object:
    """A limit of 100 may be saved as 100.0, or as text if it came from a variable."""
    exact = number(value) if isinstance(value, float) or name in _LIMITS else None
    return value if exact is None else exact
