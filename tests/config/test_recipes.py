from pathlib import Path

import pytest

import lineferry
from lineferry.config.recipe import load_recipe
from lineferry.config.server import Server
from lineferry.config.settings import load_settings
from lineferry.summary import Notices
from tests.support.dbt import DbtProject
from tests.support.recipes import write_settings, write_yaml

CLEAN = """source:
  type: dbt
  config:
    manifest_path: 경로/manifest.json
sink:
  type: datahub-rest
  config:
    server: http://localhost:8080
"""
SAVED = {
    "with a BOM": CLEAN.encode("utf-8-sig"),
    "as UTF-16": CLEAN.encode("utf-16"),
    "with CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "with empty lines": f"\n---\n\n{CLEAN}\n\ntransformers:\n".encode(),
    "in capitals": CLEAN.replace("dbt", "DBT").replace("datahub-rest", "DataHub-REST").encode(),
    "with a slash": CLEAN.replace("8080", "8080/").encode(),
}
BROKEN = {
    "": "recipe.yml is empty",
    "source:\u00a0\n  type: dbt": "no-break spaces",
    "```yaml\nsource: {type: dbt}\n```": "line 1.*Remove the Markdown fence",
    "source: {type: dbt}\npipeline_name: 2026": "expected text, got `int`. Put the value in quotes",
    "- a list": "must hold `key: value` lines",
    "source:\n\ttype: dbt": "line 2.*not tabs",
    "source: {type: dbt}\nsource: {type: soda}": "line 2: `source` is given twice",
    "source: {type: dbt}\n---\nsource: {type: soda}": "2 YAML documents",
    "sorce: {type: dbt}": "Did you mean `source`",
    "source: {type: sode}": "Did you mean `soda`",
    "source: {config: {}}": "source: the option `type` is missing",
    "source: {type: dbt, config: {manifest_path: '${NOT_SET}'}}": "NOT_SET is not set",
    "source: {type: dbt}\nsink: {type: datahub-kafka}": "no sink `datahub-kafka`",
    "source: {type: dbt}\nsink: {type: datahub-rest, config: {server: localhost}}": "must be a URL",
    "source: {type: dbt}\ntransformers: [{type: simple_add_dataset_tags}]": "`tag_urns` is missing",
    "source: &a {type: dbt, config: {again: *a}}": "Check its anchors",
    "a: " + "[" * 5000: "nested",
}


def load(content):
    Path("recipe.yml").write_bytes(content)
    return load_recipe("recipe.yml", Notices())


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_recipe_as_people_save_it(content):
    assert load(content) == load(CLEAN.encode())


@pytest.mark.parametrize("content", BROKEN, ids=list(BROKEN.values()))
def test_a_broken_recipe_is_explained(content):
    Path("recipe.yml").write_text(content, encoding="utf-8")
    with pytest.raises(lineferry.InputError, match=BROKEN[content]) as error:
        lineferry.ingest("recipe.yml")
    assert str(error.value).startswith("recipe.yml")


def test_variables_are_filled_in_as_values_and_never_as_yaml(monkeypatch):
    monkeypatch.setenv("TOKEN", "a: b #${c}")
    monkeypatch.setenv("SECONDS", "7")
    extra = "    token: ${TOKEN}\n    timeout_sec: ${SECONDS}\n    max_per_batch: ${UNSET:-50}\n"
    sink = load((CLEAN + extra).encode()).sink
    assert (sink.token, sink.timeout_sec, sink.max_per_batch) == ("a: b #${c}", 7, 50)


@pytest.mark.parametrize("line", ['token: "hunter2', 'token: "hunter2\\nX: y"', "token: [hunter2]"])
def test_an_error_never_quotes_a_token(line):
    with pytest.raises(lineferry.InputError) as error:
        load(f"{CLEAN}    {line}\n".encode())
    assert "hunter2" not in str(error.value)


def test_options_that_tune_datahubs_own_pipeline_are_named():
    notices = Notices()
    sink = {"type": "datahub-rest", "config": {"server": "http://localhost", "mode": "SYNC"}}
    load_recipe({"source": {"type": "dbt"}, "sink": sink, "run_id": "x"}, notices)
    assert [notice.subject for notice in notices.all()] == ["run_id", "mode"]


def test_the_server_comes_from_settings_then_variables_then_datahubenv(monkeypatch):
    assert load_settings().server() is None
    gms = {"server": "http://localhost:3", "token": "${kept}", "client_mode": "CLI"}
    write_yaml(Path.home() / ".datahubenv", {"gms": gms})
    assert load_settings().server() == Server(server="http://localhost:3", token="${kept}")
    monkeypatch.setenv("DATAHUB_SKIP_CONFIG", "True")
    monkeypatch.setenv("DATAHUB_GMS_PORT", "4")
    assert load_settings().server() is None
    monkeypatch.setenv("DATAHUB_GMS_HOST", "localhost")
    assert load_settings().server() == Server(server="http://localhost:4")
    monkeypatch.setenv("DATAHUB_GMS_URL", "http://localhost:2")
    assert load_settings().server() == Server(server="http://localhost:2")
    write_settings(datahub={"server": "http://localhost:1"})
    assert load_settings().server().address == "http://localhost:1"


def test_a_word_that_an_option_does_not_take_comes_with_the_nearest_that_it_does():
    write_settings(platforms={"postgres": {"case": "Lower"}})
    with pytest.raises(
        lineferry.InputError, match=r"case: it cannot be `Lower`. Did you mean `lower`"
    ):
        load_settings()


def test_a_named_settings_file_must_exist(monkeypatch):
    monkeypatch.setenv("LINEFERRY_CONFIG", "elsewhere.yml")
    with pytest.raises(lineferry.InputError, match=r"elsewhere\.yml: No such file"):
        load_settings()


def test_an_address_has_one_spelling_and_no_password():
    server = Server(server="HTTPS://me:hunter2@LocalHost:443/api/gms/")
    assert server.address == "https://localhost/api/gms"
    assert "hunter2" not in repr(server)


def test_a_file_sink_takes_datahubs_options_but_no_uri():
    source = {"type": "dbt", "config": DbtProject().write(), "extractor": "generic"}
    config = {"filename": "out.json", "legacy_nested_json_string": True}
    summary = lineferry.ingest({"source": source, "sink": {"type": "file", "config": config}})
    assert [each.subject for each in summary.notices] == ["extractor", "legacy_nested_json_string"]
    config["filename"] = "s3://bucket/out.json"
    with pytest.raises(lineferry.InputError, match="must be a path on this machine"):
        lineferry.ingest({"source": source, "sink": {"type": "file", "config": config}})
