"""A job's SQL beside the datasets and column lineage that its producer found."""

import pytest

from tests.support.events import ATHENA, POSTGRES, SPARK, event, mysql, table, task_event

REDSHIFT = "redshift://main.eu-west-1:5439"


def pg(name, *columns, **facets):
    return table(POSTGRES, f"shop.public.{name}", columns, **facets)


def made_of(**columns):
    def origin(dataset, column, *ways):
        ways = [{"type": "INDIRECT", "subtype": way} for way in ways]
        name = {key: dataset[key] for key in ("namespace", "name")}
        return name | {"field": column, "transformations": ways}

    fields = {name: {"inputFields": [origin(*e) for e in each]} for name, each in columns.items()}
    return {"fields": fields}


@pytest.mark.parametrize(
    ("dialect", "query", "read", "written"),
    [
        (
            "redshift",
            "COPY dw.raw.a FROM 's3://lake/a/dt=2026-01-15/' IAM_ROLE default",
            "s3:lake/a",
            "redshift:dw.raw.a",
        ),
        (
            "redshift",
            "UNLOAD ('select * from dw.raw.a') TO 's3://lake/out/2026/01/15/' IAM_ROLE default",
            "redshift:dw.raw.a",
            "s3:lake/out",
        ),
        (
            "snowflake",
            "COPY INTO DW.RAW.A FROM 'gcs://lake/a/'",
            "gcs:lake/a",
            "snowflake:dw.raw.a",
        ),
        (
            "bigquery",
            "LOAD DATA INTO `my-p.raw.a` FROM FILES (format='CSV', uris=['gs://lake/a/*.csv'])",
            "gcs:lake/a",
            "bigquery:my-p.raw.a",
        ),
        (
            "athena",
            "CREATE EXTERNAL TABLE raw.a (id int) LOCATION 's3://lake/a/'",
            "s3:lake/a",
            "athena:raw.a",
        ),
        (
            "snowflake",
            "MERGE INTO dw.m.t USING dw.r.s ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = s.n",
            "snowflake:dw.r.s",
            "snowflake:dw.m.t",
        ),
    ],
)
def test_sql_alone_gives_lineage(graph, dialect, query, read, written):
    graph.take(task_event(sql={"query": query, "dialect": dialect}))
    assert (graph.inputs, graph.outputs, graph.notices) == ({read}, {written}, "")
    assert graph.updated == {written}


def test_a_temporary_table_is_no_table_and_columns_pass_through_it(graph):
    query = """create temp table spend as select sum(amount) as spent from orders;
               insert into top (total) select spent from spend"""
    top = pg("top", columnLineage=made_of(total=[(pg("spend"), "spent")]))
    graph.take(
        task_event(
            "COMPLETE", 1, [pg("orders"), pg("spend")], [pg("spend"), top], sql={"query": query}
        )
    )
    assert graph.tables == {"postgres:shop.public.orders", "postgres:shop.public.top"}
    assert graph.columns == {"orders.amount > top.total"}


def test_the_default_database_fills_in_unqualified_names_only(graph):
    listed = [table(ATHENA, "AwsDataCatalog.mart.a")]
    query = "insert into a select * from raw.b join c using (id)"
    graph.take(task_event(outputs=listed, sql={"query": query}))
    assert (graph.inputs, graph.outputs) == ({"athena:raw.b", "athena:mart.c"}, {"athena:mart.a"})


def test_a_name_that_nothing_completes_is_reported(graph):
    listed = [table(REDSHIFT, "dw.mart.a")]
    graph.take(task_event(outputs=listed, sql={"query": "insert into dw.mart.a select * from b"}))
    assert graph.inputs == set()
    assert (
        f"b: the name is incomplete; set `database` and `schema` for `{REDSHIFT}`" in graph.notices
    )


@pytest.mark.parametrize(
    ("listed", "typed", "stored"),
    [
        ("Orders", "Orders", "orders"),
        ("orders", '"Orders"', "Orders"),
        ("ORDERS", "orders", "orders"),
    ],
)
def test_the_folding_rule_settles_letter_case(graph, listed, typed, stored):
    graph.take(task_event(inputs=[pg(listed)], sql={"query": f"select 1 from {typed}"}))
    assert graph.tables == {f"postgres:shop.public.{stored}"}


def test_the_schemas_spelling_holds_even_if_only_one_event_has_it(graph):
    sql = {"query": "insert into b (region) select region from a"}
    graph.take(task_event("START", 1, [mysql("a")], [mysql("b")], sql=sql))
    graph.take(task_event("COMPLETE", 2, [mysql("a", "Region")], [mysql("b", "REGION")], sql=sql))
    assert graph.columns == {"a.Region > b.REGION"}


def test_a_star_is_spelt_out_from_the_events_schemas(graph):
    sql = {"query": "insert into b select * from a"}
    graph.take(task_event("COMPLETE", 1, [pg("a", "x", "y")], [pg("b", "p", "q")], sql=sql))
    assert graph.columns == {"a.x > b.p", "a.y > b.q"}


def test_column_lineage_leaves_out_what_only_chooses_rows(graph):
    source = mysql("a", "Amount")
    origins = [(source, "amount"), (source, "kind", "CONDITIONAL"), (source, "day", "FILTER")]
    graph.take(event(inputs=[source], outputs=[mysql("b", columnLineage=made_of(total=origins))]))
    assert graph.columns == {"a.Amount > b.total", "a.kind > b.total"}


def test_sparks_sql_is_not_read_because_it_names_views(graph):
    sql = {"query": "insert into shop.b select * from shop.some_view"}
    graph.take(event("COMPLETE", 1, [mysql("a")], [mysql("b")], producer=SPARK, sql=sql))
    assert graph.inputs == {"mysql:shop.a"}


def test_sql_that_is_not_understood_leaves_the_producers_lineage(graph):
    graph.take(task_event("COMPLETE", 1, [pg("a")], [pg("a")], sql={"query": "call refresh(a)"}))
    assert graph.inputs == graph.outputs == {"postgres:shop.public.a"}
    assert "etl.load: its SQL was not all traced" in graph.notices
