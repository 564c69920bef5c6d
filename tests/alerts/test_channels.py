"""What each type of channel gets."""

import json
import re
import subprocess
import sys

import pytest
from msgspec.structs import replace

import lineferry
from lineferry.model import Labels, Outcome, Owner, Statement, Table
from tests.alerts.receivers import MailServer
from tests.alerts.scans import query, scan, scan_facts, set_alerts
from tests.support.facts import check, result, table
from tests.support.recipes import submit_facts, write_settings
from tests.support.tools import tool

ODD = "<!channel> <b>*주문*</b> & '); DROP TABLE x;--\r\nBcc: a@example.com =?utf-8?q?=0AX:_y?= \0"
LOG = {"type": "sql", "url": "sqlite:///log.db"}


def odd_failure():
    on = table("<i>\nBcc: =?utf-8?q?=0AX:_y?=&주문")
    owned = Table(on, labels=Labels(owners=(Owner("urn:li:corpuser:<@U1>"),)))
    failure = result(ODD, Outcome.FAIL, on=on, message=ODD)
    return [Statement("about", (owned,)), check(ODD, on), failure]


def many_failures(tables, checks, text):
    names = [(f"{t}-{c} {text}", table(f"t{t}")) for t in range(tables) for c in range(checks)]
    return [
        fact
        for name, on in names
        for fact in (check(name, on), result(name, Outcome.FAIL, on=on, message=text))
    ]


def texts_in(post):
    for block in post["blocks"]:
        yield from [block["text"]] if "text" in block else []
        yield from block.get("fields", []) + block.get("elements", [])


@pytest.fixture
def slack(hook):
    set_alerts({"type": "slack", "webhook_url": hook.url}, datahub_ui="https://hub.example.com")
    return hook


def test_slack_finds_no_markup_in_users_text(slack):
    submit_facts(odd_failure())
    (post,) = slack.posts
    (link,) = (each["text"] for each in texts_in(post) if each["type"] == "mrkdwn")
    assert re.fullmatch(r"<https://hub\.example\.com/[\w/%.-]+\|Open in DataHub>", link)
    plain = post["text"] + "".join(e["text"] for e in texts_in(post) if e["type"] == "plain_text")
    assert "&lt;!channel&gt; &lt;b&gt;*주문*&lt;/b&gt; &amp;" in plain
    assert "Owner: &lt;@U1&gt;" in plain
    assert not set(plain) & set("<>\0\r")


@pytest.mark.parametrize(
    ("tables", "checks", "text"),
    [(60, 1, "short"), (1, 60, "short"), (3, 12, "&<" * 2000)],
    ids=["tables", "checks", "long text"],
)
def test_slack_gets_no_more_than_it_takes(slack, tables, checks, text):
    submit_facts(many_failures(tables, checks, text))
    (post,) = slack.posts
    assert len(post["blocks"]) <= 50
    assert len(json.dumps(post["blocks"], ensure_ascii=False)) < 12_000
    assert len(post["blocks"][0]["text"]["text"]) <= 150
    texts = [each["text"] for each in texts_in(post)]
    assert all(0 < len(each) <= 3000 and not re.search("&(?!amp;|lt;)", each) for each in texts)
    assert f"{tables * checks} checks failed" in texts[0]
    assert any("🔴" in each for each in texts)
    assert any("`lineferry status` lists them all" in each for each in texts)


def test_a_long_reason_keeps_its_lines_and_comes_with_the_description(slack, mail):
    set_alerts({"type": "slack", "webhook_url": slack.url}, mail.settings())
    (plain,) = check("ids").facts
    described = replace(plain, properties={"description": "Billing joins on it."})
    message = f"{'long ' * 300}\n  <second> line"
    submit_facts([Statement(plain.urn, (described,)), result("ids", Outcome.FAIL, message=message)])
    texts = "".join(each["text"] for each in texts_in(slack.posts[0]))
    assert "long\n  &lt;second&gt; line\nBilling joins on it." in texts
    text, html = (mail.mails[0].get_body([kind]).get_content() for kind in ("plain", "html"))
    assert text.splitlines()[4:6] == ["      <second> line", "    Billing joins on it."]
    assert "long<br>  &lt;second&gt; line<br>Billing joins on it." in html


