"""Checks and their results, as custom assertions. Delivery drops what an older server lacks."""

from collections.abc import Iterator

from lineferry._util.text import shortened
from lineferry.datahub.aspects.aspect import Aspect, Json, Mode, event, present
from lineferry.datahub.aspects.datasets import clipped, instance_aspect
from lineferry.model import Check, Contract, Outcome, Result
from lineferry.naming import urns

_FLOAT32_MAX = 3.4e38
_LONG_MAX = 2**63 - 1
_SCOPES = {"VOLUME": "DATASET_ROWS", "SQL": "DATASET_ROWS", "DATA_SCHEMA": "DATASET_SCHEMA"}
_SECONDS = {"days": 86_400, "hours": 3600, "minutes": 60, "seconds": 1, "milliseconds": 0.001}
# DataHub has no warning, and counts anything but SUCCESS as failing.
_RESULT_TYPES = {
    Outcome.PASS: "SUCCESS",
    Outcome.WARN: "SUCCESS",
    Outcome.FAIL: "FAILURE",
    Outcome.ERROR: "ERROR",
}


def check_aspects(check: Check) -> Iterator[Aspect]:
    field = urns.field(check.table, check.column) if check.column else None
    names = {"check_name": check.name} if check.title else {}
    info = {
        "type": "CUSTOM",
        "description": check.title or check.name,
        "customProperties": check.properties | names,
        "source": {"type": "EXTERNAL"},
        "customAssertion": present(
            type=check.category,
            entity=check.table,
            field=field,
            logic=clipped(check.logic) if check.logic else None,
            fields=[field] if field else None,
            scope="DATASET_COLUMN" if field else _SCOPES.get(check.category),
            nativeType=check.properties.get("test", check.kind),
        ),
    }
    yield Aspect(check.urn, "assertionInfo", info)
    yield instance_aspect(check.urn, check.tool, None, Mode.REPLACE)


def unlinked(urn: str, check: Check | None) -> Aspect:
    """The definition of a retired check, which names no table.

    A table's health counts the last result of every assertion that names it, even a deleted one.
    """
    title = (check.title or check.name) if check else "A retired check"
    info = {"type": "CUSTOM", "description": title, "source": {"type": "EXTERNAL"}}
    return Aspect(urn, "assertionInfo", info)


def contract_aspects(contract: Contract) -> Iterator[Aspect]:
    mode = Mode.REPLACE if contract.overwrite else Mode.FILL
    promised = [{"assertion": check} for check in contract.checks]
    properties = {"entity": contract.table, "dataQuality": promised}
    yield Aspect(contract.urn, "dataContractProperties", properties, mode)
    yield Aspect(contract.urn, "dataContractStatus", {"state": "ACTIVE"}, mode)


def result_aspects(result: Result, *, first_of_its_time: bool) -> Iterator[Aspect]:
    if result.outcome is Outcome.SKIPPED:
        return
    value = {
        "runId": result.run,
        "assertionUrn": result.check,
        "asserteeUrn": result.table,
        "status": "COMPLETE",
        "result": _verdict(result),
    }
    # The server tells results of one millisecond apart by messageId alone, not by runId.
    if not (result.shared and first_of_its_time):
        value["messageId"] = result.run
    yield event(result.check, "assertionRunEvent", result.at, result.run, value)


def _verdict(result: Result) -> Json:
    message = shortened(result.message) if result.message else None
    if result.outcome is Outcome.ERROR:
        message = message or "The check was not evaluated."
    # The UI shows these and nothing else. actualAggValue is a float32, so `value` is the exact one.
    shown = present(
        column=result.column,
        observed=_with_unit(result),
        threshold=result.threshold,
        value=result.value,
        failures=result.failing_rows,
        message=message,
    )
    native = result.details | {key: str(value) for key, value in shown.items()}
    verdict: Json = {
        "type": _RESULT_TYPES[result.verdict],
        "nativeResults": native | {"outcome": result.outcome.value},
    }
    # NaN and infinity, which JSON cannot carry, fail this comparison too.
    if result.value is not None and abs(result.value) < _FLOAT32_MAX:
        verdict["actualAggValue"] = float(result.value)
    if result.failing_rows is not None and abs(result.failing_rows) <= _LONG_MAX:
        verdict["unexpectedCount"] = result.failing_rows
    if result.url:
        verdict["externalUrl"] = result.url
    if result.outcome is Outcome.ERROR:
        verdict["error"] = {"type": "UNKNOWN_ERROR", "properties": {"message": message}}
    if result.verdict is Outcome.FAIL:
        verdict["severity"] = "HIGH" if result.outcome is Outcome.FAIL else "LOW"
    return verdict


def _with_unit(result: Result) -> str | None:
    value, unit = result.value, result.unit
    if value is None or unit is None or not abs(value) < _FLOAT32_MAX:
        return None
    if unit in _SECONDS:
        seconds = value * _SECONDS[unit]
        unit = next((name for name in _SECONDS if abs(seconds) >= _SECONDS[name]), "seconds")
        value = round(seconds / _SECONDS[unit], 1)
    figure = f"{value:,}".removesuffix(".0")
    return f"{figure} {unit.removesuffix('s') if value == 1 else unit}"
