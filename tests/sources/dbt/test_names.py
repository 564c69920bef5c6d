import pytest

from tests.support.dbt import DbtProject, assertion, on_dbt, warehouse
from tests.support.recipes import dataset, field, notices, write_settings

ATHENA = ("athena", "awsdatacatalog")

# The adapter and database, the recipe's options, then the dbt name and the warehouse name.
CASES = {
    "athena leaves the catalog out": (ATHENA, {}, "awsdatacatalog.public.orders", "public.orders"),
    "asking for the database keeps it": (
        ATHENA,
        {"include_database_name": True},
        "awsdatacatalog.public.orders",
        "awsdatacatalog.public.orders",
    ),
    "refusing the database drops it on both": (
        ("snowflake", "SHOP"),
        {"include_database_name": False},
        "public.orders",
        "public.orders",
    ),
    "snowflake is lower case": (
        ("snowflake", "SHOP"),
        {},
        "shop.public.orders",
        "shop.public.orders",
    ),
    "bigquery keeps case": (
        ("bigquery", "my-shop"),
        {},
        "my-shop.public.orders",
        "my-shop.public.Orders",
    ),
    "postgres keeps what dbt quotes": (
        ("postgres", "shop"),
        {},
        "shop.public.orders",
        "shop.public.Orders",
    ),
    "asking for lower case wins": (
        ("postgres", "shop"),
        {"convert_urns_to_lowercase": True},
        "shop.public.orders",
        "shop.public.orders",
    ),
    "refusing lower case wins": (
        ("snowflake", "SHOP"),
        {"convert_urns_to_lowercase": False},
        "SHOP.public.Orders",
        "SHOP.public.Orders",
    ),
    "a null database leaves no placeholder": (
        ("spark", None),
        {},
        "public.orders",
        "public.orders",
    ),
    "nor does it on databricks": (("databricks", None), {}, "public.orders", "public.orders"),
    "mysql has two parts": (("mysql", "public"), {}, "public.public.orders", "public.Orders"),
    "instances keep their case": (
        ("duckdb", "shop"),
        {"platform_instance": "Core", "target_platform_instance": "Seoul"},
        "Core.shop.public.orders",
        "Seoul.shop.public.orders",
    ),
}


@pytest.mark.parametrize(("target", "options", "dbt_name", "table"), CASES.values(), ids=CASES)
def test_a_model_and_its_table_are_named_by_the_rules(hub, target, options, dbt_name, table):
    adapter, database = target
    project = DbtProject(adapter=adapter, database=database)
    project.model("orders", alias="Orders")
    project.ingest(hub, env="dev", **options)
    model, table = dataset("dbt", dbt_name, "DEV"), dataset(adapter, table, "DEV")
    assert hub.edges() == {(model, table)}
    assert hub.siblings(table) == {model}


def test_postgres_folds_a_name_that_dbt_leaves_unquoted(hub, project):
    project.model("orders", alias="Orders", relation_name="shop.public.Orders")
    project.ingest(hub)
    assert warehouse("orders") in hub.urns()


def test_a_sources_table_is_its_identifier_and_its_dbt_urn_is_datahubs(hub, project):
    project.source("orders", identifier="orders_v2")
    project.ingest(hub)
    assert hub.edges() == {(warehouse("orders_v2"), on_dbt("orders"))}


@pytest.mark.parametrize(
    ("target", "source", "option", "old"),
    [
        (ATHENA, {}, {"include_database_name": True}, "awsdatacatalog.public.orders"),
        (
            ("postgres", "shop"),
            {"identifier": "o2"},
            {"use_identifiers": False},
            "shop.public.orders",
        ),
        (("bigquery", "Shop"), {}, {"convert_urns_to_lowercase": True}, "shop.public.orders"),
    ],
)
def test_the_summary_gives_the_option_that_keeps_datahubs_name(hub, target, source, option, old):
    project = DbtProject(adapter=target[0], database=target[1])
    project.source("orders", **source)
    ((name, value),) = option.items()
    assert f"set `{name}: {str(value).lower()}`" in notices(project.ingest())
    assert project.ingest(hub, **option).notices == []
    assert dataset(target[0], old) in hub.urns()


def test_athena_catalogs_can_be_kept_apart(hub):
    project = DbtProject(adapter="athena", database="awsdatacatalog")
    project.source("orders")
    project.source("partner_orders", identifier="orders", database="partner")
    assert "platforms.athena.catalogs" in notices(project.ingest())
    write_settings(platforms={"athena": {"catalogs": {"Partner": "partner"}}})
    project.ingest(hub)
    assert {
        dataset("athena", "public.orders"),
        dataset("athena", "partner.public.orders"),
    } < hub.urns()


def test_an_instance_is_set_only_where_datahub_has_none(hub, project):
    project.model("orders")
    project.model("known")
    new, known = (dataset("postgres", f"seoul.shop.public.{name}") for name in ("orders", "known"))
    hub.put(known, "datasetProperties", {"name": "From the connector"})
    project.ingest(hub, target_platform_instance="seoul")
    instance = "urn:li:dataPlatformInstance:(urn:li:dataPlatform:postgres,seoul)"
    assert hub.aspect(new, "dataPlatformInstance")["instance"] == instance
    assert hub.aspect(new, "datasetProperties") == {"name": "orders"}
    assert hub.aspect(known, "datasetProperties") == {"name": "From the connector"}


def test_awkward_names_arrive_intact(hub, project):
    project.model(
        "orders", alias="주문 (2026), 최종", columns=["금액(원)"], description="한글 설명"
    )
    project.ingest(hub)
    name = "주문 %282026%29%2C 최종"
    assert hub.column_edges() == {
        (field(on_dbt(name), "금액%28원%29"), field(warehouse(name), "금액%28원%29"))
    }
    assert hub.aspect(on_dbt(name), "datasetProperties")["description"] == "한글 설명"


def test_an_alias_moves_the_edge_to_the_right_table(hub, project):
    project.model("orders")
    project.ingest(hub)
    write_settings(aliases={"postgres:shop.public.orders": "postgres:shop.public.sales"})
    project.ingest(hub)
    assert hub.edges() == {(on_dbt("orders"), warehouse("sales"))}


def test_assertion_urns_are_those_of_the_contract():
    test = "test.shop.not_null_orders_id.abc123"
    assert assertion(test) == "urn:li:assertion:c6b9003d0ec60f7949e0ff65164cb82d"
    on_one = assertion(test, on_dbt_upstream="model.shop.orders")
    assert on_one == "urn:li:assertion:6117586ffa8293b5c3e486e2e1d8a018"


@pytest.mark.parametrize(
    ("options", "identity"),
    [
        ({"env": "DEV"}, {}),
        ({"env": "DEV", "include_env_in_assertion_guid": True}, {"env": "DEV"}),
        ({"include_env_in_assertion_guid": True}, {}),
        ({"platform_instance": "core"}, {"instance": "core"}),
    ],
)
def test_an_assertions_urn_follows_the_options(hub, project, options, identity):
    test = project.test("has_id", project.model("orders"))
    project.ingest(hub, **options)
    assert hub.urns("assertion") == {assertion(test, **identity)}
