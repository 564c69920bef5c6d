"""A path with a link to a catalog is the table that the catalog's connector lists."""

import pytest

from tests.support.events import SPARK, event, table
from tests.support.recipes import write_settings

FOLDER, METASTORE = "s3://lake/wh", "hive://metastore:9083"
GLUE = "arn:aws:glue:eu-west-1:123456789012"
PATH = "s3:lake/wh/silver/orders"


def linked(namespace, name="silver.orders", setup="", path="wh/silver/orders", **facets):
    """`setup` holds the catalog's framework, type and name."""
    if setup:
        facets["catalog"] = dict(zip(("framework", "type", "name"), setup.split(), strict=True))
    links = [{"namespace": namespace, "name": name, "type": "TABLE"}]
    return table("s3://lake", path, symlinks={"identifiers": links}, **facets)


CASES = {
    "a hadoop catalog": (linked(FOLDER, setup="iceberg hadoop lake"), "iceberg:silver.orders"),
    "a jdbc catalog": (
        linked("postgres://db:5432", setup="iceberg jdbc lake"),
        "iceberg:silver.orders",
    ),
    "nessie": (linked("http://nessie:19120", setup="iceberg nessie n"), "iceberg:silver.orders"),
    "the catalog's name is no part": (
        linked(FOLDER, "lake.silver.orders", "iceberg hadoop lake"),
        "iceberg:silver.orders",
    ),
    "only the format is known": (
        linked(FOLDER, storage={"storageLayer": "iceberg"}),
        "iceberg:silver.orders",
    ),
    "iceberg in a metastore": (linked(METASTORE, setup="iceberg hive h"), "hive:silver.orders"),
    "iceberg in glue": (
        linked(GLUE, "table/silver/orders", "iceberg glue g"),
        "glue:silver.orders",
    ),
    "glue without its address": (linked(FOLDER, setup="iceberg glue g"), "glue:silver.orders"),
    "delta in a metastore": (linked(METASTORE, setup="delta delta d"), "hive:silver.orders"),
    "delta in a folder": (linked(FOLDER, setup="delta delta spark_catalog"), PATH),
    "hudi in a folder": (linked(FOLDER, storage={"storageLayer": "hudi"}), PATH),
    "unity over http": (
        linked("https://acme", "main.silver.orders", "delta unity main"),
        "databricks:main.silver.orders",
    ),
    "an unknown catalog in front": (linked(FOLDER, "prod.silver.orders"), PATH),
    "a catalog's bare name": (linked("spark_catalog"), PATH),
    "an incomplete name": (linked("unity-catalog"), PATH),
}


@pytest.mark.parametrize(("output", "expected"), CASES.values(), ids=CASES)
def test_the_catalog_and_the_format_decide(graph, output, expected):
    graph.take(event(outputs=[output], producer=SPARK))
    assert (graph.tables, graph.notices) == ({expected}, "")


def promotion():
    staged = linked("s3://lake/dev", setup="iceberg hadoop dev", path="dev/silver/orders")
    return event(inputs=[staged], outputs=[linked(FOLDER, setup="iceberg hadoop prod")])


def test_one_name_in_two_catalogs_is_two_datasets(graph):
    graph.take(promotion())
    assert (graph.inputs, graph.outputs) == ({"s3:lake/dev/silver/orders"}, {PATH})
    assert "two places have this name" in graph.notices


def test_an_instance_for_a_catalog_keeps_its_tables_apart(graph):
    write_settings(platforms={"iceberg": {"catalogs": {"dev": "dev"}}})
    graph.take(promotion())
    assert graph.tables == {"iceberg:dev.silver.orders", "iceberg:silver.orders"}


def test_a_table_that_is_read_and_written_is_one(graph):
    part = linked(FOLDER, path="wh/silver/orders/dt=1")
    graph.take(event(inputs=[part], outputs=[linked(METASTORE)]))
    assert graph.tables == {"hive:silver.orders"}


def test_a_copy_between_two_servers_says_how_to_keep_them_apart(graph):
    one, other = (table(f"mysql://{host}:3306", "shop.orders") for host in ("a", "b"))
    assert "set an `instance`" in graph.take(event(inputs=[one], outputs=[other])).notices


def test_legacy_names_keep_a_table_on_hive(graph):
    write_settings(platforms={"hive": {"legacy_names": True}})
    graph.take(event(outputs=[CASES["a hadoop catalog"][0]]))
    assert graph.tables == {"hive:silver.orders"}


def test_a_renamed_tables_previous_path_is_its_previous_name(graph):
    before = {"namespace": "s3://lake", "name": "wh/silver/orders_new"}
    change = {"lifecycleStateChange": "RENAME", "previousIdentifier": before}
    graph.take(event(outputs=[linked(METASTORE, lifecycleStateChange=change)]))
    assert graph.inputs == {"hive:silver.orders_new"}
