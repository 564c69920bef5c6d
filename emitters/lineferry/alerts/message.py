"""What a channel is told. The store keeps this as JSON, and a webhook gets it as it is."""

from typing import Literal

from msgspec import Struct

from lineferry.queries.history import ChangeEntry

State = Literal["fail", "error", "silent", "warn", "pass"]

STATES: tuple[State, ...] = ("fail", "error", "silent", "warn", "pass")
"""The worst first."""


class CheckChange(Struct, frozen=True, kw_only=True):
    """The new state of a check, model or task, with its latest result or run."""

    urn: str
    name: str
    state: State
    previous: State | None = None
    at: int
    run: str
    tool: str
    pipeline: str | None = None
    column: str | None = None
    value: int | float | None = None
    failing_rows: int | None = None
    message: str | None = None
    evidence: str = ""
    """What was found and what was expected, or how long it has been silent."""
    kind: Literal["check", "model", "task"] = "check"
    since: int | None = None
    """If it fails, when it began to."""
    url: str | None = None
    """The page of the run or the result."""
    description: str | None = None
    """What the check's author wrote about it."""

    @property
    def is_recovery(self) -> bool:
        return self.state == "pass" or (self.state == "warn" and self.previous is not None)


class Dependant(Struct, frozen=True, kw_only=True):
    urn: str
    name: str
    owners: tuple[str, ...] = ()


class AtRisk(Struct, frozen=True, kw_only=True):
    count: int = 0
    nearest: tuple[Dependant, ...] = ()


class Cause(Dependant, frozen=True, kw_only=True):
    """The table upstream at which the failures begin."""

    since: int
    evidence: str


class TableNews(Struct, frozen=True, kw_only=True):
    urn: str
    name: str
    platform: str
    url: str | None = None
    owners: tuple[str, ...] = ()
    checks: tuple[CheckChange, ...]
    tables_at_risk: AtRisk = AtRisk()
    dashboards_at_risk: AtRisk = AtRisk()
    cause: Cause | None = None
    changes: tuple[ChangeEntry, ...] = ()
    """Those just before it began to fail, here or upstream."""


class Message(Struct, frozen=True, kw_only=True):
    id: str
    """The same in every attempt, so that a receiver can tell a repeat."""
    title: str
    at: int
    tables: tuple[TableNews, ...]
    test: bool = False
