"""What a change does to the head's own tests and exposures."""

from collections.abc import Callable, Iterator

from lineferry.impact.analysis import ChangeAnalysis
from lineferry.impact.answers import rank
from lineferry.impact.differences import UNLISTED, compare
from lineferry.impact.findings import Parents, flaw_clause, inherited_clause, summary
from lineferry.impact.versions import name_of, parents_of
from lineferry.model import NodeDefinition
from lineferry.queries import Effect
from lineferry.sources.dbt.artifacts import ManifestNode

Judgement = tuple[Effect, str, str]
"""The effect, a clause that says why, and the parent from which it comes."""

_OF_ONE_COLUMN = ("not_null", "unique", "accepted_values")


def affected_tests(analysis: ChangeAnalysis) -> Iterator[tuple[ManifestNode, Judgement]]:
    for test in analysis.manifest.nodes.values():
        if test.kind == "test" and test.config.enabled is not False:
            yield from _judged(test, analysis, _judge_test)


def affected_exposures(analysis: ChangeAnalysis) -> Iterator[tuple[ManifestNode, Judgement]]:
    for exposure in (analysis.manifest.exposures or {}).values():
        yield from _judged(exposure, analysis, _judge_exposure)


def _judged(
    node: ManifestNode,
    analysis: ChangeAnalysis,
    judge: Callable[[ManifestNode, Parents, ChangeAnalysis], Judgement | None],
) -> Iterator[tuple[ManifestNode, Judgement]]:
    found = (analysis.findings.get(each) for each in parents_of(node))
    parents = {each.id: each for each in found if each and each.effect}
    worst = min(parents.values(), key=lambda each: rank(each.effect or Effect.GROWS), default=None)
    if worst is None:
        return
    if worst.fails:
        yield node, (Effect.BLOCKED, f"reads {name_of(worst.id)}, which will not build", worst.id)
    elif worst.effect is Effect.UNKNOWN:
        yield node, (Effect.UNKNOWN, f"reads {name_of(worst.id)}, which may change", worst.id)
    elif judgement := judge(node, parents, analysis):
        yield node, judgement


def _judge_exposure(
    exposure: ManifestNode, parents: Parents, analysis: ChangeAnalysis
) -> Judgement | None:
    for each in parents.values():
        if each.difference.alters_data:
            clause = f"reads {name_of(each.id)}, which {summary(each.difference)}"
            return Effect.CHANGES, clause, each.id
    return None


def _judge_test(test: ManifestNode, parents: Parents, analysis: ChangeAnalysis) -> Judgement | None:
    generic, first = test.test_metadata, next(iter(parents.values()))
    is_built_in = generic and generic.name in _OF_ONE_COLUMN and not generic.namespace
    is_simple = is_built_in and not test.config.where and (test.column_name or "").isidentifier()
    if is_simple or not test.compiled:
        return _judge_by_name(test, parents, analysis)
    reader = NodeDefinition(test.unique_id, parents=tuple(parents_of(test)))
    before, after = (
        analysis.tables.evaluate(test.compiled, reader, in_head=side) for side in (False, True)
    )
    if before.table is None or after.table is None:
        return _judge_by_name(test, parents, analysis)
    for flaw in after.flaws:
        if flaw not in before.flaws and flaw.kind != "risk":
            clause, parent = flaw_clause(flaw, parents)
            return Effect.BREAKS, clause, parent or first.id
    difference = compare(before.table, after.table, analysis.tables.terms, case_matters=False)
    if not difference.rows:  # A test fails by its rows, whatever they show.
        return None
    otherwise = f"reads {name_of(first.id)}, which changes", first.id
    clause, parent = inherited_clause(difference, parents) or otherwise
    return Effect.CHANGES, clause.lstrip("."), parent


def _judge_by_name(
    test: ManifestNode, parents: Parents, analysis: ChangeAnalysis
) -> Judgement | None:
    """Judge a test by the column that it names, without its SQL."""
    arguments = (test.test_metadata.kwargs if test.test_metadata else None) or {}
    for each in parents.values():
        is_own = test.attached_node in (None, each.id)
        given = (
            (test.column_name or arguments.get("column_name")) if is_own else arguments.get("field")
        )
        column, table, difference = str(given or "").strip('"`'), name_of(each.id), each.difference
        if column.lower() in map(str.lower, difference.lost):
            return Effect.BREAKS, f"tests {table}.{column}, which is removed", each.id
        changed = {name.lower() for name in difference.changed}
        if column.lower() in changed:
            return Effect.CHANGES, f"tests {table}.{column}, which changes", each.id
        if (
            difference.rows
            or UNLISTED in changed
            or (difference.alters_data and not column.isidentifier())
        ):
            return Effect.CHANGES, f"tests {table}, which {summary(difference)}", each.id
    return None
