"""Installs into a new environment, `venv` in the working directory."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

UV = Path(sys.executable).with_name("uv")
# Read now, because each test has a home of its own and uv keeps its cache in the real one.
OUTSIDE = dict(os.environ)
PYENV = Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser()


def uv(*arguments):
    subprocess.run([UV, "--quiet", "--no-python-downloads", *arguments], env=OUTSIDE, check=True)


def python(version):
    found = [
        *sorted(PYENV.glob(f"versions/{version}.*/bin/python")),
        shutil.which(f"python{version}"),
    ]
    assert found[0], f"Python {version} is missing"
    return found[0]


def install(version, *arguments):
    uv("venv", "--python", python(version), "venv")
    uv("pip", "install", "--python", "venv/bin/python", *arguments)

    def run(*arguments):
        return subprocess.run(["venv/bin/lineferry", *arguments], capture_output=True, text=True)

    return run
