"""Through the server, a command prints and exits as it does beside a store."""

import json
import re
from datetime import timedelta
from pathlib import Path

import pytest

import lineferry
from lineferry import checks
from lineferry.cli import _COMMANDS
from lineferry.client.operations import Operation
from lineferry.config.store import FILE_NAME
from lineferry.queries import Catalog, UnknownNameError
from lineferry.server.routes import OPERATIONS
from lineferry.soda.reporting import submit_scan
from lineferry.spool import open_spool
from lineferry.spool.stored import StoredSpool
from lineferry.store import Store
from tests.support import soda
from tests.support.datahub import FakeDataHub
from tests.support.dbt import DbtProject
from tests.support.events import event, mysql, write_events
from tests.support.pages import unpacked_page
from tests.support.recipes import gate, notices, recipe, write_settings, write_yaml
from tests.support.tools import free_port

STORY = [
    "ingest -c recipe.yml --dry-run",
    "ingest -c recipe.yml",
    "ingest -c recipe.yml --json",
    "ingest -c recipe.yml --full",
    "upstream revenue",
    "downstream raw_orders --column id --json",
    "downstream raw_orders --depth 1 --mermaid",
    "upstream revenu",
    "status",
    "status --json",
    "status orders --env DEV",
    "gate orders",
    "gate revenue --upstream --max-age 1h --json",
    "why revenue",
    "history orders --since 9999d",
    "mute orders --for 2d --reason Known",
    "unmute orders",
    "report -o page.html",
    "flush",
    "outbox",
    "outbox retry",
    "outbox drop",
    "verify",
    "retire orders",
    "retire orders --yes --json",
    "gate orders",
]
OTHER_COMMANDS = {
    "scan": "test_live_results_are_recorded_by_the_server",
    "mcp": "test_an_assistant_is_answered_by_the_server",
    "impact": "test_impact_asks_the_server_for_the_base_and_for_what_lies_beyond",
    "doctor": "test_the_doctor_examines_the_server",
    "demo": "test_the_demo_has_its_own_store",
    "alerts": "test_what_has_no_route_says_where_to_run_it",
    "store": "test_what_has_no_route_says_where_to_run_it",
    "serve": None,
    "schema": None,
    "init": None,
}
PLACE = {"pipeline": "daily", "platform": "postgres", "database": "shop", "schema": "sales"}


@pytest.fixture
def both_ways(team, cli, monkeypatch):
    """Run commands through the server and then here, and return what the two agree on."""

    def run_all(commands, hub):
        results = [cli(*command.split()) for command in commands]
        # The two runs may fall in different minutes.
        texts = [re.sub(r"\d\d:\d\d(:\d\d)?", "TIME", each.output) for each in results]
        # A slow machine shows its progress.
        texts = [re.sub(r"(?m)^[\w ]+: \d+ of \d+\n", "", text) for text in texts]
        texts = [text.replace(hub.url, "DATAHUB") for text in texts]
        return list(zip(commands, [each.exit_code for each in results], texts, strict=True))

    def run(*commands, **settings):
        with FakeDataHub() as theirs, FakeDataHub() as ours, monkeypatch.context() as patch:
            team.configure(datahub={"server": theirs.url}, **settings)
            remote = run_all(commands, theirs)
            assert not Path("home").exists()
            patch.delenv("LINEFERRY_URL")
            write_settings(datahub={"server": ours.url}, **settings)
            assert remote == run_all(commands, ours)
            for kind in ("dataset", "assertion", "dataJob"):
                assert theirs.urns(kind) == ours.urns(kind)
        return remote

    return run


def test_the_commands_print_and_exit_alike(both_ways, shop):
    shop("fail")
    codes = {command: code for command, code, _ in both_ways(*STORY, env="QA")}
    assert {0, 1, 2} == set(codes.values())
    assert (codes["ingest -c recipe.yml"], codes["upstream revenu"]) == (0, 2)


def test_impact_asks_the_server_for_the_base_and_for_what_lies_beyond(both_ways):
    for folder, column in (("base", "id"), ("head", "key")):
        project = DbtProject(folder=folder)
        orders = project.model("orders", f"select 1 as {column}")
        project.model("report", "select id from shop.public.orders", orders)
        if folder == "head":
            project.model("brand_new")
        project.write()
    other = DbtProject("risk", folder="risk")
    other.model("scores", "select 1 as id from shop.public.orders where id > 1")
    for name, options in (
        ("base", {"manifest_path": "base/manifest.json"}),
        ("risk", other.write()),
    ):
        write_yaml(f"{name}.yml", {"source": {"type": "dbt", "config": options}})
    commands = ("ingest -c base.yml", "ingest -c risk.yml", "impact --head head --fail-on breaks")
    naming = {"env": "QA", "platforms": {"postgres": {"instance": "eu"}}}
    *_, (_, code, text), (*_, as_json) = both_ways(*commands, "impact --head head --json", **naming)
    assert "postgres,eu.shop.public.brand_new,QA)" in as_json
    assert code == 1
    assert "report reads orders.id, which is removed" in text
    assert "shop.public.scores reads eu.shop.public.orders.id, which is removed" in text


