"""Emulators of Google's and Azure's storage, on loopback, each with one empty bucket."""

import base64
import os
import socket
import subprocess
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass

import requests

from tests.support.tools import ROOT, free_port, tool, wait_until

AZURE_KEY = base64.b64encode(b"a key for the emulator alone").decode()


@dataclass
class Emulator:
    root: str
    connection: dict
    put: Callable[[str, bytes], object]


@contextmanager
def _listening(command, port, **options):
    def is_up():
        assert process.poll() is None, f"{command[0]} did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        try:
            wait_until(is_up, 180)
            yield
        finally:
            process.kill()


@contextmanager
def running_gcs(folder):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    options = ["-H", "127.0.0.1", "--port", str(port), "--default-bucket", "lake", "-q", "-M"]

    def put(key, data):
        query = {"uploadType": "media", "name": key}
        address = f"{url}/upload/storage/v1/b/lake/o"
        headers = {"Content-Type": "application/octet-stream"}
        requests.post(address, params=query, data=data, headers=headers).raise_for_status()

    with _listening([tool("gcs", "gcp-storage-emulator"), "start", *options], port, cwd=folder):
        yield Emulator("gs://lake", {"gcs_connection": {"endpoint_url": url}}, put)


@contextmanager
def running_azurite(folder):
    from azure.storage.blob import BlobServiceClient

    program = ROOT / ".envs/azurite/node_modules/.bin/azurite-blob"
    assert program.exists(), f"{program} is missing; run `make environments`"
    port = free_port()
    options = ["--blobHost", "127.0.0.1", "--blobPort", str(port), "--inMemoryPersistence"]
    options += ["--disableTelemetry", "--skipApiVersionCheck", "--silent"]
    variables = os.environ | {"AZURITE_ACCOUNTS": f"shop:{AZURE_KEY}"}
    secret = (
        f"DefaultEndpointsProtocol=http;AccountName=shop;AccountKey={AZURE_KEY};"
        f"BlobEndpoint=http://127.0.0.1:{port}/shop"
    )
    with _listening([program, *options], port, cwd=folder, env=variables):
        container = BlobServiceClient.from_connection_string(secret).create_container("lake")
        yield Emulator(
            "abfss://lake@shop.dfs.core.windows.net",
            {"azure_connection": {"connection_string": secret}},
            lambda key, data: container.upload_blob(key, data, overwrite=True),
        )
