"""Makes seeded changes, executes both versions on DuckDB, and compares with the prediction.

LINEFERRY_CHANGES=1000 runs more of them. benchmarks/impact_accuracy.py does so with real dbt.
"""

import os
from dataclasses import replace

import pytest

import lineferry
from tests.impact.changes import make_change
from tests.impact.executing import Score, build, write_catalog, write_manifest
from tests.impact.rentals import Rentals


def score_changes(numbers, folder, *, with_catalog=True):
    base, head, score = folder / "base", folder / "head", Score()
    before = build(write_manifest(Rentals(), base, tables_exist=False), base)
    assert not [name for name, table in before.items() if isinstance(table, str) or not table.rows]
    write_manifest(Rentals(), base, tables_exist=True)
    if with_catalog:
        write_catalog(before, base)
    for number in numbers:
        change = make_change(number)
        merged = replace(change.project, schema="main")
        after = build(write_manifest(merged, head, tables_exist=False), head)
        write_manifest(change.project, head, tables_exist=change.project.schema == "main")
        impact = lineferry.assess_impact(head / "target", base=base / "target")
        score.add(number, change, before, after, {m.name: m.effect.value for m in impact.models})
    return score


@pytest.mark.slow
@pytest.mark.parametrize("with_catalog", [True, False])
def test_predictions_hold_when_both_versions_are_executed(tmp_path, with_catalog):
    count = int(os.environ.get("LINEFERRY_CHANGES", 60))
    score = score_changes(range(count), tmp_path, with_catalog=with_catalog)
    assert score.affected > count
    assert score.breaks > count / 5
    assert (score.false_breaks, score.false_alarms) == ([], [])
    if with_catalog:
        assert score.missed == []
        assert len(score.needless) <= 0.15 * score.named
    else:  # What follows a break that only the types of sources would show is not found.
        assert {number for number, _ in score.missed} <= {n for n, _ in score.unforeseen_breaks}
