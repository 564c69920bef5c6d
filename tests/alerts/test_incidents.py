import pytest

import lineferry
from lineferry.model import Retirement
from tests.alerts.scans import scan, scan_facts
from tests.support.datahub import FakeDataHub
from tests.support.facts import ORDERS, check_urn
from tests.support.recipes import submit_facts, write_settings
from tests.support.stores import in_the_store

BY_ANA = {"time": 5, "actor": "urn:li:corpuser:ana"}


@pytest.fixture(autouse=True)
def _incidents_on(hub):
    write_settings(incidents=True, datahub={"server": hub.url}, retry_seconds=0)


def states(hub):
    incidents = sorted(hub.incidents(ORDERS).values(), key=lambda each: each["created"]["time"])
    return [each["status"]["state"] for each in incidents]


def edit(hub, state, **fields):
    ((urn, info),) = hub.incidents(ORDERS).items()
    status = {"state": state, "stage": "TRIAGE", "message": "mine", "lastUpdated": BY_ANA}
    hub.put(urn, "incidentInfo", {**info, **fields, "status": status})
    return hub.incidents(ORDERS)


def resend_in_every_way(hub, days_later, facts):
    submit_facts(facts, hub, full=True)
    assert lineferry.verify().missing == []
    days_later(8)
    assert lineferry.flush().delivery.sent


def test_each_spell_of_failure_is_one_incident(hub):
    seen = []
    for hour, outcome in enumerate(["warn", "fail", "error", "skipped", "fail", "warn", "error"]):
        scan(hour, hub, ids=outcome)
        seen.append(" ".join(states(hub)))
    assert seen == ["", *["ACTIVE"] * 4, "RESOLVED", "RESOLVED ACTIVE"]
    sources = {each["source"]["sourceUrn"] for each in hub.incidents(ORDERS).values()}
    assert sources == {check_urn("ids")}


def test_they_are_off_unless_asked_for_and_then_start_with_the_present(hub):
    write_settings()
    scan(0, hub, a="fail", b="fail")
    scan(1, hub, a="fail", b="pass")
    assert states(hub) == []
    write_settings(incidents=True, datahub={"server": hub.url})
    lineferry.flush()
    assert [each["title"] for each in hub.incidents(ORDERS).values()] == ["a failed"]


def test_older_history_and_a_second_store_double_nothing(hub, tmp_path):
    scan(1, hub, ids="fail")
    submit_facts(scan_facts(1, ids="fail"), hub, home=tmp_path / "second")
    submit_facts(scan_facts(0, ids="fail") + scan_facts(-1, ids="pass"), hub)
    assert states(hub) == ["ACTIVE"]


def test_what_a_person_resolved_stays_so_while_the_failure_lasts(hub, days_later):
    scan(0, hub, ids="fail")
    theirs = edit(hub, "RESOLVED")
    scan(1, hub, ids="error")
    resend_in_every_way(hub, days_later, scan_facts(2, ids="fail"))
    assert hub.incidents(ORDERS) == theirs
    submit_facts(scan_facts(3, ids="pass") + scan_facts(4, ids="fail"), hub)
    assert states(hub) == ["RESOLVED", "ACTIVE"]
    assert theirs.items() <= hub.incidents(ORDERS).items()


def test_resolving_keeps_peoples_edits_and_they_may_reopen(hub, days_later):
    scan(0, hub, ids="fail")
    edit(hub, "ACTIVE", title="Checkout is down", priority=0)
    scan(1, hub, ids="pass")
    (info,) = hub.incidents(ORDERS).values()
    assert (info["title"], info["priority"]) == ("Checkout is down", 0)
    assert (info["status"]["state"], info["status"]["stage"]) == ("RESOLVED", "FIXED")
    theirs = edit(hub, "ACTIVE")
    resend_in_every_way(hub, days_later, scan_facts(2, ids="pass"))
    assert hub.incidents(ORDERS) == theirs


def test_a_failure_that_came_and_went_while_datahub_was_down_ends_resolved(hub):
    hub.stop()
    scan(0, hub, ids="fail")
    scan(1, hub, ids="pass")
    hub.start()
    lineferry.flush()
    assert states(hub) == ["RESOLVED"]


def test_a_datahub_that_lost_an_open_incident_gets_it_back(hub):
    scan(0, hub, ids="fail")
    for mend in (lineferry.verify, lambda: submit_facts([], hub, full=True)):
        hub.wipe()
        mend()
        assert states(hub) == ["ACTIVE"]


def test_a_deleted_check_leaves_no_open_incident(hub):
    scan(0, hub, ids="fail")
    submit_facts([Retirement(check_urn("ids"))], hub)
    (info,) = hub.incidents(ORDERS).values()
    assert info["status"]["message"] == "The check no longer exists."


def test_an_incident_outlasts_the_retention_only_while_it_is_open(hub, days_later):
    scan(0, hub, ids="fail")
    days_later(100)
    scan(1, hub, ids="fail")
    scan(2, hub, ids="pass")
    assert states(hub) == ["RESOLVED"]
    days_later(200)
    lineferry.flush()
    kept = "SELECT urn FROM proposals WHERE aspect = 'incidentInfo'"
    assert in_the_store(kept) == []


def test_a_server_has_incidents_only_for_its_own_checks(hub):
    with FakeDataHub(version="v0.14.0") as old:
        scan(0, old, ids="fail")
        scan(0, hub, other="pass")
        scan(1, old, ids="pass")
        assert (states(hub), states(old), old.skipped) == ([], ["RESOLVED"], [])
