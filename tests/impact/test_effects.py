"""What each kind of change does to the models of a project."""

import hashlib
import json
from pathlib import Path

import pytest

import lineferry
from tests.support.dbt import warehouse

BELOW_INT_ORDERS = {"int_orders": "changes", "revenue": "changes"}
LATER = "where id > (select max(id) from {})"


def test_a_dropped_filter_column_breaks_its_reader_and_blocks_the_next(shop):
    shop.edit("stg_orders", "status, ", "")
    broken, blocked, edited = shop.impact().models
    assert broken.because == "int_orders filters on stg_orders.status, which is removed"
    assert (broken.effect.value, broken.urn) == ("breaks", warehouse("int_orders"))
    assert (blocked.effect.value, blocked.path) == (
        "blocked",
        ("stg_orders", "int_orders", "revenue"),
    )
    assert (edited.effect.value, edited.columns, edited.lost) == (
        "changes",
        ("status",),
        ("status",),
    )


def test_a_changed_column_is_followed_until_nothing_reads_it(shop):
    shop.edit("stg_orders", "amount", "amount * 2 as amount")
    assert [(m.because, m.columns) for m in shop.impact().models] == [
        ("stg_orders is edited: it changes amount", ("amount",)),
        ("int_orders.amount reads stg_orders.amount, which changes", ("amount",)),
        ("revenue.total reads int_orders.amount, which changes", ("total",)),
    ]


def test_a_reader_that_is_mended_is_not_affected(shop):
    shop.edit("stg_orders", "status", "status as state")
    shop.edit("int_orders", "status", "state")
    assert shop.effects() == {"stg_orders": "changes"}


def test_a_renamed_model_changes_none_of_its_readers(shop):
    shop.add("paid", "select id, amount from {stg_orders} where status = 'paid'", to=shop.head)
    shop.head.remove("model.shop.int_orders")
    shop.add("revenue", "select sum(amount) as total from {paid}", to=shop.head)
    assert shop.effects() == {"int_orders": "changes", "paid": "grows"}


def test_a_ci_schema_and_database_are_no_change(shop):
    shop.write()
    head = Path("head/manifest.json")
    moved = (
        head.read_text().replace("public", "pr_7").replace('"database": "shop"', '"database": "ci"')
    )
    head.write_text(moved.replace('\\"shop\\"', '\\"ci\\"').replace("shop.pr_7", "ci.pr_7"))
    assert lineferry.assess_impact("head", base="base").models == ()


def test_a_source_that_points_elsewhere_changes_its_readers(shop):
    shop.head.node("source.shop.raw.orders")["identifier"] = "orders_v2"
    shop.edit("stg_orders", "orders", "orders_v2", raw=False)
    assert set(shop.effects()) == {"stg_orders", "int_orders", "revenue", "order_ids"}


@pytest.mark.parametrize("with_catalog", [True, False])
def test_stars_and_ephemeral_models_pass_a_loss_on(shop, with_catalog):
    shop.add("wide", "select * from {stg_orders}", config={"materialized": "ephemeral"})
    inlined = 'with __dbt__cte__wide as (select * from "shop"."public"."stg_orders") '
    shop.base.model("narrow", f"{inlined}select id from __dbt__cte__wide", "model.shop.wide")
    shop.base.model("states", f"{inlined}select status from __dbt__cte__wide", "model.shop.wide")
    shop.base.catalog = shop.base.catalog if with_catalog else {}
    shop.edit("stg_orders", "status, ", "")
    found = {model.name: model for model in shop.impact().models}
    assert "narrow" not in found
    assert found["states"].because == "states reads wide.status, which is removed"
    assert found["states"].path == ("stg_orders", "wide", "states")


def test_a_hard_coded_name_is_followed_and_breaks_with_its_table(shop):
    shop.add("legacy", "select total from public.revenue", "total")
    shop.add(
        "lookalike", "with revenue as (select 1 as total) select total from revenue -- a.revenue"
    )
    shop.edit("revenue", "sum", "max")
    assert shop.effects() == {"revenue": "changes", "legacy": "changes"}
    shop.head.remove("model.shop.revenue")
    assert shop.impact().models[0].because == "legacy names the table of revenue, which is removed"


