"""The guides to alerts and to checks in Python, followed from top to bottom."""

import json

from tests.alerts.receivers import PASSWORD
from tests.alerts.scans import query, scan
from tests.support.manual import blocks, text_of


def shape(value):
    if isinstance(value, dict):
        return {key: shape(item) for key, item in value.items()}
    return [shape(each) for each in value if isinstance(each, dict)] if type(value) is list else ""


def test_the_alerts_guide(manual, hook, other_hook, mail, monkeypatch):
    for name, value in {
        "SLACK_WEBHOOK_URL": hook.url,
        "SMTP_HOST": "127.0.0.1",
        "SMTP_PORT": str(mail.port),
        "SMTP_PASSWORD": PASSWORD,
        "SSL_CERT_FILE": mail.ca_path,
        "FAILURE_LOG_URL": "sqlite:///log.db",
        "PAGER_URL": other_hook.url,
        "PAGER_TOKEN": "abc",
    }.items():
        monkeypatch.setenv(name, value)
    scan(-1, **{"Has ids": "pass"})
    manual("docs/guides/alerts.md").follow()

    (body,) = blocks("docs/reference/json.md", "json")
    assert shape(json.loads(body)) == shape(other_hook.posts[0])
    assert other_hook.headers[0]["Authorization"] == "Bearer abc"
    assert [each.name for each in scan(0, ids="fail").alerts] == ["slack", "sql"]
    columns = [row[1] for row in query("log.db", "PRAGMA table_info(lineferry_failures)")]
    assert [name for name in columns if f"`{name}`" not in text_of("docs/guides/alerts.md")] == []


def test_the_python_checks_guide(manual, capsys):
    manual("docs/guides/python-checks.md").follow()
    assert capsys.readouterr().out == "Holding the load back\n"
    (excerpt,) = blocks("docs/guides/python-checks.md", "py")
    example = text_of("examples/validation/dags/validation.py")
    assert "CheckBranchOperator" in excerpt
    assert [line for line in excerpt.splitlines() if line not in example] == []
