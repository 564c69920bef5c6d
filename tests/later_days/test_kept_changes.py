"""What changed is kept once, and input that comes late, partial or again changes nothing."""

import tarfile
from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lineferry
from lineferry.sql.meaning import same_sql, same_type
from tests.support import soda
from tests.support.dbt import DbtProject, millis
from tests.support.events import checked, event, ingest_events, listener_event, mysql, task_event
from tests.support.recipes import ingest
from tests.support.tools import DATA

SQL = "select id from shop.public.a"


def entries(table="orders"):
    with lineferry.open_catalog() as catalog:
        found = catalog.history(table, since=timedelta(days=36_500))
    return [each for each in found if each.kind == "change"]


def changes(table="orders"):
    return [each.description for each in entries(table)]


def shop(minute, sql=SQL, *, parent="a", types=None, tests=("has_id",), owner="ana", **fields):
    project = DbtProject()
    project.minute, types = minute, types or {"id": "integer"}
    sources = {name: project.source(name) for name in ("a", "b")}
    fields |= {"columns": types, "meta": {"owner": owner}}
    model = project.model("orders", sql, sources[parent], **fields)
    for name, column in project.catalog[model]["columns"].items():
        column["type"] = types[name]
    for name in tests:
        project.test(name, model)
    return project


def without_catalog(project):
    ingest("dbt", manifest_path=project.write()["manifest_path"])


def test_each_kind_of_change_is_kept_once():
    removing = {"stateful_ingestion": {"remove_stale_metadata": True, "fail_safe_threshold": 100}}
    first = shop(0, types={"id": "integer", "old": "text"})
    first.ingest(**removing)
    assert changes() == []
    second = shop(
        5,
        "select id from shop.public.b",
        parent="b",
        types={"ID": "text", "new": "date"},
        tests=["is_unique"],
        owner="bo",
    )
    for project in (second, second, first, second):
        project.ingest(**removing)
        assert sorted(changes()) == [
            "SQL changed",
            "check has_id removed",
            "check is_unique added",
            "column ID retyped from integer to text",
            "column new (date) added",
            "column old (text) removed",
            "owner ana removed",
            "owner bo added",
            "upstream shop.public.a removed",
            "upstream shop.public.b added",
        ]
    assert {each.at for each in entries()} == {millis(5)}
    (diff,) = (each.diff for each in entries() if each.diff)
    assert diff.endswith("-select id from shop.public.a\n+select id from shop.public.b")


def test_a_change_that_is_undone_later_is_two_changes():
    for minute, owner in enumerate(["ana", "bo", "ana"]):
        shop(minute, owner=owner).ingest()
    assert len(changes()) == 4


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("select a, b from t", "SELECT a,\n\tb -- both\r\nFROM /* it's */ t;", True),
        ("select 1 from t order by a", "select 1 from t ORDER\n  BY a", True),
        ("from {{ ref('a') }} {# old #}", 'FROM {{-ref( "a", )}}', True),
        ("where d > '{{ var('x') }}'", "WHERE d>'{{var('x')}}' -- new", True),
        ("from {{ ref('a') }}", "from {{ ref('A') }}", False),
        ("select 'a'", "select 'A'", False),
        ("select 'a  b'", "select 'a b'", False),
        ("select '-- a'", "select '-- b'", False),
        ('select "a"', 'select "A"', False),
        ('select "a"', "select 'a'", False),
        ("select a b", "select ab", False),
        ("where a > 1", "where a >= 1", False),
        ("select 'open", "select  'open", True),
    ],
)
def test_what_counts_as_the_same_sql(one, other, same):
    assert same_sql(one, other, platform="postgres") is same


def test_comments_and_types_are_those_of_the_platform():
    assert same_sql("select 1 # one", "select 1", platform="bigquery")
    assert not same_sql("select 1 # 2", "select 1", platform="postgres")
    assert same_type("int4", "INTEGER", platform="postgres")
    assert same_type("character varying", "VARCHAR(9)", platform="postgres")
    assert same_type("INT", "NUMBER", platform="snowflake")
    assert same_type("VARCHAR(9)", "TEXT(9)", platform="snowflake")
    assert same_type("INTEGER", "INT64", platform="bigquery")
    assert not same_type("INT", "numeric", platform="postgres")
    assert not same_type("mood", "colour", platform="postgres")
    assert not same_type("integer[]", "text[]", platform="postgres")
    assert not same_type("numeric(9,2)", "numeric(9,4)", platform="postgres")
    assert not same_type("an odd type", "integer", platform="postgres")


@given(
    st.sampled_from(["postgres", "snowflake", "bigquery", "clickhouse", "hive", "unknown"]),
    st.lists(st.sampled_from([*"()<>[],:;'\"$#9 ", "oid", "int", "interval", "x'", "{{", "}}"])),
)
def test_no_text_fails_a_comparison(platform, parts):
    text = "".join(parts)
    assert same_sql(text, f" {text}", platform=platform)
    assert same_type(text, text, platform=platform)
    assert not same_type(text, "date", platform=platform)