def test_a_source_on_a_table_of_the_project_passes_its_change_on(shop):
    source = shop.base.source("revenue", columns=("total",))
    shop.base.model("again", "select total from shop.public.revenue", source)
    shop.edit("revenue", "total", "sales")
    assert shop.effects() == {"again": "breaks", "revenue": "changes"}


def test_a_new_column_can_make_a_name_ambiguous_or_a_union_uneven(shop):
    shop.add("both", "select amount from {int_orders} a join {order_ids} b on a.id = b.id")
    shop.add("stack", "select * from {order_ids} union all select id from {int_orders}")
    shop.edit("order_ids", "id from", "id, amount from")
    assert [model.because for model in shop.impact().models] == [
        "both reads amount, which is ambiguous now that order_ids has it too",
        "stack has a UNION whose sides have 2 and 1 columns, since order_ids gains amount",
        "order_ids is edited: it gains amount",
    ]


def test_the_order_of_columns_matters_only_to_a_union(shop):
    shop.add("stack", "select id, amount from {stg_orders} union all select * from {int_orders}")
    shop.edit("int_orders", "id, amount", "amount, id")
    assert shop.effects() == {"stack": "changes"}


def test_a_type_that_a_reader_may_refuse_is_unknown_and_passed_on(shop):
    shop.add("odd", "select our_function(id) as x, 1 as y from {order_ids}", "x y")
    shop.add("after", "select y from {odd}")
    shop.edit("order_ids", "id from", "id::text as id from")
    assert shop.effects() == {"odd": "unknown", "after": "unknown", "order_ids": "changes"}


@pytest.mark.parametrize(
    ("settings", "passed_on"),
    [
        ({"materialized": "view"}, False),
        ({"materialized": "incremental"}, True),
        ({"post-hook": [{"sql": "grant select on {{ this }} to bi"}]}, False),
        ({"post-hook": [{"sql": "insert into audit.log select count(*) from {{ this }}"}]}, False),
        ({"post-hook": [{"sql": "delete from {{ this }} where id < 0"}]}, True),
        ({"sql_header": "set time zone 'CET';"}, True),
        ({"option_of_an_adapter": 3}, True),
    ],
)
def test_a_setting_is_a_change_and_is_passed_on_if_it_can_alter_data(shop, settings, passed_on):
    shop.configure("int_orders", **settings)
    assert shop.effects() == (BELOW_INT_ORDERS if passed_on else {"int_orders": "changes"})


def test_the_time_of_compiling_is_no_change(shop):
    raw = "select '{{ run_started_at }}' as at"
    shop.add("stamp", "select '2026-01-15 12:00:00.1+00:00' as at", raw_code=raw)
    shop.edit("stamp", "15 12", "16 09", raw=False)
    assert shop.effects() == {}


def test_a_model_that_moves_breaks_only_hard_coded_readers(shop):
    shop.add("legacy", "select id from public.int_orders")
    shop.configure("int_orders", alias="paid")
    shop.head.node("model.shop.int_orders").update(
        alias="paid", relation_name='"shop"."public"."paid"'
    )
    shop.edit("revenue", "int_orders", "paid", raw=False)
    assert shop.effects() == {"legacy": "breaks", "int_orders": "changes"}


def test_what_a_macro_found_in_an_empty_ci_schema_is_no_change(shop):
    shop.base.node("model.shop.int_orders")["raw_code"] = "{{ adapter.get_columns_in_relation(x) }}"
    shop.edit("int_orders", "id, amount", "*", raw=False)
    assert shop.effects() == {}


def test_an_uncompiled_reader_of_an_edited_ephemeral_model_is_unknown(shop):
    inner = shop.add("inner", "select 1 as k", config={"materialized": "ephemeral"})
    sql = "with __dbt__cte__inner as (select 1 as k) select k from __dbt__cte__inner"
    shop.base.model("outer", sql, inner)
    shop.edit("inner", "1", "2")
    shop.head.node("model.shop.outer")["compiled_code"] = None
    assert shop.effects() == {"outer": "unknown", "inner": "changes"}


