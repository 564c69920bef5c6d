"""`lineferry impact`: its inputs, its outputs, and what it finds beyond dbt."""

import asyncio
import json
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

import lineferry
from lineferry.config.home import find_home
from lineferry.model import Check, Dashboard, Job, Labels, Owner, Statement
from lineferry.server.mcp_tools import build_server
from tests.support.dbt import DbtProject, assertion, on_dbt, warehouse
from tests.support.recipes import dataset, submit_facts


def drop_status(shop):
    shop.edit("stg_orders", "status, ", "")


def summary(found):
    return {each.name: each.effect.value for each in found}


def test_it_works_without_a_store_and_writes_nothing(shop, cli):
    drop_status(shop)
    command = shop.write()
    before = set(Path().rglob("*"))
    assert cli(*command).stdout.splitlines()[:4] == [
        "Affected: 3 models (1 breaks, 1 blocked, 1 changes).",
        "",
        "Models",
        "  breaks   int_orders filters on stg_orders.status, which is removed",
    ]
    document = json.loads(cli(*command, "--json").stdout)
    assert document.keys() >= {"models", "checks", "tasks", "dashboards", "owners"}
    assert document["models"][0].keys() >= {"name", "urn", "effect", "columns", "because"}
    assert set(Path().rglob("*")) == before
    assert not list(find_home(None).glob("*"))


@pytest.mark.parametrize(
    ("old", "new", "codes"),
    [
        ("status, ", "", [0, 1, 1]),
        ("amount", "0 as amount", [0, 0, 1]),
        ("id,", "id, 1 as k,", [0, 0, 0]),
    ],
)
def test_fail_on(shop, cli, old, new, codes):
    shop.edit("stg_orders", old, new)
    command, flags = shop.write(), ([], ["--fail-on", "breaks"], ["--fail-on", "changes"])
    assert [cli(*command, *each).exit_code for each in flags] == codes


def test_paths_may_be_manifests_or_on_s3(shop, bucket, monkeypatch):
    drop_status(shop)
    expected = shop.impact()
    monkeypatch.setenv("AWS_ENDPOINT_URL", bucket.endpoint)
    for name in ("manifest.json", "catalog.json"):
        bucket.put(f"prod/{name}", Path("base", name).read_bytes())
    for base in ("base/manifest.json", f"s3://{bucket.name}/prod", f"s3://{bucket.name}/prod/"):
        assert lineferry.assess_impact("head/manifest.json", base=base) == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--head", "nowhere"], "nowhere does not exist. Check the path, or run `dbt compile`"),
        (["--head", "base/catalog.json"], "is dbt's catalog file"),
        (["--head", "head"], "has not recorded the dbt project `shop` in PROD"),
        (["--head", "head", "--base", "other"], "Give two versions of one project"),
        (["--head", "head", "--base", ""], "The base's path is empty"),
        (["--head", "", "--base", "base"], "The head's path is empty"),
        (["--head", "head", "--json", "--markdown"], "Choose one of"),
    ],
)
def test_bad_input(shop, cli, arguments, message):
    shop.write()
    DbtProject("other", folder="other").write()
    result = cli("impact", *arguments)
    assert (result.exit_code, message in result.stderr) == (2, True), result.stderr


@pytest.mark.parametrize("form", [[], ["--markdown"], ["--json"]])
def test_it_says_so_if_a_project_is_compared_with_itself(shop, cli, form):
    assert "the same manifest" not in cli(*shop.write(), *form).stdout
    itself = cli("impact", "--head", "head", "--base", "base/../head/manifest.json", *form)
    assert (itself.exit_code, "the same manifest" in itself.stdout) == (0, True)


def test_what_the_store_has_masked_is_no_change(shop):
    shop.add("secret", "select id from {order_ids} where password = 'hunter2hunter2'", "id")
    shop.base.ingest()
    shop.write()
    assert lineferry.assess_impact("head") == lineferry.Impact(project="shop")


def test_the_base_is_what_was_last_ingested(shop):
    shop.base.ingest(target_platform_instance="eu")
    drop_status(shop)
    shop.configure("order_ids", materialized="view")
    expected = shop.impact()
    assert expected.models[0].urn == dataset("postgres", "eu.shop.public.int_orders")
    assert lineferry.assess_impact("head") == expected

    # A later `dbt build` has no catalog, and only some SQL. An older run changes nothing.
    shop.base.minute, shop.base.catalog = 10, {}
    shop.base.node("model.shop.int_orders")["compiled_code"] = None
    shop.base.ingest(target_platform_instance="eu")
    shop.head.minute = 5
    shop.head.ingest(target_platform_instance="eu")
    assert lineferry.assess_impact("head") == expected


