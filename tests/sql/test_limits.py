"""Bad SQL, huge SQL, and what the package promises about its records and imports."""

import logging
import pickle
import subprocess
import sys

import msgspec
import pytest
import sqlglot

from lineferry.sql import Origin, SqlError, query_lineage, script_lineage


def origins(sql, platform="postgres"):
    return query_lineage(sql, platform=platform).columns[0].origins


def test_a_long_chain_of_ctes_each_used_twice():
    steps = (f"c{i + 1} as (select x.a + y.a as a from c{i} x, c{i} y)" for i in range(1100))
    sql = f"with c0 as (select a from t), {', '.join(steps)} select * from c1100"
    assert origins(sql) == (Origin(("t",), "a"),)


def test_a_union_of_many_branches():
    assert len(origins(" union all ".join(f"select a from t{i}" for i in range(1500)))) == 1500


@pytest.mark.parametrize("operator", ["or", "and", "||", "+"])
def test_a_long_chain_of_operators(operator):
    chain = f" {operator} ".join(f"a{i}" for i in range(1500))
    assert len(origins(f"select {chain} as x from t where {chain}")) == 1500


def test_many_named_arguments_are_not_nesting():
    members = ", ".join(f"k{i} := a{i}" for i in range(300))
    assert len(origins(f"select struct_pack({members}) as x from t", "duckdb")) == 300


@pytest.mark.parametrize(
    "expression",
    [
        pytest.param("(" * 5000 + "a" + ")" * 5000, id="parentheses"),
        pytest.param("case when a then " * 500 + "a" + " end" * 500, id="case"),
        pytest.param("- " * 20_000 + "a", id="signs"),
        pytest.param("a := " * 5000 + "a", id="assignments"),
        pytest.param("cast(a as " + "array<" * 5000 + "int" + " >" * 5000 + ")", id="types"),
        pytest.param("struct(" * 40 + "a" + ")" * 40, id="structs"),
        pytest.param("date(" * 201 + "a" + ")" * 201, id="calls"),
        pytest.param("(select 1 offset " * 40 + "a" + ")" * 40, id="backtracking"),
    ],
)
def test_deep_nesting_is_refused(expression):
    with pytest.raises(SqlError, match="nested too deeply"):
        query_lineage(f"select {expression} from t", platform="bigquery")


@pytest.mark.parametrize("platform", ["postgres", "snowflake", "bigquery", "mysql", "mssql"])
@pytest.mark.parametrize(
    ("level", "times"),
    [
        ("date(@)", 200),
        ("timestamp(date(@), 'UTC')", 100),
        ("coalesce(1, char(@))", 100),
        ("cast(date(@) as decimal(10, 2))", 99),
        ("b + interval (date(@)) day", 20),
        ("(select @ from t)", 200),
        ("(select x from (select @ as x from t) z)", 100),
        ("(with z as (select @ as x from t) select x from z)", 100),
        ("(select x from u join v join (select @ as x from t) z)", 100),
    ],
)
def test_nesting_up_to_the_stated_limit_is_traced(level, times, platform):
    expression = "a"
    for _ in range(times):
        expression = level.replace("@", expression)
    limit = sys.getrecursionlimit()

    lineage = query_lineage(
        f"select {expression} as x from t",
        platform=platform,
        columns_of=lambda name: ["a", "b"] if name == ("t",) else ["c"],
    )

    assert Origin(("t",), "a") in lineage.columns[0].origins
    assert sys.getrecursionlimit() == limit


def test_nested_types_stay_types():
    nested = "Array(Nullable(LowCardinality(Nullable(FixedString(2)))))"
    sql = f"select cast(a as {nested}) as x from t"
    assert query_lineage(sql, platform="clickhouse").columns[0].type == nested


def test_union_before_nested_calls_stays_an_operator():
    sql = "select a from t union (select date(date(date(date(b)))) from t)"
    assert origins(sql, "duckdb") == (Origin(("t",), "a"), Origin(("t",), "b"))


@pytest.mark.parametrize("join", ["join", "inner join", "left outer join", "straight_join"])
def test_many_joins_without_a_condition(join):
    joins = " ".join(f"{join} t{i}" for i in range(300))
    sql = f"select t299.a, id from t join u using (id) {joins} left join v on v.k = t.k"

    lineage = query_lineage(
        sql, platform="mysql", columns_of=lambda name: ["id"] if name[0] in "tu" else ["a"]
    )

    assert len(lineage.tables) == 303
    assert [column.origins for column in lineage.columns] == [
        (Origin(("t299",), "a"),),
        (Origin(("t",), "id"), Origin(("u",), "id")),
    ]


@pytest.mark.parametrize("innermost", ["1", ", ,"])
def test_backtracking_that_catches_its_own_errors_ends(innermost):
    sql = "select " + "json_object('k' " * 60 + innermost + ")" * 60
    with pytest.raises(SqlError, match="nested too deeply"):
        origins(sql, "oracle")


def test_ever_wider_stars_are_refused():
    steps = (f"c{i + 1} as (select * from c{i} x, c{i} y)" for i in range(60))
    with pytest.raises(SqlError, match="columns"):
        origins(f"with c0 as (select 1 as a), {', '.join(steps)} select * from c60")


def test_the_size_limit():
    sql = "select 1" + " " * 5_000_000
    with pytest.raises(SqlError, match="the limit is 5,000,000"):
        origins(sql)
    assert "the limit is" in script_lineage(sql, platform="postgres").problems[0]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("select a\nfrom t\nwhere b = = 1", r'line 3, column \d+: cannot parse the SQL near "="'),
        ("set x = 1;\n\nselect (a from t", r"line 3, column \d+: cannot parse the SQL.*"),
        ("select a from t where b = 1 'hush'", r"line 1, column \d+: cannot parse the SQL"),
        ("select 'hush", "line 1 or later: a quote or comment is not closed"),
        ("-- nothing", "line 1: there is no statement"),
        ("drop table t", "line 1: the statement is not a query"),
    ],
)
def test_errors_give_the_place_and_no_literal(sql, message):
    with pytest.raises(SqlError, match=f"^{message}$"):
        origins(sql)


@pytest.mark.parametrize(
    ("sql", "platform"),
    [
        ("create table t odd 'hush' as select 1", "postgres"),
        ("select json_extract(a, '$$[') from t", "mysql"),
    ],
)
def test_sqlglot_logs_nothing_for_us_and_still_does_for_others(caplog, sql, platform):
    with caplog.at_level(logging.DEBUG):
        script_lineage(sql, platform=platform)
        assert not caplog.records
        sqlglot.parse(sql, dialect=platform)
        assert caplog.records


@pytest.mark.parametrize(
    "record",
    [
        query_lineage("select a::int from s.t", platform="postgres"),
        script_lineage("copy (select a from t) to 's3://b/x'; call p()", platform="duckdb"),
    ],
)
def test_records_survive_pickle_and_msgpack(record):
    assert pickle.loads(pickle.dumps(record)) == record
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(record), type=type(record)) == record


def test_importing_the_records_does_not_load_sqlglot():
    code = "import sys, lineferry.sql; sys.exit('sqlglot' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
