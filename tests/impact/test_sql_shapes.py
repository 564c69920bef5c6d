"""Pairs of queries, each judged by lineferry and by DuckDB itself."""
# ruff: noqa: E501

from functools import cache

import duckdb
import pytest

import lineferry
from tests.impact.executing import read, true_effects
from tests.support.dbt import DbtProject

TABLES = {
    "t": """from (values (1, 10, 'x', date '2025-01-01', [1, 2]), (2, 20, 'Y', date '2025-02-03', [3]),
        (2, null, 'x', date '2025-03-01', []), (4, 5, 'z', null, [4, 4])) v(a, b, s, d, l)""",
    "u": "from (values (1, 7, 'p'), (1, 8, 'q'), (2, 20, 'p'), (9, 9, 'r')) v(a, c, n)",
}
TOTALS = "(select a, sum(c) as total from u {} group by a)"
FIRSTS = "(select *, row_number() over (partition by a order by c) as r from u)"

SAME = [
    ("select a, b from t", "SELECT /* why */ T.A AS a,\n (b) FROM main.t -- end"),
    ("with x as (select * from t) select a from x", "select y.a from (select a, b from t) y"),
    ("select a from t", "with unused as (select nothing from u) select a from t"),
    ("select a from t", "select a from t order by b"),
    ("select a from t where a > 1 and b != 5", "select a from (from t where b <> 5) where 1 < a"),
    ("select a from t where s in ('x', 'z')", "select a from t where s in ('z', 'x')"),
    ("select a::text as a from t", "select cast(a as varchar) as a from t"),
    ("select s, sum(b) x from t group by 1", "select s, SUM(b) as x from t group by all"),
    ("select distinct s from t", "select s from t group by s"),
    ("select b, c from t join u using (a)", "select b, c from t x, u y where y.a = x.a"),
    ("select a from t union all select c from u", "select c as a from u union all select a from t"),
    ("select a + b as x, x * 2 as y from t", "select a + b as x, (a + b) * 2 as y from t"),
    ("select a, b, s from t", "select * exclude (d, l) from t"),
    (
        "select sum(b) over (order by a) x from t",
        "select sum(b) over w x from t window w as (order by a)",
    ),
    ("select b from t", f"select b from t left join {TOTALS.format('')} using (a)"),
    ("select s.lower() as s from t", "select S.LOWER() as s from t"),
    ("select count(*) x from t", "select count(1) x from t"),
    ("select a from t where s = 'x'", "select a from t where 1 = 1 and s in ('x')"),
    ("select b <> 5 as x from t", "select not b = 5 as x from t"),
    ("select b in (5, 10) x from t", "select b = 10 or b = 5 x from t"),
    ("select a from t where b not in (5, 10)", "select a from t where b <> 5 and b != 10"),
    ("select a from t where b between 5 and 10", "select a from t where b >= 5 and b <= 10"),
    ("select b - 5 = false as x from t", "select not b - 5 as x from t"),
    ("select (b > 5) = false as x from t", "select not b > 5 as x from t"),
    ("select if(b > 5, 1, null) x from t", "select case when b > 5 then 1 end x from t"),
    ("select case b when 5 then 1 else 0 end x from t", "select if(b = 5, 1, 0) x from t"),
    (
        f"select c from {FIRSTS} where r = 1",
        "select c from u qualify row_number() over (partition by a order by c) = 1",
    ),
]
GROW = [
    ("select a from t", "select a, b from t"),
    ("select b from t", f"select b, total from t left join {TOTALS.format('')} x on x.a = t.a"),
    ("select b from t", f"select b, c from t left join (from {FIRSTS} where r = 1) using (a)"),
    ("select b from t", "select b, m from t cross join (select max(c) m from u)"),
    ("select distinct s from t", "select distinct s, 1 as one from t"),
    ("select s from t group by s", "select s, count(*) n from t group by s"),
]
CHANGE = [
    ("select count(1) x from t", "select count(null) x from t"),
    ("select a from t where b = b", "select a from t where true"),
    ("select a from t where b = true", "select a from t where b"),
    ("select a from t where b not in (5, 10)", "select a from t where b <> 5 or b <> 10"),
    ("select a from t where b not in (5, null)", "select a from t where b not in (5)"),
    ("select a from t where b between 5 and 10", "select a from t where b between 10 and 5"),
    ("select a from t where b between 5 and 10", "select a from t where b not between 5 and 10"),
    ("select a <> any (select a from u) x from t", "select not a = any (select a from u) x from t"),
    ("select if(b > 5, 1, 0) x from t", "select if(b > 5, 1, 2) x from t"),
    ("select b and b as x from t", "select b as x from t"),
    (
        "select a from t where b between 5 and 10 qualify count(*) over () = 2",
        "select a from t qualify count(*) over () = 2 and b between 5 and 10",
    ),
    ("select a from t where s = 'Y'", "select a from t where s = 'y'"),
    ("select a / 2 as x from t", "select a // 2 as x from t"),
    ("select (a + 1) * 2 x from t", "select a + 1 * 2 x from t"),
    ("select a - b x from t", "select b - a x from t"),
    ("select s || 'a' x from t", "select 'a' || s x from t"),
    ("select a::decimal(9, 1) x from t", "select a::decimal(9, 2) x from t"),
    ("select count(b) x from t", "select count(*) x from t"),
    ("select count(a) x from t", "select count(distinct a) x from t"),
    ("select sum(b) x from t", "select sum(b) filter (where a > 1) x from t"),
    ("select date_trunc('month', d) x from t", "select date_trunc('year', d) x from t"),
    ("select d + interval 1 day x from t", "select d + interval 1 month x from t"),
    ("select a from t where s like 'y'", "select a from t where s ilike 'y'"),
    ("select a from t where s like 'x'", "select a from t where s not like 'x'"),
    ("select a from t where b is null", "select a from t where b is not null"),
    ("select l[1] x from t", "select l[2] x from t"),
    ("select {'k': a} x from t", "select {'j': a} x from t"),
    ("select [e + a for e in l] x from t", "select [e + b for e in l] x from t"),
    (
        "select list_transform(l, lambda e: e + a) x from t",
        "select list_transform(l, lambda e: e + b) x from t",
    ),
    ("select ('{\"k\": 1}'::json) -> '$.k' x", "select ('{\"k\": 1}'::json) -> '$.K' x"),
    ("select s.lower() x from t", "select s.lower() x from (select s || 'a' s from t)"),
    ("select a from t", "select a, unnest(l) e from t"),
    ("select a from t", "select a from t, unnest(l)"),
    ("select e from t, unnest(l) v(e)", "select e from (select l[:1] l from t), unnest(l) v(e)"),
    ("select b from t", "select b from t left join u using (a)"),
    ("select b from t", f"select b from t join {TOTALS.format('')} using (a)"),
    ("select b from t", f"select b from t left join {TOTALS.format('')} x on x.a >= t.a"),
    ("select b from t", f"select b from t left join {TOTALS.format('')} x on x.a = x.a"),
    ("select b from t", "select b from t left join (select distinct a, c from u) using (a)"),
    ("select x.b from t x join t y on x.a < y.a", "select y.b from t x join t y on x.a < y.a"),
    (
        "select b from t left join u on t.a = u.a and c > 7",
        "select b from t left join u on t.a = u.a where c > 7",
    ),
    (
        "select 1 k from t full join u using (a) where b > 5",
        "select 1 k from (from t where b > 5) full join u using (a)",
    ),
    (
        "select coalesce(c, 0) c from t left join u using (a)",
        "select c from t left join (select a, coalesce(c, 0) c from u) using (a)",
    ),
    ("select b from t semi join u using (a)", "select b from t anti join u using (a)"),
    ("select b from t natural join u", "select b from t natural join (select a, c b from u)"),
    ("select b, c from t asof join u on t.b >= u.c", "select b, c from t join u on t.b >= u.c"),
    (
        "select a from t x where exists (from t y where y.a > x.a)",
        "select a from t x where exists (from t y where x.a > y.a)",
    ),
    (
        "select a from t where exists (from u where c = b)",
        "select a from t where exists (from (select c, 0 b from u) where c = b)",
    ),
    (
        "select a from t where a in (select a from u)",
        "select a from t where a in (select c from u)",
    ),
    (
        "select b, m from t, lateral (select max(c) m from u where u.a = t.a)",
        "select b, m from t, lateral (select max(c) m from u)",
    ),
    (
        "select count(*) over () x from t where a > 1",
        "select x from (select a, count(*) over () x from t) where a > 1",
    ),
    ("select a from t where a > 1 limit 2", "select a from (from t limit 2) where a > 1"),
    ("select a from t order by b limit 1", "select a from t order by b nulls first limit 1"),
    ("select a from (from t order by b) limit 1", "select a from (from t order by s) limit 1"),
    ("select list(a) x from (from t order by a)", "select list(a) x from (from t order by a desc)"),
    (
        "select string_agg(s, '' order by a) x from t",
        "select string_agg(s, '' order by b) x from t",
    ),
    ("select a, b from t order by all limit 1", "select b, a from t order by all limit 1"),
    ("select a, b from t order by 1 limit 1", "select b, a from t order by 1 limit 1"),
    (
        "select distinct on (s) a from t order by s, a",
        "select distinct on (s) a from t order by s, a desc",
    ),
    (
        "select sum(b) over (order by a) x from t",
        "select sum(b) over (order by a rows 1 preceding) x from t",
    ),
    (
        "select s from (select distinct * from (select s from t))",
        "select s from (select distinct * from (select s, a from t))",
    ),
    ("select s from t group by s", "select s from t group by rollup (s)"),
    (
        "select s from t group by s having sum(b) > 9",
        "select s from t group by s having sum(a) > 9",
    ),
    ("select 1 k from t", "select 1 k, max(a) m from t"),
    (
        "select a, b from t union all select a, c from u",
        "select a, b from t union all select c, a from u",
    ),
    (
        "select a from (select a from t union select a from u)",
        "select a from (select a, b from t union select a, c from u)",
    ),
    (
        "select a from t union all by name select a from u",
        "select a from t union all by name select c from u",
    ),
    ("select a from t except select a from u", "select a from u except select a from t"),
    (
        "select a from t union select a from u union all select 1",
        "select a from t union all select a from u union select 1",
    ),
    ("select x from (select a, b from t) v(x, y)", "select x from (select b, a from t) v(x, y)"),
    ("select #1 x from (select a, b from t)", "select #1 x from (select b, a from t)"),
    ("select hash(v) x from (select a from t) v", "select hash(v) x from (select a, b from t) v"),
    (
        "select max(columns(*)) from (select a from t)",
        "select max(columns(*)) from (select a + 1 a from t)",
    ),
    ("select v.* from (select {'k': a} v from t)", "select v.* from (select {'k': b} v from t)"),
    ("select * from (values (1), (2)) v(k)", "select * from (values (1), (3)) v(k)"),
    ("select k from range(3) v(k)", "select k from range(4) v(k)"),
    (
        "from (select a, s from t) pivot (count(*) for s in ('x'))",
        "from (select a, s, d from t) pivot (count(*) for s in ('x'))",
    ),
    (
        "unpivot (select s, a, b from t) on a, b into name k value v",
        "unpivot (select s, a, a + 1 b from t) on a, b into name k value v",
    ),
    (
        "from (select s, a, b from t) unpivot (v for k in (a, b))",
        "from (select s, a, b from t) unpivot include nulls (v for k in (a, b))",
    ),
    (
        "select a_1 from (from t join u on b = c)",
        "select a_1 from (from t join (select a + 1 a, c from u) on b = c)",
    ),
    (
        "select a + 1 as n, n * 2 as x from t",
        "select a + 1 as n, n * 2 as x from (select a, b as n from t)",
    ),
]
BREAK = [
    "select gone from t",
    "select t.c from t join u using (a)",
    "select v.a from t",
    "select a from t join u on b = c",
    "select b from t join u on b = c where a > 1",
    "select count(*) x from t join u on b = c group by a",
    "select b from t join u using (b)",
    "select a from t order by gone",
    "select a from t qualify row_number() over (order by gone) = 1",
    "with x as (select gone, a from t) select a from x",
    "select * exclude (gone) from t",
    "select * replace (1 as gone) from t",
    "select a, b from t union all select a from u",
    "select * from t intersect select * from u",
    "select a from t where a in (select * from u)",
    "select a from t where a + 1 in (select a, c from u)",
    "select (select * from u limit 1) x from t",
    "select a, b, count(*) x from t group by a",
    "select a, count(*) x from t",
    "select *, count(*) x from u group by 1, 2",
    "select a from t group by 1, 2",
    "select a, count(*) x from t group by 1, 2",
    "select a from t group by a having b > 1",
    "select a from t group by a order by b",
    "select sum(s) x from t",
    "select s * 2 x from t",
    "select lower(a) x from t",
    "select a from t where s > 1",
    "select a from t where s > d",
    "select coalesce(s, 0) x from t",
    "select case when a > 1 then s else b end x from t",
    "select date_trunc('month', s) x from t",
    "select extract(year from s) x from t",
    "select s + interval 1 day x from t",
    "select date_diff('day', s, d) x from t",
    "select columns('^zz') from t",
    "pivot t on gone using sum(b) group by a",
]
BUILD = [
    "select t.a from t join u on b = c order by a",
    "select t.a as a, count(*) x from t join u on b = c group by 1 order by a",
    "select a from t join u using (a)",
    "select * from t join u on b = c",
    'select "count_star()" as a from (select count(*) from t)',
    "select a + 1 as k, count(*) x from t where k > 1 group by k having x > 0",
    "select upper(s) as s, count(*) x from t group by s",
    "select upper(s) as k, k || '!' as x, count(*) y from t group by 1",
    "select a, sum(b) as b from t group by a having b > 1 order by b",
    "select a, mode(b) x, geomean(b) y, sum(sum(b)) over () z from t group by a",
    "select s, (select max(c) from u where n = s) x from t group by s",
    "select list_filter(l, lambda e: e > 1) x, struct_pack(k := a).k y from t",
    "select rowid as a, current_date as d, date_part('year', d) y, t as whole from t",
    "select e, o from t, unnest(l) with ordinality v(e, o)",
    "select unnest from t, unnest(l)",
    "select k from (select unnest({'k': a}) from t)",
    "select a from t where (a, b) in (select a, c from u) and s = 1::text and d > '2025-01-01'",
    "select col0 from (values (1))",
    "select d + 1 x, d - d y, s || a z, coalesce(s, 'none') w from t",
    "select b from (t join u on t.a = u.a) where u.c > 1",
    "with recursive r(k) as (select 1 union all select k + 1 from r where k < 3) select k from r",
    "with t as (select a + 1 as k from t) select k from t",
    "with "
    + ", ".join(f"c{n} as (from {f'c{n - 1}' if n else 't'})" for n in range(300))
    + " from c299",
]


