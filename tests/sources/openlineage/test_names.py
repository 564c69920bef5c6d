"""One table, one URN; and the URNs of flows, jobs and runs, which never change."""

import pytest

from lineferry.model import Job, Run, Table
from tests.support.events import (
    ATHENA,
    POSTGRES,
    SPARK,
    declared,
    event,
    ingest_events,
    job_urn,
    listener_event,
    mysql,
    table,
    task_event,
    task_urn,
)
from tests.support.recipes import dataset, write_settings

GLUE = "arn:aws:glue:ap-northeast-2:123456789012"
ABFSS = "abfss://raw@acme.dfs.core.windows.net"

NAMESPACES = [
    (ATHENA, "AwsDataCatalog.Mart.KPI", "athena:mart.kpi"),
    (GLUE, "table/mart/kpi", "glue:mart.kpi"),
    ("snowflake://acme-prod", "DB.PUBLIC.ORDERS", "snowflake:db.public.orders"),
    ("redshift://main.eu-west-1:5439", "dw.public.Orders", "redshift:dw.public.orders"),
    (POSTGRES, "shop.public.Orders", "postgres:shop.public.Orders"),
    ("jdbc:postgresql://pg:5432", "shop.public.주문", "postgres:shop.public.주문"),
    ("mysql://db:3306", "shop.a, (b)", "mysql:shop.a%2C %28b%29"),
    ("bigquery", "my-project.web.events_20260115", "bigquery:my-project.web.events"),
    ("sqlserver://db:1433;password=x", "dw.dbo.T", "mssql:dw.dbo.T"),
    ("kafka://broker:9092", "orders.v1", "kafka:orders.v1"),
    ("s3://lake", "in/x", "s3:lake/in/x"),
    ("gs://lake", "in/x", "gcs:lake/in/x"),
    ("s3a://lake/", "/in/x/dt=2026-01-15/part-0.parquet", "s3:lake/in/x"),
    ("s3://lake", "logs/2026/01/15/a.gz", "s3:lake/logs"),
    ("s3://lake", "/", "s3:lake"),
    ("s3://lake", "s3://lake/in/x", "s3:lake/in/x"),
    ("s3://lake", "in/dt={{ ds }}/a", "s3:lake/in"),
    (ABFSS, "in/x/dt=2026-01-15/a.csv", "abs:raw/in/x"),
    ("unitycatalog://acme", "Main.Sales.Orders", "databricks:main.sales.orders"),
    ("fabric-warehouse://acme", "dw.dbo.T", "mssql:dw.dbo.T"),
    ("bigquery", "example.com:shop.web.events", "bigquery:example.com:shop.web.events"),
    (POSTGRES, r"shop.public.v1\.orders", "postgres:shop.public.v1.orders"),
    ("file", "/data/x.csv", "file:/data/x.csv"),
    ("hdfs://node:8020", "/data/x", "hdfs:/data/x"),
]

DECLARATIONS = [
    ({"uri": "postgres://pg:5432/shop/public/orders"}, "postgres:shop.public.orders"),
    ({"uri": "snowflake://Acme/DB/PUBLIC/ORDERS"}, "snowflake:db.public.orders"),
    ({"uri": "mysql://db:3306/shop/%EC%A3%BC%EB%AC%B8"}, "mysql:shop.주문"),
    ({"uri": "bigquery://my-project/web/events"}, "bigquery:my-project.web.events"),
    ({"uri": f"{ATHENA}/AwsDataCatalog/mart/kpi"}, "athena:mart.kpi"),
    ({"uri": "athena://mart.kpi"}, "athena:mart.kpi"),
    ({"uri": "s3://lake/in/x/"}, "s3:lake/in/x"),
    ({"uri": f"{ABFSS}/in/x"}, "abs:raw/in/x"),
    ({"uri": "file:///data/x.csv"}, "file:/data/x.csv"),
    ({"uri": "kafka://broker:9092/orders.v1"}, "kafka:orders.v1"),
    ({"uri": "x-crm://eu/accounts"}, "x-crm:eu/accounts"),
    ({"uri": "kpi_ready"}, "airflow:kpi_ready"),
    ({"platform": "athena", "name": "AwsDataCatalog.Mart.KPI"}, "athena:mart.kpi"),
    ({"platform": "athena", "name": "mart.kpi", "platformInstance": "kr"}, "athena:kr.mart.kpi"),
    ({"platform": "s3", "name": "lake/in/dt=1/a"}, "s3:lake/in"),
    ({"platform": "SAP", "name": "ERP.Mara"}, "SAP:ERP.Mara"),
    ({"urn": dataset("athena", "Mart.KPI")}, "athena:Mart.KPI"),
]


