import json
from pathlib import Path

import pytest
import yaml

import lineferry
from lineferry.config.settings import load_settings
from lineferry.datahub.delivery.failures import RequestError
from lineferry.doctor import diagnose
from lineferry.model import Statement, Table
from lineferry.naming import Namer
from lineferry.queries import open_catalog
from tests.queries import shop
from tests.support import soda
from tests.support.recipes import dataset, ingest, recipe, submit_facts, write_settings, write_yaml
from tests.support.tools import DATA, shared


def urn(text):
    platform, name, *env = text.split()
    return dataset(platform, name, *env)


def mention(*tables, hub=None):
    submit_facts([Statement(each, (Table(each),)) for each in tables], hub)


def joins(**options):
    return {(each.urn, each.target, *each.differences) for each in diagnose(**options).splits}


def paste(printed):
    """Append to the settings what follows the doctor's last blank line."""
    with Path("lineferry.yml").open("a", encoding="utf-8") as settings:
        settings.write(printed.stdout.rpartition("\n\n")[2])


def use(hub, **more):
    write_settings(datahub={"server": hub.url, **more}, retry_seconds=0)


def described_by_a_connector(hub, table):
    hub.put(table, "datasetProperties", {"name": "from the connector"})


@pytest.mark.parametrize(
    ("stray", "target", "difference"),
    [
        ("postgres dw.raw.Orders", "postgres dw.raw.orders", "case"),
        ("athena awsdatacatalog.raw.orders", "athena raw.orders", "catalog"),
        ("databricks raw.orders", "databricks main.raw.orders", "catalog"),
        ("mssql dbo.orders", "mssql erp.dbo.orders", "catalog"),
        ("mysql shop.orders", "mysql eu.shop.orders", "instance"),
        ("mysql shop.orders DEV", "mysql shop.orders", "env"),
        ("glue raw.orders", "athena raw.orders", "platform"),
        ("s3 lake/Orders", "s3 lake/orders", "case"),
        ("mysql shop.A:#1%2C주문", "mysql shop.a:#1%2C주문", "case"),
    ],
)
def test_a_split_is_found_and_its_lines_join_it(cli, stray, target, difference):
    stray, target = urn(stray), urn(target)
    mention(stray, target)
    assert joins() == {(stray, target, difference)}
    printed = cli("doctor")
    assert printed.exit_code == 1
    paste(printed)
    namer = Namer(load_settings())
    assert (namer.aliased(stray), namer.aliased(target)) == (target, target)
    after = cli("doctor")
    assert (after.exit_code, "1 will move to an alias at the next ingest" in after.stdout) == (
        0,
        True,
    )


@pytest.mark.parametrize(
    "tables",
    [
        ("postgres a.raw.orders", "postgres b.raw.orders"),
        ("postgres a.raw.orders", "postgres b.raw.orders", "postgres raw.orders"),
        ("postgres dw.raw.orders", "redshift dw.raw.orders"),
        ("mysql eu.shop.orders", "mysql us.shop.orders"),
        ("kafka shop.orders", "kafka orders"),
        ("dbt dw.raw.paid", "dbt dw.raw.paid DEV"),
    ],
)
def test_different_tables_are_left_apart(tables):
    mention(*map(urn, tables))
    with lineferry.open_catalog() as catalog:
        assert len(catalog.statuses()) == len(tables)
    assert joins() == set()


def test_a_table_that_is_built_in_two_envs_is_two_tables(cli):
    outputs = [dataset("mysql", "shop.orders", env) for env in ("PROD", "DEV")]
    submit_facts([shop.job(f"load{n}", outputs=[each]) for n, each in enumerate(outputs)])
    printed = cli("doctor")
    assert (printed.exit_code, "1 alike but taken for two tables" in printed.stdout) == (0, True)


