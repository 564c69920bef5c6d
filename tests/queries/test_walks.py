import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lineferry.model import Retirement, Run, RunOutcome, Statement
from lineferry.queries import Catalog, UnknownNameError, open_catalog
from lineferry.queries.reachability import first_failures
from lineferry.store import Store
from tests.queries import shop
from tests.queries.shop import BOARD, LOAD, MYSQL, PAID, RAW, REVENUE, STAGED, job, made_from, model
from tests.support.facts import reads, table
from tests.support.recipes import dataset, submit_facts


def walk(direction, start, **options):
    with open_catalog() as catalog:
        return getattr(catalog, direction)(start, **options)


def depths(answer):
    return {step.urn: step.depth for step in answer.steps}


def test_upstream_crosses_dbt_and_airflow_with_each_model_folded_into_its_table():
    submit_facts(shop.shop())
    assert depths(walk("upstream", "revenue")) == {PAID: 1, STAGED: 2, RAW: 3, LOAD: 4, MYSQL: 5}
    assert depths(walk("upstream", shop.DBT_REVENUE, depth=2)) == {PAID: 1, STAGED: 2}


def test_downstream_carries_health_owners_and_tags():
    submit_facts(shop.failing_shop())
    steps = {step.urn: step for step in walk("downstream", MYSQL).steps}
    assert [steps[urn].health for urn in (LOAD, RAW, PAID, REVENUE)] == [
        *(None, "fail", "unchecked", "pass")
    ]
    assert (steps[REVENUE].owners, steps[REVENUE].tags) == (("mina",), ("finance",))
    assert (steps[LOAD].kind, steps[LOAD].owners) == ("task", ("platform",))
    assert (steps[BOARD].kind, steps[BOARD].name) == ("dashboard", "Weekly")


def test_a_seed_that_is_also_a_source_is_one_node():
    seed = dataset("dbt", "dw.raw.seeded")
    submit_facts([*shop.shop(), model(seed, RAW, made_from(RAW, seed, copy=True))])
    assert depths(walk("upstream", "stg_orders")) == {RAW: 1, LOAD: 2, MYSQL: 3}


def test_an_edge_stays_until_its_last_subject_takes_it_back():
    submit_facts([reads("one", "b", "a"), reads("two", "b", "a"), reads("keeps b", "c", "b")])
    assert len(walk("upstream", "b").steps[0].reached_from) == 1
    submit_facts([Retirement("one")])
    assert depths(walk("upstream", "b")) == {table("a"): 1}
    submit_facts([Retirement("two")])
    assert depths(walk("upstream", "b")) == {}


def test_task_order_is_followed_only_where_data_must_have_passed_by_hand():
    submit_facts(
        [
            job("start"),
            job("extract", inputs=[table("a")], after=["start"]),
            job("clean", after=["extract"]),
            job("store", outputs=[table("b")], after=["clean"]),
            job("notify", after=["extract"]),
            job("unrelated", [table("x")], [table("y")], after=["store", "extract"]),
        ]
    )
    names = ["nightly.extract", "nightly.clean", "nightly.store", "shop.public.b"]
    assert [step.name for step in walk("downstream", "a").steps] == names
    assert [step.name for step in walk("upstream", "b").steps] == [*names[2::-1], "shop.public.a"]
    assert [step.name for step in walk("upstream", "y").steps][1:] == ["shop.public.x"]


def test_a_failed_run_shows_until_another_ends(cli):
    failed = Run("urn:li:dataProcessInstance:1", LOAD, "1", 1, 2, RunOutcome.FAILURE)
    submit_facts(
        [*shop.shop(), failed, Run("urn:li:dataProcessInstance:2", LOAD, "2", started_at=3)]
    )
    assert "airflow task  last run failed" in cli("upstream", "revenue").stdout
    submit_facts([Run("urn:li:dataProcessInstance:2", LOAD, "2", 3, 4, RunOutcome.SUCCESS)])
    assert "failed" not in cli("upstream", "revenue").stdout


def test_a_column_is_followed_through_renames_letter_case_and_tasks():
    submit_facts(shop.shop())
    up = walk("upstream", "revenue", column="TOTAL")
    assert [(step.urn, step.column, step.task) for step in up.steps] == [
        (PAID, "amount", None),
        (STAGED, "amount", None),
        (RAW, "amount", None),
        (MYSQL, "Amount", "nightly.load"),
    ]
    down = walk("downstream", MYSQL, column="amount")
    assert (down.steps[-1].urn, down.steps[-1].column) == (REVENUE, "total")
    assert len(walk("downstream", MYSQL, column="amount", depth=2).steps) == 2


def test_a_column_walk_owns_up_to_what_it_cannot_see_through(cli):
    submit_facts([*shop.shop(), job("export", [STAGED], [table("copy")])])
    answer = walk("downstream", "stg_orders", column="day")
    assert {node.name for node in answer.untraced} == {"Weekly", "nightly.export"}
    printed = cli("downstream", "stg_orders", "--column", "day", "--json")
    assert "may also use it: Weekly, nightly.export" in printed.stderr
    assert [each["column"] for each in json.loads(printed.stdout)] == ["day", "day"]


