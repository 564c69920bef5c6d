"""The versioned routes: their document, their tokens and limits, and what an upload cannot do."""

import gzip
import http.client
import json
import time
from pathlib import Path

import jsonschema
import psutil
import pytest
import requests

import lineferry
from lineferry.config.recipe import load_recipe
from lineferry.server.routes import OPERATIONS
from lineferry.spool.packing import pack
from lineferry.summary import Notices
from tests.support.events import event, mysql
from tests.support.recipes import gate, status
from tests.support.serving import READ_TOKEN, WRITE_TOKEN, team_server

# A value for each argument that some route requires.
EXAMPLES = {
    "table": "orders",
    "name": "orders",
    "text": "orders",
    "env": "PROD",
    "ids": [],
    "changes": [],
    "server": None,
    "channel": None,
    "waiting_too": False,
    "retry": False,
    "duration": "PT2H",
    "reason": "Known",
}
WRITING = sorted(["/uploads", *(path for path, each in OPERATIONS.items() if each.writes)])


def line_of(recipe):
    return json.loads(pack(load_recipe(recipe, Notices())))


def test_every_route_answers_as_the_document_says(team, shop, hub):
    team.configure(datahub={"server": hub.url})
    document = requests.get(f"{team.url}/api/v1/openapi.json").json()
    paths = {path.removeprefix("/api/v1"): each["post"] for path, each in document["paths"].items()}
    assert set(paths) == {"/uploads", *OPERATIONS}

    def check(value, described):
        schema = described["content"]["application/json"]["schema"]
        jsonschema.validate(value, schema | {"components": document["components"]})

    for schema in document["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)
    uploaded = team.post("/uploads?deliver=true", json=line_of(shop("fail")))
    check(uploaded.json(), paths.pop("/uploads")["responses"]["200"])
    for path, route in paths.items():
        name = route["requestBody"]["content"]["application/json"]["schema"]["$ref"].split("/")[-1]
        required = document["components"]["schemas"][name]["required"]
        body = {each: EXAMPLES[each] for each in (["name"] if path == "/retire" else required)}
        check(body, route["requestBody"])
        answer = team.post(path, json=body)
        assert answer.status_code == 200, (path, answer.text)
        check(answer.json(), route["responses"]["200"])
        with pytest.raises(jsonschema.ValidationError):
            check(answer.json() | {"result": 1.5}, route["responses"]["200"])
        refused = team.post(path, json=body | {"home": "elsewhere"})
        assert refused.status_code == 400
        check(refused.json(), document["components"]["responses"]["Failure400"])


def test_pages_cover_an_answer_once_and_end_when_it_changes(team, shop):
    lineferry.ingest(shop())
    first = team.post("/catalog/statuses?page_size=2").json()
    second = team.post(f"/catalog/statuses?page_size=2&cursor={first['next']}").json()
    assert (first["total"], len(first["result"]), second["next"]) == (3, 2, None)
    assert first["result"] + second["result"] == team.post("/catalog/statuses").json()["result"]
    walk = team.post("/catalog/upstream?page_size=1", json={"table": "revenue"}).json()
    assert (walk["total"], len(walk["result"]["steps"])) == (2, 1)
    lineferry.ingest(shop("fail", minute=1))
    assert team.post(f"/catalog/statuses?page_size=2&cursor={first['next']}").status_code == 409


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/catalog/statuses?page_size=0", "{}"),
        ("/catalog/statuses?cursor=x", "{}"),
        ("/catalog/statuses?env=MOON", "{}"),
        ("/catalog/statuses?limit=1", "{}"),
        ("/catalog/gate", "{}"),
        ("/catalog/gate", '{"table": '),
        ("/catalog/gate", '{"table": "a", "max_age": "soon"}'),
        ("/catalog/gate", "[" * 5000),
        ("/retire?env=DEV", '{"name": "orders"}'),
        ("/uploads", "not JSON"),
        ("/uploads", '{"lineferry": {"source": {"type": "os.system"}, "files": {}}}'),
    ],
    ids=range(11),
)
def test_a_bad_request_gets_400_and_words(team, path, body):
    answer = team.post(path, data=body)
    assert (answer.status_code, answer.json()["error"][-1]) == (400, ".")


