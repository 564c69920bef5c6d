"""One cause, one alert. `raw` feeds `orders` and `users`, and `orders` feeds `revenue`."""

import random
from datetime import timedelta

import pytest

import lineferry
from lineferry.model import Column, Labels, Owner, Statement, Table
from tests.alerts.scans import HOUR, query, scan_facts, set_alerts, webhook
from tests.support.facts import NOON, reads, table
from tests.support.recipes import submit_facts

LOG = {"type": "sql", "url": "sqlite:///log.db"}


def described(name, owner, *columns, hour=-9):
    labels = Labels(owners=(Owner(f"urn:li:corpuser:{owner}"),))
    facts = (Table(table(name), tuple(map(Column, columns)), labels),)
    return Statement(f"about {name}", facts, NOON + hour * HOUR)


@pytest.fixture(autouse=True)
def shop(hook, monkeypatch):
    monkeypatch.setattr("lineferry.alerts.channels.slack._SECONDS_BETWEEN_MESSAGES", 0)
    set_alerts(slack(hook))
    edges = [("orders", "raw"), ("users", "raw"), ("revenue", "orders")]
    submit_facts([reads(target, target, source) for target, source in edges])
    submit_facts([described("raw", "ana", "id", "amount"), described("orders", "Bo")])


def slack(hook, **options):
    return {"type": "slack", "webhook_url": hook.url, **options}


def facts(hour, **outcomes):
    """One run, with a check on each table."""
    return [e for on, end in outcomes.items() for e in scan_facts(hour, table(on), **{on: end})]


def scan(hour, **outcomes):
    return submit_facts(facts(hour, **outcomes))


def heard(receiver):
    return [title.replace("shop.public.", "").replace("1 check ", "") for title in receiver.titles]


def test_people_hear_of_the_cause_alone_and_programs_of_everything(hook, other_hook, mail):
    set_alerts(slack(hook), mail.settings(), webhook(other_hook), LOG)
    for hour, name in enumerate(["raw", "orders", "revenue"]):
        scan(hour, **{name: "fail"})
    assert heard(hook) == heard(mail) == ["raw: failed"]
    causes = [post["tables"][0]["cause"] for post in other_hook.posts]
    raw = {"urn": table("raw"), "name": "shop.public.raw", "owners": ["ana"], "since": NOON}
    assert causes == [None, *[raw | {"evidence": "raw failed"}] * 2]
    rows = query("log.db", "SELECT check_name, cause FROM lineferry_failures ORDER BY checked_at")
    assert rows == [("raw", None), ("orders", raw["name"]), ("revenue", raw["name"])]
    for hour, name in enumerate(["raw", "orders", "revenue"], 5):
        scan(hour, **{name: "pass"})
    assert heard(hook) == ["raw: failed", "raw: recovered"]


def test_those_who_have_not_heard_get_one_message_that_names_the_cause(hook):
    set_alerts(slack(hook, tables=["orders", "users", "revenue"]))
    for hour, name in enumerate(["raw", "orders", "revenue", "users"]):
        scan(hour, **{name: "fail"})
    assert heard(hook) == ["orders: failed"]
    named = "Likely cause: shop.public.raw (ana), failing since 2026-01-15 12:00 UTC: raw failed"
    assert named in str(hook.posts[0])
    scan(5, orders="pass", revenue="pass")
    assert heard(hook)[1:] == ["orders: recovered", "users: failed"]


def test_what_still_fails_in_a_run_after_the_mend_is_told_then(hook):
    scan(0, raw="fail")
    scan(1, orders="fail", users="fail")
    scan(3, raw="pass")
    scan(2, orders="fail")
    lineferry.flush()
    assert heard(hook) == ["raw: failed", "raw: recovered"]
    scan(4, orders="fail", users="pass")
    scan(5, orders="fail")
    assert heard(hook)[2:] == ["orders: failed"]
    assert "Failing since: 2026-01-15 13:00 UTC" in str(hook.posts[2])
    assert "Likely cause" not in str(hook.posts[2])


def test_a_mend_that_is_reported_late_releases_what_ran_after_it(hook):
    scan(0, raw="fail")
    scan(3, orders="fail")
    scan(2, raw="pass")
    assert heard(hook) == ["raw: failed", "raw: recovered", "orders: failed"]


def test_one_run_lists_the_cause_first_and_later_says_what_it_did_not_explain(hook):
    scan(0, orders="fail", raw="error")
    assert heard(hook) == ["raw and 1 more table: could not run, 1 failed"]
    scan(1, orders="fail", raw="pass")
    scan(2, orders="fail")
    assert heard(hook)[1:] == ["orders and 1 more table: still failing, 1 recovered"]


def test_of_several_runs_in_one_ingest_the_cause_is_told(hook):
    submit_facts(facts(0, revenue="fail") + facts(1, orders="fail") + facts(2, raw="fail"))
    assert heard(hook) == ["raw: failed"]


def test_a_retired_cause_releases_what_it_held(hook):
    scan(0, raw="fail")
    scan(1, orders="fail")
    lineferry.retire("raw", check="raw", yes=True)
    assert heard(hook) == ["raw: failed", "orders: failed"]


