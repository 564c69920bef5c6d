"""Sends the demo and small cases under throwaway names, and reads them back with DataHub's SDK.

Under `make test-live` the server is the real one at DATAHUB_GMS_URL. Otherwise it is the double.
"""

import os
import uuid
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from datahub.emitter.mcp import MetadataChangeProposalWrapper
from datahub.emitter.rest_emitter import DataHubRestEmitter
from datahub.metadata import schema_classes as sdk

import lineferry
from lineferry import clock
from lineferry.config.server import ambient_server
from lineferry.datahub.delivery.client import Client
from lineferry.demo import DATA, run_demo
from lineferry.doctor import diagnose
from lineferry.model import (
    Check,
    Labels,
    Outcome,
    Owner,
    Profile,
    Result,
    Retirement,
    Statement,
    Table,
)
from lineferry.naming import urns
from tests.support.dbt import DbtProject
from tests.support.recipes import dataset, field, submit_facts
from tests.support.tools import wait_until

# Read now, because each test starts with these variables cleared.
LIVE = {name: value for name, value in os.environ.items() if name.startswith("DATAHUB_GMS_")}


@pytest.fixture
def url(hub, monkeypatch):
    variables = LIVE if os.environ.get("LINEFERRY_TEST_LIVE") else {"DATAHUB_GMS_URL": hub.url}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    return variables["DATAHUB_GMS_URL"]


@pytest.fixture
def name(url):
    name, data = f"lineferry_demo_{uuid.uuid4().hex[:8]}", Path("data")
    data.mkdir()
    for file in DATA.iterdir():
        (data / file.name).write_bytes(file.read_bytes().replace(b"lineferry_demo", name.encode()))
    try:
        delivery = run_demo("home", url, data=data).delivery
        assert delivery.exit_code == 0, delivery
        yield name
    finally:
        run_demo("home", url, data=data, remove=True)


@pytest.fixture
def graph(url):
    return DataHubRestEmitter(url, token=os.environ.get("DATAHUB_GMS_TOKEN")).to_graph()


@pytest.fixture
def made(graph):
    """Add to it the entities that are to be soft-deleted after the test."""
    entities = []
    yield entities
    for urn in entities:
        put(graph, urn, sdk.StatusClass(removed=True))


@pytest.fixture
def database():
    return f"lineferry_test_{uuid.uuid4().hex[:8]}"


@pytest.fixture
def table(made, database):
    made.append(dataset("postgres", f"{database}.public.orders"))
    return made[-1]


def put(graph, urn, aspect):
    graph.emit_mcps([MetadataChangeProposalWrapper(entityUrn=urn, aspect=aspect)])


def send(*facts):
    server = ambient_server()
    delivery = submit_facts(facts, SimpleNamespace(url=server.server), token=server.token).delivery
    assert (delivery.exit_code, delivery.warning) == (0, None), delivery


def eventually(condition):
    """Events, edges and siblings travel through Kafka, and show some seconds after the write."""
    wait_until(condition, seconds=120)


def health(graph, table):
    query = "query($urn: String!) { dataset(urn: $urn) { health { type status } } }"
    marks = graph.execute_graphql(query, {"urn": table})["dataset"]["health"]
    return next((each["status"] for each in marks if each["type"] == "ASSERTIONS"), None)


def checked(table, name, outcome, **more):
    urn = urns.assertion({"table": table, "name": name})
    check = Check(urn, table, "soda", "Missing values", name, "id", **more)
    return Statement(urn, (check,)), Result(urn, table, clock.now(), "run", outcome, 3, unit="rows")


def test_the_server_keeps_all_that_it_is_sent(graph, name):
    eventually(lambda: lineferry.verify(home="home/demo").exit_code == 0)

    table = dataset("athena", f"{name}.result_table")
    task = f"urn:li:dataJob:(urn:li:dataFlow:(airflow,{name}_daily,prod),build_result_table)"
    edges = graph.get_aspect(task, sdk.DataJobInputOutputClass)
    assert [edge.destinationUrn for edge in edges.outputDatasetEdges] == [table]
    assert [each.tag for each in graph.get_tags(task).tags] == [f"urn:li:tag:{name}"]
    assert len(graph.get_ownership(task).owners) == 1
    mart = graph.get_aspect(dataset("athena", f"{name}.revenue_by_tier"), sdk.UpstreamLineageClass)
    assert (len(mart.upstreams), len(mart.fineGrainedLineages)) == (1, 3)
    with lineferry.open_catalog("home/demo") as catalog:
        checks = catalog.status(table).checks
    assert len(checks) == 4
    for check in checks:
        event = graph.get_latest_timeseries_value(check.urn, sdk.AssertionRunEventClass, {})
        assert (event.asserteeUrn, event.result.type) == (table, "SUCCESS")


