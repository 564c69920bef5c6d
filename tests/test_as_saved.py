"""Files as people and their tools save them, on machines set up in other ways."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import lineferry
from lineferry.demo import DATA
from lineferry.sources.files import number
from tests.support.recipes import ingest, recipe, write_yaml

SODA = {"pipeline": "주문", "platform": "athena"}
NOT_UTF8 = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}


def run(*arguments, **variables):
    command = [sys.executable, "-m", "lineferry", *arguments]
    return subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)


def copy_scan(to):
    Path(to).parent.mkdir(exist_ok=True)
    Path(to).write_bytes((DATA / "scan.json").read_bytes())


@pytest.mark.parametrize(
    ("saved", "meant"),
    [
        *((form, 3) for form in (3, 3.0, "3", " 3.0 ")),
        ("0.5", 0.5),
        (str(2**53 + 1), 2**53 + 1),
        (10**30, 1e30),
        *((form, None) for form in (True, None, "", "1,5", "NaN", "sNaN", "1e999999999", [3])),
    ],
)
def test_a_number_in_any_form(saved, meant):
    assert (number(saved), type(number(saved))) == (meant, type(meant))


def test_a_scan_that_was_saved_again_is_the_same_scan(hub):
    ingest("soda", hub, results_path=DATA / "scan.json", **SODA)
    scan = json.loads((DATA / "scan.json").read_text())
    for key in ("dataTimestamp", "scanStartTimestamp", "scanEndTimestamp"):
        scan[key] = scan[key].replace("+00:00", "Z").replace("T", " ")
    for check in scan["checks"]:
        check["diagnostics"]["value"] = str(float(check["diagnostics"]["value"]))
    text = json.dumps(scan, indent="\t", sort_keys=True).replace("\n", "\r\n")
    Path("again.json").write_bytes(text.encode("utf-8-sig"))
    assert ingest("soda", hub, results_path="again.json", **SODA).delivery.sent == 0


def test_neither_the_time_zone_nor_a_korean_path_changes_a_result():
    copy_scan("한 글/검사.json")
    path = write_yaml("레시피.yml", recipe("soda", results_path="한 글/*.json", **SODA))
    answers = set()
    for zone in ("UTC", "KST-9", "NST+3:30"):
        assert run("ingest", "-c", path, "--home", f"집 {zone}", TZ=zone).returncode == 0
        answers.add(run("status", "--json", "--home", f"집 {zone}", TZ=zone).stdout)
    assert len(answers) == 1
    assert "[주문] " in answers.pop()


def test_a_file_name_in_another_encoding_is_read():
    copy_scan(os.fsdecode("scans/검사.json".encode("euc-kr")))
    assert ingest("soda", results_path="scans/*.json", **SODA).checks > 0


def test_a_locale_that_cannot_spell_a_path_is_named():
    copy_scan("한 글/검사.json")
    write_yaml("recipe.yml", recipe("soda", results_path="한 글/검사.json", **SODA))
    done = run("ingest", "-c", "recipe.yml", **NOT_UTF8)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "cannot be written as ascii" in done.stderr


def test_a_terminal_that_cannot_show_a_name_gets_it_escaped():
    lineferry.ingest(recipe("soda", results_path=DATA / "scan.json", **SODA))
    for command in (["status"], ["report", "-o", "보고.html"]):
        done = run(*command, PYTHONIOENCODING="latin-1")
        assert (done.returncode, "\\u" in done.stdout) == (0, True)
