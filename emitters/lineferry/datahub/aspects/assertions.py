"""Checks and their results, in the shape that every server since 0.14 accepts."""

from collections.abc import Iterator

from lineferry.datahub.aspects.aspect import Aspect, Json, Mode, event, present
from lineferry.datahub.aspects.datasets import clipped, instance_aspect
from lineferry.model import Check, Contract, Outcome, Result
from lineferry.naming import urns

MAX_MESSAGE_LENGTH = 4000

_FLOAT32_MAX = 3.4e38
_LONG_MAX = 2**63 - 1
# DataHub has no warning, and counts anything but SUCCESS as failing.
_RESULT_TYPES = {
    Outcome.PASS: "SUCCESS",
    Outcome.WARN: "SUCCESS",
    Outcome.FAIL: "FAILURE",
    Outcome.ERROR: "ERROR",
}


def check_aspects(check: Check) -> Iterator[Aspect]:
    info = {
        "type": "CUSTOM",
        "description": check.name,
        "customProperties": check.properties,
        "source": {"type": "EXTERNAL"},
        "customAssertion": present(
            type=check.kind,
            entity=check.table,
            field=urns.field(check.table, check.column) if check.column else None,
            logic=clipped(check.logic) if check.logic else None,
        ),
    }
    yield Aspect(check.urn, "assertionInfo", info)
    yield instance_aspect(check.urn, check.tool, None, Mode.REPLACE)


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
    message = result.message[:MAX_MESSAGE_LENGTH] if result.message else None
    # actualAggValue is a float32, so the exact figure travels as text beside it.
    exact = present(value=result.value, failures=result.failing_rows, message=message)
    native = result.details | {key: str(value) for key, value in exact.items()}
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
        cause = {"message": message or "The check was not evaluated."}
        verdict["error"] = {"type": "UNKNOWN_ERROR", "properties": cause}
    return verdict
