"""A table's timeline: its results, runs, changes and measurements."""

from collections.abc import Iterator, Sequence

from msgspec import structs

from lineferry.model import Outcome, Run, RunOutcome
from lineferry.queries.answers import TimelineEntry
from lineferry.queries.evidence import evidence
from lineferry.queries.graph import Graph, is_table
from lineferry.queries.measurements import MeasurementEntry, measurements
from lineferry.queries.nodes import Nodes
from lineferry.queries.wording import run_name
from lineferry.store import Store
from lineferry.store.changes import ChangeKind, KeptChange
from lineferry.store.results import env_of


class ResultEntry(TimelineEntry, frozen=True, kw_only=True, tag="result"):
    check: str
    """The check's URN."""
    name: str
    outcome: Outcome
    run: str
    value: int | float | None = None
    failing_rows: int | None = None
    message: str | None = None
    evidence: str = ""
    """What was found and what was expected, in words."""


class RunEntry(TimelineEntry, frozen=True, kw_only=True, tag="run"):
    of: str
    """The URN of the dbt model or the task."""
    name: str
    tool: str
    outcome: RunOutcome | None
    """None while it has not ended."""
    started_at: int | None = None
    error: str | None = None
    url: str | None = None


class ChangeEntry(TimelineEntry, frozen=True, kw_only=True, tag="change"):
    urn: str
    """The table, task or dashboard that changed."""
    change: ChangeKind
    description: str
    """Such as `column id retyped from integer to text`."""
    name: str = ""
    """The column, check or owner; for an edge, what lies at its upstream end."""
    other: str | None = None
    """The URN of what `name` names, if it has one."""
    before: str | None = None
    """The column's type until then."""
    after: str | None = None
    diff: str | None = None
    """A unified diff of the SQL."""


HistoryEntry = ResultEntry | RunEntry | ChangeEntry | MeasurementEntry


def timeline(store: Store, nodes: Nodes, node: str, since: int) -> list[HistoryEntry]:
    """The node's history, the oldest first. At one time: changes, then runs, then results."""
    graph, makers = nodes.graph, nodes.runs.makers(node)
    changes = store.changes.of(makers, since)
    runs = store.timeline.runs(makers, since)
    entries: list[HistoryEntry] = [change_entry(each, graph) for each in changes]
    entries += [run_entry(run) for run in runs if concerns(run, node, runs)]
    if is_table(node):
        entries += _results(store, graph, node, changes, since)
        entries += measurements(store, graph, node, since)
    return sorted(entries, key=lambda each: each.at)


def run_entry(run: Run) -> RunEntry:
    return RunEntry(
        at=run.at,
        of=run.of,
        name=run_name(run),
        tool=run.tool,
        outcome=run.outcome,
        started_at=run.started_at,
        error=run.error,
        url=run.url,
    )


def change_entry(kept: KeptChange, graph: Graph) -> ChangeEntry:
    fields = structs.asdict(kept)
    fields.update(urn=graph.node(kept.urn), other=kept.other and graph.node(kept.other))
    return ChangeEntry(**fields, description=_description(kept))


def _description(kept: KeptChange) -> str:
    noun, _, verb = kept.change.partition("_")
    if noun == "sql":
        return "SQL changed"
    if verb == "retyped":
        return f"column {kept.name} retyped from {kept.before} to {kept.after}"
    held = kept.before or kept.after
    what = f"{'upstream' if noun == 'edge' else noun} {kept.name}"
    return f"{what} ({held}) {verb}" if held else f"{what} {verb}"


def _results(
    store: Store, graph: Graph, table: str, changes: Sequence[KeptChange], since: int
) -> Iterator[ResultEntry]:
    """The results of the table's checks, including checks that have gone."""
    names = {each.item: each.name for each in changes if each.change == "check_removed"}
    names |= {each.urn: each.name for each in store.results.checks_on(graph.spellings([table]))}
    for result in store.timeline.results(names, env_of(table), since):
        yield ResultEntry(
            at=result.at,
            check=result.check,
            name=names[result.check],
            outcome=result.verdict,
            run=result.run,
            value=result.value,
            failing_rows=result.failing_rows,
            message=result.message,
            evidence=evidence(result),
        )


def concerns(run: Run, node: str, all_runs: Sequence[Run]) -> bool:
    """Whether a run of one of the node's makers bears on the node.

    A task may run in other envs too, and its mapped instances may write other tables.
    """
    if not is_table(node) or is_table(run.of) or node in run.outputs:
        return True
    if run.mapped_in is not None and run.outputs:
        return False
    env = env_of(node)
    return run.env in ("", env) or not any(e.env == env and e.of == run.of for e in all_runs)