def test_every_command_is_tried_through_the_server():
    """A new command needs a line in STORY."""
    assert {command.split()[0] for command in STORY} | set(OTHER_COMMANDS) == set(_COMMANDS)
    assert set(filter(None, OTHER_COMMANDS.values())) <= set(globals())


def test_every_query_and_every_function_on_a_home_has_a_route():
    members = {name for name in dir(Catalog) if not name.startswith("_")}
    assert {f"/catalog/{name}" for name in members} <= set(OPERATIONS)
    # These read or write this machine's files, and call the server for the rest.
    in_two_parts = {"ingest", "flush", "open_catalog", "write_report", "assess_impact"}
    only_beside_the_store = {"backup_store", "copy_store"}
    without_a_store = {"init", "recipe_for"}
    names = set(lineferry.__all__) - in_two_parts - only_beside_the_store - without_a_store
    public = {name: getattr(lineferry, name) for name in names}
    for name, function in public.items():
        if not isinstance(function, type):
            operation = vars(function).get("operation")
            assert isinstance(operation, Operation), f"{name} needs @served"
            assert OPERATIONS.get(operation.path) is operation, f"{name} is not in server/routes.py"


def test_bad_input_is_explained_alike(both_ways, shop):
    shop()
    Path("cut.json").write_text('{"metadata": {')
    sources = {
        "missing": recipe("dbt", manifest_path="nowhere.json"),
        "cut": recipe("dbt", manifest_path="cut.json"),
        "swapped": recipe("dbt", manifest_path="catalog.json"),
        "option": recipe("dbt", manifest_path="manifest.json", enviroment="DEV"),
        "glob": recipe("soda", results_path="none/*.json", **PLACE),
        "events": recipe("openlineage", events_path="cut.json"),
    }
    told = both_ways(*(f"ingest -c {write_yaml(f'{k}.yml', v)}" for k, v in sources.items()))
    assert [code for _, code, _ in told] == [2] * len(sources)


def test_a_history_with_a_bad_file_is_read_alike_and_only_once(both_ways):
    soda.write_scan(0, soda.check("row_count > 0"))
    soda.write_scan(60, soda.check("row_count > 0", "fail"))
    Path("scans/bad.json").write_text("{")
    write_yaml("scans.yml", recipe("soda", results_path="scans/*.json", **PLACE))
    first, second, verdict = both_ways(*["ingest -c scans.yml"] * 2, "gate orders")
    assert (first[1], verdict[1]) == (2, 1)
    assert "read in an earlier run (2)" in second[2]


def test_events_and_several_dbt_projects_are_read_alike(both_ways):
    for name in ("shop", "sales"):
        project = DbtProject(name, folder=f"projects/{name}")
        project.folder.mkdir(parents=True)
        project.results(
            {project.model(f"{name}_orders", columns=("id", "only_in_catalog")): "error"}
        )
        project.write()
    paths = {"manifest_path": "projects/*/manifest.json", "run_results_paths": "projects/*/run_*"}
    write_yaml("dbt.yml", recipe("dbt", **paths))
    write_events([event(inputs=[mysql("a")], outputs=[mysql("b")])])
    Path("empty.jsonl").touch()
    write_yaml("events.yml", recipe("openlineage", events_path="*.jsonl"))
    told = both_ways(
        *("ingest -c dbt.yml", "ingest -c events.yml", "status --json", "upstream shop.b"),
        "upstream sales_orders --column only_in_catalog",
    )
    assert [code for _, code, _ in told] == [0] * 5


def test_the_catalog_gives_the_same_types_and_errors(team, shop):
    lineferry.ingest(shop("warn"))
    with lineferry.open_catalog() as catalog:
        assert (catalog.is_empty, catalog.envs) == (False, ["PROD"])
        assert catalog.gate("orders").passed
        assert not catalog.gate("orders", max_age=timedelta(seconds=1)).passed
        assert [each.name for each in catalog.schema("orders").columns] == ["id"]
        with pytest.raises(UnknownNameError, match="Similar names") as raised:
            catalog.node("revenu")
        assert raised.value.candidates[0] == catalog.search("revenue")[0].urn
        with pytest.raises(TypeError):
            catalog.gate("orders", no_such_option=True)
        assert not hasattr(catalog, "_store")


def test_the_client_joins_the_pages(team, shop, monkeypatch):
    lineferry.ingest(shop())
    with lineferry.open_catalog() as catalog:
        whole = catalog.statuses(), catalog.downstream("raw_orders")
        monkeypatch.setattr("lineferry.client.operations.LARGEST_PAGE", 1)
        assert (catalog.statuses(), catalog.downstream("raw_orders")) == whole
    assert len(whole[1].steps) == 2


def test_the_report_holds_the_servers_tables_and_links(team, shop):
    team.configure(datahub_ui="https://datahub.example.com")
    lineferry.ingest(shop())
    assert lineferry.write_report(None, "page.html").tables == 3
    assert "https://datahub.example.com" in unpacked_page("page.html")


