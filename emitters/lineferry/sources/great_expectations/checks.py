"""Turns one validation into checks and their results."""

import re
import unicodedata
from collections.abc import Iterator

import msgspec

from lineferry import clock
from lineferry.model import Check, Fact, Inventory, Outcome, Result, Statement
from lineferry.naming import urns
from lineferry.sources import Context
from lineferry.sources.files import number
from lineferry.sources.great_expectations import wording
from lineferry.sources.great_expectations.identities import KnownExpectations
from lineferry.sources.great_expectations.naming import BatchNames
from lineferry.sources.great_expectations.options import ValidationOptions
from lineferry.sources.great_expectations.validations import (
    Evaluation,
    Expectation,
    Observations,
    Validation,
)
from lineferry.sources.titles import category_of

TOOL = "great-expectations"

_MILD = ("warning", "info")
_PARTS_OF_A_DATE = ("year", "month", "day", "hour", "path")
_DATE = re.compile(r"(?:19|20)\d\d-?[01]\d")
_COUNTS_ROWS = re.compile(r"row_count|unexpected_rows")
_NO_VERDICT = "Great Expectations gave this expectation neither a pass nor a failure."


class ValidationReader:
    """Reads one validation. It names the tables when it is made, which is the slow part."""

    def __init__(
        self, validation: Validation, file: str, options: ValidationOptions, context: Context
    ) -> None:
        meta, batch = validation.meta, validation.meta.active_batch_definition
        self._validation, self._options, self._memory = validation, options, context.memory
        self._names = BatchNames(meta, options, context, file)
        self._tables = self._names.tables()
        self._place = {
            "pipeline": options.pipeline or "",
            "data_source": batch.datasource_name,
            "asset": batch.data_asset_name,
            "suite": validation.suite_name or "",
            "batch": _lasting_part(batch.batch_identifiers or {}),
        }
        # A name that was typed on another system may spell its accents and spaces otherwise.
        place = {key: unicodedata.normalize("NFKC", name) for key, name in self._place.items()}
        self._suite = urns.guid({"env": self._names.env, **place})
        self.file = file
        self.scope = f"{TOOL} {self._suite}"
        self.at = meta.at
        self.run = f"{clock.to_datetime(self.at):%Y%m%dT%H%M%S.%f}Z-{self._suite[:8]}"
        if not self._tables:
            reason = "no table was found in the query of its asset; validate a table asset"
            context.notices.skip(f"{file} ({batch.data_asset_name})", reason)
        elif not validation.results:
            context.notices.warn(file, "this validation has no expectations")

    def facts(self) -> Iterator[Fact]:
        """The checks, their results and the inventory. Draw them in the store's transaction."""
        evaluations = self._validation.results
        known = self._memory.recall(KnownExpectations, self.scope) or KnownExpectations()
        identities = known.identify([each.expectation_config for each in evaluations])
        self._memory.remember(self.scope, known)
        present = []
        for evaluation, identity in zip(evaluations, identities, strict=True):
            for table in self._tables:
                which = {"expectation": identity, "table": table if self._tables[1:] else None}
                urn = urns.assertion({"platform": TOOL, "suite": self._suite, **which})
                check = self._check(evaluation.expectation_config, urn, table)
                present.append(urn)
                yield Statement(urn, (check,), self.at)
                yield self._result(evaluation, check)
        if present:
            yield Inventory(self.at, present)

    def _check(self, expectation: Expectation, urn: str, table: str) -> Check:
        column = self._names.column(expectation.kwargs.get("column"))
        properties = self._place | {
            "check": f"{expectation.type}({column or ''})",
            "severity": expectation.severity,
            "threshold": wording.threshold(expectation),
            "filter": wording.row_filter(expectation),
        }
        arguments = msgspec.json.encode(expectation.kwargs, order="sorted").decode()
        is_query = "unexpected_rows_query" in expectation.kwargs
        return Check(
            urn=urn,
            table=table,
            tool=TOOL,
            kind=expectation.type,
            name=f"[{self._options.pipeline}] {wording.title(expectation)}",
            column=column,
            logic=f"{expectation.type} {arguments}",
            pipeline=self._options.pipeline,
            properties={key: value for key, value in properties.items() if value},
            category="SQL" if is_query else category_of(expectation.type, column),
        )

    def _result(self, evaluation: Evaluation, check: Check) -> Result:
        expectation, seen = evaluation.expectation_config, evaluation.result or Observations()
        outcome = _outcome(evaluation)
        observed = number(seen.observed_value)
        counts_rows = seen.observed_value is None and seen.element_count is not None
        is_query = "unexpected_rows_query" in expectation.kwargs
        failing = observed if is_query else seen.unexpected_count if counts_rows else None
        value = seen.unexpected_count if seen.observed_value is None else observed
        is_in_rows = counts_rows or _COUNTS_ROWS.search(expectation.type)
        run_id = self._validation.meta.run_id
        details = msgspec.structs.asdict(seen) | {
            "severity": expectation.severity,
            "run_name": run_id and run_id.run_name,
        }
        return Result(
            check=check.urn,
            table=check.table,
            at=self.at,
            run=self.run,
            outcome=outcome,
            value=value,
            failing_rows=None if failing is None else int(failing),
            message=(evaluation.error or _NO_VERDICT) if outcome is Outcome.ERROR else None,
            details={key: wording.as_text(e) for key, e in details.items() if e is not None},
            warning_fails=self._options.test_warnings_are_errors,
            column=check.column,
            threshold=wording.threshold(expectation) or None,
            unit="rows" if is_in_rows and value is not None else None,
        )


def _outcome(evaluation: Evaluation) -> Outcome:
    if evaluation.error or evaluation.success is None:
        return Outcome.ERROR
    if evaluation.success:
        return Outcome.PASS
    return Outcome.WARN if evaluation.expectation_config.severity in _MILD else Outcome.FAIL


def _lasting_part(identifiers: dict[str, object]) -> str:
    """The batch's identifiers without their dates, so that each day continues the last."""
    return ", ".join(
        name if name in _PARTS_OF_A_DATE or _DATE.match(str(value)) else f"{name}={value}"
        for name, value in sorted(identifiers.items())
        if name != "dataframe"
    )
