"""docs/alerts.md and docs/python-checks.md, followed from top to bottom."""

import json
import re
import shlex
from typing import get_args

import msgspec

from lineferry.config.alerts import AnyRoute
from tests.alerts.receivers import PASSWORD
from tests.alerts.scans import query, scan
from tests.support.tools import ROOT


def page(name):
    return (ROOT / "docs" / name).read_text(encoding="utf-8")


def blocks(name):
    return re.findall(r"^```(\w+)\n(.*?)^```", page(name), re.MULTILINE | re.DOTALL)


def run(cli, block):
    ended = [cli(*shlex.split(line, comments=True)[1:]) for line in block.splitlines()]
    assert [each.exit_code for each in ended] == [0] * len(ended), block
    return ended[-1].output


def shape(value):
    if isinstance(value, dict):
        return {key: shape(item) for key, item in value.items()}
    return [shape(each) for each in value if isinstance(each, dict)] if type(value) is list else ""


def test_the_alerts_page(cli, hook, other_hook, mail, monkeypatch, workspace):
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
    printed = ""
    scan(-1, **{"Has ids": "pass"})
    for language, block in blocks("alerts.md"):
        if language == "yaml":
            (workspace / "lineferry.yml").write_text(block)
            run(cli, "lineferry alerts test")
        elif language == "sh":
            printed = run(cli, block)
        elif language == "text":
            assert printed == block
        else:
            assert shape(json.loads(block)) == shape(other_hook.posts[0])
    assert other_hook.headers[0]["Authorization"] == "Bearer abc"
    assert [each.name for each in scan(0, ids="fail").alerts] == ["slack", "sql"]
    names = [row[1] for row in query("log.db", "PRAGMA table_info(lineferry_failures)")]
    names += [f.encode_name for kind in get_args(AnyRoute) for f in msgspec.structs.fields(kind)]
    assert [name for name in names if f"`{name}`" not in page("alerts.md")] == []


def test_the_python_checks_page(cli, capsys):
    code = dict(blocks("python-checks.md"))
    exec("".join(block for kind, block in blocks("python-checks.md") if kind == "python"), {})
    assert capsys.readouterr().out == "Holding the load back\n"
    assert "the lowest is -4" in run(cli, code["sh"])
    example = (ROOT / "examples/validation/dags/validation.py").read_text()
    assert all(line in example for line in code["py"].splitlines())