def test_labels_are_no_change(shop):
    shop.configure("int_orders", tags=["a"], meta={"owner": "b"}, grants={"select": ["c"]})
    shop.head.node("model.shop.int_orders")["description"] = "Paid orders."
    assert shop.effects() == {}


def test_an_edited_macro_behind_a_hook_is_a_change(shop):
    node = shop.base.node("model.shop.int_orders")
    node["config"]["post-hook"] = [{"sql": "{{ tidy() }}"}]
    node["depends_on"]["macros"] = ["macro.shop.tidy"]
    shop.base.sections["macros"] = {"macro.shop.tidy": {"macro_sql": "delete from x where id < 0"}}
    shop.head.sections["macros"]["macro.shop.tidy"]["macro_sql"] = "delete from x where id < 9"
    assert shop.effects() == BELOW_INT_ORDERS


@pytest.mark.parametrize(
    ("new", "fault"),
    [
        ("id", "promises the column amount"),
        ("id, amount, status", "has no column status"),
        ("id, amount::text as amount", "promises amount as int"),
    ],
)
def test_a_contract_breaks(shop, new, fault):
    node = shop.base.node("model.shop.int_orders")
    node["config"]["contract"] = {"enforced": True}
    node["columns"] = {name: {"name": name, "data_type": "int"} for name in ("id", "amount")}
    shop.edit("int_orders", "id, amount", new)
    assert shop.impact().models[0].because == f"int_orders breaks its contract, which {fault}"


def incremental(project, *, is_later_run, branch=LATER, key="id"):
    sql = 'select id, amount from "shop"."public"."stg_orders"'
    project.node("model.shop.int_orders").update(
        config={"materialized": "incremental", "unique_key": key},
        raw_code=f"{sql} {{% if is_incremental() %}} {branch.format('{{ this }}')} {{% endif %}}",
        compiled_code=f"{sql} {branch.format('shop.public.int_orders') if is_later_run else ''}",
    )


@pytest.mark.parametrize("in_base", [True, False])
@pytest.mark.parametrize("in_head", [True, False])
def test_an_incremental_model_is_compared_whichever_run_it_was_compiled_for(shop, in_base, in_head):
    incremental(shop.base, is_later_run=in_base)
    incremental(shop.head, is_later_run=in_head)
    assert shop.effects() == {}
    shop.edit("int_orders", "select id, amount", "SELECT id, /* the price */ amount")
    assert shop.effects() == {}
    incremental(shop.head, is_later_run=in_head, branch=LATER.replace(">", ">="))
    assert shop.effects() == BELOW_INT_ORDERS
    incremental(shop.head, is_later_run=in_head, key="amount")
    assert shop.effects() == BELOW_INT_ORDERS
    incremental(shop.head, is_later_run=in_head, key="number")
    assert shop.effects() == {"int_orders": "breaks", "revenue": "blocked"}


def test_a_snapshot_needs_its_key_and_has_dbts_columns(shop):
    config = {
        "materialized": "snapshot",
        "strategy": "check",
        "unique_key": "id",
        "check_cols": ["status"],
    }
    sql = "select * from shop.public.stg_orders"
    snapshot = shop.base.add(
        "nodes",
        "snapshot.shop.history",
        ["model.shop.stg_orders"],
        config=config,
        raw_code=sql,
        compiled_code=sql,
    )
    shop.base.model(
        "current", "select id from shop.public.history where dbt_valid_to is null", snapshot
    )
    shop.edit("stg_orders", "status", "-status as status")
    assert shop.effects().items() >= {("history", "changes"), ("current", "changes")}
    shop.edit("stg_orders", "as status", "as state")
    assert shop.effects().items() >= {("history", "breaks"), ("current", "blocked")}


def with_seed(project, text, *, file=True):
    checksum = {"name": "sha256", "checksum": hashlib.sha256(text.strip().encode()).hexdigest()}
    path = f"{project.folder}.csv"
    fields = {"config": {"materialized": "seed"}, "checksum": checksum, "original_file_path": path}
    seed = project.add("nodes", "seed.shop.rates", columns=("code", "rate"), **fields)
    for column in ("code", "rate"):
        project.model(f"{column}s_used", f"select {column} from shop.public.rates", seed)
    Path(path).write_text(text if file else "code\nof another version\n")