def test_slack_gets_one_message_a_second(slack, monkeypatch):
    slept = []
    monkeypatch.setattr(
        "lineferry.alerts.channels.slack.time", type("T", (), {"sleep": slept.append})
    )
    submit_facts([fact for hour in range(3) for fact in scan_facts(hour, **{f"c{hour}": "fail"})])
    assert (len(slack.posts), slept) == (3, [1, 1])


def test_a_login_page_is_not_slack(slack):
    slack.replies.append((200, "<html>Sign in</html>", {}))
    assert scan(0, ids="fail").alerts_waiting == 1


@pytest.mark.parametrize("security", ["starttls", "tls", "none"])
def test_mail_has_both_bodies_and_users_text_stays_text(tmp_path, security):
    with MailServer(tmp_path, security) as server:
        set_alerts(server.settings(to="a@example.com, Bo <b@example.com>"))
        submit_facts(odd_failure())
    (mail,) = server.mails
    assert not {"Bcc", "X"} & set(mail.keys())
    assert mail["Subject"].endswith("&주문: 1 check failed")
    assert [each.addr_spec for each in mail["To"].addresses] == ["a@example.com", "b@example.com"]
    assert "<b>*주문*</b> &" in mail.get_body(["plain"]).get_content()
    html = mail.get_body(["html"]).get_content()
    assert "&lt;b&gt;*주문*&lt;/b&gt; &amp;" in html
    assert not re.search("<i>|<!channel|<@", html)


def test_a_long_mail_says_what_it_leaves_out(mail):
    submit_facts(many_failures(30, 5, "x" * 600))
    html = mail.mails[0].get_body(["html"]).get_content()
    assert "and 10 more tables" in html
    assert len(html) < 150_000


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"ca_certificate_path": None}, "check `ca_certificate_path`"),
        ({"password": "wrong"}, "SMTP 535: the login was refused; check `password`"),
        ({"security": "tls"}, "check `security` and `port`"),
        ({"to": "gone@example.com"}, "SMTP 550: no such user; check `to`"),
    ],
)
def test_mail_that_cannot_go_waits_with_a_remedy(mail, options, problem):
    mail.unknown.add("gone@example.com")
    set_alerts(mail.settings(**options))
    (report,) = scan(0, ids="fail").alerts
    assert (report.waiting, mail.mails) == (1, [])
    assert report.problem.endswith(problem)


def test_mail_never_falls_back_to_the_clear(tmp_path):
    with MailServer(tmp_path, "none") as server:
        set_alerts(server.settings(security="starttls"))
        assert "STARTTLS" in scan(0, ids="fail").alerts[0].problem
    assert server.mails == []


def test_a_refused_recipient_is_reported_and_the_others_hear_once(mail):
    mail.unknown.add("gone@example.com")
    set_alerts(mail.settings(to=["gone@example.com", "team@example.com"]))
    assert "refused gone@example.com" in scan(0, ids="fail").alerts[0].remark
    lineferry.flush()
    assert len(mail.mails) == 1


@pytest.mark.parametrize(
    ("verdict", "fate"),
    [("451 later", (1, 0)), ("554 spam", (0, 1)), ("554 Address is not verified", (1, 0))],
)
def test_mail_that_the_server_defers_or_rejects_is_kept(mail, verdict, fate):
    mail.verdict = verdict
    (report,) = scan(0, ids="fail").alerts
    assert (report.waiting, len(report.rejected)) == fate


def logged():
    return query("log.db", "SELECT run_id, outcome FROM lineferry_failures ORDER BY checked_at")


def test_the_log_gets_every_failure_once():
    set_alerts(LOG)
    outcomes = ["fail", "fail", "pass", "error", "warn", "skipped"]
    history = [fact for n, each in enumerate(outcomes) for fact in scan_facts(n, ids=each)]
    submit_facts(history)
    submit_facts(history)
    scan(-1, ids="fail")
    expected = [("scan--1", "fail"), ("scan-0", "fail"), ("scan-1", "fail"), ("scan-3", "error")]
    assert logged() == expected


