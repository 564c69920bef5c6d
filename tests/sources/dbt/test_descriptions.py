import pytest

import lineferry
from tests.support.datahub import FakeDataHub
from tests.support.dbt import assertion, on_dbt, warehouse
from tests.support.recipes import notices, recipe

ORDERS = on_dbt("orders")
STAMP = {"time": 1, "actor": "urn:li:corpuser:someone"}
STALE = {"stateful_ingestion": {"enabled": True, "remove_stale_metadata": True}}


def labels(hub, urn=ORDERS):
    def listed(aspect, items, key):
        return [
            item[key] if key else item for item in (hub.aspect(urn, aspect) or {items: []})[items]
        ]

    found = [
        *listed("globalTags", "tags", "tag"),
        *listed("glossaryTerms", "terms", "urn"),
        *listed("ownership", "owners", "owner"),
        *listed("domains", "domains", None),
    ]
    return {label.removeprefix("urn:li:") for label in found}


def add_by_hand(hub):
    hub.put(ORDERS, "globalTags", {"tags": [{"tag": "urn:li:tag:hand"}]})
    hub.put(
        ORDERS,
        "glossaryTerms",
        {"terms": [{"urn": "urn:li:glossaryTerm:hand"}], "auditStamp": STAMP},
    )
    hub.put(ORDERS, "ownership", {"owners": [{"owner": "urn:li:corpuser:hand", "type": "NONE"}]})
    hub.put(ORDERS, "domains", {"domains": ["urn:li:domain:hand"]})
    return labels(hub)


def labelled(project, name):
    meta = {"owner": name, "datahub": {"terms": [name], "domain": name}}
    project.model("orders", tags=[name], meta=meta)
    return {f"tag:dbt:{name}", f"glossaryTerm:{name}", f"corpuser:{name}", f"domain:{name}"}


def test_a_model_is_described(hub, project):
    docs = {"ID": {"description": "The key", "tags": ["pii"]}}
    model = project.model("orders", docs=docs, description="All orders", raw_code="select {{ x }}")
    project.catalog[model]["stats"] = {"num_rows": {"value": 42, "include": True}}
    project.ingest(hub, git_info={"repo": "acme/shop", "url_subdir": "dbt"})
    properties = hub.aspect(ORDERS, "datasetProperties")
    assert properties["description"] == "All orders"
    assert (
        properties["externalUrl"] == "https://github.com/acme/shop/blob/main/dbt/models/orders.sql"
    )
    assert hub.aspect(ORDERS, "subTypes") == {"typeNames": ["Model"]}
    view = hub.aspect(ORDERS, "viewProperties")
    assert (view["viewLogic"], view["formattedViewLogic"]) == ("select {{ x }}", "select 1 as id")
    (column,) = hub.aspect(ORDERS, "schemaMetadata")["fields"]
    assert (column["fieldPath"], column["description"]) == ("id", "The key")
    assert column["type"] == {"type": {"com.linkedin.schema.NumberType": {}}}
    assert column["globalTags"] == {"tags": [{"tag": "urn:li:tag:dbt:pii"}]}
    assert hub.events(ORDERS, "datasetProfile")[0]["rowCount"] == 42


def test_a_warehouse_table_gets_only_its_key_and_patches(hub, project):
    labelled(project, "ours")
    project.ingest(hub)
    written = {(aspect, kind) for urn, aspect, kind in hub.proposals if urn == warehouse("orders")}
    assert written == {("datasetKey", "UPSERT"), ("upstreamLineage", "PATCH")}


@pytest.mark.parametrize("version", ["v1.3.0", "v1.6.0"])
def test_what_people_added_survives_and_what_dbt_dropped_goes(project, version):
    with FakeDataHub(version=version) as hub:
        by_hand = add_by_hand(hub)
        for name in ("first", "second"):
            ours = labelled(project, name)
            project.ingest(hub)
            assert labels(hub) == by_hand | ours
        project.model("orders")
        project.ingest(hub)
        assert labels(hub) == by_hand
        assert hub.skipped == []


def test_override_replaces_and_leaves_no_trap_behind(hub, project):
    add_by_hand(hub)
    ours = labelled(project, "ours")
    project.ingest(hub, write_semantics="override")
    assert labels(hub) == ours

    project.ingest(hub)
    by_hand = add_by_hand(hub)
    lineferry.ingest(recipe("dbt", hub, **project.write()), full=True)
    assert labels(hub) == by_hand | ours