def test_dbts_tests_are_judged_as_the_head_has_them(shop):
    model = "model.shop.stg_orders"
    for name, column in (("status_set", "status"), ("id_set", "id"), ("dropped_too", "status")):
        shop.base.test(name, model, column=column)
    shop.base.test("no_lost", model, sql="select id from shop.public.stg_orders where status = 'x'")
    shop.base.test("no_free", model, sql="select * from shop.public.stg_orders where amount = 0")
    shop.base.test("total_set", "model.shop.revenue", column="total")
    shop.base.ingest()
    drop_status(shop)
    shop.head.remove("test.shop.dropped_too")
    checks = shop.impact().checks
    assert summary(checks) == {"status_set": "breaks", "no_lost": "breaks", "total_set": "blocked"}
    assert checks[0].urn == assertion("test.shop.status_set")


def test_it_goes_on_beyond_dbt(shop):
    owned = {"owner": {"email": "ana@example.com"}}
    shop.base.add("exposures", "exposure.shop.board", ["model.shop.revenue"], **owned)
    shop.base.node("model.shop.int_orders")["meta"] = {"owner": "finance"}
    shop.base.ingest()
    other = DbtProject("risk", folder="risk")
    source = other.source("stg_orders", columns=("id", "status", "amount"))
    other.model("open", "select id from shop.public.stg_orders where status = 'open'", source)
    other.model("ids", "select id from shop.public.stg_orders", source)
    other.ingest(platform_instance="risk")
    flow, export = "urn:li:dataFlow:(airflow,daily,prod)", dataset("s3", "lake/revenue")
    team = Labels(owners=(Owner("urn:li:corpuser:ops"),))

    def task(name, **ends):
        return Job(f"urn:li:dataJob:({flow},{name})", flow, name, labels=team, **ends)

    def check(name, column):
        return Check(
            f"urn:li:assertion:{name}", warehouse("stg_orders"), "soda", "Soda", name, column
        )

    facts = [
        task("export", inputs=(warehouse("revenue"),), outputs=(export,)),
        task("build_int", inputs=(warehouse("stg_orders"),), outputs=(warehouse("int_orders"),)),
        task("build_ids", inputs=(warehouse("stg_orders"),), outputs=(warehouse("order_ids"),)),
        task("mail_ids", inputs=(warehouse("order_ids"),)),
        Dashboard("urn:li:dashboard:(looker,1)", "Sales", inputs=(export,)),
        *(check("valid_status", "status"), check("valid_id", "id")),
    ]
    submit_facts([Statement(fact.urn, (fact,)) for fact in facts])
    drop_status(shop)
    impact = shop.impact()
    assert [each.because for each in impact.checks] == [
        "valid_status names shop.public.stg_orders.status, which is removed"
    ]
    assert summary(impact.tasks) == {"daily.build_int": "breaks", "daily.export": "blocked"}
    assert summary(impact.tables) == {"shop.public.open": "breaks", "lake/revenue": "blocked"}
    assert summary(impact.dashboards) == {"board": "blocked", "Sales": "blocked"}
    assert impact.owners == ("ana@example.com", "finance", "ops")
    assert on_dbt("stg_orders") not in {each.urn for each in impact.tables}


def test_the_selector_has_what_the_models_and_their_tests_need(shop, cli):
    assert cli(*shop.write(), "--selector").stdout == "\n"
    shop.add("currencies", "select 1 as id")
    shop.add("legacy", "select total from public.revenue")
    shop.add("currencies", "select 1 as id", to=shop.head)
    shop.add("legacy", "select total from public.revenue", to=shop.head)
    shop.head.test("related", "model.shop.int_orders", "model.shop.currencies")
    shop.edit("revenue", "sum", "max")
    assert cli(*shop.write(), "--selector").stdout == "+currencies +legacy +revenue\n"


def test_a_comment_keeps_text_as_text_and_fits_github(shop, cli):
    hostile = "@all <img src=x> [a](b) `` | \\| ```"
    shop.add("odd", f'select id as "{hostile}" from {{stg_orders}}', meta={"owner": hostile})
    for number in range(900):
        name = f"{'long_' * 20}{number}"
        shop.base.model(name, "select id from shop.public.stg_orders", "model.shop.stg_orders")
    shop.edit("stg_orders", "select id", "select -id as id")
    comment = cli(*shop.write(), "--markdown").stdout
    assert len(comment.encode()) < 65_536
    assert "more; `--json` lists them all" in comment
    tokens = MarkdownIt("commonmark").enable("table").parse(comment)
    (graph,) = [each for each in tokens if each.type == "fence"]
    assert (graph.info, graph.content.count("-->")) == ("mermaid", 24)
    parts = [part for token in tokens for part in token.children or ()]
    assert [part.type for part in parts if "@all" in part.content] == ["code_inline"] * 2
    assert not {part.type for part in parts} & {"html_inline", "link_open", "image"}


def test_an_assistant_can_ask_without_a_store(shop):
    drop_status(shop)
    shop.write()
    arguments = {"head": "head", "base": "base", "limit": 1}
    answer = asyncio.run(build_server().call_tool("change_impact", arguments)).structured_content
    assert (answer["models"]["total"], answer["models"]["listed"][0]["effect"]) == (3, "breaks")
