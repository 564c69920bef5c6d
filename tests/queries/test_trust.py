import json
from datetime import timedelta

import pytest
from click.testing import CliRunner
from msgspec.structs import replace

import lineferry
from lineferry import checks
from lineferry.cli import main
from lineferry.clock import DAY
from lineferry.model import Outcome, Retirement, Run, RunOutcome, Statement, Table
from lineferry.queries import open_catalog
from tests.queries import shop
from tests.queries.shop import HOUR, checked
from tests.support.facts import ORDERS, reads, table
from tests.support.recipes import dataset, submit_facts
from tests.support.stores import in_the_store


def status(name="orders", **options):
    with open_catalog() as catalog:
        return catalog.status(name, **options)


def gate(name="orders", **options):
    with open_catalog() as catalog:
        return catalog.gate(name, **options)


@pytest.mark.parametrize(
    ("outcomes", "health", "by_default", "allowing_unrun", "failing_on_warn"),
    [
        ("fail pass", "pass", True, True, True),
        ("pass warn", "warn", True, True, False),
        ("pass fail", "fail", False, False, False),
        ("pass error", "error", False, False, False),
        ("pass skipped", "skipped", False, True, False),
        ("fail skipped", "fail", False, False, False),
        ("skipped", "skipped", False, False, False),
        ("", "unrun", False, False, False),
    ],
)
def test_no_false_green(outcomes, health, by_default, allowing_unrun, failing_on_warn):
    submit_facts(checked(ORDERS, "rows", *outcomes.split()))
    assert status().health == health
    assert gate().passed is by_default
    assert gate(allow_unrun=True).passed is allowing_unrun
    assert gate(fail_on_warn=True).passed is failing_on_warn


def test_a_warning_that_the_recipe_made_an_error_fails():
    submit_facts(checked(ORDERS, "rows", "warn", warning_fails=True))
    assert (status().health, gate().passed) == ("fail", False)


def test_one_pass_does_not_vouch_for_a_check_that_never_ran():
    submit_facts([*checked(ORDERS, "rows", "pass"), *checked(ORDERS, "new")])
    assert list(map(str, gate().blockers)) == ["shop.public.orders: new: has never run"]
    lenient = gate(allow_unrun=True)
    assert (lenient.passed, lenient.remarks[0].check.name) == (True, "new")


@pytest.mark.parametrize("order", [1, -1])
def test_the_latest_result_counts_and_a_tie_goes_to_the_worse(order):
    check, old, new = checked(ORDERS, "rows", "error", "pass")
    submit_facts([check, *[old, new][::order]])
    assert status().health == "pass"
    ties = [replace(new, run=each.value, outcome=each) for each in (Outcome.FAIL, Outcome.WARN)]
    submit_facts(ties[::order])
    assert (status().health, status().checks[0].history[0].outcome) == ("fail", "fail")


def test_a_result_that_is_sent_again_with_another_outcome_counts_as_that():
    check, result = checked(ORDERS, "rows", "pass")
    for outcome in ("pass", "fail", "skipped", "pass"):
        submit_facts([check, replace(result, outcome=Outcome(outcome))])
        assert status().health == outcome


def test_a_history_that_ends_within_a_millisecond_keeps_the_worse_results():
    check, old, new = checked(ORDERS, "rows", "pass", "pass")
    ties = [replace(old, run=each, outcome=Outcome(each)) for each in ("warn", "fail", "error")]
    submit_facts([check, old, new, *ties])
    history = status(history=3).checks[0].history
    assert [each.outcome for each in history] == ["pass", "fail", "error"]


def test_a_retired_check_no_longer_counts():
    failing = checked(ORDERS, "old", "fail")
    submit_facts([*failing, *checked(ORDERS, "rows", "pass")])
    submit_facts([Retirement(failing[0].subject)])
    assert gate().passed


def test_a_skip_is_shown_and_does_not_make_an_old_pass_young(cli):
    submit_facts(checked(ORDERS, "rows", "pass", "skipped", every=3 * DAY))
    assert "» skipped  ✓»  60 min ago" in cli("status", "orders").stdout
    printed = cli("gate", "orders", "--allow-unrun", "--max-age", "2d")
    assert printed.exit_code == 1
    assert "skipped 60 min ago; it last passed 3 d ago, which is over the limit of 2 d" in (
        printed.stdout
    )


def test_max_age(cli):
    submit_facts(checked(ORDERS, "rows", "pass", age=5 * HOUR))
    ages = {"6h": 0, "4h30m": 1, "0.5d": 0, "90m": 1, "0s": 1, "5": 2, "-1h": 2, "9" * 30 + "d": 2}
    assert {age: cli("gate", "orders", f"--max-age={age}").exit_code for age in ages} == ages
    assert not gate(max_age=timedelta(hours=4)).passed