def test_a_new_log_starts_with_the_present():
    for hour in range(3):
        scan(hour, ids="fail")
    set_alerts(LOG)
    scan(3, other="error")
    assert logged() == [("scan-2", "fail"), ("scan-3", "error")]


def test_a_resend_to_the_log_adds_no_row(tmp_path):
    set_alerts(LOG)
    for home in "ab":
        summary = submit_facts(scan_facts(0, ids="fail"), home=tmp_path / home)
        assert summary.alerts[0].sent == 1
    assert logged() == [("scan-0", "fail")]


def test_the_log_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlalchemy", None)
    set_alerts(LOG)
    assert 'pip install ".[sql-log]"' in scan(0, ids="fail").alerts[0].problem


@pytest.mark.tools
@pytest.mark.parametrize("environment", ["airflow2", "airflow3"], ids=["1.4", "2"])
def test_the_log_in_postgres_with_each_sqlalchemy(postgres, environment):
    database = postgres.create_database()
    set_alerts({"type": "sql", "url": postgres.url(database), "table": "audit.failures"})
    (report,) = submit_facts([*odd_failure(), *many_failures(2, 300, "x")]).alerts
    assert report.problem == (
        'schema "audit" does not exist; check `table` and the user\'s privileges'
    )
    postgres.execute(database, "CREATE SCHEMA audit")
    for command in (["alerts", "test"], ["flush"]):
        subprocess.run([tool(environment, "python"), "-m", "lineferry", *command], check=True)
    rows = postgres.execute(database, "SELECT message FROM audit.failures ORDER BY length(message)")
    assert (len(rows), rows[-1]) == (601, (ODD.replace("\0", "\ufffd"),))


EMAIL = {"type": "email", "host": "mail", "from": "a@example.com", "to": "b@example.com"}
SLACK = {"type": "slack", "webhook_url": "https://hooks.example.com/s3cr3t"}


@pytest.mark.parametrize(
    ("entry", "complaint"),
    [
        ({**SLACK, "type": "slak"}, "Did you mean `slack`?"),
        ({"webhook_url": "s3cr3t"}, "Use one of: slack, email, sql, webhook."),
        ({"type": "slack"}, "`webhook_url` is missing"),
        ({**SLACK, "webhook_url": "hooks/s3cr3t"}, "must be a URL"),
        ({**SLACK, "outcomes": ["failed"]}, "Did you mean `fail`?"),
        ({**SLACK, "tabels": "a"}, "Did you mean `tables`?"),
        ({"type": "webhook", "url": "http://a", "headers": {"K": "s3cr3t\nx"}}, "one line"),
        ({**EMAIL, "to": "b@example.com\nBcc: c@example.com"}, "is no address"),
        ({**EMAIL, "to": []}, "is no address"),
        ({**EMAIL, "host": "mail:587"}, "`port` stands apart"),
        ({**EMAIL, "password": "s3cr3t"}, "Give both or neither"),
        ({**EMAIL, "username": "a", "password": "s3cr3t", "security": "none"}, "in the clear"),
        ({"type": "sql", "url": "postgresql://a:s3@cr3t@host/db"}, "write it as %40"),
        ({**LOG, "table": "a; DROP TABLE b"}, "`table` must be a name"),
    ],
)
def test_bad_settings_name_the_place_and_the_remedy(cli, entry, complaint):
    write_settings(alerts=[LOG, entry])
    refused = cli("alerts", "test")
    assert (refused.exit_code, refused.output.count("\n")) == (2, 1)
    assert refused.output.startswith("Error: lineferry.yml, alerts[1]")
    assert complaint in refused.output
    assert "cr3t" not in refused.output


def test_two_channels_cannot_share_a_name(cli):
    write_settings(alerts=[{**SLACK, "name": "team"}, {**EMAIL, "name": "team"}])
    assert "two alerts called `team`" in cli("alerts", "test").output
