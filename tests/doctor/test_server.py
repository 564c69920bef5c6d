"""What the doctor and each summary say of the server and the token."""

import pytest

from lineferry._util.summary_log import summary_lines
from lineferry.doctor import diagnose
from tests.support.datahub import FakeDataHub, admin, editor
from tests.support.facts import check
from tests.support.recipes import submit_facts, write_settings


def findings(hub, topic):
    write_settings(datahub={"server": hub.url, "token": "a-token"})
    return [(each.level, each.text) for each in diagnose().observations if each.topic == topic]


def test_an_editors_token_is_a_fault_that_names_the_privilege(hub):
    hub.may_edit = editor
    level, text = findings(hub, "Token")[-1]
    assert level == "fault"
    assert "Edit Entity on assertion, dataContract, incident, query, schemaField" in text
    hub.may_edit = admin
    assert findings(hub, "Token")[-1] == ("good", "it may write all that lineferry sends")
    assert hub.writes == []


def test_a_server_that_does_not_enforce_privileges_by_default_gets_a_note():
    with FakeDataHub("v0.15.0") as hub:
        hub.may_edit = editor
        assert findings(hub, "Token")[-1][0] == "note"


def test_a_server_that_cannot_tell_is_no_fault(hub):
    hub.hide_graphql()
    assert findings(hub, "Token")[-1] == ("note", "the server does not say what it may write")


@pytest.mark.parametrize(
    ("version", "warns"), [("v0.14.1", True), ("v0.15.0", False), (None, False)]
)
def test_an_old_server_is_named(version, warns):
    with FakeDataHub(version) as hub:
        assert ("fault" in dict(findings(hub, "Server"))) is warns
        summary = submit_facts([check("a")], hub)
        assert summary.exit_code == 0
        assert any("upgrade it to 0.15" in line for _, line in summary_lines(summary)) is warns


def test_each_later_summary_reminds_of_rejected_proposals(hub, cli, monkeypatch):
    monkeypatch.setenv("DATAHUB_GMS_URL", hub.url)
    hub.reject(lambda _, aspect: aspect == "assertionInfo")
    submit_facts([check("a")], hub)
    lines = [line for _, line in summary_lines(submit_facts([check("a")], hub))]
    assert any(line.startswith("1 proposal rejected in earlier runs") for line in lines)
    assert "1 in earlier runs" in cli("flush").stdout
