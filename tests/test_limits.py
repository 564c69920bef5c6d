"""Each input works up to its stated limit. Past it, it is refused within little memory."""

import json
import resource
import subprocess
import sys
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lineferry
from lineferry.sources.files import decode_json
from lineferry.sources.files.nesting import MAX_DEPTH, is_too_deep
from tests.support.dbt import DbtProject
from tests.support.events import event, mysql
from tests.support.recipes import ingest, notices, recipe, write_yaml
from tests.support.soda import check, write_scan

MEMORY_CAP = 400 * 2**20
SODA = {"pipeline": "daily", "platform": "mysql", "database": "shop"}
HOLE = "the nested value"


def nested(levels, inside=(), beside=()):
    value = inside
    for level in range(levels):
        value = {"a": value, "b": beside} if level % 2 else [beside, value]
    return value


def dbt_file():
    project = DbtProject()
    project.model("orders", meta={"x": HOLE})
    rule = {"match": ".*", "operation": "add_tag", "config": {"tag": "t"}}
    path = project.write()["manifest_path"]
    return path, recipe("dbt", manifest_path=path, meta_mapping={"x": rule})


def soda_file():
    attributes = [{"name": "x", "value": HOLE}]
    path = write_scan(0, check("row_count > 0") | {"resourceAttributes": attributes})
    return path, recipe("soda", results_path=path, **SODA)


def events_file():
    assertions = {"assertions": [{"assertion": "min", "success": True, "actual": HOLE}]}
    content = event(inputs=[mysql("a", dataQualityAssertions=assertions)])
    Path("events.json").write_text(json.dumps(content))
    return "events.json", recipe("openlineage", events_path="events.json")


def fill(path, text):
    Path(path).write_text(Path(path).read_text().replace(json.dumps(HOLE), text))


def grow(path, size):
    """The new part is a hole, and takes no room on the disk."""
    with Path(path).open("ab") as stream:
        stream.truncate(size)


def under_the_cap(*arguments):
    return subprocess.run(
        [sys.executable, "-m", "lineferry", *arguments],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP)),
        capture_output=True,
        text=True,
    )


def assert_refused(source, message):
    done = under_the_cap("ingest", "-c", write_yaml("recipe.yml", source))
    assert (done.returncode, done.stderr.count("\n")) == (2, 1), done.stderr
    assert message in done.stderr


every_source = pytest.mark.parametrize("write", [dbt_file, soda_file, events_file])


@every_source
def test_nesting_just_within_the_limit_is_read(hub, write):
    path, source = write()
    fill(path, "[" * (MAX_DEPTH - 10) + '"x"' + "]" * (MAX_DEPTH - 10))
    summary = ingest(source["source"]["type"], hub, **source["source"]["config"])
    assert (summary.tables, summary.exit_code, notices(summary)) == (1, 0, "")


@every_source
@pytest.mark.parametrize("levels", [900, 2_000_000])
def test_deeper_nesting_is_refused(write, levels):
    path, source = write()
    fill(path, "[" * levels + "]" * levels)
    assert_refused(source, f"is nested over {MAX_DEPTH} levels")


@every_source
def test_a_larger_file_is_refused_unread(write):
    path, source = write()
    grow(path, 2**30 + 1)
    assert_refused(source, "is over the limit of 1 GiB")


def test_a_fault_in_the_first_event_is_found_without_reading_millions_more():
    Path("events.jsonl").write_text("{}\n" * 10_000_000)
    assert_refused(recipe("openlineage", events_path="events.jsonl"), "events.jsonl, line 1 is not")


def test_a_larger_entry_is_left_in_the_spool_and_holds_up_no_other():
    spool = Path("home/spool")
    spool.mkdir(parents=True)
    grow(spool / "1.jsonl", 2**30 + 1)
    (spool / "2.jsonl").write_text(json.dumps(event(inputs=[mysql("a")])))
    summary = json.loads(under_the_cap("flush", "--json").stdout)
    assert summary["tables"] == 1
    assert "over the limit of 1 GiB" in summary["notices"][0]["reason"]


def test_a_recipe_whose_anchors_multiply_is_refused():
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}' if n else 'x'] * 9)}]" for n in range(12)]
    Path("recipe.yml").write_text("\n".join(lines))
    assert "has over 200,000 values" in under_the_cap("ingest", "-c", "recipe.yml").stderr


@given(st.text('[]{}"\\/nu é'), st.booleans())
def test_the_limit_is_exact_whatever_the_strings_hold(text, with_siblings):
    def decode(levels):
        innermost = nested(levels - 1, [text], {text: text} if with_siblings else text)
        data = json.dumps(innermost, ensure_ascii=False).encode()
        return decode_json(data, Any, name="file", expected="JSON", remedy="")

    assert decode(MAX_DEPTH)
    with pytest.raises(lineferry.InputError, match="nested over"):
        decode(MAX_DEPTH + 1)


@given(st.text('[]{}"\\/nu é'), st.integers(1, 7))
def test_an_escape_may_lie_across_two_blocks_of_a_file(text, size):
    with patch("lineferry.sources.files.nesting._BLOCK_BYTES", size):
        data = [
            json.dumps([text, nested(n), text]).encode() for n in (MAX_DEPTH - 2, MAX_DEPTH - 1)
        ]
        assert list(map(is_too_deep, data)) == [False, True]
