import json

from lineferry.config.recipe import Block, Recipe
from lineferry.spool.packing import can_be_packed, pack


def recipe(kind, **config):
    return Recipe(Block(kind, config, "recipe.yml", "source"), None, [], "nightly")


def test_a_dbt_source_travels_with_its_files_and_without_its_secrets(workspace):
    (workspace / "manifest.json").write_text('{\n  "nodes": {}\n}')
    results = {"results": [], "args": {"which": "build", "vars": {"key": "secret-var"}}}
    (workspace / "run_results.json").write_text(json.dumps(results))

    line = pack(
        recipe(
            "lineferry-dbt",
            manifest_path="manifest.json",
            run_results_paths=["run_*.json"],
            aws_connection={"aws_secret_access_key": "secret-key"},
            git_info={"repo": "https://secret-token@github.com/acme/shop"},
        )
    )

    packed = json.loads(line)["lineferry"]
    config, files = packed["source"]["config"], packed["files"]
    assert b"secret" not in line
    assert files[config["manifest_path"]] == {"nodes": {}}
    (glob,) = config["run_results_paths"]
    assert [files[name]["args"] for name in packed["found"][glob]] == [{"which": "build"}]
    assert (packed["source"]["type"], packed["pipeline_name"]) == ("dbt", "nightly")


def test_a_soda_file_travels_without_its_failed_rows(workspace):
    block = {"type": "csv", "text": "email\nann@example.com", "totalFailingRows": 1}
    check = {"definition": "checks for a:\n  row_count > 0", "diagnostics": {"blocks": [block]}}
    scan = {"scanStartTimestamp": "2026-01-15T00:00:00+00:00", "checks": [check]}
    (workspace / "scan.json").write_text(json.dumps(scan))

    line = pack(recipe("soda", results_path="scan.json"))

    assert b"row_count > 0" in line
    assert b"ann@example.com" not in line


def test_events_and_several_dbt_projects_do_not_travel():
    assert can_be_packed(recipe("dbt", manifest_path="s3://artifacts/manifest.json"))
    assert not can_be_packed(recipe("dbt", manifest_path="*/manifest.json"))
    assert not can_be_packed(recipe("openlineage", events_path="events.jsonl"))
