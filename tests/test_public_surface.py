"""A program that was written against the release keeps working. Additions are free.

tests/support/surface.py wrote the promises from the release. None may be edited or removed.
"""

import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.tools import DATA, ROOT

PROMISES = (DATA / "public_surface.txt").read_text(encoding="utf-8").splitlines()


def surface_of(root):
    path = os.pathsep.join(map(str, (root / "emitters", root / "airflow_plugins", ROOT)))
    command = [sys.executable, "-m", "tests.support.surface", root]
    done = subprocess.run(
        command, env=os.environ | {"PYTHONPATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def required_in(lines):
    found = filter(None, (re.fullmatch(r"(.*) requires \[(.*)\]", line) for line in lines))
    return {each[1]: set(each[2].split()) for each in found}


def broken(lines):
    """The promises that `lines` do not keep. What was required may become optional."""
    now = required_in(lines)
    lost = [line for line in set(PROMISES) - set(lines) if " requires [" not in line]
    stricter = [
        f"{subject} requires more"
        for subject, names in required_in(PROMISES).items()
        if subject not in now or now[subject] - names
    ]
    return sorted(lost + stricter)


def test_all_that_the_release_offered_is_still_offered():
    assert {re.match(r"\w+", line)[0] for line in PROMISES} == {
        *("command", "json", "record", "settings", "recipe", "airflow", "variable"),
        *("route", "mcp", "entry", "extra", "python"),
    }
    assert broken(surface_of(ROOT)) == []


def test_additions_pass_and_a_new_requirement_does_not():
    assert broken([*PROMISES, "command lineferry new", "command lineferry new requires [x]"]) == []
    for now, expected in {
        "": [],
        "home path x": ["python lineferry.write_report requires more"],
    }.items():
        changed = [
            f"python lineferry.write_report requires [{now}]"
            if line.startswith("python lineferry.write_report requires")
            else line
            for line in PROMISES
        ]
        assert broken(changed) == expected


@pytest.mark.slow
def test_a_break_of_each_kind_is_found(workspace):
    breaks = {
        ("default=5000", "default=5001"): "command lineferry serve --port is IntRange, by default",
        ('"dropped_alerts"', '"alerts"'): "json `outbox drop --waiting`.dropped_alerts",
        ("tables_at_risk", "at_risk"): "json webhook[].tables[].tables_at_risk",
        ("refresh_days", "resend_days"): "settings.refresh_days",
        ("aws_retry_num: int = 5", "aws_retry_num: int = 4"): "aws_retry_num is by default 5",
        ("LINEFERRY_SODA_PYTHON", "LINEFERRY_PYTHON"): "variable LINEFERRY_SODA_PYTHON",
        ('"/metrics"', '"/stats"'): "route GET /metrics",
        ("limit: Limit = 20", "limit: Limit = 10"): "mcp search.limit is by default 20",
        ("lineferry-dbt =", "dbt2 ="): "lineferry-dbt = lineferry.datahub_sources:DbtSource",
        ("dbt_executable", "executable"): "lineferry_airflow.DbtDocsOperator(dbt_executable)",
        ('"dag_filter_str"', '"dag_filter"'): "airflow.cfg [lineferry] dag_filter_str",
    }
    copy = workspace / "copy"
    for folder in ("emitters", "airflow_plugins"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("*.pyc"))
    shutil.copy(ROOT / "pyproject.toml", copy)
    for path in (*copy.rglob("*.py"), copy / "pyproject.toml"):
        text = path.read_text(encoding="utf-8")
        for old, new in breaks:
            text = text.replace(old, new)
        path.write_text(text, encoding="utf-8")

    found = "\n".join(broken(surface_of(copy)))

    assert [promise for promise in breaks.values() if promise not in found] == []