@pytest.mark.parametrize(
    ("hours_ago", "silent"),
    [
        ([30, 54, 78], False),
        ([50, 74, 98], True),
        ([500, 524], False),  # Two results are no rhythm.
        ([71, 95, 119, 143, 167, 239, 263], False),  # It rests at weekends.
        ([130, 154, 178, 2000, 2024], True),  # An outage is no precedent.
        ([0.5, 0.51, 0.52], False),
        ([29, 53, 54, 55], False),  # A little longer than its longest pause.
        ([31, 55, 56, 57], True),
    ],
)
def test_a_check_is_silent_when_it_breaks_its_own_rhythm(hours_ago, silent):
    check, now = checked(ORDERS, "rows", "pass", age=0)
    submit_facts([check, *(replace(now, at=now.at - int(hours * HOUR)) for hours in hours_ago)])
    assert (status().health, status().checks[0].silent) == ("silent" if silent else "pass", silent)


@pytest.mark.parametrize("batches", ["012", "2 1 0", "0 2 1", "1 02", "02 1", "2 2 01"])
def test_silence_is_found_in_whatever_order_the_results_arrive(batches):
    check, *results = checked(ORDERS, "rows", "pass", "pass", "pass", every=HOUR, age=3 * HOUR)
    for run, batch in enumerate(batches.split()):
        submit_facts([check, *(replace(results[int(n)], run=str(run)) for n in batch)])
    assert in_the_store("SELECT earlier_at, latest_at FROM result_times") == [
        (results[1].at, results[2].at)
    ]
    assert status().health == "silent"


@pytest.mark.parametrize(("is_archive_loaded", "health"), [(False, "unrun"), (True, "fail")])
def test_an_expired_pass_does_not_vouch_for_a_check_that_returns(
    is_archive_loaded, health, days_later
):
    check, failure, success = checked(ORDERS, "rows", "fail", "pass")
    submit_facts([check, success, Retirement(check.subject)])
    days_later(60)
    submit_facts([failure] if is_archive_loaded else [])
    days_later(95)
    submit_facts([])
    submit_facts([check])
    assert status().health == health


def test_silence_is_told_but_only_max_age_blocks_on_it(cli):
    submit_facts(checked(ORDERS, "rows", "pass", "pass", "pass", age=5 * DAY))
    assert "5 d ago  soda  rows\n             used to report every 24 h" in cli("status").stdout
    printed = cli("gate", "orders")
    assert (printed.exit_code, "used to report every 24 h" in printed.stdout) == (0, True)


def test_status_joins_the_tools_and_names_the_first_failure_upstream(cli):
    submit_facts(shop.failing_shop())
    revenue = status("revenue", history=2)
    assert [(each.tool, len(each.history)) for each in revenue.checks] == [("dbt", 2), ("soda", 2)]
    assert (revenue.health, revenue.failing_upstream.urn) == ("pass", shop.RAW)
    listed = {each["urn"]: each for each in json.loads(cli("status", "--json").stdout)}
    assert listed.keys() == {shop.MYSQL, shop.RAW, shop.STAGED, shop.PAID, shop.REVENUE}
    assert listed[shop.REVENUE]["failing_upstream"]["urn"] == shop.RAW
    assert listed[shop.RAW]["failing_upstream"] is None
    printed = cli("status").stdout
    assert "✓ pass  owner mina\n  upstream fails, first at dw.raw.orders_v2" in printed
    assert "✓✓✗  60 min ago  dbt  unique_id" in printed
    assert "○ unchecked  shop.orders" in printed


def test_a_large_status_puts_trouble_first_and_can_list_everything(cli):
    passing = [fact for n in range(60) for fact in checked(table(f"t{n}"), "rows", "pass")]
    submit_facts([*passing, *checked(table("z"), "nulls", "warn", failing_rows=1200)])
    brief = cli("status").stdout
    assert brief.startswith("shop.public.z")
    assert "1,200 failing rows" in brief
    assert "and 21 more tables" in brief
    assert cli("status", "--all").stdout.count("soda  rows") == 60


def test_upstream_widens_the_gate(cli):
    submit_facts(shop.failing_shop())
    assert cli("gate", "revenue").exit_code == 0
    printed = cli("gate", "revenue", "--upstream", "--json")
    verdict = json.loads(printed.stdout)
    assert (printed.exit_code, verdict["passed"]) == (1, False)
    assert {each["check"]["table"] for each in verdict["blockers"]} == {shop.RAW, shop.STAGED}
    assert verdict["unchecked"] == [shop.PAID, shop.MYSQL]
    assert [gate("Weekly").passed, gate("Weekly", upstream=True).passed] == [False, False]


