"""A task's side of an S3 spool, with a real courier and no Airflow."""

import json
import socket

import psutil
import pytest

from lineferry.spool import open_spool
from lineferry_airflow import handover
from tests.support.tools import wait_until

pytestmark = pytest.mark.slow


def test_what_s3_refuses_waits_on_disk_and_one_courier_moves_it_there_later(
    bucket, couriers, monkeypatch, caplog
):
    monkeypatch.setenv("AWS_ENDPOINT_URL", bucket.endpoint)
    monkeypatch.setenv("LINEFERRY_SPOOL", f"s3://{bucket.name}-late/spool")
    files = handover.CourierFiles()

    handover.hand_over([{"n": 0}], may_wait=True)
    wait_until(files.problem.exists)
    for n in (1, 2):
        handover.hand_over([{"n": n}], may_wait=True)

    # Only the first task waited for S3 to fail.
    assert caplog.text.count("NoSuchBucket") == 1
    (courier,) = couriers()
    assert courier not in psutil.Process().children(recursive=True)
    bucket.client.create_bucket(Bucket=f"{bucket.name}-late")
    wait_until(lambda: not files.s3_staging.names())
    spool = open_spool()
    assert [json.loads(spool.read(name))["n"] for name in spool.names()] == [0, 1, 2]


def test_an_s3_that_never_answers_loses_no_event_and_raises_nothing(couriers, monkeypatch, caplog):
    with socket.create_server(("127.0.0.1", 0)) as deaf:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setenv("LINEFERRY_SPOOL", "s3://lineage/spool")

        handover.hand_over([{"n": 0}], may_wait=True)

        assert "Read timeout" in caplog.text
        assert len(handover.CourierFiles().s3_staging.names()) == 1
        wait_until(couriers)
