"""What people and connectors put into DataHub survives, on every supported server."""

import json
from contextlib import closing
from itertools import pairwise

import pytest

import lineferry
from lineferry.config.server import Server
from lineferry.datahub.aspects import Mode
from lineferry.datahub.delivery.changes import changes_for
from lineferry.datahub.delivery.client import Client
from lineferry.datahub.delivery.file import NoAspectReader
from lineferry.model import Labels, Owner, Profile, Statement, Table
from lineferry.store.outbox import Proposal
from tests.support.datahub import VERSIONS, FakeDataHub
from tests.support.dbt import DbtProject, on_dbt, warehouse
from tests.support.facts import NOON, ORDERS, check
from tests.support.recipes import dataset, field, submit_facts

ANN = "urn:li:corpuser:ann"
STEWARD, ON_CALL, AUDITOR = (f"urn:li:ownershipType:{n}" for n in ("steward", "oncall", "auditor"))


@pytest.fixture(params=VERSIONS)
def hub(request, monkeypatch):
    with FakeDataHub(request.param) as double:
        monkeypatch.setenv("DATAHUB_GMS_URL", double.url)
        yield double
        assert double.skipped == []


def custom(role):
    return {"owner": ANN, "type": "CUSTOM", "typeUrn": role}


def own(hub, *roles):
    labels = Labels(owners=tuple(Owner(ANN, role) for role in roles))
    assert submit_facts([Statement("owners", (Table(ORDERS, labels=labels),))], hub).exit_code == 0
    assert lineferry.verify().missing == []
    return hub.aspect(ORDERS, "ownership")["owners"]


def test_a_persons_other_custom_roles_survive(hub):
    theirs = [custom(STEWARD), custom(ON_CALL)]
    hub.put(ORDERS, "ownership", {"owners": theirs})
    assert own(hub, AUDITOR) == [*theirs, custom(AUDITOR)]
    assert own(hub) == theirs


def test_one_of_our_two_custom_roles_can_go(hub):
    assert own(hub, STEWARD, AUDITOR) == [custom(STEWARD), custom(AUDITOR)]
    assert own(hub, STEWARD) == [custom(STEWARD)]


def test_a_role_that_was_given_by_hand_is_neither_doubled_nor_taken(hub):
    role = "urn:li:ownershipType:__system__technical_owner"
    by_hand = [{"owner": ANN, "type": "TECHNICAL_OWNER", "typeUrn": role}]
    hub.put(ORDERS, "ownership", {"owners": by_hand})
    assert own(hub, "TECHNICAL_OWNER") == own(hub) == by_hand


def queued_by_format_1(*added, removes=False):
    """Its paths name no custom role."""
    path = f"/owners/{ANN}/CUSTOM"
    operations = [{"op": "add", "path": path, "value": custom(role)} for role in added]
    removals = frozenset([path] if removes else [])
    value = json.dumps(operations).encode()
    return Proposal(1, ORDERS, "ownership", Mode.PATCH, value, removals=removals)


@pytest.mark.parametrize(
    ("before", "proposal", "after"),
    [
        ([STEWARD, ON_CALL], queued_by_format_1(AUDITOR), [STEWARD, ON_CALL, AUDITOR]),
        ([AUDITOR], queued_by_format_1(removes=True), []),
        ([AUDITOR], queued_by_format_1(AUDITOR, removes=True), [AUDITOR]),
        ([STEWARD, AUDITOR], queued_by_format_1(removes=True), [STEWARD, AUDITOR]),
    ],
)
def test_owner_patches_that_format_1_queued_are_merged(hub, before, proposal, after):
    hub.put(ORDERS, "ownership", {"owners": list(map(custom, before))})
    with closing(Client(Server(server=hub.url))) as client:
        client.send(list(changes_for([proposal], client)))
    assert hub.aspect(ORDERS, "ownership")["owners"] == list(map(custom, after))


def test_a_sink_that_cannot_be_read_gets_owner_patches_that_take_no_custom_role():
    (change,) = changes_for([queued_by_format_1(AUDITOR, removes=True)], NoAspectReader())
    addition = {"op": "add", "path": f"/owners/{ANN}/CUSTOM", "value": custom(AUDITOR)}
    assert (change.type, json.loads(change.json)) == ("PATCH", [addition])