@pytest.mark.parametrize(("namespace", "name", "expected"), NAMESPACES)
def test_a_namespace_and_a_name(graph, namespace, name, expected):
    graph.take(event(inputs=[table(namespace, name)]))
    assert (graph.inputs, graph.notices) == ({expected}, "")


@pytest.mark.parametrize(("facet", "expected"), DECLARATIONS)
def test_a_declared_inlet(graph, facet, expected):
    graph.take(listener_event(inputs=[declared(**facet)]))
    assert (graph.tables, graph.notices) == ({expected}, "")


def test_the_settings_apply_on_every_route(graph):
    write_settings(
        env="DEV",
        connections={
            POSTGRES: {"instance": "eu", "database": "shop"},
            GLUE: {"platform": "athena"},
        },
        aliases={"mysql:shop.old": "mysql:shop.new"},
    )
    graph.take(
        task_event(
            inputs=[table(POSTGRES, "public.a"), table(GLUE, "table/mart/kpi")],
            sql={"query": "insert into public.b select * from public.a"},
        ),
        listener_event(
            inputs=[
                declared(uri=f"{POSTGRES}/shop/public/a"),
                declared(platform="mysql", name="shop.old"),
                declared(urn=dataset("mysql", "shop.old", "DEV")),
            ]
        ),
    )
    assert {*graph.job.inputs, *graph.job.outputs} == {
        dataset("postgres", "eu.shop.public.a", "DEV"),
        dataset("postgres", "eu.shop.public.b", "DEV"),
        dataset("athena", "mart.kpi", "DEV"),
        dataset("mysql", "shop.new", "DEV"),
    }


def test_an_incomplete_name_is_reported_with_the_setting_that_completes_it(graph):
    graph.take(event(inputs=[table(POSTGRES, "public.orders"), mysql("a")]))
    assert graph.inputs == {"mysql:shop.a"}
    assert (
        f"public.orders: the name is incomplete; set `database` for `{POSTGRES}`" in graph.notices
    )


@pytest.mark.parametrize(
    ("facet", "said"),
    [
        ({"urn": "urn:li:tag:x"}, "must be a dataset"),
        ({"platform": "mysql", "name": "a.b", "env": "LIVE"}, "no env `LIVE`"),
        ({"platform": "mysql"}, "needs a platform and a name"),
        ({"platform": "s3", "name": "/"}, "needs both a namespace and a name"),
        ({"uri": "s3://"}, "needs both a namespace and a name"),
    ],
)
def test_a_bad_inlet_costs_only_itself(graph, facet, said):
    graph.take(listener_event(inputs=[declared(**facet), mysql("a")]))
    assert graph.inputs == {"mysql:shop.a"}
    assert said in graph.notices


def test_an_incomplete_inlet_keeps_the_urn_that_datahubs_plugin_gave_it(graph):
    graph.take(listener_event(inputs=[declared(platform="postgres", name="public.orders")]))
    assert graph.inputs == {"postgres:public.orders"}
    assert "kept as typed" in graph.notices


@pytest.mark.parametrize(
    ("link", "expected"),
    [
        (("hive://metastore:9083", "mart.kpi"), "hive:mart.kpi"),
        (("s3://lake/warehouse", "spark_catalog.mart.kpi"), "hive:mart.kpi"),
        ((GLUE, "table/mart/kpi"), "glue:mart.kpi"),
        (("s3://other", "copy/kpi"), "s3:lake/warehouse/kpi"),
    ],
)
def test_a_spark_path_is_its_catalog_table(graph, link, expected):
    links = {"identifiers": [{"namespace": link[0], "name": link[1], "type": "TABLE"}]}
    graph.take(event(outputs=[table("s3://lake", "warehouse/kpi", symlinks=links)], producer=SPARK))
    assert graph.tables == {expected}


def test_an_athena_table_is_not_renamed_after_its_files(graph):
    links = {"identifiers": [{"namespace": "s3://lake", "name": "kpi.v2", "type": "TABLE"}]}
    graph.take(event(outputs=[table(ATHENA, "AwsDataCatalog.mart.kpi", symlinks=links)]))
    assert graph.tables == {"athena:mart.kpi"}


def test_only_the_rendered_name_of_a_template_is_a_table(graph):
    raw = [mysql("events_{{ ds_nodash }}"), table("s3://lake", "out/{{ params.region }}/a")]
    assert "its name is a template" in graph.take(task_event(outputs=raw)).notices
    rendered = [mysql("events_20260115"), declared(uri="s3://lake/out/kr/a")]
    graph.take(listener_event(outputs=rendered))
    assert graph.tables == {"mysql:shop.events_20260115", "s3:lake/out/kr/a"}