def test_a_warning_a_sibling_and_a_circle_are_no_cause(hook):
    submit_facts([reads("back", "orders", "revenue")])
    scan(0, raw="warn")
    for hour, name in enumerate(["users", "orders", "revenue"], 1):
        scan(hour, **{name: "fail"})
    assert heard(hook) == ["users: failed", "orders: failed", "revenue: failed"]


def test_a_warning_that_names_its_cause_is_told_once(hook):
    set_alerts(slack(hook, tables="orders", outcomes=["fail", "warn"]))
    for hour, outcomes in enumerate([{"raw": "fail"}, {"orders": "warn"}, {"orders": "warn"}]):
        scan(hour, **outcomes)
    assert heard(hook) == ["orders: warned"]


@pytest.mark.parametrize("seed", range(4))
def test_in_any_night_nothing_is_told_twice_and_nothing_stays_hidden(hook, seed):
    chance, names = random.Random(seed), ["raw", "orders", "users", "revenue"]
    routed = names[seed % 2 :]
    set_alerts(slack(hook, tables=routed, outcomes=["fail", "error", *["warn"] * (seed % 3)]))
    for hour in range(20):
        some = chance.sample(names, chance.randint(1, 2))
        scan(hour, **{e: chance.choice(["fail", "fail", "error", "warn", "pass"]) for e in some})
        if chance.random() < 0.2:
            lineferry.mute(some[0], duration=timedelta(days=1), reason="known")
        elif chance.random() < 0.3:
            lineferry.unmute(some[0])
        told = len(hook.posts)
        submit_facts([])
        assert len(hook.posts) == told
    for name in names:
        lineferry.unmute(name)
    scan(30, raw="pass", orders="pass")
    scan(31, users="fail", revenue="fail")
    last_word = {}
    for block in (block for post in hook.posts for block in post["blocks"]):
        mark, _, rest = block.get("text", {}).get("text", "").partition(" ")
        if mark and mark in "🔴🟠🟡🟢":
            last_word[rest.split()[0]] = mark
    assert {name for name, mark in last_word.items() if mark in "🔴🟠"} == {"users", "revenue"}


def test_the_grouping_can_be_turned_off(hook, mail):
    set_alerts(slack(hook, group_by_cause=False), mail.settings(group_by_cause=False))
    scan(0, raw="fail")
    scan(1, orders="fail")
    assert heard(hook) == heard(mail) == ["raw: failed", "orders: failed"]
    assert "Likely cause" in mail.mails[1].get_body(["html"]).get_content()


def test_an_alert_has_the_changes_since_the_last_good_result(hook):
    submit_facts([described("raw", "ana", "id", "amount", "old", hour=-1)])
    scan(0, orders="pass")
    submit_facts(
        [described("raw", "cy", "id", "old", hour=1), described("users", "cy", "id", hour=1)]
    )
    scan(2, orders="fail")
    changed = (
        "Changed just before: column amount removed in shop.public.raw at 2026-01-15 13:00 UTC"
    )
    assert hook.posts[0]["blocks"][-3]["text"]["text"].splitlines()[-1] == changed


def test_owners_are_mentioned_for_trouble_and_not_for_a_recovery(hook):
    team = {"bo": ["U024BE7LH", "<!subteam^SAZ94GDB8|@data>"], "ana": "W1234"}
    set_alerts(slack(hook, tables="raw"), slack(hook, mentions=team))
    scan(0, orders="fail")
    scan(1, orders="pass")
    mention = {"type": "mrkdwn", "text": "<@U024BE7LH> <!subteam^SAZ94GDB8>", "verbatim": True}
    assert hook.posts[0]["blocks"][1]["text"] == mention
    assert "<@" not in str(hook.posts[1])


def test_a_mention_by_name_is_refused_with_the_remedy(hook, cli):
    set_alerts(slack(hook, mentions={"ana": "@ana"}))
    ended = cli("alerts", "test")
    assert (ended.exit_code, "Slack mentions only by id" in ended.output) == (2, True)


def test_a_log_of_the_first_release_gains_its_column():
    set_alerts(LOG)
    scan(0, raw="fail")
    query("log.db", "ALTER TABLE lineferry_failures DROP COLUMN cause")
    scan(1, orders="fail")
    causes = query("log.db", "SELECT cause FROM lineferry_failures ORDER BY checked_at")
    assert causes == [(None,), ("shop.public.raw",)]


@pytest.mark.tools
def test_a_log_that_may_not_be_altered_still_gets_its_rows(postgres):
    database = postgres.create_database()
    set_alerts({"type": "sql", "url": postgres.url(database)})
    scan(0, raw="fail")
    for statement in (
        "ALTER TABLE lineferry_failures DROP COLUMN cause",
        f"CREATE ROLE {database}_writer LOGIN",
        f"GRANT SELECT, INSERT ON lineferry_failures TO {database}_writer",
    ):
        postgres.execute(database, statement)
    url = f"postgresql://{database}_writer@{postgres.host}:{postgres.port}/{database}"
    set_alerts({"type": "sql", "url": url})
    (report,) = scan(1, orders="fail").alerts
    assert report.remark.endswith("ALTER TABLE lineferry_failures ADD COLUMN cause TEXT")
    assert postgres.execute(database, "SELECT count(*) FROM lineferry_failures") == [(2,)]
