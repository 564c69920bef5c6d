"""What an event says of a table's columns and purpose."""

from lineferry.queries import open_catalog
from tests.support.events import event, ingest_events, table
from tests.support.recipes import dataset, field

PEOPLE = dataset("snowflake", "shop.crm.people")
PII = {"tags": [{"key": "pii", "value": "true", "field": "EMAIL"}]}


def people(at=10, columns=("ID", "EMAIL"), **facets):
    output = table("snowflake://acme", "SHOP.CRM.PEOPLE", columns, **facets)
    return event(at=at, outputs=[output], run=str(at))


def tags_by_column(hub):
    fields = hub.aspect(PEOPLE, "schemaMetadata")["fields"]
    return [
        (e["fieldPath"], [t["tag"] for t in e.get("globalTags", {}).get("tags", ())])
        for e in fields
    ]


def test_a_tag_that_names_a_field_is_on_that_column_until_an_event_lists_other_tags(hub):
    ingest_events([people(1, tags=PII), people(2)], hub)
    assert tags_by_column(hub) == [("id", []), ("email", ["urn:li:tag:pii"])]
    assert hub.aspect(PEOPLE, "globalTags") is None
    ingest_events([people(3, tags={"tags": []})], hub)
    assert tags_by_column(hub) == [("id", []), ("email", [])]


def test_no_field_path_is_sent_twice(hub):
    ingest_events([people(columns=["code", "CODE"])], hub)
    assert tags_by_column(hub) == [("code", [])]


def test_a_datasets_documentation_is_its_description():
    ingest_events([people(1, documentation={"description": "Our customers"}), people(2)])
    with open_catalog() as catalog:
        assert catalog.schema("people").description == "Our customers"


def test_documentation_and_column_tags_reach_datahub_without_a_schema(hub):
    ingest_events([people(columns=(), tags=PII, documentation={"description": "Ours"})], hub)
    assert hub.aspect(PEOPLE, "datasetProperties")["description"] == "Ours"
    assert hub.aspect(field(PEOPLE, "email"), "globalTags") == {"tags": [{"tag": "urn:li:tag:pii"}]}