def test_a_tasks_urns_are_fixed(graph):
    graph.take(task_event(task="group.load", dag="etl.v2", attempt=2, index=3))
    assert graph.job.urn == task_urn("group.load", "etl.v2")
    assert graph.run.urn == "urn:li:dataProcessInstance:ce4373ce7b6e21e27c69c0caaa35301a"
    assert graph.run.parent == "urn:li:dataProcessInstance:d70096f375416abf675e14d893d66ac9"


def test_each_try_mapped_instance_and_cluster_has_its_own_run(graph):
    others = [{"attempt": 2}, {"index": 0}, {"dag_run": "day-2"}, {"ours": {"cluster": "eu"}}]
    graph.take(task_event(), listener_event(index=-1), *(task_event(**each) for each in others))
    assert len(graph.all(Run)) == 5


def test_the_cluster_comes_from_the_recipe_then_the_listener_then_the_settings(hub):
    write_settings(airflow={"cluster": "usual", "platform_instance": "kr"})
    ingest_events([task_event(task="a"), task_event(task="b", ours={"cluster": "own"})], hub)
    ingest_events([task_event(task="c", ours={"cluster": "own"})], hub, cluster="given")
    assert hub.urns("dataJob") == {
        task_urn(task, "kr.etl", cluster)
        for task, cluster in [("a", "usual"), ("b", "own"), ("c", "given")]
    }


def test_another_producers_job_keeps_its_urn_whichever_facets_an_event_has(graph):
    rich = {"jobType": {"integration": "SPARK"}, "producer": SPARK}
    graph.take(event("START", 1, job="app.save", **rich), event(job="app.save"))
    assert graph.the(Job).urn == job_urn("app.save")
    assert graph.run.urn == "urn:li:dataProcessInstance:1"


def test_tags_and_owners_may_be_names_or_urns_of_their_own_kind(graph):
    tags = [{"key": "urn:li:tag:pii"}, {"key": "tier", "value": 1}, {"key": "urn:li:domain:x"}]
    owners = [{"name": name} for name in ("urn:li:corpGroup:bi", "user:kim", "Lee, J", "***")]
    labels = graph.take(event(tags={"tags": tags}, ownership={"owners": owners})).job.labels
    assert set(labels.tags) == {
        f"urn:li:tag:{name}" for name in ("pii", "tier:1", "urn:li:domain:x")
    }
    assert {owner.urn.removeprefix("urn:li:") for owner in labels.owners} == {
        "corpGroup:bi",
        "corpuser:kim",
        "corpuser:Lee%2C J",
    }


def test_snowflake_columns_are_lowered_like_its_connectors(graph):
    graph.take(event(inputs=[table("snowflake://acme", "DB.S.T", ["ID"])]))
    assert [column.name for column in graph.the(Table).columns] == ["id"]


@pytest.mark.parametrize(
    ("catalog", "platform"), [("unity-catalog", "databricks"), ("http://rest:8181", "iceberg")]
)
def test_a_path_with_a_link_to_its_catalog(graph, catalog, platform):
    link = {"namespace": catalog, "name": "main.sales.orders", "type": "TABLE"}
    graph.take(event(inputs=[table("s3://lake", "t", symlinks={"identifiers": [link]})]))
    assert (graph.inputs, graph.notices) == ({f"{platform}:main.sales.orders"}, "")


def test_sparks_jdbc_name_has_the_database_and_lacks_the_schema(graph):
    write_settings(connections={POSTGRES: {"database": "shop", "schema": "public"}})
    graph.take(event(inputs=[table(POSTGRES, "shop.orders")], producer=SPARK))
    assert graph.inputs == {"postgres:shop.public.orders"}


def test_a_jobs_lineage_facet_gives_its_tables_and_columns(graph):
    def named(name, **more):
        return {"type": "DATASET", "namespace": POSTGRES, "name": f"shop.public.{name}", **more}

    fields = {"total": {"inputs": [named("a", field="amount"), {"type": "JOB"}]}}
    entries = [
        named("t", inputs=[named("b")], fields=fields),
        {"type": "JOB", "inputs": [named("c")]},
    ]
    graph.take(event(lineage={"entries": entries}))
    assert graph.inputs == {f"postgres:shop.public.{name}" for name in "abc"}
    assert (graph.outputs, graph.columns) == ({"postgres:shop.public.t"}, {"a.amount > t.total"})
