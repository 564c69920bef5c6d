"""One result of a Python check, as a dataset of an OpenLineage event. It imports little."""

import math
import numbers
import threading
from decimal import Decimal
from typing import Any, NamedTuple, Protocol

from lineferry import __version__, clock
from lineferry._util.masking import masked, without_logins
from lineferry._util.text import LONGEST_MESSAGE, shortened
from lineferry.errors import InputError

OUTCOMES = ("pass", "warn", "fail", "error", "skipped")

_FACET = {
    "_producer": f"urn:lineferry:checks:{__version__}",
    "_schemaURL": "https://openlineage.io/spec/2-0-2/OpenLineage.json#/$defs/BaseFacet",
}
_last_time = 0
_time_lock = threading.Lock()


class NamedTable(Protocol):
    @property
    def platform(self) -> str: ...

    @property
    def name(self) -> str: ...


Table = str | NamedTable


class CheckReport(NamedTuple):
    table: Table
    name: str
    outcome: str
    value: int | float | str | None
    message: str | None
    column: str | None
    time: str

    @classmethod
    def of(
        cls,
        table: Table,
        name: str,
        outcome: object,
        value: object,
        message: object,
        column: object,
    ) -> "CheckReport":
        outcome = _plain(outcome)
        if isinstance(outcome, bool):
            word = "pass" if outcome else "fail"
        elif isinstance(outcome, str) and outcome.lower() in OUTCOMES:
            word = outcome.lower()
        else:
            # A count or a frame is truthy for reasons of its own, and must not pass for a pass.
            given = repr(outcome[:40]) if isinstance(outcome, str) else type(outcome).__name__
            word = "error"
            message = f"The outcome is {given}. Give a bool or one of: {', '.join(OUTCOMES)}."
        measure, remark = _measure(value), _text(message)
        measure = masked(measure) if isinstance(measure, str) else measure
        remark = remark and masked(remark)
        return cls(table, _text(name) or "", word, measure, remark, _text(column), _time())

    def __str__(self) -> str:
        found = [f"value {self.value}" if self.value is not None else "", self.message]
        return "; ".join(filter(None, [f"Check {self.name!r}: {self.outcome}", *found]))

    def dataset(self) -> dict[str, Any]:
        if not self.name:
            raise InputError("A check needs a name. Give it one that will not change.")
        identity = _identity(self.table)
        assertion = {
            "assertion": "Python",
            "name": self.name,
            "column": self.column,
            "success": self.outcome in ("pass", "warn"),
            "outcome": self.outcome,
            "value": self.value,
            "message": self.message,
        }
        given = {key: value for key, value in assertion.items() if value is not None}
        return {
            "namespace": "lineferry",
            "name": identity.get("name") or next(iter(identity.values())),
            "facets": {"lineferry": {**_FACET, **identity, "checked": True}},
            "inputFacets": {"dataQualityAssertions": {**_FACET, "assertions": [given]}},
        }


def _identity(table: Table) -> dict[str, str]:
    if not isinstance(table, str):
        parts = {
            key: getattr(table, key, None) for key in ("urn", "platform", "name", "connection")
        }
        # DataHub's own class fills in PROD, which must not overrule the configured env.
        if not type(table).__module__.startswith("datahub") or getattr(table, "env", "") != "PROD":
            parts["env"] = getattr(table, "env", None)
        parts["platformInstance"] = getattr(table, "platform_instance", None)
        given = {key: value for key, value in parts.items() if value and isinstance(value, str)}
        if {"platform", "name"} <= given.keys():
            return {key: value for key, value in given.items() if key != "urn"}
        table = given.get("urn") or type(table).__name__
    table = without_logins(table.strip())
    platform, _, name = table.partition(":")
    if table.startswith("urn:li:"):
        return {"urn": table}
    if name.startswith("//"):
        return {"uri": table.partition("?")[0]}
    if platform and name:
        return {"platform": platform, "name": name}
    raise InputError(
        f"{table!r} names no table. Write it like postgres:shop.public.orders or s3://lake/orders."
    )


def _plain(value: Any) -> Any:
    """NumPy's scalars, which pandas returns, as Python's own."""
    return value.item() if getattr(value, "shape", None) == () else value


def _measure(value: object) -> int | float | str | None:
    value = _plain(value)
    if isinstance(value, int):
        return int(value) if abs(value) < 2**63 else _text(value)
    if isinstance(value, numbers.Real | Decimal) and math.isfinite(value):
        return float(value)
    return _text(value)


def _text(value: object) -> str | None:
    if value is None:
        return None
    text = shortened(without_logins(str(value).strip()[: 2 * LONGEST_MESSAGE]))
    # A file name with bytes that are not UTF-8 has surrogates, which JSON's readers refuse.
    return text.encode(errors="replace").decode() or None


def _time() -> str:
    """The time now, never the same millisecond twice: one result would replace the other."""
    global _last_time
    with _time_lock:
        _last_time = max(clock.now(), _last_time + 1)
        return clock.to_datetime(_last_time).isoformat()
