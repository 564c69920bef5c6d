"""`lineferry ingest PATH` and `lineferry init`."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

import lineferry
from lineferry.demo import DATA as DEMO
from tests.support.tools import DATA

VALIDATION = DATA / "great_expectations/orders.json"
ARTIFACTS = ("manifest.json", "catalog.json", "run_results.json")


def put(path, content):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(content.read_bytes() if isinstance(content, Path) else content.encode())


@pytest.fixture
def shop():
    for name in ARTIFACTS:
        put(f"shop/target/{name}", DEMO / name)
    put("shop/target/semantic_manifest.json", "{}")
    put("shop/dbt_project.yml", "name: shop")
    put("shop/dbt_packages/utils/dbt_project.yml", "name: utils")
    put("scans/1.json", DEMO / "scan.json")
    put("events/day/1.jsonl", DEMO / "events.jsonl")
    put("gx/uncommitted/validations/orders/run/time/a.json", VALIDATION)
    put("gx/expectations/orders.json", '{"expectations": []}')
    put("package.json", "{}")


def counts(result):
    assert result.exit_code == 0, result.output
    summary = json.loads(result.stdout)
    return summary["tables"], sum(summary["results"].values())


@pytest.mark.parametrize(
    "path", ["shop/target/", "shop/target", "shop", *(f"shop/target/{name}" for name in ARTIFACTS)]
)
def test_a_target_folder_needs_no_recipe(shop, cli, path):
    assert lineferry.recipe_for(path)["source"]["config"] == {
        "manifest_path": "shop/target/manifest.json",
        "catalog_path": "shop/target/catalog.json",
        "run_results_paths": ["shop/target/run_results.json"],
    }
    assert all(counts(cli("ingest", path, "--json")))


def test_a_file_is_known_by_its_content_however_it_was_saved(shop, cli):
    sources = {
        "dbt": (DEMO / "manifest.json", []),
        "soda": (DEMO / "scan.json", ["--platform", "athena"]),
        "openlineage": (DEMO / "events.jsonl", []),
        "great-expectations": (VALIDATION, ["--platform", "postgres", "--database", "shop"]),
    }
    for source, (file, options) in sources.items():
        Path("saved.txt").write_bytes(
            file.read_text("utf-8").replace("\n", "\r\n").encode("utf-16")
        )
        assert lineferry.recipe_for("saved.txt")["source"]["type"] == source
        assert counts(cli("ingest", "saved.txt", "--json", *options))[0]


def test_folders_globs_and_buckets(shop, bucket, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", bucket.endpoint)
    bucket.put("target/manifest.json", (DEMO / "manifest.json").read_bytes())
    paths = {
        "scans": ["scans/**/*.json"],
        "scans/*.json": "scans/*.json",
        "events": ["events/**/*.jsonl"],
        "gx": ["gx/uncommitted/validations/**/*.json"],
        "*/target/manifest.json": "*/target/manifest.json",
        f"s3://{bucket.name}/target/": f"s3://{bucket.name}/target/manifest.json",
    }
    for path, read in paths.items():
        assert next(iter(lineferry.recipe_for(path)["source"]["config"].values())) == read


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "either a PATH"),
        (["shop", "-c", "a.yml"], "either a PATH"),
        (["-c", "a.yml", "--platform", "x"], "--platform goes with a PATH"),
        (["shop", "--schema", "x"], "--schema is for Soda"),
        (["none"], "none does not exist"),
        (["package.json"], "package.json is no file that can be recognised"),
        (["shop/dbt_packages"], "holds no JSON file"),
        (["scans"], "Set `platform`"),
        (["mixed"], "several tools"),
        (["mixed/run_results.json"], "mixed/manifest.json does not exist"),
    ],
)
def test_what_cannot_be_read_is_explained(shop, cli, arguments, words):
    put("mixed/a.json", VALIDATION)
    put("mixed/run_results.json", DEMO / "run_results.json")
    result = cli("ingest", *arguments)
    assert (result.exit_code, words in result.output) == (2, True), result.output


def test_init_writes_recipes_that_run_and_no_secret(shop, cli):
    source = json.loads((DEMO / "scan.json").read_text())["defaultDataSource"]
    soda = {"type": "athena", "schema": "demo", "catalog": "${CATALOG}", "password": "hunter2"}
    put("soda/configuration.yml", yaml.safe_dump({f"data_source {source}": soda}))
    address = "postgresql+psycopg2://me:hun/ter2@x@db:5432/shop?password=hunter2"
    sources = {"warehouse": {"type": "postgres", "connection_string": address}}
    put("gx/great_expectations.yml", yaml.safe_dump({"fluent_datasources": sources}))
    put("chart/values.yaml", "{{ not yaml")

    done = json.loads(cli("init", "--json").stdout)

    names = ("dbt", "great_expectations", "openlineage", "soda")
    assert sorted(done["recipes"]) == [f"recipes/{name}.yml" for name in names]
    assert yaml.safe_load(Path("lineferry.yml").read_text())["connections"] == {
        "warehouse": {"platform": "postgres", "database": "shop", "schema": "public"},
        source: {"platform": "athena", "schema": "demo"},
    }
    assert f"Complete `connections.{source}` with its database." in done["advice"]
    for path in done["recipes"]:
        assert counts(cli("ingest", path, "--json"))[0]

    put("recipes/dbt.yml", "# mine")
    assert "Kept recipes/dbt.yml" in cli("init").output
    assert Path("recipes/dbt.yml").read_text() == "# mine"


@pytest.mark.parametrize("path", ["gx", "gx/uncommitted/validations/orders/run/time/a.json"])
def test_great_expectations_own_configuration_says_where_its_tables_are(shop, cli, path):
    def place():
        config = lineferry.recipe_for(path, database="given")["source"]["config"]
        return [config.get(name) for name in ("platform", "database", "schema")]

    address = "postgresql://me:${PASSWORD}@db/shop?options=-csearch_path%3Dsales"
    sources = {"warehouse": {"type": "postgres", "connection_string": address}}
    put("gx/great_expectations.yml", yaml.safe_dump({"fluent_datasources": sources}))
    assert place() == ["postgres", "given", "sales"]
    assert counts(cli("ingest", path, "--json")) == (1, 14)

    put("lineferry.yml", "connections: {warehouse: {platform: redshift}}")
    assert place() == [None, "given", None]


@pytest.mark.parametrize(
    ("kind", "address", "platform"),
    [("sqlite", "sqlite:///shop.db", "sqlite"), ("sql", "duckdb:////data/shop.duckdb", "duckdb")],
)
def test_a_database_in_a_file_is_named_as_the_action_names_it(shop, kind, address, platform):
    sources = {"warehouse": {"type": kind, "connection_string": address}}
    put("gx/great_expectations.yml", yaml.safe_dump({"fluent_datasources": sources}))
    config = lineferry.recipe_for("gx")["source"]["config"]
    assert (config["platform"], config["database"], config["schema"]) == (platform, "shop", "main")


def test_init_before_dbt_has_run_and_with_nothing_to_find(cli):
    assert (cli("init").exit_code, Path("lineferry.yml").exists()) == (2, False)
    put("a/dbt_project.yml", "target-path: built")
    put("b/dbt_project.yml", "name: b")

    assert "--no-compile`, to fill a/built" in cli("init").output

    shutil.copytree(DEMO, "a/built")
    assert all(counts(cli("ingest", "-c", "recipes/dbt_a_built.yml", "--json")))
    assert Path("recipes/dbt_b.yml").exists()


@pytest.mark.parametrize("absent", ["nothing", "shop/dbt_project.yml", "shop/target/manifest.json"])
def test_init_writes_one_recipe_for_a_project_whose_artifacts_lie_in_two_places(cli, absent):
    put("shop/dbt_project.yml", "name: lineferry_demo")
    for folder in ("prod", "shop/target"):
        put(f"{folder}/manifest.json", DEMO / "manifest.json")
    Path(absent).unlink(missing_ok=True)

    done = json.loads(cli("init", "--json").stdout)

    assert done["recipes"] == ["recipes/dbt.yml"]
    assert "shop/target/manifest.json" in Path("recipes/dbt.yml").read_text()
    assert any(each.startswith("prod has no recipe") for each in done["advice"])


def test_init_writes_a_recipe_for_the_artifacts_of_another_project(cli):
    manifest = (DEMO / "manifest.json").read_text()
    put("dbt_project.yml", "name: lineferry_demo")
    put("target/manifest.json", manifest)
    put("finance/manifest.json", manifest.replace("lineferry_demo", "finance"))
    done = json.loads(cli("init", "--json").stdout)
    assert done["recipes"] == ["recipes/dbt.yml", "recipes/dbt_finance.yml"]
