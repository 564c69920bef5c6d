"""Runs of a project with an alias, a version, an ephemeral model and a source's `identifier`.

They were recorded on PostgreSQL, on Airflow 2.11 and on 3, where Cosmos also uploaded to S3. Two
more are of `dbt-ol build`, with and without structured logs, on OpenLineage 1.56's common library.
"""

import pytest

import lineferry
from lineferry.spool import open_spool
from tests.cosmos.shop import live
from tests.support.recipes import dataset, status, write_settings

OWNERS = [
    ("wh.public_marts.Fct_Orders", ["orders_team"]),
    ("wh.public_marts.totals_v2", ["totals_team"]),
]


@pytest.fixture(autouse=True)
def connected(hub, hook):
    write_settings(datahub={"server": hub.url}, alerts=[{"type": "webhook", "url": hook.url}])


def called_back(run):
    open_spool().write((run.folder / "callback.jsonl").read_bytes().splitlines())
    lineferry.flush()


@pytest.mark.parametrize("name", ["mart2", "mart3"])
def test_events_alone_alert_each_models_owner_and_make_no_table_of_an_ephemeral_one(
    runs, hub, hook, name
):
    runs[name].events()
    tables = [table for post in hook.posts for table in post["tables"]]
    assert sorted((each["name"], each["owners"]) for each in tables) == OWNERS
    assert dataset("postgres", "wh.public.eph") not in hub.urns("dataset")
    assert [urn for urn in hub.urns("dataset") if "postgres" not in urn] == []
    with lineferry.open_catalog() as catalog:
        assert "stg_orders" in repr(catalog.upstream("Fct_Orders"))


@pytest.mark.parametrize("events_first", [True, False])
@pytest.mark.parametrize("name", ["mart2", "mart3"])
def test_events_add_no_assertion_and_no_result_to_the_callbacks(runs, hub, name, events_first):
    run = runs[name]
    steps = [lambda: called_back(run), run.events]
    for step in steps[:: -1 if events_first else 1]:
        step()
    # Ten tests ran, and one of the two that did not has a check on each of its two tables.
    assert sorted(len(hub.events(urn)) for urn in live(hub, "assertion")) == [0] * 3 + [1] * 10


@pytest.mark.parametrize("name", ["mart-ol", "mart-ol-logs"])
def test_dbt_ol_tells_a_failure_from_an_error_and_a_skip(runs, hub, name):
    runs[name].events()
    tables = ("Fct_Orders", "totals_v2", "refunds")
    found = [
        sorted(check.history[0].outcome.value for check in status(each).checks) for each in tables
    ]
    assert found == [["fail", "pass", "pass", "pass"], ["error", "pass"], ["skipped"]]
    names = {urn.rpartition(".")[2].partition(",")[0] for urn in hub.urns("dataset")}
    assert names == {*tables, "countries", "raw_orders", "stg_orders"}


def test_newer_events_give_a_sources_test_dbts_urn(runs, hub):
    runs["mart3"].events()
    before = hub.assertions(dataset("postgres", "wh.public.raw_orders")).keys()
    called_back(runs["mart3"])
    assert len(before & live(hub, "assertion")) == 1