def test_lines_go_under_the_aliases_that_exist(cli):
    Path("lineferry.yml").write_text("aliases:\n  mysql:a.b: mysql:a.c\n")
    mention(urn("mysql shop.Orders"), urn("mysql shop.orders"))
    printed = cli("doctor")
    assert "under `aliases:` in lineferry.yml" in printed.stdout
    paste(printed)
    assert load_settings().aliases["mysql:shop.Orders"] == "mysql:shop.orders"


def test_one_cause_of_many_splits_is_named(cli):
    mention(*(urn(f"mysql {front}shop.t{n}") for n in range(12) for front in ("", "eu.")))
    printed = cli("doctor").stdout
    assert "`platforms: {mysql: {instance: eu}}`" in printed
    assert len(yaml.safe_load(printed.rpartition("\n\n")[2])["aliases"]) == 12


def test_an_unreadable_setting_is_bad_input_and_a_useless_one_a_fault(cli):
    write_settings(aliases={"orders": "mysql:shop.orders"})
    assert cli("doctor").exit_code == 2
    write_settings(datahub_ui="ftp://datahub.example")
    assert cli("doctor").exit_code == 1


def test_settings_for_a_platform_that_has_no_table_are_noted(cli):
    soda.read_scans(None, soda.write_scan(0, soda.check("row_count > 0")))
    write_settings(platforms={"postgers": {"case": "lower"}, "PostgreSQL": {"case": "keep"}})
    said = cli("doctor").output
    assert ("`platforms.postgers` applies to no table" in said, "PostgreSQL" in said) == (
        True,
        False,
    )


def test_the_token_is_tried_with_a_real_read_and_never_shown(cli, hub):
    hub.token = "right-secret"
    for token, code, words in [
        ("", 1, "a token is needed"),
        ("wrong-secret", 1, "the token was refused"),
        ("right-secret", 0, "the server lets it read"),
    ]:
        use(hub, token=token)
        printed = cli("doctor")
        assert (printed.exit_code, words in printed.stdout) == (code, True)
        assert "is DataHub v1.7.0" in printed.stdout
        assert "secret" not in printed.output + cli("doctor", "--json").output
    assert hub.proposals == []


def test_a_server_that_is_down_does_not_hide_local_splits(cli, hub):
    write_settings(retry_seconds=0)
    hub.stop()
    mention(urn("mysql shop.Orders"), urn("mysql shop.orders"), hub=hub)
    printed = cli("doctor", "-c", write_yaml("recipe.yml", recipe("soda", hub)), "--json")
    found = json.loads(printed.stdout)
    levels = {each["topic"]: each["level"] for each in found["observations"]}
    assert (levels["Server"], levels["Outbox"], len(found["splits"])) == ("fault", "note", 1)


def test_a_server_that_fails_midway_leaves_each_pair_counted_once(cli, hub, monkeypatch):
    def fail(*_):
        raise RequestError("it went away")

    use(hub)
    monkeypatch.setattr("lineferry.doctor.datahub_tables.DataHubTables.copies", fail)
    mention(urn("mysql eu.shop.orders"), urn("mysql us.shop.orders"))
    printed = cli("doctor").stdout
    assert "it went away" in printed
    assert "1 alike but taken for two tables" in printed


def test_near_names_are_found_in_datahub(hub):
    use(hub)
    expected = {
        (urn("postgres dw.raw.Users"), urn("postgres dw.raw.users"), "case"),
        (urn("snowflake dw.raw.items"), urn("snowflake DW.RAW.ITEMS"), "case"),
        (urn("athena raw.clicks"), urn("glue raw.clicks"), "platform"),
        (urn("athena raw.views"), urn("athena awsdatacatalog.raw.views"), "catalog"),
        (urn("mysql shop.carts DEV"), urn("mysql shop.carts"), "env"),
        (urn("mysql shop.orders"), urn("mysql eu.shop.orders"), "instance"),
    }
    for _, theirs, _ in expected:
        described_by_a_connector(hub, theirs)
    mention(*(ours for ours, _, _ in expected), hub=hub)
    assert joins(instances=["eu"]) == expected


