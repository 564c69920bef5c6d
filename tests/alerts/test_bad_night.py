"""Bad nights with the real dbt and Soda, and the Slack messages that must be enough to act on."""

import html
import subprocess
from pathlib import Path

import pytest

from tests.alerts.scans import set_alerts, webhook
from tests.support.recipes import ingest, write_yaml
from tests.support.soda import Warehouse
from tests.support.tools import tool

pytestmark = pytest.mark.tools

ORDERS = "select id, amount\nfrom {{ source('raw', 'raw_orders') }}\nwhere amount > 0\n"
FULL = "select 1 from {{ ref('revenue') }} where orders < 900"


def write_project():
    target = {"type": "duckdb", "path": "shop.duckdb"}
    tables = {"+materialized": "table"}
    write_yaml("dbt_project.yml", {"name": "shop", "profile": "shop", "models": tables})
    write_yaml("profiles.yml", {"shop": {"target": "dev", "outputs": {"dev": target}}})
    for folder in ("models", "tests"):
        Path(folder).mkdir()
    Path("models/orders.sql").write_text(ORDERS)
    Path("models/revenue.sql").write_text("select count(*) as orders from {{ ref('orders') }}")
    Path("tests/revenue_is_complete.sql").write_text(FULL)

    def owned(name, owner):
        return {"name": name, "config": {"meta": {"owner": owner}}}

    board = {"name": "board", "type": "dashboard", "depends_on": ["ref('revenue')"]}
    schema = {
        "sources": [{"name": "raw", "schema": "main", "tables": [owned("raw_orders", "ana")]}],
        "models": [owned("orders", "bo"), owned("revenue", "cy")],
        "exposures": [board | {"owner": {"name": "dee"}}],
    }
    write_yaml("models/schema.yml", schema)
    for name in ("raw_orders", "orders"):
        write_yaml(f"{name}.yml", {f"checks for {name}": ["row_count >= 900"]})


def night(warehouse, rows):
    rows_of = f"SELECT range AS id, 5 AS amount FROM range({rows})"
    warehouse.execute(f"CREATE OR REPLACE TABLE raw_orders AS {rows_of}")
    warehouse.scan("raw_orders.yml")
    subprocess.run([tool("dbt", "dbt"), "build"], check=False)
    paths = {"manifest_path": "target/manifest.json"}
    ingest("dbt", **paths, run_results_paths=["target/run_results.json"])
    warehouse.scan("orders.yml")


def text_of(post):
    texts = [
        each["text"]
        for block in post["blocks"]
        for each in (block.get("text"), *block.get("fields", ()), *block.get("elements", ()))
        if each
    ]
    return html.unescape("\n".join(texts))


def test_a_short_load_and_then_a_typo(hub, hook, other_hook, cli, monkeypatch):
    mentions = {"ana": "U0ANA", "bo": "U0BOB", "cy": "U0CYD"}
    slack = {"type": "slack", "webhook_url": hook.url, "mentions": mentions}
    set_alerts(slack, webhook(other_hook), incidents=True, datahub_ui="https://hub.example.com")
    warehouse = Warehouse(hub, monkeypatch)
    write_project()
    night(warehouse, 1000)
    assert hook.posts == []

    night(warehouse, 400)
    (message,) = map(text_of, hook.posts)
    for part in (
        "shop.main.raw_orders: 1 check failed\n<@U0ANA>\n",
        "row_count >= 900 failed: 400 rows; fails when < 900",
        "Failing since: 20",
        "Owner: ana",
        "Tables at risk: shop.main.orders (bo), shop.main.revenue (cy)",
        "Dashboards at risk: board (dee)",
        "|Open in DataHub>",
    ):
        assert part in message
    causes = [post["tables"][0]["cause"] for post in other_hook.posts]
    assert [each and each["name"] for each in causes] == [None, *["shop.main.raw_orders"] * 2]
    assert "It begins at: shop.main.raw_orders" in cli("why", "board").stdout

    Path("models/orders.sql").write_text(ORDERS.replace("amount >", "amout >"))
    night(warehouse, 1000)
    assert hook.titles[1:] == [
        "shop.main.raw_orders: 1 check recovered",
        "shop.main.orders: 1 model failed",
        "shop.main.orders: 1 check failed",
    ]
    for part in (
        "<@U0BOB>",
        "dbt model orders failed: Runtime Error in model orders",
        'Referenced column "amout" not found',
        "[- where amount > 0] [+ where amout > 0]",
        "Owner: bo",
    ):
        assert part in text_of(hook.posts[2])
    titles = {each["title"] for each in hub.incidents(warehouse.urn("orders")).values()}
    assert "dbt model orders failed" in titles