def test_meta_mapping_rules(hub, project):
    meta = {
        "pii": True,
        "team": "a@x.com, b@x.com",
        "tier": {"level": "gold-1"},
        "terms": "x|y",
        "no": 1,
    }
    project.model("orders", config={"meta": meta}, docs={"id": {"meta": {"kind": "key"}}})
    rules = {
        "pii": {"match": True, "operation": "add_tag", "config": {"tag": "pii"}},
        "no": {"match": ".*", "operation": "add_tag", "config": {"tag": "wrong type"}},
        "team": {"match": ".*", "operation": "add_owner", "config": {"owner_type": "group"}},
        "tier.level": {
            "match": r"(\w+)-",
            "operation": "add_domain",
            "config": {"domain": "{{ $match }}"},
        },
        "terms": {"match": ".*", "operation": "add_terms", "config": {"separator": "|"}},
    }
    for_columns = {"kind": {"match": "key", "operation": "add_term", "config": {"term": "Key"}}}
    project.ingest(
        hub, meta_mapping=rules, column_meta_mapping=for_columns, strip_user_ids_from_email=True
    )
    assert labels(hub) == {
        *("tag:dbt:pii", "corpGroup:a", "corpGroup:b"),
        *("domain:gold", "glossaryTerm:x", "glossaryTerm:y"),
    }
    (column,) = hub.aspect(ORDERS, "schemaMetadata")["fields"]
    assert column["glossaryTerms"]["terms"] == [{"urn": "urn:li:glossaryTerm:Key"}]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, {"corpuser:@team", "tag:dbt:core", "tag:block"}),
        (
            {"owner_extraction_pattern": "@(?P<owner>.*)", "tag_prefix": ""},
            {"corpuser:team", "tag:core", "tag:block"},
        ),
        ({"enable_owner_extraction": False, "enable_meta_mapping": False}, {"tag:dbt:core"}),
        (
            {
                "query_tag_mapping": {
                    "job": {
                        "match": ".*",
                        "operation": "add_tag",
                        "config": {"tag": "{{ $match }}"},
                    }
                }
            },
            {"corpuser:@team", "tag:dbt:core", "tag:block", "tag:dbt:nightly"},
        ),
    ],
)
def test_label_options(hub, project, options, expected):
    meta = {"owner": "@team", "datahub": {"tags": ["block"]}}
    project.model("orders", tags=["core"], meta=meta, config={"query_tag": '{"job": "nightly"}'})
    project.ingest(hub, **options)
    assert labels(hub) == expected


def test_a_malformed_datahub_block_is_named(hub, project):
    project.model("orders", meta={"datahub": {"tags": "not a list"}, "owner": {"name": "x"}})
    said = notices(project.ingest(hub))
    assert "`meta.datahub` is left out" in said
    assert "`meta.owner` is not a name" in said


def test_exposures_semantic_models_and_queries(hub, project):
    orders = project.model("orders", meta={"queries": [{"name": "All of it", "sql": "select 1"}]})
    measures = [{"name": "revenue", "agg": "sum"}]
    project.add("semantic_models", "semantic_model.shop.sales", [orders], measures=measures)
    project.add("exposures", "exposure.shop.board", [orders], type="ml", owner={"name": "Big Team"})
    project.ingest(hub)
    board = "urn:li:dashboard:(dbt,exposure.shop.board)"
    semantic = "urn:li:dataset:(urn:li:dataPlatform:dbt,semantic_model.shop.sales,PROD)"
    assert {(ORDERS, board), (warehouse("orders"), semantic)} < hub.edges()
    assert labels(hub, board) == {"corpuser:big_team"}
    assert hub.aspect(semantic, "schemaMetadata")["fields"][0]["nativeDataType"] == "measure:sum"
    subjects = hub.aspect("urn:li:query:model.shop.orders_All_of_it", "querySubjects")["subjects"]
    assert subjects == [{"entity": warehouse("orders")}]


def test_the_table_can_be_the_primary_sibling(hub, project):
    project.model("orders")
    project.ingest(hub, dbt_is_primary_sibling=False)
    assert hub.aspect(warehouse("orders"), "siblings") == {"siblings": [ORDERS], "primary": True}
    assert hub.aspect(ORDERS, "siblings") == {"siblings": [warehouse("orders")], "primary": False}


@pytest.mark.parametrize(
    "options",
    [
        {"node_name_pattern": {"deny": [".*SECRET"]}},
        {"materialized_node_pattern": {"table_pattern": {"allow": [r"shop\.public\.orders"]}}},
        {"only_include_if_in_catalog": True},
    ],
)
def test_a_filtered_model_is_not_created_even_by_an_edge(hub, project, options):
    secret = project.model("secret", columns=None)
    project.model("orders", "select id from shop.public.secret", secret)
    summary = project.ingest(hub, **options)
    assert f"skipped {secret}" in notices(summary)
    assert summary.tables == 1
    assert hub.urns("dataset") == {ORDERS, warehouse("orders")}


def test_one_recipe_can_send_only_results_beside_another(hub, project):
    test = project.test("has_id", project.model("orders"))
    project.ingest(hub, **STALE)
    hub.proposals.clear()
    only = {"entities_enabled": {"test_results": "ONLY"}}
    project.ingest(hub, run_results_paths=[project.results({test: "pass"})], **only, **STALE)
    assert hub.proposals == [(assertion(test), "assertionRunEvent", "UPSERT")]


def test_only_what_changed_is_sent(hub, project):
    project.model("other")
    project.model("orders")
    first = project.ingest(hub)
    hub.requests.clear()
    again = project.ingest(hub)
    assert (hub.requests, again.tables, again.edges) == ([], first.tables, first.edges)
    hub.proposals.clear()
    project.model("orders", description="New")
    project.ingest(hub)
    assert hub.proposals == [(ORDERS, "datasetProperties", "UPSERT")]


def test_an_unchanged_run_repairs_what_another_recipe_overwrote(hub, project):
    for description, options in [("A", {}), ("B", {"node_name_pattern": {}}), ("A", {})]:
        project.model("orders", description=description)
        project.ingest(hub, **options)
        assert hub.aspect(ORDERS, "datasetProperties")["description"] == description


def test_taking_an_owner_back_leaves_the_roles_that_people_gave_them(hub, project):
    project.model("orders", meta={"owner": "ann"})
    project.ingest(hub)
    ours = hub.aspect(on_dbt("orders"), "ownership")
    theirs = {"owner": "urn:li:corpuser:ann", "type": "BUSINESS_OWNER"}
    hub.put(on_dbt("orders"), "ownership", ours | {"owners": [*ours["owners"], theirs]})
    project.model("orders")
    project.ingest(hub)
    assert hub.aspect(on_dbt("orders"), "ownership")["owners"] == [theirs]