def test_only_what_others_wrote_and_kept_counts_as_known_to_datahub(hub):
    use(hub)
    real, deleted, former = (urn(f"mysql shop.{name}") for name in ("real", "deleted", "former"))
    described_by_a_connector(hub, real)
    described_by_a_connector(hub, urn("mysql shop.real DEV"))
    hub.put(urn("mysql shop.deleted DEV"), "status", {"removed": True})
    submit_facts([Statement("renamed", (Table(urn("mysql shop.former DEV"), title="ours"),))], hub)
    submit_facts([Statement("renamed", (Table(former),))], hub)
    mention(real, deleted, hub=hub)
    assert joins() == set()


def test_of_two_names_of_ours_the_one_that_datahub_knows_is_kept(hub):
    use(hub)
    lower, mixed = urn("mysql shop.orders"), urn("mysql shop.Orders")
    described_by_a_connector(hub, mixed)
    mention(lower, mixed, hub=hub)
    assert joins() == {(lower, mixed, "case")}


def load_event(table):
    event = {
        "eventType": "COMPLETE",
        "eventTime": "2026-01-15T12:00:00Z",
        "producer": "https://example.com/loader",
        "run": {"runId": "0190b2a0-0000-7000-8000-000000000001"},
        "job": {"namespace": "etl", "name": "load"},
        "inputs": [{"namespace": "mysql://db:3306", "name": "app.orders"}],
        "outputs": [{"namespace": "postgres://db:5432", "name": table}],
    }
    Path("events.jsonl").write_text(json.dumps(event))
    return recipe("openlineage", events_path="events.jsonl")


@pytest.mark.parametrize("kept", ["shop.public.orders", "Shop.public.orders"])
def test_after_the_paste_the_same_files_move_edges_and_checks(cli, hub, kept):
    """Soda and the loader disagree on case; whichever DataHub knows, the other moves to it."""
    use(hub)
    target = dataset("postgres", kept)
    described_by_a_connector(hub, target)
    place = {"platform": "postgres", "database": "shop", "schema": "public", "pipeline": "daily"}
    recipes = [
        recipe("soda", results_path=DATA / "soda/daily_fail.json", **place),
        load_event("Shop.public.orders"),
    ]
    for each in recipes:
        lineferry.ingest(each)
    (split,) = diagnose().splits
    paste(cli("doctor"))
    for each in recipes:
        lineferry.ingest(each)
    with open_catalog() as catalog:
        assert catalog.status("public.orders").urn == target
        assert catalog.status(target).health == "fail"
        assert catalog.upstream(target).steps[-1].name == "app.orders"
    assert (hub.health(target), hub.assertions(split.urn)) == ("FAIL", {})
    ends = {end for edge in hub.edges() for end in edge}
    assert (target in ends, split.urn in ends) == (True, False)
    after = cli("doctor")
    assert (after.exit_code, "will move" in after.stdout) == (0, False)


@pytest.mark.corpus
def test_after_the_paste_dbt_s_edges_and_freshness_move(cli, hub):
    use(hub)
    sample = shared("samples/dbt/shop")
    files = {f"{name}_path": sample / f"{name}.json" for name in ("manifest", "catalog", "sources")}
    ingest("dbt", target_platform="postgres", **files)
    with open_catalog() as catalog:
        old = {each.urn: each for each in catalog.statuses() if each.platform == "postgres"}
    moved = {ours: ours.replace(",PROD)", ",DEV)") for ours in old}
    for theirs in moved.values():
        described_by_a_connector(hub, theirs)
    edges = {(moved.get(a, a), moved.get(b, b)) for a, b in hub.edges()}
    assert any(hub.assertions(ours) for ours in old)
    paste(cli("doctor"))
    ingest("dbt", target_platform="postgres", **files)
    assert hub.edges() == edges
    assert not any(hub.assertions(ours) for ours in old)
    with open_catalog() as catalog:
        new = {each.urn: each.health for each in catalog.statuses() if each.platform == "postgres"}
    assert new == {moved[ours]: status.health for ours, status in old.items()}
    assert cli("doctor").exit_code == 0
