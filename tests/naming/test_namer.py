import msgspec
import pytest
from datahub.emitter import mce_builder
from hypothesis import given
from hypothesis import strategies as st

import lineferry
from lineferry.config.settings import Connection, Settings
from lineferry.naming import IncompleteNameError, Namer, split_name, urns
from lineferry.naming.platforms import RULES
from tests.support.recipes import dataset

SHOP = Connection(database="Shop", schema="Sales")
# Any text that a name may hold, but for the dot between parts and the quotes around them.
parts = st.text(
    st.characters(exclude_categories=["C", "Z"], exclude_characters='."`[]*$@'), min_size=1
)


def namer(**settings):
    return Namer(msgspec.convert(settings, Settings))


# The platform, the name as typed in SQL, and the name in the URN.
TABLES = {
    "athena has no catalog": ("athena", "AwsDataCatalog.Raw.B", "raw.b"),
    "athena's default fills in only a bare name": ("athena", "raw.b", "raw.b"),
    "athena's database is called a schema": ("athena", "A", "sales.a"),
    "an S3 Tables catalog is the instance": (
        "athena",
        '"s3tablescatalog/b".db.t',
        "s3tablescatalog/b.db.t",
    ),
    "hive": ("hive", "DB.T", "db.t"),
    "glue": ("glue", "DB.T", "db.t"),
    "mysql keeps case": ("mysql", "`Shop`.`Orders`", "Shop.Orders"),
    "snowflake lowers even what is quoted": ("snowflake", '"Orders"', "shop.sales.orders"),
    "redshift": ("redshift", "Raw.Orders", "shop.raw.orders"),
    "trino": ("trino", "Hive.Raw.Orders", "hive.raw.orders"),
    "databricks": ("databricks", "`Main`.Raw.Orders", "main.raw.orders"),
    "duckdb": ("duckdb", "Orders", "shop.sales.orders"),
    "postgres folds what is unquoted": ("postgres", 'Raw."OrderItems"', "Shop.raw.OrderItems"),
    "a doubled quote is one": ("postgres", '"a""b"', 'Shop.Sales.a"b'),
    "bigquery in one pair of backticks": ("bigquery", "`my-app.Raw.Orders`", "my-app.Raw.Orders"),
    "a bigquery shard": ("bigquery", "raw.events_20260115", "Shop.raw.events"),
    "a bigquery wildcard": ("bigquery", "raw.events_2026*", "Shop.raw.events"),
    "a bigquery partition": ("bigquery", "raw.events$20260115", "Shop.raw.events"),
    "a number that is no date": ("bigquery", "raw.top_12345678", "Shop.raw.top_12345678"),
    "any other platform": ("exasol", "Db.HR.Staff", "Db.HR.Staff"),
    "reserved characters": ("postgres", '"주문 (a), b"', "Shop.Sales.주문 %28a%29%2C b"),
}
PATHS = {
    "s3://Lake/in/x/": ("s3", "Lake/in/x"),
    "gs://lake/in/x.csv": ("gcs", "lake/in/x.csv"),
    "s3a://lake/orders/dt=2026-01-15/part-0.parquet": ("s3", "lake/orders"),
    "s3://lake/orders/2026-01-15/a.csv": ("s3", "lake/orders"),
    "s3://lake/orders/2026/01/15/a.csv": ("s3", "lake/orders"),
    "s3://lake/orders/2026/report": ("s3", "lake/orders/2026/report"),
    "s3://lake/orders/2026-01-15.csv": ("s3", "lake/orders/2026-01-15.csv"),
    "s3://lake/orders/part-*.parquet": ("s3", "lake/orders"),
    "s3://lake/tables/users/v7/a.csv": ("s3", "lake/tables/users"),
    "gs://lake/tables/users/v7": ("gcs", "lake/tables/users/v7"),
}


@pytest.mark.parametrize(("platform", "typed", "name"), TABLES.values(), ids=TABLES)
def test_tables(platform, typed, name):
    assert namer().table(platform, split_name(typed, platform, sql=True), SHOP) == dataset(
        platform, name
    )


@pytest.mark.parametrize("uri", PATHS)
def test_paths(uri):
    assert namer(table_folders=["s3://lake/tables/*"]).path(uri) == dataset(*PATHS[uri])


def test_a_name_that_cannot_be_completed_names_the_setting():
    with pytest.raises(IncompleteNameError) as incomplete:
        namer().table("postgres", ["orders"], Connection(schema="public"))
    assert "set `database` for `shop_pg` under `connections`" in incomplete.value.reason("shop_pg")


def test_settings_give_env_instance_and_case():
    named = namer(env="dev", platforms={"PostgreSQL": {"instance": "Seoul", "case": "lower"}})
    urn = named.table("postgres", ["Orders"], SHOP)
    assert urn == dataset("postgres", "Seoul.shop.sales.orders", "DEV")
    assert named.instance_of(urn) == "Seoul"


def test_aliases_chain_and_may_change_the_platform():
    aliases = {"glue:db.old": "athena:db.mid", "athena:db.mid": dataset("athena", "db.new", "QA")}
    assert namer(aliases=aliases).table("glue", ["DB", "OLD"]) == dataset("athena", "db.new", "QA")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"aliases": {"s3:a": "s3:b", "s3:b": "s3:a"}}, "in a circle"),
        ({"aliases": {"db.old": "db.new"}}, "Write `platform:name`"),
        ({"table_folders": ["/data/*"]}, "is not in a bucket"),
        ({"platforms": {"bigquery": {"instance": "x"}}}, "Remove `instance`"),
    ],
)
def test_bad_naming_settings_are_explained(settings, words):
    with pytest.raises(lineferry.InputError, match=words):
        namer(**settings)


@given(st.sampled_from(sorted(set(RULES) - {"starrocks"})), parts, parts, parts)
def test_however_much_of_a_name_is_given_the_urn_is_one(platform, database, schema, table):
    """On StarRocks a third part is a catalog, which no connection gives."""
    if RULES[platform].fold is str.upper:
        database, schema = database.upper(), schema.upper()
    within, named = Connection(database=database, schema=schema), namer()
    quoted = ".".join(f'"{part}"' for part in (database, schema, table))
    spellings = [[table], [schema, table], split_name(quoted, platform, sql=True)]
    assert len({named.table(platform, spelling, within) for spelling in spellings}) == 1


@given(parts, st.none() | parts, parts)
def test_urns_are_those_of_the_sdk(name, instance, column):
    ours = urns.dataset("postgres", name, "PROD", instance)
    assert ours == mce_builder.make_dataset_urn_with_platform_instance("postgres", name, instance)
    assert urns.field(ours, column) == mce_builder.make_schema_field_urn(ours, column)
    assert urns.guid({"name": name, "unset": None}) == mce_builder.datahub_guid({"name": name})


@given(st.lists(st.sampled_from(["a", "B", "dt=1", "*", "2026", "01", "15", "2026-01-15"])))
def test_folding_a_path_twice_changes_nothing(folders):
    once = namer().path("/".join(["s3://lake", *folders]))
    assert namer().path(f"s3://{urns.readable_name(once)}") == once


@pytest.mark.parametrize(
    ("name", "fits"),
    [("a" * 441, True), ("a" * 442, False), ("가" * 49, True), ("가" * 50, False)],
    ids=range(4),
)
def test_the_length_limit_counts_as_the_server_does(name, fits):
    assert (urns.fault(dataset("postgres", name)) is None) == fits
