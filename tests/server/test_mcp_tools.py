import asyncio
import os
import sys

import pytest
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from lineferry.server.mcp_tools import build_server
from tests.queries import shop
from tests.support.dbt import DbtProject, warehouse
from tests.support.recipes import submit_facts


def call(tool, **arguments):
    async def session():
        async with Client(build_server()) as client:
            return await client.call_tool(tool, arguments)

    return asyncio.run(session())


@pytest.mark.slow
def test_the_official_client_calls_every_tool_over_stdio():
    calls = {
        "search": {"text": "earned"},
        "schema": {"table": "revenue"},
        "lineage": {"table": "revenue", "column": "total"},
        "impact": {"table": "orders_v2"},
        "health": {"table": "revenue"},
        "history": {"table": "revenue", "days": 36_500},
        "why": {"table": "revenue"},
    }
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "lineferry", "mcp"], env=dict(os.environ)
    )

    async def session():
        async with Client(stdio_client(server, errlog=sys.__stderr__)) as client:
            tools = (await client.list_tools()).tools
            before = await client.call_tool("health", {})
            submit_facts(shop.failing_shop())
            return (
                tools,
                before,
                {name: await client.call_tool(name, calls[name]) for name in calls},
            )

    tools, before, results = asyncio.run(session())
    assert {tool.name for tool in tools} == {*calls, "change_impact"}
    assert all(tool.annotations.read_only_hint and tool.description for tool in tools)
    assert before.is_error
    assert "is empty" in before.content[0].text
    answers = {name: result.structured_content for name, result in results.items()}
    assert [each["urn"] for each in answers["search"]["matches"]] == [shop.REVENUE]
    assert answers["schema"]["columns"][0] == {"name": "day", "type": "date"}
    assert answers["lineage"]["steps"][-1]["task"] == "nightly.load"
    assert answers["impact"]["dashboards"]["listed"][0]["name"] == "Weekly"
    assert answers["impact"]["owners"]["listed"] == ["joon", "mina"]
    assert answers["health"]["failing_upstream"]["urn"] == shop.RAW
    assert answers["health"]["checks"]["listed"][1]["history"][0]["evidence"] == "value 31"
    assert "value 31" in [each.get("evidence") for each in answers["history"]["listed"]]
    (cause,) = answers["why"]["causes"]["listed"]
    assert (cause["urn"], cause["since"][-3:]) == (shop.RAW, "UTC")


def test_a_clipped_answer_says_how_much_there_is():
    submit_facts(shop.failing_shop())
    lineage = call("lineage", table=shop.MYSQL, direction="downstream", limit=2).structured_content
    assert (lineage["total"], len(lineage["steps"])) == (6, 2)
    assert call("search", text="orders", limit=1).structured_content["more"]
    health = call("health", limit=1).structured_content
    assert health["tables"] == {"fail": 2, "pass": 1, "unchecked": 2}
    assert (health["need_attention"]["total"], len(health["need_attention"]["listed"])) == (4, 1)
    impact = call("impact", table="paid", column="day").structured_content
    assert impact["untraced"]["listed"] == [shop.BOARD]


def test_a_wrong_name_is_an_error_that_offers_the_right_one():
    submit_facts(shop.shop())
    result = call("schema", table="revnue")
    assert result.is_error
    assert shop.REVENUE in result.content[0].text


def test_a_missing_extra_gives_the_install_command(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp.server.mcpserver", None)
    printed = cli("mcp")
    assert (printed.exit_code, 'pip install ".[mcp]"' in printed.stderr) == (2, True)


def test_a_trail_that_is_incomplete_says_so():
    project = DbtProject()
    sql = "select id, nowhere.x as total from shop.public.raw"
    project.model("mart", sql, project.source("raw"), columns=["id", "total"])
    project.ingest()
    answer = call("lineage", table="mart", column="total").structured_content
    assert warehouse("mart") in str(answer["incomplete"])
