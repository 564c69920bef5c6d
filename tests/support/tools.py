"""Where the tests find their data and the real tools. A missing one fails a test; none skips."""

import os
import socket
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests" / "data"
QUIET = dict(line.split("=") for line in Path(__file__).with_name("quiet.env").read_text().split())


def shared(*parts):
    """A path within the folder of public test files, which lies outside the project."""
    folder = Path(os.environ.get("LINEFERRY_SHARED") or ROOT.parent / "shared")
    assert folder.is_dir(), f"{folder} is missing; set LINEFERRY_SHARED"
    return folder.joinpath(*parts)


def tool(environment, program):
    """A program from the environment that tests/environments/<environment>.txt describes."""
    path = ROOT / ".envs" / environment / "bin" / program
    assert path.exists(), f"{path} is missing; run `make environments`"
    return path


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, seconds=60):
    """Return the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.05)
    return value


def files_with(folder, *texts):
    """The files below `folder` that hold any of the texts."""
    found = []
    for path in filter(Path.is_file, Path(folder).rglob("*")):
        if any(text.encode() in path.read_bytes() for text in texts):
            found.append(path)
    return found