def test_reformatting_is_no_change():
    shop(0).ingest()
    shop(5, "-- All orders.\nSELECT id\n  FROM shop.public.a\n").ingest()
    assert changes() == []
    shop(6, "select id + 1 as id from shop.public.a").ingest()
    assert len(changes()) == 1


@pytest.mark.parametrize(
    ("compiled", "materialized", "expected"),
    [
        ("select id / 10 from shop.public.a where d < '2026-01-15 01:00'", "table", 1),
        ("select id / 100 from shop.public.a where d < '2026-01-16 01:02'", "table", 0),
        ("select id / 100 from shop.public.a where id > 7", "incremental", 0),
    ],
)
def test_a_macro_changes_sql_but_the_day_of_the_run_does_not(compiled, materialized, expected):
    first = "select id / 100 from shop.public.a where d < '2026-01-15 01:00'"
    for minute, sql in enumerate([first, compiled]):
        config = {"materialized": materialized}
        shop(minute, "{{ orders() }}", compiled_code=sql, config=config).ingest()
    assert changes() == ["SQL changed"] * expected


def test_what_a_partial_run_lacks_and_a_full_one_then_brings_is_no_change():
    sql = "select cast(id as text) as id from shop.public.a, shop.public.undeclared"
    types = {"id": "bigint", "more": "date"}
    without_catalog(shop(0, sql, compiled_code=None))
    without_catalog(shop(1, sql))
    shop(2, sql, types=types).ingest()
    without_catalog(shop(3, sql, compiled_code=None))
    shop(4, sql, types=types).ingest()
    assert changes() == []


def test_a_column_that_the_sql_adds_is_not_retyped_by_the_next_catalog():
    sql = "select id, cast(id as int) as n from shop.public.a"
    shop(0).ingest()
    without_catalog(shop(1, sql))
    shop(2, sql, types={"id": "integer", "n": "integer"}).ingest()
    assert sorted(changes()) == ["SQL changed", "column n (INT) added"]


def test_sodas_checks_come_and_go_whatever_arrives_late():
    a, b, c = (f"{name} > 0" for name in ("row_count", "min(id)", "max(id)"))
    soda.read_scans(None, soda.write_scan(60, soda.check(a), soda.check(b)))
    soda.read_scans(None, soda.write_scan(120, soda.check(a), soda.check(c)))
    soda.read_scans(None, soda.write_scan(0, soda.check(a), soda.check("avg(id) > 0")))
    soda.read_scans(None, soda.write_scan(180, soda.check(a), soda.check(c), errors=["Invalid"]))
    assert changes() == [f"check [daily] {c} added", f"check [daily] {b} removed"]


def day_of_a_task(day, *inputs):
    """The listener knows no table, and ends the run before the provider says what it read."""
    at, own = 100 * day, {"dag_run": f"day-{day}"}
    return [
        task_event("START", at, **own),
        listener_event("COMPLETE", at + 5, **own),
        task_event("COMPLETE", at + 6, map(mysql, inputs), [mysql("out")], **own),
    ]


def test_a_tasks_edges_do_not_flip_while_its_events_come_one_by_one():
    for each in (*day_of_a_task(1, "x"), *day_of_a_task(2, "x"), *day_of_a_task(0, "older")):
        ingest_events([each])
    assert changes("out") == []
    for each in day_of_a_task(3, "y") * 2:
        ingest_events([each])
    assert sorted(changes("out")) == ["upstream shop.x removed", "upstream shop.y added"]


def test_an_event_without_a_schema_or_with_an_old_one_changes_no_column():
    for at, columns in [(10, ()), (20, ("id", "a")), (30, ()), (5, ("id",)), (40, ("id", "b"))]:
        ingest_events([event(at=at, run=str(at), outputs=[mysql("out", *columns)])])
    assert changes("out") == ["column b (int) added", "column a (int) removed"]


def test_the_checks_of_a_first_run_are_not_new_though_they_come_one_by_one():
    def report(at, name):
        table = checked(mysql("out"), {"assertion": name, "success": True})
        ingest_events([task_event("RUNNING", at, [table], dag_run=f"day-{at // 100}")])

    for at, name in [(1, "a"), (2, "b"), (101, "a"), (102, "b"), (103, "c")]:
        report(at, name)
    assert changes("out") == ["check [etl.load] c added"]


def test_an_upgrade_changes_nothing():
    with tarfile.open(DATA / "formats" / "1.tar.xz") as archive:
        archive.extractall(".", filter="data")
    shop(5).ingest()
    assert changes("public.orders") == []


def test_changes_go_with_the_retention_period(days_later):
    shop(0).ingest()
    shop(5, owner="bo").ingest()
    assert changes()
    days_later(91)
    lineferry.flush()
    assert changes() == []
