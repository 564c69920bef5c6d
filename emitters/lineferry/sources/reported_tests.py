"""Keeps one dbt test one check, whether dbt's artifacts or OpenLineage events tell of it.

The artifacts know a test best, so its check is theirs. An event's result goes to that check. Until
there is one, a stand-in on the warehouse table takes it. dbt's invocation id tells that a result
from each side is of one execution.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from lineferry.model import Check, MemoryRecord, Outcome, Result, Retirement, Statement
from lineferry.naming import urns
from lineferry.sources.base import Context, Recorded, ScopedFact
from lineferry.sources.memory import RecordCache

STAND_IN = "dbt test from OpenLineage"
TASK_FAILURE = "dbt test task"
"""The kind of a check which says that a task of tests failed, while no result says why."""

_PIPELINE = re.compile(r"^\[.*?\] ")


class ReportedInvocation(MemoryRecord):
    """The time under which an event gave each check's result, in one invocation of dbt."""

    stored_as = "dbt reported invocation"
    lasting = False

    times: dict[str, int] = {}


class ChecksOfTest(MemoryRecord):
    """A test of several tables has a check on each, and an event names only one of the tables."""

    stored_as = "dbt checks of test"

    tables: dict[str, str]
    """By the URN of each check."""


class MisnamedSource(MemoryRecord):
    """Older events name a source's table after the source, and not by its `identifier`."""

    stored_as = "dbt misnamed source"

    table: str
    """The real one. The key is the one in the events."""


class CallbackUse(MemoryRecord):
    """When a task of a DAG, whose id is the key, last handed over its results by the callback."""

    stored_as = "cosmos callback"
    lasting = False

    at: int


class _TestCheck(NamedTuple):
    """What is kept of each of a project's checks until all its facts have passed."""

    scope: str
    urn: str
    table: str
    name: str
    column: str | None


def id_of_test(check: Check) -> str | None:
    """dbt's unique id, if the check comes from the artifacts of a test."""
    unique_id = check.properties.get("dbt_unique_id", "")
    return unique_id if unique_id.startswith(("test.", "unit_test.")) else None


def key_of_test(check: Check) -> str:
    return f"{check.table.rpartition(',')[2]} {check.pipeline} {id_of_test(check)}"


def is_twin(check: Check, name: str) -> bool:
    """Whether an event made the check, for the test of that name."""
    names = (name, f"{name} on {check.column}")
    return _is_from_an_event(check) and _PIPELINE.sub("", check.name) in names


def tables_with_twins(tables: Collection[str], recorded: Recorded) -> set[str]:
    """Those with a check that an event may have made for a dbt test."""
    return {check.table for check in recorded.checks_on(tables) if _is_from_an_event(check)}


def is_explained(failure: Check, since: int, recorded: Recorded) -> bool:
    """Whether the results on its table by now make a `TASK_FAILURE` needless."""
    latest = {
        check.name: result
        for check in recorded.checks_on([failure.table], with_models=True)
        if (id_of_test(check) or check.kind == STAND_IN)
        and (result := recorded.last_result(check.urn))
    }
    if any(each.verdict in (Outcome.FAIL, Outcome.ERROR) for each in latest.values()):
        return True
    names = failure.properties["tests"].split(", ") if "tests" in failure.properties else latest
    return bool(names) and all(name in latest and latest[name].at >= since for name in names)


def explained_failures(checks: Iterable[Check], recorded: Recorded) -> Iterator[ScopedFact]:
    for check in checks:
        result = recorded.last_result(check.urn) if check.kind == TASK_FAILURE else None
        if result and is_explained(check, result.at, recorded):
            yield from retired(check, recorded)


def retired(check: Check, recorded: Recorded) -> Iterator[ScopedFact]:
    if scope := recorded.scope_of(check.urn):
        yield scope, Retirement(check.urn)


def joined_with_events(
    facts: Iterable[ScopedFact], tables: Mapping[str, str], context: Context
) -> Iterator[ScopedFact]:
    """The facts of dbt's artifacts, in place of what events have said of the same tests.

    `tables` has the warehouse table of each dbt dataset.
    """
    reported = defaultdict(list)
    for check in context.recorded.checks_on(set(tables.values())):
        reported[check.table].append(check)
    invocation = cache(partial(context.memory.recall, ReportedInvocation))
    tests: dict[str, list[_TestCheck]] = defaultdict(list)
    for scope, fact in facts:
        if isinstance(fact, Result):
            # Under the event's time it replaces the event's result, here and in DataHub.
            if (known := invocation(fact.run)) and fact.check in known.times:
                fact = replace(fact, at=known.times[fact.check])
        elif isinstance(fact, Statement) and fact.facts:
            first = fact.facts[0]
            if isinstance(first, Check) and id_of_test(first):
                kept = _TestCheck(scope, first.urn, first.table, first.name, first.column)
                tests[key_of_test(first)].append(kept)
        yield scope, fact
    for key, checks in tests.items():
        if len(checks) > 1:
            context.memory.remember(key, ChecksOfTest({e.urn: e.table for e in checks}))
        others: list[Check] = []
        for each in checks:
            table = tables.get(each.table, each.table)
            others += reported.get(table, ())
            if misnamed := _misnamed(each, table):
                context.memory.remember(misnamed, MisnamedSource(table))
                others += context.recorded.checks_on([misnamed])
        for twin in [each for each in others if is_twin(each, checks[0].name)]:
            yield from _take_over(twin, checks, context)
    yield from explained_failures((e for own in reported.values() for e in own), context.recorded)


def _is_from_an_event(check: Check) -> bool:
    return check.tool in ("dbt", "airflow") and not (id_of_test(check) or check.transient)


def _misnamed(check: _TestCheck, table: str) -> str | None:
    if not check.name.startswith("source_"):
        return None
    source, real = (urns.readable_name(each).rpartition(".")[2] for each in (check.table, table))
    return None if source.lower() == real.lower() else table.replace(f".{real},", f".{source},")


def _take_over(twin: Check, checks: list[_TestCheck], context: Context) -> Iterator[ScopedFact]:
    """A stand-in's last result moves too, or a failure would be forgotten."""
    recorded, invocations = context.recorded, RecordCache(context.memory, ReportedInvocation)
    last = recorded.last_result(twin.urn) if twin.kind == STAND_IN else None
    for check in checks:
        if last and not recorded.has_result(check.urn, last.run):
            invocations.edit(last.run, ReportedInvocation).times[check.urn] = last.at
            moved = replace(last, check=check.urn, table=check.table, column=check.column)
            yield check.scope, moved
    invocations.save()
    if all(twin.urn != check.urn for check in checks):
        yield from retired(twin, recorded)