def test_a_gate_on_a_dashboard_suggests_upstream(cli):
    submit_facts(shop.shop())
    advice = "Add --upstream to judge the tables behind this dashboard."
    assert advice in cli("gate", "Weekly").output
    assert "--upstream" not in cli("gate", "Weekly", "--upstream").output
    assert "--upstream" not in cli("gate", shop.RAW).output


def test_status_tells_checks_of_one_name_apart_by_their_columns(cli):
    for name, column in [("No nulls", "id"), ("No nulls", "amount"), ("Unique", "id")]:
        checks.record(ORDERS, name, True, column=column)
    lines = cli("status", "orders").output.splitlines()[1:]
    names = sorted(line.partition("python  ")[2] for line in lines)
    assert names == ["No nulls · amount", "No nulls · id", "Unique"]


def test_a_table_without_checks_never_passes_but_blocks_nothing_below():
    submit_facts([reads("1", "b", "a"), reads("2", "c", "b"), *checked(table("b"), "rows", "pass")])
    assert gate("b", upstream=True).passed
    assert [str(each) for each in gate("c", upstream=True).blockers] == [
        "shop.public.c: has no check result to go on"
    ]


def test_a_failed_build_blocks_although_the_checks_still_pass():
    build = Run("urn:li:dataProcessInstance:1", shop.DBT_REVENUE, "1", 1, 2, RunOutcome.FAILURE)
    submit_facts([*shop.failing_shop(), build])
    (blocker,) = gate("revenue").blockers
    assert str(blocker).startswith("dw.marts.revenue: its dbt build failed")
    assert blocker in gate("Weekly", upstream=True).blockers
    lenient = gate("revenue", allow_failed_runs=True)
    assert (lenient.passed, lenient.remarks) == (True, (blocker,))


def test_an_empty_store_says_so_and_opens_no_gate(cli):
    blocked, listing = cli("gate", "orders"), cli("status", "--json")
    assert (blocked.exit_code, "is empty" in blocked.stdout) == (1, True)
    assert (json.loads(listing.stdout), "is empty" in listing.stderr) == ([], True)
    assert "is empty" in cli("status").stdout


def test_a_terminal_without_unicode_gets_plain_signs():
    submit_facts(checked(table("주문"), "rows", "pass", "fail"))
    printed = CliRunner(charset="latin-1").invoke(main, ["status"], catch_exceptions=False)
    assert "x fail     +x  60 min ago  soda  rows" in printed.stdout


def test_an_overview_counts_all_tables_and_details_the_worst():
    names = ["fails", "warns", "passes", "at_risk", "bare", "muted"]
    fails, warns, passes, at_risk, bare, muted = map(table, names)
    facts = [*checked(fails, "a", "fail"), *checked(warns, "b", "warn")]
    facts += [*checked(passes, "c", "pass"), *checked(passes, "d", "pass")]
    submit_facts([*facts, reads("x", "at_risk", "fails"), reads("y", "bare", "muted")])
    lineferry.mute("muted", duration=timedelta(hours=1), reason="moving")
    with open_catalog() as catalog:
        everything, short = catalog.overview(limit=None), catalog.overview(limit=2)
        assert list(everything.worst) == [e for e in catalog.statuses() if e.urn != bare]
    assert [each.urn for each in everything.worst] == [fails, warns, at_risk, passes, muted]
    assert (short.worst, short.more, short.unchecked) == (everything.worst[:2], 3, (bare,))
    assert short.health == {"fail": 1, "warn": 1, "pass": 1, "unchecked": 3}
    assert (short.at_risk, short.checks) == (1, 4)


@pytest.mark.parametrize("length", [3, 30])
def test_a_failure_is_blamed_all_the_way_down_whether_it_reaches_few_tables_or_most(length):
    chain = [reads(f"t{n}", f"t{n + 1}", f"t{n}") for n in range(length)]
    others = [reads(f"u{n}", f"u{n + 1}", f"u{n}") for n in range(10)]
    submit_facts([*chain, *others, *checked(table("t0"), "rows", "fail")])
    with open_catalog() as catalog:
        blamed = {e.urn: e.failing_upstream.urn for e in catalog.statuses() if e.failing_upstream}
    assert blamed == {table(f"t{n + 1}"): table("t0") for n in range(length)}


def test_status_tells_unchecked_tables_of_one_name_apart():
    tables = [dataset("mysql", "sales.orders"), dataset("hive", "sales.orders"), table("other")]
    submit_facts([Statement(urn, (Table(urn),)) for urn in tables])
    printed = CliRunner().invoke(main, ["status"]).stdout
    assert "hive:sales.orders, mysql:sales.orders, shop.public.other" in printed