def test_the_read_token_only_reads_and_a_wrong_one_does_nothing(team, shop, cli, monkeypatch):
    lineferry.ingest(shop())
    for path in {"/uploads", "/lineage", *OPERATIONS}:
        for token in ("", "wrong", WRITE_TOKEN[:-1]):
            assert team.post(path, token).status_code == 401
        refused = team.post(path, READ_TOKEN).status_code == 403
        assert refused == (path in (*WRITING, "/lineage")), path
    assert {"/retire", "/mute", "/unmute", "/verify", "/outbox/drop"} <= set(WRITING)
    team.use(monkeypatch, READ_TOKEN)
    assert cli("gate", "orders").exit_code == 0
    refused = cli("ingest", "-c", shop("fail", minute=1))
    assert (refused.exit_code, "may only read" in refused.output) == (2, True)
    team.use(monkeypatch, "not-the-token")
    refused = cli("gate", "orders")
    assert (refused.exit_code, "Check LINEFERRY_TOKEN" in refused.output) == (2, True)
    assert "not-the-token" not in refused.output


def test_an_upload_sent_twice_adds_nothing(team, shop, hub):
    team.configure(datahub={"server": hub.url})
    line = line_of(shop("fail"))
    first, second = (team.post("/uploads?deliver=true", json=line).json() for _ in range(2))
    assert first["summary"]["delivery"]["sent"] > second["summary"]["delivery"]["sent"] == 0
    assert len(status("orders").checks[0].history) == 1


def test_an_upload_is_answered_without_datahub_and_a_bad_line_holds_up_no_other(team, shop, hub):
    team.configure(datahub={"server": hub.url})
    lines = [json.dumps(line_of(shop("fail"))), "{}", json.dumps(event(outputs=[mysql("b")]))]
    answer = team.post("/uploads", data="\n".join(lines)).json()
    assert [each["line"] for each in answer["refused"]] == [2]
    assert (answer["summary"]["jobs"], gate("orders").passed, hub.urns()) == (1, False, set())


def test_an_upload_opens_no_file_of_the_server(team, shop):
    line = line_of(shop())
    real = str(Path("manifest.json").absolute())
    for more in ({}, {"found": {real: [real]}}, {"found": {real: []}, "globs": [real]}):
        source = {"type": "dbt", "config": {"manifest_path": real}}
        answer = team.post("/uploads", json={"lineferry": {"source": source, "files": {}, **more}})
        assert answer.status_code == 400
    # Nor the catalog that lies beside a manifest of that name.
    files = {real: line["lineferry"]["files"]["manifest.json"]}
    source = {"type": "dbt", "config": {"manifest_path": "*", "only_include_if_in_catalog": True}}
    about = {"source": source, "files": files, "found": {"*": [real]}, "globs": ["*"]}
    team.post("/uploads", json={"lineferry": about})
    with lineferry.open_catalog() as catalog:
        assert catalog.is_empty or not catalog.schema("raw_orders").columns[0].type


def test_an_upload_names_no_url_and_no_sink(team, shop, hub):
    line = line_of(shop())
    with_sink = {"sink": {"type": "datahub-rest", "config": {"server": hub.url}}}
    team.post("/uploads?deliver=true", json={"lineferry": line["lineferry"] | with_sink})
    config = line["lineferry"]["source"]["config"]
    config["aws_connection"] = {"aws_endpoint_url": hub.url}
    assert "carries its files" in team.post("/uploads", json=line).json()["error"]
    config["manifest_path"] = "s3://bucket/manifest.json"
    assert "names none of the line's `files`" in team.post("/uploads", json=line).json()["error"]
    assert hub.requests == []


def test_an_upload_expands_no_variable(team, shop):
    line = line_of(shop())
    tags = {"tag_urns": ["${LINEFERRY_SERVE_TOKEN}"]}
    line["lineferry"]["transformers"] = [{"type": "simple_add_dataset_tags", "config": tags}]
    team.post("/uploads", json=line).raise_for_status()
    assert status("orders").tags == ("${LINEFERRY_SERVE_TOKEN}",)


@pytest.mark.parametrize(
    "transformer",
    [
        {"type": "marker.Transformer"},
        {"type": "simple_.marker:Transformer"},
        {"type": "add_dataset_tags", "config": {"get_tags_to_add": "marker.tags"}},
        {
            "type": "pattern_add_dataset_tags",
            "config": {"tag_pattern": {"rules": {}}, "get_tags_to_add": "marker.tags"},
        },
    ],
    ids=lambda each: each["type"],
)
def test_an_upload_imports_no_code(team, shop, cli, transformer):
    (team.folder / "marker.py").write_text("open('imported', 'w')\ntags = list\n")
    result = cli("ingest", "-c", shop(transformers=[transformer]))
    assert (result.exit_code, "recipe.yml, transformers[0]" in result.output) == (2, True)
    assert not (team.folder / "imported").exists()


