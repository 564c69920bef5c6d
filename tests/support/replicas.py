"""`lineferry serve` as a pod runs it: a group of processes, with a new home at each start."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import requests

from tests.support.tools import free_port, wait_until

TOKEN = "token-of-the-team"


class Replica:
    def __init__(self):
        self.url = f"http://127.0.0.1:{free_port()}"
        self.log = Path(tempfile.mkstemp(".log", dir=".")[1])

    def __enter__(self):
        self._home = tempfile.mkdtemp(dir=".")
        command = ["serve", "--port", self.url.rpartition(":")[2], "--token", TOKEN]
        with self.log.open("a") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "lineferry", *command, "--home", self._home],
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        wait_until(self._is_listening)
        return self

    def __exit__(self, *_):
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        shutil.rmtree(self._home, ignore_errors=True)

    def kill_and_replace(self):
        self.__exit__()
        self.__enter__()

    def _is_listening(self):
        assert self._process.poll() is None, self.log.read_text()
        with suppress(requests.ConnectionError):
            return requests.get(f"{self.url}/health", timeout=30) is not None
