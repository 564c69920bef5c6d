import pytest

from lineferry.sql import query_lineage

COLUMNS = {("t",): ["a", "b", "c"], ("u",): ["a", "d"]}


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("select a from t order by b", ""),
        ("select a from t where b > 1", "t.b:filter"),
        (
            "with x as (select b + c as k, a from t) select a from x where k > 1",
            "t.b:filter t.c:filter",
        ),
        ("select c from t join u on b = d", "t.b:join u.d:join"),
        ("select c from t left join u using (a)", "t.a:join u.a:join"),
        ("select c from t natural join u", "t.a:join u.a:join"),
        ("select c from t anti join u on b = d", "t.b:join u.d:join"),
        ("select a, sum(c) from t group by 1, b", "t.a:group t.b:group"),
        ("select a + 1 as k, sum(c) from t group by all", "t.a:group"),
        ("select 1 from t group by rollup (a, b)", "t.a:group t.b:group"),
        ("select sum(c) as s from t having s > 1", "t.c:having"),
        ("select a from t qualify rank() over (order by b) = 1", "t.b:qualify t.b:window"),
        ("select sum(a) over w from t window w as (partition by b)", "t.b:window"),
        ("select a from (select distinct * from u)", "u.a:distinct u.d:distinct"),
        ("select distinct on (b) a from t order by b, c", "t.b:distinct t.c:distinct"),
        ("select c as a from t order by a, b limit 1", "t.b:limit t.c:limit"),
        ("select b from t union all select d from u", ""),
        ("select b from t union all select d from u order by 1 limit 1", "t.b:limit u.d:limit"),
        ("select b from t union select d from u", "t.b:set u.d:set"),
        ("select b from t except all select d from u", "t.b:set u.d:set"),
        ("select c from t where b in (select d from u)", "t.b:filter u.d:filter"),
        ("select exists (select 1 from u where d = b) from t", "t.b:filter u.d:filter"),
        ("select 1 from x, y where k > 1", "x.k:filter y.k:filter"),
        ("select distinct * from x", "x.*:distinct"),
    ],
)
def test_where_a_column_decides_rows(sql, expected):
    uses = query_lineage(sql, platform="duckdb", columns_of=COLUMNS.get).uses
    assert " ".join(f"{each.table[0]}.{each.column}:{each.use}" for each in uses) == expected