def test_a_built_in_transformer_runs(team, shop, hub):
    team.configure(datahub={"server": hub.url})
    rules = {"tag_pattern": {"rules": {".*revenue.*": ["urn:li:tag:money"]}}}
    lineferry.ingest(shop(transformers=[{"type": "pattern_add_dataset_tags", "config": rules}]))
    (model,) = (urn for urn in hub.urns("dataset") if "dbt," in urn and "revenue" in urn)
    assert "urn:li:tag:money" in str(hub.aspect(model, "globalTags"))


def test_an_upload_over_the_limit_is_refused_before_its_body_or_however_it_is_packed(team):
    connection = http.client.HTTPConnection("127.0.0.1", team.port, timeout=30)
    headers = {"Authorization": f"Bearer {WRITE_TOKEN}", "Content-Length": str(5 * 2**20)}
    connection.request("POST", "/api/v1/uploads", headers=headers)
    assert connection.getresponse().status == 413
    connection.close()
    packed = gzip.compress(b" " * 5 * 2**20)
    answer = team.post("/uploads", data=packed, headers={"Content-Encoding": "gzip"})
    assert (answer.status_code, "--max-upload-mb" in answer.text) == (413, True)


def test_a_gate_sees_a_failure_that_still_lies_in_the_servers_spool(team, shop, monkeypatch):
    lineferry.ingest(shop())
    table = {"namespace": "postgres://db:5432", "name": "shop.public.orders"}
    team.post("/lineage", json=event("FAIL", at=10**7, outputs=[table])).raise_for_status()
    team.use(monkeypatch, READ_TOKEN)
    assert [each.run.kind for each in gate("orders").blockers] == ["task"]


def test_a_worker_that_is_killed_is_replaced(team, shop):
    lineferry.ingest(shop())
    workers = psutil.Process(team.process.pid).children()
    for worker in workers:
        worker.kill()
    psutil.wait_procs(workers, 30)
    assert (lineferry.ingest(shop("fail", minute=1)).exit_code, gate("orders").passed) == (0, False)


def test_the_metrics_tell_what_waits_and_how_healthy_the_tables_are(team, shop, hub):
    alerts = [{"type": "webhook", "url": f"{hub.url}/hook"}]
    team.configure(datahub={"server": hub.url}, retry_seconds=0, alerts=alerts)
    hub.stop()
    lineferry.ingest(shop("fail"))
    down = team.metrics()
    assert (down['tables{health="fail"}'], down['tables{health="unchecked"}']) == (1, 2)
    assert (down["alerts_waiting"], down["last_delivery_timestamp_seconds"]) == (1, 0)
    assert 0 < down["oldest_waiting_seconds"] < 600
    hub.start()
    began = time.time()
    lineferry.flush()
    assert began - 1 < team.metrics()["last_delivery_timestamp_seconds"] <= time.time()
    assert team.post("/outbox/drop_alerts", json={"channel": 1}).status_code == 200
    assert team.metrics()["oldest_waiting_seconds"] == 0


@pytest.mark.slow
def test_past_its_rate_it_refuses_reads_and_still_takes_writes(shop):
    with team_server("server", "--no-flush", "--max-rate", "0.01") as server:
        assert server.post("/catalog/envs", "wrong").status_code == 401
        first, second = (server.post("/catalog/envs") for _ in range(2))
        assert (first.status_code, second.status_code) == (200, 429)
        assert second.headers["Retry-After"]
        assert server.post("/uploads", json=line_of(shop())).status_code == 200


@pytest.mark.slow
def test_without_a_token_it_serves_only_on_loopback_and_no_web_page():
    none = {"LINEFERRY_SERVE_TOKEN": "", "LINEFERRY_SERVE_READ_TOKEN": ""}
    with team_server("server", "--no-flush", **none) as server:
        assert server.post("/catalog/envs").status_code == 200
        assert server.post("/catalog/envs", headers={"Origin": "null"}).status_code == 403
    with team_server("server", "--no-flush", "--host", "0.0.0.0", **none) as server:
        assert {server.post(path).status_code for path in ("/uploads", *OPERATIONS)} == {403}
        assert server.post("/lineage", json=event()).status_code == 200
