"""Success means that the event is in the spool; anything else, that nothing is."""

import asyncio
import gzip
import json
import socket
import sys
from urllib.parse import urlsplit

import pytest
import requests
from openlineage.client import OpenLineageClient, event_v2
from openlineage.client.facet_v2 import schema_dataset
from openlineage.client.transport.http import HttpConfig, HttpTransport

import lineferry
from lineferry.server import listening
from lineferry.server.app import Receiver
from lineferry.server.committer import Committer
from lineferry.spool import open_spool
from tests.support.events import (
    MYSQL,
    event,
    job_urn,
    moment,
    mysql,
    old_integration_events,
    run_id,
    table,
    task_event,
    task_urn,
)
from tests.support.recipes import dataset, write_settings

EVENT = json.dumps(event(inputs=[mysql("a")]), indent=1).encode()
GZIP = {"Content-Encoding": "gzip"}


def post(base, body, headers=None):
    return requests.post(f"{base}/api/v1/lineage", data=body, headers=headers, timeout=30)


def spooled():
    spool = open_spool()
    return [json.loads(line) for name in spool.names() for line in spool.read(name).splitlines()]


@pytest.mark.parametrize("compression", [None, "gzip"])
def test_the_real_client(receiver, hub, compression):
    auth = {"type": "api_key", "apiKey": "s3cret"}
    config = {"url": receiver(token="s3cret"), "auth": auth, "compression": compression}
    client = OpenLineageClient(transport=HttpTransport(HttpConfig.from_dict(config)))
    job, run = event_v2.Job("jobs", "nightly"), event_v2.Run(run_id("real"))
    schema = schema_dataset.SchemaDatasetFacet([schema_dataset.SchemaDatasetFacetFields("id")])
    output, static = event_v2.OutputDataset(MYSQL, "shop.주문"), event_v2.StaticDataset
    done = event_v2.RunState.COMPLETE
    client.emit(
        event_v2.RunEvent(eventType=done, eventTime=moment(1), run=run, job=job, outputs=[output])
    )
    client.emit(event_v2.JobEvent(eventTime=moment(2), job=event_v2.Job("jobs", "weekly")))
    client.emit(
        event_v2.DatasetEvent(
            eventTime=moment(3), dataset=static(MYSQL, "shop.주문", facets={"schema": schema})
        )
    )
    client.close()
    write_settings(datahub={"server": hub.url})
    assert lineferry.flush().notices == []
    orders = dataset("mysql", "shop.주문")
    assert (hub.edges(), len(hub.urns("dataJob"))) == ({(job_urn(), orders)}, 2)
    assert hub.aspect(orders, "schemaMetadata")["fields"][0]["fieldPath"] == "id"


def test_openlineage_airflows_events_flushed_one_by_one(receiver, hub):
    base = receiver()
    write_settings(datahub={"server": hub.url})
    for each in old_integration_events([mysql("a")]):
        assert post(base, json.dumps(each)).status_code == 200
        assert lineferry.flush().notices == []
    assert hub.edges() == {(dataset("mysql", "shop.a"), task_urn())}
    latest = [
        hub.events(run, "dataProcessInstanceRunEvent")[0] for run in hub.urns("dataProcessInstance")
    ]
    assert [each["result"]["type"] for each in latest] == ["SUCCESS", "SUCCESS"]


def test_an_array_and_a_chunked_body_of_several_gzip_members(receiver):
    body = b"[" + EVENT + b"," + EVENT + b"]"
    answer = post(receiver(), iter([gzip.compress(body[:9]), gzip.compress(body[9:])]), GZIP)
    assert (answer.json()["summary"]["received"], spooled()) == (2, [json.loads(EVENT)] * 2)


@pytest.mark.parametrize(
    ("body", "headers", "status", "said"),
    [
        (b"", None, 400, "empty"),
        (EVENT[:-9], None, 400, "cut off"),
        (b"[" + EVENT + b", {}]", None, 400, "event 2"),
        (b'{"lineferry": {"source": {"type": "soda"}, "files": {}}}', None, 400, "eventTime"),
        (b"[" * 3000 + b"]" * 1000, None, 400, "The body"),
        (EVENT, GZIP, 400, "not gzip"),
        (gzip.compress(EVENT)[:-9], GZIP, 400, "cut off"),
        (EVENT, {"Content-Encoding": "br"}, 415, "Use gzip"),
        (EVENT + b" " * 5000, None, 413, "--max-body-mb"),
        (gzip.compress(EVENT + b" " * 10**6), GZIP, 413, "--max-body-mb"),
        (EVENT, {"Origin": "https://example.com"}, 403, "web page"),
    ],
    ids=range(11),
)
def test_a_refusal_says_why_and_spools_nothing(receiver, warnings, body, headers, status, said):
    answer = post(receiver(max_body_bytes=5000), body, headers)
    assert (answer.status_code, spooled()) == (status, [])
    assert said in answer.json()["error"]
    assert said in warnings[0]


