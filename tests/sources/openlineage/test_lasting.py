"""What does not last makes no dataset; renames, drops and overlapping runs lose no edge."""

from itertools import permutations

import pytest

from lineferry.model import Job, Run, Table
from lineferry.naming import urns
from lineferry.sources.openlineage.rounds import RECENT_ROUNDS
from tests.support.events import MYSQL, POSTGRES, SPARK, event, mysql, table, task_event
from tests.support.recipes import write_settings

HEX = "3f" * 20
ANONYMOUS = ("bigquery", f"shop._{HEX}.anon{HEX}")


def made_from(source, **columns):
    origin = {"namespace": source[0], "name": source[1]}
    fields = {new: {"inputFields": [origin | {"field": old}]} for new, old in columns.items()}
    return {"columnLineage": {"fields": fields}}


def renamed(old, new):
    before = {"namespace": MYSQL, "name": f"shop.{old}"}
    change = {"lifecycleStateChange": "RENAME", "previousIdentifier": before}
    return mysql(new, "id", lifecycleStateChange=change)


def dropped(name):
    return mysql(name, lifecycleStateChange={"lifecycleStateChange": "DROP"})


def names(datasets):
    return {urns.readable_name(urn).removeprefix("shop.") for urn in datasets}


def edges(graph):
    return {job.name: (names(job.inputs), names(job.outputs)) for job in graph.all(Job)}


def in_every_order(new_graph, events):
    for order in permutations(events):
        one_by_one = new_graph()
        for each in order:
            one_by_one.take(each)
        yield one_by_one
    yield new_graph().take(*events)


@pytest.mark.parametrize(
    "output",
    [
        table(*ANONYMOUS),
        table("bigquery", f"shop._script{HEX}.totals"),
        table("bigquery", "shop._SESSION.totals"),
        table("bigquery", f"shop.raw._sbc_{HEX[:32]}"),
        table("snowflake://acme", "SHOP.SALES.ORDERS__DBT_TMP"),
        table("snowflake://acme", "SHOP.SALES.SNOWPARK_TEMP_TABLE_X1"),
        table(POSTGRES, "shop.pg_temp_3.totals"),
        table("mssql://db:1433", "Shop.dbo.#totals"),
        table("s3://lake", "orders/_temporary/0/task_1"),
        table("s3://lake", "orders/.spark-staging-1b2c"),
        table("hdfs://node:8020", "/wh/t/.hive-staging_hive_2026-01-15_1/-ext-10000"),
        table("gs://lake", ".spark-bigquery-local-1-2"),
        table("inmemory://", "frame"),
        mysql("totals", datasetType={"datasetType": "JOB_OUTPUT", "subType": "TEMPORARY"}),
        table(POSTGRES, "None.public.totals"),
        table("mssql://db:1433", "Shop..Totals"),
        table(MYSQL, "shop.None"),
        table(MYSQL, "unknown"),
        table("s3://None", "totals"),
    ],
    ids=lambda output: output["name"][:30],
)
def test_what_is_no_lasting_table_makes_no_dataset(graph, output):
    graph.take(event(inputs=[mysql("a")], outputs=[output]))
    assert (graph.tables, graph.outputs, graph.updated) == ({"mysql:shop.a"}, set(), set())
    assert graph.run.outputs == ()
    assert "skipped" in graph.notices


@pytest.mark.parametrize(
    "output",
    [
        table("bigquery", "shop._staging.anonymous_users"),
        table("s3://lake", "staging/temporary_workers"),
        table(POSTGRES, "shop.staging.tmp_orders"),
        table(MYSQL, "shop.selection"),
        table(MYSQL, "shop.unknown"),
        table("kafka://broker:9092", "unknown.events"),
    ],
    ids=lambda output: output["name"],
)
def test_a_name_that_only_looks_like_one_is_a_dataset(graph, output):
    graph.take(event(outputs=[output]))
    assert (len(graph.outputs), graph.notices) == (1, "")


def test_a_placeholder_is_a_missing_part(graph):
    write_settings(connections={POSTGRES: {"database": "shop"}})
    graph.take(event(inputs=[table(POSTGRES, "None.public.a"), table("spark://db", "None.raw.b")]))
    assert graph.inputs == {"postgres:shop.public.a", "spark:raw.b"}


@pytest.mark.parametrize("front", ["", "shop."])
def test_a_query_in_place_of_a_name_gives_the_tables_that_it_reads(graph, front):
    query = (MYSQL, f"{front}(select id as n from shop.people where email = 'a@example.com') t")
    output = mysql("b", **made_from(query, id="n"))
    graph.take(event(inputs=[table(*query, ["n"])], outputs=[output], producer=SPARK))
    assert graph.tables == {"mysql:shop.people", "mysql:shop.b"}
    assert (graph.inputs, graph.columns) == ({"mysql:shop.people"}, {"people.id > b.id"})


def test_a_query_that_cannot_be_read_is_reported_without_its_text(graph):
    graph.take(event(inputs=[table(MYSQL, "(select from where 'a@example.com' ((")]))
    assert graph.tables == set()
    assert "a query stands for" in graph.notices
    assert "example.com" not in graph.notices


