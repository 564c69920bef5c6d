import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import lineferry
from lineferry.config.settings import Settings
from lineferry.model import Outcome, Run
from lineferry.pipeline.submit import Pipeline
from tests.support.facts import NOON, check, checks_with_results, result
from tests.support.recipes import submission_of, submit_facts
from tests.support.stores import in_the_store

STORE = Path("home/store.sqlite")


@pytest.mark.sqlite
def test_a_store_from_a_newer_release_is_refused_and_left_alone():
    submit_facts([check("a")])
    with closing(sqlite3.connect(STORE)) as store:
        store.execute("PRAGMA user_version = 99")
    before = STORE.read_bytes()
    with pytest.raises(lineferry.StoreError, match=r"format 99, from a newer lineferry.*Upgrade"):
        submit_facts([check("b")])
    assert STORE.read_bytes() == before


@pytest.mark.sqlite
def test_a_file_that_is_no_store_is_explained():
    STORE.parent.mkdir()
    STORE.write_text("These are my notes, and they are long enough to be read." * 5)
    with pytest.raises(lineferry.StoreError, match=r"not a database.*--home"):
        submit_facts([])


def test_a_fault_half_way_records_nothing(hub):
    def facts():
        yield check("a")
        raise lineferry.InputError("cut off")

    with pytest.raises(lineferry.InputError):
        submit_facts(facts(), hub)
    assert in_the_store("SELECT (SELECT count(*) FROM checks), count(*) FROM outbox") == [(0, 0)]


@pytest.mark.sqlite
def test_a_full_disk_is_explained_and_loses_nothing():
    submit_facts([check("kept")])

    def record_on_a_full_disk():
        with Pipeline.open(None, Settings(), None) as pipeline:
            pipeline.store.db.execute("PRAGMA max_page_count = 1")
            pipeline.submit(submission_of(checks_with_results(500)))

    with pytest.raises(lineferry.StoreError, match="Free some disk space"):
        record_on_a_full_disk()
    assert in_the_store("SELECT count(*) FROM checks") == [(1,)]


def test_old_history_goes_but_each_checks_last_word_stays(hub, days_later):
    run = Run("urn:li:dataProcessInstance:1", "urn:li:dataFlow:(airflow,d,prod)", "run", NOON)
    history = [result("a", at=NOON + n) for n in range(5)]
    submit_facts([check("a"), *history, result("a", Outcome.SKIPPED, at=NOON + 9), run], hub)
    days_later(89)
    submit_facts([], hub)
    assert len(in_the_store("SELECT * FROM results")) == 6
    days_later(91)
    submit_facts([], hub)
    assert in_the_store("SELECT at, outcome FROM results") == [
        (NOON + 4, "pass"),
        (NOON + 9, "skipped"),
    ]
    assert in_the_store("SELECT * FROM runs") == []
    assert in_the_store("SELECT aspect FROM proposals WHERE recorded_at > 0") == [
        ("assertionRunEvent",)
    ]


def test_what_is_undelivered_never_expires(hub, days_later, pauses):
    hub.stop()
    submit_facts([check("a"), *(result("a", at=NOON + n) for n in range(5))], hub)
    days_later(400)
    hub.start()
    assert submit_facts([], hub).delivery.sent == 8
