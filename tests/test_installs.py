"""The package as strangers get it: built, installed outside the checkout, with no extras."""

import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.installing import install, python, uv
from tests.support.tools import ROOT, tool

pytestmark = pytest.mark.tools


def assert_the_demo_is_delivered(run, hub):
    done = run("demo", "--server", hub.url)
    assert (done.returncode, done.stderr) == (0, "")
    assert len(hub.urns("assertion")) == 9
    assert len(hub.column_edges()) > 10


def test_a_wheel_works_on_the_oldest_python_with_the_lowest_versions_that_it_declares(hub):
    uv("build", "--wheel", "--out-dir", "dist", ROOT)
    (wheel,) = Path("dist").glob("*.whl")
    names = zipfile.ZipFile(wheel).namelist()
    assert {"lineferry/py.typed", "lineferry_airflow/py.typed"} < set(names)
    assert any(name.endswith("licenses/LICENSE") for name in names)
    uv(
        "pip",
        "compile",
        "--python",
        python("3.10"),
        "--resolution",
        "lowest-direct",
        "--output-file",
        "lowest.txt",
        ROOT / "pyproject.toml",
    )
    assert_the_demo_is_delivered(install("3.10", "--constraint", "lowest.txt", wheel), hub)


@pytest.mark.parametrize("version", ["3.10", "3.13"])
def test_a_git_url_works_with_the_newest_versions_and_names_missing_extras(version, hub):
    run = install(version, f"git+{ROOT.as_uri()}")
    assert_the_demo_is_delivered(run, hub)
    assert run("report", "-o", "page.html", "--home", "home/demo").returncode == 0
    done = run("mcp", "--home", "home/demo")
    assert done.returncode == 2
    assert 'pip install ".[mcp]"' in done.stderr


@pytest.mark.parametrize("environment", ["airflow2", "airflow3", "soda3"])
def test_it_works_beside_each_tool(environment, hub):
    subprocess.run([tool(environment, "lineferry"), "demo", "--server", hub.url], check=True)
    assert len(hub.urns("assertion")) == 9


def test_it_resolves_beside_dbt():
    requirements = [ROOT / "pyproject.toml", ROOT / "tests/environments/dbt.txt"]
    uv("pip", "compile", "--python", sys.executable, "--output-file", "both.txt", *requirements)
    assert {"acryl-datahub", "dbt-core"} < {
        line.partition("==")[0] for line in Path("both.txt").read_text().splitlines()
    }