def test_lineage_passes_from_job_to_job_through_an_anonymous_result(new_graph):
    result = table(*ANONYMOUS, **made_from((MYSQL, "shop.a"), n="id"))
    query = event(at=1, inputs=[mysql("a")], outputs=[result], job="query")
    output = mysql("b", **made_from(ANONYMOUS, total="n"))
    copy = event(at=2, inputs=[table(*ANONYMOUS)], outputs=[output], job="copy", run="2")
    for graph in in_every_order(new_graph, [query, copy]):
        assert edges(graph) == {"query": ({"a"}, set()), "copy": ({"a"}, {"b"})}
        (lineage,) = (each for job in graph.all(Job) for each in job.column_lineage)
        assert [each.columns for each in lineage.upstreams] == [(("id", "total"),)]


def build(at, run, **more):
    output = mysql("orders_new", **made_from((MYSQL, "shop.raw"), id="id"))
    return event(at=at, inputs=[mysql("raw")], outputs=[output], run=run, **more)


def test_a_job_that_builds_a_table_and_then_renames_it_writes_the_last_name(new_graph):
    rename = event(at=2, outputs=[renamed("orders_new", "orders")], run="2")
    for events in ([build(1, "1"), rename], [build(1, "1"), rename, build(3, "3")]):
        for graph in in_every_order(new_graph, events):
            assert edges(graph) == {"nightly": ({"raw"}, {"orders"})}
            assert graph.columns == {"raw.id > orders.id"}


def test_another_jobs_rename_continues_the_path(graph):
    swap = event(at=2, outputs=[renamed("orders_new", "orders")], job="swap", run="2")
    assert edges(graph.take(build(1, "1"), swap)) == {
        "nightly": ({"raw"}, {"orders_new"}),
        "swap": ({"orders_new"}, {"orders"}),
    }


def test_only_the_last_rename_to_a_name_counts(graph):
    graph.take(*(event(at=n, outputs=[renamed(f"t{n}", "t")], run=str(n)) for n in (1, 2, 3)))
    assert edges(graph) == {"nightly": ({"t3"}, {"t"})}


@pytest.mark.parametrize("change", [renamed("orders_new", "orders"), dropped("orders_new")])
def test_a_failed_rename_or_drop_changes_nothing(graph, change):
    graph.take(build(1, "1"), event("FAIL", 2, outputs=[change], run="2"))
    assert edges(graph) == {"nightly": ({"raw"}, {"orders_new"})}


def test_a_drop_makes_no_output(graph):
    graph.take(event(outputs=[dropped("old")]))
    assert (graph.all(Table), graph.outputs, graph.the(Run).outputs) == ([], set(), ())


def test_a_drop_ends_its_table_and_leaves_the_jobs_other_edges(new_graph):
    both = event(at=1, inputs=[mysql("a")], outputs=[mysql("b"), mysql("c")])
    for graph in in_every_order(new_graph, [both, event(at=2, outputs=[dropped("c")], run="2")]):
        assert edges(graph) == {"nightly": ({"a"}, {"b"})}


def test_a_table_that_is_dropped_and_made_again_is_an_output(new_graph):
    events = [event("RUNNING", 1, outputs=[dropped("b")]), event(at=2, outputs=[mysql("b")])]
    for graph in in_every_order(new_graph, events):
        assert graph.outputs == graph.updated == {"mysql:shop.b"}


def run(name, began, ended):
    tables = {"inputs": [mysql(f"in_{name}")], "outputs": [mysql(f"out_{name}")], "run": name}
    return [event("START", began, **tables), event("COMPLETE", ended, **tables)]


@pytest.mark.parametrize("second", [(2, 3), (2, 9)], ids=["within", "across"])
def test_runs_that_overlap_both_keep_their_edges(new_graph, second):
    for graph in in_every_order(new_graph, run("a", 1, 5) + run("b", *second)):
        assert edges(graph) == {"nightly": ({"in_a", "in_b"}, {"out_a", "out_b"})}
    assert edges(graph.take(*run("c", 20, 21))) == {"nightly": ({"in_c"}, {"out_c"})}


def test_many_runs_at_once_all_keep_their_edges(graph):
    count = RECENT_ROUNDS * 2
    starts, ends = zip(*(run(str(n), n, 100 + n) for n in range(count)), strict=True)
    for each in starts + ends:
        graph.take(each)
    assert len(graph.inputs) == count


def test_a_run_that_has_not_ended_keeps_its_edges_for_a_day(graph):
    graph.take(run("a", 1, 0)[0], *run("b", 2, 3))
    assert names(graph.job.inputs) == {"in_a", "in_b"}
    assert names(graph.take(*run("c", 90_000, 90_001)).job.inputs) == {"in_c"}


def test_a_task_that_is_cleared_later_does_not_overlap_the_days_between(graph):
    graph.take(
        task_event(at=1, inputs=[mysql("a")]),
        task_event(at=10, inputs=[mysql("b")], dag_run="day-2"),
        task_event(at=20, inputs=[mysql("a")], attempt=2),
    )
    assert graph.inputs == {"mysql:shop.a"}