def test_live_results_are_recorded_by_the_server(team):
    team.configure(connections={"shop": {k: v for k, v in PLACE.items() if k != "pipeline"}})
    scan = json.loads(soda.write_scan(0, soda.check("row_count > 0", "fail")).read_text())
    summary, problem = submit_scan(scan, "daily", None)
    assert (summary.results["fail"], problem, gate("orders").passed) == (1, None, False)
    checks.record("postgres:shop.sales.refunds", "Has rows", True)
    assert gate("refunds").passed
    with checks.run():
        checks.record("postgres:shop.sales.refunds", "Has rows", True)
        checks.record("postgres:shop.sales.refunds", "Is fresh", False)
    assert not gate("refunds").passed
    assert not Path("home").exists()


@pytest.mark.tools
def test_a_real_scan_keeps_sodas_exit_code(team, cli, hub, monkeypatch):
    soda.Warehouse(hub, monkeypatch).execute("create table orders (id int)")
    Path("checks.yml").write_text("checks for orders:\n  - row_count > 0\n")
    scan = cli("scan", "--pipeline", "daily", "-d", "shop", "-c", "configuration.yml", "checks.yml")
    assert (scan.exit_code, cli("gate", "orders").exit_code, hub.urns()) == (2, 1, set())


def test_the_servers_settings_decide_and_a_recipes_sink_is_not_used(team, shop, hub, cli):
    team.configure(env="QA")
    write_settings(env="DEV")
    summary = lineferry.ingest(shop(sink=recipe("dbt", hub)["sink"]))
    assert re.search(f"the sink {hub.url}: it is not used", notices(summary))
    assert (gate("orders").table.env, hub.urns("dataset")) == ("QA", set())
    unset = {"type": "datahub-rest", "config": {"server": "${NOT_SET_HERE}"}}
    assert lineferry.ingest(shop(sink=unset)).exit_code == 0
    to_file = cli("ingest", "-c", shop(sink={"type": "file", "config": {"filename": "out.json"}}))
    assert (to_file.exit_code, "without LINEFERRY_URL" in to_file.output) == (2, True)
    assert "Leave the recipe out" in cli("retire", "orders", "-c", "recipe.yml").output


def test_a_datahub_that_is_down_gives_75_and_the_gate_sees_the_upload(team, shop, hub, cli):
    team.configure(datahub={"server": hub.url}, retry_seconds=0)
    hub.stop()
    assert (cli("ingest", "-c", shop()).exit_code, cli("gate", "orders").exit_code) == (75, 0)
    assert hub.url in cli("outbox").output
    hub.start()
    assert cli("flush").exit_code == 0
    assert hub.urns("assertion")


def test_an_assistant_is_answered_by_the_server(team, shop):
    from mcp.server.mcpserver.exceptions import ToolError

    from lineferry.server.mcp_tools import _Tools

    with pytest.raises(ToolError, match=f"The store of {team.url} is empty"):
        _Tools(None, None).health()
    lineferry.ingest(shop("fail"))
    assert _Tools(None, None).health("orders")["health"] == "fail"


def test_the_doctor_examines_the_server(team, shop, cli):
    lineferry.ingest(shop())
    assert str(team.home) in cli("doctor").output


def test_what_any_spool_has_set_aside_is_shown_and_can_be_cleared(team, cli, monkeypatch):
    with Store.at(team.home / FILE_NAME) as store:
        for spool in (open_spool(), open_spool(home=team.home), StoredSpool(store)):
            spool.copy_aside("bad.jsonl", b"nonsense\n", "no event")
    assert cli("outbox").stdout.count("bad.jsonl: no event") == 3
    doctor = cli("doctor")
    assert (doctor.exit_code, doctor.stdout.count("1 file set aside")) == (1, 3)

    assert "3 files" in cli("outbox", "retry", "--set-aside").stdout
    spool = json.loads(cli("outbox", "--json").stdout)["spool"]
    assert (spool["waiting"], spool["set_aside"]) == (3, [])
    cli("flush")
    assert "1 file" in cli("outbox", "drop", "--set-aside").stdout

    open_spool().write([{"no": "event"}])
    monkeypatch.setenv("LINEFERRY_URL", f"http://127.0.0.1:{free_port()}")
    down = cli("outbox")
    assert (down.exit_code, "Waiting  1," in down.stdout) == (2, True)


def test_a_gate_that_passes_warns_of_results_that_have_not_reached_the_server(team, shop, cli):
    lineferry.ingest(shop())
    assert cli("gate", "orders").stderr == ""
    lineferry.ingest(shop("fail", minute=1), to_spool=True)
    assert "were not judged; run `lineferry flush`" in cli("gate", "orders").stderr


def test_the_demo_has_its_own_store(team, cli):
    assert cli("demo").exit_code == 0
    assert team.post("/catalog/is_empty").json()["result"] is True


@pytest.mark.sqlite
@pytest.mark.parametrize("command", ["alerts test", "store backup copy.sqlite"])
def test_what_has_no_route_says_where_to_run_it(team, cli, command):
    result = cli(*command.split())
    assert (result.exit_code, "with LINEFERRY_URL unset" in result.output) == (2, True)