@pytest.mark.parametrize(
    ("text", "file", "readers"),
    [
        ("code,rate\na,2\n", True, {"rates_used": "changes"}),
        ("code\na\n", True, {"rates_used": "breaks"}),
        ("code,rate\na,1\nb,1\n", True, {"rates_used": "changes", "codes_used": "changes"}),
        ("code,rate\na,2\n", False, {"rates_used": "changes", "codes_used": "changes"}),
    ],
)
def test_a_seed_is_compared_by_column_where_its_files_are_found(shop, text, file, readers):
    with_seed(shop.base, "code,rate\na,1\n")
    with_seed(shop.head, text, file=file)
    assert shop.effects() == {"rates": "changes", **readers}


@pytest.mark.parametrize(
    "fields",
    [
        {"language": "python", "raw_code": "def model(dbt, session): ..."},
        {"compiled_code": None},
        {"compiled_code": "select id from ) nonsense"},
        {"compiled_code": "select id from query_table('shop.public.stg_orders')"},
    ],
)
def test_what_cannot_be_analysed_is_unknown_once_a_change_reaches_it(shop, fields):
    shop.base.node("model.shop.int_orders").update(fields)
    assert shop.effects() == {}
    unknown = {"int_orders": "unknown", "revenue": "unknown"}
    shop.edit("stg_orders", "select id", "select 1 as extra, id")
    assert shop.effects() == unknown | {"stg_orders": "grows"}
    shop.edit("stg_orders", "1 as extra, ", "")
    node = shop.head.node("model.shop.int_orders")
    node["raw_code"] += " x"
    node["compiled_code"] = node["compiled_code"] and f"{node['compiled_code']} x"
    assert shop.effects() == unknown


def test_sql_that_was_compiled_from_the_old_columns_is_unknown_and_not_broken(shop):
    shop.base.node("model.shop.int_orders")["depends_on"]["macros"] = ["macro.utils.star"]
    star = {"macro_sql": "{{ adapter.get_columns_in_relation(from) }}"}
    shop.base.sections["macros"] = {"macro.utils.star": star}
    shop.edit("stg_orders", ", amount", "")
    assert shop.effects() == {
        "int_orders": "unknown",
        "revenue": "unknown",
        "stg_orders": "changes",
    }


def test_a_fault_that_the_base_seems_to_have_too_is_no_break(shop):
    del shop.base.catalog["source.shop.raw.orders"]["columns"]["status"]
    shop.edit("stg_orders", "select", "select 1 as extra,")
    assert shop.effects() == {"stg_orders": "grows"}


def test_only_what_the_change_reaches_is_parsed(shop, monkeypatch):
    from lineferry.impact import tables

    parsed, parse = [], tables.parse_query
    monkeypatch.setattr(
        tables, "parse_query", lambda sql, *more: parsed.append(sql) or parse(sql, *more)
    )
    shop.edit("int_orders", "select", "SELECT")
    assert shop.effects() == {}
    assert [sql.lower()[:17] for sql in parsed] == ["select id, amount"] * 2


def test_a_long_chain_without_a_catalog(shop):
    shop.base.catalog = {}
    for number in range(1500):
        parent = f"m{number - 1}" if number else "order_ids"
        sql = f"select * from shop.public.{parent}"
        shop.base.model(f"m{number}", sql, f"model.shop.{parent}", columns=None)
    shop.edit("m1499", "*", "gone")
    assert shop.effects() == {"m1499": "breaks"}


def test_a_large_base_is_read_by_a_worker(shop, cli):
    import subprocess
    import sys

    shop.base.node("model.shop.revenue")["description"] = "x" * 3_100_000
    shop.edit("stg_orders", "status, ", "")
    command = [*shop.write(), "--json"]
    done = subprocess.run([sys.executable, "-m", "lineferry", *command], capture_output=True)
    assert json.loads(done.stdout) == json.loads(cli(*command).stdout)
