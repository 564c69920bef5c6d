"""The store and the spool on a bad day: no room, no rights, no memory, or damaged."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

import lineferry
from lineferry.model import Outcome
from lineferry.spool import open_spool
from tests.support import soda
from tests.support.events import event
from tests.support.facts import NOON, check, result
from tests.support.recipes import submit_facts, write_settings
from tests.support.tools import DATA

STORE = Path("home/store.sqlite")
# Root may write anywhere, unless it gives that up.
AS_ANYONE = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
QUESTIONS = """
import resource, sys
from click.testing import CliRunner
from lineferry.cli import main
if sys.argv[1] == "full":
    resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
for command in ("gate orders", "status orders", "report -o /dev/null"):
    answer = CliRunner().invoke(main, command.split(), catch_exceptions=False)
    print(answer.exit_code, answer.stderr)
"""


def scan(second, outcome):
    return soda.read_scans(None, soda.write_scan(second, soda.check("row_count > 0", outcome)))


@pytest.mark.parametrize("trouble", ["read-only", "full"])
@pytest.mark.parametrize("writer", ["ended", "was killed"])
@pytest.mark.sqlite
def test_questions_are_answered_where_nothing_can_be_written(trouble, writer):
    scan(1, "pass")
    with closing(sqlite3.connect(STORE)) as reader:
        reader.execute("PRAGMA user_version")  # While it is open, commits stay in the log.
        scan(2, "fail")
        shutil.copytree("home", "left", ignore=shutil.ignore_patterns("*-shm"))
    if writer == "was killed":
        shutil.rmtree("home")
        Path("left").rename("home")
    if trouble == "read-only":
        subprocess.run(["chmod", "-R", "a-w", "home"], check=True)

    command = [*AS_ANYONE, sys.executable, "-B", "-c", QUESTIONS, trouble]

    assert subprocess.check_output(command, text=True).split() == ["1", "0", "0"]


def test_a_read_only_store_of_the_first_format_answers_too():
    with tarfile.open(DATA / "formats" / "1.tar.xz") as archive:
        archive.extractall(".", filter="data")
    subprocess.run(["chmod", "-R", "a-w", "home"], check=True)
    before = STORE.read_bytes()
    command = [*AS_ANYONE, sys.executable, "-m", "lineferry", "gate", "shop.sales.orders"]

    answer = subprocess.run(command, capture_output=True, text=True)

    assert (answer.returncode, answer.stderr, STORE.read_bytes() == before) == (1, "", True)


def faults(cli):
    answer = cli("doctor", "--json")
    found = json.loads(answer.stdout)["observations"]
    assert answer.exit_code == 1
    assert ("Store", "good") not in {(each["topic"], each["level"]) for each in found}
    return {each["topic"]: each["text"] for each in found if each["level"] == "fault"}


@pytest.mark.sqlite
def test_the_doctor_finds_a_damaged_page_that_no_query_touches(cli):
    scan(1, "pass")
    with closing(sqlite3.connect(STORE)) as db:
        (page,) = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'memory'").fetchone()
        (size,) = db.execute("PRAGMA page_size").fetchone()
    with STORE.open("r+b") as file:
        file.seek((page - 1) * size)
        file.write(b"\xff" * size)
    assert "Restore it from a backup" in faults(cli)["Store"]


@pytest.mark.parametrize("damage", [b'{"cut', b"\x00\x10\x00\x00\x00\xff\xff", b"[1]"])
@pytest.mark.sqlite
def test_a_damaged_row_is_one_message(cli, damage):
    scan(1, "pass")
    with closing(sqlite3.connect(STORE)) as db, db:
        db.execute("UPDATE checks SET body = ?", [damage])
    answer = cli("status", "orders")
    assert (answer.exit_code, "store.sqlite: a row is damaged" in answer.stderr) == (2, True)
    assert "a row is damaged" in faults(cli)["Store"]


@pytest.mark.sqlite
def test_a_damaged_row_is_not_blamed_on_the_spools_events(cli):
    open_spool().write([event()])
    lineferry.flush()
    with closing(sqlite3.connect(STORE)) as db, db:
        db.execute("UPDATE memory SET value = ?", [b'{"cut'])
    name = open_spool().write([event()])

    assert cli("flush").exit_code == 2
    assert (open_spool().names(), open_spool().names_aside()) == ([name], [])


def test_the_doctor_and_the_outbox_name_a_spool_whose_bucket_is_missing(
    cli, s3_endpoint, monkeypatch
):
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_endpoint)
    monkeypatch.setenv("LINEFERRY_SPOOL", "s3://missing/spool")
    assert "NoSuchBucket" in faults(cli)["Spool"]
    assert "NoSuchBucket" in cli("outbox").stdout


def test_the_outbox_shows_what_waits_or_is_set_aside_in_the_spool(cli):
    assert cli("outbox").stdout == "The outbox is empty.\n"
    bad = open_spool().write([b"nonsense"])
    lineferry.flush()
    open_spool().write([event()])

    shown, spool = cli("outbox").stdout, json.loads(cli("outbox", "--json").stdout)["spool"]

    assert (spool["waiting"], [each["name"] for each in spool["set_aside"]]) == (1, [bad])
    assert "not valid JSON" in spool["set_aside"][0]["reason"]
    assert ("empty" in shown, bad in shown, "Waiting  1," in shown) == (False, True, True)
    assert "1 file set aside" in faults(cli)["Spool"]


@pytest.mark.parametrize(
    "error",
    [
        MemoryError(),
        OSError(12, "Cannot allocate memory"),
        RuntimeError("can't start new thread"),
        ImportError("x.so: failed to map segment from shared object"),
    ],
)
def test_low_memory_is_one_message(cli, monkeypatch, error):
    def exhausted(*_, **__):
        raise error

    monkeypatch.setattr("lineferry.pipeline.flush.flush_to", exhausted)
    answer = cli("flush")
    assert (answer.exit_code, "ran out of memory" in answer.stderr) == (2, True)


@pytest.mark.sqlite
def test_lowering_the_retention_shrinks_the_file_at_once(days_later):
    old = [result("ids", Outcome.PASS, at=NOON + n, run=f"run-{n}") for n in range(9000)]
    submit_facts([check("ids"), *old])
    days_later(10)
    lineferry.flush()
    before = STORE.stat().st_size

    write_settings(retention_days=5)
    lineferry.flush()

    assert STORE.stat().st_size < before / 3
    with lineferry.open_catalog() as catalog:
        assert catalog.gate("orders").passed