def test_an_unknown_column_lists_the_known_ones():
    submit_facts(shop.shop())
    with pytest.raises(UnknownNameError) as raised:
        walk("upstream", "revenue", column="totl")
    assert raised.value.candidates == ("total", "day")


def test_json_is_a_list_with_urn_and_depth(cli):
    submit_facts(shop.shop())
    listed = json.loads(cli("downstream", "revenue", "--json").stdout)
    assert [(each["urn"], each["depth"]) for each in listed] == [(BOARD, 1)]


def test_the_tree_shows_a_diamond_and_a_cycle_once(cli):
    submit_facts(
        [
            reads("1", "b", "a"),
            reads("2", "c", "a"),
            reads("3", "d", "b", "c"),
            reads("4", "a", "d"),
        ]
    )
    assert cli("downstream", "a").stdout.replace("  postgres  ○ unchecked", "").splitlines() == [
        "shop.public.a",
        "├─ shop.public.b",
        "│  └─ shop.public.d",
        "│     └─ shop.public.a (shown elsewhere)",
        "└─ shop.public.c",
        "   └─ shop.public.d (shown elsewhere)",
        "",
        "Downstream: 3 tables",
    ]


@pytest.mark.slow
def test_a_deep_ladder_gives_a_short_tree_that_still_names_a_far_failure(cli):
    rungs = [
        reads(f"{side}{n}", f"{side}{n}", f"l{n - 1}", f"r{n - 1}")
        for n in range(1, 1100)
        for side in "lr"
    ]
    submit_facts([*rungs, *shop.checked(table("l0"), "rows", "fail")])
    lines = cli("upstream", "l1099").stdout.splitlines()
    assert len(lines) < 100
    assert lines[-2:] == ["Upstream: 2,198 tables", "Failing: shop.public.l0"]
    assert "and 2,148 more" in lines[-4]


def test_downstream_of_a_failure_says_what_is_at_risk_and_whose_it_is(cli):
    submit_facts(shop.failing_shop())
    printed = cli("downstream", "orders_v2").stdout
    assert "At risk: 3 tables, 1 dashboard\nTheir owners: joon, mina" in printed


def test_mermaid_points_downstream_whichever_way_the_walk_went(cli):
    submit_facts([reads("1", "b", "a")])
    assert cli("upstream", "b", "--mermaid").stdout.splitlines() == [
        "flowchart LR",
        '  n0["shop.public.b<br>postgres, unchecked"]',
        '  n1["shop.public.a<br>postgres, unchecked"]',
        "  n1 --> n0",
    ]
    assert "n0 --> n1" in cli("downstream", "a", "--mermaid").stdout


def test_a_hostile_name_stays_text_in_the_terminal_and_in_mermaid(cli):
    submit_facts([reads("1", "b", 'x"]\x1b]0;hi\x07\nclick n0 <img> `%%{init}')])
    for command in (["upstream", "b"], ["status"], ["gate", "b", "--upstream"], ["status", "init"]):
        output = cli(*command).output
        assert "click n0" in output
        assert not {"\x1b", "\x07"} & set(output)
    label = cli("upstream", "b", "--mermaid").stdout.splitlines()[2]
    assert not set('"<>`%{]') & set(label[len('  n1["') : label.index("<br>")])


def test_reading_neither_creates_a_store_nor_waits_for_a_writer(cli, workspace):
    empty = cli("upstream", "a")
    assert (empty.exit_code, "is empty" in empty.stderr) == (2, True)
    assert not (workspace / "home").exists()
    submit_facts(shop.shop())
    with Store.open(workspace / "home") as store, store.transaction(keep=False):
        store.db.execute("DELETE FROM edges")
        assert len(walk("upstream", "revenue").steps) == 5
        assert Catalog(store).upstream("revenue").steps == ()


def test_an_open_catalog_keeps_its_moment_and_holds_no_writer_up():
    submit_facts(shop.shop())
    with open_catalog() as catalog:
        assert not catalog.is_empty
        submit_facts([Statement(BOARD, ())])
        assert depths(catalog.downstream("revenue")) == {BOARD: 1}
    assert walk("downstream", "revenue").steps == ()


nodes = st.sampled_from("abcdef")


@pytest.mark.slow
@settings(max_examples=500)
@given(st.dictionaries(nodes, st.sets(nodes)), st.sets(nodes))
def test_every_node_below_a_failure_is_told_where_it_begins(downstream, failing):
    below = {node: set(downstream.get(node, ())) for node in "abcdef"}
    for _ in range(3):
        below = {node: near.union(*(below[each] for each in near)) for node, near in below.items()}
    above = {node: {each for each in failing - {node} if node in below[each]} for node in below}
    blamed = first_failures(failing, downstream)
    assert blamed.keys() == {node for node in above if above[node]}
    for node, culprit in blamed.items():
        origins = {each for each in above[node] if not above[each]}
        assert culprit in (origins or above[node])
