"""Secrets are planted in every source, and searched for wherever lineferry puts anything."""

import json
import logging

import pytest

import lineferry
from lineferry import checks
from lineferry.config.recipe import load_recipe
from lineferry.spool import open_spool
from lineferry.spool.packing import can_be_packed, pack
from lineferry.store import Store
from lineferry.store.copying import table_columns
from lineferry.store.packing import unpack
from lineferry.summary import Notices
from tests.alerts.receivers import Hook
from tests.support import events, soda
from tests.support.dbt import DbtProject
from tests.support.pages import unpacked_page
from tests.support.recipes import recipe, write_settings, write_yaml

SECRET = "Hunter2x"
LINK = f"dblink('host=db password={SECRET}', 'select 1')"
PROSE = f"Loads postgres://etl:{SECRET}@db/shop with Bearer {SECRET}"
LOCATION = f"s3://AKIA:{SECRET}/b+c@lake/raw"


def dbt():
    project = DbtProject()
    source = project.source("raw", external={"location": LOCATION}, description=PROSE)
    sql = f"-- orders\nselect raw.id from shop.public.raw, {LINK} as t(a int)"
    orders = project.model("orders", sql, source, meta={"api_key": SECRET}, description=PROSE)
    test = project.test("remote", orders, sql=f"select * from shop.public.orders, {LINK} as t")
    error = f"Database Error\n  could not connect\n  LINE 1: {LINK}"
    results = project.results({orders: "error", test: "error"}, message=error, compiled_code=sql)
    project.catalog[source]["columns"]["id"]["comment"] = PROSE
    project.catalog[orders]["metadata"]["comment"] = PROSE
    project.model(
        "files", f"select * from read_csv('{LOCATION}')", docs={"id": {"description": PROSE}}
    )
    return recipe("dbt", **project.write(), run_results_paths=results)


def dbt_without_a_catalog():
    """The source then remembers the whole manifest."""
    given = dbt()
    del given["source"]["config"]["catalog_path"]
    return given


def soda_scan():
    query = f"select * from orders, {LINK} as t"
    failed = soda.check("failed rows", "fail", name="Ann's rows", fail_query=query)
    filtered = soda.check("row_count > 0", "fail", filter=f"api_key = '{SECRET}'")
    path = soda.write_scan(1, failed, filtered, errors=[f"Query error: {LINK}"])
    place = {"platform": "postgres", "database": "shop", "schema": "sales"}
    return recipe("soda", results_path=str(path), pipeline="daily", **place)


def event():
    assertion = {"assertion": "custom", "success": False, "description": PROSE, "content": LINK}
    return events.event(
        "FAIL",
        inputs=[
            events.table("https://api.example.com", f"/orders?api_key={SECRET}"),
            events.checked(events.mysql("shop.orders"), assertion),
        ],
        outputs=[events.table("s3://lake", "made")],
        run_facets={"errorMessage": {"message": f"password={SECRET} was refused"}},
        documentation={"description": PROSE},
        sql={"query": f"copy shop.a from '{LOCATION}' credentials as '{SECRET}'"},
    )


def openlineage():
    return recipe("openlineage", events_path=str(events.write_events([event()])))


def rows_in_the_store():
    with Store.snapshot(None) as store:
        for table, columns in table_columns().items():
            for row in store.engine.dump(table, columns):
                is_packed = (isinstance(each, bytes) and len(each) > 16 for each in row)
                yield table, [unpack(e) if p else e for e, p in zip(row, is_packed, strict=True)]


def report():
    lineferry.write_report(None, "report.html")
    return unpacked_page("report.html")


@pytest.mark.parametrize("way", ["ingest", "spool"])
@pytest.mark.parametrize("source", [dbt, dbt_without_a_catalog, soda_scan, openlineage])
def test_no_planted_secret_is_found_anywhere(source, way, hub, cli, caplog):
    caplog.set_level(logging.DEBUG, "lineferry")
    given, places = source(), {}
    with Hook() as slack:
        write_settings(
            datahub={"server": hub.url},
            alerts=[{"type": "slack", "webhook_url": slack.url}],
            incidents=True,
        )
        if way == "spool":
            loaded, spool = load_recipe(given, Notices()), open_spool()
            places["spool"] = spool.read(
                spool.write([pack(loaded) if can_be_packed(loaded) else event()])
            )
            answer = cli("flush", "--json")
        else:
            answer = cli("ingest", "-c", write_yaml("recipe.yml", given), "--json")
    assert (answer.exit_code, bool(slack.posts)) == (0, True)
    places |= {"output": answer.output, "log": caplog.text, "Slack": slack.posts}
    places |= {"DataHub": hub.snapshot(), "report": report()}
    places |= {f"{table} {n}": row for n, (table, row) in enumerate(rows_in_the_store())}

    assert {name: it for name, it in places.items() if SECRET.lower() in str(it).lower()} == {}
    assert "***" in str(places["DataHub"])


def test_a_masked_source_has_the_same_tables_and_checks_through_the_spool(hub):
    write_settings(datahub={"server": hub.url})
    sources = [dbt(), soda_scan(), openlineage()]
    for each in sources:
        lineferry.ingest(each)
    before = set(hub.snapshot())

    open_spool().write([*(pack(load_recipe(each, Notices())) for each in sources[:2]), event()])
    lineferry.flush()

    assert set(hub.snapshot()) == before
    assert "urn:li:dataset:(urn:li:dataPlatform:s3,lake/raw,PROD)" in before


def test_a_python_checks_secrets_are_masked_too(hub):
    write_settings(datahub={"server": hub.url})
    checks.record(LOCATION, "Has rows", False, message=PROSE)
    stored = json.dumps([hub.snapshot(), str(list(rows_in_the_store()))])
    assert ("lake/raw" in stored, SECRET in stored) == (True, False)


def test_a_nul_in_a_tables_name_does_not_stop_its_alerts():
    table = events.checked(events.mysql("shop.or\0ders"), {"assertion": "a", "success": False})
    with Hook() as hook:
        write_settings(alerts=[{"type": "webhook", "url": hook.url}])
        events.ingest_events([events.event(inputs=[table])])
    assert [each["name"] for post in hook.posts for each in post["tables"]] == ["shop.or\ufffdders"]


def test_an_error_quotes_neither_a_password_nor_what_steers_a_terminal(cli):
    given = recipe("openlineage", events_path=f"a\u202eb/x?api_key={SECRET}")
    answer = cli("ingest", "-c", write_yaml("recipe.yml", given))
    assert "a b/x?api_key=*** matches no file" in answer.stderr
