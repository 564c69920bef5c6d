"""Follows a page of the manual as a reader would, from top to bottom.

| A block                                   | is                                                |
| whose first line is a comment with a path | saved under that path                             |
| `sh`                                      | run, one command at a time                        |
| `console`                                 | run likewise; the text below a `$` line is output |
| `python`                                  | run                                               |
| of any other language                     | left alone                                        |

A command must exit with 0, unless it ends in a comment such as `# exits with 1`. Shown output may
be a part of the real one. In it, `...` stands for any text, and times and ages are not compared.
"""

import os
import re
import shlex
import subprocess
from collections import deque
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from click.testing import CliRunner

from lineferry.cli import main
from tests.support.tools import ROOT

# These install or deploy. tests/test_installs.py and tests/test_deployment.py stand in for them.
NOT_RUN = ("pip ", "python3 -m venv ", "source ", "make ", "docker ", "kubectl ")

_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)
_FILE_NAME = re.compile(r"(?:#|--) ([\w./-]+\.\w+)\n")
# A here-document, or a line with its continuations.
_COMMAND = r"(?:.*\\\n)*(?:.*<<'?END'?\n(?:.*\n)*?END\n|.+\n)"
_NEEDS_A_SHELL = re.compile(r"[$<>|&*]")
_TIME = re.compile(r"[\d,]+ (s|min|h|d) ago|\d{4}-\d\d-\d\d \d\d:\d\d(:\d\d)?")


@dataclass
class Step:
    language: str
    text: str
    shown: str = ""

    @property
    def exit_code(self):
        return int(self.text.partition("# exits with ")[2] or 0)


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return [text for kind, text in _BLOCK.findall(text_of(page)) if kind == language]


def steps_in(text):
    for language, block in _BLOCK.findall(text):
        if _FILE_NAME.match(block):
            yield Step("file", block)
        elif language == "python":
            yield Step("python", block)
        elif language == "sh":
            yield from (Step("sh", command) for command in re.findall(_COMMAND, block))
        elif language == "console":
            found = re.findall(rf"^\$ ({_COMMAND})((?:(?!\$ ).*\n)*)", block, re.MULTILINE)
            assert found, f"a console block has no command:\n{block}"
            yield from (Step("sh", command, shown) for command, shown in found)


def run_in_shell(command, environment, folder, timeout=300):
    """Its exit code and output, and the variables that the next command of that shell would see."""
    exported = Path(os.environ["HOME"], "exported")
    done = subprocess.run(
        ["bash", "-c", f'{command}\nstatus=$?; env -0 > "$0"; exit $status', exported],
        cwd=folder,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=timeout,
    )
    variables = dict(pair.split("=", 1) for pair in exported.read_text().split("\0")[:-1])
    return done.returncode, done.stdout, variables


def shows(output, shown):
    pattern = ".*".join(map(re.escape, re.split(r"\.\.\.\n?", _TIME.sub("TIME", shown))))
    return re.search(pattern, _TIME.sub("TIME", output), re.DOTALL) is not None


class PageReader(ExitStack):
    """Changes this process's variables and folder. Closing it ends the servers that it started."""

    def __init__(self, page, replacements, python=None):
        super().__init__()
        text = text_of(page)
        for old, new in replacements.items():
            text = text.replace(old, str(new))
        self.steps = deque(steps_in(text))
        self.output = ""
        self._python = python
        self._names = {}

    def follow(self, until=None):
        """Go on to the page's end, or stop before the step that holds the text `until`."""
        while self.steps and not (until and until in self.steps[0].text):
            step = self.steps.popleft()
            {"file": self._save, "python": self._execute, "sh": self._run}[step.language](step)
        assert self.steps or not until, f"no step holds {until!r}"
        return self

    def _save(self, step):
        path = Path(_FILE_NAME.match(step.text)[1])
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(step.text, encoding="utf-8")

    def _execute(self, step):
        if self._python:
            subprocess.run([self._python, "-c", step.text], check=True)
        else:
            exec(step.text, self._names)

    def _run(self, step):
        command = step.text.strip()
        if command.startswith(NOT_RUN):
            return
        if command.startswith("lineferry serve") or command.endswith("&"):
            self._start(command)
            return
        if command.startswith("lineferry ") and not _NEEDS_A_SHELL.search(command):
            # In this process, since starting a new one takes longer than most commands.
            arguments = shlex.split(command.replace("\\\n", ""), comments=True)[1:]
            done = CliRunner().invoke(main, arguments, catch_exceptions=False)
            exit_code, output = done.exit_code, done.output
        else:
            exit_code, output, variables = run_in_shell(command, os.environ, Path.cwd())
            os.environ.clear()
            os.environ.update(variables)
            os.chdir(variables["PWD"])
        assert exit_code == step.exit_code, f"{command}\n{output}"
        assert shows(output, step.shown), f"{command}\nshows:\n{step.shown}\nprints:\n{output}"
        self.output += output

    def _start(self, command):
        """A server is ready once it prints a line."""
        arguments = ["bash", "-c", f"exec {command.rstrip('& ')}"]
        server = self.enter_context(subprocess.Popen(arguments, stdout=subprocess.PIPE))
        self.callback(server.terminate)
        assert server.stdout.readline(), f"{command} has ended"