@cache
def executed(sql):
    with duckdb.connect() as db:
        db.execute("set threads = 1")
        for name, rows in TABLES.items():
            db.execute(f"create table {name} as {rows}")
        try:
            db.execute(f"create table m as {sql}")
        except duckdb.Error:
            return {"m": "breaks"}
        return {"m": read(db, "m")}


def predicted(before, after):
    for folder, sql in (("base", before), ("head", after)):
        project = DbtProject(adapter="duckdb", database="memory", folder=folder)
        for name in TABLES:
            types = executed(f"from {name}")["m"].types
            source = project.source(name, columns=types, schema="main")
            for column in project.catalog[source]["columns"].values():
                column["type"] = types[column["name"]]
        project.model("m", sql, *project.sections["sources"], columns=None)
        project.write()
    return {m.name: m.effect.value for m in lineferry.assess_impact("head", base="base").models}


@pytest.mark.parametrize(
    ("effect", "before", "after"),
    [
        *((None, *pair) for pair in SAME),
        *(("grows", *pair) for pair in GROW),
        *(("changes", *pair) for pair in CHANGE),
        *(("breaks", "select 1 as k", sql) for sql in BREAK),
        *(("changes", "select 'old' as old", sql) for sql in BUILD),
    ],
    ids=lambda value: str(value)[:80],
)
def test_the_prediction_is_what_duckdb_does(effect, before, after):
    assert true_effects(executed(before), executed(after)).get("m") == effect
    assert predicted(before, after).get("m") == effect


@pytest.mark.parametrize("edit", [("", "where c > 7"), ("", "where n = 'p'")])
def test_other_rows_in_a_lookup_change_only_the_values_looked_up(edit):
    before, after = (f"select b, total from t left join {TOTALS.format(e)} using (a)" for e in edit)
    assert predicted(before, after) == {"m": "changes"}
    (model,) = lineferry.assess_impact("head", base="base").models
    assert (model.rows, model.columns) == (False, ("total",))