def test_the_limit_holds_without_a_content_length(receiver):
    assert post(receiver(max_body_bytes=5000), iter([EVENT, b" " * 5000])).status_code == 413


@pytest.mark.parametrize("offered", [None, "Bearer wrong", "Basic s3cret", "Bearer é"])
def test_a_token_is_required_once_set(receiver, offered):
    answer = post(receiver(token="s3cret"), EVENT, {"Authorization": offered})
    assert (answer.status_code, spooled()) == (401, [])


def test_an_unwritable_spool_is_never_a_success(receiver, workspace, monkeypatch):
    monkeypatch.setenv("LINEFERRY_SPOOL", str(workspace / "spool"))
    (workspace / "spool").touch()
    base = receiver()
    assert (post(base, EVENT).status_code, requests.get(f"{base}/health").status_code) == (503, 503)
    (workspace / "spool").unlink()
    assert (post(base, EVENT).status_code, requests.get(f"{base}/health").status_code) == (200, 200)


def test_metrics(receiver):
    base = receiver()
    for body in (EVENT, EVENT, b"?"):
        post(base, body)
    assert set(requests.get(f"{base}/metrics").text.splitlines()) >= {
        'lineferry_requests_total{status="200"} 2',
        'lineferry_requests_total{status="400"} 1',
        "lineferry_events_total 2",
        "# TYPE lineferry_spool_entries gauge",
        "lineferry_spool_entries 2",
    }


def test_credentials_stay_out_of_the_spool_and_the_lineage_stays_in(receiver):
    query = """COPY dw.raw.a FROM 's3://lake/a' CREDENTIALS 'aws_secret_access_key=hunter2';
               insert into dw.m.b (t) select a.token
               from dw.raw.a join dw.raw.c on a.token = c.token"""
    sent = task_event(
        inputs=[table("redshift://etl:hunter2@main:5439", "dw.raw.c")],
        sql={"query": query},
        spark={"fs.s3a.secret.key": "hunter2", "url": "jdbc:mysql://db/a?user=b&password=hunter2"},
    )
    post(receiver(), json.dumps(sent))
    assert "hunter2" not in str(spooled())
    summary = lineferry.flush()
    assert (summary.tables, summary.column_edges, summary.notices) == (4, 1, [])


@pytest.mark.parametrize("option", ["apiKey", "fs.azure.account.key", "ACCESS_KEY", "pwd"])
def test_a_secret_option_is_masked_and_a_tags_key_is_not(receiver, option):
    post(receiver(), json.dumps(event(options={option: "hunter2", "key": "kpi"})))
    assert spooled()[0]["job"]["facets"]["options"] == {option: "***", "key": "kpi"}


def test_events_that_arrive_together_share_one_write():
    async def commit_many():
        committer = Committer(open_spool())
        await asyncio.gather(*(committer.commit([EVENT]) for _ in range(50)))

    asyncio.run(commit_many())
    assert (len(open_spool().names()), len(spooled())) == (1, 50)


def test_a_missing_extra_gives_the_install_command(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "aiohttp", None)
    result = cli("serve")
    assert (result.exit_code, 'pip install ".[serve]"' in result.output) == (2, True)


def test_a_port_in_use_is_one_message(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = cli("serve", "--port", taken.getsockname()[1])
    assert (result.exit_code, "Choose another --host or --port" in result.output) == (2, True)


def test_health_returns_with_the_spool_though_no_event_comes(receiver, workspace):
    base = receiver()
    (workspace / "home").touch()
    assert post(base, EVENT).status_code == 503
    assert requests.get(f"{base}/health").status_code == 503

    (workspace / "home").unlink()

    assert requests.get(f"{base}/health").status_code == 200
    assert list((workspace / "home" / "spool").iterdir()) == []


def test_a_connection_that_stalls_in_its_headers_is_closed_and_a_slow_body_is_not(monkeypatch):
    monkeypatch.setattr(listening, "_SECONDS_FOR_HEADERS", 0.2)
    head = b"POST /api/v1/lineage HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n" % len(EVENT)

    async def converse():
        urls = asyncio.Queue()
        routes = Receiver(open_spool(), token=None, max_body_bytes=2**20, flusher=None, warn=print)
        server = asyncio.create_task(
            listening.listen(routes, None, "127.0.0.1", 0, urls.put_nowait)
        )
        address = ("127.0.0.1", urlsplit(await urls.get()).port)
        answer, slow = await asyncio.open_connection(*address)
        slow.write(head + b"\r\n")
        silence, stalled = await asyncio.open_connection(*address)
        stalled.write(head)
        assert await asyncio.wait_for(silence.read(), 20) == b""
        slow.write(EVENT)
        assert b"200 OK" in await answer.readline()
        slow.close()
        stalled.close()
        server.cancel()
        await asyncio.wait([server])

    asyncio.run(converse())
