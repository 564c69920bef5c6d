"""`lineferry serve` as a process with a folder of its own, and this process as its client."""

import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import requests
import yaml

from tests.support.tools import free_port

WRITE_TOKEN, READ_TOKEN = "for-writing", "for-reading"


class TeamServer:
    def __init__(self, folder, options, environment):
        self.folder, self.port = Path(folder).absolute(), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.home = self.folder / "home"
        self._options, self._environment, self.process = options, environment, None
        self.folder.mkdir(exist_ok=True)

    def configure(self, **settings):
        (self.folder / "lineferry.yml").write_text(yaml.safe_dump(settings))

    def start(self):
        ours = {
            "LINEFERRY_HOME": str(self.home),
            "LINEFERRY_SERVE_TOKEN": WRITE_TOKEN,
            "LINEFERRY_SERVE_READ_TOKEN": READ_TOKEN,
        }
        command = [sys.executable, "-m", "lineferry", "serve", "--port", str(self.port)]
        with (self.folder / "errors.log").open("a") as errors:
            self.process = subprocess.Popen(
                [*command, *self._options],
                cwd=self.folder,
                env=os.environ | ours | self._environment,
                stdout=subprocess.PIPE,
                stderr=errors,
                text=True,
            )
        assert self.process.stdout.readline().startswith("Serving"), self.errors()

    def stop(self):
        self.process.terminate()
        self.process.communicate(timeout=60)

    def errors(self):
        return (self.folder / "errors.log").read_text()

    def use(self, monkeypatch, token=WRITE_TOKEN):
        monkeypatch.setenv("LINEFERRY_URL", self.url)
        monkeypatch.setenv("LINEFERRY_TOKEN", token)

    def post(self, path, token=WRITE_TOKEN, headers=(), **request):
        headers = {"Authorization": f"Bearer {token}", **dict(headers)}
        return requests.post(f"{self.url}/api/v1{path}", headers=headers, timeout=60, **request)

    def metrics(self):
        lines = requests.get(f"{self.url}/metrics", timeout=60).text.splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name.removeprefix("lineferry_"): float(value) for name, value in samples}


@contextmanager
def team_server(folder, *options, **environment):
    """An empty variable counts as unset."""
    server = TeamServer(folder, options, environment)
    server.start()
    try:
        yield server
    finally:
        if server.process.returncode is None:
            server.stop()
    assert "Traceback" not in server.errors()
