"""Recipes, the forms that a file may take, and bad input."""

import json
from pathlib import Path

import pytest

from lineferry import InputError
from tests.support.events import (
    checked,
    event,
    ingest_events,
    mysql,
    table,
    task_event,
    write_events,
)
from tests.support.recipes import dataset, ingest, notices, recipe, write_yaml

EVENTS = [event(inputs=[mysql("주문")], run="1"), event(inputs=[mysql("b")], job="other", run="2")]
FIRST, SECOND = (json.dumps(each, ensure_ascii=False) for each in EVENTS)


def read(content):
    path = Path("events.json")
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return ingest("openlineage", events_path=path)


@pytest.mark.parametrize(
    ("content", "jobs"),
    [
        (f"{FIRST}\n{SECOND}", 2),
        (f"\ufeff{FIRST}\r\n\r\n  {SECOND} \r\n", 2),
        (f"{FIRST}\n{SECOND}\n".encode("utf-16"), 2),
        (json.dumps(EVENTS), 2),
        (json.dumps(EVENTS, indent=2), 2),
        (f"[\n{FIRST},\n{SECOND}\n]", 2),
        (f"[\n{FIRST}\n]", 1),
        (json.dumps(EVENTS[0], indent=2), 1),
        (json.dumps(EVENTS[0] | {"extra": float("nan"), "outputs": None}), 1),
    ],
    ids=range(9),
)
def test_forms(content, jobs):
    summary = read(content)
    assert (summary.jobs, summary.tables, summary.notices) == (jobs, jobs, [])


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "events.json is empty"),
        (f"{FIRST}\n{SECOND[:-9]}", "events.json, line 2, column .*cut off"),
        (f"{FIRST[:-9]}\n{SECOND}", "events.json, line 1, column"),
        (json.dumps(EVENTS, indent=2)[:-20], "events.json, line .*cut off"),
        (f'[{FIRST}, {{"eventTime": "2026-01-15T00:00:00Z"}}]', "event 2 .* has no `job`"),
        (json.dumps(EVENTS[0] | {"eventTime": "yesterday"}), "line 1 .*'yesterday' is not a time"),
        (json.dumps(EVENTS[0] | {"eventType": "DONE"}), "`eventType` must be one of"),
        ('{"metadata": {}, "nodes": {}}', "is not an OpenLineage event"),
    ],
    ids=range(8),
)
def test_bad_input_names_the_place_and_records_nothing(content, said, cli):
    with pytest.raises(InputError, match=said):
        read(content)
    assert cli("upstream", "nightly").exit_code == 2


@pytest.mark.parametrize(
    ("config", "said"),
    [
        ({"events_path": "none.jsonl"}, "none.jsonl does not exist"),
        ({"event_path": "a"}, "Did you mean `events_path`?"),
        ({"events_path": []}, "`events_path` is empty"),
        ({"events_path": "a", "env": "LIVE"}, "no env `LIVE`"),
    ],
)
def test_a_bad_recipe_exits_2(cli, config, said):
    result = cli("ingest", "-c", write_yaml("recipe.yml", recipe("openlineage", **config)))
    assert (result.exit_code, said in result.output) == (2, True)


def test_a_list_of_globs_on_disk_and_on_s3(hub, bucket):
    bucket.put("events/1.jsonl", FIRST.encode())
    write_events(EVENTS[1:], "a.jsonl")
    Path("b.jsonl").touch()
    paths = [f"s3://{bucket.name}/events/*.jsonl", "*.jsonl"]
    summary = ingest(
        "openlineage", hub, events_path=paths, env="dev", aws_connection=bucket.aws_connection
    )
    assert hub.urns("dataset") == {
        dataset("mysql", f"shop.{name}", "DEV") for name in ("주문", "b")
    }
    assert notices(summary) == "skipped b.jsonl: the file is empty"


def test_credentials_reach_neither_datahub_nor_the_store_nor_the_summary(hub, workspace):
    namespace = "redshift://etl:hunter/2@main:5439"
    failing = {"assertion": "a", "outcome": "error", "message": "at postgres://u:hunter2@pg/db"}
    query = "COPY dw.raw.a FROM 's3://lake/a' CREDENTIALS 'aws_secret_access_key=hunter2'"
    query += "; oops 'hunter2'"
    inputs = [
        checked(table(namespace, "dw.raw.a"), failing),
        table(f"{namespace}?password=hunter2", "incomplete"),
        table("s3://key:hunter2@lake", "b"),
    ]
    summary = ingest_events([task_event(inputs=inputs, sql={"query": query})], hub)
    assert summary.tables == 3
    assert "`redshift://main:5439`" in notices(summary)
    stored = b"".join(path.read_bytes() for path in (workspace / "home").glob("store*"))
    assert "hunter" not in f"{hub.snapshot()} {summary} {stored}"