def test_the_doctor_finds_the_version_and_the_token_fit(url):
    assert [each for each in diagnose().observations if each.level == "fault"] == []


def test_an_empty_batch_is_accepted(url):
    """It is how a bad proposal is told from a gateway that rejects everything."""
    with closing(Client(ambient_server())) as client:
        client.send([])


def test_a_retired_failure_leaves_the_health_mark(graph, made, table):
    good, bad = checked(table, "good", Outcome.PASS), checked(table, "bad", Outcome.FAIL)
    made.append(good[0].subject)
    send(*good, *bad)
    eventually(lambda: health(graph, table) == "FAIL")
    send(Retirement(bad[0].subject))
    eventually(lambda: health(graph, table) == "PASS")


def test_a_check_has_its_title_heading_value_and_platform(graph, made, table):
    long_sql = "select '주문' -- and on\n" * 100_000
    facts = checked(table, "a", Outcome.FAIL, title="id is there", category="FIELD", logic=long_sql)
    made.append(urn := facts[0].subject)
    send(*facts)
    info = graph.get_aspect(urn, sdk.AssertionInfoClass)
    assert (info.description, info.customAssertion.type) == ("id is there", "FIELD")
    assert info.customAssertion.logic.endswith("Cut short by lineferry.")
    assert graph.get_aspect(urns.platform("soda"), sdk.DataPlatformInfoClass).displayName
    eventually(lambda: graph.get_latest_timeseries_value(urn, sdk.AssertionRunEventClass, {}))
    event = graph.get_latest_timeseries_value(urn, sdk.AssertionRunEventClass, {})
    assert event.result.nativeResults["observed"] == "3 rows"


def test_a_persons_other_roles_survive(graph, table):
    user = "urn:li:corpuser:datahub"
    *theirs, ours = (
        f"urn:li:ownershipType:__system__{role}"
        for role in ("business_owner", "data_steward", "technical_owner")
    )
    put(graph, table, sdk.OwnershipClass([sdk.OwnerClass(user, "CUSTOM", each) for each in theirs]))
    for owners, roles in [((Owner(user, ours),), [*theirs, ours]), ((), theirs)]:
        send(Statement("owners", (Table(table, labels=Labels(owners=owners)),)))
        assert [each.typeUrn for each in graph.get_ownership(table).owners] == roles


def test_a_connectors_column_statistics_stay_in_view(graph, table):
    def latest():
        return graph.get_latest_timeseries_value(table, sdk.DatasetProfileClass, {})

    columns = [sdk.DatasetFieldProfileClass("id")]
    put(graph, table, sdk.DatasetProfileClass(clock.now() - 1000, fieldProfiles=columns))
    eventually(latest)
    send(Profile(table, clock.now(), rows=5))
    assert lineferry.verify().missing == []
    assert latest().fieldProfiles


def test_a_table_follows_its_node_and_has_its_columns_and_browse_path(graph, made, database, table):
    def siblings():
        return getattr(graph.get_aspect(table, sdk.SiblingsClass), "siblings", None)

    project = DbtProject(name=database, database=database)
    project.model("orders")
    for instance in ("first", "second"):
        made.append(node := dataset("dbt", f"{instance}.{database}.public.orders"))
        project.ingest(platform_instance=instance)
        eventually(lambda node=node: siblings() == [node])
    entries = graph.get_aspect(table, sdk.UpstreamLineageClass).fineGrainedLineages
    assert field(node, "id") in [each for entry in entries for each in entry.upstreams]
    assert [each.fieldPath for each in graph.get_schema_metadata(node).fields] == ["id"]
    folders = graph.get_aspect(table, sdk.BrowsePathsV2Class).path
    assert [each.id for each in folders] == [database, "public"]