def test_a_row_count_never_hides_a_connectors_column_statistics(hub):
    submit_facts([Profile(ORDERS, NOON, rows=1)], hub)
    submit_facts([Profile(ORDERS, NOON + 1, rows=2)], hub)
    theirs = {"timestampMillis": NOON + 2, "rowCount": 3, "fieldProfiles": [{"fieldPath": "id"}]}
    hub.put(ORDERS, "datasetProfile", theirs)
    assert submit_facts([Profile(ORDERS, NOON + 3, rows=4)], hub).exit_code == 0
    assert [each["rowCount"] for each in hub.events(ORDERS, "datasetProfile")] == [3, 2, 1]
    assert lineferry.verify().missing == []


@pytest.fixture
def project():
    project = DbtProject()
    project.model("orders", "select id from shop.public.raw", project.source("raw"))
    return project


def test_the_table_can_lead_its_sibling(hub, project):
    assert project.ingest(hub, dbt_is_primary_sibling=False).exit_code == 0
    expected = {"siblings": [on_dbt("orders")], "primary": True}
    assert hub.aspect(warehouse("orders"), "siblings") == expected
    assert lineferry.verify().missing == []
    project.ingest(hub)
    assert hub.aspect(warehouse("orders"), "siblings") == expected | {"primary": False}
    assert hub.aspect(on_dbt("orders"), "siblings")["primary"]


def test_a_first_pairing_is_left_to_the_server(hub, project):
    project.ingest(hub)
    assert hub.siblings(warehouse("orders")) == {on_dbt("orders")}
    assert "siblings" not in {each.aspect_name for each in hub.proposals}


@pytest.mark.parametrize("same_store", [True, False])
def test_a_table_follows_its_node_to_a_new_urn(hub, project, monkeypatch, same_store):
    project.ingest(hub)
    if not same_store:
        monkeypatch.setenv("LINEFERRY_HOME", "elsewhere")
    assert project.ingest(hub, platform_instance="eu").exit_code == 0
    for name in ("orders", "raw"):
        assert hub.siblings(warehouse(name)) == {dataset("dbt", f"eu.shop.public.{name}")}
    assert lineferry.verify().missing == []


def test_a_node_follows_its_table_to_a_new_urn(hub, project):
    project.ingest(hub)
    project.ingest(hub, target_platform_instance="eu")
    assert hub.siblings(on_dbt("orders")) == {dataset("postgres", "eu.shop.public.orders")}


def test_another_projects_node_stays_paired_with_the_table(hub, project):
    theirs = dataset("dbt", "loader.shop.public.raw")
    hub.put(theirs, "datasetProperties", {"customProperties": {"dbt_unique_id": "model.l.raw"}})
    hub.put(
        warehouse("raw"), "upstreamLineage", {"upstreams": [{"dataset": theirs, "type": "COPY"}]}
    )
    project.ingest(hub)
    assert hub.siblings(warehouse("raw")) == {theirs, on_dbt("raw")}


def test_every_column_edge_is_drawn_once_the_tables_have_schemas(hub, project):
    project.ingest(hub)
    for name in ("raw", "orders"):
        hub.put(warehouse(name), "schemaMetadata", hub.aspect(on_dbt(name), "schemaMetadata"))
    path = [warehouse("raw"), on_dbt("raw"), on_dbt("orders"), warehouse("orders")]
    fields = [field(each, "id") for each in path]
    assert hub.drawn_column_edges() == set(pairwise(fields))


def test_a_platform_is_named_before_its_first_table_and_never_renamed(hub):
    theirs = {"name": "soda", "displayName": "Our Soda", "type": "OTHERS"}
    theirs["datasetNameDelimiter"] = "."
    hub.put("urn:li:dataPlatform:soda", "dataPlatformInfo", theirs)
    files = dataset("abs", "lake/orders.v1/day")
    submit_facts([check("a", on=files)], hub)
    assert hub.aspect(files, "browsePathsV2")["path"] == [{"id": "lake"}, {"id": "orders.v1"}]
    assert hub.aspect("urn:li:dataPlatform:soda", "dataPlatformInfo") == theirs


def test_a_token_that_may_not_name_platforms_is_no_fault(hub):
    hub.may_edit = lambda urn: not urn.startswith("urn:li:dataPlatform:")
    assert submit_facts([check("a")], hub).exit_code == 0
    assert hub.urns("dataPlatform") == set()
